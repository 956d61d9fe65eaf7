"""What has been released. It may grow, but nothing here may change.

Operators' files, scripts, alerts and rules depend on these names, so the
tests reach them the way those do.
"""

import argparse
import datetime
import importlib.metadata
import operator
import re
import sys
from unittest import mock

import fixtures
from prometheus_client import parser as prometheus
import requests
import testtools

from lab import processes
from lab import shared
from lab.scenarios import incidents
from magnum_cluster_api_fix import rules
from magnum_cluster_api_fix.command.common import options
from magnum_cluster_api_fix.model import stamp
from tests.cli import base
from tests.functional.base import GROUP
from tests.functional.base import stamp as stamp_of_now

NAME = "magnum_cluster_api_fix"

OPTIONS = {
    "projects": None,
    "wait_for_machines": True,
    "verify_servers": True,
    "resume_window": 86400,
    "stall_after": 1800,
    "fail_after": 1200,
    "retry_for": 86400,
    "drain_timeout": 0,
    "kubernetes_timeout": 10,
    "openstack_timeout": 30,
    "helm_timeout": 60,
    "lock_timeout": 75,
    "audit_file": "",
}

# The flags of each subcommand, with their defaults.
_TABLE = {"-f": "table", "--format": "table"}
_SUBJECT = {
    "-f": "text",
    "--format": "text",
    **dict.fromkeys(("--object", "-n", "--namespace", "--os-cloud")),
    **dict.fromkeys(("--kubeconfig", "--context")),
}
_FILTERS = {
    **dict.fromkeys(("--project", "--actor", "--older-than")),
    "--cause": [],
    "--all": False,
}
FLAGS = {
    "": {
        "--config-file": [],
        "--config-dir": [],
        "--log-file": None,
        "--audit-file": None,
        "--debug": False,
    },
    "check": _TABLE | {"--clusters": False},
    "list": _TABLE | _FILTERS,
    "preview": _TABLE
    | {k: v for k, v in _FILTERS.items() if k != "--all"}
    | {"--turn-off": False},
    "leftovers": {
        **_TABLE,
        **dict.fromkeys(("--project", "--older-than")),
        **dict.fromkeys(("--all", "--apply"), False),
        **dict.fromkeys(("--delete", "--delete-volumes"), False),
        **dict.fromkeys(("--delete-addresses", "--delete-credentials"), False),
        "--delete-server": [],
        "--plan": None,
        "--reason": "",
    },
    "explain": _SUBJECT | {"--full": False},
    "repair": {
        **_SUBJECT,
        **_FILTERS,
        "--apply": False,
        "--full": False,
        "--wait": None,
        "--reason": "",
        "--plan": None,
        "--teardown": False,
        "--delete-addresses": False,
        "--replace-nodes": False,
        "--reset-status": False,
        "--hand-back": False,
        "--remove-finalizer": [],
        "--older-than": None,
        "--retry": False,
        "--unpause": False,
        "--skip-drain": False,
        "--delete-servers": False,
        "--abandon": False,
        "--infrastructure-gone": False,
        "--lift-hook": [],
        "--delete-server": [],
        "--credential": None,
    },
    "watch": {
        "--interval": "60s",
        "--metrics-host": "127.0.0.1",
        "--metrics-port": 9811,
        "--repair": False,
        "--older-than": None,
        "--read-only": False,
        "--reason": "",
    },
}

CODES = """
    request-lapsed service-down forbidden servers-unverified kind-not-served
    rule-failed
    lock-busy move-in-progress paused cluster-missing openstack-cluster-missing
    owner-missing secret-missing credential-refused cluster-class-missing
    request-refused topology-not-reconciled never-provisioned server-locked
    cloud-policy server-error balancer-stuck port-in-use cloud-refused
    workload-unreachable pre-drain-hook drain-blocked draining volume-detach
    pre-terminate-hook node-deletion unknown-finalizer no-owner servers-remain
    nothing-left in-progress controller-down volume-stuck no-progress
    quota-exceeded no-capacity create-refused node-not-joined
    control-plane-not-ready rollout-waiting bootstrap-failed add-on-failed
    node-not-ready request-lost error-reported operation-failed
    cloud-ca-untrusted
"""

RECORD = """
    cluster cluster_name group project status since age age_seconds operation
"""
CAUSE = "cause summary actor next_step"
NODE = """
    kind name id state age_seconds terminating_seconds finalizers notes cause
    children
"""

METRICS = {
    "operations": ("gauge", {"operation", "cause", "actor"}),
    "oldest_operation_age_seconds": ("gauge", {"operation", "cause", "actor"}),
    "stuck_operation_age_seconds": (
        "gauge",
        {"operation", "cause", "actor"}
        | {"cluster", "cluster_name", "project", "group"},
    ),
    "unhealthy_cluster_age_seconds": (
        "gauge",
        {"cause", "actor", "cluster", "cluster_name", "project"},
    ),
    "lost_servers": (
        "gauge",
        {"cluster", "cluster_name", "project", "evidence"},
    ),
    "idle_cluster_trouble": (
        "gauge",
        {"cause", "actor", "cluster", "cluster_name", "project"},
    ),
    "last_round_timestamp_seconds": ("gauge", set()),
    "errors_total": ("counter", set()),
}

