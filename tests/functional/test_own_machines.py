"""An operation answers for its own machines, and completes on proof."""

from lab.fake_cloud import state
from lab.magnum import rows
from magnum_cluster_api_fix import upstream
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

    def need_resizable_masters(self):
        if not upstream.can_resize_masters():
            self.skipTest("These releases cannot resize masters.")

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

    def test_resize_completes_beside_the_only_master_that_is_sick(self):
        cluster = self.old_cluster()
        cluster.break_node(MASTER)
        self.lab.run_for(minutes=7, every=7)
        cluster.resize(GROUP, 2)
        self.lab.magnum.poll()
        self.assertNotIn("new Node", cluster.row().status_reason)
        self.assertNotIn("Creating", cluster.row().status_reason)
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
        self.need_resizable_masters()
        cluster = self.old_cluster(labels=NO_HEALING)
        cluster.hold("join", MASTER)
        cluster.resize(MASTER, 3)
        self.lab.run()
        self.lab.controllers.disabled.add("MachineSet")
        cluster.resize(GROUP, 2)
        self.lab.run_for(minutes=42, every=21)
        self.assertEqual(FAILED, cluster.group(MASTER).status)
        self.assertEqual((BUSY, "rollout-waiting"), self.said(cluster, GROUP))

    def test_silent_resize_does_not_fail_with_an_earlier_upgrade(self):
        cluster = self.old_cluster(labels=NO_HEALING)
        cluster.hold("join", WORKER)
        cluster.upgrade()
        self.lab.run_for(minutes=21, every=21)
        self.lab.controllers.disabled.add("MachineSet")
        cluster.resize(GROUP, 2)
        self.lab.run_for(minutes=21, every=21)
        self.assertEqual((BUSY, "no-progress"), self.said(cluster, GROUP))
        self.lab.controllers.disabled.clear()
        self.lab.run()
        self.assertEqual(DONE, cluster.group(GROUP).status)
        self.assertEqual((FAILED, "node-not-joined"), self.said(cluster))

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
        for record in (new.row(), *new.groups().values()):
            self.assertIn("create_timeout has passed", record.status_reason)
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

    def test_node_that_joins_late_gets_its_time_to_become_ready(self):
        cluster = self.old_cluster(labels=NO_HEALING)
        minutes = {"boot": 15, "join": 8, "ready": 3}
        lifts = {what: cluster.hold(what) for what in minutes}
        cluster.resize(GROUP, 2)
        for what, lift in lifts.items():
            self.lab.run_for(minutes=minutes[what], every=minutes[what])
            self.assertEqual((BUSY, "in-progress"), self.said(cluster))
            lift()
        self.assert_ends(cluster)

    def test_late_machine_of_an_unwatched_resize_gets_its_time(self):
        cluster = self.old_cluster(labels=NO_HEALING)
        cluster.resize(GROUP, 2)
        self.lab.pass_time(minutes=35)
        cluster.hold("join")
        self.lab.run()
        self.assertEqual(BUSY, cluster.row().status)
        self.later(minutes=11)
        self.assertEqual((FAILED, "node-not-joined"), self.said(cluster))

    def test_autoscaler_that_changes_its_mind_is_no_progress(self):
        cluster = self.old_cluster(labels=AUTOSCALED | NO_HEALING)
        cluster.create_group("new", 1, min_node_count=1, max_node_count=5)
        self.lab.run()
        cluster.hold("join")
        cluster.upgrade()
        self.lab.run_for(minutes=15, every=15)
        cluster.autoscale("new", 2)
        self.lab.run_for(minutes=11, every=11)
        self.assertEqual((FAILED, "node-not-joined"), self.said(cluster))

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
        self.need_resizable_masters()
        cluster = self.old_cluster()
        mend = cluster.hold("etcd")
        cluster.resize(MASTER, 3)
        self.lab.run_for(minutes=21, every=7)
        self.assertEqual(
            (FAILED, "control-plane-not-ready"), self.said(cluster, MASTER)
        )
        mend()
        self.assert_ends(cluster)

    def test_last_new_master_is_not_taken_for_one_of_auto_healing(self):
        self.need_resizable_masters()
        cluster = self.old_cluster(masters=3)
        old = set(cluster.names("Machine", MASTER))
        cluster.break_node(MASTER)
        self.lab.controllers.settle()
        self.lab.pass_time(minutes=6)
        cluster.resize(MASTER, 5)
        self.lab.magnum.poll()
        for count in (2, 3):
            self.lab.pass_time(minutes=1)
            self.lab.controllers.step_until(
                lambda count=count: (
                    len(set(cluster.names("Machine", MASTER)) - old) == count
                )
            )
        mend = cluster.hold("etcd")
        self.lab.run()
        self.assertEqual(BUSY, cluster.group(MASTER).status)
        mend()
        self.assert_ends(cluster)

    def test_new_cluster_whose_disks_are_full_gets_its_last_step(self):
        cluster = self.lab.create_cluster(wait=False, labels=AUTOSCALED)
        cluster.hold("pressure")
        self.lab.run()
        row = cluster.row()
        self.assertEqual("CREATE_COMPLETE", row.status)
        self.assertIn("https://", row.api_address)
        self.assertEqual(rows.KUBE_TAG, row.coe_version)
        release = f"sh.helm.release.v1.{cluster.stack_id}.v1"
        self.assertIsNotNone(self.lab.kube.get("Secret", release))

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
