"""Only the region in which a cluster was built shows that a server is gone."""

import base64

import fixtures
import yaml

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


class UnknownRegionTest(base.HarmTestCase):
    """What the catalog lacks is unknown, and never an empty list."""

    def setUp(self):
        super().setUp()
        self.cluster = self.seed(groups={})

    def configure(self, client, **options):
        self.lab.magnum.configure(f"{client}_client", **options)
        self.lab.magnum.restart()

    def failed_checks(self):
        found = self.command("check", "-f", "json", code=1).json
        return " ".join(r["detail"] for r in found if r["result"] == "failed")

    def assert_deletion_waits_for(self, words):
        self.cluster.delete()
        self.lab.run()
        self.assertIsNotNone(self.cluster.row())
        reason = self.reason(self.cluster, None)
        self.assertIn(words, reason)
        self.assertIn("Next step (operator)", reason)

    def test_deletion_waits_until_the_region_is_right(self):
        self.cluster.add_balancer()
        self.configure("octavia", region_name="regionOne")
        self.assert_deletion_waits_for("region_name in [octavia_client]")
        self.configure("octavia", region_name=cloud_fixture.REGION)
        self.lab.run()
        self.assert_cluster_deleted(self.cluster)

    def test_deletion_names_an_interface_that_the_catalog_lacks(self):
        self.configure("octavia", endpoint_type="privateURL")
        self.assert_deletion_waits_for("endpoint_type in [octavia_client]")

    def test_check_names_each_option(self):
        right = {
            "region_name": cloud_fixture.REGION,
            "endpoint_type": "publicURL",
        }
        for client in CLIENTS:
            for option, value in right.items():
                self.configure(client, **{option: "wrong"})
                self.assertIn(
                    f"{option} in [{client}_client]", self.failed_checks()
                )
                self.configure(client, **{option: value})

    def test_check_names_the_option_among_several_regions(self):
        self.lab.cloud.regions.append("Far")
        self.configure("cinder", region_name="wrong")
        self.assertIn("region_name in [cinder_client]", self.failed_checks())

    def name_region_in_secret(self, region):
        name = f"{self.cluster.stack_id}-cloud-config"
        data = self.lab.kube.get("Secret", name)["data"]
        document = yaml.safe_load(base64.b64decode(data["clouds.yaml"]))
        document["clouds"]["default"]["region_name"] = region
        changed = {"stringData": {"clouds.yaml": yaml.safe_dump(document)}}
        self.lab.kube.patch("Secret", name, changed)

    def test_secret_names_a_region_that_the_only_one_is_not(self):
        self.name_region_in_secret("Gone")
        self.assert_deletion_waits_for("region_name in the cluster's Secret")

    def test_secret_names_none_of_several_regions(self):
        self.lab.cloud.regions.append("Far")
        self.name_region_in_secret("Gone")
        self.assert_deletion_waits_for("region_name in the cluster's Secret")

    def test_services_that_only_another_region_has_are_not_needed(self):
        cloud, endpoints = self.lab.cloud, self.lab.cloud.endpoints
        cloud.regions.append("Far")
        optional = ("load-balancer", "block-storage", "volumev3")

        def fewer(region=cloud_fixture.REGION, interface="public"):
            return {
                name: url
                for name, url in endpoints(region, interface).items()
                if region == "Far" or name not in optional
            }

        self.useFixture(fixtures.MockPatchObject(cloud, "endpoints", fewer))
        self.configure("nova", region_name=cloud_fixture.REGION)
        self.command("check", code=0)
        self.cluster.delete()
        self.lab.run()
        self.assertIsNone(self.cluster.row())
