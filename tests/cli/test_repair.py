"""Repairs in a Magnum cluster, and what they refuse."""

from lab.fake_controllers import meta
from lab.scenarios import incidents
from tests.cli import base
from tests.cli.base import NOW
from tests.functional.base import GROUP
from tests.functional.base import stamp

HOOK = "pre-drain.delete.hook.machine.cluster.x-k8s.io/backup"


class DefaultStepsTest(base.CommandTestCase):
    def test_never_provisioned(self):
        cluster = incidents.never_provisioned(self.lab).cluster
        before = self.state(cluster)
        young = self.repair(cluster, "--apply", code=1)
        self.assertIn("less than --older-than 30m", young.details("waiting"))
        plan = self.repair(cluster, "--older-than", "0", code=1)
        self.assertEqual(before, self.state(cluster))

        log = self.folder / "log"
        done = self.command(
            *("--log-file", log, "repair", cluster.uuid, *NOW, "-f", "json"),
            code=0,
        )
        self.assertEqual(plan.steps("planned"), done.steps("done"))
        kinds = [subject.split()[0] for _, subject in done.steps("done")]
        if self.lab.generation == "old":
            leaf_first = ["OpenStackMachine", "Machine"]
        else:
            leaf_first = ["OpenStackServer", "OpenStackMachine", "Machine"]
            leaf_first += ["MachineSet", "MachineDeployment"]
        self.assertEqual([*leaf_first, "node"], kinds)
        self.assert_group_deleted(cluster)
        self.assert_group_alive(cluster, "default-worker")
        self.assertIn("Removed finalizer 'machine.cluster", log.read_text())

    def test_dead_machines_ports_go_and_its_volume_is_reported(self):
        incident = incidents.cloud_refuses(self.lab)
        cluster, cloud = incident.cluster, self.lab.cloud
        (server,) = cluster.servers(GROUP)
        (port,) = (p for p in cloud.ports.values() if p.device_id == server.id)
        cloud.add_trunk(port.name, port_id=port.id)
        users = cloud.add_port(f"{server.name}-1", network_id=port.network_id)
        volume = cloud.add_volume(f"{server.name}-root")
        cloud.delete_server(server)
        result = self.repair(cluster, GROUP, *NOW, code=0)
        self.assert_group_deleted(cluster)
        self.assertNotIn(port.id, cloud.ports)
        self.assertIn(users.id, cloud.ports)
        self.assertIn(volume.id, cloud.volumes)
        self.assertIn(volume.id, result.details("done"))

    def network_held_by_a_dead_port(self):
        """With a provider that does not try again while the command runs."""
        cluster, cloud = self.seed(), self.lab.cloud
        model = next(p for p in cloud.ports.values() if p.name.endswith("-0"))
        port = cloud.add_port(
            f"{cluster.stack_id}-default-worker-x-0",
            description=model.description,
            network_id=model.network_id,
        )
        cluster.delete()
        self.lab.run()
        self.lab.controllers.disabled.add("OpenStackCluster")
        return cluster, port

    def test_a_freed_network_is_left_to_the_provider(self):
        cluster, port = self.network_held_by_a_dead_port()
        result = self.repair(cluster, *NOW, code=0)
        self.assertEqual([], result.steps("refused"))
        self.assertNotIn(port.id, self.lab.cloud.ports)
        self.lab.controllers.disabled.clear()
        self.lab.run()
        self.assertEqual((None, None), (cluster.row(), cluster.network()))

    def test_a_freed_network_is_not_left_to_a_refused_credential(self):
        cluster, port = self.network_held_by_a_dead_port()
        self.lab.cloud.credentials.clear()
        result = self.repair(cluster, *NOW, code=1)
        self.assertIn("--teardown", result.details("refused"))
        self.assertNotIn(port.id, self.lab.cloud.ports)

    def test_lost_request_is_redone_and_an_old_one_is_not(self):
        cluster = self.seed(groups={GROUP: 1, "old": 1})
        for group, reason in ((GROUP, stamp()), ("old", stamp(days=2))):
            cluster.set_group(
                group, status="DELETE_IN_PROGRESS", status_reason=reason
            )
        result = self.repair(cluster, "--delete-servers", *NOW, code=1)
        self.assertIn("Delete it again", result.details("refused"))
        self.assertEqual(1, len(cluster.servers(GROUP)))
        self.lab.controllers.settle()
        self.assertEqual([], cluster.servers(GROUP))
        self.assert_group_alive(cluster, "old")

    def test_machine_without_an_owner(self):
        cluster = self.seed()
        (name,) = cluster.names("OpenStackMachine", GROUP)
        (machine,) = cluster.names("Machine", GROUP)
        unowned = {"metadata": {"ownerReferences": None}}
        self.lab.kube.patch("OpenStackMachine", name, unowned)
        self.lab.kube.force_remove("Machine", machine)
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assertEqual("no-owner", self.cause(cluster))
        (server,) = cluster.servers(GROUP)
        self.repair(cluster, "--delete-servers", *NOW, code=1)
        self.assertEqual([server], cluster.servers(GROUP))
        self.repair(cluster, "--delete-server", server.id, *NOW, code=0)
        self.assert_group_deleted(cluster)

    def test_dead_machine_of_a_live_set_is_not_deleted_to_be_replaced(self):
        cluster = self.seed(groups={GROUP: 2})
        cluster.hold("topology")
        cluster.delete_group(GROUP)
        self.lab.run()
        self.lab.cloud.delete_server(cluster.servers(GROUP)[0])
        before = self.state(cluster)
        self.assertEqual([], self.repair(cluster, *NOW, code=1).steps("done"))
        self.assertEqual(before, self.state(cluster))

    def test_what_is_not_being_deleted_is_left_alone(self):
        cluster = self.seed()
        cluster.pause()
        before = self.state(cluster)
        flags = ("--unpause", "--skip-drain", "--delete-servers", *NOW)
        self.assertEqual(
            [], self.repair(cluster, *flags, code=0).json["steps"]
        )
        self.assertEqual(before, self.state(cluster))

    def test_nothing_is_released_unless_nova_confirms(self):
        cluster = incidents.never_provisioned(self.lab).cluster
        self.lab.cloud.forbid("servers:all_tenants")
        self.lab.magnum.configure(verify_servers=False)
        before = self.state(cluster)
        result = self.repair(cluster, *NOW, code=1)
        self.assertIn("Nova forbids", result.details("refused"))
        self.assertEqual(before, self.state(cluster))

    def test_server_that_bears_its_name_is_never_deleted_for_that(self):
        cluster = incidents.never_provisioned(self.lab).cluster
        (name,) = cluster.names("OpenStackMachine", GROUP)
        server = self.lab.cloud.add_server(name)
        before = self.state(cluster)
        self.repair(cluster, "--delete-servers", *NOW, code=1)
        self.assertEqual(before, self.state(cluster))
        self.assertIn(server.id, self.lab.cloud.servers)

    def test_takes_the_lock(self):
        self.lab.magnum.configure(lock_timeout=0)
        cluster = incidents.never_provisioned(self.lab).cluster
        self.take_lease(cluster)
        before = self.state(cluster)
        result = self.command("repair", cluster.uuid, *NOW, code=1)
        self.assert_one_line(result, "holds the lock")
        self.assertEqual(before, self.state(cluster))

    def test_can_be_run_again_after_a_failure_half_way(self):
        cluster = incidents.never_provisioned(self.lab).cluster
        self.lab.kube.faults.inject(500, method="PATCH", path="/machines/")
        first = self.repair(cluster, *NOW, code=1)
        self.assertEqual(1, len(first.steps("failed")))
        self.assertEqual([], cluster.objects("OpenStackMachine", GROUP))
        self.lab.kube.faults.clear()
        self.repair(cluster, *NOW, code=0)
        self.assert_group_deleted(cluster)


