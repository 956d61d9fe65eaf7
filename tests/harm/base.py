"""What the tests of harm share."""

import os
import re
import signal
import subprocess
import sys

import fixtures
import requests

from lab import processes
from lab.fake_controllers import layout
from lab.fake_controllers import meta
from tests.cli import base

_ROUND_ENDED = re.compile(r"(?m)^\w+_last_round_timestamp_seconds [1-9]")


class HarmTestCase(base.CommandTestCase):
    def install(self, name, source, entry_points):
        """Install a module, for this process and those that it starts."""
        site = self.folder / name
        info = site / f"{name}-1.dist-info"
        info.mkdir(parents=True)
        (site / f"{name}.py").write_text(source)
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(entry_points)
        path = filter(None, [str(site), os.environ.get("PYTHONPATH")])
        for fixture in (
            fixtures.EnvironmentVariable("PYTHONPATH", os.pathsep.join(path)),
            fixtures.MonkeyPatch("sys.path", [str(site), *sys.path]),
            fixtures.MonkeyPatch(
                "stevedore.extension.ExtensionManager.ENTRY_POINT_CACHE", {}
            ),
        ):
            self.useFixture(fixture)
        self.addCleanup(sys.modules.pop, name, None)

    def watch_one_round(self, *arguments, config=()):
        """Run the daemon until its first round ends; return its metrics."""
        port, log = processes.free_port(), self.folder / "watch.log"
        files = [self.lab.magnum.conf_path, *config]
        with log.open("w") as output:
            daemon = subprocess.Popen(
                [
                    base.PROGRAM,
                    *(f"--config-file={file}" for file in files),
                    *("watch", "--metrics-port", str(port), *arguments),
                ],
                stdout=output,
                stderr=output,
            )
        self.addCleanup(daemon.wait)
        self.addCleanup(daemon.terminate)

        def metrics():
            self.assertIsNone(daemon.poll(), log.read_text())
            if not processes.is_listening(port):
                return None
            url = f"http://{processes.LOOPBACK}:{port}/metrics"
            text = requests.get(url, timeout=30).text
            return text if _ROUND_ENDED.search(text) else None

        text = processes.wait_until(metrics, "a round", 120, interval=0.2)
        daemon.send_signal(signal.SIGTERM)
        self.assertEqual(0, daemon.wait(60), log.read_text())
        self.assertNotIn("Traceback", log.read_text())
        return text

    def checked(self, name, code=0):
        """Return the result of one of the checks of ``check``."""
        rows = self.command("check", "-f", "json", code=code).json
        return {row["check"]: row["result"] for row in rows}.get(name)

    def set_condition(self, obj, *fields, **more):
        """Report a condition, as the object's controller would."""
        status = self.lab.controllers.layout.with_condition(
            obj, obj["status"], layout.Condition(*fields, **more)
        )
        self.lab.kube.patch_status(obj["kind"], meta.name(obj), status)

    def just_before(self, owner, name, action):
        """Act once, when a function of Magnum or upstream is next called."""
        original, due = getattr(owner, name), [action]

        def hooked(*args, **kwargs):
            if due:
                due.pop()()
            return original(*args, **kwargs)

        self.useFixture(fixtures.MockPatchObject(owner, name, hooked))
        self.addCleanup(lambda: self.assertEqual([], due, f"No {name} call"))
