"""What the command prints is short, fits, and hides nothing that matters."""

import io
import types

from rich import cells
from rich import console
import testtools

from magnum_cluster_api_fix.command.common import narrow
from magnum_cluster_api_fix.command.common import progress_line
from magnum_cluster_api_fix.command.common import render
from magnum_cluster_api_fix.command.report import screen
from magnum_cluster_api_fix.command.report import tree
from magnum_cluster_api_fix.engine.loop import Outcome
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.rules import catalog
from tests.unit import builders as b
from tests.unit import large

UUID = "92c957ca-13ab-496e-bef2-268b66e4ddd6"
MARKUP = "[red]:smile:\x1b[2J"


def printed(plan, *, is_full=False, applied=False):
    out = io.StringIO()
    app = types.SimpleNamespace(stdout=out, progress=progress_line.Line(out))
    display = render.Display(app, is_json=False, is_full=is_full)
    if applied:
        for step in plan.planned:
            display.taken(step.but(result=Result.DONE))
        display.flush()
    else:
        display.steps_left([Outcome(plan=plan)], applied=False)
    return out.getvalue()


class PlanTest(testtools.TestCase):
    def test_teardown_is_as_short_for_any_number_of_machines(self):
        for machines in (2, 30):
            seen = large.deleting_cluster(machines, running=True)
            plan = b.plan(seen, b.repair(Flag.TEARDOWN))
            for applied in (False, True):
                shown = printed(plan, applied=applied)
                self.assertLessEqual(len(shown.splitlines()), 25, shown)
                for noun in ("servers", "ports", "volumes", "Machines"):
                    self.assertIn(f" {machines} {noun}", shown)
                whole = printed(plan, applied=applied, is_full=True)
                for write in b.writes(plan.planned):
                    self.assertIn(f"- {write}\n", whole)

    def test_each_thing_that_stays_is_named(self):
        plan = b.plan(large.deleting_cluster(12), b.repair())
        stays = {each for step in plan.steps for each in step.stays}
        self.assertGreaterEqual(len(stays), 12)
        for applied in (False, True):
            shown = printed(plan, applied=applied)
            self.assertEqual([], [s for s in stays if s not in shown])

    def test_each_override_is_named(self):
        finalizer, hook = "example.org/keep", f"{kinds.PRE_DRAIN_HOOK}/backup"
        for grant, fields, write in (
            (Flag.SKIP_DRAIN, {}, f"add annotation {kinds.EXCLUDE_DRAIN} on"),
            (
                (Flag.REMOVE_FINALIZER, finalizer),
                {"also": (finalizer,)},
                f"remove finalizer {finalizer} from",
            ),
            (
                (Flag.LIFT_HOOK, hook),
                {"annotations": {hook: ""}},
                f"remove annotation {hook} on",
            ),
        ):
            seen = large.deleting_cluster(12, running=True, **fields)
            plan = b.plan(seen, b.repair(Flag.TEARDOWN, grant))
            for applied in (False, True):
                shown = printed(plan, applied=applied)
                for machine in seen.of_kind(kinds.MACHINE):
                    self.assertIn(f"- {write} {machine}\n", shown)

    def test_each_refusal_is_named(self):
        plan = b.plan(large.deleting_cluster(12, running=True), b.repair())
        refused = [s for s in plan.steps if s.result is Result.REFUSED]
        self.assertGreaterEqual(len(refused), 12)
        shown = printed(plan)
        for step in refused:
            self.assertIn(step.subject, shown)
            self.assertIn(step.detail, shown)


