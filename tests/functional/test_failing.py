"""Complete means ready, and a blocked operation fails without harm."""

from magnum.common import exception

from lab.fake_cloud import state
from lab.magnum import rows
from magnum_cluster_api_fix.model import progress
from tests.functional import test_changes
from tests.functional.base import GROUP
from tests.functional.base import MASTER
from tests.functional.base import WORKER


class FailingTestCase(test_changes.ChangesTestCase):
    def over_quota(self, node_count=1):
        cluster = self.seed(groups={})
        self.lab.cloud.server_quotas[cluster.project] = 2
        cluster.create_group(GROUP, node_count)
        self.lab.run()
        return cluster

    def without_a_host(self):
        """Unlike a full quota, this is final for older providers too."""
        cluster = self.seed(groups={})
        self.lab.cloud.without_hosts.add(cluster.project)
        cluster.create_group(GROUP)
        self.lab.run()
        return cluster

    def later(self, **delta):
        self.lab.pass_time(**delta)
        self.lab.run()

    def stored(self, cluster):
        annotations = cluster.object()["metadata"].get("annotations", {})
        return annotations.get(progress.ANNOTATION)


class FailingTest(FailingTestCase):
    def test_new_cluster_waits_for_its_workers_fails_and_recovers(self):
        quotas = self.lab.cloud.server_quotas
        quotas[self.lab.cloud.project] = 1
        cluster = self.lab.create_cluster(workers=3)
        self.assertEqual(
            ("CREATE_IN_PROGRESS", "quota-exceeded"), self.said(cluster)
        )
        self.assertEqual("CREATE_COMPLETE", cluster.group(MASTER).status)
        self.assertIn("https://", cluster.row().api_address)

        self.later(minutes=21)
        for group in (None, WORKER):
            self.assertEqual(
                ("CREATE_FAILED", "quota-exceeded"), self.said(cluster, group)
            )
        self.assertIn("Next step (tenant)", cluster.row().status_reason)
        self.assert_steady()
        self.assertEqual([("create", "failure")], self.completions())

        quotas.clear()
        self.later(minutes=10)
        self.assert_ends(cluster)
        self.assertEqual("CREATE_COMPLETE", cluster.row().status)
        self.assertEqual(4, len(cluster.servers()))
        self.assertEqual(
            [("create", "failure"), ("create", "success")], self.completions()
        )
        self.assertIsNone(self.stored(cluster))

    def test_blocked_create_fails_at_its_timeout(self):
        self.lab.magnum.configure(fail_after=7200)
        self.lab.cloud.without_hosts.add(self.lab.cloud.project)
        cluster = self.lab.create_cluster()
        self.later(minutes=55)
        self.assertEqual("CREATE_IN_PROGRESS", cluster.row().status)
        self.later(minutes=6)
        self.assertEqual(("CREATE_FAILED", "no-capacity"), self.said(cluster))

    def test_zero_is_never(self):
        self.lab.magnum.configure(fail_after=0)
        cluster = self.over_quota()
        new = self.lab.create_cluster()
        self.later(hours=5)
        self.assertEqual("CREATE_IN_PROGRESS", cluster.group(GROUP).status)
        self.assertEqual(
            ("CREATE_IN_PROGRESS", "quota-exceeded"), self.said(new)
        )

    def test_machine_that_auto_healing_keeps_replacing(self):
        cluster = self.seed(groups={})
        mend = cluster.spoil_image(WORKER)
        cluster.upgrade()
        self.lab.run_for(minutes=22, every=11)
        self.assertEqual(
            ("UPDATE_FAILED", "node-not-joined"), self.said(cluster)
        )
        self.assertIn("a machine 2 times", cluster.group(WORKER).status_reason)
        self.assertEqual(rows.KUBE_TAG, cluster.row().coe_version)

        refusal = self.assertRaises(
            exception.NotSupported, cluster.upgrade, kube_tag=rows.KUBE_TAG
        )
        self.assertIn(f"kube_tag {rows.NEXT_KUBE_TAG}", str(refusal))
        self.assertEqual("UPDATE_FAILED", cluster.row().status)

        mend()
        cluster.upgrade(image=state.IMAGE)
        self.assertEqual("UPDATE_IN_PROGRESS", cluster.row().status)
        self.assert_ends(cluster)
        self.assertEqual(rows.NEXT_KUBE_TAG, cluster.row().coe_version)

    def test_outage_does_not_hide_the_replacements(self):
        cluster = self.seed(groups={})
        cluster.hold("join", WORKER)
        cluster.upgrade()
        self.lab.run_for(minutes=11, every=11)
        self.lab.kube.faults.inject(503, path="/machines")
        self.lab.magnum.poll()
        self.assertEqual("service-down", self.said(cluster, WORKER)[1])
        self.lab.kube.faults.clear()
        self.lab.run()
        self.assertEqual("node-not-joined", self.said(cluster, WORKER)[1])

    def test_new_machine_that_can_neither_be_made_nor_deleted(self):
        cluster = self.seed(groups={})
        self.lab.cloud.credentials.clear()
        cluster.resize(WORKER, 2)
        self.lab.run_for(minutes=11, every=11)
        self.assertEqual(
            ("UPDATE_IN_PROGRESS", "credential-refused"), self.said(cluster)
        )
        self.later(minutes=11)
        self.assertEqual(
            ("UPDATE_FAILED", "credential-refused"), self.said(cluster)
        )

    def test_node_that_stays_not_ready(self):
        cluster = self.seed(groups={})
        cluster.hold("ready", GROUP)
        cluster.create_group(GROUP)
        self.lab.run()
        self.assertEqual("in-progress", self.said(cluster, GROUP)[1])
        self.later(minutes=21)
        self.assertEqual(
            ("CREATE_FAILED", "node-not-ready"), self.said(cluster, GROUP)
        )

    def test_drain_pause_and_slow_server_never_fail(self):
        draining, paused, slow = (
            self.seed(groups={GROUP: 2}) for _ in range(3)
        )
        draining.hold("drain", GROUP)
        draining.resize(GROUP, 1)
        paused.pause()
        paused.resize(GROUP, 3)
        slow.hold("boot", GROUP)
        slow.resize(GROUP, 3)
        self.lab.controllers.disabled.add("MachineHealthCheck")
        self.lab.run()
        self.later(hours=3)
        for cluster in (draining, paused, slow):
            self.assertEqual("UPDATE_IN_PROGRESS", cluster.row().status)

    def test_time_in_a_pause_does_not_count(self):
        cluster = self.over_quota()
        cluster.pause()
        self.lab.run()
        machines = cluster.names("Machine")
        self.later(hours=3)
        self.assertEqual(machines, cluster.names("Machine"))
        cluster.pause(False)
        self.lab.run()
        self.assertEqual(
            ("CREATE_IN_PROGRESS", "quota-exceeded"), self.said(cluster, GROUP)
        )

    def test_each_machine_that_becomes_ready_is_progress(self):
        cluster = self.over_quota(3)
        for quota in (3, 4):
            self.lab.cloud.server_quotas[cluster.project] = quota
            self.later(minutes=15)
            self.assertEqual("CREATE_IN_PROGRESS", cluster.group(GROUP).status)
        self.assertEqual(2, len(cluster.servers(GROUP)))

    def test_operation_of_an_earlier_release_fails_at_the_first_poll(self):
        cluster = self.seed(groups={})
        self.lab.cloud.server_quotas[cluster.project] = 2
        cluster.create_group(GROUP)
        self.lab.controllers.settle()
        self.lab.pass_time(days=2)
        self.lab.magnum.poll()
        self.assertEqual(
            ("UPDATE_FAILED", "quota-exceeded"), self.said(cluster)
        )

    def test_other_groups_go_on_beside_a_failed_one(self):
        cluster = self.without_a_host()
        self.later(minutes=21)
        self.lab.pass_time(minutes=1)
        cluster.resize(WORKER, 0)
        self.lab.run()
        self.assertEqual("UPDATE_COMPLETE", cluster.row().status)
        self.assertIn(f"node group {GROUP}", cluster.row().status_reason)
        self.lab.cloud.without_hosts.clear()
        self.later(minutes=9)
        self.assert_ends(cluster)

    def test_failed_group_can_be_deleted(self):
        cluster = self.over_quota()
        self.later(minutes=21)
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assert_group_deleted(cluster)
        self.assertIsNone(self.stored(cluster))

    def test_reason_goes_that_an_unpatched_conductor_has_left(self):
        cluster = self.over_quota()
        cluster.set_group(GROUP, status="CREATE_COMPLETE")
        cluster.set_row(status="UPDATE_COMPLETE", status_reason=None)
        self.lab.magnum.poll_health()
        self.assertEqual(("CREATE_COMPLETE", None), self.said(cluster, GROUP))
        row = cluster.row()
        self.assertEqual("UPDATE_COMPLETE", row.status)
        self.assertIn("[quota-exceeded]", row.health_status_reason["cause"])


