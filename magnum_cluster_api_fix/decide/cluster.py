"""What the conductor does for a cluster: on a request, and at each poll."""

from collections.abc import Iterable
from collections.abc import Iterator
import dataclasses

from magnum_cluster_api_fix.decide import status
from magnum_cluster_api_fix.decide.change import asked
from magnum_cluster_api_fix.decide.change import completion
from magnum_cluster_api_fix.decide.change import deadline
from magnum_cluster_api_fix.decide.change import outcome
from magnum_cluster_api_fix.decide.change import progress
from magnum_cluster_api_fix.decide.change import remarks
from magnum_cluster_api_fix.decide.change import retry
from magnum_cluster_api_fix.decide.change import rollout
from magnum_cluster_api_fix.decide.deletion import phases
from magnum_cluster_api_fix.decide.deletion import remains
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import IN_PROGRESS
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules.judge import Judge

_NOTHING_LEFT = Blocker(catalog.NOTHING_LEFT, "Only Magnum's record is left.")


def decide(judge: Judge, snapshot: Snapshot, history: History) -> Plan:
    record = snapshot.record
    if record is None:
        return Plan()
    found = verdicts(judge, snapshot, history)
    steps = [*status.pick_up(record)]
    for verdict in found:
        work = verdict.work
        if isinstance(work, Deletion):
            steps += owned_by(work.uuid, _of_deletion(verdict, work, record))
    if not record.deleting:
        steps += owned_by(
            record.uuid, _of_changes(snapshot, record, history, found)
        )
    return Plan(tuple(steps), found)


def _of_deletion(
    verdict: Verdict, work: Deletion, record: ClusterRecord
) -> Iterator[Step]:
    yield from phases.start(work, record)
    yield from phases.expire(work, record)
    # A cluster's failed deletion goes on only once that can harm nothing.
    is_going_on = work.state in IN_PROGRESS and (work.group or record).deleting
    if is_going_on or work.group or phases.can_resume(work):
        hand_over = actions.HandOver(record, work.snapshot.now)
        yield from phases.finish(work, record, [hand_over])
    if is_going_on and not phases.is_handed_over(work, record):
        yield from phases.wait(verdict, work, record)


def _of_changes(
    snapshot: Snapshot,
    record: ClusterRecord,
    history: History,
    found: tuple[Verdict, ...],
) -> Iterator[Step]:
    going_on = [
        verdict
        for verdict in found
        if isinstance(verdict.work, Change)
        and record.has_change(verdict.work.group)
        and not completion.is_complete(verdict.work)
    ]
    due = frozenset(
        verdict.work.uuid
        for verdict in going_on
        if isinstance(verdict.work, Change) and verdict.work.is_try_due
    )
    yield from progress.save(snapshot, record, going_on, due)
    statuses = outcome.of_poll(snapshot, record, history, found)
    yield from remarks.keep(statuses, snapshot.now)
    # Unless the time of the next try is stored, every poll would try.
    counted = {
        uuid
        for step in history.did(Stage.PROGRESS)
        for action in step.actions
        if isinstance(action, actions.SaveProgress)
        for uuid in action.tries
    }
    for verdict in going_on:
        yield from asked.after_a_correction(verdict)
        if verdict.work.uuid in counted:
            yield from retry.steps(verdict)


def owned_by(owner: str, steps: Iterable[Step]) -> Iterator[Step]:
    return (step.but(owner=owner) for step in steps)


def verdicts(
    judge: Judge, snapshot: Snapshot, history: History
) -> tuple[Verdict, ...]:
    """Judge each operation that the snapshot is about."""
    record = snapshot.record
    if record is None:
        return ()
    groups = () if record.deleting else record.groups
    return tuple(
        _verdict(judge, snapshot, history, record, group)
        for group in (*groups, None)
        # One that was requested since the snapshot is for the next.
        if (group or record).uuid in snapshot.subjects
    )


def _verdict(
    judge: Judge,
    snapshot: Snapshot,
    history: History,
    record: ClusterRecord,
    group: GroupRecord | None,
) -> Verdict:
    # With Kubernetes down, one failure says it all.
    no_lock = (history.lock_failure,) if history.lock_failure else ()
    if change := rollout.of(snapshot, record, group):
        outages = tuple(
            step.failure
            for step in history.taken
            if step.failure
            and step.task is Task.SAVE_PROGRESS
            and step.failure.problem in (Problem.DOWN, Problem.WEBHOOK_DOWN)
        )
        change = change.but(failures=change.failures or no_lock or outages)
        verdict = outcome.with_last_step(judge.change(change), history)
        verdict = retry.with_next_try(deadline.with_evidence(verdict), history)
        return asked.with_request(verdict)
    left = remains.of(snapshot, record, group)
    tried = [step for step in history.taken if step.owner == left.uuid]
    failed = (*left.failures, *filter(None, (step.failure for step in tried)))
    given_up = {
        action.resource.id
        for step in tried
        for action, failure in step.skipped
        if isinstance(action, actions.DeleteResource)
        and snapshot.excuses(failure)
    }
    left = dataclasses.replace(
        left,
        failures=tuple(dict.fromkeys(failed)) or no_lock,
        balancers=tuple(b for b in left.balancers if b.id not in given_up),
    )
    if remains.nothing_is_left(left):
        return Verdict(left, (_NOTHING_LEFT,))
    return judge.deletion(left)
