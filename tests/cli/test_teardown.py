"""``repair --teardown`` leaves the cloud as it was before the cluster."""

import itertools
import random
import shlex
from unittest import mock

from lab.fake_cloud import state
from magnum_cluster_api_fix.command.common import applier as common_applier
from tests import lanes
from tests.cli import base
from tests.cli import clouds
from tests.functional.base import GROUP

TEAR_DOWN = ("--teardown", "--apply")


class TeardownTestCase(base.CommandTestCase):
    def furnished(self):
        cloud = self.lab.cloud
        cluster = self.seed(labels=clouds.BOOT_FROM_VOLUME)
        cluster.add_balancer()
        clouds.add_trunk(cloud, cluster)
        clouds.add_services_group(cloud, cluster)
        return cluster

    def without_provider(self, cluster):
        """Request its deletion when its credential has gone."""
        cloud = self.lab.cloud
        (credential,) = state.where(cloud.credentials, name=cluster.uuid)
        del cloud.credentials[credential.id]
        cluster.delete()
        self.lab.run()

    def assert_cloud_is(self, before):
        after = clouds.contents(self.lab.cloud)
        self.assertEqual(sorted(before), sorted(after))
        self.assertEqual(before, after)


class TeardownTest(TeardownTestCase):
    def test_one_run_does_what_its_plan_lists_when_the_project_has_gone(self):
        before = clouds.contents(self.lab.cloud)
        cluster = self.furnished()
        self.lab.cloud.keystone.delete_project(cluster.project)
        cluster.delete(self.lab.magnum.context("admins", admin=True))
        self.lab.run()
        stuck = clouds.contents(self.lab.cloud)
        plan = self.repair(cluster, "--teardown", code=1).json["steps"]
        self.assertEqual(stuck, clouds.contents(self.lab.cloud))
        planned = " ".join(c for step in plan for c in step["changes"])
        for table, name, id_ in stuck.keys() - before.keys():
            # Octavia deletes its own port.
            if not name.startswith("octavia-lb-"):
                self.assertIn(id_, planned, (table, name))

        self.repair(cluster, *TEAR_DOWN, code=0)
        self.assert_cluster_deleted(cluster)
        self.assert_cloud_is(before)

    def test_explain_offers_it_and_its_line_works(self):
        before = clouds.contents(self.lab.cloud)
        cluster = self.furnished()
        cluster.delete()
        self.lab.kube.force_remove("Cluster", cluster.stack_id)
        _, *words = self.command("explain", cluster.uuid, code=1).next_command
        self.assertIn("--teardown", words)
        plan = self.bare(*words, code=1).out
        self.assertNotEqual([], cluster.servers())
        whole = self.bare(*words, "--full", code=1).out
        for server in cluster.servers():
            self.assertIn(f"- delete server {server.id}", whole)
        done = self.bare(*shlex.split(plan.splitlines()[-1])[1:], code=0).out
        self.assert_cloud_is(before)
        for summed in (plan, done):
            self.assertLessEqual(len(summed.splitlines()), 35)
            self.assertIn("- delete 3 servers", summed)

    def test_anothers_port_keeps_the_network_and_the_finalizer(self):
        cloud, cluster = self.lab.cloud, self.furnished()
        network = cluster.network()
        port = cloud.add_port("own", "neighbour", network_id=network.id)
        self.without_provider(cluster)
        stopped = self.repair(cluster, *TEAR_DOWN, code=1)
        self.assertIn(port.id, stopped.details("refused"))
        (router,) = cloud.routers.values()
        self.assertEqual(1, len(cloud.interfaces(router)))
        self.assertEqual((network, []), (cluster.network(), cluster.servers()))
        (obj,) = cluster.objects("OpenStackCluster")
        self.assertNotEqual([], obj["metadata"]["finalizers"])

        cloud.delete_port(port)
        self.repair(cluster, *TEAR_DOWN, code=0)
        self.assertEqual((None, {}), (cluster.network(), cloud.routers))

    def test_what_the_user_supplied_stays(self):
        cloud, cluster = self.lab.cloud, self.furnished()
        network, (router,) = cluster.network(), cloud.routers.values()
        (name,) = cluster.names("OpenStackCluster")
        spec = {"network": {"id": network.id}, "router": {"id": router.id}}
        self.lab.kube.patch("OpenStackCluster", name, {"spec": spec})
        self.without_provider(cluster)
        self.repair(cluster, *TEAR_DOWN, code=0)
        self.assert_cluster_deleted(cluster)
        self.assertEqual(
            (network, 1, cloud.interfaces(router), {}, {}),
            (
                cluster.network(),
                len(cloud.subnets),
                list(cloud.ports.values()),
                cloud.balancers,
                cloud.security_groups,
            ),
        )

    def test_route_on_the_users_router_is_refused_with_its_way_out(self):
        cloud, cluster = self.lab.cloud, self.furnished()
        (router,) = cloud.routers.values()
        (name,) = cluster.names("OpenStackCluster")
        spec = {"router": {"id": router.id}}
        self.lab.kube.patch("OpenStackCluster", name, {"spec": spec})
        router.routes = [{"destination": "10.9.0.0/24", "nexthop": "10.0.0.9"}]
        self.without_provider(cluster)

        refused = self.repair(cluster, *TEAR_DOWN, code=1)
        self.assertIn("router remove route", refused.details("refused"))
        self.assertEqual([], refused.steps("failed"))
        router.routes = []
        self.repair(cluster, *TEAR_DOWN, code=0)

        self.assertEqual([router], list(cloud.routers.values()))
        self.assertIsNone(cluster.network())

    def test_nothing_goes_while_a_service_cannot_be_read(self):
        cloud, cluster = self.lab.cloud, self.furnished()
        self.without_provider(cluster)
        for server in cluster.servers():
            cloud.delete_server(server)
        before = clouds.contents(cloud)
        for path in ("/compute/", "/network/", "/load-balancer/", "/volume/"):
            cloud.faults.inject(503, path=f"{path}v.*/")
            self.repair(cluster, *TEAR_DOWN, code=1)
            cloud.faults.clear()
            self.assert_cloud_is(before)
            self.assertNotEqual([], cluster.objects("OpenStackCluster"))

    def test_living_cluster_is_not_touched(self):
        cluster = self.furnished()
        before = clouds.contents(self.lab.cloud), self.state(cluster)
        self.repair(cluster, *TEAR_DOWN, code=0)
        cluster.set_row(status="DELETE_FAILED")
        self.repair(cluster, *TEAR_DOWN, code=1)
        self.assertEqual(
            before, (clouds.contents(self.lab.cloud), self.state(cluster))
        )

    def test_node_group_takes_only_its_own(self):
        cloud, cluster = self.lab.cloud, self.furnished()
        cluster.hold("drain", GROUP)
        cluster.delete_group(GROUP)
        self.lab.run()
        before = clouds.contents(cloud)
        self.repair(cluster, GROUP, *TEAR_DOWN, "--skip-drain", code=0)
        self.assert_group_deleted(cluster)
        kept = [key for key in before if f"-{GROUP}" not in key[1]]
        self.assertEqual(
            sorted(key for key in kept if key[1] != "pod"),
            sorted(clouds.contents(cloud)),
        )


