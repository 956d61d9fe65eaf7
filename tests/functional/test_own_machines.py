"""An operation answers for its own machines, and completes on proof."""

from lab.fake_cloud import state
from lab.magnum import rows
from tests.functional import test_failing
from tests.functional.base import GROUP
from tests.functional.base import MASTER
from tests.functional.base import WORKER

NO_HEALING = {"auto_healing_enabled": "false"}
AUTOSCALED = {"auto_scaling_enabled": "true"}
BUSY, DONE, FAILED = "UPDATE_IN_PROGRESS", "UPDATE_COMPLETE", "UPDATE_FAILED"


class OwnMachinesTestCase(test_failing.FailingTestCase):
    def old_cluster(self, **options):
        cluster = self.seed(**options)
        self.lab.pass_time(hours=1)
        return cluster

    def statuses(self, cluster):
        records = (cluster.row(), *cluster.groups().values())
        return {record.status for record in records}


class OlderNodesTest(OwnMachinesTestCase):
    def test_resize_completes_beside_a_sick_node_and_a_sick_master(self):
        cluster = self.old_cluster(masters=3, labels=NO_HEALING)
        cluster.break_node(GROUP)
        cluster.break_node(MASTER, silent=True)
        cluster.resize(GROUP, 2)
        self.assert_ends(cluster)

    def test_resize_does_not_wait_for_what_healing_makes(self):
        cluster = self.old_cluster(groups={GROUP: 4})
        boot = cluster.hold("boot", GROUP)
        cluster.resize(GROUP, 5)
        self.lab.run()
        before = set(cluster.names("Machine", GROUP))
        cluster.break_node(GROUP)
        self.lab.run_for(minutes=6, every=6)
        (stand_in,) = set(cluster.names("Machine", GROUP)) - before
        self.lab.controllers.never_join(stand_in)
        self.assertEqual(BUSY, cluster.row().status)
        boot()
        self.assert_ends(cluster)

    def test_what_healing_makes_does_not_count_for_the_resize(self):
        cluster = self.old_cluster(groups={GROUP: 4})
        before = set(cluster.names("Machine", GROUP))
        join = cluster.hold("join", GROUP)
        cluster.resize(GROUP, 5)
        self.lab.run()
        (own,) = set(cluster.names("Machine", GROUP)) - before
        self.lab.controllers.never_join(own)
        join()
        self.lab.controllers.break_node(min(before))
        self.lab.run_for(minutes=6, every=6)
        self.assertNotIn(min(before), cluster.names("Machine", GROUP))
        self.assertEqual(BUSY, cluster.row().status)

    def test_repeated_request_keeps_its_unready_node(self):
        cluster = self.old_cluster(labels=NO_HEALING)
        cluster.hold("ready", GROUP)
        cluster.resize(GROUP, 2)
        self.lab.run_for(minutes=21, every=21)
        self.assertEqual((FAILED, "node-not-ready"), self.said(cluster))
        self.lab.pass_time(minutes=1)
        cluster.resize(GROUP, 2)
        self.lab.run()
        self.assertEqual(BUSY, cluster.group(GROUP).status)

    def test_slow_upgrade_beside_a_sick_worker_has_one_clock(self):
        cluster = self.old_cluster(masters=3, labels=NO_HEALING)
        cluster.break_node(WORKER)
        cluster.upgrade()
        old = set(cluster.names("Machine", MASTER))
        for left in (2, 1, 0):
            boot = cluster.hold("boot", MASTER)
            self.lab.run_for(minutes=15, every=15)
            self.assertEqual({BUSY}, self.statuses(cluster))
            self.assertNotIn("node-not-ready", cluster.row().status_reason)
            boot()
            self.lab.controllers.step_until(
                lambda left=left: (
                    len(old & set(cluster.names("Machine", MASTER))) == left
                )
            )
        self.assert_ends(cluster)


