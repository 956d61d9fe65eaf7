"""Every applied step is recorded without being asked."""

import getpass
import json
import socket

import fixtures

from lab import incidents
from magnum_cluster_api_fix.engine import audit
from magnum_cluster_api_fix.rules import wording
from tests.cli import base
from tests.functional.base import GROUP

SKIP_DRAIN = ("--skip-drain", "--apply", "--reason", "ticket 7\n%s")


class AuditTest(base.CommandTestCase):
    def setUp(self):
        super().setUp()
        self.syslog = self.useFixture(fixtures.MockPatch("syslog.syslog")).mock
        self.socket = self.folder / "log"
        self.socket.touch()
        self.patch(audit, "SYSLOG_SOCKET", str(self.socket))
        self.cluster = incidents.blocked_drain(self.lab).cluster
        self.lab.magnum.poll()

    def events(self):
        found = self.lab.kube.list("Event")
        return [
            event
            for event in found
            if event["source"].get("component") == "magnum-cluster-api-fix"
        ]

    def logged(self):
        lines = [call.args[1] for call in self.syslog.call_args_list]
        return [json.loads(line.partition(" ")[2]) for line in lines]

    def test_plan_records_nothing(self):
        self.repair(self.cluster, "--skip-drain", code=1)
        self.assertEqual(([], []), (self.logged(), self.events()))

    def test_log_and_event_say_who_why_and_on_which_proof(self):
        result = self.repair(self.cluster, *SKIP_DRAIN, code=0)
        self.assertEqual([], result.json["unrecorded"])
        (entry,), (event,) = self.logged(), self.events()
        self.assertEqual(entry, json.loads(event["message"]))
        (machine,) = self.cluster.objects("Machine", GROUP)
        self.assertEqual(
            machine["metadata"]["uid"], event["involvedObject"]["uid"]
        )
        self.assertEqual(
            [socket.gethostname(), SKIP_DRAIN[-1], self.cluster.uuid, "done"],
            [entry[key] for key in ("host", "reason", "cluster", "state")],
        )
        self.assertIn(getpass.getuser(), entry["user"])
        self.assertIn("--skip-drain", entry["flags"])
        self.assertIn("It is terminating", entry["proof"])

    def test_failure_to_record_is_reported_and_stops_nothing(self):
        self.socket.unlink()
        self.lab.kube.faults.inject(403, method="POST", path="/events")
        result = self.repair(self.cluster, *SKIP_DRAIN, code=0)
        self.assertEqual(2, len(result.json["unrecorded"]))
        for place in ("in the system's log", "as a Kubernetes Event"):
            self.assertIn(f"Not recorded {place}", result.err)

    def test_tenant_reads_of_a_skipped_drain_until_the_end(self):
        (server,) = self.cluster.servers(GROUP)
        server.locked = True
        self.repair(self.cluster, *SKIP_DRAIN, code=0)
        self.lab.run()
        self.assertEqual("server-locked", self.cause(self.cluster))
        self.assertIn(wording.DRAIN_SKIPPED, self.reason(self.cluster))
