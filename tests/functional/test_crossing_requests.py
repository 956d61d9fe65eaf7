"""Requests that cross each other, or meet a cluster in a poor state."""

import contextlib
import threading
from unittest import mock

from magnum.common import exception
from magnum_cluster_api import utils

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.driver import operations
from magnum_cluster_api_fix.engine import lock
from tests.functional import test_failing
from tests.functional.base import GROUP
from tests.functional.base import WORKER
from tests.functional.test_latest_request import AUTOSCALED


class CrossingTest(test_failing.FailingTestCase):
    def cross(self, outer, inner, *, gets_the_lock=False):
        """Handle the inner request while the outer one waits for the lock."""
        change_group = operations.HandlerCall.change_group
        waiting = [inner]

        def wait(call, operation):
            if waiting:
                waiting.pop()()
                if not gets_the_lock:
                    raise lock.Busy(call.cluster.uuid)
            change_group(call, operation)

        with (
            mock.patch.object(operations.HandlerCall, "change_group", wait),
            contextlib.suppress(exception.MagnumException),
        ):
            outer()

    def test_refusal_leaves_the_count_of_a_request_that_was_taken(self):
        cluster = self.seed(groups={})
        for refused, taken in (
            (lambda: cluster.resize(WORKER, 5), 2),
            (lambda: cluster.update(5), 3),
        ):
            self.cross(refused, lambda n=taken: cluster.resize(WORKER, n))
            self.lab.run()
            group = cluster.group(WORKER)
            self.assertEqual(taken, len(cluster.servers(WORKER)))
            self.assertEqual(taken, group.node_count)
            for row in (group, cluster.row()):
                self.assertEqual("UPDATE_COMPLETE", row.status)
            self.assertIn("refused (lock-busy)", group.status_reason)

    def test_two_refusals_leave_the_count_that_is_in_force(self):
        cluster = self.seed(groups={})
        first, second = (threading.Event() for _ in range(2))

        def busy(call, operation):
            if first.is_set():
                second.set()
                earlier.join()
            else:
                first.set()
                second.wait()
            raise lock.Busy(call.cluster.uuid)

        def refused(count):
            with contextlib.suppress(exception.MagnumException):
                cluster.update(count)

        with mock.patch.object(operations.HandlerCall, "change_group", busy):
            earlier = threading.Thread(target=refused, args=[0])
            earlier.start()
            first.wait()
            refused(2)
        self.assertEqual(1, cluster.group(WORKER).node_count)
        self.assertEqual(
            ("UPDATE_FAILED", "lock-busy"), self.said(cluster, WORKER)
        )

    def test_group_update_keeps_the_count_of_a_resize_that_passed_it(self):
        cluster = self.seed(groups={})
        self.cross(
            lambda: cluster.update_group(WORKER, max_node_count=9),
            lambda: cluster.resize(WORKER, 2),
            gets_the_lock=True,
        )
        self.assert_ends(cluster)
        self.assertEqual(2, len(cluster.servers(WORKER)))

    def test_resize_keeps_the_range_of_an_update_that_passed_it(self):
        cluster = self.seed(groups={}, labels=AUTOSCALED)
        self.cross(
            lambda: cluster.resize(WORKER, 2),
            lambda: cluster.update_group(WORKER, max_node_count=9),
            gets_the_lock=True,
        )
        self.assertEqual(9, cluster.group(WORKER).max_node_count)
        topology = capi.read_topology(cluster.object())
        self.assertEqual(9, topology.ranges[WORKER][1])

    def test_deletion_passes_a_request(self):
        cluster = self.seed(groups={GROUP: 1, "red": 1})
        for name, gets_the_lock in ((GROUP, True), ("red", False)):
            self.cross(
                lambda name=name: cluster.resize(name, 2),
                lambda name=name: cluster.delete_group(name),
                gets_the_lock=gets_the_lock,
            )
            self.lab.run()
            self.assert_group_deleted(cluster, name)
        self.cross(lambda: cluster.update(2), cluster.delete)
        self.lab.run()
        self.assert_cluster_deleted(cluster)


class PoorStateTest(test_failing.FailingTestCase):
    def autoscaled(self, count):
        cluster = self.seed(groups={}, labels=AUTOSCALED)
        cluster.update_group(WORKER, min_node_count=1, max_node_count=5)
        cluster.autoscale(WORKER, count)
        self.lab.run()
        return cluster

    def test_node_that_a_refused_resize_named_is_not_removed_later(self):
        cluster = self.seed(groups={GROUP: 2})
        kept, other = cluster.servers(GROUP)
        self.lab.kube.faults.inject(503, method="PATCH", path=r"/clusters\b")
        self.assertRaises(
            exception.MagnumException, cluster.resize, GROUP, 1, [kept.id]
        )
        self.lab.kube.faults.clear()
        cluster.resize(GROUP, 1, [other.id])
        self.assert_ends(cluster)
        self.assertEqual([kept], cluster.servers(GROUP))

    def test_resize_needs_no_right_that_upstream_does_without(self):
        cluster = self.autoscaled(2)
        named, other = cluster.servers(WORKER)
        if "OpenStackServer" in self.lab.kube.kinds:
            self.lab.kube.rights.forbid("openstackservers")
        self.lab.cloud.server_quotas[cluster.project] = 3
        cluster.resize(WORKER, 3)
        self.lab.run()
        self.later(minutes=15)
        cluster.resize(WORKER, 1, [named.id])
        self.assert_ends(cluster)
        self.assertEqual([other], cluster.servers(WORKER))

    def test_plain_count_spares_a_node_that_is_not_ready(self):
        cluster = self.autoscaled(2)
        servers = cluster.servers(WORKER)
        cluster.break_node(WORKER)
        self.lab.cloud.server_quotas[cluster.project] = 3
        cluster.resize(WORKER, 3)
        self.lab.run()
        cluster.update(1)
        self.assertEqual(3, cluster.group(WORKER).node_count)
        self.lab.run()
        self.assertEqual(servers, cluster.servers(WORKER))

    def test_plain_count_spares_nodes_whose_status_is_lost(self):
        cluster = self.autoscaled(1)
        self.lab.cloud.server_quotas[cluster.project] = 4
        cluster.resize(WORKER, 4)
        self.lab.run()
        for name in cluster.names("Machine", WORKER):
            lost = {"nodeRef": None, "conditions": None, "v1beta2": None}
            self.lab.kube.patch_status("Machine", name, lost)
        cluster.update(1)
        (deployment,) = cluster.objects("MachineDeployment", WORKER)
        self.assertEqual(4, deployment["spec"]["replicas"])

    def test_outage_just_after_the_write_is_not_called_a_refusal(self):
        cluster = self.seed(groups={})
        apply = utils.kube_apply_patch

        def go_down(resource):
            apply(resource)
            self.lab.kube.faults.inject(503, path=r"/clusters\b")
            raise TimeoutError

        with (
            mock.patch.object(utils, "kube_apply_patch", go_down),
            contextlib.suppress(exception.MagnumException),
        ):
            cluster.resize(WORKER, 2)
        self.lab.kube.faults.clear()
        self.assert_ends(cluster)
        self.assertEqual(2, len(cluster.servers(WORKER)))
        self.assertEqual(2, cluster.group(WORKER).node_count)
