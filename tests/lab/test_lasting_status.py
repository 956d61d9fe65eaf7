"""What the real controllers never set back, the simulated ones keep too."""

from lab.cluster import MASTER
from lab.cluster import WORKER
from tests.lab.controllers import ControllersTestCase

PLANE = "KubeadmControlPlane"


class _BothGenerations:
    def test_sick_node_is_no_resize(self):
        cluster = self.lab.seed_cluster()
        for group in (MASTER, WORKER):
            cluster.break_node(group)
        self.settle()
        for kind in (PLANE, "MachineSet"):
            self.assertEqual(0, self.counts_ready(cluster, kind))
            (obj,) = cluster.objects(kind)
            self.assertEqual(("True", None), self.said(obj, "Resized"))
            self.assertEqual(("True", None), self.said(obj, "Ready"))
        self.after(minutes=5)
        (plane,) = cluster.objects(PLANE)
        (master,) = self.machines(cluster, MASTER)
        self.assertEqual(("True", None), self.said(plane, "Resized"))
        self.assertEqual(
            ("False", f"UnhealthyNode @ Machine/{master}"),
            self.said(plane, "Ready"),
        )
        # From 1.11 the field is converted from the count.
        self.assertEqual(self.layout.old, plane["status"]["ready"])

    def test_provisioned_outlasts_the_providers_objects(self):
        cluster = self.lab.seed_cluster()
        (name,) = self.machines(cluster)
        before = self.lab.kube.get("Machine", name)["status"]
        for kind, group in (
            ("OpenStackMachine", WORKER),
            ("OpenStackCluster", None),
            (PLANE, None),
        ):
            self.lab.kube.force_remove(kind, *cluster.names(kind, group))
        self.settle()
        status = self.lab.kube.get("Machine", name)["status"]
        self.assertEqual(
            ("Running", True, before["nodeRef"]),
            (
                status["phase"],
                status["infrastructureReady"],
                status["nodeRef"],
            ),
        )
        obj = cluster.object()
        self.assertEqual("Provisioned", obj["status"]["phase"])
        self.assertTrue(obj["status"]["infrastructureReady"])
        self.assertTrue(self.layout.is_true(obj, "ControlPlaneInitialized"))

    def counts_ready(self, cluster, kind):
        (obj,) = cluster.objects(kind)
        return obj["status"]["readyReplicas"]


class OldTest(_BothGenerations, ControllersTestCase):
    generation = "old"


class NewTest(_BothGenerations, ControllersTestCase):
    generation = "new"
