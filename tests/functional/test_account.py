"""The conductor's audit records, and what its log says."""

import json
import logging
import threading

import fixtures
from magnum.common import rpc

from lab.magnum import pristine
from magnum_cluster_api_fix.engine import audit
from tests.functional import base
from tests.functional.base import GROUP

PACKAGE = "magnum_cluster_api_fix"
FIELDS = (
    "time user host flags reason cluster project action subject state proof "
    "changes stays"
)


class AccountTestCase(base.DeletionTestCase):
    def logged(self):
        lines = self.lab.magnum.logs.messages(name=f"{PACKAGE}.audit")
        return list(map(json.loads, lines))

    def results(self):
        return [each for each in self.logged() if each["state"] != "started"]

    def events(self):
        return [
            event
            for event in self.lab.kube.list("Event")
            if event["source"].get("component") == "magnum-cluster-api-fix"
        ]

    def recorded(self, cluster):
        """Return the changes, once all three places agree on the records."""
        results = self.results()
        self.assertEqual(results, self.lab.magnum.audit_notifications)
        self.assertCountEqual(
            results, [json.loads(each["message"]) for each in self.events()]
        )
        for each in results:
            self.assertEqual(FIELDS.split(), list(each))
            self.assertEqual(
                ("magnum-conductor", cluster.uuid, cluster.project),
                (each["user"], each["cluster"], each["project"]),
            )
        return "; ".join(c for each in results for c in each["changes"])

    def refused(self):
        cluster = self.seed(groups={})
        self.lab.cloud.without_hosts.add(cluster.project)
        cluster.create_group(GROUP)
        self.lab.run()
        return cluster


class AuditTest(AccountTestCase):
    def test_deletions(self):
        cluster = self.seed()
        balancer, groups = cluster.add_balancer(), cluster.server_groups()
        for request in (lambda: cluster.delete_group(GROUP), cluster.delete):
            request()
            self.lab.run()
        self.assert_cluster_deleted(cluster)
        said = self.recorded(cluster)
        for change in (
            f"remove topology entry {GROUP}",
            f"destroy the record of node group {GROUP}",
            f"delete Cluster {cluster.stack_id}",
            f"delete Secret {cluster.stack_id}-cloud-config",
            balancer.id,
            *(group.id for group in groups),
        ):
            self.assertIn(change, said)
        changes = said.split("; ")
        self.assertCountEqual(set(changes), changes)
        self.assertNotIn("Helm release", said)
        states = [each["state"] for each in self.logged()]
        self.assertEqual(["started", "done"] * (len(states) // 2), states)
        self.assertFalse(self.lab.magnum.audit_file.exists())

    def test_replaced_machine(self):
        cluster = self.refused()
        (machine,) = cluster.names("Machine", GROUP)
        self.assertEqual([], self.logged())
        self.lab.run_for(minutes=3)
        self.assertEqual(f"delete Machine {machine}", self.recorded(cluster))
        self.assertEqual(machine, self.events()[0]["involvedObject"]["name"])

    def test_rotation_names_its_user_and_no_secret(self):
        if pristine.MAGNUM_VERSION < (21, 0):
            self.skipTest("Magnum has no such call")
        cluster = self.seed()
        owner = cluster.row().user_id
        cluster.rotate_credential(owner)
        said = self.recorded(cluster)
        self.assertIn("create application credential", said)
        self.assertIn(f"write Secret {cluster.stack_id}-cloud-config", said)
        self.assertEqual(
            {f"User {owner} asked to rotate the credential."},
            {each["reason"] for each in self.logged()},
        )
        for credential in self.lab.cloud.credentials.values():
            self.assertNotIn(credential.secret, self.lab.magnum.logs.text)

    def test_step_that_keeps_failing_is_recorded_once(self):
        cluster = self.seed()
        self.lab.kube.faults.inject(422, method="DELETE", path="/clusters/")
        cluster.delete()
        for _ in range(2):
            self.lab.magnum.poll()
        failed = self.results()
        self.assertEqual({"failed"}, {each["state"] for each in failed})
        self.lab.magnum.poll()
        self.assertEqual(failed, self.results())
        self.lab.kube.faults.clear()
        self.lab.run()
        self.assert_cluster_deleted(cluster)
        self.assertEqual("done", self.results()[len(failed)]["state"])

    def assert_deletes_and_warns(self, *places):
        cluster = self.seed()
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assert_group_deleted(cluster)
        self.assertEqual(2, len(self.results()))
        for place, line in zip(places, self.warnings(), strict=True):
            self.assertIn(f"{cluster.uuid} was not recorded as {place}", line)

    def test_refused_event_stops_nothing(self):
        self.lab.kube.rights.forbid("events", ["create"])
        self.assert_deletes_and_warns("a Kubernetes Event")

    def break_notifier(self, fault):
        """Only ours: Magnum's own fault would be Magnum's."""
        original = rpc.get_notifier

        def get_notifier():
            if threading.current_thread() is not threading.main_thread():
                fault()
            return original()

        self.useFixture(
            fixtures.MockPatchObject(rpc, "get_notifier", get_notifier)
        )

    def test_broken_notifier_stops_nothing(self):
        self.break_notifier(lambda: 1 / 0)
        self.assert_deletes_and_warns("a notification")

    def test_notifier_that_hangs_is_waited_for_once(self):
        released, calls = threading.Event(), []

        def hang():
            calls.append(threading.current_thread())
            released.wait()

        self.patch(audit, "_WAIT_FOR_BROKER", 0.2)
        self.break_notifier(hang)
        try:
            self.assert_deletes_and_warns("a notification")
        finally:
            released.set()
        (sender,) = calls
        sender.join()


class LogTest(AccountTestCase):
    def troubled(self):
        """Return clusters with each kind of operation, blocked and stalled."""
        failed, (draining, _) = self.refused(), self.draining()
        self.lab.magnum.configure(retry_for=0)
        held, refusing, sick = (self.seed(project="b") for _ in range(3))
        held.add_balancer()
        self.lab.cloud.faults.inject(403, method="DELETE", path="balancers")
        held.delete()
        path = f"/clusters/{refusing.stack_id}"
        self.lab.kube.faults.inject(422, method="PATCH", path=path)
        refusing.delete_group(GROUP)
        sick.break_node()
        self.lab.run_for(minutes=40, every=20)
        self.lab.magnum.poll_health()
        return failed, draining, held, refusing, sick

    def test_each_line_names_its_cluster_and_steady_polls_are_silent(self):
        clusters = self.troubled()
        logs = self.lab.magnum.logs
        lines = logs.messages(name=PACKAGE)
        nameless = [
            line
            for line in lines
            if not any(cluster.uuid in line for cluster in clusters)
        ]
        self.assertGreater(len(lines), 10)
        self.assertEqual(
            [],
            [
                n
                for n in nameless
                if "is active" not in n and "not a tested pair" not in n
            ],
        )

        logs.clear()
        for minutes in (0, 0, 6):
            self.pass_time(minutes=minutes)
            self.lab.magnum.poll()
            self.lab.magnum.poll_health()
        self.assertEqual([], logs.messages(logging.INFO))
