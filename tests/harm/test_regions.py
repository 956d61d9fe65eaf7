"""Only the region in which a cluster was built shows that a server is gone."""

from lab.fake_cloud import fixture as cloud_fixture
from lab.scenarios import incidents
from tests.cli import clouds
from tests.cli.base import NOW
from tests.functional.base import GROUP
from tests.harm import base

CLIENTS = ("nova", "neutron", "octavia", "cinder")


class RegionTest(base.HarmTestCase):
    def setUp(self):
        super().setUp()
        self.cluster = incidents.cloud_refuses(self.lab).cluster
        self.lab.cloud.regions[:] = ["Far", cloud_fixture.REGION]
        self.lab.cloud.empty_regions.add("Far")

    def configure(self, region, *clients):
        for client in clients:
            self.lab.magnum.configure(f"{client}_client", region_name=region)
        self.lab.magnum.restart()

    def assert_nothing_goes(self):
        before = clouds.contents(self.lab.cloud), self.state(self.cluster)
        result = self.repair(self.cluster, *NOW, code=1)
        self.assertEqual(
            before, (clouds.contents(self.lab.cloud), self.state(self.cluster))
        )
        return result.details("refused")

    def test_the_clusters_secret_outranks_the_configuration(self):
        (server,) = self.cluster.servers(GROUP)
        for region in (None, "Far"):
            self.configure(region, *CLIENTS)
            self.assertIn(server.id, self.assert_nothing_goes())
        server.locked = False
        self.repair(self.cluster, "--teardown", "--apply", code=0)
        self.assert_group_deleted(self.cluster)

    def test_without_the_secret_the_configuration_must_name_one_region(self):
        self.lab.kube.delete("Secret", f"{self.cluster.stack_id}-cloud-config")
        self.configure(None, "nova")
        self.assertIn("Nova has server", self.assert_nothing_goes())
        for region, clients in (("Far", ["nova"]), (None, CLIENTS)):
            self.configure(region, *clients)
            self.assertIn("region_name", self.assert_nothing_goes())
            self.assertIn("region_name", self.command("leftovers", code=1).err)
            found = self.command("check", "-f", "json", code=1).json
            failed = [row for row in found if row["result"] == "failed"]
            self.assertIn("region_name", failed[0]["detail"])

    def test_conductor_keeps_the_record_of_a_server_without_objects(self):
        self.configure(None, "nova")
        self.strip(self.cluster, GROUP)
        self.lab.run()
        self.assertEqual("servers-remain", self.cause(self.cluster))
