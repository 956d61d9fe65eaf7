from lab.real_cloud import infrastructure
from tests.contract import base

GROUPS = "security-groups"
RULES = "security-group-rules"


class NeutronTestCase(base.ContractTestCase):
    def create(self, path, owner=None, **fields):
        kind = path[:-1].replace("-", "_")
        return (owner or self.member).neutron.create(path, kind, **fields)

    def new_address(self, **fields):
        external = infrastructure.external_id(self.member)
        return self.create(
            "floatingips", floating_network_id=external, **fields
        )

    def new_router(self, subnet):
        """Return it and its interface's port."""
        gateway = {"network_id": infrastructure.external_id(self.member)}
        router = self.create("routers", external_gateway_info=gateway)
        added = self.member.neutron.request(
            "PUT",
            f"routers/{router['id']}/add_router_interface",
            {"subnet_id": subnet["id"]},
        )
        return router, self.neutron.get(f"ports/{added['port_id']}")

    def share(self, kind, resource_id, project):
        self.cloud.admin.neutron.create(
            "rbac-policies",
            "rbac_policy",
            object_type=kind,
            object_id=resource_id,
            action="access_as_shared",
            target_tenant=project,
        )


class EachKindTest(NeutronTestCase):
    def test_is_shown_listed_hidden_from_neighbours_and_deleted(self):
        said = {"description": "Created by a test"}
        subnet = self.new_subnet(**said)
        port = self.new_port(subnet, **said)
        made = {
            "trunks": self.create("trunks", port_id=port["id"], **said),
            "floatingips": self.new_address(**said),
            "routers": self.create("routers", **said),
            "ports": port,
            "subnets": subnet,
            "networks": self.create("networks", **said),
        }
        for kind, one in made.items():
            with self.subTest(kind):
                path = f"{kind}/{one['id']}"
                shown = self.neutron.get(path)
                self.assert_has(shown, said, project_id=self.project, tags=[])
                self.assert_time(shown["created_at"])
                for query in ({"project_id": self.project}, {"limit": 500}):
                    self.assertIn(shown, self.neutron.list(kind, **query))
                self.assert_finds([one], self.neutron, kind, id=one["id"])
                self.assert_finds(
                    [], self.neutron, kind, project_id=base.NO_ID
                )
                # Neutron hides it, and does not refuse.
                hidden = self.neighbour.neutron
                self.assert_finds([], hidden, kind, project_id=self.project)
                self.assert_refuses(404, "", hidden, "GET", path)
                self.assert_deletes(self.neutron, path)

    def test_trunks_are_an_extension(self):
        found = self.neutron.list("extensions")
        self.assertIn("trunk", [each["alias"] for each in found])

    def test_quota_tells_use_and_limit(self):
        self.new_subnet(self.neighbour)
        path = f"quotas/{self.neighbour.project_id}/details"
        networks = self.neutron.get(path)["network"]
        self.assertEqual(1, networks["used"])
        self.assertIsInstance(networks["limit"], int)
        self.assert_refuses(403, "", self.member.neutron, "GET", path)


