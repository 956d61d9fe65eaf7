"""The stand-in cloud, through the real SDK."""

import datetime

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

    def test_neutron_refuses_over_quota_and_tells_the_numbers(self):
        self.cloud.network_quotas["tenant"] = {"network": 1}
        create = self.member.network.create_network
        create(name="first")
        self.assertRaises(exceptions.ConflictException, create, name="second")
        quota = self.admin.network.get_quota("tenant", details=True)
        self.assertEqual(
            {"used": 1, "limit": 1, "reserved": 0}, quota.networks
        )

    def test_a_deleted_project_ends_its_logins_but_not_its_servers(self):
        server = self.cloud.add_server("a")
        self.assertEqual(
            "tenant", self.admin.identity.get_project("tenant").id
        )
        self.cloud.keystone.delete_project("tenant")
        self.assertRaises(
            exceptions.NotFoundException,
            self.admin.identity.get_project,
            "tenant",
        )
        token = self.cloud.keystone.login("tenant")
        self.assertIsNone(self.cloud.keystone.validate(token.id))
        self.assertEqual("a", self.admin.compute.get_server(server.id).name)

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

    def test_a_down_cell_hides_its_servers(self):
        lost = self.cloud.add_server("a-1")
        self.cloud.add_server("a-2")
        restore = self.cloud.down_cell(lost)

        def get(path, version):
            return self.admin.compute.get(path, microversion=version)

        def statuses(path, key, version):
            return [i["status"] for i in get(path, version).json()[key]]

        everything = "/servers/detail?all_tenants=1"
        for path, version, expected in (
            (f"{everything}&name=a", "2.69", ["ACTIVE"]),
            (everything, "2.68", ["ACTIVE"]),
            (everything, "2.69", ["UNKNOWN", "ACTIVE"]),
        ):
            self.assertEqual(expected, statuses(path, "servers", version))
        self.assertEqual(500, get(f"/servers/{lost.id}", "2.68").status_code)
        shown = get(f"/servers/{lost.id}", "2.69").json()["server"]
        self.assertEqual("UNKNOWN", shown["status"])
        self.assertNotIn("name", shown)
        services = ("/os-services", "services")
        self.assertEqual(["enabled"], statuses(*services, "2.68"))
        self.assertEqual(["enabled", "UNKNOWN"], statuses(*services, "2.69"))
        self.assertEqual(403, self.member.compute.get(services[0]).status_code)
        restore()
        self.assertEqual(["enabled"], statuses(*services, "2.69"))
        self.assertEqual(200, get(f"/servers/{lost.id}", "2.1").status_code)

    def test_tags_and_times_are_shown_and_tags_filter(self):
        then = datetime.datetime(2024, 5, 6, tzinfo=datetime.timezone.utc)
        self.cloud.add_balancer("a", tags=["x", "y"], created_at=then)
        self.cloud.add_balancer("b", tags=["x"])
        self.cloud.add_router("r", tags=["x"], created_at=then)
        (found,) = self.admin.load_balancer.load_balancers(tags="x,y")
        self.assertEqual("2024-05-06T00:00:00", found.created_at)
        (router,) = self.admin.network.routers(any_tags="x,z")
        self.assertEqual("2024-05-06T00:00:00Z", router.created_at)

    def test_a_credential_gives_only_its_roles(self):
        store = self.cloud.identity
        made = store.create_credential(store.login("tenant"), "c", ["reader"])
        session = openstack.connection.Connection(
            auth_type="v3applicationcredential",
            auth={
                "auth_url": store.url,
                "application_credential_id": made.id,
                "application_credential_secret": made.secret,
            },
        ).session
        token = store.validate(session.get_token())
        self.assertEqual(["reader"], token.roles)
        self.assertEqual(
            ["application_credential"], token.body["token"]["methods"]
        )
        del self.cloud.credentials[made.id]
        self.assertIsNone(store.validate(token.id))

    def test_an_interface_holds_its_router_and_subnet(self):
        cloud, neutron = self.cloud, self.member.network
        network = cloud.add_network("n")
        subnet = cloud.add_subnet("s", network_id=network.id)
        router = cloud.add_router("r")
        added = neutron.add_interface_to_router(router.id, subnet.id)
        port = cloud.add_port("p", network_id=network.id)
        address = cloud.add_floating_ip(port_id=port.id)
        for refused, *arguments in (
            (neutron.delete_router, router.id),
            (neutron.delete_subnet, subnet.id),
            (neutron.delete_port, added["port_id"]),
            (neutron.remove_interface_from_router, router.id, subnet.id),
        ):
            self.assertRaises(
                exceptions.ConflictException, refused, *arguments
            )
        neutron.delete_ip(address.id)
        neutron.remove_interface_from_router(router.id, subnet.id)
        neutron.delete_router(router.id)
        self.assertEqual(({}, [port.id]), (cloud.routers, list(cloud.ports)))

    def test_a_snapshot_or_a_status_holds_a_volume(self):
        cinder = self.member.block_storage
        busy = self.cloud.add_volume("a", status="creating")
        held = self.cloud.add_volume("b", metadata={"k": "v"})
        self.cloud.add_snapshot("s", volume_id=held.id)
        # The oldest SDK's volumes() drops this filter.
        page = cinder.get("/volumes/detail", params={"metadata": "{'k': 'v'}"})
        self.assertEqual(["b"], [v["name"] for v in page.json()["volumes"]])
        for volume in (busy, held):
            self.assertRaises(
                exceptions.BadRequestException, cinder.delete_volume, volume.id
            )
        cinder.delete_snapshot(next(cinder.snapshots()))
        cinder.delete_volume(held.id)
        self.assertEqual([busy.id], list(self.cloud.volumes))
