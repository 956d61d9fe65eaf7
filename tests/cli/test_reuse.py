"""What has been put to another use, or lives elsewhere, is not deleted."""

from unittest import mock

from lab.fake_cloud import records
from lab.fake_cloud import state
from magnum_cluster_api_fix.engine import apply
from tests.cli import clouds
from tests.cli import test_leftovers
from tests.cli import test_teardown
from tests.cli.test_leftovers import DELETE
from tests.cli.test_teardown import TEAR_DOWN
from tests.functional.base import GROUP


class ReuseTestCase(test_leftovers.LeftoversTestCase):
    def setUp(self):
        super().setUp()
        self.cloud = self.lab.cloud

    def assert_still_there(self, *kept):
        ids = {key[2] for key in clouds.contents(self.cloud)}
        self.assertEqual([], [each for each in kept if each.id not in ids])
        going = state.where(
            self.cloud.balancers, provisioning_status="PENDING_DELETE"
        )
        self.assertEqual([], [each for each in kept if each in going])

    def address_of(self, balancer):
        (found,) = state.where(
            self.cloud.floating_ips, port_id=balancer.vip_port_id
        )
        return found

    def service_of(self, cluster):
        name = f"kube_service_{cluster.uuid}_default_web"
        (found,) = state.where(self.cloud.balancers, name=name)
        return found

    def machine_ports(self, cluster):
        ports = self.cloud.ports.values()
        return [p for p in ports if p.name.startswith(cluster.stack_id)]

    def add_foreign_cluster(self, network, *nodes):
        """Return the load balancer and address of a cluster that lives."""
        uuid = records.new_id()
        purpose = f"Kubernetes external service a/b from cluster {uuid}"
        balancer = self.cloud.add_balancer(
            f"kube_service_{uuid}_a_b",
            description=purpose,
            vip_network_id=network.id,
        )
        servers = [
            clouds.add_running_server(self.cloud, n, network)[0] for n in nodes
        ]
        clouds.add_backends(self.cloud, balancer, servers)
        return balancer, self.cloud.add_floating_ip(
            description=f"Floating IP for {purpose}",
            port_id=balancer.vip_port_id,
        )


