"""``preview`` says what a restart with the package would do."""

from tests.cli import base
from tests.cli import clouds
from tests.functional.base import GROUP


class PreviewTest(base.CommandTestCase):
    plugin = False

    def preview(self, code=0):
        return self.command("preview", "-f", "json", code=code)

    def test_nothing_to_do(self):
        self.seed()
        self.assertEqual([], self.preview().json)

    def test_it_names_the_machines_that_tries_would_replace(self):
        clusters, names = [self.seed(groups={}) for _ in range(3)], []
        self.lab.cloud.without_hosts.add(self.lab.cloud.project)
        for cluster, minutes in zip(
            clusters, (90 * 24 * 60, 60, 0), strict=True
        ):
            cluster.create_group(GROUP)
            self.lab.controllers.settle()
            names += cluster.names("Machine", GROUP)
            self.lab.pass_time(minutes=minutes)
        tries = {
            row["change"]: row["when"]
            for row in self.preview().json
            if row["action"] == "retry"
        }
        self.assertEqual(
            {
                f"delete Machine {names[1]}": "next poll",
                f"delete Machine {names[2]}": "at the next try",
            },
            tries,
        )

    def test_it_names_all_that_the_first_polls_delete(self):
        cloud, cluster = self.lab.cloud, self.seed()
        cluster.add_balancer(vip_network_id="")
        clouds.add_services_group(cloud, cluster)
        self.lab.kube.delete("Cluster", cluster.stack_id)
        self.lab.controllers.settle()
        cluster.set_row(status="DELETE_FAILED")
        before, state = clouds.contents(cloud), self.state(cluster)
        writes = self.lab.magnum.db_writes
        self.lab.kube.audit.clear()

        said = " ".join(row["change"] for row in self.preview().json)
        self.assertEqual(
            (before, state, writes, {"get", "list"}),
            (
                clouds.contents(cloud),
                self.state(cluster),
                self.lab.magnum.db_writes,
                {verb for verb, _ in self.lab.kube.audit.requests()},
            ),
        )
        self.assertIn("destroy the record of", said)

        self.lab.magnum.restart(plugin=True)
        cluster.set_row(status="DELETE_IN_PROGRESS")
        self.lab.run()
        self.assert_cluster_deleted(cluster)
        gone = before.keys() - clouds.contents(cloud).keys()
        self.assertLessEqual(
            {"balancers", "floating_ips", "credentials", "security_groups"},
            {table for table, _, _ in gone},
        )
        for table, name, id_ in gone:
            if table != "ports":
                self.assertIn(id_, said, (table, name))

    def test_old_request_is_only_failed(self):
        cluster = self.seed()
        cluster.set_group(GROUP, status="DELETE_IN_PROGRESS")
        changes = [row["change"] for row in self.preview().json]
        self.assertIn(f"set node group {GROUP} to DELETE_FAILED", changes)
        self.assertEqual([], [c for c in changes if c.startswith("remove")])

    def test_summary_comes_first_and_filters_choose_clusters(self):
        zebra, ant = (
            self.seed(name="zebra"),
            self.seed(name="ant", project="b"),
        )
        for cluster in (zebra, ant):
            cluster.set_group(GROUP, status="DELETE_IN_PROGRESS")
        lines = self.command("preview", code=0).out.splitlines()
        for cluster, line in zip((ant, zebra), lines[3:5], strict=True):
            self.assertRegex(
                line, f"{cluster.name} .*{cluster.uuid}.* request-lapsed "
            )
        for filters, expected in (
            (("--project", "b"), {"ant"}),
            (("--cause", "request-lapsed"), {"ant", "zebra"}),
            (("--cause", "paused"), set()),
            (("--older-than", "1d"), set()),
        ):
            rows = self.command("preview", *filters, "-f", "json", code=0).json
            self.assertEqual(expected, {row["cluster_name"] for row in rows})

    def test_unread_service_is_reported(self):
        cluster = self.seed()
        cluster.set_row(status="DELETE_IN_PROGRESS")
        self.lab.kube.delete("Cluster", cluster.stack_id)
        self.lab.cloud.faults.inject(503, path="/loadbalancers")
        self.assertIn("Octavia", self.preview(code=1).err)
