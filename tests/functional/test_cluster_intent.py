"""A cluster's stamp, and what other operations may not do to it."""

import fixtures
from magnum import objects

from lab.fake_controllers import meta
from tests.functional import base
from tests.functional.base import GROUP
from tests.functional.base import MASTER
from tests.functional.base import WORKER


class StampTest(base.DeletionTestCase):
    def test_goes_on_the_default_worker_group(self):
        cluster = self.seed()
        self.lab.kube.faults.inject("reset")
        cluster.delete()
        self.assertIsNone(cluster.row().status_reason)
        self.assertEqual(
            "Waiting for Magnum to carry it out.", self.reason(cluster, WORKER)
        )

    def test_or_else_on_any_default_group(self):
        cluster = self.seed()
        cluster.group(WORKER).destroy()
        free = self.take_lease(cluster)
        cluster.delete()
        self.assertIn("Waiting", self.reason(cluster, MASTER))
        free()
        self.lab.run()
        self.assertIsNone(cluster.row())

    def test_on_a_default_group_always_means_the_cluster(self):
        cluster = self.seed()
        cluster.set_group(WORKER, status_reason=base.stamp())
        self.lab.magnum.poll_health()
        self.lab.magnum.poll()
        self.assertEqual("in-progress", self.cause(cluster, None))
        self.assertIn(WORKER, cluster.entries())
        self.assertIn("whole cluster", self.reason(cluster, WORKER))
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_terminating_cluster_needs_none(self):
        cluster = self.seed()
        self.lab.kube.delete("Cluster", cluster.stack_id)
        cluster.set_row(status="DELETE_IN_PROGRESS")
        self.lab.magnum.poll()
        cluster.delete_group(GROUP)
        self.assertEqual("DELETE_IN_PROGRESS", cluster.row().status)
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_expiry_does_not_complete_workers_that_have_no_node(self):
        cluster = self.seed(groups={}, workers=0)
        mend = cluster.hold("join", WORKER)
        cluster.resize(WORKER, 1)
        self.lab.run()
        cluster.set_row(status="DELETE_IN_PROGRESS")
        cluster.set_group(
            WORKER,
            status="DELETE_IN_PROGRESS",
            status_reason=base.stamp(days=2),
        )
        self.lab.run()
        self.assertEqual("DELETE_FAILED", cluster.row().status)
        worker = cluster.group(WORKER)
        self.assertEqual("UPDATE_IN_PROGRESS", worker.status)
        self.assertIn("0 of 1 machine ready", worker.status_reason)
        mend()
        self.lab.run()
        self.assertEqual("UPDATE_COMPLETE", cluster.group(WORKER).status)
        self.assertEqual("DELETE_FAILED", cluster.row().status)

    def fails_and_destroys_nothing(self, reason):
        cluster = self.seed()
        cluster.add_balancer()
        before = self.possessions(cluster)
        cluster.set_row(status="DELETE_IN_PROGRESS")
        cluster.set_group(
            WORKER, status="DELETE_IN_PROGRESS", status_reason=reason
        )
        self.lab.run()
        self.lab.magnum.poll_health()
        self.assertEqual("DELETE_FAILED", cluster.row().status)
        self.assertIn("Delete the cluster again", cluster.row().status_reason)
        worker = cluster.group(WORKER)
        self.assertEqual(
            ("UPDATE_COMPLETE", None), (worker.status, worker.status_reason)
        )
        self.assertEqual(before, self.possessions(cluster))
        self.assertEqual([("delete", "failure")], self.completions())
        cluster.delete()
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_missing_stamp_on_a_live_cluster(self):
        self.fails_and_destroys_nothing(None)

    def test_old_stamp_on_a_live_cluster(self):
        self.fails_and_destroys_nothing(base.stamp(days=2))

    def test_failed_cluster_with_nothing_left_is_finished(self):
        cluster = self.seed()
        self.lab.kube.delete("Cluster", cluster.stack_id)
        self.lab.controllers.settle()
        cluster.set_row(status="DELETE_FAILED")
        # Magnum 18 to 21 would not ask for the monitor by themselves.
        self.driver(cluster).get_monitor(
            self.lab.magnum.admin_context(), cluster.row()
        )
        self.lab.run()
        self.assert_cluster_deleted(cluster)


