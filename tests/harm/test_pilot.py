"""Only watching, a pilot of some projects, and the way back."""

import logging
import shlex

from lab.magnum import pristine
from magnum_cluster_api_fix.model import progress
from tests.functional.base import GROUP
from tests.harm import base

PILOT = "pilot"
PACKAGE = "magnum_cluster_api_fix"


class PilotTestCase(base.HarmTestCase):
    def records(self, cluster):
        found = {"cluster": cluster.row(), **cluster.groups()}
        return {
            name: (record.status, record.status_reason)
            for name, record in found.items()
            if record
        }

    def without_a_host(self, project=None):
        """Return a cluster whose new group has failed, and is tried again."""
        cluster = self.seed(groups={}, project=project)
        self.lab.cloud.without_hosts.add(cluster.project)
        cluster.create_group(GROUP)
        self.lab.run_for(minutes=25)
        self.assertEqual("CREATE_FAILED", cluster.group(GROUP).status)
        self.assertIn("[note:followed]", cluster.group(GROUP).status_reason)
        return cluster


class OnlyWatchTest(PilotTestCase):
    plugin = False

    def test_check_passes_and_nothing_promises_a_try(self):
        cluster = self.seed(groups={})
        self.lab.cloud.without_hosts.add(cluster.project)
        cluster.create_group(GROUP)
        self.lab.run()
        self.lab.pass_time(minutes=40)
        self.lab.kube.rights.forbid("clusters", ["delete"])
        self.assertEqual("warning", self.checked("plugin"))
        (row,) = self.command("list", "--all", "-f", "json", code=1).json
        self.assertEqual("no-capacity", row["cause"])
        shown = self.command("explain", cluster.uuid, code=1)
        self.assertIn("--retry", shown.next_command)
        self.assertNotIn("tries again", shown.out + row["next_step"])


class PilotTest(PilotTestCase):
    def life(self):
        """Return how each request leaves a cluster of another project."""
        cluster, seen = self.seed(), []

        def note(request):
            try:
                request()
            except Exception as error:
                seen.append(type(error).__name__)
            errors = self.lab.run(check=False)
            errors += self.lab.magnum.poll_health(check=False)
            health = cluster.row() and cluster.row().health_status_reason
            seen.append(
                (
                    {
                        n: (s, bool(r))
                        for n, (s, r) in self.records(cluster).items()
                    },
                    "cause" in (health or {}),
                    [type(error).__name__ for error in errors],
                )
            )

        if pristine.MAGNUM_VERSION >= (21, 0):
            note(lambda: cluster.rotate_credential(cluster.row().user_id))
        note(lambda: cluster.set_row(status="UPDATE_FAILED"))
        note(cluster.upgrade)
        note(lambda: cluster.update(2))
        note(lambda: cluster.create_group("bad", flavor_id="missing"))
        note(lambda: cluster.update_group("bad", max_node_count=3))
        note(lambda: cluster.group("bad").destroy())
        self.lab.cloud.without_hosts.add(cluster.project)
        note(lambda: cluster.resize(GROUP, 2))
        note(lambda: self.lab.pass_time(minutes=40))
        self.lab.cloud.without_hosts.clear()
        note(lambda: cluster.delete_group(GROUP))
        note(cluster.delete)
        self.assertIsNone(cluster.row())
        return seen

    def test_other_project_lives_as_with_upstream_alone(self):
        self.lab.magnum.restart(plugin=False)
        alone = self.life()
        self.lab.magnum.restart(plugin=True)
        self.lab.magnum.configure(projects=PILOT)
        self.assertEqual(alone, self.life())
        said = self.lab.magnum.logs.messages(name=PACKAGE)
        self.assertEqual(2, len(said), said)
        self.assertIn(f"these projects: {PILOT}.", said[1])

    def stuck_pair(self):
        pair = self.seed(project=PILOT), self.seed()
        for cluster in pair:
            cluster.add_group_row("empty", status="DELETE_FAILED")
        return pair

    def test_conductor_manages_the_pilot_and_the_command_sees_all(self):
        self.lab.magnum.configure(projects=PILOT)
        inside, outside = self.stuck_pair()
        listed = self.command("list", "-f", "json", code=1).json
        self.assertEqual(2, len(listed))
        rows = self.command("preview", "-f", "json", code=0).json
        self.assertEqual({inside.uuid}, {row["cluster"] for row in rows})
        before = self.records(outside)
        self.lab.magnum.poll_health()
        self.assertIsNone(inside.group("empty"))
        self.assertEqual(before, self.records(outside))

    def test_watch_repairs_only_the_pilot(self):
        self.lab.magnum.configure(projects=PILOT)
        inside, outside = self.stuck_pair()
        before = self.records(outside)
        metrics = self.watch_one_round("--repair", "--older-than", "0")
        self.assertIsNone(inside.group("empty"))
        self.assertEqual(before, self.records(outside))
        self.assertRegex(metrics, r'_operations\{.*"delete".*\} 1')

    def test_value_that_cannot_be_read_manages_nobody(self):
        self.lab.magnum.configure(projects=f"{PILOT}, *")
        pair = self.stuck_pair()
        self.lab.magnum.poll_health()
        for cluster in pair:
            self.assertIsNotNone(cluster.group("empty"))
        (line,) = self.lab.magnum.logs.messages(logging.ERROR, PACKAGE)
        self.assertIn("No project is managed.", line)

    def test_check_finds_a_name_and_a_misplaced_option(self):
        self.seed(project=PILOT)
        self.lab.magnum.configure(projects=PILOT)
        self.assertEqual("ok", self.checked("projects"))
        self.lab.cloud.identity.delete_project("shop")
        self.lab.magnum.configure(projects=f"{PILOT} shop", project=PILOT)
        self.lab.magnum.configure("DEFAULT", projects=PILOT)
        rows = self.command("check", "-f", "json", code=1).json
        said = {r["check"]: r["detail"] for r in rows if r["result"] != "ok"}
        self.assertEqual("No project has the ID shop.", said["projects"])
        self.assertIn("[cluster_api_fix] project in ", said["options"])
        self.assertIn("[DEFAULT] projects in ", said["options"])


