"""What Cluster API's webhooks make of a node group that has no count."""

from lab.fake_controllers import meta
from tests.lab.controllers import ControllersTestCase


class CountsTest(ControllersTestCase):
    def add_entry(self, cluster, name, **fields):
        entry = {"class": "default-worker", "name": name, **fields}
        self.set_topology(cluster, "workers/machineDeployments/-", entry)
        self.settle()

    def test_autoscaled_group_starts_at_its_minimum(self):
        cluster = self.lab.seed_cluster()
        for name, sizes, expected in (
            ("zero", {meta.MIN_SIZE: "0", meta.MAX_SIZE: "3"}, 0),
            ("two", {meta.MIN_SIZE: "2", meta.MAX_SIZE: "3"}, 2),
            ("no-maximum", {meta.MIN_SIZE: "2"}, 1),
        ):
            self.add_entry(cluster, name, metadata={"annotations": sizes})
            self.assertEqual(expected, len(self.machines(cluster, name)), name)
        cluster.autoscale("zero", 1)
        self.settle()
        self.assertEqual(1, len(self.machines(cluster, "zero")))

    def test_null_count_is_not_stored(self):
        cluster = self.lab.seed_cluster()
        topology = cluster.object()["spec"]["topology"]
        (entry,) = topology["workers"]["machineDeployments"]
        entry["replicas"] = None
        # As the older drivers do. The API server prunes no null of an apply.
        applied = self.lab.kube.apply(
            "Cluster",
            {
                "metadata": {"name": cluster.stack_id},
                "spec": {"topology": topology},
            },
        )
        del entry["replicas"]
        workers = applied["spec"]["topology"]["workers"]
        self.assertEqual([entry], workers["machineDeployments"])