class OverlapTest(base.DeletionTestCase):
    def test_group_delete_before(self):
        cluster, _ = self.draining()
        cluster.delete()
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_no_group_operation_turns_it_into_an_update(self):
        cluster = self.seed(groups={GROUP: 1, "green": 1})
        context = self.lab.magnum.context()
        queued = [cluster.row(context) for _ in range(2)]
        cluster.delete()
        entries, template = cluster.entries(), queued[1].cluster_template
        handler, worker = self.lab.magnum.clusters, cluster.group(WORKER)
        for operation in (
            lambda: cluster.delete_group(GROUP),
            lambda: cluster.create_group("red"),
            lambda: cluster.update_group("green", max_node_count=5),
            lambda: handler.cluster_resize(
                context, queued[0], 3, None, worker
            ),
            lambda: handler.cluster_upgrade(
                context, queued[1], template, 1, worker
            ),
        ):
            operation()
            self.assertEqual("DELETE_IN_PROGRESS", cluster.row().status)
        self.lab.magnum.poll()
        self.assertEqual("in-progress", self.cause(cluster, None))
        self.assertEqual(entries, cluster.entries())
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_group_delete_after_the_machines_have_gone(self):
        cluster = self.seed()
        cluster.delete()
        self.lab.controllers.settle()
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_running_poll_does_not_overwrite_a_delete(self):
        cluster = self.seed()
        cluster.set_row(status="UPDATE_IN_PROGRESS")
        with self.before_write(cluster.delete):
            self.lab.magnum.poll()
        self.assertEqual("DELETE_IN_PROGRESS", cluster.row().status)
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_pause_is_named_and_not_lifted(self):
        cluster = self.seed()
        cluster.pause()
        cluster.delete()
        self.lab.run()
        self.assertEqual("paused", self.cause(cluster, None))
        self.assertTrue(meta.deleting(cluster.object()))
        self.assertTrue(cluster.object()["spec"]["paused"])


class HandOverTest(base.DeletionTestCase):
    def test_again_a_minute_after_magnum_failed_to_destroy_it(self):
        cluster = self.seed()
        cluster.delete()
        self.lab.controllers.settle()
        with fixtures.MockPatchObject(
            objects.NodeGroup, "destroy", side_effect=SystemError
        ):
            self.assertRaises(SystemError, self.lab.magnum.poll)
        self.assertEqual("DELETE_IN_PROGRESS", cluster.row().status)
        self.assertEqual("DELETE_COMPLETE", cluster.group(WORKER).status)
        self.lab.magnum.poll()
        self.assertIsNotNone(cluster.row())
        self.pass_time(seconds=61)
        self.lab.magnum.poll()
        self.assert_cluster_deleted(cluster)

    def test_poll_while_magnum_destroys_the_rows(self):
        cluster = self.seed()
        cluster.delete()
        self.lab.controllers.settle()
        with fixtures.MockPatchObject(
            objects.Cluster, "destroy", side_effect=SystemError
        ):
            self.assertRaises(SystemError, self.lab.magnum.poll)
        self.assertEqual({}, cluster.groups())
        self.lab.magnum.poll()
        self.assertEqual([("delete", "success")], self.completions())
        self.pass_time(seconds=61)
        self.lab.magnum.poll()
        self.assert_cluster_deleted(cluster)

    def test_two_conductors_notify_once(self):
        cluster = self.seed()
        cluster.delete()
        self.lab.controllers.settle()
        magnum = self.lab.magnum
        for job in magnum.status_jobs() + magnum.status_jobs():
            job()
        self.assert_cluster_deleted(cluster)
        self.assertEqual([("delete", "success")], self.completions())
