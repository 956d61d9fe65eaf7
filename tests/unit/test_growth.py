"""The work of a poll or a plan grows in step with its size.

Work is the number of lines that Python runs, so a loop without calls counts.
"""

import io
import re
import sys
import types

import testtools

from magnum_cluster_api_fix.command.common import progress_line
from magnum_cluster_api_fix.command.common import render
from magnum_cluster_api_fix.decide import health
from magnum_cluster_api_fix.engine.loop import Outcome
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.rules import wording
from tests.unit import builders as b
from tests.unit import large

_SMALL = 6
READY = ("NodeHealthy", "True", "", "")
NOT_READY = ("NodeHealthy", "False", "NodeNotHealthy", "* Node.Ready: no")
DRAIN = ("Deleting", "True", "DrainingNode", "the pod's disruption budget")


def planned_and_printed(snapshot, permissions):
    plan, out = b.plan(snapshot, permissions), io.StringIO()
    app = types.SimpleNamespace(stdout=out, progress=progress_line.Line(out))
    display = render.Display(app, is_json=False)
    display.steps_left([Outcome(plan=plan)], applied=False)
    render.fingerprint({"": plan})
    return plan


def lines_run(task):
    lines, earlier = 0, sys.gettrace()

    def count(frame, event, argument):
        nonlocal lines
        lines += 1
        return count

    # Each cluster has patterns of its own to compile.
    re.purge()
    sys.settrace(count)
    try:
        result = task()
    finally:
        sys.settrace(earlier)
    return lines, result


class GrowthTestCase(testtools.TestCase):
    def assert_in_step(self, work):
        # The first run fills other caches.
        _, small, double, tenfold = (
            work(_SMALL * factor) for factor in (1, 1, 2, 10)
        )
        self.assertLessEqual(tenfold, 12 * small)
        # Fixed costs would hide a square at these sizes, so take them off.
        self.assertLessEqual((tenfold - double) / 8, 1.02 * (double - small))


class PollTest(GrowthTestCase):
    """A poll's decision, with the reasons that it writes."""

    def assert_linear(self, build, cause):
        def work(size):
            snapshot = build(size)
            lines, plan = lines_run(lambda: b.decision(snapshot))
            reasons = [
                action.reason or ""
                for step in plan.steps
                for action in step.actions
                if isinstance(action, actions.SetStatus)
            ]
            self.assertIn(f"[{cause}]", " ".join(reasons))
            longest = max(map(len, reasons))
            self.assertLessEqual(longest, wording.LONGEST_REASON)
            return lines

        self.assert_in_step(work)

    def test_upgrade_of_many_groups(self):
        self.assert_linear(
            lambda n: large.changing(n, 2, READY, version="v1"),
            "rollout-waiting",
        )

    def test_many_groups_that_are_not_ready(self):
        self.assert_linear(
            lambda n: large.changing(n, 2, NOT_READY), "node-not-ready"
        )

    def test_many_nodes_that_each_say_why_they_are_not_ready(self):
        self.assert_linear(
            lambda n: large.changing(1, n, NOT_READY), "node-not-ready"
        )

    def test_many_drains_that_each_name_a_budget(self):
        self.assert_linear(
            lambda n: large.changing(1, n, DRAIN, deleted_at=b.ago(50)),
            "drain-blocked",
        )

    def test_deletion_of_many_groups(self):
        self.assert_linear(large.deleting_groups, "no-progress")

    def test_deletion_of_a_large_cluster(self):
        self.assert_linear(
            lambda n: large.deleting_cluster(n, running=True), "no-progress"
        )

    def test_health(self):
        def work(size):
            seen = large.changing(size, 2, NOT_READY)
            lines, found = lines_run(lambda: health.judge(seen, seen.record))
            self.assertEqual(2 * size, len(found.nodes))
            return lines

        self.assert_in_step(work)


class GrowthTest(GrowthTestCase):
    def assert_linear(self, build, *flags):
        def work(size):
            snapshot, permissions = build(size), b.repair(*flags)
            lines, plan = lines_run(
                lambda: planned_and_printed(snapshot, permissions)
            )
            self.assertGreaterEqual(len(plan.planned), size)
            return lines

        self.assert_in_step(work)

    def test_repair_of_a_cluster_whose_servers_have_gone(self):
        self.assert_linear(large.deleting_cluster)

    def test_teardown_with_servers_and_load_balancers(self):
        self.assert_linear(
            lambda n: large.deleting_cluster(n, running=True, balancers=n),
            Flag.TEARDOWN,
        )

    def test_override_of_each_machine(self):
        marks = {kinds.PAUSED: "", f"{kinds.PRE_DRAIN_HOOK}/a": ""}
        self.assert_linear(
            lambda n: large.deleting_cluster(
                n, annotations=marks, also=["example.org/a"]
            ),
            *(Flag.UNPAUSE, Flag.SKIP_DRAIN, (Flag.LIFT_HOOK, "a")),
            (Flag.REMOVE_FINALIZER, "example.org/a"),
        )

    def test_leftovers_of_one_large_cluster(self):
        self.assert_linear(lambda n: large.dead_clusters(1, ports=n))

    def test_leftovers_of_many_clusters(self):
        self.assert_linear(lambda n: large.dead_clusters(n, ports=1))
