"""The health that Magnum's health task saves."""

import re

from tests.functional.base import GROUP
from tests.functional.base import MASTER
from tests.functional.base import WORKER
from tests.harm import base


class HealthTest(base.HarmTestCase):
    def health(self, cluster):
        self.lab.magnum.poll_health()
        row = cluster.row()
        return row.health_status, row.health_status_reason

    def upstreams(self, cluster):
        self.lab.magnum.restart(plugin=False)
        found = self.health(cluster)
        self.lab.magnum.restart()
        return found

    def listed(self, *arguments, code):
        rows = self.command(*arguments, "-f", "json", code=code).json
        return [(row["cluster"], row["cause"]) for row in rows]

    def test_healthy_cluster_has_upstreams_keys(self):
        cluster = self.seed()
        status, reason = self.upstreams(cluster)
        cluster.set_row(health_status=None, health_status_reason=None)
        self.assertEqual("HEALTHY", status)
        self.assertEqual(
            (status, reason | {"api": "ok"}), self.health(cluster)
        )

    def test_silent_master_is_shown_everywhere_until_it_is_back(self):
        cluster = self.seed(name="shop")
        mend = cluster.break_node(MASTER, silent=True)
        reconnect = cluster.hold("unreachable")
        self.lab.run()
        status, reason = self.health(cluster)
        self.assertEqual(("UNHEALTHY", "nok"), (status, reason["api"]))
        self.assertEqual([], self.listed("list", "--all", code=0))
        self.lab.run_for(minutes=40, every=20)
        cause = self.health(cluster)[1]["cause"]
        ((uuid, code),) = self.listed("list", "--all", code=1)
        self.assertEqual(cluster.uuid, uuid)
        self.assertIn(f"[{code}]", cause)
        self.assertEqual(
            [(uuid, code)], self.listed("check", "--clusters", code=1)
        )
        metrics = self.watch_one_round("--read-only")
        (age,) = re.findall(
            rf'unhealthy_cluster_age_seconds.*"{uuid}".* (.*)', metrics
        )
        self.assertGreaterEqual(float(age), 40 * 60)
        mend()
        reconnect()
        self.lab.run()
        status, reason = self.health(cluster)
        self.assertEqual(("HEALTHY", "ok"), (status, reason["api"]))
        self.assertNotIn("cause", reason)

    def test_cluster_that_is_deleted_during_a_round_keeps_its_health(self):
        cluster = self.seed(groups={})
        before = self.health(cluster)
        (job,) = self.lab.magnum.health_jobs()
        cluster.delete()
        job()
        row = cluster.row()
        self.assertEqual(before, (row.health_status, row.health_status_reason))

    def test_unread_is_unknown(self):
        cluster = self.seed()
        for path in ("/clusters", "/machines", "/kubeadmcontrolplanes"):
            self.assertEqual("HEALTHY", self.health(cluster)[0])
            self.lab.kube.faults.inject(500, path=path)
            status, reason = self.health(cluster)
            self.assertEqual(("UNKNOWN", ["cause"]), (status, [*reason]))
            self.assertIn("[service-down]", reason["cause"])
            self.lab.kube.faults.clear()

    def test_round_shares_its_lists_and_writes_only_changes(self):
        clusters = [self.seed(groups={}) for _ in range(6)]
        clusters[0].break_node()
        self.lab.run()
        self.lab.magnum.poll_health()
        self.assertEqual(
            ["UNHEALTHY", *["HEALTHY"] * 5],
            [each.row().health_status for each in clusters],
        )
        saves = []
        self.patch(type(clusters[0].row()), "save", saves.append)
        writes = self.lab.magnum.db_writes
        self.lab.kube.faults.clear_log()
        jobs = self.lab.magnum.health_jobs()
        for job in jobs:
            if job.cluster.uuid != clusters[0].uuid:
                job()
        self.assertEqual(4, len(self.lab.kube.faults.requests))
        self.lab.magnum.poll_health()
        self.assertEqual(([], writes), (saves, self.lab.magnum.db_writes))

    def test_autoscaled_size_is_copied_without_a_new_time(self):
        cluster = self.seed(labels={"auto_scaling_enabled": "true"})
        self.backdate(cluster, WORKER, hours=1)
        before = cluster.group(WORKER).updated_at.replace(microsecond=0)
        for group in (WORKER, GROUP):
            cluster.autoscale(group, 2)
        cluster.set_group(GROUP, status="UPDATE_IN_PROGRESS")
        self.lab.magnum.poll_health()
        after = cluster.group(WORKER)
        self.assertEqual((2, before), (after.node_count, after.updated_at))
        self.assertEqual(1, cluster.group(GROUP).node_count)

    def test_ordinary_changes_are_unhealthy_only_where_upstream_says_so(self):
        cluster = self.seed(groups={GROUP: 2})
        seen = set()

        def has_node(machine):
            """Upstream's test of a Machine."""
            return self.lab.controllers.layout.is_true(machine, "NodeHealthy")

        for change in (
            lambda: cluster.resize(GROUP, 1),
            lambda: cluster.resize(WORKER, 2),
            cluster.upgrade,
        ):
            change()
            moved = True
            while moved:
                ours = self.health(cluster)[0]
                seen.add(ours)
                if ours != "HEALTHY":
                    self.assertFalse(
                        all(map(has_node, cluster.objects("Machine")))
                    )
                moved = self.lab.controllers.step()
            self.lab.run()
        self.assertEqual({"HEALTHY", "UNHEALTHY"}, seen)


class OldStyleTest(base.HarmTestCase):
    generation = "old"

    def test_unreachable_api_is_unhealthy(self):
        cluster = self.seed()
        cluster.hold("unreachable")
        self.lab.run()
        self.lab.magnum.poll_health()
        row = cluster.row()
        self.assertEqual("UNHEALTHY", row.health_status)
        self.assertEqual("nok", row.health_status_reason["api"])
        self.lab.pass_time(minutes=6)
        for command in (("explain", cluster.uuid), ("list", "--all")):
            shown = self.command(*command, code=1).out
            self.assertIn("control-plane-not-ready", shown)