class AnyStateTest(TeardownTestCase):
    def break_at_random(self, dice, cluster):
        kube, cloud = self.lab.kube, self.lab.cloud
        cluster.delete()
        for _ in range(dice.randrange(8)):
            self.lab.controllers.step()
        for kind in dice.sample(base.TREE, dice.randrange(4)):
            # Without these, only a name would tie a server to the cluster.
            if kind in ("OpenStackMachine", "OpenStackServer"):
                for server in cluster.servers():
                    cloud.delete_server(server)
            for name in cluster.names(kind):
                kube.force_remove(kind, name)

    def killed_at(self, cluster, count):
        """Stop the command just after one of its writes."""
        writes, original = (
            itertools.count(1),
            common_applier.CommandApplier._write,
        )

        def do(applier, action):
            original(applier, action)
            if next(writes) == count:
                raise KeyboardInterrupt

        with mock.patch.object(common_applier.CommandApplier, "_write", do):
            self.repair(cluster, *TEAR_DOWN, code=(0, 130))

    def test_cloud_ends_as_it_was_however_often_it_is_killed(self):
        self.seed(stack_id="kube-other").add_balancer()
        for seed in range(20 if lanes.EXHAUSTIVE else 2):
            dice, stack = random.Random(seed), f"kube-{seed + 2:05d}"
            clouds.add_look_alikes(self.lab.cloud, stack)
            before = clouds.contents(self.lab.cloud)
            cluster = self.furnished()
            self.assertEqual(stack, cluster.stack_id)
            self.break_at_random(dice, cluster)
            for count in (*dice.choices(range(1, 12), k=4), None):
                if cluster.row() is not None:
                    self.killed_at(cluster, count)
            self.assertIsNone(cluster.row(), seed)
            self.assert_cloud_is(before)
