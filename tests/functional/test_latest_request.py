"""An operation that has failed or is blocked can be taken back or mended."""

from unittest import mock

from magnum.common import exception
from magnum_cluster_api import resources

from lab.fake_cloud import state
from lab.magnum import rows
from magnum_cluster_api_fix.driver import operations
from tests.functional import test_failing
from tests.functional.base import GROUP
from tests.functional.base import MASTER
from tests.functional.base import WORKER

AUTOSCALED = {
    "auto_scaling_enabled": "true",
    "min_node_count": "1",
    "max_node_count": "5",
}


class LatestRequestTest(test_failing.FailingTestCase):
    def limit(self, servers):
        self.lab.cloud.server_quotas[self.lab.cloud.project] = servers

    def test_failed_create_is_shrunk(self):
        self.limit(2)
        cluster = self.lab.create_cluster(workers=2)
        self.lab.run_for(minutes=32, every=16)
        self.assertEqual("CREATE_FAILED", cluster.row().status)
        cluster.update(1)
        self.assertEqual("UPDATE_IN_PROGRESS", cluster.row().status)
        self.assert_ends(cluster)
        self.assertEqual(2, len(cluster.servers()))
        self.assertEqual(
            [("create", "failure"), ("update", "success")], self.completions()
        )

    def test_mended_create_gets_its_address_and_autoscaler(self):
        self.lab.cloud.without_hosts.add(self.lab.cloud.project)
        cluster = self.lab.create_cluster(labels=AUTOSCALED)
        self.lab.run_for(minutes=32, every=16)
        self.assertEqual("CREATE_FAILED", cluster.group(MASTER).status)
        self.assertIsNone(cluster.row().api_address)
        self.lab.cloud.without_hosts.clear()
        with mock.patch.object(
            resources.ClusterAutoscalerHelmRelease, "apply"
        ) as install:
            cluster.resize(WORKER, 2)
            self.lab.run_for(minutes=10)
        self.assert_ends(cluster)
        install.assert_called_once()
        self.assertIn("https://", cluster.row().api_address)
        self.assertEqual(3, len(cluster.servers()))

    def test_count_is_taken_back_before_and_after_it_fails(self):
        cluster = self.seed(groups={})
        self.limit(3)
        for minutes, status in ((0, "IN_PROGRESS"), (32, "FAILED")):
            cluster.update(4)
            self.lab.run_for(minutes=minutes, every=16)
            self.assertEqual(f"UPDATE_{status}", cluster.row().status)
            cluster.update(2)
            self.assert_ends(cluster)
            self.assertEqual(2, len(cluster.servers(WORKER)))

    def test_same_count_repeats_only_what_needs_it(self):
        cluster = self.seed(groups={})
        cluster.update(1)
        self.assertEqual("CREATE_COMPLETE", cluster.row().status)
        cluster.set_row(status="UPDATE_FAILED", status_reason="An error.")
        cluster.update(1)
        self.assert_ends(cluster)

    def test_new_group_is_updated_while_it_is_blocked(self):
        cluster = self.over_quota()
        cluster.update_group(GROUP, max_node_count=7)
        self.assertEqual(7, cluster.group(GROUP).max_node_count)
        cluster.resize(GROUP, 0)
        self.assert_ends(cluster)

    def test_upgrade_is_corrected_before_it_fails(self):
        cluster = self.seed(groups={})
        mend = cluster.spoil_image(WORKER)
        cluster.upgrade()
        self.lab.run()
        self.assertRaises(
            exception.NotSupported, cluster.upgrade, kube_tag="v1.29.0"
        )
        mend()
        cluster.upgrade(image=state.IMAGE)
        self.assert_ends(cluster)
        self.assertEqual(rows.NEXT_KUBE_TAG, cluster.row().coe_version)
        self.assertEqual(state.IMAGE, cluster.group(WORKER).image_id)

    def test_node_is_named_while_another_machine_has_no_server(self):
        cluster = self.seed(groups={GROUP: 2})
        self.limit(4)
        cluster.resize(GROUP, 3)
        self.lab.run()
        named, other = cluster.servers(GROUP)
        cluster.resize(GROUP, 1, remove=[named.id, "its-name"])
        self.lab.run()
        self.assertEqual([other], cluster.servers(GROUP))
        group = cluster.group(GROUP)
        self.assertEqual("UPDATE_COMPLETE", group.status)
        self.assertIn("nodes_to_remove its-name", group.status_reason)


