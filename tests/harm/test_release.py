"""A finalizer is removed only if that neither leaks nor overrides anybody."""

from lab import foreign_incidents
from lab.fake_cloud import keystone
from lab.fake_cloud import state
from lab.fake_controllers import meta
from lab.fake_controllers import network as provider
from tests.cli.base import NOW
from tests.functional.base import GROUP
from tests.functional.base import WORKER
from tests.harm import base

BACKUP = "example.org/backup"
OS_CLUSTER = "OpenStackCluster"


class ReleaseTestCase(base.HarmTestCase):
    def with_busy_load_balancer(self):
        """Return a deleting cluster with no machines, and what holds it."""
        cluster = self.seed(groups={}, workers=0)
        (held,) = state.where(
            self.lab.cloud.balancers, vip_network_id=cluster.network().id
        )
        cluster.delete()
        # A busy one would hold the control plane's machine as well.
        self.lab.controllers.disabled.add(OS_CLUSTER)
        self.lab.run()
        self.lab.controllers.disabled.clear()
        held.provisioning_status = "PENDING_UPDATE"
        self.lab.run()
        self.assertEqual([], cluster.servers())
        return cluster, held

    def add_finalizer(self, obj):
        path = "/metadata/finalizers/-"
        patch = [{"op": "add", "path": path, "value": BACKUP}]
        self.lab.kube.patch(obj["kind"], meta.name(obj), patch)

    def with_finalizer(self, kind, group):
        """Return a cluster whose deletion a third party's finalizer holds."""
        cluster = self.seed()
        self.add_finalizer(*cluster.objects(kind, group))
        if group:
            cluster.delete_group(group)
        else:
            cluster.delete()
        self.lab.run()
        return cluster

    def finalizers(self, cluster, kind, group=None):
        return [
            finalizer
            for obj in cluster.objects(kind, group)
            for finalizer in obj["metadata"].get("finalizers", [])
        ]

    def plan_and_apply(self, cluster, *flags, code=1):
        """Look at the plan first, which says more than an exit code."""
        plan = self.repair(cluster, *flags, "--older-than", "0", code=1)
        step = ("release", f"{OS_CLUSTER} {cluster.names(OS_CLUSTER)[0]}")
        self.assertNotIn(step, plan.steps("planned"))
        self.repair(cluster, *flags, *NOW, code=code)
        self.assertEqual(
            [meta.FINALIZERS[OS_CLUSTER]], self.finalizers(cluster, OS_CLUSTER)
        )


class OpenStackClusterTest(ReleaseTestCase):
    def assert_controllers_finish(self, cluster):
        self.lab.run()
        self.assert_cluster_deleted(cluster)
        self.assertIsNone(cluster.network())
        self.assertEqual({}, self.lab.cloud.security_groups)
        self.assertEqual({}, self.lab.cloud.balancers)

    def test_busy_load_balancer(self):
        cluster, held = self.with_busy_load_balancer()
        self.plan_and_apply(cluster)
        self.plan_and_apply(
            cluster, "--remove-finalizer", meta.FINALIZERS[OS_CLUSTER]
        )
        held.provisioning_status = "ACTIVE"
        self.assert_controllers_finish(cluster)

    def test_any_resource_that_is_left_or_unread_holds_it(self):
        cluster, _ = self.with_busy_load_balancer()
        cloud, network = self.lab.cloud, cluster.network()
        router = cloud.add_router(network.name)
        cloud.add_floating_ip(
            description=provider.description(cluster.stack_id)
        )
        status = {"router": {"id": router.id, "name": router.name}}
        (name,) = cluster.names(OS_CLUSTER)
        self.lab.kube.patch_status(OS_CLUSTER, name, status)
        tables = (
            cloud.networks,
            cloud.routers,
            cloud.security_groups,
            cloud.balancers,
            cloud.floating_ips,
        )
        last = [table.popitem() for table in tables]
        for table in (*tables[1:], cloud.subnets, cloud.ports):
            table.clear()
        for table, (key, record) in zip(tables, last, strict=True):
            table[key] = record
            self.plan_and_apply(cluster)
            del table[key]
        for service in ("/network/", "/load-balancer/"):
            cloud.faults.inject(503, path=f"{service}.*s(/|$)")
            self.plan_and_apply(cluster)
            cloud.faults.clear()

        # With nothing left, the same repair may stand in for the provider.
        self.lab.controllers.disabled.add(OS_CLUSTER)
        done = self.repair(cluster, *NOW, code=1)
        self.assertEqual(
            [("release", f"{OS_CLUSTER} {name}")], done.steps("done")
        )

    def test_after_a_new_credential_the_provider_cleans_up(self):
        cluster, held = self.with_busy_load_balancer()
        self.lab.kube.delete("Secret", f"{cluster.stack_id}-cloud-config")
        held.provisioning_status = "ACTIVE"
        clouds = {"clouds": {"new": self.cloud_entry()}}
        path = self.saved_on_windows("clouds.yaml", clouds)
        self.plan_and_apply(cluster, "--credential", path, code=0)
        self.assert_controllers_finish(cluster)

    def test_after_a_pause_the_provider_cleans_up(self):
        cluster, held = self.with_busy_load_balancer()
        cluster.pause()
        held.provisioning_status = "ACTIVE"
        self.plan_and_apply(cluster, "--unpause", code=0)
        self.assert_controllers_finish(cluster)


