"""A server goes only if that destroys nothing that its owner still wants."""

from unittest import mock

from lab.fake_cloud import state
from magnum_cluster_api_fix.command.common.audit import Auditor
from tests.cli import clouds
from tests.cli import test_leftovers
from tests.cli import test_teardown
from tests.cli.test_leftovers import DELETE
from tests.cli.test_teardown import TEAR_DOWN
from tests.functional.base import GROUP


class ServerTestCase(test_leftovers.LeftoversTestCase):
    def boot_volume(self, server):
        (volume,) = state.where(self.lab.cloud.volumes, server_id=server.id)
        return volume

    def add_users_member(self, port, project=None):
        cloud = self.lab.cloud
        network = cloud.add_network("front", project)
        balancer = cloud.add_balancer(
            "shop", project, vip_network_id=network.id
        )
        pool = cloud.add_balancer_part(balancer, "pool", "web")
        return clouds.add_member(cloud, balancer, pool, "", port)


class LostServerTest(ServerTestCase):
    def setUp(self):
        super().setUp()
        self.cloud = self.lab.cloud
        self.cluster = self.seed(labels=clouds.BOOT_FROM_VOLUME)
        (self.server,) = self.cluster.servers(GROUP)
        (self.port,) = state.where(self.cloud.ports, device_id=self.server.id)
        self.cluster.hold("drain", GROUP)
        self.cluster.delete_group(GROUP)
        self.lab.controllers.settle()
        self.cluster.group(GROUP).destroy()
        self.strip(self.cluster, GROUP)

    def delete(self, code):
        named = (self.cluster.uuid, "--delete-server", self.server.id)
        return self.leftovers(*named, *DELETE, code=code)

    def test_boot_volume_that_is_marked_to_be_kept_stays(self):
        volume = self.boot_volume(self.server)
        volume.delete_on_termination = False
        refused = self.delete(code=(0, 1))
        self.assertIn(volume.id, self.cloud.volumes)
        way_out = f"openstack volume set --name kept {volume.id}"
        self.assertIn(way_out, refused.details("refused"))

        volume.name = "kept"
        done = self.delete(code=0)
        self.assertNotIn(self.server.id, self.cloud.servers)
        self.assertIn(volume.id, self.cloud.volumes)
        self.assertIn(volume.id, " ".join(done.json["stays"]))

    def test_member_of_a_users_load_balancer_stays(self):
        member = self.add_users_member(self.port)
        refused = self.delete(code=1)
        self.assertIn(member.balancer_id, refused.details("refused"))
        self.assertIn(self.server.id, self.cloud.servers)
        del self.cloud.balancer_parts[member.id]
        self.delete(code=0)
        self.assertNotIn(self.server.id, self.cloud.servers)

    def test_server_that_becomes_a_member_after_the_search_stays(self):
        def add(*arguments):
            self.add_users_member(self.port)

        with mock.patch.object(Auditor, "started", add):
            self.delete(code=1)
        self.assertIn(self.server.id, self.cloud.servers)

    def test_server_stays_while_members_cannot_be_read(self):
        self.cloud.faults.inject(403, path="/lbaas/pools")
        self.delete(code=1)
        self.assertIn(self.server.id, self.cloud.servers)

    def test_own_and_other_projects_load_balancers_keep_nothing(self):
        self.add_users_member(self.port, "neighbour")
        service = self.cluster.add_balancer()
        clouds.add_backends(self.cloud, service, [self.server])
        self.delete(code=0)
        self.assertNotIn(self.server.id, self.cloud.servers)


class DeadPortTest(ServerTestCase):
    def test_member_of_a_users_load_balancer_stays(self):
        cloud, cluster = self.lab.cloud, self.dropped()
        used, *free = (
            port
            for port in cloud.ports.values()
            if port.name.startswith(cluster.stack_id)
        )
        self.add_users_member(used)
        self.leftovers("--all", *DELETE, code=(0, 1))
        self.assertIn(used.id, cloud.ports)
        self.assertEqual([], [p for p in free if p.id in cloud.ports])


class RepairTest(ServerTestCase, test_teardown.TeardownTestCase):
    def assert_stays_until(self, mark, way_out):
        """Either mark alone would not last; both together keep the volume."""
        cloud, cluster = self.lab.cloud, self.furnished()
        (server,) = cluster.servers(GROUP)
        volume = self.boot_volume(server)
        mark(volume)
        self.without_provider(cluster)
        refused = self.repair(cluster, *TEAR_DOWN, code=(0, 1))
        self.assertIn(volume.id, cloud.volumes)
        self.assertIn(way_out, refused.details("refused"))

        volume.name, volume.delete_on_termination = "kept", False
        self.repair(cluster, *TEAR_DOWN, code=0)
        self.assertIsNone(cluster.row())
        self.assertEqual([volume], state.where(cloud.volumes))

    def test_boot_volume_that_nova_is_told_to_keep(self):
        self.assert_stays_until(
            lambda volume: setattr(volume, "delete_on_termination", False),
            "openstack volume set --name kept",
        )

    def test_boot_volume_with_a_new_name(self):
        self.assert_stays_until(
            lambda volume: setattr(volume, "name", "database"),
            "--preserve-on-termination",
        )

    def test_boot_volume_with_its_owners_metadata(self):
        self.assert_stays_until(
            lambda volume: volume.metadata.update(keep="yes"),
            "--preserve-on-termination",
        )
