from lab.fake_cloud import state
from lab.real_cloud import account
from tests.contract import base

SERVERS = "servers/detail"
LAUNCHED = "OS-SRV-USG:launched_at"
GROUPS = "os-server-groups"


class NovaTestCase(base.ContractTestCase):
    def named(self, server):
        return {"all_tenants": 1, "name": f"^{server['name']}", "limit": 500}

    def deleted(self, server):
        """Return its status in the list of deleted servers, if it is there."""
        query = {"all_tenants": 1, "project_id": self.project}
        listed = self.nova.list(
            SERVERS, deleted="true", name=f"^{server['name']}", **query
        )
        return [each["status"] for each in listed]


class NovaTest(NovaTestCase):
    def test_servers_are_listed_by_project_and_pattern(self):
        stack = base.unique()
        own = self.new_server(f"{stack}-a")
        self.new_server(f"x{stack}-a")
        others = self.new_server(f"{stack}-b", self.neighbour)
        query = {"all_tenants": 1, "name": f"^{stack}."}
        self.assert_finds([own, others], self.nova, SERVERS, **query)
        (found,) = self.nova.list(SERVERS, project_id=self.project, **query)
        self.assert_has(
            found,
            {"OS-EXT-STS:task_state": None},
            id=own["id"],
            name=f"{stack}-a",
            tenant_id=self.project,
            status="ACTIVE",
            locked=False,
        )
        self.assert_has(found["flavor"], original_name=state.FLAVOR)
        for key in ("created", LAUNCHED):
            self.assert_time(found[key])
        # Without all_tenants, the caller's own project is listed.
        self.assert_finds([], self.nova, SERVERS, project_id=self.project)
        nova = self.neighbour.nova
        self.assert_finds([others], nova, SERVERS, name=query["name"])
        self.assert_refuses(403, "all_tenants", nova, "GET", SERVERS, **query)
        path = f"servers/{own['id']}"
        for method in ("GET", "DELETE"):
            self.assert_refuses(404, own["id"], nova, method, path)

    def test_lock_stops_only_a_member_and_the_boot_volume_goes_too(self):
        port, volume = self.new_port(self.new_subnet()), self.new_boot_volume()
        server = self.new_server(base.unique(), port=port, volume=volume)
        path, nova = f"servers/{server['id']}", self.member.nova
        port_path, volume_path = (
            f"ports/{port['id']}",
            f"volumes/{volume['id']}",
        )
        self.assert_has(
            self.neutron.get(port_path),
            device_id=server["id"],
            device_owner="compute:nova",
        )
        self.assert_refuses(
            403, "delete_port", self.member.neutron, "DELETE", port_path
        )
        attached = self.cinder.wait_for(volume_path, "in-use")
        self.assertEqual(
            [server["id"]], [a["server_id"] for a in attached["attachments"]]
        )
        self.assertLessEqual(
            set(attached["metadata"]), {"attached_mode", "readonly"}
        )
        self.assert_refuses(
            400, "attached", self.cinder, "DELETE", volume_path
        )
        nova.request("POST", f"{path}/action", {"lock": None})
        shown = self.nova.get(path)
        self.assert_has(shown, locked=True)
        ((address,),) = shown["addresses"].values()
        self.assert_has(address, addr=port["fixed_ips"][0]["ip_address"])
        self.assert_refuses(409, "is locked", nova, "DELETE", path)

        self.assert_deletes(self.nova, path)

        self.assert_finds([], self.nova, SERVERS, **self.named(server))
        self.assert_has(
            self.neutron.get(port_path), device_id="", device_owner=""
        )
        self.cinder.wait_for(volume_path, None)

    def test_boot_volume_with_a_snapshot_outlives_its_server(self):
        volume = self.new_boot_volume()
        self.new_snapshot(volume)
        server = self.new_server(base.unique(), volume=volume)
        self.assert_deletes(self.nova, f"servers/{server['id']}")
        left = self.cinder.wait_for(f"volumes/{volume['id']}", "available")
        self.assert_has(left, attachments=[])

    def test_server_without_a_host_has_a_fault(self):
        server = self.new_server(base.unique(), flavor=state.NO_HOST_FLAVOR)
        (found,) = self.nova.list(SERVERS, **self.named(server))
        self.assert_has(found, {LAUNCHED: None}, status="ERROR")
        self.assertIn("No valid host", found["fault"]["message"])
        self.assert_deletes(self.nova, f"servers/{server['id']}")

    def test_server_groups_of_all_projects_show_their_members(self):
        group = self.new_server_group()
        server = self.new_server(base.unique(), group=group)
        path = f"{GROUPS}/{group['id']}"
        query = {"all_projects": True, "limit": 1000, "offset": 0}
        listed = {g["id"]: g for g in self.nova.list(GROUPS, **query)}
        for found in (listed[group["id"]], self.nova.get(path)):
            self.assert_has(
                found,
                name=group["name"],
                project_id=self.project,
                members=[server["id"]],
            )
        nova = self.neighbour.nova
        # Nova ignores a member's all_projects, and does not refuse.
        self.assert_finds([], nova, GROUPS, **query)
        self.assert_refuses(404, group["id"], nova, "GET", path)
        # Nova does not mind that it has a member.
        self.assert_deletes(self.nova, path)

    def test_limits_show_another_projects_usage(self):
        owner = self.cloud.new_member()
        self.new_server(base.unique(), owner)
        found = self.nova.request("GET", "limits", tenant_id=owner.project_id)
        limits = found["limits"]["absolute"]
        self.assertEqual(1, limits["totalInstancesUsed"])
        self.assertIsInstance(limits["maxTotalInstances"], int)

    def test_flavors_are_listed(self):
        found = self.nova.list("flavors", is_public="None", limit=500)
        self.assertIn(state.FLAVOR, [each["name"] for each in found])

    def test_only_an_administrator_lists_compute_services(self):
        request = ("GET", "os-services")
        nova = base.at(self.nova, "compute 2.69")
        found = nova.list("os-services", binary="nova-compute")
        self.assertEqual(["enabled"], [each["status"] for each in found])
        self.assert_refuses(403, "os-services", self.member.nova, *request)
        too_new = base.at(nova, "compute 2.999")
        self.assert_refuses(406, "not supported", too_new, *request)


