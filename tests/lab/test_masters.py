"""The simulated KubeadmControlPlane, held to Cluster API 1.13's source."""

from lab.cluster import MASTER
from lab.cluster import WORKER
from lab.fake_controllers import meta
from lab.magnum import rows
from tests.lab.controllers import ControllersTestCase

PLANE = "KubeadmControlPlane"
NO_HEALING = {"auto_healing_enabled": "false"}
BOTH_CHECKS = (
    " is blocked because:\n"
    "* waiting for control plane components to become healthy\n"
    "* waiting for etcd cluster to become healthy"
)


class MastersTestCase(ControllersTestCase):
    generation = "new"

    def masters(self, cluster):
        return self.machines(cluster, MASTER)

    def resize(self, cluster, count):
        self.set_topology(cluster, "controlPlane/replicas", count)
        self.settle()

    def upgrade(self, cluster):
        self.set_topology(cluster, "version", rows.NEXT_KUBE_TAG)
        self.settle()

    def change_flavor(self, cluster):
        """Outdate every master, as another image of one version does."""
        variables = cluster.object()["spec"]["topology"]["variables"]
        flavor = self.lab.cloud.add_flavor("other").name
        for variable in variables:
            if variable["name"] == "controlPlaneFlavor":
                variable["value"] = flavor
        self.set_topology(cluster, "variables", variables)
        self.settle()

    def mark(self, machine):
        self.lab.kube.annotate("Machine", machine, meta.DELETE_FIRST, "yes")

    def message(self, cluster, type, kind=PLANE):
        (obj,) = cluster.objects(kind)
        return self.layout.condition(obj, type, new=True)["message"]


class ChoiceTest(MastersTestCase):
    def test_oldest_goes_unless_one_is_marked(self):
        cluster = self.lab.seed_cluster()
        by_age = list(self.masters(cluster))
        for count in (2, 3, 4):
            self.resize(cluster, count)
            by_age += self.masters(cluster) - set(by_age)
        self.resize(cluster, 3)
        self.assertEqual(set(by_age[1:]), self.masters(cluster))
        self.mark(by_age[2])
        self.resize(cluster, 2)
        self.assertEqual({by_age[1], by_age[3]}, self.masters(cluster))

    def test_outdated_master_that_crashes_goes_before_an_older_one(self):
        cluster = self.lab.seed_cluster()
        old = self.masters(cluster)
        cluster.hold("etcd")
        self.upgrade(cluster)
        (crashing,) = self.masters(cluster) - old
        self.change_flavor(cluster)
        (replacement,) = self.masters(cluster) - old
        self.assertNotEqual(crashing, replacement)
        self.assertEqual(old | {replacement}, self.masters(cluster))


class CorrectedUpgradeTest(MastersTestCase):
    """The first image gave a master that has no Node."""

    def correct(self, labels=None):
        self.cluster = self.lab.seed_cluster(labels=labels)
        (self.old,) = self.masters(self.cluster)
        correct_image = self.cluster.spoil_image()
        self.upgrade(self.cluster)
        (self.stuck,) = self.masters(self.cluster) - {self.old}
        correct_image()
        self.change_flavor(self.cluster)

    def assert_replaced(self):
        (new,) = self.masters(self.cluster)
        self.assertNotIn(new, (self.old, self.stuck))
        self.assertEqual((1, 1, 1), self.counts(self.cluster, PLANE))

    def test_waits_for_auto_healing(self):
        self.correct()
        self.after(minutes=9)
        self.assertEqual({self.old, self.stuck}, self.masters(self.cluster))
        self.after(minutes=1)
        self.assert_replaced()

    def test_without_healing_stands_still_until_the_master_is_marked(self):
        self.correct(NO_HEALING)
        self.after(minutes=600)
        self.assertEqual({self.old, self.stuck}, self.masters(self.cluster))
        self.assertEqual(
            "Scaling down from 2 to 1 replicas" + BOTH_CHECKS,
            self.message(self.cluster, "ScalingDown"),
        )
        self.mark(self.stuck)
        self.settle()
        self.assert_replaced()


class PreflightTest(MastersTestCase):
    def test_node_that_is_not_ready_holds_nothing_up(self):
        cluster = self.lab.seed_cluster(masters=3)
        old = self.masters(cluster)
        cluster.hold("ready", MASTER)
        self.upgrade(cluster)
        self.assertEqual(set(), old & self.masters(cluster))
        self.assertEqual((3, 3, 0), self.counts(cluster, PLANE))

    def test_master_without_a_node_holds_a_resize_up(self):
        cluster = self.lab.seed_cluster()
        cluster.hold("join", MASTER)
        self.resize(cluster, 3)
        self.assertEqual(
            "Scaling up from 2 to 3 replicas" + BOTH_CHECKS,
            self.message(cluster, "ScalingUp"),
        )

    def test_crashing_etcd_on_a_ready_node_holds_a_resize_up(self):
        cluster = self.lab.seed_cluster()
        old = self.masters(cluster)
        mend = cluster.hold("etcd")
        self.resize(cluster, 3)
        (name,) = self.masters(cluster) - old
        machine = self.lab.kube.get("Machine", name)
        self.assertTrue(self.layout.is_true(machine, "NodeHealthy"))
        self.assertEqual(
            "* Control plane components: CrashLoopBackOff",
            self.layout.condition(machine, "Ready", new=True)["message"],
        )
        self.assertEqual(
            f"* Machine {name}:\n"
            "  * APIServerPodHealthy: CrashLoopBackOff\n"
            "  * EtcdPodHealthy: CrashLoopBackOff",
            self.message(cluster, "ControlPlaneComponentsHealthy"),
        )
        (plane,) = cluster.objects(PLANE)
        self.assertEqual(1, plane["status"]["v1beta2"]["readyReplicas"])
        mend()
        self.settle()
        self.assertEqual((3, 3, 3), self.counts(cluster, PLANE))

    def test_healing_needs_only_a_quorum(self):
        cluster = self.lab.seed_cluster(masters=5)
        before = self.masters(cluster)
        silent = set(sorted(before)[:2])
        for name in silent:
            self.lab.controllers.break_node(name, silent=True)
        self.after(minutes=5)
        self.assertEqual(silent, before - self.masters(cluster))
        self.assertEqual((5, 5, 5), self.counts(cluster, PLANE))

    def test_no_worker_is_added_while_the_masters_are_upgraded(self):
        cluster = self.lab.seed_cluster(workers=2)
        cluster.hold("join", MASTER)
        self.upgrade(cluster)
        going, staying = cluster.names("Machine", WORKER)
        self.lab.kube.delete("Machine", going)
        self.settle()
        self.assertEqual({staying}, self.machines(cluster))
        self.assertRegex(
            self.message(cluster, "ScalingUp", "MachineSet"),
            r'is upgrading \("ControlPlaneIsStable" preflight check failed\)'
            r'\n\* .*\("ControlPlaneVersionSkew" preflight check failed\)',
        )
