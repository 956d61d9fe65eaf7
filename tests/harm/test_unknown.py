"""What cannot be seen is not taken to be gone."""

from lab.scenarios import incidents
from tests.cli.base import NOW
from tests.functional.base import GROUP
from tests.harm import base


class WrongManagementClusterTest(base.HarmTestCase):
    def test_group_of_no_nodes_keeps_its_record(self):
        cluster = self.seed(groups={GROUP: 0})
        self.strip(cluster)
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assertIsNotNone(cluster.group(GROUP), "The record was dropped")
        self.assertEqual("cluster-missing", self.cause(cluster))
        self.repair(cluster, *NOW, code=1)
        self.assertIsNotNone(cluster.group(GROUP))

    def test_tenant_is_not_told_to_delete_the_servers(self):
        cluster = self.seed()
        self.strip(cluster)
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assertEqual("cluster-missing", self.cause(cluster))
        self.assertNotIn("servers-remain", self.reason(cluster))
        (row,) = self.command("list", "-f", "json", code=1).json
        self.assertEqual("operator", row["actor"])

    def test_check_warns(self):
        cluster = self.seed()
        self.assertEqual("ok", self.checked("clusters"))
        self.strip(cluster)
        self.assertEqual("warning", self.checked("clusters"))

    def test_leftovers_reports_a_topology_entry_without_a_record(self):
        cluster = self.seed(groups={GROUP: 0})
        cluster.group(GROUP).destroy()
        found = self.command("leftovers", "-f", "json", code=1).json
        (entry,) = (row for row in found if row["kind"] == "topology entry")
        self.assertIn(GROUP, entry["name"])
        self.assertIn(entry["cluster"], (cluster.uuid, cluster.stack_id))


class DownCellTest(base.HarmTestCase):
    """Nova answers 200, and leaves out the servers of that cell."""

    def cut_off(self, *servers):
        # Old drivers make no server groups. With one, Nova may also answer
        # 500 for the list of groups, which would hide the danger.
        for server in servers:
            server.server_group_id = None
        return self.lab.cloud.down_cell(*servers)

    def test_group_keeps_its_record(self):
        cluster = self.seed()
        (server,) = cluster.servers(GROUP)
        bring_up = self.cut_off(server)
        cluster.delete_group(GROUP)
        self.strip(cluster, GROUP)
        self.lab.run()
        self.assertIsNotNone(cluster.group(GROUP), "The record was dropped")
        self.assertEqual("service-down", self.cause(cluster))
        bring_up()
        self.lab.cloud.delete_server(server)
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_cluster_keeps_its_record_and_load_balancers(self):
        cluster = self.seed()
        balancer = cluster.add_balancer()
        self.cut_off(*cluster.servers())
        self.strip(cluster)
        cluster.delete()
        self.lab.run()
        self.assertIsNotNone(cluster.row(), "The record was dropped")
        self.assertEqual("service-down", self.cause(cluster, None))
        self.assertEqual("ACTIVE", balancer.provisioning_status)

    def test_repair_releases_nothing(self):
        cluster = incidents.never_provisioned(self.lab).cluster
        # Its server was booted, and its ID was never recorded.
        (name,) = cluster.names("OpenStackMachine", GROUP)
        self.cut_off(self.lab.cloud.add_server(name))
        before = self.state(cluster)
        self.repair(cluster, *NOW, code=1)
        self.assertEqual(before, self.state(cluster))


class ServerGroupListTest(base.HarmTestCase):
    def test_check_warns_if_nova_ignores_all_projects(self):
        self.seed()
        self.lab.cloud.add_server_group("the tenant's")
        self.assertEqual("ok", self.checked("server groups"))
        self.lab.cloud.keystone.service_roles = ["member"]
        # The check of servers fails for such a user.
        self.assertEqual("warning", self.checked("server groups", code=1))
