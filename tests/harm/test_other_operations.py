"""Creates, resizes and upgrades go as well as they do without the package."""

from lab.magnum import rows
from tests.functional.base import GROUP
from tests.functional.base import WORKER
from tests.harm import base
from tests.harm import outages


class OtherOperationsTest(base.HarmTestCase):
    def test_poll_without_the_cluster_object_fails_nothing(self):
        cluster = self.seed()
        cluster.resize(GROUP, 2)
        cluster.create_group("green")
        with outages.cluster_away(self.lab, cluster):
            self.lab.magnum.poll()
            records = cluster.row(), *map(cluster.group, (GROUP, "green"))
            self.assertEqual(
                ["UPDATE_IN_PROGRESS"] * 2 + ["CREATE_IN_PROGRESS"],
                [record.status for record in records],
            )
            self.assertRegex(cluster.row().status_reason or "", "missing")
        self.lab.run()
        self.assertEqual("UPDATE_COMPLETE", cluster.row().status)
        self.assertIsNone(cluster.row().status_reason)
        self.assertEqual("CREATE_COMPLETE", cluster.group("green").status)
        self.assertEqual(2, len(cluster.servers(GROUP)))
        self.assertNotIn(("update", "failure"), self.completions())

    def test_deleting_the_last_rolling_group_completes_the_upgrade(self):
        cluster = self.seed()
        cluster.hold("boot", GROUP)
        cluster.upgrade()
        self.lab.run()
        self.assertEqual("UPDATE_IN_PROGRESS", cluster.group(GROUP).status)
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assert_group_deleted(cluster)
        self.assertEqual(rows.NEXT_KUBE_TAG, cluster.row().coe_version)

    def test_old_failed_group_does_not_complete_an_unready_cluster(self):
        for change in (lambda c: c.resize(GROUP, 2), lambda c: c.upgrade()):
            cluster = self.seed()
            cluster.add_group_row("broken", status="CREATE_FAILED")
            self.backdate(cluster, "broken", hours=1)
            change(cluster)
            self.lab.controllers.settle()
            with outages.cluster_not_ready(self.lab, cluster):
                for _ in range(2):
                    self.lab.magnum.poll()
                    self.assertEqual(
                        "UPDATE_IN_PROGRESS", cluster.row().status
                    )
            self.lab.run()
            self.assertEqual("UPDATE_COMPLETE", cluster.row().status)
            version = cluster.object()["spec"]["topology"]["version"]
            self.assertEqual(version, cluster.row().coe_version)

    def test_upgrade_does_not_carry_out_an_expired_request(self):
        cluster = self.seed()
        cluster.set_group(GROUP, status="DELETE_IN_PROGRESS")
        self.age(cluster, days=30)
        cluster.upgrade()
        self.assertIn(GROUP, cluster.entries())
        self.lab.run()
        self.assert_group_alive(cluster)
        self.assert_group_alive(cluster, WORKER)
        self.assertNotIn("IN_PROGRESS", cluster.row().status)

    def test_server_group_that_an_admin_made_elsewhere_goes_too(self):
        cloud = self.lab.cloud
        admin = self.lab.magnum.context("operators", admin=True)
        cluster = self.seed(groups={})
        for name in (GROUP, "green"):
            cluster.create_group(name, context=admin)
        self.lab.run()
        namesakes = [
            cloud.add_server_group(f"{cluster.stack_id}-{name}", "another")
            for name in (GROUP, "green")
        ]

        def left():
            groups = cloud.server_groups.values()
            return [g.name for g in groups if g not in namesakes]

        cluster.delete_group(GROUP)
        self.lab.run()
        self.assert_group_deleted(cluster)
        self.assertNotIn(f"{cluster.stack_id}-{GROUP}", left())
        cluster.delete()
        self.lab.run()
        self.assertIsNone(cluster.row())
        self.assertEqual(namesakes, list(cloud.server_groups.values()))
