"""What old controllers and Cinder itself make is still the cluster's."""

from lab.fake_cloud import records
from tests.cli import clouds
from tests.cli import test_leftovers
from tests.cli.test_leftovers import DELETE


class MakersTest(test_leftovers.LeftoversTestCase):
    def add_old_balancer(self, cluster, service, *pools):
        """As up to cloud controller 1.24, its listeners have no names."""
        cloud, balancer = self.lab.cloud, cluster.add_balancer(service)
        for name in pools:
            cloud.add_balancer_part(balancer, "listener", "")
            pool = cloud.add_balancer_part(balancer, "pool", name)
            for port in cloud.ports.values():
                if server := cloud.servers.get(port.device_id):
                    clouds.add_member(cloud, balancer, pool, server.name, port)
        return balancer

    def test_load_balancers_of_an_old_cloud_controller_go(self):
        cluster = self.seed()
        self.add_old_balancer(
            cluster, "a/web", "TCP_80_pool", "TERMINATED_HTTPS_443_pool"
        )
        # In 1.22, the pool of a port that was added later has no name.
        self.add_old_balancer(cluster, "a/dns", "UDP_53_pool", "")
        upgraded = self.add_old_balancer(cluster, "a/db", "TCP_5432_pool")
        clouds.add_backends(self.lab.cloud, upgraded, cluster.servers())
        cluster.delete()
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_boot_volumes_with_a_storage_drivers_metadata_go(self):
        cloud, _ = self.lab.cloud, self.dropped()
        pure, storwize, owners = cloud.volumes.values()
        pure.metadata = {"array_name": "a", "array_volume_name": "v"}
        storwize.metadata = {"volume_wwn": "6005", "IOThrottle_rate": "9 IOps"}
        owners.metadata = pure.metadata | {"keep": "yes"}
        self.leftovers("--all", *DELETE, code=0)
        self.assertEqual([owners.id], list(cloud.volumes))

    def test_boot_volume_from_which_cinder_filled_its_cache_goes(self):
        cloud, _ = self.lab.cloud, self.dropped()
        first, *_ = cloud.volumes.values()
        entry = cloud.add_volume(
            f"image-{records.new_id()}",
            "cinder-internal",
            description=first.description,
            source_volid=first.id,
        )
        self.leftovers("--all", *DELETE, code=0)
        self.assertEqual([entry.id], list(cloud.volumes))


class UnknownAddOnTest(test_leftovers.LeftoversTestCase):
    def test_each_labelled_object_that_stays_is_logged_once(self):
        kube, cluster = self.lab.kube, self.seed()
        stack = cluster.stack_id
        left = {
            ("Secret", f"{stack}-calico"): {"cluster-uuid": cluster.uuid},
            ("ClusterResourceSet", f"{stack}-calico"): {
                "cluster-uuid": cluster.uuid
            },
            ("ConfigMap", "extra"): {"cluster.x-k8s.io/cluster-name": stack},
        }
        for (kind, name), labels in left.items():
            kube.create(kind, {"metadata": {"name": name, "labels": labels}})
        cluster.delete()
        self.lab.run()
        self.assertIsNone(cluster.row())
        said = [each for each in self.warnings() if "leaves behind" in each]
        self.assertEqual(len(left), len(said), said)
        for kind, name in left:
            self.assertIn(f"{kind} {name}", " ".join(said))
            self.assertIsNotNone(kube.get(kind, name))

    def test_failure_of_that_read_holds_nothing_up(self):
        for status in (403, 503):
            cluster = self.seed()
            self.lab.kube.faults.inject(status, path="/configmaps$")
            cluster.delete()
            self.lab.run()
            self.lab.kube.faults.clear()
            self.assert_cluster_deleted(cluster)
