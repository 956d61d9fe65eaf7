"""Only load balancers and addresses that nobody else needs are deleted."""

from lab.fake_cloud import state
from tests.functional.base import GROUP
from tests.functional.base import WORKER
from tests.harm import base

DELETE_FOR_MOVE = "clusterctl.cluster.x-k8s.io/delete-for-move"


class LoadBalancerTest(base.HarmTestCase):
    def assert_serves(self, balancer):
        self.assertEqual("ACTIVE", balancer.provisioning_status)
        addresses = self.lab.cloud.floating_ips
        port = balancer.vip_port_id
        self.assertEqual(1, len(state.where(addresses, port_id=port)))

    def moving(self, kind):
        cluster = self.seed()
        cluster.pause()
        name = cluster.names(kind, GROUP)[0]
        self.lab.kube.annotate(kind, name, DELETE_FOR_MOVE)
        return cluster, cluster.add_balancer()

    def test_cluster_that_is_being_moved_keeps_them(self):
        for kind in ("Machine", "OpenStackMachine", "Cluster"):
            cluster, balancer = self.moving(kind)
            cluster.delete()
            self.assert_serves(balancer)
            self.lab.magnum.poll()
            self.assert_serves(balancer)

    def test_they_stay_while_a_move_cannot_be_ruled_out(self):
        cluster, balancer = self.moving("Machine")
        self.lab.kube.faults.inject(403, path="/machines$")
        cluster.delete()
        self.lab.magnum.poll()
        self.assert_serves(balancer)

    def test_one_that_another_cluster_shares_stays(self):
        cluster, other = self.seed(groups={}), self.seed(groups={})
        # On the user's own network, it holds up nothing of the provider's.
        shared = cluster.add_balancer(vip_network_id="")
        shared.tags = [shared.name, f"kube_service_{other.uuid}_default_web"]
        own = cluster.add_balancer("default/api")
        own.tags = [
            own.name,
            f"kube_service_{cluster.uuid}_default_db",
            "prod",
        ]
        cluster.delete()
        self.lab.run()
        self.assert_serves(shared)
        self.assertNotIn(own.id, self.lab.cloud.balancers)
        self.assertIsNone(cluster.row())

    def test_address_of_an_ingress_may_be_the_users_own(self):
        cluster, cloud = self.seed(groups={}), self.lab.cloud
        what = f"web in namespace default from cluster {cluster.uuid}"
        # The controller writes this on any address that it attaches.
        address = cloud.add_floating_ip(
            description=f"Floating IP for Kubernetes ingress {what}"
        )
        balancer = cloud.add_balancer(
            f"kube_ingress_{cluster.uuid}_default_web",
            description=f"Kubernetes Ingress {what}, version: 42",
        )
        address.port_id = balancer.vip_port_id
        cluster.delete()
        self.lab.run()
        self.assertIn(address.id, cloud.floating_ips)
        self.assertNotIn(balancer.id, cloud.balancers)
        self.assertIsNone(cluster.row())

    def test_one_stuck_in_pending_delete_holds_the_record_for_a_while(self):
        cluster, holds_network = self.seed(groups={}), self.seed(groups={})
        balancer = cluster.add_balancer(stuck=True, vip_network_id="")
        holds_network.add_balancer(stuck=True)
        for each in (cluster, holds_network):
            each.delete()
        self.lab.run()
        self.assertIsNotNone(cluster.row())
        for each in (cluster, holds_network):
            self.age(each, WORKER, hours=1)
        self.lab.run()
        self.assertIsNone(cluster.row())
        self.assertIn(balancer.id, " ".join(self.warnings()))
        self.assertIsNotNone(holds_network.row())