SITE_RULE = """
from magnum_cluster_api_fix import rules

SEEN = []
CAUSE = rules.Cause(
    code="site-own", rank=1, actor=rules.Actor.OPERATOR, next_step="Wait."
)

def rule(deletion):
    SEEN.append(deletion)
    yield rules.Blocker(CAUSE, "It is ours.", tuple(deletion.objects))
"""


class Assertions(testtools.TestCase):
    def assert_has(self, names, found):
        self.assertEqual(set(), set(names.split()) - set(found))

    def assert_includes(self, released, found):
        kept = {name: found[name] for name in released if name in found}
        self.assertEqual(released, kept)


class NamesTest(Assertions):
    def test_options_and_their_defaults(self):
        (point,) = importlib.metadata.entry_points(
            group="oslo.config.opts", name=NAME
        )
        found = dict(point.load()())["cluster_api_fix"]
        self.assert_includes(OPTIONS, {o.name: o.default for o in found})

    def test_repair_leaves_young_objects_by_default(self):
        unset = argparse.Namespace(older_than=None)
        self.assertEqual(30 * 60, options.least_age(unset).total_seconds())

    def test_cause_codes(self):
        # test_docs holds this page to the catalog.
        page = (shared.CHECKOUT / "docs/reference/causes.md").read_text()
        self.assert_has(CODES, re.findall(r"(?m)^\| `([a-z-]+)` \|", page))

    def test_stamp(self):
        text = "Deletion requested 2026-01-31T12:00:00Z."
        moment = datetime.datetime.fromisoformat("2026-01-31T12:00:00+00:00")
        self.assertEqual(text, stamp.render(moment))
        self.assertEqual(moment, stamp.parse(f"{text} [paused] More."))


class CommandTest(Assertions, base.CommandTestCase):
    def json(self, *arguments, code):
        return self.command(*arguments, "-f", "json", code=code).json

    def test_subcommands_flags_and_their_defaults(self):
        for name, flags in FLAGS.items():
            with mock.patch.object(
                argparse.ArgumentParser, "print_help", autospec=True
            ) as print_help:
                self.bare(*name.split(), "--help", code=0)
            parser = print_help.call_args.args[0]
            actions = parser._option_string_actions
            self.assert_includes(
                flags, {flag: actions[flag].default for flag in actions}
            )

    def test_exit_codes(self):
        self.command("list", code=0)
        self.command("explain", "unknown", code=2)
        incidents.never_provisioned(self.lab)
        self.command("list", code=1)
        with mock.patch.object(
            requests.Session, "send", side_effect=KeyboardInterrupt
        ):
            self.command("list", code=130)

    def test_json_fields(self):
        cluster = incidents.never_provisioned(self.lab).cluster
        for finding in self.json("check", code=0):
            self.assert_has("check result detail fix", finding)
        (listed,) = self.json("list", code=1)
        self.assert_has(f"{RECORD} {CAUSE}", listed)

        (report,) = self.json("explain", cluster.uuid, code=1)["deletions"]
        self.assert_has(f"deleting blocked next_command {RECORD}", report)
        self.assert_has("progress", report)
        self.assert_has(CAUSE, report["causes"][0])
        self.assert_has(NODE, report["tree"][0])
        self.assert_has(NODE, report["tree"][0]["children"][0])

        plan = self.json("repair", cluster.uuid, code=1)
        self.assert_has("applied finished stays unrecorded fingerprint", plan)
        self.assert_has(
            "action subject state detail changes", plan["steps"][0]
        )
        self.assert_has(CAUSE, plan["causes"][0])

        self.assert_has(
            "cluster cluster_name project when action change proof",
            self.json("preview", code=0)[0],
        )
        self.seed().pause()
        (idle,) = self.json("check", "--clusters", code=1)
        self.assert_has(f"cluster cluster_name project status {CAUSE}", idle)
        cluster.row().destroy()
        left = self.json("leftovers", code=1)
        self.assert_has("cluster kind name id project evidence", left[0])
        self.assert_has("size age age_seconds address flavor", left[0])

    def test_step_actions_and_states(self):
        kube, steps = self.lab.kube, []

        def repair(cluster, *flags, code=1):
            steps.extend(self.repair(cluster, *flags, code=code).json["steps"])

        cluster = self.seed()
        repair(cluster, "--abandon")
        cluster.set_group(
            GROUP, status="DELETE_IN_PROGRESS", status_reason=stamp_of_now()
        )
        repair(cluster)

        cluster = incidents.blocked_drain(self.lab).cluster
        repair(cluster, "--skip-drain", "--lift-hook", "absent")
        repair(cluster, "--delete-servers", "--older-than", "0")
        clouds = {"clouds": {"ours": self.cloud_entry()}}
        path = self.saved_on_windows("clouds.yaml", clouds)
        repair(cluster, "--credential", path)
        cluster.pause()
        repair(cluster, "--unpause")

        cluster = incidents.never_provisioned(self.lab).cluster
        repair(cluster)
        self.lab.cloud.faults.inject(500, path="/servers")
        repair(cluster, *base.NOW)
        self.lab.cloud.faults.clear()
        kube.faults.inject(500, method="PATCH")
        repair(cluster, *base.NOW)
        kube.faults.clear()
        repair(cluster, *base.NOW, code=0)

        cluster = self.seed()
        cluster.delete_group(GROUP)
        self.lab.controllers.settle()
        labels = {
            "cluster.x-k8s.io/cluster-name": cluster.stack_id,
            "topology.cluster.x-k8s.io/deployment-name": GROUP,
        }
        unowned = {"name": f"{cluster.stack_id}-{GROUP}-x", "labels": labels}
        kube.create("MachineSet", {"metadata": unowned, "spec": {}})
        repair(cluster, "--older-than", "0")

        self.assert_has(
            """
            redo-request delete release finish-row unpause skip-drain lift-hook
            delete-server set-credential abandon verify
            """,
            [step["action"] for step in steps],
        )
        self.assert_has(
            "planned waiting refused done failed",
            [step["state"] for step in steps],
        )

    def test_metrics(self):
        self.seed().break_node()
        self.lab.controllers.settle()
        self.lab.pass_time(minutes=6)
        cluster = incidents.never_provisioned(self.lab).cluster
        self.lab.cloud.add_server(f"{cluster.stack_id}-gone-x7k2p")
        self.seed().pause()
        port = processes.free_port()
        argv = [base.PROGRAM, "--config-file", self.lab.magnum.conf_path]
        argv += ["watch", "--metrics-port", port]
        log = self.folder / "log"
        watch = self.useFixture(processes.Process(argv, log, grace=30))
        watch.wait_for_port(port)

        def scrape():
            url = f"http://{processes.LOOPBACK}:{port}/metrics"
            text = requests.get(url, timeout=60).text
            return 'operation="delete"' in text and text

        text = watch.wait_until(scrape, "a round")
        self.assert_includes(
            {f"{NAME}_{name}": shape for name, shape in METRICS.items()},
            {
                sample.name: (family.type, set(sample.labels))
                for family in prometheus.text_string_to_metric_families(text)
                for sample in family.samples
            },
        )


