from tests.contract import base


class PagesTest(base.ContractTestCase):
    def test_servers(self):
        made = [self.new_server(name) for name in "abc"]
        query = {"all_tenants": 1, "project_id": self.project}
        self.assert_pages(
            made, self.nova, "servers/detail", "servers", **query
        )

    def test_server_groups_page_by_offset_and_have_no_link(self):
        made = [self.new_server_group(self.neighbour) for _ in "abc"]
        pages = [
            self.neighbour.nova.request(
                "GET", "os-server-groups", limit=2, offset=offset
            )
            for offset in (0, 2, 3)
        ]
        self.assertEqual([["server_groups"]] * 3, [*map(list, pages)])
        found = [page["server_groups"] for page in pages]
        self.assertEqual([2, 1, 0], [*map(len, found)])
        self.assertEqual(base.ids(made), base.ids(found[0] + found[1]))

    def test_ports(self):
        subnet = self.new_subnet()
        made = [self.new_port(subnet) for _ in "abc"]
        query = {"network_id": subnet["network_id"]}
        self.assert_pages(made, self.neutron, "ports", "ports", **query)

    def test_security_groups_with_chosen_fields(self):
        query, key = {"name": base.unique()}, "security_group"
        made = [
            self.member.neutron.create("security-groups", key, **query)
            for _ in "abc"
        ]
        query["fields"] = ["id", "shared"]
        self.assert_pages(
            made, self.neutron, "security-groups", f"{key}s", **query
        )

    def test_volumes_and_snapshots(self):
        volumes = [self.new_volume() for _ in "abc"]
        snapshots = [self.new_snapshot(each) for each in volumes]
        query = {"all_tenants": 1, "project_id": self.project}
        for made, key in ((volumes, "volumes"), (snapshots, "snapshots")):
            self.assert_pages(made, self.cinder, f"{key}/detail", key, **query)