class LeftoversTest(ReuseTestCase):
    def test_reused_resources_stay_and_the_plan_says_why(self):
        cloud, cluster = self.cloud, self.dropped()
        vip, forwarded, free = self.machine_ports(cluster)
        own = cloud.add_balancer("own", vip_port_id=vip.id)
        forwarding = self.address_of(service := self.service_of(cluster))
        forwarding.port_id = None
        forwarding.port_forwardings = [
            {
                "internal_port_id": forwarded.id,
                "internal_ip_address": forwarded.fixed_ips[0]["ip_address"],
            }
        ]
        api = clouds.api_balancer(cloud, cluster)
        listener = cloud.add_balancer_part(api, "listener", "ssh")
        original, *_ = cloud.volumes.values()
        restored = cloud.restore_backup(original)
        cloud.delete_volume(original)
        address = self.address_of(api)

        result = self.leftovers("--all", "--delete-addresses", *DELETE, code=1)

        self.assert_still_there(
            vip, forwarded, forwarding, api, address, restored, own
        )
        self.assertEqual([restored], state.where(cloud.volumes))
        self.assertNotIn(free.id, cloud.ports)
        self.assertNotIn(service.id, cloud.balancers)
        for words in (own.id, listener.id, "port forwardings", "a backup"):
            self.assertIn(words, result.details("waiting"))

    def test_volume_in_a_group_stays_and_no_step_fails(self):
        cloud, cluster = self.cloud, self.dropped()
        grouped, *_ = cloud.volumes.values()
        grouped.group_id = records.new_id()
        _, snapshot = clouds.add_claim(cloud, cluster)
        snapshot.group_snapshot_id = records.new_id()

        result = self.leftovers(
            cluster.uuid, "--delete-volumes", *DELETE, code=(0, 1)
        )

        self.assertEqual([], result.steps("failed"))
        self.assert_still_there(grouped, snapshot)
        for words in ("volume group", "group's snapshot"):
            self.assertIn(words, result.details("waiting"))

    def test_cluster_of_another_magnum_keeps_its_load_balancer(self):
        network = self.cloud.add_network("private")
        self.cloud.add_subnet("private", network_id=network.id)
        kept = self.add_foreign_cluster(network, "prod-h3kq7w2mzx4a-node-0")
        dead = self.dropped(project="another")
        result = self.leftovers("--all", *DELETE, code=1)
        self.assert_still_there(*kept)
        self.assertIn("may run elsewhere", result.details("refused"))
        self.assertIsNone(dead.network())

    def test_sharing_a_network_does_not_make_two_clusters_one(self):
        dead = self.dropped()
        kept = self.add_foreign_cluster(dead.network(), "kube-bbbbb-x7k2p")
        own = self.service_of(dead)
        for name in (dead.uuid, dead.stack_id):
            self.leftovers(name, *DELETE, code=1)
            self.assert_still_there(*kept, dead.network())
        self.assertNotIn(own.id, self.cloud.balancers)

    def test_load_balancer_of_nodes_that_have_gone_is_deleted(self):
        cloud, cluster = self.cloud, self.dropped(servers_run=True)
        for balancer in cloud.balancers.values():
            clouds.add_backends(cloud, balancer, cluster.servers())
        for server in cluster.servers():
            cloud.delete_server(server)
        # Now only its members tie the UUID to the stack_id.
        for name in cluster.names("Secret"):
            self.lab.kube.delete("Secret", name)
        # The same address, on another network.
        self.seed()
        self.leftovers(cluster.uuid, *DELETE, code=0)
        self.assertEqual((None, 1), (cluster.network(), len(cloud.balancers)))

    def test_address_and_credential_need_their_flags(self):
        cloud, cluster = self.cloud, self.dropped()
        kept = self.address_of(self.service_of(cluster))
        kept.port_id, kept.floating_ip_address = None, "203.0.113.77"
        (credential,) = cloud.credentials.values()
        self.assertIn("203.0.113.77", self.command("leftovers", code=1).out)
        self.leftovers("--all", "--delete-credentials", *DELETE, code=2)

        result = self.leftovers(cluster.uuid, *DELETE, code=0)

        self.assert_still_there(kept, credential)
        self.assertIn("203.0.113.77", " ".join(result.json["stays"]))
        self.leftovers(cluster.uuid, "--delete-addresses", *DELETE, code=0)
        self.assertEqual({}, cloud.floating_ips)
        self.assert_still_there(credential)
        self.leftovers(cluster.uuid, "--delete-credentials", *DELETE, code=0)
        self.assertEqual({}, cloud.credentials)

    def test_what_comes_into_use_after_the_search_stays(self):
        cloud, cluster = self.cloud, self.dropped()
        network = cluster.network()
        address = self.address_of(self.service_of(cluster))
        address.port_id = None
        api = clouds.api_balancer(cloud, cluster)
        pool = clouds.add_backends(cloud, api, [])
        api_address = self.address_of(api)
        port, *_ = self.machine_ports(cluster)
        volume, *_ = cloud.volumes.values()
        _, group = cloud.security_groups.values()

        def use_the_address_and_the_load_balancer():
            _, live = clouds.add_running_server(cloud, "pet", network)
            address.port_id = live.id
            clouds.add_member(cloud, api, pool, "", live)

        def refer_to_the_group():
            rules = [{"remote_group_id": group.id}]
            cloud.add_security_group("own", security_group_rules=rules)

        # Each comes after the search that precedes its level of the plan.
        races = {
            "floating IP": use_the_address_and_the_load_balancer,
            volume.id: lambda: volume.metadata.update(owner="me"),
            port.id: lambda: cloud.add_floating_ip(port_id=port.id),
            group.id: refer_to_the_group,
        }
        original = apply.Applier.apply

        def racing(applier, step):
            for key in [key for key in races if key in step.subject]:
                races.pop(key)()
            return original(applier, step)

        with mock.patch.object(apply.Applier, "apply", racing):
            self.leftovers("--all", "--delete-addresses", *DELETE, code=1)

        self.assertEqual({}, races)
        self.assert_still_there(address, api, api_address, volume, port, group)

    def test_only_neutron_itself_can_say_that_it_has_no_trunks(self):
        cloud, cluster = self.cloud, self.dropped()
        before = clouds.contents(cloud)
        cloud.faults.inject(404, path="/trunks", plain=True)
        self.leftovers(cluster.uuid, *DELETE, code=1)
        self.assertEqual(before, clouds.contents(cloud))
        cloud.faults.clear()
        cloud.has_trunks = False
        self.leftovers(cluster.uuid, *DELETE, code=0)
        self.assertEqual({}, cloud.ports)


