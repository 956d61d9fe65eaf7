"""The work of a plan grows in step with its size.

Work is the number of lines that Python runs, so a loop without calls counts.
"""

import io
import re
import sys
import types

import testtools

from magnum_cluster_api_fix.command.common import progress_line
from magnum_cluster_api_fix.command.common import render
from magnum_cluster_api_fix.engine.loop import Outcome
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.permissions import Flag
from tests.unit import builders as b
from tests.unit import large

_SMALL = 6


def planned_and_printed(snapshot, permissions):
    plan, out = b.plan(snapshot, permissions), io.StringIO()
    app = types.SimpleNamespace(stdout=out, progress=progress_line.Line(out))
    display = render.Display(app, is_json=False)
    display.steps_left([Outcome(plan=plan)], applied=False)
    render.fingerprint({"": plan})
    return plan


class GrowthTest(testtools.TestCase):
    def work(self, build, size, permissions):
        snapshot, lines, earlier = build(size), 0, sys.gettrace()

        def count(frame, event, argument):
            nonlocal lines
            lines += 1
            return count

        # Each cluster has patterns of its own to compile.
        re.purge()
        sys.settrace(count)
        try:
            plan = planned_and_printed(snapshot, permissions)
        finally:
            sys.settrace(earlier)
        self.assertGreaterEqual(len(plan.planned), size)
        return lines

    def assert_linear(self, build, *flags):
        # The first run fills other caches.
        _, small, double, tenfold = (
            self.work(build, _SMALL * factor, b.repair(*flags))
            for factor in (1, 1, 2, 10)
        )
        self.assertLessEqual(tenfold, 12 * small)
        # Fixed costs would hide a square at these sizes, so take them off.
        self.assertLessEqual((tenfold - double) / 8, 1.02 * (double - small))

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