class RetryTest(FailingTestCase):
    def test_full_quota_is_not_tried_and_the_reason_stays(self):
        cluster = self.over_quota()
        machines = cluster.names("Machine")
        self.assertIn(
            "Magnum tries again at 2", cluster.group(GROUP).status_reason
        )
        self.later(minutes=3)
        self.assertEqual(machines, cluster.names("Machine"))
        self.assert_steady()

    def test_server_without_a_host_is_replaced_once_for_each_try(self):
        cluster = self.seed(groups={})
        running = cluster.names("Machine")
        self.lab.cloud.without_hosts.add(cluster.project)
        cluster.create_group(GROUP)
        self.lab.run()
        seen = {*cluster.names("Machine", GROUP)}
        for minutes, count in ((3, 2), (3, 2), (2, 3)):
            self.later(minutes=minutes)
            seen.update(cluster.names("Machine", GROUP))
            self.assertEqual(count, len(seen))
        self.assertEqual(1, len(cluster.servers(GROUP)))
        self.assertEqual(3, len(cluster.names("Machine")))
        self.assertLessEqual({*running}, {*cluster.names("Machine")})
        self.lab.cloud.without_hosts.clear()
        self.later(minutes=9)
        self.assert_ends(cluster)

    def test_cause_stays_during_a_try_until_the_server_has_started(self):
        cluster = self.without_a_host()
        (first,) = cluster.names("Machine", GROUP)
        self.lab.cloud.without_hosts.clear()
        boot = cluster.hold("boot", GROUP)
        for _ in range(4):
            self.lab.pass_time(minutes=2)
            for _ in range(2):
                self.lab.magnum.poll()
                self.assertEqual("no-capacity", self.said(cluster)[1])
                self.lab.controllers.settle()
        self.assertNotIn(first, cluster.names("Machine", GROUP))
        self.assertIn("a new one runs", cluster.row().status_reason)
        boot()
        self.assert_ends(cluster)

    def test_server_that_has_booted_is_never_replaced(self):
        cluster = self.without_a_host()
        (server,) = cluster.servers(GROUP)
        server.fault = "The guest has crashed."
        self.later(minutes=9)
        self.assertEqual([server], cluster.servers(GROUP))