class RulesTest(base.CommandTestCase):
    def install_site_rule(self):
        (self.folder / "own_rule.py").write_text(SITE_RULE)
        info = self.folder / "own_rule-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text("Name: own-rule\nVersion: 1\n")
        (info / "entry_points.txt").write_text(
            f"[{NAME}.rules]\nown = own_rule:rule\n"
        )
        self.useFixture(fixtures.PythonPathEntry(str(self.folder)))
        self.useFixture(
            fixtures.MonkeyPatch(
                "stevedore.extension.ExtensionManager.ENTRY_POINT_CACHE", {}
            )
        )
        self.addCleanup(sys.modules.pop, "own_rule", None)

    def test_what_a_rule_may_rely_on(self):
        self.install_site_rule()
        cluster, lift = self.draining()
        self.assertEqual("site-own", self.cause(cluster))
        seen = sys.modules["own_rule"].SEEN
        deletion = seen[-1]
        self.assertIsInstance(deletion, rules.Deletion)
        self.assertNotEqual(rules.Actor.OPERATOR, rules.Actor.TENANT)
        self.assertEqual(
            (GROUP, cluster.group(GROUP).uuid, False),
            (deletion.group.name, deletion.group.uuid, deletion.stalled),
        )

        (real,) = cluster.objects("Machine", GROUP)
        (server,) = cluster.servers(GROUP)
        (machine,) = (o for o in deletion.objects if o.kind.name == "Machine")
        metadata = real["metadata"]
        self.assertEqual(
            ("cluster.x-k8s.io", metadata["name"], True),
            (machine.kind.group, machine.name, machine.terminating),
        )
        self.assertEqual(metadata["labels"], machine.labels)
        self.assertEqual(metadata.get("annotations", {}), machine.annotations)
        self.assertEqual(metadata["finalizers"], list(machine.finalizers))
        self.assertEqual(real["status"]["nodeRef"]["name"], machine.node)
        self.assertIn(server.id, [o.server_id for o in deletion.objects])
        fields = ("type", "status", "reason", "message")
        self.assertIn(
            ("DrainingSucceeded", "False"),
            [operator.attrgetter(*fields)(c)[:2] for c in machine.conditions],
        )

        extra = self.lab.cloud.add_server(f"{cluster.stack_id}-{GROUP}-extra")
        lift()
        self.lab.run()
        self.assertEqual(
            [(extra.id, extra.name, "ACTIVE", False)],
            [(s.id, s.name, s.status, s.locked) for s in seen[-1].strays],
        )

        cluster.delete()
        self.lab.magnum.poll()
        self.assertIn(None, [deletion.group for deletion in seen])