class ExplainTest(testtools.TestCase):
    def operation(self, size, *, group="blue", blocked=True):
        """Return one in which every text and list grows with ``size``."""
        words = f"{MARKUP} " + "名前 word " * size
        nodes = [
            tree.node(
                *("OpenStackServer", f"last-{number}"),
                cause="paused",
                notes=[words] * size,
                finalizers=[words] * size,
                terminating_seconds=5,
            )
            for number in range(size)
        ]
        for _ in range(min(size, 10)):
            nodes = [tree.node("Machine", words, children=nodes)]
        cause = {
            "cause": "paused",
            "summary": words,
            "actor": "operator",
            "next_step": words,
        }
        report = {
            "blocked": blocked,
            "deleting": False,
            "operation": "resize",
            "progress": words,
            "causes": [cause] * size,
            "next_command": f"magnum-cluster-api-fix repair {UUID} {group} "
            "--older-than 0 --delete-servers",
            "tree": nodes,
            "group": group,
            "status": "UPDATE_IN_PROGRESS",
        }
        blocker = Blocker(catalog.PAUSED, words, detail=words * (size % 2))
        return screen.Operation(Verdict(b.deletion(), (blocker,)), report)

    def shown(self, show, operations, width=80):
        out = render.terminal(io.StringIO())
        out.size = console.ConsoleDimensions(width, 24)
        show(out, operations)
        return out.file.getvalue()

    def test_it_fits_one_screen_whatever_the_size(self):
        for size in (1, 2, 5, 20, 101, 200):
            for width in (50, 80, 200):
                operations = [self.operation(size)] * size
                shown = self.shown(screen.show_short, operations, width)
                lines = shown.splitlines()
                rows = [max(-(-cells.cell_len(x) // width), 1) for x in lines]
                self.assertLessEqual(sum(rows), 30, shown)
                command = lines.index("Next command:") + 1
                del rows[command]
                self.assertEqual({1}, set(rows), shown)
                self.assertRegex(shown, r"^Root cause: \[paused\]")
                self.assertIn("Next step (operator):", shown)
                self.assertIn("OpenStackServer last-0", shown)
                self.assertIn("<- ROOT CAUSE: paused", shown)

    def test_a_machines_own_server_is_not_counted_as_another(self):
        operation = self.operation(2)
        for each in tree.walk(operation.report["tree"]):
            if each["kind"] == "OpenStackServer":
                each["children"] = [tree.node("Server", "vm", cause="paused")]
        shown = self.shown(screen.show_short, [operation])
        self.assertIn("ROOT CAUSE: paused (1 more like this)", shown)

    def test_text_stays_text(self):
        for show in (screen.show_short, screen.show_all):
            shown = self.shown(show, [self.operation(1)])
            self.assertIn("Next step (operator): [red]:smile: 名前", shown)
            self.assertNotIn("\x1b", shown)

    def test_blocked_operation_comes_first_and_the_others_are_named(self):
        operations = [
            self.operation(1, group="fine", blocked=False),
            self.operation(1, group="stuck"),
        ]
        shown = self.shown(screen.show_short, operations)
        self.assertIn(f"repair {UUID} stuck", shown)
        self.assertIn("node group fine UPDATE_IN_PROGRESS", shown)


class NarrowTest(testtools.TestCase):
    def row(self, **fields):
        return {
            "cluster": UUID,
            "cluster_name": "shop",
            "group": "default-worker",
            "operation": "machine-deletion",
            "project": "f" * 32,
            "age": "21m",
            "cause": "openstack-cluster-missing",
            "actor": "operator",
        } | fields

    def test_rows_stand_below_their_cluster(self):
        rows = [self.row(), self.row(group="blue", next_step="Do so.")]
        self.assertEqual(
            [
                "CLUSTER                               CLUSTER_NAME",
                "  GROUP           OPERATION         AGE  "
                "CAUSE                      ACTOR",
                f"{UUID}  shop",
                "  default-worker  machine-deletion  21m  "
                "openstack-cluster-missing  operator",
                "  blue            machine-deletion  21m  "
                "openstack-cluster-missing  operator",
                "    Next step: Do so.",
            ],
            list(narrow.lines(rows, 80)),
        )

    def test_long_cells_wrap_and_nothing_is_cut(self):
        for letter, long in (("Z", "Z" * 200), ("名", "名名名 " * 50)):
            for name in ("cluster_name", "group", "summary"):
                lines = list(narrow.lines([self.row(**{name: long})], 80))
                self.assertLessEqual(max(map(cells.cell_len, lines)), 80)
                shown = "\n".join(lines)
                self.assertEqual(long.count(letter), shown.count(letter))
                self.assertIn(UUID, shown)
                self.assertIn("openstack-cluster-missing", shown)
