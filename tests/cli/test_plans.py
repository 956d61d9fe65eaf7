"""A plan lists every write, and applying it does nothing else."""

import shlex
from unittest import mock

from lab.fake_cloud import state
from lab.scenarios import incidents
from magnum_cluster_api_fix.engine import apply
from tests.cli import base
from tests.cli import clouds
from tests.cli import test_leftovers
from tests.functional.base import GROUP
from tests.functional.base import stamp

HOOK = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup"

TEAR_DOWN_ALL = ("repair", "--all", "--teardown", "--skip-drain")


class BindingTest(test_leftovers.LeftoversTestCase):
    def line_of(self, *arguments):
        plan = self.command(*arguments, code=1).out
        return shlex.split(plan.splitlines()[-1])[1:]

    def stalled(self):
        cluster, _ = self.draining()
        self.age(cluster, hours=1)
        return cluster

    def test_all_takes_only_what_is_blocked_or_stalled(self):
        stalled = self.stalled()
        line = self.line_of(*TEAR_DOWN_ALL)
        healthy = self.seed(project="another")
        healthy.delete_group(GROUP)

        self.bare(*line, code=0)
        self.command(*TEAR_DOWN_ALL, "--apply", code=0)

        self.assertEqual(1, len(healthy.servers(GROUP)))
        self.assertEqual(
            (None, []), (stalled.group(GROUP), stalled.servers(GROUP))
        )

    def test_failed_read_does_not_make_a_deletion_stuck(self):
        healthy = self.seed()
        healthy.delete_group(GROUP)
        self.lab.kube.faults.inject(503, path="/openstackmachines$", times=3)
        result = self.command(*TEAR_DOWN_ALL, "--apply", code=1)
        self.assertIn(healthy.uuid, result.err)
        self.assertEqual(1, len(healthy.servers(GROUP)))

    def test_line_of_an_old_plan_does_nothing_and_prints_the_new_one(self):
        first = self.stalled()
        line = self.line_of(*TEAR_DOWN_ALL)
        second = self.stalled()
        before = clouds.contents(self.lab.cloud)

        refused = self.bare(*line, code=1)

        self.assertIn("plan has changed", refused.err)
        self.assertEqual(before, clouds.contents(self.lab.cloud))
        self.bare(*shlex.split(refused.out.splitlines()[-1])[1:], code=0)
        for cluster in (first, second):
            self.assertEqual([], cluster.servers(GROUP))

    def test_what_appears_while_a_plan_is_applied_stays(self):
        cloud, dead = self.lab.cloud, self.dropped()
        line = self.line_of(
            "leftovers", "--all", "--delete", "--older-than", "0"
        )
        late, original = [], apply.Applier.apply

        def racing(applier, step):
            late[:] = late or [clouds.add_services_group(cloud, dead)]
            return original(applier, step)

        with mock.patch.object(apply.Applier, "apply", racing):
            result = self.bare(*line, code=1)

        self.assertEqual(late, state.where(cloud.security_groups))
        self.assertIn("The plan that was shown does not", result.out)
        self.assertIsNone(dead.network())

    def test_fingerprint_needs_apply(self):
        for words in (("repair", "x"), ("leftovers", "--all", "--delete")):
            for fingerprint in ("0" * 16, ""):
                self.command(*words, "--plan", fingerprint, code=2)


class CompletePlanTest(base.CommandTestCase):
    def test_stranded_group_has_the_same_writes_in_both(self):
        cluster = self.seed()
        cluster.set_group(
            GROUP, status="DELETE_IN_PROGRESS", status_reason=stamp()
        )
        self.remove_entry(cluster)
        self.lab.controllers.settle()

        plan = self.repair(cluster, code=1).json
        self.assertEqual("CREATE_COMPLETE", cluster.row().status)
        flags = ("--plan", plan["fingerprint"], "--apply")
        done = self.repair(cluster, *flags, code=0).json

        planned, made = (
            [change for step in each["steps"] for change in step["changes"]]
            for each in (plan, done)
        )
        self.assertEqual(planned, made)
        for words in ("to UPDATE_IN_PROGRESS", "notification of UPDATE_COMP"):
            self.assertIn(words, " ".join(planned))
        self.assert_group_deleted(cluster)

    def test_text_names_every_volume_that_stays(self):
        cluster, metadata = self.seed(groups={}), {}
        metadata[clouds.CLAIM] = cluster.uuid
        volumes = [
            self.lab.cloud.add_volume(f"pvc-{n}", metadata=metadata)
            for n in range(100)
        ]
        cluster.delete()
        self.lab.controllers.settle()
        plan = self.command("repair", cluster.uuid, code=1).out
        self.assertEqual([], [v.name for v in volumes if v.id not in plan])

    def test_no_flag_deletes_a_server_past_a_hook(self):
        cluster = self.seed()
        (name,), (server,) = (
            cluster.names("Machine", GROUP),
            cluster.servers(GROUP),
        )
        self.lab.kube.annotate("Machine", name, HOOK)
        cluster.delete_group(GROUP)
        self.lab.run()
        before = self.state(cluster)
        for flags in (
            ["--teardown"],
            ["--delete-servers"],
            ["--delete-server", server.id],
        ):
            result = self.repair(cluster, *flags, *base.NOW, code=1)
            self.assertIn("--lift-hook", result.details("refused"))
            self.assertEqual(before, self.state(cluster))
        flags = ("--teardown", "--lift-hook", "backup", "--apply")
        self.repair(cluster, *flags, code=0)
        self.assert_group_deleted(cluster)

    def test_reading_creates_no_default_security_group(self):
        cluster = incidents.parent_gone(self.lab, "Cluster").cluster
        self.lab.cloud.keystone.delete_project(cluster.project)
        before = clouds.contents(self.lab.cloud)
        for words in (
            ["check"],
            ["list", "--all"],
            ["preview"],
            ["leftovers", "--project", cluster.project],
            ["explain", cluster.uuid],
            ["repair", cluster.uuid, "--teardown"],
        ):
            self.command(*words, code=(0, 1))
            self.assertEqual(before, clouds.contents(self.lab.cloud), words)
        self.repair(cluster, "--teardown", "--apply", code=0)
        self.assertEqual({}, self.lab.cloud.security_groups)
