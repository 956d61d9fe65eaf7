"""Odd input gets a clear reason and loses no row."""

import copy

from lab.fake_controllers import meta
from tests.functional import base
from tests.functional.base import GROUP


class OddGroupsTest(base.DeletionTestCase):
    def test_names_that_are_no_label_values(self):
        cluster = self.seed()
        names = ("a,b", "x) ,y in (blue", "Größe", "n" * 70, "../..", "a=b")
        for name in names:
            cluster.add_group_row(name, status="CREATE_FAILED")
            cluster.delete_group(name)
        server = self.lab.cloud.add_server(f"{cluster.stack_id}-a,b-1")
        self.lab.run()
        self.assertEqual("servers-remain", self.cause(cluster, "a,b"))
        self.lab.cloud.delete_server(server)
        self.lab.run()
        for name in names:
            self.assert_group_deleted(cluster, name)
        self.assert_group_alive(cluster)

    def test_two_deployments_are_not_none(self):
        cluster = self.seed()
        (first,) = cluster.objects("MachineDeployment", GROUP)
        second = copy.deepcopy(first)
        second["metadata"] = {"name": "twin", "labels": meta.labels(first)}
        self.lab.kube.create("MachineDeployment", second)
        cluster.delete_group(GROUP)
        self.lab.magnum.poll()
        self.assertIn("Left: 2 MachineDeployments", self.reason(cluster))

    def test_no_worker_list(self):
        cluster = self.seed()
        patch = {"spec": {"topology": {"workers": None}}}
        self.lab.kube.patch("Cluster", cluster.stack_id, patch)
        cluster.delete_group(GROUP)
        self.lab.magnum.poll()
        self.assertIn("1 Machine ", self.reason(cluster))
        self.lab.run()
        self.assert_group_deleted(cluster)
        self.assertIsNotNone(cluster.group(base.WORKER))

    def test_last_entry(self):
        cluster = self.seed()
        self.remove_entry(cluster, base.WORKER)
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_missing_cluster_with_machines(self):
        cluster = self.seed()
        self.lab.kube.force_remove("Cluster", cluster.stack_id)
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assertEqual("cluster-missing", self.cause(cluster))

    def test_missing_cluster_with_nothing_left(self):
        cluster = self.seed()
        self.lab.kube.delete("Cluster", cluster.stack_id)
        self.lab.controllers.settle()
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assertIsNone(cluster.group(GROUP))
        self.assertEqual("UPDATE_FAILED", cluster.row().status)
        self.assertIn("Cluster object is missing", cluster.row().status_reason)
        self.assertIsNotNone(cluster.group(base.WORKER))

    def test_missing_cluster_allows_no_forbidden_read(self):
        cluster = self.seed()
        self.strip(cluster)
        self.lab.cloud.forbid("servers:all_tenants")
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assertEqual("servers-unverified", self.cause(cluster))
        self.assertIn("verify_servers = false", self.reason(cluster))

    def test_objects_without_status(self):
        cluster = self.seed()
        cluster.delete_group(GROUP)
        for kind in ("Cluster", "KubeadmControlPlane", "Machine"):
            for name in cluster.names(kind):
                self.lab.kube.patch_status(kind, name, None)
        self.lab.magnum.poll()
        self.assertEqual("in-progress", self.cause(cluster))

    def test_name_that_is_a_prefix_of_another(self):
        cluster = self.seed(groups={"web": 1, "web-2": 1, "web-2-b": 1})
        cluster.delete_group("web-2")
        self.lab.run()
        self.assert_group_deleted(cluster, "web-2")
        cluster.delete_group("web")
        self.lab.run()
        self.assert_group_deleted(cluster, "web")
        self.assert_group_alive(cluster, "web-2-b")

    def test_names_that_are_alike_once_cut(self):
        first, second = "g" * 50 + "-one", "g" * 50 + "-two"
        cluster = self.seed(groups={first: 1, second: 1})
        cluster.delete_group(first)
        self.lab.run()
        self.assert_group_deleted(cluster, first)
        cluster.delete_group(second)
        self.strip(cluster, second)
        cluster.servers(second)[0].server_group_id = None
        self.lab.run()
        self.assertEqual("servers-remain", self.cause(cluster, second))

    def test_hostile_text_does_not_reach_the_tenant(self):
        cluster, _ = self.draining()
        (name,) = cluster.names("Machine", GROUP)
        message = (
            "\x1b[31m\U0001f4a5 password=hunter2 at https://10.1.2.3:6443/x "
            + "\n* Pod shop/web-0: failed to evict Pod, "
            + "pod " * 2000
        )
        condition = {
            "type": "DrainingSucceeded",
            "status": "False",
            "reason": "DrainingFailed",
            "message": message,
            "lastTransitionTime": meta.now(),
        }
        status = {"conditions": [condition], "v1beta2": None}
        self.lab.kube.patch_status("Machine", name, status)
        self.lab.magnum.poll()
        (node,) = cluster.names("OpenStackMachine", GROUP)
        for row in (cluster.group(GROUP), cluster.row()):
            self.assertIn(
                f'{node}: "Pod shop/web-0: failed to evict Pod". ',
                row.status_reason,
            )
            self.assertNotIn("password", row.status_reason)