class PortTest(NeutronTestCase):
    def test_shows_its_addresses_and_is_found_by_its_uses(self):
        subnet, group = self.new_subnet(), self.create(GROUPS)
        other, name = self.new_port(subnet), base.unique()
        port = self.new_port(
            subnet,
            name=name,
            device_id=name,
            security_groups=[group["id"]],
            allowed_address_pairs=[{"ip_address": "10.0.0.200/32"}],
        )
        for query in (
            {"name": name},
            {"device_id": name},
            {"security_groups": group["id"]},
        ):
            self.assert_finds([port], self.neutron, "ports", **query)
        self.assert_finds(
            [port, other], self.neutron, "ports", network_id=port["network_id"]
        )
        shown = self.neutron.get(f"ports/{port['id']}")
        self.assert_has(shown, security_groups=[group["id"]], device_owner="")
        self.assertRegex(shown["fixed_ips"][0]["ip_address"], r"^10\.0\.0\.")
        self.assert_has(
            shown["allowed_address_pairs"][0], ip_address="10.0.0.200/32"
        )

    def test_trunk_holds_its_parent_and_subports(self):
        subnet = self.new_subnet()
        parent, subport = self.new_port(subnet), self.new_port(subnet)
        tag = {"segmentation_type": "vlan", "segmentation_id": 7}
        subports = [{"port_id": subport["id"], **tag}]
        trunk = self.create("trunks", port_id=parent["id"], sub_ports=subports)
        (found,) = self.neutron.list("trunks", port_id=parent["id"])
        self.assert_has(found, id=trunk["id"], sub_ports=subports)
        paths = [f"ports/{port['id']}" for port in (parent, subport)]
        for path, words in zip(paths, ("parent", "subport"), strict=True):
            self.assert_refuses(409, words, self.neutron, "DELETE", path)
        marks = {"name": "sub", "description": "marked"}
        self.assert_has(self.neutron.update(paths[1], "port", **marks), marks)

        for path in (f"trunks/{trunk['id']}", *paths):
            self.assert_deletes(self.neutron, path)

        self.assert_refuses(
            404, subport["id"], self.neutron, "PUT", path, {"port": marks}
        )


class NetworkTest(NeutronTestCase):
    def test_port_holds_it_and_its_subnets_go_with_it(self):
        routes = [{"destination": "10.9.0.0/24", "nexthop": "10.0.0.9"}]
        subnet = self.new_subnet(host_routes=routes)
        network_id, port = subnet["network_id"], self.new_port(subnet)
        (found,) = self.neutron.list("subnets", network_id=network_id)
        self.assert_has(found, cidr="10.0.0.0/24", host_routes=routes)
        paths = f"networks/{network_id}", f"subnets/{subnet['id']}"
        for path in paths:
            self.assert_refuses(
                409, "or more ports", self.neutron, "DELETE", path
            )
        self.neutron.request("DELETE", f"ports/{port['id']}")
        for owner in ("network:dhcp", "network:distributed"):
            self.new_port(subnet, self.cloud.admin, device_owner=owner)

        self.assert_deletes(self.neutron, paths[0])

        self.assertIsNone(self.neutron.get(paths[1]))
        self.assert_finds([], self.neutron, "ports", network_id=network_id)

    def test_only_sharing_with_everybody_shows(self):
        subnet = self.new_subnet()
        network_id = subnet["network_id"]
        path = f"networks/{network_id}"
        self.share("network", network_id, self.neighbour.project_id)
        self.assert_has(
            self.neutron.get(path), {"router:external": False}, shared=False
        )
        port = self.new_port(subnet, self.neighbour)
        self.assert_finds([port], self.neutron, "ports", network_id=network_id)
        self.share("network", network_id, "*")
        self.assert_has(self.neutron.get(path), shared=True)
        external = f"networks/{infrastructure.external_id(self.member)}"
        self.assert_has(self.neutron.get(external), {"router:external": True})


