"""What changes between a read and a deletion is judged before it goes."""

import requests

from tests.functional import test_failing
from tests.functional.base import GROUP


class LastMomentTest(test_failing.FailingTestCase):
    def just_before(self, method, part, act):
        """Act once, as the package is about to send such a request."""
        due, send = [act], requests.Session.request

        def request(session, verb, url, **arguments):
            if due and verb == method and part in url:
                due.pop()()
            return send(session, verb, url, **arguments)

        self.patch(requests.Session, "request", request)
        self.addCleanup(lambda: self.assertEqual([], due))

    def test_machine_whose_node_appears_is_not_replaced(self):
        cluster = self.without_a_host()
        (name,) = cluster.names("Machine", GROUP)
        node = {"apiVersion": "v1", "kind": "Node", "name": name}
        self.just_before(
            "DELETE",
            f"/machines/{name}",
            lambda: self.lab.kube.patch_status(
                "Machine", name, {"nodeRef": node}
            ),
        )
        self.lab.pass_time(minutes=3)
        self.lab.magnum.poll()
        machine = self.lab.kube.get("Machine", name)
        self.assertNotIn("deletionTimestamp", machine["metadata"])

    def test_machine_whose_volume_is_downloading_is_not_replaced(self):
        cluster = self.over_quota()
        (name,) = cluster.names("Machine", GROUP)
        # The quota was raised, and the provider has got as far as the volume.
        self.lab.cloud.server_quotas.clear()
        self.lab.cloud.add_volume(
            f"{name}-root",
            cluster.project,
            description=f"Root volume for {name}",
            status="downloading",
        )
        self.lab.pass_time(minutes=3)
        self.lab.magnum.poll()
        machine = self.lab.kube.get("Machine", name)
        self.assertNotIn("deletionTimestamp", machine["metadata"])

    def test_cluster_that_a_controller_keeps_writing_is_deleted(self):
        cluster = self.seed()
        self.just_before(
            "DELETE",
            f"/clusters/{cluster.stack_id}",
            lambda: self.lab.kube.annotate(
                "Cluster", cluster.stack_id, "example.org/seen"
            ),
        )
        cluster.delete()
        self.assertIn("deletionTimestamp", cluster.object()["metadata"])

    def test_secret_that_another_cluster_has_just_taken_stays(self):
        cluster = self.seed()
        name = f"{cluster.stack_id}-cloud-config"
        other = {"metadata": {"labels": {"cluster-uuid": "another"}}}
        self.just_before(
            "DELETE",
            f"/secrets/{name}",
            lambda: self.lab.kube.patch("Secret", name, other),
        )
        cluster.delete()
        self.lab.run()
        self.assertIsNone(cluster.row())
        self.assertIsNotNone(self.lab.kube.get("Secret", name))

    def test_delete_that_overtakes_an_update_of_the_count_is_not_lost(self):
        cluster = self.seed()
        context = self.lab.magnum.context(cluster.project)
        as_the_update_found_it = cluster.row(context)
        cluster.delete()
        self.lab.magnum.clusters.cluster_update(
            context, as_the_update_found_it, 3, None, None
        )
        self.assertEqual("DELETE_IN_PROGRESS", cluster.row().status)
        self.lab.run()
        self.assert_cluster_deleted(cluster)
