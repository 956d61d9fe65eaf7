"""The lab under exactly the roles in deploy/rbac.

The audit log shows that each role is least: all that it grants is asked for.
"""

import itertools
import urllib.request

import testtools

from lab import processes
from lab.scenarios import incidents
from tests.cli import base as cli
from tests.deploy import overlays
from tests.functional import base
from tests.functional import test_rotation

BASELINE = ("upstream", "upstream-autoscaler")
ADDED = ("driver", "repair")
BACKUP = "example.org/backup"
AUTOSCALED = {"auto_scaling_enabled": "true"}
NO_HEALING = {"auto_healing_enabled": "false"}


def roles(*names):
    return [r for n in names for r in overlays.documents(f"rbac/{n}.yaml")]


def rights(*names):
    return {
        right
        for role in roles(*names)
        for rule in role["rules"]
        for right in itertools.product(rule["verbs"], rule["resources"])
    }


class RolesTestCase(cli.CommandTestCase):
    def grant(self, *names):
        self.lab.kube.rights.bind_only(roles(*names))
        self.lab.kube.audit.clear()

    def assert_all_used(self, name):
        asked = set(self.lab.kube.audit.requests())
        self.assertEqual(set(), rights(name) - asked)

    def hold_bootstrap_config(self, cluster):
        """Returns what takes the finalizer off again."""
        (name,) = cluster.names("KubeadmConfig", base.GROUP)

        def set_finalizers(*names):
            patch = {"metadata": {"finalizers": list(names)}}
            self.lab.kube.patch("KubeadmConfig", name, patch)

        set_finalizers(BACKUP)
        return set_finalizers

    def live_a_whole_life(self, labels):
        cluster = self.lab.create_cluster(
            groups={base.GROUP: 2}, labels=labels
        )
        # An autoscaled group starts at its minimum, which is 0.
        cluster.autoscale(base.GROUP, 1)
        self.lab.run()
        cluster.resize(base.GROUP, 1, [cluster.servers(base.GROUP)[0].id])
        self.lab.run()
        self.assertEqual(1, len(cluster.servers(base.GROUP)))
        cluster.upgrade()
        self.lab.run()
        self.lab.magnum.poll_health()
        self.assertEqual("UPDATE_COMPLETE", cluster.row().status)
        return cluster


class TestFiles(testtools.TestCase):
    def test_no_role_repeats_another(self):
        granted = [rights(*BASELINE), *map(rights, ADDED)]
        for one, other in itertools.combinations(granted, 2):
            self.assertEqual(set(), one & other)


class TestUpstreamAlone(RolesTestCase):
    plugin = False

    def test_the_baseline_is_enough(self):
        self.grant(*BASELINE)
        cluster = self.live_a_whole_life(AUTOSCALED)
        cluster.delete()
        self.lab.run()
        self.assertIsNone(cluster.row())
        self.assertEqual([], cluster.servers())


class TestDriver(RolesTestCase):
    def resize_an_autoscaled_group(self, cluster):
        for count in (0, 1):
            named = [server.id for server in cluster.servers(base.GROUP)]
            cluster.resize(base.GROUP, count, named)
            self.lab.run()
            self.assertEqual(count, len(cluster.servers(base.GROUP)))

    def fail_and_try_again(self):
        cluster = self.seed(groups={})
        self.lab.cloud.without_hosts.add(cluster.project)
        cluster.create_group(base.GROUP)
        self.lab.run_for(minutes=21, every=21)
        self.assertEqual("CREATE_FAILED", cluster.group(base.GROUP).status)
        self.lab.cloud.without_hosts.clear()
        self.lab.run_for(minutes=9, every=9)
        self.assertEqual("CREATE_COMPLETE", cluster.group(base.GROUP).status)
        return cluster

    def replace_machines_without_a_node(self):
        cluster = self.seed(groups={}, labels=NO_HEALING)
        for group, request in (
            (base.WORKER, lambda: cluster.resize(base.WORKER, 2)),
            (base.MASTER, cluster.upgrade),
        ):
            mend = cluster.spoil_image(group)
            request()
            self.lab.run_for(minutes=22, every=11)
            mend()
            request()
            self.lab.run()
            self.assertEqual("UPDATE_COMPLETE", cluster.row().status)
        return cluster

    def rotate_the_credential(self, cluster):
        if test_rotation.HAS_THE_CALL:
            before = set(self.lab.cloud.credentials)
            cluster.rotate_credential(test_rotation.CREATOR, cluster.project)
            self.assertNotEqual(before, set(self.lab.cloud.credentials))

    def test_every_feature_of_the_conductor(self):
        self.grant(*BASELINE, "driver")
        others = [
            self.fail_and_try_again(),
            self.replace_machines_without_a_node(),
            self.seed(groups={}),
        ]
        cluster = self.live_a_whole_life(AUTOSCALED)
        self.resize_an_autoscaled_group(cluster)
        self.rotate_the_credential(cluster)
        free = self.hold_bootstrap_config(cluster)
        cluster.delete_group(base.GROUP)
        self.lab.run()
        self.assertEqual("unknown-finalizer", self.cause(cluster))
        free()
        self.lab.run()
        self.assert_group_deleted(cluster)
        # From four, their polls share one list of Clusters.
        for each in (cluster, *others):
            each.delete()
        self.lab.run()
        self.assert_cluster_deleted(cluster)
        self.assertEqual([], self.lab.kube.names("Deployment"))
        # The others tell of the operations that were made to stall.
        unexpected = [w for w in self.warnings() if ": Did " not in w]
        self.assertEqual([], unexpected)
        self.assert_all_used("driver")

    def test_under_the_baseline_alone_no_try_is_promised(self):
        self.grant("upstream")
        cluster = self.seed(groups={})
        self.lab.cloud.without_hosts.add(cluster.project)
        cluster.create_group(base.GROUP)
        self.lab.run_for(minutes=22, every=11)
        group = cluster.group(base.GROUP)
        self.assertEqual("CREATE_FAILED", group.status)
        self.assertIn("lacks the right to delete", group.status_reason)
        self.assertNotIn("tries again at", group.status_reason)

    def test_drain_timeout_is_set(self):
        self.grant("upstream", "driver")
        self.lab.magnum.configure(drain_timeout=600)
        cluster, _ = self.draining()
        (machine,) = cluster.objects("Machine", base.GROUP)
        self.assertIn(machine["spec"]["nodeDrainTimeout"], ("600s", "10m0s"))
        self.assertEqual([], self.warnings())

    def test_under_the_baseline_alone_a_group_goes_with_warnings(self):
        self.grant("upstream")
        cluster = self.seed()
        cluster.delete_group(base.GROUP)
        self.lab.run()
        self.assert_group_deleted(cluster)
        unrecorded, unread = self.warnings()
        self.assertIn("not recorded as a Kubernetes Event", unrecorded)
        self.assertIn("openstackservers", unread)