class RouterTest(NeutronTestCase):
    def setUp(self):
        self.subnet = self.new_subnet()
        self.router, self.interface = self.new_router(self.subnet)
        self.path = f"routers/{self.router['id']}"
        self.detach = (
            "PUT",
            f"{self.path}/remove_router_interface",
            {"port_id": self.interface["id"]},
        )

    def test_interface_holds_it_and_a_route_holds_the_interface(self):
        neutron, port = self.neutron, f"ports/{self.interface['id']}"
        self.assert_has(
            self.interface,
            device_id=self.router["id"],
            device_owner="network:router_interface",
            project_id=self.project,
        )
        self.assert_refuses(
            409, "has ports still attached", neutron, "DELETE", self.path
        )
        self.assert_refuses(409, "device owner", neutron, "DELETE", port)
        routes = [{"destination": "10.9.0.0/24", "nexthop": "10.0.0.9"}]
        self.member.neutron.update(self.path, "router", routes=routes)
        self.assert_has(neutron.get(self.path), routes=routes)
        self.assert_refuses(409, "or more routes", neutron, *self.detach)
        self.member.neutron.update(self.path, "router", routes=[])

        neutron.request(*self.detach)

        self.assertIsNone(neutron.get(port))
        self.assert_refuses(404, self.interface["id"], neutron, *self.detach)
        self.assert_deletes(neutron, self.path)
        self.assert_refuses(404, self.router["id"], neutron, *self.detach)

    def test_floating_ip_holds_the_interface_but_not_its_port(self):
        port = self.new_port(self.subnet)
        address = self.new_address(port_id=port["id"])
        uses = {"port_id": port["id"], "router_id": self.router["id"]}
        for key, value in uses.items():
            (found,) = self.neutron.list("floatingips", **{key: value})
            self.assert_has(found, uses, id=address["id"], port_forwardings=[])
        self.assert_refuses(409, "floating IPs", self.neutron, *self.detach)

        self.assert_deletes(self.neutron, f"ports/{port['id']}")

        self.assert_has(
            self.neutron.get(f"floatingips/{address['id']}"),
            dict.fromkeys(uses),
            floating_ip_address=address["floating_ip_address"],
        )

    def test_port_forwarding_shows_on_the_address_and_holds_nothing_else(self):
        port, address = self.new_port(self.subnet), self.new_address()
        path, (fixed,) = f"floatingips/{address['id']}", port["fixed_ips"]
        self.member.neutron.create(
            f"{path}/port_forwardings",
            "port_forwarding",
            protocol="tcp",
            external_port=22,
            internal_port=22,
            internal_port_id=port["id"],
            internal_ip_address=fixed["ip_address"],
        )
        (found,) = self.neutron.list(
            "floatingips", router_id=self.router["id"]
        )
        self.assert_has(found, id=address["id"], port_id=None)
        (forwarding,) = found["port_forwardings"]
        self.assert_has(forwarding, internal_ip_address=fixed["ip_address"])
        self.assert_refuses(409, "floating IPs", self.neutron, *self.detach)
        self.assert_deletes(self.neutron, f"ports/{port['id']}")
        self.assert_has(self.neutron.get(path), port_forwardings=[])


class SecurityGroupTest(NeutronTestCase):
    FIELDS = (
        "id",
        "name",
        "description",
        "project_id",
        "created_at",
        "shared",
    )

    def listed(self, **query):
        query |= {"fields": self.FIELDS, "limit": 500}
        return {g["id"]: g for g in self.neutron.list(GROUPS, **query)}

    def test_list_has_only_the_fields_that_were_asked_for(self):
        group = self.create(GROUPS, name=base.unique(), description="managed")
        (found,) = self.listed(name=group["name"]).values()
        self.assertEqual({key: group[key] for key in self.FIELDS}, found)
        self.assert_has(found, project_id=self.project, shared=False)
        self.share("security_group", group["id"], "*")
        self.assert_has(self.listed()[group["id"]], shared=True)

    def test_list_by_project_creates_that_projects_default_group(self):
        project = self.cloud.new_member(default_group=False).project_id

        def names():
            found = self.listed().values()
            return [g["name"] for g in found if g["project_id"] == project]

        self.assertEqual([], names())
        self.listed(project_id=project)
        self.assertEqual(["default"], names())

    def test_port_holds_it_and_rules_that_name_it_go_with_it(self):
        group, other = self.create(GROUPS), self.create(GROUPS)
        path = f"{GROUPS}/{group['id']}"
        uses = {
            "security_group_id": other["id"],
            "remote_group_id": group["id"],
        }
        self.create(RULES, direction="ingress", **uses)
        query = {"remote_group_id": [group["id"], base.NO_ID], "limit": 500}
        (rule,) = self.neutron.list(RULES, **query)
        self.assert_has(rule, uses)
        port = self.new_port(self.new_subnet(), security_groups=[group["id"]])
        self.assert_refuses(409, "in use", self.neutron, "DELETE", path)
        self.neutron.request("DELETE", f"ports/{port['id']}")

        self.assert_deletes(self.neutron, path)

        self.assert_finds([], self.neutron, RULES, **query)
