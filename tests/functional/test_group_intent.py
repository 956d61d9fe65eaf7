"""The stamp is the only proof of intent, and nothing undoes it."""

from magnum.common import exception

from tests.functional import base
from tests.functional.base import GROUP
from tests.functional.base import WORKER


class StampTest(base.DeletionTestCase):
    def test_saved_though_kubernetes_and_the_cloud_are_down(self):
        cluster = self.seed()
        self.lab.kube.faults.inject("reset")
        cluster.delete_group(GROUP)
        self.assertEqual(
            "Waiting for Magnum to carry it out.", self.reason(cluster)
        )
        self.lab.magnum.poll()
        self.assertIn("Kubernetes is unavailable", self.reason(cluster))
        self.assertIn("node group blue", cluster.row().status_reason)

    def test_repeated_delete_renews_it(self):
        cluster, _ = self.draining()
        self.age(cluster, days=3)
        cluster.delete_group(GROUP)
        self.assertGreater(
            cluster.group(GROUP).status_reason, base.stamp(minutes=5)
        )

    def test_outranks_the_status(self):
        cluster = self.seed()
        cluster.hold("drain", GROUP)
        cluster.set_group(
            GROUP, status="UPDATE_COMPLETE", status_reason=base.stamp()
        )
        cluster.set_row(status="UPDATE_IN_PROGRESS")
        self.lab.run()
        self.assertEqual(self.budget, self.cause(cluster))

    def test_is_the_only_clock(self):
        cluster, _ = self.draining()
        self.backdate(cluster, GROUP, days=3)
        self.lab.magnum.poll()
        self.assertNotIn("longer than expected", self.reason(cluster))
        self.age(cluster, minutes=31)
        self.lab.run()
        self.assertIn("longer than expected", self.reason(cluster))
        self.assertEqual(1, len(self.warnings()))

    def test_deletion_timestamp_is_no_intent(self):
        cluster = self.seed()
        cluster.set_row(status="UPDATE_IN_PROGRESS")
        self.lab.kube.delete("Cluster", cluster.stack_id)
        self.lab.run()
        self.lab.magnum.poll_health()
        self.assertEqual("UPDATE_IN_PROGRESS", cluster.row().status)
        self.assertIn("[cluster-missing]", cluster.row().status_reason)
        self.assertEqual(3, len(cluster.groups()))

    def test_verdict_on_an_older_stamp_is_not_written(self):
        cluster = self.seed()
        cluster.set_group(
            GROUP,
            status="DELETE_IN_PROGRESS",
            status_reason=base.stamp(days=2),
        )
        cluster.set_row(status="UPDATE_IN_PROGRESS")
        renewed = base.stamp()

        def renew():
            cluster.set_group(GROUP, status_reason=renewed)

        with self.before_write(renew):
            self.lab.magnum.poll()
        self.assertEqual(renewed, cluster.group(GROUP).status_reason)
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_default_group_cannot_be_deleted_alone(self):
        cluster = self.seed()
        self.assertRaises(exception.NotSupported, cluster.delete_group, WORKER)
        self.lab.magnum.poll_health()
        self.lab.run()
        self.assert_group_alive(cluster, WORKER)


class OldRequestTest(base.DeletionTestCase):
    def fails_and_destroys_nothing(self, reason):
        cluster = self.seed()
        cluster.set_group(
            GROUP, status="DELETE_IN_PROGRESS", status_reason=reason
        )
        cluster.set_row(status="UPDATE_IN_PROGRESS")
        self.lab.run()
        group = cluster.group(GROUP)
        self.assertEqual("DELETE_FAILED", group.status)
        self.assertEqual(
            "An old request to delete this node group was never carried out. "
            "Its nodes may be in use, so nothing was deleted. Next step "
            "(tenant): Delete the node group again with `openstack coe "
            f"nodegroup delete {cluster.uuid} {GROUP}`.",
            group.status_reason,
        )
        self.assertEqual("UPDATE_FAILED", cluster.row().status)
        self.assert_group_alive(cluster)
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_no_stamp(self):
        self.fails_and_destroys_nothing(None)

    def test_stamp_older_than_the_window(self):
        self.fails_and_destroys_nothing(base.stamp(hours=25))

    def test_window_is_an_option(self):
        self.lab.magnum.configure(resume_window=60)
        self.fails_and_destroys_nothing(base.stamp(minutes=2))

    def test_started_deletion_has_no_deadline(self):
        cluster, lift = self.draining()
        self.age(cluster, days=30)
        self.lab.run()
        self.assertEqual("drain-blocked", self.cause(cluster))
        lift()
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_rows_with_nothing_left_are_finished(self):
        cluster = self.seed(groups={})
        for status in (
            "DELETE_IN_PROGRESS",
            "DELETE_FAILED",
            "DELETE_COMPLETE",
        ):
            cluster.add_group_row(status.lower(), status=status)
        cluster.set_row(status="UPDATE_IN_PROGRESS")
        self.lab.run()
        self.assertEqual(2, len(cluster.groups()))
        self.assertEqual("UPDATE_COMPLETE", cluster.row().status)

    def test_premature_complete_waits_for_its_servers(self):
        cluster, _ = self.draining()
        cluster.set_group(GROUP, status="DELETE_COMPLETE", status_reason=None)
        self.lab.run()
        self.assertEqual(self.budget, self.cause(cluster))


