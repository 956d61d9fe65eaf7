"""What a living record or object refers to is in use."""

from unittest import mock

from magnum import objects

from lab.fake_cloud import state
from lab.magnum import rows
from magnum_cluster_api_fix.command.common.audit import Auditor
from tests.cli import clouds
from tests.cli import test_leftovers
from tests.cli import test_teardown
from tests.cli.test_leftovers import DELETE
from tests.cli.test_teardown import TEAR_DOWN


class Cases:
    """``doomed`` makes a cluster; ``sweep`` deletes what is left of it."""

    def new_record(self, project=None, template=(), **fields):
        """Add the record of a cluster that has no object or server yet."""
        context = self.lab.magnum.context(project)
        made = rows.create_template(context, "another_driver")
        made.update(dict(template))
        made.save()
        record = rows.new_cluster(context, made, "new", None)
        record.update({"status": "CREATE_IN_PROGRESS", **fields})
        record.create()
        return record

    def subnet(self, cluster):
        subnets, network = self.lab.cloud.subnets, cluster.network()
        (found,) = state.where(subnets, network_id=network.id)
        return found

    def api_address(self, cluster):
        cloud = self.lab.cloud
        port_id = clouds.api_balancer(cloud, cluster).vip_port_id
        (found,) = state.where(cloud.floating_ips, port_id=port_id)
        found.port_id, found.floating_ip_address = None, "203.0.113.77"
        return found

    def assert_network_stays(self, cluster, referrer):
        cloud, network = self.lab.cloud, cluster.network()
        routers = set(cloud.routers)
        result = self.sweep(cluster)
        self.assertIn(network.id, cloud.networks)
        self.assertEqual(routers, set(cloud.routers))
        self.assertIn(referrer, result.details("waiting"))

    def test_network_that_a_new_cluster_names(self):
        cluster = self.doomed()
        record = self.new_record(fixed_network=cluster.network().name)
        self.assert_network_stays(cluster, record.uuid)

    def test_subnet_that_a_new_cluster_names_by_id(self):
        cluster = self.doomed()
        record = self.new_record(fixed_subnet=self.subnet(cluster).id)
        self.assert_network_stays(cluster, record.uuid)

    def test_network_that_only_a_template_names(self):
        cluster = self.doomed()
        named = {"fixed_network": cluster.network().id}
        record = self.new_record(template=named)
        record.destroy()
        self.assert_network_stays(cluster, record.cluster_template_id)

    def test_network_in_a_list_in_a_node_groups_label(self):
        cluster = self.doomed()
        record, context = self.new_record(), self.lab.magnum.admin_context()
        labels = {"extra_networks": f"storage,{cluster.network().id}"}
        record = objects.Cluster.get_by_uuid(context, record.uuid)
        rows.new_group(context, record, "red", 1, labels=labels).create()
        self.assert_network_stays(cluster, record.uuid)

    def test_address_in_a_label(self):
        cluster = self.doomed()
        address = self.api_address(cluster)
        labels = {"api_server_floating_ip": address.floating_ip_address}
        self.new_record(labels=labels)
        self.sweep(cluster)
        self.assertIn(address.id, self.lab.cloud.floating_ips)
        self.assertIsNone(cluster.network())

    def test_network_in_the_spec_of_another_clusters_machine(self):
        cluster, other = self.doomed(), self.seed()
        name = other.names("OpenStackMachine")[0]
        ports = [{"network": {"filter": {"name": cluster.network().name}}}]
        self.lab.kube.patch(
            "OpenStackMachine", name, {"spec": {"ports": ports}}
        )
        self.assert_network_stays(cluster, name)

    def test_another_project_cannot_pin_anything(self):
        cluster = self.doomed()
        network, address = cluster.network(), self.api_address(cluster)
        self.new_record("neighbour", fixed_network=network.id)
        for text in (address.floating_ip_address, network.id):
            other = self.seed(project="neighbour", groups={})
            (name,) = other.names("OpenStackCluster")
            spec = {"apiServerFloatingIP": text}
            self.lab.kube.patch("OpenStackCluster", name, {"spec": spec})
        self.sweep(cluster)
        self.assertIsNone(cluster.network())
        self.assertNotIn(address.id, self.lab.cloud.floating_ips)


class LeftoversTest(Cases, test_leftovers.LeftoversTestCase):
    def doomed(self):
        return self.dropped()

    def test_network_that_a_cluster_names_during_the_sweep(self):
        cluster = self.doomed()
        network, started = cluster.network(), Auditor.started

        def create_a_cluster(auditor, step, snapshot):
            if step.subject.startswith("network "):
                self.new_record(fixed_network=network.id)
            started(auditor, step, snapshot)

        with mock.patch.object(Auditor, "started", create_a_cluster):
            self.leftovers("--all", "--delete-addresses", *DELETE, code=1)
        self.assertIn(network.id, self.lab.cloud.networks)

    def sweep(self, cluster):
        return self.leftovers("--all", "--delete-addresses", *DELETE, code=0)


class TeardownTest(Cases, test_teardown.TeardownTestCase):
    def doomed(self):
        cluster = self.furnished()
        self.without_provider(cluster)
        return cluster

    def sweep(self, cluster):
        done = self.repair(cluster, "--delete-addresses", *TEAR_DOWN, code=0)
        self.assertIsNone(cluster.row())
        return done

    def test_network_stays_while_other_clusters_cannot_be_read(self):
        cluster, other = self.doomed(), self.seed()
        faults = self.lab.kube.faults
        faults.inject(403, path="/openstackmachines$", query=other.stack_id)
        self.repair(cluster, *TEAR_DOWN, code=1)
        self.assertIsNotNone(cluster.network())
        faults.clear()
        self.sweep(cluster)
        self.assertIsNone(cluster.network())
