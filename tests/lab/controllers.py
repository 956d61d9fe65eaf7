"""A base for tests that drive the simulated controllers without Magnum."""

from lab.cluster import WORKER
from tests import base


class ControllersTestCase(base.LabTestCase):
    plugin = False

    def setUp(self):
        super().setUp()
        self.layout = self.lab.controllers.layout
        self.settle = self.lab.controllers.settle

    def after(self, minutes):
        self.settle()
        self.lab.pass_time(minutes=minutes)
        self.settle()

    def set_topology(self, cluster, path, value):
        change = {
            "op": "add",
            "path": f"/spec/topology/{path}",
            "value": value,
        }
        self.lab.kube.patch("Cluster", cluster.stack_id, [change])

    def grow(self, cluster, count):
        self.set_topology(
            cluster, "workers/machineDeployments/0/replicas", count
        )
        self.settle()

    def machines(self, cluster, group=WORKER):
        return set(cluster.names("Machine", group))

    def said(self, obj, type, new=False):
        found = self.layout.condition(obj, type, new)
        return found["status"], found.get("reason")

    def counts(self, cluster, kind="MachineDeployment"):
        (obj,) = cluster.objects(kind)
        status = obj["status"]
        updated = (
            "upToDateReplicas" if self.layout.v1beta2 else "updatedReplicas"
        )
        return status["replicas"], status[updated], status["readyReplicas"]
