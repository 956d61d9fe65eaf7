"""The daemon."""

import signal
import subprocess

import requests

from lab import processes
from lab.scenarios import incidents
from magnum_cluster_api_fix.rules import catalog
from tests.cli import base
from tests.functional.base import GROUP


class WatchTest(base.CommandTestCase):
    def start(self, *arguments):
        self.port = processes.free_port()
        self.log = self.folder / "watch.log"
        with self.log.open("w") as log:
            daemon = subprocess.Popen(
                [
                    *(
                        base.PROGRAM,
                        "--config-file",
                        self.lab.magnum.conf_path,
                    ),
                    *("watch", "--interval", "1s"),
                    *("--metrics-port", str(self.port), *arguments),
                ],
                stdout=log,
                stderr=log,
            )
        self.addCleanup(daemon.wait)
        self.addCleanup(daemon.terminate)
        return daemon

    def metrics(self):
        try:
            url = f"http://{processes.LOOPBACK}:{self.port}/metrics"
            return requests.get(url, timeout=10).text
        except requests.ConnectionError:
            return ""

    def stop(self, daemon):
        daemon.send_signal(signal.SIGTERM)
        self.assertEqual(0, daemon.wait(60), self.log.read_text())
        self.assertNotIn("Traceback", self.log.read_text())
        self.assertEqual([], self.lab.kube.list("Lease"))

    def test_finishes_requeues_and_counts(self):
        stranded, _ = self.draining()
        stranded.set_row(status="UPDATE_FAILED")
        stranded.add_group_row("empty", status="DELETE_FAILED")
        stuck = incidents.never_provisioned(self.lab).cluster
        idle = self.seed()
        idle.add_group_row("empty", status="DELETE_FAILED")
        idle.set_row(status="UPDATE_FAILED")
        before = self.state(stuck)

        daemon = self.start("--older-than", "0")
        processes.wait_until(lambda: "cause=" in self.metrics(), "a round")
        actors = {cause.code: cause.actor.value for cause in catalog.ALL}
        for cause in (self.budget, "never-provisioned"):
            labels = f'actor="{actors[cause]}",cause="{cause}"'
            labels = f'{{{labels},operation="delete"}}'
            self.assertIn(f"_operations{labels} 1.0", self.metrics())
            self.assertIn(f"_age_seconds{labels} ", self.metrics())
        self.assertIn(f'group="{GROUP}"', self.metrics())
        self.assertNotIn("deletion", self.metrics())
        self.stop(daemon)
        self.assertEqual("UPDATE_IN_PROGRESS", stranded.row().status)
        self.assertIsNone(idle.group("empty"))
        self.assertEqual("UPDATE_FAILED", idle.row().status)
        self.assertEqual(before, self.state(stuck))

    def test_repairs_only_when_asked(self):
        cluster = incidents.never_provisioned(self.lab).cluster
        draining, _ = self.draining()
        daemon = self.start("--repair", "--older-than", "0")
        processes.wait_until(lambda: not cluster.group(GROUP), "the repair")
        self.stop(daemon)
        self.assert_group_deleted(cluster)
        self.assertEqual(1, len(draining.servers(GROUP)))
