"""An error in a rule fails, replaces and deletes nothing."""

import logging
from unittest import mock

import fixtures

from magnum_cluster_api_fix.rules import causes
from magnum_cluster_api_fix.rules import unexplained
from magnum_cluster_api_fix.rules.causes import access
from tests.cli.base import NOW
from tests.functional.base import GROUP
from tests.functional.base import MASTER
from tests.functional.base import WORKER
from tests.harm import base


def raises(work):
    raise RuntimeError("a fault in the rule")


class BrokenRuleTest(base.HarmTestCase):
    def break_rule(self, table, broken=raises, instead_of=None):
        """Put a broken rule into a table of ours. Returns what mends it."""
        sound = [r for r in getattr(causes, table) if r is not instead_of]
        patch = mock.patch.object(causes, table, (*sound, broken))
        patch.start()
        self.addCleanup(patch.stop)
        self.lab.magnum.restart()
        return patch.stop

    def without_a_host(self):
        cluster = self.seed(groups={})
        self.lab.cloud.without_hosts.add(cluster.project)
        cluster.create_group(GROUP)
        self.lab.run()
        return cluster

    def assert_waits_for_the_operator(self, record):
        self.assertRegex(record.status, "_IN_PROGRESS$")
        self.assertRegex(
            record.status_reason, r"\[rule-failed\].* Next step \(operator\)"
        )

    def test_paused_resize_does_not_fail_and_can_complete(self):
        self.break_rule("OF_CHANGES", instead_of=access.paused)
        cluster = self.seed()
        cluster.pause()
        cluster.resize(GROUP, 2)
        self.lab.run()
        self.lab.run()
        logs = self.lab.magnum.logs
        self.assertEqual(
            1, len(logs.messages(logging.ERROR, "magnum_cluster_api_fix"))
        )
        self.lab.run_for(minutes=60, every=30)
        for record in (cluster.group(GROUP), cluster.row()):
            self.assert_waits_for_the_operator(record)

        cluster.pause(False)
        self.lab.run()
        self.assertEqual("UPDATE_COMPLETE", cluster.group(GROUP).status)

    def test_no_machine_is_replaced_and_no_time_counts(self):
        mend = self.break_rule("OF_CHANGES")
        cluster = self.without_a_host()
        machines = cluster.names("Machine", GROUP)
        # Auto-healing replaces nothing in a group of one.
        self.lab.run_for(minutes=60, every=30)
        self.assert_waits_for_the_operator(cluster.group(GROUP))
        result = self.repair(cluster, "--retry", "--apply", code=1)
        self.assertIn("rule", result.details("refused"))
        self.assertEqual(machines, cluster.names("Machine", GROUP))

        mend()
        self.lab.run()
        self.assertEqual("CREATE_IN_PROGRESS", cluster.group(GROUP).status)
        self.assertIn("[no-capacity]", cluster.group(GROUP).status_reason)
        self.lab.run_for(minutes=22, every=11)
        self.assertEqual("CREATE_FAILED", cluster.group(GROUP).status)

    def test_error_for_the_control_plane_does_not_fail_the_workers(self):
        def raises_for_masters(change):
            return raises(change) if change.has_control_plane else ()

        self.break_rule("OF_CHANGES", raises_for_masters)
        cluster = self.seed(groups={})
        cluster.hold("join", MASTER)
        cluster.upgrade()
        self.lab.run_for(minutes=44, every=11)
        for record in (cluster.group(MASTER), cluster.group(WORKER)):
            self.assert_waits_for_the_operator(record)

    def test_error_in_the_last_resort_is_reported_too(self):
        self.useFixture(
            fixtures.MockPatchObject(unexplained, "of_change", raises)
        )
        cluster = self.seed()
        cluster.hold("join", GROUP)
        cluster.resize(GROUP, 2)
        self.lab.run()
        self.assert_waits_for_the_operator(cluster.group(GROUP))

    def test_repair_overrides_nothing_and_the_deletion_still_ends(self):
        self.break_rule("OF_DELETIONS")
        cluster, lift = self.draining()
        self.assert_waits_for_the_operator(cluster.group(GROUP))
        before = self.state(cluster)
        flags = ("--skip-drain", "--teardown", *NOW)
        result = self.repair(cluster, *flags, code=1)
        self.assertIn("rule", result.details("refused"))
        self.assertEqual(before, self.state(cluster))
        lift()
        self.lab.run()
        self.assert_group_deleted(cluster)