class AccountTest(base.ContractTestCase):
    def test_key_pair_is_found_by_its_user(self):
        nova, name = base.at(self.nova, "compute 2.13"), base.unique()
        self.member.nova.create("os-keypairs", "keypair", name=name)
        request, user = ("GET", f"os-keypairs/{name}"), self.member.user_id
        found = nova.request(*request, user_id=user)["keypair"]
        self.assert_has(found, name=name, user_id=user)
        other = self.neighbour.user_id
        self.assert_refuses(404, name, nova, *request, user_id=other)

    def test_limits_tell_a_projects_use_and_quota(self):
        nova = base.at(self.nova, None)
        found = nova.request("GET", "limits", tenant_id=self.project)
        absolute = found["limits"]["absolute"]
        for used, most in (
            ("totalInstancesUsed", "maxTotalInstances"),
            ("totalCoresUsed", "maxTotalCores"),
            ("totalRAMUsed", "maxTotalRAMSize"),
        ):
            self.assertEqual(0, absolute[used])
            self.assertIsInstance(absolute[most], int)


class TroubledNovaTest(NovaTestCase):
    def test_cell_that_is_down_shows_only_among_the_services(self):
        group = self.new_server_group()
        server = self.new_server(base.unique(), group=group)
        path, newer = (
            f"servers/{server['id']}",
            base.at(self.nova, "compute 2.69"),
        )
        with self.cloud.troubles.cell_down():
            self.assert_finds([], self.nova, SERVERS, **self.named(server))
            found = newer.list("os-services", binary="nova-compute")
            self.assertIn("UNKNOWN", [each["status"] for each in found])
            for request in (
                ("GET", path),
                ("DELETE", path),
                ("GET", f"{GROUPS}/{group['id']}"),
            ):
                with self.subTest(request):
                    self.assert_refuses(500, "Unexpected", self.nova, *request)
        self.assert_finds([server], self.nova, SERVERS, **self.named(server))

    def test_soft_deleted_server_is_hidden_and_keeps_its_port(self):
        port, group = self.new_port(self.new_subnet()), self.new_server_group()
        server = self.new_server(base.unique(), port=port, group=group)
        path, port_path = f"servers/{server['id']}", f"ports/{port['id']}"
        self.assertEqual([], self.deleted(server))
        with self.cloud.troubles.soft_deletion():
            self.member.nova.request("DELETE", path)
            self.nova.wait_for(path, "SOFT_DELETED")
            self.assert_finds([], self.nova, SERVERS, **self.named(server))
            self.assertEqual(["SOFT_DELETED"], self.deleted(server))
            self.assert_has(
                self.neutron.get(port_path), device_id=server["id"]
            )
            self.assert_has(
                self.nova.get(f"{GROUPS}/{group['id']}"), members=[]
            )
            self.member.nova.request(
                "POST", f"{path}/action", {"forceDelete": None}
            )
            self.nova.wait_for(path, None)
        self.assertEqual(["DELETED"], self.deleted(server))
        account.wait(
            lambda: not self.neutron.get(port_path)["device_id"], "a free port"
        )
