"""The one decision that a request, the poll and the command share."""

import dataclasses

from magnum_cluster_api_fix.decide import changes
from magnum_cluster_api_fix.decide import deletions
from magnum_cluster_api_fix.decide import finish
from magnum_cluster_api_fix.decide import remains
from magnum_cluster_api_fix.decide import repair
from magnum_cluster_api_fix.decide import reset
from magnum_cluster_api_fix.decide import status
from magnum_cluster_api_fix.decide import sweep
from magnum_cluster_api_fix.decide import unblock
from magnum_cluster_api_fix.decide.draft import Draft
from magnum_cluster_api_fix.decide.draft import Slot
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Step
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


def decide(
    snapshot: Snapshot,
    permissions: Permissions,
    judge: Judge,
    history: History | None = None,
) -> Plan:
    draft = Draft(permissions, history or History())
    record = snapshot.record
    verdicts = []
    if snapshot.scope is not None:
        sweep.plan(draft, snapshot, snapshot.scope)
    elif record is None:
        if deletion := remains.of_object(snapshot):
            verdicts.append(judge.deletion(deletion))
            if permissions.repair:
                repair.plan(draft, verdicts[0], deletion)
    elif permissions.allows(Flag.ABANDON):
        repair.plan_abandon(draft, remains.of(snapshot, record, None), record)
    elif permissions.allows(Flag.RESET_STATUS):
        reset.plan(draft, snapshot, record)
    else:
        if permissions.repair and (step := status.pick_up(record)):
            record = _picked_up(draft, step, record)
            snapshot = dataclasses.replace(snapshot, record=record)
        verdicts = _decide_cluster(draft, snapshot, record, judge)
    draft.owner = ""
    repair.refuse_unknown_names(draft)
    return Plan(draft.steps, tuple(verdicts))


def _picked_up(
    draft: Draft, step: Step, record: ClusterRecord
) -> ClusterRecord:
    """Plan to put a cluster back in progress, and return it as it then is."""
    draft.owner = record.uuid
    slot = Slot(step.stage, step.task, step.subject, level=-1)
    if not draft.take(slot, step.detail, step.actions):
        return record
    return dataclasses.replace(record, status=status.to_be_polled(record))


def _decide_cluster(
    draft: Draft, snapshot: Snapshot, record: ClusterRecord, judge: Judge
) -> list[Verdict]:
    verdicts, waiting = [], []
    # An idle cluster has no operation that would ask for it.
    if draft.permissions.offers:
        draft.owner = record.uuid
        unblock.plan_credential(draft, snapshot, record)
    for group in (*(() if record.deleting else record.groups), None):
        # One that was requested since the snapshot is for the next.
        if (group or record).uuid not in snapshot.subjects:
            continue
        draft.owner = (group or record).uuid
        if change := changes.of(snapshot, record, group):
            verdicts.append(_decide_change(draft, change, judge))
            continue
        deletion = _deletion(draft, snapshot, record, group)
        if remains.nothing_is_left(deletion):
            verdict = Verdict(deletion, (_NOTHING_LEFT,))
        else:
            verdict = judge.deletion(deletion)
        verdicts.append(verdict)
        deletions.plan_request(draft, deletion, record)
        clearing = draft.permissions.repair and repair.plan(
            draft, verdict, deletion
        )
        goes = finish.plan(draft, deletion, record, clearing=clearing)
        if deletion.state in IN_PROGRESS and not goes:
            if group is not None:
                waiting.append(verdict)
            if not draft.permissions.repair:
                deletions.plan_wait(draft, verdict, deletion, record)
    if not record.deleting:
        draft.owner = record.uuid
        explained = [v for v in verdicts if isinstance(v.work, Change)]
        status.plan(draft, snapshot, record, waiting, explained)
    return verdicts


def _decide_change(draft: Draft, change: Change, judge: Judge) -> Verdict:
    if draft.history.lock_failure and not change.failures:
        failures = (draft.history.lock_failure,)
        change = dataclasses.replace(change, failures=failures)
    verdict = judge.change(change)
    if draft.permissions.repair:
        unblock.plan(draft, verdict)
    return verdict


def _deletion(
    draft: Draft,
    snapshot: Snapshot,
    record: ClusterRecord,
    group: GroupRecord | None,
) -> Deletion:
    """What is left, in the light of the steps that were tried."""
    deletion, history = remains.of(snapshot, record, group), draft.history
    tried = [step for step in history.taken if step.owner == draft.owner]
    failures = [*deletion.failures, *filter(None, (s.failure for s in tried))]
    # With Kubernetes down, one failure says it all.
    if history.lock_failure and not failures:
        failures = [history.lock_failure]
    given_up = {
        action.resource.id
        for step in tried
        for action, failure in step.skipped
        if isinstance(action, actions.DeleteResource)
        and remains.is_excused(snapshot, failure)
    }
    return dataclasses.replace(
        deletion,
        failures=tuple(dict.fromkeys(failures)),
        balancers=tuple(b for b in deletion.balancers if b.id not in given_up),
    )
