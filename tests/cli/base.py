import dataclasses
import json
import os
import pathlib
import shlex
import subprocess
import sysconfig

import fixtures
from testtools import content
import yaml

from lab.fake_cloud import keystone
from lab.magnum import command as lab_command
from tests.functional import base

PROGRAM = pathlib.Path(sysconfig.get_path("scripts"), "magnum-cluster-api-fix")
NOW = ("--older-than", "0", "--apply")
TREE = (
    "Cluster",
    "MachineDeployment",
    "MachineSet",
    "Machine",
    "OpenStackMachine",
    "OpenStackServer",
    "OpenStackCluster",
)


@dataclasses.dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def next_command(self):
        """The words of the command that ``explain`` prints."""
        lines = self.out.splitlines()
        return shlex.split(lines[lines.index("Next command:") + 1])

    def steps(self, state):
        return [
            (step["action"], step["subject"])
            for step in self.json["steps"]
            if step["state"] == state
        ]

    def details(self, state):
        steps = self.json["steps"]
        return " ".join(s["detail"] for s in steps if s["state"] == state)


class CommandTestCase(base.DeletionTestCase):
    """Runs the command against the lab."""

    #: False starts the installed program, which takes seconds each time.
    in_process = True

    def setUp(self):
        super().setUp()
        self.folder = pathlib.Path(self.useFixture(fixtures.TempDir()).path)

    def bare(self, *arguments, code, **environment):
        argv = list(map(str, arguments))
        environment = {"COLUMNS": "80", **environment}
        if self.in_process:
            done = lab_command.run(
                self.lab.magnum, argv, environment, self._during_a_pause
            )
        else:
            done = subprocess.run(
                [PROGRAM, *argv],
                capture_output=True,
                encoding="utf-8",
                env={**os.environ, **environment},
                timeout=170,
                check=False,
            )
        self.addDetailUniqueName(
            "output", content.text_content(done.stdout + done.stderr)
        )
        self.assertNotIn("Traceback", done.stderr)
        codes = code if isinstance(code, tuple) else (code,)
        self.assertIn(done.returncode, codes)
        return Result(done.returncode, done.stdout, done.stderr)

    def _during_a_pause(self):
        if self.lab.controllers.running:
            self.lab.controllers.settle()

    def command(self, *arguments, code, **environment):
        conf = ("--config-file", self.lab.magnum.conf_path)
        return self.bare(*conf, *arguments, code=code, **environment)

    def make_budgets_block(self):
        """Up to Cluster API 1.8, only a stalled drain counts as blocked."""
        if self.budget != "drain-blocked":
            self.lab.magnum.configure(stall_after=0)

    def repair(self, cluster, *arguments, code):
        return self.command(
            "repair", cluster.uuid, *arguments, "-f", "json", code=code
        )

    def state(self, cluster):
        """Return what a change to the cluster would show in."""
        return (
            {
                (kind, obj["metadata"]["name"]): obj["metadata"][
                    "resourceVersion"
                ]
                for kind in TREE
                for obj in cluster.objects(kind)
            },
            self.possessions(cluster),
            sorted(self.lab.cloud.ports),
            {name: g.status for name, g in cluster.groups().items()},
        )

    def cloud_entry(self, project=keystone.PROJECT, admin=False):
        identity = self.lab.cloud.identity
        token = identity.login(project, admin)
        made = identity.create_credential(token, "spare")
        return {
            "auth_type": "v3applicationcredential",
            "region_name": "RegionOne",
            "auth": {
                "auth_url": identity.url,
                "application_credential_id": made.id,
                "application_credential_secret": made.secret,
            },
        }

    def saved_on_windows(self, name, document):
        """Write a file with a byte-order mark and CRLF line ends."""
        if not isinstance(document, str):
            document = yaml.safe_dump(document)
        path = self.folder / name
        path.write_bytes(document.replace("\n", "\r\n").encode("utf-8-sig"))
        return path

    def assert_one_line(self, result, *words):
        (line,) = result.err.splitlines()
        for word in words:
            self.assertIn(word, line)
