"""The controllers get stuck, and free, as the real ones do."""

from lab import foreign_incidents
from lab.fake_controllers import meta
from lab.scenarios import incidents
from tests import base

KINDS = ("MachineSet", "Machine", "OpenStackMachine", "OpenStackServer")


class IncidentsTest(base.LabTestCase):
    plugin = False

    def assert_stuck_until_lifted(self, incident):
        cluster, group = incident.cluster, incident.group
        self.assertNotEqual([], cluster.names("OpenStackMachine", group))
        incident.lift()
        self.lab.controllers.settle()
        self.assertEqual([], cluster.servers(group))
        for kind in KINDS:
            self.assertEqual([], cluster.names(kind, group))

    def test_each_is_stuck_until_lifted(self):
        for scenario in incidents.SCENARIOS.values():
            self.assert_stuck_until_lifted(scenario(self.lab))

    def test_cluster_gone_first(self):
        incident = incidents.parent_gone(self.lab, "Cluster")
        self.assert_stuck_until_lifted(incident)
        self.assertIsNone(incident.cluster.object())

    def test_foreign_shapes_name_an_object_that_exists(self):
        for scenario in foreign_incidents.SCENARIOS.values():
            stuck = scenario(self.lab)
            resource, name = stuck.target.split("/")
            kinds = {k.resource: n for n, k in self.lab.kube.kinds.items()}
            found = self.lab.kube.get(kinds[resource], name, stuck.namespace)
            self.assertEqual(name, meta.name(found))
