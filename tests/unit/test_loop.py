"""The engine's loop, with the real ``decide`` and a scripted world."""

import contextlib
import dataclasses
import functools

import fixtures
import testtools

from magnum_cluster_api_fix.command.repair import planner
from magnum_cluster_api_fix.decide import cluster
from magnum_cluster_api_fix.engine import apply
from magnum_cluster_api_fix.engine import lock
from magnum_cluster_api_fix.engine import loop
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.plan import UpstreamPoll
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.rules.judge import Judge
from tests.unit import builders as b
from tests.unit import fakes

GONE = Snapshot.of_record(b.NOW, Policy(), None)
EMPTY = b.of_group()
REQUESTED = b.of_group(topology=Topology(("blue",)))
HELD = b.of_group(b.held(kinds.MACHINE))


class World:
    """Subject, Lease and applier. Each look shows the next snapshot."""

    def __init__(self, *snapshots, no_lock=None, raises=None, lease_lasts=99):
        self._snapshots = list(snapshots)
        self._no_lock, self._raises = no_lock, raises
        self._lease_lasts = lease_lasts
        self.looks, self.steps = [], []

    def look(self, policy, *, locked):
        self.looks.append(locked)
        last = len(self._snapshots) == 1
        seen = self._snapshots[0] if last else self._snapshots.pop(0)
        return seen.but(policy=policy)

    def hold(self):
        if self._no_lock:
            raise self._no_lock
        return contextlib.nullcontext(self)

    def ensure(self):
        if len(self.steps) >= self._lease_lasts:
            raise lock.Busy(b.UUID)

    def applier(self, snapshot, permissions, poll):
        self._poll = poll
        return self

    def apply(self, step):
        if step.task is Task.POLL:
            step = step.but(polled=self._poll(step.actions[0].snapshot))
        self.steps.append(step)
        if self._raises:
            raise self._raises
        return dataclasses.replace(step, result=Result.DONE)

    @property
    def tasks(self):
        return [step.task for step in self.steps]

    def reconcile(self, permissions=None, **hooks):
        is_repair = permissions is not None
        policy = Policy().strict() if is_repair else Policy()
        decide = planner.decide if is_repair else cluster.decide
        subject = loop.Subject(
            functools.partial(self.look, policy, locked=True),
            functools.partial(decide, Judge()),
            self.hold,
            reload=None if is_repair else lambda seen: seen,
            gives_way=not is_repair,
            glance=functools.partial(self.look, policy, locked=False),
        )
        return loop.Engine(self.applier).reconcile(
            subject, permissions or Permissions(), loop.Hooks(**hooks)
        )


class LoopTest(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.useFixture(fixtures.FakeLogger())

    def test_empty_plan_needs_no_lock(self):
        world = World(GONE, no_lock=AssertionError())
        self.assertEqual((), world.reconcile().taken)
        self.assertEqual([False], world.looks)

    def test_only_the_look_under_the_lock_counts(self):
        world = World(EMPTY, HELD)
        world.reconcile()
        self.assertEqual([False, True], world.looks)
        self.assertEqual({Task.SET_STATUS}, set(world.tasks))

    def test_start_is_followed_by_a_new_look(self):
        world = World(REQUESTED, REQUESTED, EMPTY)
        world.reconcile()
        self.assertEqual([Task.START, Task.FINISH], world.tasks[:2])

    def test_later_step_is_dropped_if_an_earlier_one_changed_nothing(self):
        plan = b.plan(HELD, b.repair())
        self.assertIn(Task.FINISH, [step.task for step in plan.planned])
        world = World(HELD)
        world.reconcile(b.repair())
        self.assertEqual([Task.RELEASE], world.tasks)

    def test_repair_waits_and_looks_between_levels(self):
        world, waits = World(HELD, HELD, EMPTY, GONE), []
        world.reconcile(
            b.repair(), catch_up=lambda _, done: waits.append(done[0].task)
        )
        self.assertEqual([Task.RELEASE, Task.FINISH], world.tasks)
        self.assertEqual(world.tasks, waits)

    def test_lost_lease_stops_the_run(self):
        world = World(HELD, HELD, EMPTY, lease_lasts=1)
        world.reconcile(b.repair())
        self.assertEqual([Task.RELEASE], world.tasks)

    def test_busy_lock_is_left_alone(self):
        world = World(EMPTY, no_lock=lock.Busy(b.UUID))
        self.assertEqual((), world.reconcile().taken)

    def test_without_the_lock_it_only_says_why(self):
        for error, code in (
            (lock.Busy(b.UUID, for_long=True), "[lock-busy]"),
            (fakes.error(kinds.LEASE), "[service-down]"),
        ):
            world = World(EMPTY, no_lock=error)
            world.reconcile()
            self.assertEqual({Task.SET_STATUS}, set(world.tasks))
            self.assertIn(code, world.steps[0].actions[0].reason)

    def test_object_that_keeps_changing_is_given_up(self):
        world = World(HELD, raises=apply.Outdated())
        (step,) = world.reconcile(b.repair()).taken
        self.assertEqual([Task.RELEASE] * 3, world.tasks)
        self.assertIs(Result.REFUSED, step.result)

    def test_changed_record_ends_a_poll(self):
        world = World(EMPTY, raises=apply.RecordChanged())
        self.assertEqual((), world.reconcile().taken)
        self.assertEqual([Task.FINISH], world.tasks)

    def test_signal_stops_it_between_steps(self):
        world = World(HELD, HELD, EMPTY)
        outcome = world.reconcile(
            b.repair(), should_stop=lambda: bool(world.steps)
        )
        self.assertEqual([Task.RELEASE], world.tasks)
        self.assertEqual([Task.FINISH], [s.task for s in outcome.plan.due])

    def test_upstreams_result_is_saved_by_the_next_decision(self):
        found = UpstreamPoll({"api_address": "https://a:1"})
        new = b.record(status="CREATE_IN_PROGRESS")
        world = World(b.snapshot(new, cluster=b.cluster(("Ready", "True"))))
        outcome = world.reconcile(poll_upstream=lambda _: found)
        self.assertEqual(found.columns, outcome.taken[-1].actions[0].columns)
        self.assertEqual(
            ["", "CREATE_COMPLETE"], [s.concludes for s in outcome.taken]
        )
