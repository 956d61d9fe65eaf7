"""The simulated controllers, without Magnum's driver, in each generation."""

import time

from lab import processes
from lab import seed
from lab.fake_controllers import meta
from tests import base


class _Scenarios:
    plugin = False

    def setUp(self):
        super().setUp()
        self.kube = self.lab.kube
        self.settle = self.lab.controllers.settle
        self.layout = self.lab.controllers.layout
        self.cluster = self.lab.seed_cluster(
            groups={"blue": 1}, labels={"boot_volume_size": "20"}
        )
        (self.machine,) = self.cluster.names("Machine", "blue")

    def remove_blue(self):
        path = "/spec/topology/workers/machineDeployments/1"
        patch = [{"op": "remove", "path": path}]
        self.kube.patch("Cluster", self.cluster.stack_id, patch)
        self.settle()

    def delete_cluster(self):
        self.kube.delete("Cluster", self.cluster.stack_id)
        self.settle()

    def condition(self, name, new=False):
        machine = self.kube.get("Machine", self.machine)
        return self.layout.condition(machine, name, new)

    def assert_blue_gone(self):
        self.settle()
        self.assertEqual([], self.cluster.names("Machine", "blue"))
        self.assertEqual([], self.cluster.servers("blue"))
        self.assertEqual(2, len(self.cluster.servers()))
        self.assertEqual(2, len(self.lab.cloud.volumes))

    def test_a_seeded_cluster_is_at_rest(self):
        self.assertEqual(0, self.lab.controllers.step())

    def test_drain_waits_until_its_timeout(self):
        self.cluster.hold("drain", "blue")
        self.remove_blue()
        # Up to 1.8, Cluster API only logs which pod stays.
        self.assertIn(
            "Draining the node before" if self.layout.old else "web-0",
            self.condition("DrainingSucceeded")["message"],
        )
        self.assertEqual(
            None if self.layout.old else "DrainingNode",
            self.condition("Deleting", new=True).get("reason"),
        )
        self.assertEqual(
            0 if self.layout.old else 1,
            len(self.cluster.objects("MachineDeployment", "blue")),
        )
        timeout = self.layout.timeout("nodeDrainTimeout", 1)
        self.kube.patch("Machine", self.machine, {"spec": timeout})
        time.sleep(1)
        self.assert_blue_gone()

    def test_stages_wait_in_order(self):
        def annotate(key, value):
            return lambda: self.kube.annotate(
                "Machine", self.machine, key, value
            )

        before = f"{meta.PRE_DRAIN_HOOK}/a"
        after = f"{meta.PRE_TERMINATE_HOOK}/b"
        annotate(before, "")()
        annotate(after, "")()
        self.cluster.hold("unreachable")
        stages = {
            "PreDrainDeleteHookSucceeded": annotate(before, None),
            "DrainingSucceeded": annotate(meta.SKIP_DRAIN, ""),
            "VolumeDetachSucceeded": annotate(meta.SKIP_DETACH, ""),
            "PreTerminateDeleteHookSucceeded": annotate(after, None),
            "NodeHealthy": self.cluster.hold("node-deletion"),
        }
        self.remove_blue()
        for name, lift in stages.items():
            self.assertEqual("False", self.condition(name)["status"], name)
            lift()
            self.settle()
        self.assert_blue_gone()

    def test_missing_class_stops_the_topology(self):
        self.kube.delete("ClusterClass", seed.CLUSTER_CLASS)
        self.remove_blue()
        found = self.layout.condition(
            self.cluster.object(), "TopologyReconciled"
        )
        self.assertEqual("False", found["status"])
        self.assertEqual(1, len(self.cluster.servers("blue")))
        seed.create_cluster_class(self.lab)
        self.assert_blue_gone()

    def test_missing_credential_freezes_the_provider(self):
        saved = dict(self.lab.cloud.credentials)
        self.lab.cloud.credentials.clear()
        self.remove_blue()
        self.assertEqual(1, len(self.cluster.servers("blue")))
        self.lab.cloud.credentials.update(saved)
        self.assert_blue_gone()

    def test_foreign_port_holds_the_network(self):
        cloud = self.lab.cloud
        port = cloud.add_port("mine", network_id=self.cluster.network().id)
        self.delete_cluster()
        self.assertEqual([], self.cluster.servers())
        self.assertEqual(1, len(self.cluster.objects("OpenStackCluster")))
        (event,) = self.kube.list("Event")
        self.assertIn("ports still in use", event["message"])
        cloud.delete_port(port)
        self.settle()
        self.assertIsNone(self.cluster.object())
        self.assertIsNone(self.cluster.network())

    def test_apply_removes_a_foreign_entry_only_from_an_atomic_list(self):
        other = self.lab.seed_cluster(groups={"blue": 0}, manager="other")
        topology = other.object()["spec"]["topology"]
        del topology["workers"]["machineDeployments"][1]
        body = {
            "metadata": {"name": other.stack_id},
            "spec": {"topology": topology},
        }
        self.kube.apply("Cluster", body)
        self.assertEqual(not self.layout.old, "blue" in other.entries())


class OldTest(_Scenarios, base.LabTestCase):
    generation = "old"


class NewTest(_Scenarios, base.LabTestCase):
    generation = "new"


class V1beta2Test(_Scenarios, base.LabTestCase):
    generation = "v1beta2"


class RealGarbageCollectorTest(base.LabTestCase):
    plugin = False
    generation = "old"
    lab_options = (("real_gc", True),)

    def test_machines_follow_their_deployment(self):
        cluster = self.lab.seed_cluster()
        self.lab.controllers.start()
        self.lab.kube.delete("Cluster", cluster.stack_id)
        processes.wait_until(lambda: not cluster.object(), "the Cluster to go")
        self.assertEqual([], cluster.servers())