class FlagsTest(base.CommandTestCase):
    def test_parent_gone(self):
        cluster = incidents.parent_gone(self.lab).cluster
        before = self.state(cluster)
        refused = self.repair(cluster, *NOW, code=1)
        self.assertIn("add --delete-servers", refused.details("refused"))
        self.assertEqual(before, self.state(cluster))

        self.lab.controllers.start()
        done = self.repair(cluster, "--delete-servers", *NOW, code=0)
        self.lab.controllers.stop()
        self.assertNotIn(
            ("release", f"Cluster {cluster.stack_id}"), done.steps("done")
        )
        self.assert_cluster_deleted(cluster)

    def test_cluster_gone_first(self):
        cluster = incidents.parent_gone(self.lab, "Cluster").cluster
        ids = [w for s in cluster.servers() for w in ("--delete-server", s.id)]
        refused = self.repair(cluster, *ids, *NOW, code=1)
        self.assertEqual([], cluster.servers())
        self.assertIn("add --teardown", refused.details("refused"))
        self.repair(cluster, "--teardown", "--apply", code=0)
        self.assert_cluster_deleted(cluster)

    def test_unpause(self):
        cluster = incidents.paused_bastion(self.lab).cluster
        before = self.state(cluster)
        refused = self.repair(cluster, "--delete-servers", *NOW, code=1)
        self.assertIn("add --unpause", refused.details("refused"))
        self.assertEqual(before, self.state(cluster))
        self.repair(cluster, "--unpause", "--apply", code=0)
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_skip_drain(self):
        cluster = incidents.missing_deployment(self.lab).cluster
        self.repair(cluster, "--skip-drain", "--apply", code=0)
        (other,) = cluster.objects("Machine", "default-worker")
        self.assertEqual(
            [], [k for k in meta.annotations(other) if "drain" in k]
        )
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_lift_hook(self):
        cluster = self.seed()
        (name,) = cluster.names("Machine", GROUP)
        self.lab.kube.annotate("Machine", name, HOOK)
        cluster.delete_group(GROUP)
        self.lab.run()
        wrong = self.repair(cluster, "--lift-hook", "back", "--apply", code=1)
        self.assertIn(("lift-hook", "back"), wrong.steps("refused"))
        self.repair(cluster, "--lift-hook", "backup", "--apply", code=0)
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_locked_server_is_neither_unlocked_nor_deleted(self):
        cluster = incidents.cloud_refuses(self.lab).cluster
        before = self.state(cluster)
        result = self.repair(cluster, "--delete-servers", *NOW, code=1)
        self.assertIn("never unlocks", result.details("refused"))
        self.assertEqual(before, self.state(cluster))

    def test_refusal_is_retried(self):
        incident = incidents.cloud_refuses(self.lab)
        incident.lift()
        self.lab.cloud.faults.inject(409, method="DELETE", times=2)
        self.repair(incident.cluster, "--delete-servers", *NOW, code=0)
        self.assert_group_deleted(incident.cluster)

    def test_delete_server_takes_only_the_deletions_own(self):
        cluster = self.seed()
        cluster.delete_group(GROUP)
        self.strip(cluster, GROUP)
        (stray,) = cluster.servers(GROUP)
        (needed,) = cluster.servers("default-worker")
        foreign = self.lab.cloud.add_server(stray.name, "another")
        flags = [
            word
            for server in (stray, needed, foreign)
            for word in ("--delete-server", server.id)
        ]
        result = self.repair(cluster, *flags, "--apply", code=0)
        self.assertEqual(2, len(result.steps("refused")))
        self.assert_group_deleted(cluster)
        self.assertLessEqual(
            {needed.id, foreign.id}, set(self.lab.cloud.servers)
        )

    def test_credential(self):
        cluster = self.seed()
        self.lab.kube.delete("Secret", f"{cluster.stack_id}-cloud-config")
        cluster.delete_group(GROUP)
        self.lab.run()
        entries = {"theirs": self.cloud_entry("another")}
        path = self.saved_on_windows("clouds.yaml", {"clouds": entries})
        before = self.state(cluster)
        wrong = self.repair(cluster, "--credential", path, "--apply", code=1)
        self.assertIn("is for project another", wrong.details("refused"))
        self.assertEqual(before, self.state(cluster))

        entries["ours"] = self.cloud_entry()
        self.saved_on_windows("clouds.yaml", {"clouds": entries})
        right = self.command(
            *("-vvv", "repair", cluster.uuid, "--credential", path, "--apply"),
            code=0,
        )
        secret = entries["ours"]["auth"]["application_credential_secret"]
        self.assertNotIn(secret, right.out + right.err)
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_abandon(self):
        cluster = self.seed()
        cluster.add_balancer()
        refused = self.repair(cluster, "--abandon", "--apply", code=1)
        self.assertIn("still in this management", refused.details("refused"))
        self.strip(cluster)
        before = self.possessions(cluster)
        self.repair(cluster, "--abandon", code=1)
        self.assertIsNotNone(cluster.row())
        done = self.repair(cluster, "--abandon", "--apply", code=0)
        self.assertEqual((None, {}), (cluster.row(), cluster.groups()))
        self.assertEqual(before, self.possessions(cluster))
        for server in cluster.servers():
            self.assertIn(server.id, " ".join(done.json["stays"]))
