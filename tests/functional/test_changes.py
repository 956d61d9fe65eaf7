"""Creates, resizes and upgrades say why they wait."""

import re

from magnum_cluster_api_fix.model import stamp
from tests.functional import base
from tests.functional.base import GROUP
from tests.functional.base import MASTER
from tests.functional.base import WORKER


class ChangesTestCase(base.DeletionTestCase):
    def said(self, cluster, group=None):
        """Return a record's status and the first code in its reason."""
        row = cluster.group(group) if group else cluster.row()
        self.assertIsNone(stamp.parse(row.status_reason))
        found = re.search(r"\[([a-z-]+)\]", row.status_reason or "")
        return row.status, found[1] if found else row.status_reason

    def assert_ends(self, cluster):
        self.lab.run()
        for row in (cluster.row(), *cluster.groups().values()):
            self.assertRegex(row.status, "_COMPLETE$")
            self.assertIsNone(row.status_reason)

    def assert_steady(self):
        writes = self.lab.magnum.db_writes
        self.lab.magnum.poll()
        self.assertEqual(writes, self.lab.magnum.db_writes)


class ChangesTest(ChangesTestCase):
    def test_workers_of_a_new_cluster_wait_for_its_control_plane(self):
        self.lab.cloud.without_hosts.add(self.lab.cloud.project)
        # Real workers get no server until the control plane is up.
        self.lab.controllers.disabled.add("MachineSet")
        cluster = self.lab.create_cluster(wait=False)
        self.lab.run()
        busy = "CREATE_IN_PROGRESS"
        self.assertEqual(
            [(busy, "no-capacity")] * 2 + [(busy, "rollout-waiting")],
            [self.said(cluster, name) for name in (None, MASTER, WORKER)],
        )
        self.assertIn("[no-capacity]", cluster.group(WORKER).status_reason)
        self.assert_steady()

    def test_healthy_new_cluster_costs_no_more_than_upstream(self):
        cluster = self.lab.create_cluster(wait=False)
        cluster.hold("boot")
        self.lab.controllers.settle()
        self.lab.magnum.poll()
        self.lab.kube.faults.clear_log()
        self.lab.cloud.faults.clear_log()
        self.assert_steady()
        self.assertEqual("in-progress", self.said(cluster)[1])
        self.assertLess(len(self.lab.kube.faults.requests), 15)
        self.assertEqual([], self.lab.cloud.faults.requests)

    def test_scale_down_that_a_budget_blocks(self):
        cluster = self.seed(groups={GROUP: 2})
        relax = cluster.hold("drain", GROUP)
        cluster.resize(GROUP, 1)
        self.lab.run()
        self.assertEqual(
            ("UPDATE_IN_PROGRESS", self.budget), self.said(cluster, GROUP)
        )
        relax()
        self.assert_ends(cluster)

    def test_paused_upgrade(self):
        cluster = self.seed()
        cluster.pause()
        cluster.upgrade()
        self.lab.magnum.poll()
        self.assertEqual("paused", self.said(cluster)[1])
        self.assertIn("Upgrading", cluster.row().status_reason)

    def test_group_in_progress_under_a_complete_cluster_is_picked_up(self):
        cluster = self.seed()
        cluster.set_group(GROUP, status="UPDATE_IN_PROGRESS")
        self.lab.magnum.poll_health()
        self.assertEqual("UPDATE_IN_PROGRESS", cluster.row().status)
        self.assert_ends(cluster)


class NewMachinesTest(ChangesTestCase):
    def test_healthy_create_says_how_far_it_is_and_calls_no_cloud(self):
        cluster = self.seed()
        boot = cluster.hold("boot", GROUP)
        cluster.resize(GROUP, 3)
        self.lab.controllers.settle()
        self.lab.cloud.faults.clear_log()
        self.lab.magnum.poll()
        self.assertEqual(
            ("UPDATE_IN_PROGRESS", "in-progress"), self.said(cluster, GROUP)
        )
        for row in (cluster.group(GROUP), cluster.row()):
            self.assertIn("1 of 3 machines ready", row.status_reason)
        self.assertIn(GROUP, cluster.row().status_reason)
        self.lab.kube.faults.clear_log()
        self.assert_steady()
        self.assertLess(len(self.lab.kube.faults.requests), 15)
        self.assertEqual([], self.lab.cloud.faults.requests)
        boot()
        self.assert_ends(cluster)

    def test_quota(self):
        cluster = self.seed(groups={})
        self.lab.cloud.server_quotas[cluster.project] = 2
        cluster.create_group(GROUP)
        self.lab.run()
        self.assertEqual(
            ("CREATE_IN_PROGRESS", "quota-exceeded"), self.said(cluster, GROUP)
        )
        self.assertIn("2 of 2 instances", cluster.group(GROUP).status_reason)
        self.assertEqual(
            ("UPDATE_IN_PROGRESS", "quota-exceeded"), self.said(cluster)
        )
        self.assert_steady()
        self.lab.cloud.server_quotas.clear()
        self.lab.pass_time(minutes=3)
        self.assert_ends(cluster)

    def test_stall_is_counted_from_the_last_change(self):
        self.lab.magnum.configure(fail_after=0)
        cluster = self.seed(groups={})
        self.lab.controllers.disabled.add("OpenStackMachine")
        cluster.create_group(GROUP)
        self.lab.run()
        self.pass_time(minutes=29)
        self.lab.magnum.poll()
        self.assertEqual("in-progress", self.said(cluster, GROUP)[1])
        self.pass_time(minutes=2)
        self.lab.magnum.restart()
        self.lab.magnum.poll()
        self.assertEqual(
            ("CREATE_IN_PROGRESS", "no-progress"), self.said(cluster, GROUP)
        )
        self.assertIn("OpenStackMachine", cluster.group(GROUP).status_reason)
