"""A whole plan: the engine's loop, with each write made on the snapshot."""

import dataclasses
import datetime

from magnum_cluster_api_fix.command.common import simulation
from magnum_cluster_api_fix.decide import permit
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Decider
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import Deletion


def plan(
    decide: Decider, snapshot: Snapshot, permissions: Permissions
) -> Plan:
    """Return every step that would be taken, and then those that would not."""
    history = History(snapshot.record)
    first, last, history = _run(decide, snapshot, permissions, history)
    taken = (step.but(result=Result.PLANNED) for step in history.taken)
    left = _with_later_writes(decide, last, history)
    return Plan((*taken, *left), first.verdicts)


def _run(
    decide: Decider,
    snapshot: Snapshot,
    permissions: Permissions,
    history: History,
) -> tuple[Plan, Plan, History]:
    """Take all steps. Return the first and last decision, and the history."""
    first = None
    while True:
        found = permit.allow(decide(snapshot, history), permissions, history)
        first = first or found
        if not found.due:
            return first, found, history
        snapshot = simulation.after(snapshot, found.due)
        done = [step.but(result=Result.DONE) for step in found.due]
        history = history.after(done, snapshot, found.steps)


def _with_later_writes(
    decide: Decider, last: Plan, history: History
) -> list[Step]:
    """Give each waiting deletion the writes that follow its controllers'."""
    waiting = {
        step.owner
        for step in last.steps
        if step.task is Task.FINISH and not step.later
    }
    deletions = [
        verdict.work
        for verdict in last.verdicts
        if isinstance(verdict.work, Deletion) and verdict.work.uuid in waiting
    ]
    if not deletions:
        return list(last.steps)
    world = simulation.World(deletions[0].snapshot)
    for deletion in deletions:
        world.let_controllers_finish(deletion)
    _, end, ended = _run(decide, world.snapshot(), Permissions(), history)
    later: dict[str, list[Action]] = {}
    for step in (*ended.taken[len(history.taken) :], *end.steps):
        if step.task is Task.FINISH or step.stage is Stage.CLEAN_UP:
            later.setdefault(step.owner, []).extend(step.actions or step.later)
    return [
        step.but(later=tuple(later.get(step.owner, ())))
        if step.task is Task.FINISH and not step.later
        else step
        for step in last.steps
    ]


def lacking(decide: Decider, verdict: Verdict) -> list[Grant]:
    """Return the permissions that get a repair past an operation's cause."""
    work, remedy = verdict.work, verdict.blockers[0].cause.remedy or ()
    if Flag.DELETE_SERVERS in remedy:
        # A server whose node is not drained needs this first.
        remedy = (Flag.SKIP_DRAIN, *remedy)
    owner = work.record.uuid if work.record else ""
    snapshot = work.snapshot.but(policy=work.snapshot.policy.strict())
    permissions = Permissions(attended=True)
    while True:
        grants = permissions.grants | {
            grant
            for step in plan(decide, snapshot, permissions).steps
            for grant in step.lacks
            if step.owner == owner and grant.flag in remedy
        }
        if grants == permissions.grants:
            break
        permissions = dataclasses.replace(permissions, grants=grants)
        if permissions.allows(Flag.OLDER_THAN, "0"):
            zero = datetime.timedelta()
            permissions = dataclasses.replace(permissions, older_than=zero)
    if permissions.allows(Flag.TEARDOWN):
        covered = (Flag.DELETE_SERVER, Flag.OLDER_THAN)
        grants = frozenset(g for g in grants if g.flag not in covered)
    return sorted(grants, key=lambda g: (remedy.index(g.flag), g.value))