class AutoscaledTest(test_failing.FailingTestCase):
    def autoscaled(self, count=1):
        cluster = self.seed(groups={}, labels=AUTOSCALED)
        cluster.update_group(WORKER, min_node_count=1, max_node_count=5)
        cluster.autoscale(WORKER, count)
        self.lab.run()
        self.lab.magnum.poll_health()
        self.lab.magnum.clear_notifications()
        return cluster

    def test_lower_count_removes_only_named_nodes(self):
        cluster = self.autoscaled(3)
        servers = cluster.servers(WORKER)
        for request in (
            lambda: cluster.update(1),
            lambda: cluster.update(0),
            lambda: cluster.resize(WORKER, 2, remove=["no-such-server"]),
        ):
            request()
            self.assertEqual(3, cluster.group(WORKER).node_count)
            self.lab.run()
            self.assertEqual(servers, cluster.servers(WORKER))
            for row in (cluster.row(), cluster.group(WORKER)):
                self.assertEqual("UPDATE_COMPLETE", row.status)
                self.assertIn("The autoscaler decides", row.status_reason)
        cluster.resize(WORKER, 2, remove=[servers[1].id])
        self.assert_ends(cluster)
        self.assertEqual([servers[0], servers[2]], cluster.servers(WORKER))

    def test_blocked_resize_is_taken_back_to_its_nodes(self):
        cluster = self.autoscaled()
        self.lab.cloud.server_quotas[cluster.project] = 3
        cluster.resize(WORKER, 5)
        self.lab.run()
        cluster.resize(WORKER, 1)
        self.lab.run()
        self.assertEqual("UPDATE_COMPLETE", cluster.row().status)
        self.assertEqual(2, len(cluster.servers(WORKER)))

    def test_count_outside_the_range_blocks_nothing(self):
        cluster = self.autoscaled()
        for then in (lambda: cluster.update(2), cluster.upgrade):
            count = cluster.group(WORKER).node_count
            self.assertRaises(exception.Invalid, cluster.update, 6)
            self.assertEqual(count, cluster.group(WORKER).node_count)
            self.assertEqual(
                ("UPDATE_FAILED", "operation-failed"), self.said(cluster)
            )
            self.assertIn("--max-nodes 6`", cluster.row().status_reason)
            then()
            self.assert_ends(cluster)
        cluster.update_group(WORKER, max_node_count=6)
        cluster.update(6)
        self.assert_ends(cluster)
        self.assertEqual(6, len(cluster.servers(WORKER)))

    def test_poll_just_before_the_lock_completes_nothing(self):
        cluster = self.autoscaled()
        change_group = operations.HandlerCall.change_group
        seen = []

        def after_a_poll(*args):
            self.lab.magnum.poll()
            seen.extend((cluster.row().status, cluster.group(WORKER).status))
            change_group(*args)

        with mock.patch.object(
            operations.HandlerCall, "change_group", after_a_poll
        ):
            cluster.update(3)
        self.assertEqual(["UPDATE_IN_PROGRESS"] * 2, seen)
        self.assertEqual([], self.completions())
        self.assert_ends(cluster)
        self.assertEqual(3, len(cluster.servers(WORKER)))

    def test_cluster_says_that_a_resize_ended_short(self):
        cluster = self.autoscaled()
        boot = cluster.hold("boot")
        cluster.resize(WORKER, 4)
        self.lab.run()
        cluster.autoscale(WORKER, 2)
        boot()
        self.lab.run()
        self.assertEqual("UPDATE_COMPLETE", cluster.row().status)
        self.assertRegex(cluster.row().status_reason, f"{WORKER}.* 4 ")
