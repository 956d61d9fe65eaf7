"""Every applied step is recorded without being asked."""

import getpass
import json
import os
import signal
import socket
import stat
from unittest import mock

import fixtures

from lab.scenarios import incidents
from magnum_cluster_api_fix.command.common import audit
from magnum_cluster_api_fix.engine import apply
from magnum_cluster_api_fix.rules import wording
from tests.cli import base
from tests.cli import test_leftovers
from tests.functional.base import GROUP

SKIP_DRAIN = ("--skip-drain", "--apply", "--reason", "ticket 7\n%s")


# The lab's conductor shares the command's process, and so its logger.
CONDUCTORS = '"user": "magnum-conductor"'


def lines_of(path):
    return list(map(json.loads, path.read_text().splitlines()))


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
            and CONDUCTORS not in event["message"]
        ]

    def logged(self):
        lines = [call.args[1] for call in self.syslog.call_args_list]
        return [
            json.loads(line.partition(" ")[2])
            for line in lines
            if CONDUCTORS not in line
        ]

    def test_plan_records_nothing(self):
        self.repair(self.cluster, "--skip-drain", code=1)
        self.assertEqual(([], []), (self.logged(), self.events()))
        self.command("check", code=0)
        self.assertFalse(self.lab.magnum.audit_file.parent.exists())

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

    def test_file_has_a_line_before_and_after_the_step(self):
        self.repair(self.cluster, *SKIP_DRAIN, code=0)
        path = self.lab.magnum.audit_file
        before, after = lines_of(path)
        (entry,) = self.logged()
        self.assertEqual(entry | {"version": 1, "step": before["step"]}, after)
        self.assertEqual(
            ("started", entry["changes"]), (before["state"], before["changes"])
        )
        self.assertEqual(0o600, stat.S_IMODE(path.stat().st_mode))

    def test_signal_during_a_step_leaves_a_record(self):
        def interrupt(number):
            # Without a handler, the signal would end the whole test run.
            self.assertTrue(callable(signal.getsignal(number)))
            signal.raise_signal(number)

        path = self.lab.magnum.audit_file
        for number in (signal.SIGINT, signal.SIGTERM):
            self.addCleanup(signal.signal, number, signal.getsignal(number))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        for number in (signal.SIGINT, signal.SIGTERM):
            with mock.patch.object(
                apply.Applier, "apply", lambda *_, n=number: interrupt(n)
            ):
                self.repair(self.cluster, *SKIP_DRAIN, code=130)
            self.assertEqual([], self.lab.kube.list("Lease"))
        self.assertEqual(
            ["started", "interrupted"] * 2,
            [line["state"] for line in lines_of(path)],
        )
        self.assertEqual([], self.logged())

    def test_nothing_changes_without_a_lasting_file(self):
        before = self.state(self.cluster)
        repair = ("repair", self.cluster.uuid, *SKIP_DRAIN)
        for arguments, variables in (
            (repair, {"XDG_STATE_HOME": str(self.socket)}),
            (("--audit-file", os.devnull, *repair), {}),
            (
                repair,
                {
                    "XDG_STATE_HOME": "",
                    "HOME": str(self.folder),
                    "KUBERNETES_SERVICE_HOST": "127.0.0.1",
                },
            ),
        ):
            # The tests may run in a pod, whose service account is not theirs.
            with mock.patch(
                "pykube.KubeConfig.from_service_account",
                side_effect=FileNotFoundError,
            ):
                result = self.command(*arguments, code=2, **variables)
            self.assert_one_line(result, "--audit-file")
        self.assertEqual(before, self.state(self.cluster))

    def test_step_is_not_taken_once_the_disk_is_full(self):
        before = self.state(self.cluster)
        with mock.patch(
            "magnum_cluster_api_fix.command.common.audit_file.append",
            side_effect=OSError(28, "No space left on device"),
        ):
            result = self.repair(self.cluster, *SKIP_DRAIN, code=2)
        self.assert_one_line(result, "No space left")
        self.assertEqual(before, self.state(self.cluster))

    def test_flag_beats_option_beats_log_folder_beats_home(self):
        def run(*flags):
            words = (*flags, "repair", self.cluster.uuid, "--apply")
            self.command(*words, code=1, XDG_STATE_HOME="", HOME=str(home))
            (made,) = self.folder.rglob("*.jsonl")
            made.unlink()
            return str(made.relative_to(self.folder))

        home, configure = self.folder / "home", self.lab.magnum.configure
        self.assertEqual(
            "home/.local/state/magnum-cluster-api-fix/audit.jsonl", run()
        )
        configure("DEFAULT", log_dir=self.folder)
        self.assertEqual("cluster-api-fix-audit.jsonl", run())
        configure(audit_file=self.folder / "option.jsonl")
        self.assertEqual("option.jsonl", run())
        flag = ("--audit-file", self.folder / "flag.jsonl")
        self.assertEqual("flag.jsonl", run(*flag))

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


class LeftoversAuditTest(test_leftovers.LeftoversTestCase):
    def test_each_record_has_the_project(self):
        syslog = self.useFixture(fixtures.MockPatch("syslog.syslog")).mock
        cluster = self.dropped()
        self.leftovers(cluster.uuid, *test_leftovers.DELETE, code=(0, 1))
        lines = [call.args[1] for call in syslog.call_args_list]
        self.assertEqual(
            {cluster.project},
            {json.loads(line.partition(" ")[2])["project"] for line in lines},
        )
