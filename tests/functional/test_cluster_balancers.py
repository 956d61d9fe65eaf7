"""Load balancers are swept twice, without waiting."""

from tests.functional import base


class BalancerTest(base.DeletionTestCase):
    def test_request_sweeps_and_does_not_wait(self):
        cluster = self.seed()
        balancer = cluster.add_balancer(stuck=True)
        cluster.delete()
        self.assertEqual("PENDING_DELETE", balancer.provisioning_status)
        self.assertEqual({}, self.own_addresses(cluster))
        self.lab.run()
        self.assertIn("1 load balancer", self.reason(cluster, None))
        self.age(cluster, base.WORKER, hours=1)
        self.lab.run()
        self.assertEqual("balancer-stuck", self.cause(cluster, None))
        self.assertIn(balancer.id, self.reason(cluster, None))
        balancer.stuck = False
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def own_addresses(self, cluster):
        return {
            key: address
            for key, address in self.lab.cloud.floating_ips.items()
            if cluster.uuid in address.description
        }

    def test_one_that_the_workload_recreates_is_swept_again(self):
        cluster = self.seed()
        cluster.delete()
        cluster.add_balancer()
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_busy_one_is_deleted_once_it_is_free(self):
        cluster = self.seed()
        balancer = cluster.add_balancer(provisioning_status="PENDING_UPDATE")
        cluster.delete()
        self.lab.run()
        self.assertEqual("balancer-stuck", self.cause(cluster, None))
        balancer.provisioning_status = "ACTIVE"
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_outage_delays_the_end_and_not_the_start(self):
        cluster = self.seed()
        cluster.add_balancer()
        self.lab.cloud.faults.inject(503, path="loadbalancers")
        cluster.delete()
        self.lab.run()
        self.assertEqual([], cluster.servers())
        self.assertIn("Octavia is unavailable", self.reason(cluster, None))
        self.lab.cloud.faults.clear()
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_cloud_without_octavia(self):
        self.lab.cloud.remove_service("load-balancer")
        cluster = self.seed()
        cluster.delete()
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_only_its_own_go(self):
        cluster = self.seed()
        cloud = self.lab.cloud
        cloud.page_size = 2
        ours = f"Kubernetes ingress web from cluster {cluster.uuid}"
        kept = [
            cloud.add_balancer("x", project, description=description).id
            for project, description in (
                ("another", ours),
                (None, f"{ours}-staging"),
                (None, f"{ours} from cluster other"),
                (None, f"{ours}\n"),
                (None, f"Copy of {ours}"),
                (None, ""),
            )
        ]
        ingress = cloud.add_balancer("x", description=f"{ours}, version: 42")
        address = cloud.add_floating_ip(
            description="Reserved", port_id=ingress.vip_port_id
        )
        cluster.delete()
        self.lab.run()
        self.assertIsNone(cluster.row())
        self.assertEqual(kept, list(cloud.balancers))
        self.assertIn(address.id, cloud.floating_ips)
