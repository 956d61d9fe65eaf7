"""One group's trouble is its own, and the cluster settles."""

from magnum.common import exception

from lab.fake_controllers import meta
from tests.functional import base
from tests.functional.base import GROUP
from tests.functional.base import WORKER


class SettlingTest(base.DeletionTestCase):
    def test_stuck_group_holds_up_no_other(self):
        cluster, _ = self.draining(groups={GROUP: 1, "green": 1, "red": 1})
        cluster.delete_group("green")
        cluster.resize("red", 2)
        self.lab.run()
        self.assertIsNone(cluster.group("green"))
        self.assertEqual("UPDATE_COMPLETE", cluster.group("red").status)
        self.assertEqual("UPDATE_IN_PROGRESS", cluster.row().status)

    def test_older_failed_group_is_named_and_fails_nothing(self):
        cluster = self.seed()
        cluster.add_group_row("broken", status="CREATE_FAILED")
        self.backdate(cluster, "broken", hours=1)
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assert_group_deleted(cluster)
        self.assertEqual("CREATE_FAILED", cluster.group("broken").status)
        self.assertIn("node group broken", cluster.row().status_reason)

        cluster.resize(WORKER, 2)
        self.lab.run()
        self.assertEqual("UPDATE_COMPLETE", cluster.row().status)

    def test_group_that_failed_meanwhile_fails_the_operation(self):
        cluster, lift = self.draining()
        self.age(cluster, minutes=5)
        cluster.add_group_row("broken", status="CREATE_FAILED")
        lift()
        self.lab.run()
        self.assertIsNone(cluster.group(GROUP))
        self.assertEqual("UPDATE_FAILED", cluster.row().status)
        self.assertIn("Failed: node group broken", cluster.row().status_reason)
        self.assertEqual([("update", "failure")], self.completions())

    def test_operation_that_fails_does_not_strand_a_deletion(self):
        cluster, lift = self.draining()
        self.age(cluster, minutes=5)
        self.assertRaises(
            exception.FlavorNotFound,
            cluster.create_group,
            "x",
            flavor_id="none",
        )
        lift()
        self.lab.run()
        self.assertIsNone(cluster.group(GROUP))
        self.assertEqual("CREATE_FAILED", cluster.group("x").status)
        self.assertEqual("UPDATE_FAILED", cluster.row().status)

    def test_unready_cluster_does_not_hold_a_deletion(self):
        cluster = self.seed()
        cluster.delete_group(GROUP)
        self.lab.controllers.settle()
        unready = {
            "type": "Ready",
            "status": "False",
            "lastTransitionTime": meta.now(),
        }
        self.lab.kube.patch_status(
            "Cluster", cluster.stack_id, {"conditions": [unready]}
        )
        self.lab.magnum.poll()
        self.assert_group_deleted(cluster)

    def test_group_that_upstream_cannot_poll(self):
        cluster = self.seed(groups={GROUP: 1, "odd": 1, "red": 1})
        cluster.resize("red", 2)
        cluster.delete_group(GROUP)
        index = cluster.entries().index("odd")
        path = f"/spec/topology/workers/machineDeployments/{index}/variables"
        self.lab.kube.patch(
            "Cluster", cluster.stack_id, [{"op": "remove", "path": path}]
        )
        self.lab.controllers.settle()
        cluster.set_group("odd", status="UPDATE_IN_PROGRESS")
        self.lab.magnum.poll()
        self.assertIsNone(cluster.group(GROUP))
        self.assertEqual("UPDATE_COMPLETE", cluster.group("red").status)
        odd = cluster.group("odd")
        self.assertEqual(
            ("UPDATE_COMPLETE", None), (odd.status, odd.status_reason)
        )

    def test_missing_cluster_is_named_and_fails_no_update(self):
        cluster = self.seed()
        cluster.resize(GROUP, 2)
        self.lab.kube.force_remove("Cluster", cluster.stack_id)
        self.lab.magnum.poll()
        for record in (cluster.group(GROUP), cluster.row()):
            self.assertEqual("UPDATE_IN_PROGRESS", record.status)
            self.assertIn("[cluster-missing]", record.status_reason)

    def test_create_that_never_reached_the_topology(self):
        cluster = self.seed(groups={})
        cluster.add_group_row(GROUP, status="CREATE_IN_PROGRESS")
        cluster.set_row(status="UPDATE_IN_PROGRESS")
        self.lab.run()
        self.assertEqual("UPDATE_IN_PROGRESS", cluster.row().status)
        self.backdate(cluster, GROUP, hours=1)
        self.lab.run()
        self.assertEqual("CREATE_FAILED", cluster.group(GROUP).status)
        self.assertEqual("UPDATE_FAILED", cluster.row().status)

    def test_poll_between_the_handlers_save_and_the_driver(self):
        cluster = self.seed()
        cluster.set_row(status="UPDATE_IN_PROGRESS")
        self.lab.magnum.poll()
        self.assertEqual("UPDATE_COMPLETE", cluster.row().status)
        self.driver(cluster).delete_nodegroup(
            self.lab.magnum.context(), cluster.row(), cluster.group(GROUP)
        )
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_request_just_before_a_poll_settles(self):
        cluster = self.seed()
        cluster.set_row(status="UPDATE_IN_PROGRESS")
        with self.before_write(lambda: cluster.delete_group(GROUP)):
            self.lab.magnum.poll()
        self.assertEqual("UPDATE_IN_PROGRESS", cluster.row().status)
        self.lab.run()
        self.assert_group_deleted(cluster)
        self.assertEqual([("update", "success")], self.completions())


class HealthTaskTest(base.DeletionTestCase):
    def test_requeues_an_idle_cluster(self):
        cluster, lift = self.draining()
        cluster.set_row(status="UPDATE_COMPLETE")
        lift()
        self.lab.magnum.poll_health()
        self.assertEqual("UPDATE_IN_PROGRESS", cluster.row().status)
        self.assertIsNotNone(cluster.row().health_status)
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_finishes_rows_with_nothing_left_and_never_flaps(self):
        cluster = self.seed()
        cluster.set_group(GROUP, status="DELETE_FAILED", status_reason="409")
        cluster.add_group_row("failed", status="DELETE_FAILED")
        cluster.add_group_row("complete", status="DELETE_COMPLETE")
        for _ in range(2):
            self.lab.magnum.poll_health()
            self.assertEqual("CREATE_COMPLETE", cluster.row().status)
        self.assertEqual({base.MASTER, WORKER, GROUP}, set(cluster.groups()))
        self.assertEqual("409", cluster.group(GROUP).status_reason)
        self.assert_group_alive(cluster)


class DrainTimeoutTest(base.DeletionTestCase):
    def timeouts(self, cluster, group):
        return [
            machine["spec"].get("nodeDrainTimeout")
            for machine in cluster.objects("Machine", group)
        ]

    def test_off_by_default(self):
        cluster, _ = self.draining()
        self.assertEqual([None], self.timeouts(cluster, GROUP))

    def test_set_on_the_deleting_groups_machines_only(self):
        self.lab.magnum.configure(drain_timeout=600)
        cluster, _ = self.draining()
        self.assertEqual(["600s"], self.timeouts(cluster, GROUP))
        self.assertEqual([None], self.timeouts(cluster, WORKER))
        self.lab.kube.audit.clear()
        self.lab.magnum.poll()
        verbs = {verb for verb, _ in self.lab.kube.audit.requests()}
        self.assertEqual({"get", "list"}, verbs)
