"""A name that only looks like a ``stack_id`` is no evidence."""

from tests.cli import clouds
from tests.cli import test_leftovers
from tests.cli.test_leftovers import DELETE

# What a tenant calls a cluster that Magnum has never seen.
STAGE = "kube-stage"
BY_PROVIDER = f"Created by cluster-api-provider-openstack cluster {STAGE}"


class LookAlikeTest(test_leftovers.LeftoversTestCase):
    def assert_nothing_goes(self):
        before = clouds.contents(self.lab.cloud)
        self.leftovers("--all", *DELETE, code=(0, 1))
        flags = ("--delete-volumes", "--delete-addresses")
        self.leftovers(STAGE, *flags, *DELETE, code=(0, 1))
        self.assertEqual(before, clouds.contents(self.lab.cloud))

    def add_boot_volume(self):
        machine = f"{STAGE}-md-0-x7k2p"
        return self.lab.cloud.add_volume(
            f"{machine}-root", description=f"Root volume for {machine}"
        )

    def test_claims_of_a_tenants_own_kubernetes_stay(self):
        cloud, metadata = self.lab.cloud, {clouds.CLAIM: STAGE}
        volume = cloud.add_volume("pvc-1", metadata=metadata)
        cloud.add_snapshot(
            "snapshot-1", metadata=metadata, volume_id=volume.id
        )
        self.assert_nothing_goes()
        self.assertEqual([], self.leftovers(code=0).json)

    def test_resources_of_a_tenants_own_cluster_api_stay(self):
        cloud, name = self.lab.cloud, f"k8s-clusterapi-cluster-{STAGE}"
        network = cloud.add_network(name)
        cloud.add_subnet(name, network_id=network.id, description=BY_PROVIDER)
        cloud.add_router(name, description=BY_PROVIDER)
        cloud.add_floating_ip(description=BY_PROVIDER)
        cloud.add_port(f"{STAGE}-md-0-x7k2p-0", description=BY_PROVIDER)
        self.add_boot_volume()
        self.assert_nothing_goes()
        rows = self.leftovers(code=1).json
        self.assertEqual({"name"}, {row["evidence"] for row in rows})

    def test_another_project_cannot_vouch_for_the_name(self):
        cloud, volume = self.lab.cloud, self.add_boot_volume()
        described = BY_PROVIDER.replace(STAGE, f"magnum-system-{STAGE}")
        cloud.add_router("r", "neighbour", description=described)
        self.leftovers(STAGE, "--project", cloud.project, *DELETE, code=0)
        self.assertIn(volume.id, cloud.volumes)

    def test_secret_of_a_cluster_that_was_never_magnums_stays(self):
        labels = {"cluster.x-k8s.io/cluster-name": STAGE}
        metadata = {"name": f"{STAGE}-ca", "labels": labels}
        self.lab.kube.create("Secret", {"metadata": metadata})
        self.assert_nothing_goes()
        self.assertIsNotNone(self.lab.kube.get("Secret", f"{STAGE}-ca"))

    def test_secrets_go_after_the_resources_that_vouched_for_them(self):
        cluster = self.dropped()
        for secret in cluster.objects("Secret"):
            if "cluster-uuid" in secret["metadata"].get("labels", {}):
                self.lab.kube.delete("Secret", secret["metadata"]["name"])
        name = f"{cluster.stack_id}-ca"
        self.assertIn(name, cluster.names("Secret"))
        self.leftovers(cluster.stack_id, *DELETE, code=(0, 1))
        self.leftovers("--all", *DELETE, code=0)
        self.assertNotIn(name, cluster.names("Secret"))

    def test_data_goes_only_for_the_cluster_that_is_named(self):
        cloud = self.lab.cloud
        named, other = self.dropped(), self.dropped()
        going, _ = clouds.add_claim(cloud, named)
        staying, _ = clouds.add_claim(cloud, other)
        before = clouds.contents(cloud)
        refused = self.leftovers("--all", "--delete-volumes", *DELETE, code=2)
        self.assertIn("needs a CLUSTER", refused.err)
        self.assertEqual(before, clouds.contents(cloud))
        swept = self.leftovers("--all", *DELETE, code=0)
        self.assertIn(f"name its cluster, {named.uuid}", swept.out)
        self.leftovers(named.uuid, "--delete-volumes", *DELETE, code=0)
        self.assertNotIn(going.id, cloud.volumes)
        self.assertIn(staying.id, cloud.volumes)
