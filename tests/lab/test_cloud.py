"""The stand-in cloud, through the real SDK."""

from magnum.common import keystone
import openstack
from openstack import exceptions

from tests import base


def names(resources):
    return [resource.name for resource in resources]


class CloudTest(base.LabTestCase):
    plugin = False

    def setUp(self):
        super().setUp()
        self.cloud = self.lab.cloud
        self.cloud.page_size = 2
        self.admin = self.connect(self.lab.magnum.admin_context())
        self.member = self.connect(self.lab.magnum.context())

    def connect(self, context):
        session = keystone.KeystoneClientV3(context).session
        return openstack.connection.Connection(session=session)

    def test_servers_are_scoped_paged_and_matched_by_regex(self):
        for name in ("a-1", "a-2", "a-3", "ba-1"):
            self.cloud.add_server(name)
        self.cloud.add_server("a-4", "other")
        self.cloud.add_server("a-5", status="SOFT_DELETED")
        servers = self.admin.compute.servers
        self.assertEqual([], names(servers(project_id="tenant")))
        found = servers(all_projects=True, project_id="tenant", name="^a-")
        self.assertEqual(["a-1", "a-2", "a-3"], names(found))
        self.cloud.forbid("servers:all_tenants")
        self.assertRaises(
            exceptions.ForbiddenException, list, servers(all_projects=True)
        )

    def test_a_lock_stops_a_member_only(self):
        server = self.cloud.add_server("a", locked=True)
        volume = self.cloud.add_volume("a-root", server_id=server.id)
        seen = self.admin.compute.get_server(server.id)
        self.assertTrue(seen.is_locked)
        self.assertEqual([volume.id], [v["id"] for v in seen.attached_volumes])
        self.assertEqual(
            ["a-root"], names(self.member.block_storage.volumes())
        )
        self.assertRaises(
            exceptions.ConflictException,
            self.member.compute.delete_server,
            server.id,
        )
        self.admin.compute.delete_server(server.id)
        self.assertEqual(({}, {}), (self.cloud.servers, self.cloud.volumes))

    def test_server_groups_page_by_offset(self):
        groups = [self.cloud.add_server_group(name) for name in "abc"]
        server = self.cloud.add_server("a", server_group_id=groups[2].id)
        url = "/os-server-groups?all_projects=True&offset=2"
        (last,) = self.admin.compute.get(url).json()["server_groups"]
        self.assertEqual([server.id], last["members"])
        self.admin.compute.delete_server_group(groups[0].id)
        self.assertEqual(
            ["b", "c"], names(self.member.compute.server_groups())
        )

    def test_ports_are_filtered_and_paged(self):
        ports = [self.cloud.add_port(n, description="x") for n in "abc"]
        self.cloud.add_port("d")
        self.cloud.add_trunk("t", port_id=ports[0].id)
        network = self.admin.network
        self.assertEqual(
            ["a", "b", "c"], names(network.ports(description="x"))
        )
        self.assertRaises(
            exceptions.ConflictException, network.delete_port, ports[0].id
        )
        network.delete_trunk(next(network.trunks(port_id=ports[0].id)))
        network.delete_port(ports[0].id)
        self.assertEqual(["b", "c", "d"], names(network.ports()))

    def test_balancers_go_asynchronously(self):
        first, *_ = (self.cloud.add_balancer(name) for name in "abc")
        octavia = self.admin.load_balancer
        octavia.delete_load_balancer(first.id, cascade=True)
        self.assertEqual("PENDING_DELETE", first.provisioning_status)
        self.assertRaises(
            exceptions.ConflictException,
            octavia.delete_load_balancer,
            first.id,
            cascade=True,
        )
        self.assertEqual(["a", "b", "c"], names(octavia.load_balancers()))
        self.assertEqual(["b", "c"], names(octavia.load_balancers()))

    def test_credentials_are_found_and_deleted(self):
        owner = self.cloud.identity.login("tenant")
        self.cloud.identity.create_credential(owner, "mine")
        identity = self.admin.identity
        found = identity.find_application_credential(owner.user_id, "mine")
        identity.delete_application_credential(owner.user_id, found)
        self.assertEqual({}, self.cloud.credentials)