class GoingBackTest(PilotTestCase):
    def stranded(self, *flags):
        shown = self.command("preview", *flags, "-f", "json", code=0)
        rows = [row for row in shown.json if row["when"] == "stranded"]
        return rows, shlex.split(shown.err.partition("run: ")[2])[1:]

    def test_failed_operation_is_left_to_upstream_which_completes_it(self):
        stays, cluster = self.without_a_host(PILOT), self.without_a_host()
        flags = ("--turn-off", "--project", cluster.project)
        rows, way_out = self.stranded(*flags)
        self.assertEqual([cluster.uuid] * 2, [row["cluster"] for row in rows])
        self.assertIn("still manage", self.command(*way_out, code=2).err)

        self.lab.magnum.configure(projects=PILOT)
        self.assertEqual(rows, self.stranded()[0])
        self.assertEqual("warning", self.checked("projects"))
        before = self.records(stays)
        self.command("repair", "--all", "--hand-back", "--apply", code=0)
        self.assertEqual(before, self.records(stays))
        after = self.records(cluster)
        self.assertEqual(("CREATE_IN_PROGRESS", None), after[GROUP])
        self.assertEqual(("UPDATE_IN_PROGRESS", None), after["cluster"])
        self.assertNotIn(progress.ANNOTATION, str(cluster.object()))
        self.assertEqual([], self.stranded(*flags)[0])

        # Upstream may now call it complete. The command still knows better.
        self.lab.run()
        listed = self.command(
            "list", "--all", *flags[1:], "-f", "json", code=1
        )
        self.assertEqual(["no-capacity"], [r["cause"] for r in listed.json])
        self.lab.cloud.without_hosts.clear()
        self.repair(cluster, GROUP, "--retry", "--apply", code=0)
        self.lab.run()
        self.assertEqual(
            ["ACTIVE"], [s.status for s in cluster.servers(GROUP)]
        )
        after = self.records(cluster)
        self.assertEqual(("CREATE_COMPLETE", None), after[GROUP])
        self.assertEqual(("UPDATE_COMPLETE", None), after["cluster"])

    def test_deletions_are_started_or_failed_and_upstream_ends_them(self):
        draining, lift = self.draining()
        group, whole, old = self.seed(), self.seed(), self.seed()
        self.lab.kube.faults.inject(500, path="cluster.x-k8s.io")
        whole.delete()
        for cluster in (group, old):
            cluster.delete_group(GROUP)
        self.age(old, days=2)
        self.lab.magnum.restart(plugin=False)
        rows, way_out = self.stranded("--turn-off")
        self.assertEqual(4, len({row["cluster"] for row in rows}))
        self.command(*way_out, code=1)
        self.assertEqual(rows, self.stranded("--turn-off")[0])

        self.lab.kube.faults.clear()
        self.command(*way_out, code=0)
        self.assertEqual([], self.stranded("--turn-off")[0])
        self.assertEqual(
            "If it does not finish, contact the operator.",
            self.reason(draining),
        )
        lift()
        self.lab.run(check=False)
        self.assert_group_deleted(draining)
        self.assert_group_deleted(group)
        self.assertIsNone(whole.row())
        self.assert_group_alive(old)
        self.assertEqual("DELETE_FAILED", old.group(GROUP).status)
        self.assertEqual("UPDATE_FAILED", old.row().status)