class OrdinaryDeletionTest(ReuseTestCase):
    def test_only_the_load_balancer_that_serves_it_alone_goes(self):
        cloud, cluster = self.cloud, self.seed()
        own, shared = (cluster.add_balancer(f"default/{n}") for n in "ab")
        clouds.add_backends(cloud, own, cluster.servers())
        pool = clouds.add_backends(cloud, shared, cluster.servers())
        network = cloud.add_network("private")
        cloud.add_subnet("private", network_id=network.id)
        _, port = clouds.add_running_server(cloud, "pet", network)
        member = clouds.add_member(cloud, shared, pool, "", port)
        address = self.address_of(shared)

        cluster.delete()
        self.assertEqual("PENDING_DELETE", own.provisioning_status)
        self.lab.run()
        self.pass_time(minutes=6)
        self.lab.run()

        self.assert_still_there(shared, address)
        self.assertEqual("port-in-use", self.cause(cluster, None))
        self.assertIn(shared.id, self.reason(cluster, None))
        del cloud.balancer_parts[member.id]
        self.pass_time(minutes=6)
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_users_subnet_on_the_router_is_named_as_a_port_in_use(self):
        cloud, cluster = self.cloud, self.seed()
        (router,) = cloud.routers.values()
        own = cloud.add_subnet("own", network_id=cloud.add_network("own").id)
        port = cloud.add_router_interface(router, own)
        cluster.delete()
        self.lab.run()
        self.assertEqual("port-in-use", self.cause(cluster, None))
        self.assertIn(port.id, self.reason(cluster, None))

    def test_security_group_that_a_users_rule_names_stays(self):
        cloud, cluster = self.cloud, self.seed()
        group = clouds.add_services_group(cloud, cluster)
        rules = [{"remote_group_id": group.id}]
        own = cloud.add_security_group("own", security_group_rules=rules)
        cluster.delete()
        self.lab.run()
        self.assertIsNone(cluster.row())
        self.assertEqual(rules, own.security_group_rules)
        self.assertIn(group.id, " ".join(self.warnings()))

    def test_secret_of_another_cluster_stays_and_an_unread_one_waits(self):
        kube, cluster = self.lab.kube, self.seed()
        name = f"{cluster.stack_id}-cloud-config"
        cluster.delete()
        self.lab.controllers.settle()
        kube.create("Secret", {"metadata": {"name": f"{cluster.stack_id}-sa"}})
        labels = {"cluster-uuid": records.new_id()}
        kube.patch("Secret", name, {"metadata": {"labels": labels}})
        kube.faults.inject(503, method="GET", path=f"/secrets/{name}")
        self.lab.run()
        self.assertEqual("service-down", self.cause(cluster, None))
        kube.faults.clear()
        self.lab.run()
        self.assertIsNone(cluster.row())
        for kept in (name, f"{cluster.stack_id}-sa"):
            self.assertIsNotNone(kube.get("Secret", kept))