class OtherOperationsTest(base.DeletionTestCase):
    def stays_deleted(self, cluster, lift):
        self.assertNotIn(GROUP, cluster.entries())
        self.lab.run()
        self.assertEqual(self.budget, self.cause(cluster))
        lift()
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_create_of_another_group(self):
        cluster, lift = self.draining()
        cluster.create_group("green")
        self.lab.run()
        self.assertEqual("CREATE_COMPLETE", cluster.group("green").status)
        self.stays_deleted(cluster, lift)

    def test_create_and_resize_outlast_a_controllers_writes(self):
        cluster, lift = self.draining()
        for operation in (
            lambda: cluster.create_group("green"),
            lambda: cluster.resize(WORKER, 2),
        ):
            self.lab.kube.faults.inject(
                409, method="PATCH", path="/clusters/", times=2
            )
            operation()
        self.stays_deleted(cluster, lift)
        self.assertEqual([WORKER, "green"], cluster.entries())
        self.assertEqual(2, len(cluster.servers(WORKER)))

    def test_resize_of_the_deleting_group(self):
        cluster, lift = self.draining()
        cluster.resize(GROUP, 3)
        self.stays_deleted(cluster, lift)

    def test_update_that_was_queued_before_the_delete(self):
        cluster = self.seed()
        context = self.lab.magnum.context()
        row, group = cluster.row(context), cluster.group(GROUP, context)
        lift = cluster.hold("drain", GROUP)
        cluster.delete_group(GROUP)
        self.lab.magnum.groups.nodegroup_update(context, row, group)
        self.assertEqual("DELETE_IN_PROGRESS", cluster.group(GROUP).status)
        self.stays_deleted(cluster, lift)

    def test_resize_of_a_deleting_group_does_not_wait_for_the_lock(self):
        self.lab.magnum.configure(lock_timeout=0)
        cluster, lift = self.draining()
        free = self.take_lease(cluster)
        cluster.resize(GROUP, 3)
        free()
        self.stays_deleted(cluster, lift)

    def test_upgrade(self):
        cluster, lift = self.draining()
        cluster.set_row(status="UPDATE_COMPLETE")
        cluster.upgrade(GROUP)
        self.stays_deleted(cluster, lift)
        self.assertEqual(
            cluster.object()["spec"]["topology"]["version"],
            cluster.row().coe_version,
        )

    def test_failed_upgrade_keeps_the_stamp(self):
        cluster, _ = self.draining()
        cluster.set_row(status="UPDATE_COMPLETE")
        self.lab.kube.faults.inject(400, method="PUT|PATCH", path="/clusters/")
        self.assertRaises(exception.NotSupported, cluster.upgrade, GROUP)
        self.assertIn(self.budget, self.reason(cluster))

    def test_upgrade_keeps_a_group_whose_delete_had_failed(self):
        cluster = self.seed()
        cluster.set_group(GROUP, status="DELETE_FAILED", status_reason="409")
        cluster.upgrade()
        self.lab.run()
        self.assert_group_alive(cluster)
        group = cluster.group(GROUP)
        self.assertEqual(
            ("UPDATE_COMPLETE", None), (group.status, group.status_reason)
        )
        self.assertEqual("UPDATE_COMPLETE", cluster.row().status)

    def test_create_whose_row_has_gone_adds_nothing(self):
        cluster = self.seed(groups={})
        group = cluster.add_group_row(GROUP, status="CREATE_IN_PROGRESS")
        cluster.delete_group(GROUP)
        self.lab.run()
        self.driver(cluster).create_nodegroup(
            self.lab.magnum.context(), cluster.row(), group
        )
        self.assert_group_deleted(cluster)

    def test_rows_are_told_apart_by_uuid(self):
        cluster = self.seed()
        old = cluster.group(GROUP)
        cluster.delete_group(GROUP)
        self.lab.run()
        cluster.create_group(GROUP)
        self.lab.run()
        context = self.lab.magnum.context()
        self.lab.magnum.groups.nodegroup_delete(
            context, cluster.row(context), old
        )
        self.lab.run()
        self.assert_group_alive(cluster)