class TestCommand(RolesTestCase):
    def test_check_misses_no_right(self):
        self.grant("upstream", *ADDED)
        found = self.command("check", "-f", "json", code=0).json
        results = {r["result"] for r in found if "rights" in r["check"]}
        self.assertEqual({"ok"}, results, found)

    def test_check_asks_for_the_read_before_a_deletion(self):
        self.lab.kube.rights.forbid("configmaps", ["get"])
        found = self.command("check", "-f", "json", code=0).json
        (row,) = (r for r in found if r["check"] == "clean-up rights")
        self.assertIn("get configmaps", row["detail"])

    def test_idle_clusters_need_only_the_drivers_rights(self):
        self.grant("upstream", "driver")
        self.seed()
        found = self.command("check", "--clusters", "-f", "json", code=0)
        self.assertEqual([], found.json)

    def test_list_and_leftovers(self):
        self.grant("upstream", "driver")
        cluster = self.seed()
        cluster.hold("topology")
        cluster.delete_group(base.GROUP)
        self.lab.kube.audit.clear()
        listed = self.command("list", "-f", "json", code=0)
        self.assertEqual([cluster.uuid], [r["cluster"] for r in listed.json])
        left = self.command("leftovers", "-f", "json", code=0)
        self.assertEqual(([], "", ""), (left.json, left.err, listed.err))
        cluster.pause()
        done = self.repair(cluster, "--unpause", "--apply", code=0)
        self.assertNotIn("Event", " ".join(done.json["unrecorded"]))

    def test_watch_counts_a_blocked_drain(self):
        self.grant("upstream", "driver")
        self.draining()
        port = processes.free_port()
        argv = [cli.PROGRAM, "--config-file", self.lab.magnum.conf_path]
        argv += ["watch", f"--metrics-port={port}"]
        watch = self.useFixture(processes.Process(argv, self.folder / "log"))
        watch.wait_for_port(port)

        def counts():
            url = f"http://{processes.LOOPBACK}:{port}/metrics"
            direct = urllib.request.ProxyHandler({})
            with urllib.request.build_opener(direct).open(url) as answer:
                lines = answer.read().decode().splitlines()
            return [line for line in lines if "_operations{" in line]

        (count,) = watch.wait_until(counts, "a round")
        self.assertIn(f'cause="{self.budget}"', count)
        self.assertIn('operation="delete"', count)
        self.assertNotIn("WARNING", watch.tail())

    def test_repair_of_orphaned_machines(self):
        self.grant("upstream", "driver", "repair")
        cluster = incidents.parent_gone(self.lab).cluster
        self.lab.controllers.start()
        self.repair(cluster, "--delete-servers", *cli.NOW, code=0)
        self.lab.controllers.stop()
        self.assert_cluster_deleted(cluster)

    def test_repair_without_any_controller_uses_every_right(self):
        self.grant("upstream", "driver", "repair")
        held = self.seed()
        self.hold_bootstrap_config(held)
        held.delete_group(base.GROUP)
        self.lab.controllers.settle()
        cluster = self.seed(groups={})
        for server in cluster.servers():
            self.lab.cloud.delete_server(server)
        cluster.delete()
        self.lab.kube.force_remove("Cluster", cluster.stack_id)
        self.lab.kube.audit.clear()
        self.repair(held, "--remove-finalizer", BACKUP, "--apply", code=(0, 1))
        self.repair(cluster, "--teardown", "--apply", code=0)
        self.assert_cluster_deleted(cluster)
        self.assert_all_used("repair")