class ThirdPartyTest(ReleaseTestCase):
    def test_default_repair_leaves_it(self):
        for kind, group in (
            ("Machine", GROUP),
            ("OpenStackMachine", GROUP),
            (OS_CLUSTER, None),
        ):
            cluster = self.with_finalizer(kind, group)
            plan = self.repair(cluster, "--older-than", "0", code=1)
            self.assertEqual([], plan.steps("planned"))
            self.repair(cluster, *NOW, code=1)
            self.assertEqual([BACKUP], self.finalizers(cluster, kind, group))

    def test_flag_removes_only_that_one_from_what_is_being_deleted(self):
        cluster = self.with_finalizer("Machine", GROUP)
        self.add_finalizer(*cluster.objects("Machine", WORKER))
        (name,) = cluster.names("Machine", GROUP)
        other = ("--remove-finalizer", "example.org/back")
        self.repair(cluster, *other, *NOW, code=1)
        self.assertEqual([BACKUP], self.finalizers(cluster, "Machine", GROUP))

        flags = (*other, "--remove-finalizer", BACKUP, *NOW)
        done = self.repair(cluster, *flags, code=0)
        self.assertIn(("release", f"Machine {name}"), done.steps("done"))
        self.assert_group_deleted(cluster)
        self.assertIn(BACKUP, self.finalizers(cluster, "Machine", WORKER))

    def test_flag_removes_it_from_the_cluster_too(self):
        cluster = self.with_finalizer("Cluster", None)
        self.repair(cluster, *NOW, code=1)
        self.assertEqual([BACKUP], self.finalizers(cluster, "Cluster"))
        self.repair(cluster, "--remove-finalizer", BACKUP, *NOW, code=0)
        self.assert_cluster_deleted(cluster)


class UnattendedTest(ReleaseTestCase):
    def test_watch_neither_leaks_nor_overrides(self):
        busy, _ = self.with_busy_load_balancer()
        backed_up = self.with_finalizer("Machine", GROUP)
        harmless = self.seed()
        harmless.delete_group(GROUP)
        self.lab.controllers.settle()
        self.watch_one_round("--repair", "--older-than", "0")
        self.assertEqual(
            ([meta.FINALIZERS[OS_CLUSTER]], [BACKUP]),
            (
                self.finalizers(busy, OS_CLUSTER),
                self.finalizers(backed_up, "Machine", GROUP),
            ),
        )
        self.assertIsNone(harmless.group(GROUP))


class BlindCredentialTest(base.HarmTestCase):
    """Nova answers "not found" for another project's server."""

    def release(self, stuck, entry, *flags, code):
        path = self.saved_on_windows("clouds.yaml", {"clouds": {"x": entry}})
        return self.bare(
            *("repair", "--object", stuck.target, "-n", stuck.namespace),
            *("--kubeconfig", self.lab.kube.admin_kubeconfig),
            *("--os-cloud", "x", *flags, *NOW, "-f", "json"),
            code=code,
            OS_CLIENT_CONFIG_FILE=str(path),
        )

    def exists(self, stuck):
        kind, name = stuck.target.split("/")
        return self.lab.kube.get(kind, name, stuck.namespace) is not None

    def test_server_that_is_known_by_its_id(self):
        stuck = foreign_incidents.cloud_refuses(self.lab)
        blind = self.cloud_entry("another")
        admin = self.cloud_entry("another", admin=True)
        for entry in (blind, admin):
            self.release(stuck, entry, code=1)
            self.assertTrue(self.exists(stuck))
        self.lab.cloud.servers.clear()
        self.release(stuck, admin, code=0)
        self.assertFalse(self.exists(stuck))

    def test_server_that_is_known_by_its_name(self):
        stuck = foreign_incidents.never_provisioned(self.lab)
        cloud = self.lab.cloud
        server = cloud.add_server(stuck.server_name, keystone.PROJECT)
        cloud.add_server("unrelated", "another")
        blind = self.cloud_entry("another")
        admin = self.cloud_entry("another", admin=True)
        for entry in (blind, admin):
            self.release(stuck, entry, code=1)
            self.assertTrue(self.exists(stuck))
        cloud.delete_server(server)
        self.release(stuck, blind, "--infrastructure-gone", code=0)
        self.assertFalse(self.exists(stuck))


class SkipDrainTest(base.HarmTestCase):
    def test_plan_says_when_the_wait_for_volumes_is_skipped_too(self):
        for hold, skips_volumes in (("drain", False), ("unreachable", True)):
            cluster = self.seed()
            cluster.hold(hold, GROUP)
            cluster.delete_group(GROUP)
            self.lab.run()
            plan = self.repair(cluster, "--skip-drain", code=1)
            self.repair(cluster, "--skip-drain", "--apply", code=0)
            (machine,) = cluster.objects("Machine", GROUP)
            self.assertEqual(
                (skips_volumes, skips_volumes),
                (
                    "volume" in " ".join(meta.annotations(machine)),
                    "volume" in plan.details("planned"),
                ),
            )
