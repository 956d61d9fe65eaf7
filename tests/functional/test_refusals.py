"""A refused request leaves true records, and a reason with a next step."""

import unittest
from unittest import mock

from magnum.common import exception
from magnum_cluster_api import utils

from lab.magnum import pristine
from tests.functional import test_failing
from tests.functional.base import GROUP
from tests.functional.base import WORKER

PRIVATE = 'User "system:serviceaccount:magnum" at https://10.1.2.3:6443'


class RefusalsTest(test_failing.FailingTestCase):
    def refused(self, request, *args, **kwargs):
        self.assertRaises(exception.MagnumException, request, *args, **kwargs)

    def refusing(self, status):
        self.lab.kube.faults.clear()
        self.lab.kube.faults.inject(
            status, method="POST|PATCH", path=r"/clusters\b", message=PRIVATE
        )

    def assert_failed(self, cluster, group, status, code):
        self.assertEqual((status, code), self.said(cluster, group))
        row = cluster.group(group) if group else cluster.row()
        self.assertIn("Next step (", row.status_reason)
        self.assertNotRegex(row.status_reason, "serviceaccount|10.1.2.3")

    def test_each_request_that_kubernetes_refuses(self):
        cluster = self.seed()
        for status, code, group, request in (
            (403, "forbidden", GROUP, lambda: cluster.resize(GROUP, 3)),
            (422, "request-refused", WORKER, lambda: cluster.update(3)),
            (
                503,
                "service-down",
                GROUP,
                lambda: cluster.update_group(
                    GROUP, max_node_count=9, role="other"
                ),
            ),
        ):
            self.refusing(status)
            self.refused(request)
            self.lab.run()
            for name in (None, group):
                self.assert_failed(cluster, name, "UPDATE_FAILED", code)
            row = cluster.group(group)
            self.assertEqual((1, None), (row.node_count, row.max_node_count))
        self.assertNotIn(("update", "success"), self.completions())
        self.lab.kube.faults.clear()
        cluster.upgrade()
        self.assert_ends(cluster)

    def test_create_fails_with_its_groups(self):
        self.refusing(403)
        self.refused(self.lab.create_cluster)
        (cluster,) = self.lab.clusters()
        for name in (None, *cluster.groups()):
            self.assert_failed(cluster, name, "CREATE_FAILED", "forbidden")
        self.refused(cluster.resize, WORKER, 2)
        self.assert_failed(cluster, None, "CREATE_FAILED", "forbidden")
        self.assertIn("Create another cluster", cluster.row().status_reason)
        self.assertEqual(1, cluster.group(WORKER).node_count)

    def test_tenants_own_mistakes_are_quoted(self):
        cluster = self.seed(groups={})
        for name, fields, words in (
            ("flavor", {"flavor_id": "m1.none"}, "m1.none"),
            ("label", {"labels": {"boot_volume_size": "x"}}, "an integer"),
        ):
            self.refused(cluster.create_group, name, **fields)
            self.assert_failed(
                cluster, name, "CREATE_FAILED", "operation-failed"
            )
            self.assertRegex(
                cluster.group(name).status_reason, rf"{words}.*\(tenant\)"
            )

    def test_keystones_own_answer_is_quoted(self):
        said = "Using method 'application_credential' is not allowed"
        self.lab.cloud.faults.inject(
            403, method="POST", path="application_credentials", message=said
        )
        self.refused(self.lab.create_cluster)
        (cluster,) = self.lab.clusters()
        self.assert_failed(cluster, None, "CREATE_FAILED", "operation-failed")
        self.assertIn(said, cluster.row().status_reason)

    @unittest.skipIf(pristine.DRIVER_VERSION < (0, 24), "No server groups")
    def test_quota_of_server_groups(self):
        cluster = self.seed(groups={})
        self.lab.cloud.faults.inject(
            403,
            method="POST",
            path="os-server-groups",
            message="Quota exceeded, too many server groups.",
        )
        self.refused(cluster.create_group, GROUP)
        self.assert_failed(cluster, GROUP, "CREATE_FAILED", "quota-exceeded")

    def test_open_operation_outlasts_a_refusal(self):
        cluster = self.over_quota()
        for minutes, end in ((0, "IN_PROGRESS"), (32, "FAILED")):
            self.lab.run_for(minutes=minutes, every=16)
            self.refusing(403)
            self.refused(cluster.resize, GROUP, 5)
            self.lab.kube.faults.clear()
            self.lab.run()
            self.assertEqual(1, cluster.group(GROUP).node_count)
            for name, verb in ((None, "UPDATE"), (GROUP, "CREATE")):
                self.assertEqual(
                    (f"{verb}_{end}", "quota-exceeded"),
                    self.said(cluster, name),
                )
            self.assertIn("refused (forbidden)", cluster.row().status_reason)
        self.lab.cloud.server_quotas.clear()
        self.lab.run_for(minutes=10)
        self.assertEqual("UPDATE_COMPLETE", cluster.row().status)
        self.assertEqual(1, len(cluster.servers(GROUP)))

    def test_write_whose_answer_is_lost_has_begun(self):
        cluster = self.seed(groups={})
        apply = utils.kube_apply_patch

        def lose_the_answer(resource):
            apply(resource)
            raise TimeoutError

        with mock.patch.object(utils, "kube_apply_patch", lose_the_answer):
            cluster.resize(WORKER, 2)
            cluster.create_group(GROUP)
        self.assert_ends(cluster)
        self.assertEqual(4, len(cluster.servers()))
