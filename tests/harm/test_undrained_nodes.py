"""No flag but --skip-drain stops the pods of a node that is not drained."""

import itertools

from tests.cli import base
from tests.functional.base import GROUP

HOOK = "pre-drain.delete.hook.machine.cluster.x-k8s.io/backup"


class UndrainedNodeTest(base.CommandTestCase):
    def held(self, what):
        cluster = self.seed()
        cluster.hold(what, GROUP)
        cluster.delete_group(GROUP)
        self.lab.run()
        (server,) = cluster.servers(GROUP)
        return cluster, server

    def assert_only_skipping_is_advised(self, what):
        cluster, server = self.held(what)
        plan = self.repair(cluster, "--older-than", "0", code=1)
        self.assertIn("--skip-drain", plan.details("refused"))
        self.assertNotIn("--delete-server", plan.out)
        flags = (
            ("--delete-servers",),
            ("--delete-server", server.id),
            ("--teardown",),
            ("--unpause",),
        )
        for first, second in itertools.combinations(flags, 2):
            done = self.repair(cluster, *first, *second, *base.NOW, code=1)
            self.assertIn("--skip-drain", done.details("refused"))
            self.assertEqual([server], cluster.servers(GROUP))
        self.repair(cluster, "--skip-drain", "--apply", code=0)
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_blocked_drain(self):
        self.assert_only_skipping_is_advised("drain")

    def test_attached_volumes(self):
        self.assert_only_skipping_is_advised("volume-detach")

    def test_repair_of_all_clusters(self):
        self.make_budgets_block()
        cluster, server = self.held("drain")
        self.command("repair", "--all", "--delete-servers", "--apply", code=1)
        self.assertEqual([server], cluster.servers(GROUP))

    def test_lifting_a_hook_does_not_skip_the_drain_after_it(self):
        cluster = self.seed()
        (machine,) = cluster.names("Machine", GROUP)
        self.lab.kube.annotate("Machine", machine, HOOK)
        cluster.hold("drain", GROUP)
        cluster.delete_group(GROUP)
        self.lab.run()
        flags = ("--lift-hook", "backup", "--delete-servers", "--teardown")
        self.repair(cluster, *flags, *base.NOW, code=1)
        self.assertEqual(1, len(cluster.servers(GROUP)))

    def test_machine_that_an_object_is_below(self):
        cluster, server = self.held("drain")
        (name,) = cluster.names("Machine", GROUP)
        entry = {"clouds": {"admin": self.cloud_entry(admin=True)}}
        clouds = self.saved_on_windows("clouds.yaml", entry)
        done = self.bare(
            *("repair", "--object", f"machine/{name}", "-n", "magnum-system"),
            *("--os-cloud", "admin", "--delete-servers", *base.NOW),
            code=1,
            OS_CLIENT_CONFIG_FILE=str(clouds),
        )
        self.assertIn("--skip-drain", done.out)
        self.assertEqual([server], cluster.servers(GROUP))

    def test_both_flags_delete_it(self):
        cluster, _ = self.held("drain")
        flags = ("--skip-drain", "--delete-servers")
        self.repair(cluster, *flags, *base.NOW, code=(0, 1))
        self.assertEqual([], cluster.servers(GROUP))
