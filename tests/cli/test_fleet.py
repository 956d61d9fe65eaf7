"""The command as an operator with many clusters uses it."""

import shlex

from lab.scenarios import incidents
from tests.cli import base
from tests.functional.base import GROUP


class FleetTest(base.CommandTestCase):
    def paused(self, **arguments):
        cluster = self.seed(**arguments)
        cluster.pause()
        cluster.delete_group(GROUP)
        return cluster

    def test_list_filters(self):
        self.make_budgets_block()
        budget, _ = self.draining(name="shop")
        paused = self.paused(project="another")
        self.age(paused, minutes=100)
        for flags, expected in (
            (("--project", "another"), paused),
            (("--cause", "drain-blocked"), budget),
            (("--actor", "tenant"), budget),
            (("--older-than", "1h30m"), paused),
        ):
            rows = self.command("list", *flags, "-f", "json", code=1).json
            self.assertEqual([expected.uuid], [r["cluster"] for r in rows])
        paused.delete()
        table = self.command("list", code=1).out
        self.assertRegex(table, r"shop .* tenant")
        self.assertNotIn("None", table)

    def test_failed_request_keeps_its_age(self):
        cluster = self.seed()
        cluster.set_row(status="UPDATE_IN_PROGRESS")
        cluster.set_group(GROUP, status="DELETE_IN_PROGRESS")
        self.age(cluster, days=30)
        self.lab.run()
        (row,) = self.command("list", "-f", "json", code=1).json
        self.assertEqual(("DELETE_FAILED", "30d"), (row["status"], row["age"]))

    def test_list_waits_for_a_hanging_nova_once(self):
        for _ in range(5):
            self.draining()
        self.lab.magnum.configure(openstack_timeout=1)
        faults = self.lab.cloud.faults
        faults.inject("hang", path="/compute/")
        self.assertIn("Nova is unavailable", self.command("list", code=1).err)
        self.assertEqual(1, sum(r.fault == "hang" for r in faults.requests))

    def test_repair_all_goes_on_past_a_cluster_that_fails(self):
        locked, free, other = (
            self.paused(project=project) for project in ("a", "a", "b")
        )
        self.take_lease(locked)
        self.lab.magnum.configure(lock_timeout=0)
        flags = ("repair", "--all", "--project", "a", "--unpause")
        plan = self.command(*flags, code=1).out
        self.assertEqual(2, plan.count("planned: unpause"))
        words = shlex.split(plan.splitlines()[-1])[1:]
        self.assertIn(locked.uuid, self.bare(*words, code=1).err)
        self.assertEqual(
            [True, None, True],
            [c.object()["spec"].get("paused") for c in (locked, free, other)],
        )

    def test_explain_folds_and_finds_by_server(self):
        self.make_budgets_block()
        cluster, _ = self.draining(groups={GROUP: 25})
        server = cluster.servers(GROUP)[-1]
        for name in (server.id, server.name):
            folded = self.command("explain", name, code=1).out
            self.assertIn("24 more like this", folded)
            self.assertLessEqual(len(folded.splitlines()), 30)
        full = self.command("explain", cluster.uuid, "--full", code=1).out
        for each in cluster.servers(GROUP):
            self.assertIn(each.id, full)

    def test_wait_follows_a_repair_to_its_end(self):
        cluster = incidents.blocked_drain(self.lab).cluster
        flags = ("repair", cluster.uuid, "--skip-drain", "--apply", "--wait")
        waited = self.command(*flags, "1s", code=1).out
        self.assertEqual(1, waited.count("skip-drain Machine"))
        self.assertIn("Waiting for node group", waited)
        self.assertNotEqual([], cluster.servers(GROUP))
        self.lab.controllers.start()
        self.assertIn("Finished.", self.command(*flags, code=0).out)
        self.lab.controllers.stop()
        self.assert_group_deleted(cluster)

    def test_next_command_does_not_only_wait(self):
        cluster = incidents.never_provisioned(self.lab).cluster
        _, *words = self.command("explain", cluster.uuid, code=1).next_command
        self.assertIn("--older-than", words)
        self.bare(*words, "--apply", code=0)
        self.assert_group_deleted(cluster)