class TeardownTest(ReuseTestCase, test_teardown.TeardownTestCase):
    def test_plan_refuses_what_the_cloud_would_and_each_way_out_works(self):
        cloud, before = self.cloud, clouds.contents(self.cloud)
        cluster = self.furnished()
        (router,) = cloud.routers.values()
        router.routes = [{"destination": "10.9.0.0/24", "nexthop": "10.0.0.9"}]
        saved, stuck, _ = cloud.volumes.values()
        snapshot = cloud.add_snapshot("mine", volume_id=saved.id)
        stuck.server_id, stuck.status = None, "creating"
        self.without_provider(cluster)

        plan = self.repair(cluster, "--teardown", code=1)
        cloud.faults.clear_log()
        done = self.repair(cluster, *TEAR_DOWN, code=1)

        for result in (plan, done):
            for words in (
                f"openstack router set --no-route {router.id}",
                f"openstack volume set --state error {stuck.id}",
                snapshot.id,
            ):
                self.assertIn(words, result.details("refused"))
        self.assertEqual([], done.steps("failed"))
        self.assertEqual(1, len(cloud.interfaces(router)))
        router.routes, stuck.status = [], "error"
        cloud.delete_snapshot(snapshot)
        self.repair(cluster, *TEAR_DOWN, code=0)
        self.assert_cloud_is(before)

    def test_octavias_own_ports_hold_nothing_up(self):
        before, cluster = clouds.contents(self.cloud), self.furnished()
        for ovn in (False, True):
            balancer = cluster.add_balancer(f"a/{ovn}", vip_network_id="")
            self.cloud.add_helper_port(balancer, cluster.network(), ovn)
        cluster.delete()
        self.lab.kube.force_remove("Cluster", cluster.stack_id)
        # As if the conductor had not got to them.
        for balancer in self.cloud.balancers.values():
            balancer.provisioning_status = "ACTIVE"
        plan = self.repair(cluster, "--teardown", code=1)
        self.assertEqual([], plan.steps("refused"))
        self.repair(cluster, *TEAR_DOWN, code=0)
        self.assert_cloud_is(before)

    def test_what_was_changed_or_kept_stays_and_the_rest_finishes(self):
        cloud, cluster = self.cloud, self.furnished()
        restored = cloud.restore_backup(next(iter(cloud.volumes.values())))
        address = self.address_of(clouds.api_balancer(cloud, cluster))
        address.port_id = None
        network = cluster.network()
        network.shared = True
        self.without_provider(cluster)

        plan = self.repair(cluster, "--teardown", code=1)
        done = self.repair(cluster, *TEAR_DOWN, code=0)

        self.assertIsNone(cluster.row())
        stays = " ".join(done.json["stays"])
        for kept in (restored, address, network, *cloud.routers.values()):
            self.assert_still_there(kept)
            self.assertIn(kept.id, stays)
        for result in (plan, done):
            for why in ("backup", "shared", "add --delete-addresses"):
                self.assertIn(why, result.details("waiting"))
        self.assertEqual({}, cloud.balancers)

    def test_many_gone_servers_are_listed_and_the_others_asked_for(self):
        cloud, cluster = self.cloud, self.seed(groups={GROUP: 15})
        self.lab.controllers.take_down("provider")
        cluster.delete_group(GROUP)
        self.lab.controllers.settle()
        renamed, soft, archived, *deleted = cluster.servers(GROUP)
        renamed.name, soft.status = "mine", "SOFT_DELETED"
        for server in (archived, *deleted):
            cloud.delete_server(server)
        del cloud.deleted_servers[archived.id]

        def plan():
            cloud.faults.clear_log()
            result = self.repair(cluster, GROUP, "--older-than", "0", code=1)
            asked = {r.path.split("/")[-1] for r in cloud.faults.requests}
            return result.json["steps"], asked & {s.id for s in deleted}

        steps, asked = plan()
        cloud.faults.inject(403, query="deleted=true")
        without_list, asked_then = plan()

        self.assertEqual((0, len(deleted)), (len(asked), len(asked_then)))
        self.assertEqual(without_list, steps)
        released = [
            step
            for step in steps
            if (step["action"], step["state"]) == ("release", "planned")
            and step["subject"].startswith("Machine ")
        ]
        self.assertEqual(1 + len(deleted), len(released))

    def test_soft_deleted_server_is_named_with_its_way_out(self):
        cloud, cluster = self.cloud, self.furnished()
        (server,) = cluster.servers(GROUP)
        cloud.soft_delete = True
        cluster.delete_group(GROUP)
        self.lab.run()
        way_out = f"openstack server delete --force {server.id}"

        shown = self.command("explain", cluster.uuid, "-f", "json", code=1)
        result = self.repair(cluster, GROUP, *TEAR_DOWN, code=1)

        self.assertEqual(way_out, shown.json["deletions"][0]["next_command"])
        self.assertIn(way_out, result.details("refused"))
        self.assertEqual(1, len(state.where(cloud.ports, device_id=server.id)))
        cloud.soft_delete = False
        cloud.delete_server(server)
        self.repair(cluster, GROUP, *TEAR_DOWN, code=0)
        self.assert_group_deleted(cluster)
