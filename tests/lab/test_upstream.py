"""Upstream's driver alone does its ordinary work in the lab."""

from lab.magnum import fixture
from lab.magnum import rows
from tests import base


class UpstreamTest(base.LabTestCase):
    plugin = False

    def assert_updated(self, cluster):
        self.lab.run()
        self.assertEqual("UPDATE_COMPLETE", cluster.row().status)

    def assert_deletes(self, cluster):
        cluster.add_balancer()
        cluster.delete()
        self.lab.run()
        self.assertIsNone(cluster.row())
        cloud = self.lab.cloud
        for table in (
            cloud.servers,
            cloud.server_groups,
            cloud.ports,
            cloud.balancers,
            cloud.floating_ips,
            cloud.security_groups,
            cloud.credentials,
            cloud.keystone.trustees,
        ):
            self.assertEqual({}, table)
        for kind in ("Cluster", "Machine", "Secret", "ClusterResourceSet"):
            self.assertEqual([], self.lab.kube.names(kind))
        self.assertIn(
            fixture.Notification("delete", "success", cluster.uuid),
            self.lab.magnum.notifications,
        )

    def test_seeded_cluster_survives_every_operation(self):
        cluster = self.lab.seed_cluster(groups={"blue": 2}, pin_driver=True)
        self.assertEqual(4, len(cluster.servers()))
        self.lab.magnum.poll_health()
        self.assertEqual("HEALTHY", cluster.row().health_status)

        cluster.create_group("green", 1)
        self.assert_updated(cluster)
        self.assertEqual(1, len(cluster.servers("green")))

        cluster.resize("blue", 1)
        self.assert_updated(cluster)
        self.assertEqual(1, len(cluster.servers("blue")))

        cluster.update_group("green", max_node_count=5)
        self.assert_updated(cluster)

        before = {server.id for server in cluster.servers()}
        cluster.upgrade()
        self.assert_updated(cluster)
        self.assertEqual(set(), before & {s.id for s in cluster.servers()})
        self.assertEqual(
            [rows.NEXT_KUBE_TAG] * 4,
            [m["spec"]["version"] for m in cluster.objects("Machine")],
        )
        self.assert_deletes(cluster)

    def test_seeding_leaves_what_a_real_create_leaves(self):
        labels = {"auto_scaling_enabled": "true"}
        real = self.lab.create_cluster(labels=labels)
        seeded = self.lab.seed_cluster(labels=labels)
        self.assertEqual("CREATE_COMPLETE", real.row().status)
        # A group starts at its minimum. A seeded one has grown since.
        self.assertEqual([], real.servers("default-worker"))
        real.autoscale("default-worker", 1)
        self.lab.controllers.settle()

        def shape(cluster):
            names = [
                (kind, name)
                for kind in ("Secret", "ConfigMap", "ClusterResourceSet")
                for name in cluster.names(kind)
            ]
            names += [("group", g.name) for g in cluster.server_groups()]
            names += [("server", s.group) for s in cluster.servers()]
            names += [
                ("autoscaler", name)
                for name in self.lab.kube.names("Deployment")
                if cluster.stack_id in name
            ]
            return sorted(
                (
                    kind,
                    n.replace(cluster.uuid, "").replace(cluster.stack_id, ""),
                )
                for kind, n in names
            )

        self.assertEqual(shape(real), shape(seeded))
        seeded.delete()
        self.assert_deletes(real)
        self.assertEqual([], self.lab.kube.names("Deployment"))

    def test_poll_raises_while_a_deleted_group_drains(self):
        cluster = self.lab.seed_cluster(groups={"blue": 1})
        cluster.delete_group("blue")
        (error,) = self.lab.magnum.poll(check=False)
        self.assertEqual("MachineDeploymentNotFound", type(error).__name__)
        self.assertEqual(["default-worker"], cluster.entries())
