"""Servers that a cluster has lost: listing them, and deleting one by ID."""

import types
from unittest import mock

from lab.fake_cloud import state
from magnum_cluster_api_fix.command.common.audit import Auditor
from magnum_cluster_api_fix.observe import management
from tests.cli import clouds
from tests.cli import test_leftovers
from tests.cli import test_objects
from tests.cli.test_leftovers import DELETE
from tests.functional.base import GROUP


class LostTest(test_leftovers.LeftoversTestCase, test_objects.ObjectTestCase):
    def leaked(self):
        """Return a living cluster, and the server that upstream left."""
        cluster = self.seed(labels=clouds.BOOT_FROM_VOLUME)
        (server,) = cluster.servers(GROUP)
        cluster.hold("drain", GROUP)
        cluster.delete_group(GROUP)
        self.lab.controllers.settle()
        cluster.group(GROUP).destroy()
        return cluster, server

    def test_machine_and_then_server_are_listed_and_the_server_deleted(self):
        cloud, (cluster, server) = self.lab.cloud, self.leaked()
        named = (cluster.uuid, "--delete-server", server.id)
        (row,) = self.leftovers(code=1).json
        self.assertEqual("Machine", row["kind"])
        refused = self.leftovers(*named, *DELETE, code=1)
        self.assertIn("repair --object machine/", refused.details("refused"))

        self.strip(cluster, GROUP)
        (port,) = state.where(cloud.ports, device_id=server.id)
        (volume,) = state.where(cloud.volumes, server_id=server.id)
        listed = self.leftovers(code=1)
        table = self.command("leftovers", code=1)
        self.assert_one_line(table, "before 0.30", "shares", "backups")
        (row,) = listed.json
        address = port.fixed_ips[0]["ip_address"]
        self.assertEqual(
            [server.id, "description", address, server.flavor],
            [row[key] for key in ("id", "evidence", "address", "flavor")],
        )
        before = clouds.contents(cloud)
        self.leftovers("--all", *DELETE, code=1)
        self.leftovers("--all", *named[1:], *DELETE, code=2)
        plan = self.leftovers(*named, *DELETE[:-1], code=1).json
        self.assertEqual(before, clouds.contents(cloud))

        self.leftovers(*named, *DELETE, "--plan", plan["fingerprint"], code=0)
        gone = before.keys() - clouds.contents(cloud).keys()
        self.assertEqual(
            {server.id, port.id, volume.id}, {id_ for _, _, id_ in gone}
        )
        self.assertEqual([], self.leftovers(code=0).json)

    def test_release_of_the_machine_reports_its_port_and_volume(self):
        cloud, (cluster, server) = self.lab.cloud, self.leaked()
        (port,) = state.where(cloud.ports, device_id=server.id)
        (volume,) = state.where(cloud.volumes, server_id=server.id)
        volume.delete_on_termination = False
        cloud.delete_server(server)
        for kind in ("OpenStackMachine", "OpenStackServer"):
            for name in cluster.names(kind, GROUP):
                self.lab.kube.force_remove(kind, name)
        (name,) = cluster.names("Machine", GROUP)
        stuck = types.SimpleNamespace(
            target=f"machine/{name}", namespace="magnum-system"
        )
        flags = ("--os-cloud", "admin", *DELETE[1:])
        stays = self.on(stuck, "repair", *flags, code=0).json["stays"]
        self.assertEqual([port.id, volume.id], [s.split()[1] for s in stays])
        self.assertEqual([], cluster.names("Machine", GROUP))

    def test_server_is_read_again_just_before(self):
        cloud, (cluster, server) = self.lab.cloud, self.leaked()
        self.strip(cluster, GROUP)

        def attach(*arguments):
            cloud.add_volume("data", server_id=server.id)

        named = (cluster.uuid, "--delete-server", server.id)
        with mock.patch.object(Auditor, "started", attach):
            result = self.leftovers(*named, *DELETE, code=1)
        self.assertIn("server remove volume", result.details("refused"))
        self.assertIn(server.id, cloud.servers)

    def test_dead_cluster_goes_once_each_server_is_named(self):
        cluster = self.dropped(servers_run=True)
        first, *rest = (f"--delete-server={s.id}" for s in cluster.servers())
        self.leftovers(cluster.uuid, first, *DELETE, code=1)
        self.assertEqual(len(rest), len(cluster.servers()))
        self.assertIsNotNone(cluster.network())
        self.leftovers(cluster.uuid, *rest, *DELETE, code=0)
        self.assertEqual(([], None), (cluster.servers(), cluster.network()))

    def test_servers_that_come_or_go_during_the_search_are_not_listed(self):
        cloud, cluster = self.lab.cloud, self.seed()
        going = cloud.add_server(f"{cluster.stack_id}-red-x7k2p")
        with_lists = management.with_lists

        def then_the_provider_acts(*arguments):
            snapshot = with_lists(*arguments)
            cloud.delete_server(going)
            for stack in (cluster.stack_id, "kube-fresh"):
                cloud.add_server(f"{stack}-green-x7k2p")
            return snapshot

        with mock.patch.object(
            management, "with_lists", then_the_provider_acts
        ):
            self.assertEqual([], self.leftovers(code=0).json)
        self.assertEqual(2, len(self.leftovers(code=1).json))