class EvidenceTest(OwnMachinesTestCase):
    def test_upgrade_fails_as_a_whole(self):
        cluster = self.old_cluster()
        self.lab.cloud.without_hosts.add(cluster.project)
        cluster.upgrade()
        self.lab.run_for(minutes=25)
        self.assertEqual({FAILED}, self.statuses(cluster))

    def test_resize_that_waits_for_the_masters_does_not_fail(self):
        cluster = self.old_cluster(labels=NO_HEALING)
        cluster.hold("join", MASTER)
        cluster.resize(MASTER, 3)
        self.lab.run()
        self.lab.controllers.disabled.add("MachineSet")
        cluster.resize(GROUP, 2)
        self.lab.run_for(minutes=42, every=21)
        self.assertEqual(FAILED, cluster.group(MASTER).status)
        self.assertEqual((BUSY, "rollout-waiting"), self.said(cluster, GROUP))

    def test_silence_fails_only_a_create_at_its_timeout(self):
        old = self.old_cluster()
        self.lab.controllers.take_down("provider")
        old.resize(GROUP, 2)
        new = self.lab.create_cluster(wait=False, labels=NO_HEALING)
        self.lab.controllers.disabled.add("MachineHealthCheck")
        self.lab.run_for(minutes=59, every=59)
        self.assertEqual(("CREATE_IN_PROGRESS", "no-progress"), self.said(new))
        self.later(minutes=2)
        self.assertEqual({"CREATE_FAILED"}, self.statuses(new))
        self.assertEqual((BUSY, "no-progress"), self.said(old))

    def test_servers_that_are_replaced_while_nova_builds_them(self):
        cluster = self.old_cluster(groups={GROUP: 4})
        cluster.hold("boot", GROUP)
        cluster.resize(GROUP, 5)
        self.lab.run_for(minutes=11, every=11)
        self.assertEqual(BUSY, cluster.row().status)
        self.later(minutes=11)
        self.assertEqual((FAILED, "node-not-joined"), self.said(cluster))
        self.assertIn("(operator)", cluster.row().status_reason)

    def test_one_replacement_late_in_the_operation_gets_its_time(self):
        cluster = self.old_cluster(groups={GROUP: 4})
        restart = self.lab.controllers.take_down("provider")
        self.lab.controllers.disabled.add("MachineSet")
        cluster.resize(GROUP, 5)
        self.lab.run_for(minutes=12, every=12)
        restart()
        self.lab.controllers.disabled.clear()
        boot = cluster.hold("boot", GROUP)
        self.lab.run_for(minutes=11, every=11)
        self.assertEqual(BUSY, cluster.row().status)
        boot()
        self.assert_ends(cluster)


class ProofTest(OwnMachinesTestCase):
    def test_master_whose_etcd_crashes(self):
        cluster = self.old_cluster()
        mend = cluster.hold("etcd")
        cluster.resize(MASTER, 3)
        self.lab.run_for(minutes=21, every=7)
        self.assertEqual(
            (FAILED, "control-plane-not-ready"), self.said(cluster, MASTER)
        )
        mend()
        self.assert_ends(cluster)

    def test_cluster_that_the_topology_controller_has_not_seen(self):
        cluster = self.old_cluster()
        cluster.upgrade(kube_tag=rows.KUBE_TAG, image=state.IMAGE)
        self.lab.magnum.poll()
        self.assertEqual({BUSY}, self.statuses(cluster))
        self.assert_ends(cluster)

    def test_deleting_a_group_does_not_complete_a_failed_upgrade(self):
        cluster = self.old_cluster(labels=NO_HEALING)
        join = cluster.hold("join", WORKER)
        cluster.upgrade()
        self.lab.run_for(minutes=21, every=21)
        self.lab.pass_time(minutes=1)
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assertIsNone(cluster.group(GROUP))
        self.assertEqual((FAILED, "node-not-joined"), self.said(cluster))
        self.assertEqual(rows.KUBE_TAG, cluster.row().coe_version)
        join()
        self.assert_ends(cluster)
        self.assertEqual(rows.NEXT_KUBE_TAG, cluster.row().coe_version)

    def test_autoscaled_group_that_starts_at_its_minimum(self):
        cluster = self.old_cluster(labels=AUTOSCALED)
        cluster.create_group("new", 3, min_node_count=1, max_node_count=5)
        self.lab.run()
        self.lab.magnum.poll_health()
        group = cluster.group("new")
        self.assertEqual("CREATE_COMPLETE", group.status)
        self.assertIn("1 node, not the 3", group.status_reason)

    def test_autoscaled_resize_that_the_autoscaler_takes_back(self):
        cluster = self.old_cluster(labels=AUTOSCALED)
        cluster.create_group("new", 1, min_node_count=1, max_node_count=5)
        self.lab.run()
        self.lab.cloud.without_hosts.add(cluster.project)
        cluster.resize("new", 3)
        self.lab.run()
        cluster.autoscale("new", 1)
        self.lab.magnum.poll_health()
        self.lab.run()
        self.later(minutes=2)
        group = cluster.group("new")
        self.assertEqual(DONE, group.status)
        self.assertIn("1 node, not the 3", group.status_reason)
