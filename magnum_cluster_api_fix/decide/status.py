"""The status of a cluster whose node groups are changing."""

from collections.abc import Mapping
from collections.abc import Sequence

from magnum_cluster_api_fix.decide.draft import Draft
from magnum_cluster_api_fix.decide.draft import Slot
from magnum_cluster_api_fix.decide.draft import same_time_as
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.rules import wording


def to_be_polled(record: ClusterRecord) -> str:
    """The status that makes Magnum poll the cluster's operations."""
    if record.deleting:
        return records.DELETE_IN_PROGRESS
    if not (record.in_progress or record.delete_failed) and any(
        group.stamped_at or group.in_progress
        for group in record.deleting_groups
    ):
        return records.UPDATE_IN_PROGRESS
    if record.status.endswith("_COMPLETE") and record.changing_groups:
        return records.UPDATE_IN_PROGRESS
    return record.status


def pick_up(record: ClusterRecord) -> Step | None:
    """The write that comes before any other, where one is needed."""
    polled = to_be_polled(record)
    if polled == record.status:
        return None
    return Step(
        *(Stage.REQUEST, Task.SET_STATUS, str(record), Result.PLANNED),
        "It has an operation that Magnum does not poll.",
        (actions.SetStatus(record, polled, record.reason),),
        owner=record.uuid,
    )


def has_other_work(record: ClusterRecord) -> bool:
    """Whether its poll is upstream's business too."""
    return record.changing and bool(
        record.changing_groups or not record.deleting_groups
    )


def plan(
    draft: Draft,
    snapshot: Snapshot,
    record: ClusterRecord,
    waiting: Sequence[Verdict],
    changes: Sequence[Verdict],
) -> None:
    """``waiting``: the deletions of groups that outlast this plan."""
    before = draft.history.began_with or record
    if not draft.permissions.repair:
        for group in record.groups:
            if group.has_posted_stamp:
                why = "A tenant posted this stamp."
                draft.set_status(group, group.status, None, why)
    if not record.changing:
        _forget_groups_that_went(draft, before, record)
    elif draft.permissions.repair:
        _settle_in_repair(draft, snapshot, record)
    elif before.status == record.status:
        by_group = {
            verdict.work.group.uuid if verdict.work.group else "": verdict
            for verdict in changes
            if verdict.work.group in record.changes
        }
        _settle_in_poll(draft, snapshot, before, record, waiting, by_group)


def _forget_groups_that_went(
    draft: Draft, before: ClusterRecord, record: ClusterRecord
) -> None:
    ours = wording.failed_groups(before.failed_groups, recently=False)
    if ours and record.reason == ours:
        failed = draft.groups_after(record).failed_groups
        reason = wording.failed_groups(failed, recently=False)
        draft.set_status(record, record.status, reason, "A group has gone.")


def _settle_in_repair(
    draft: Draft, snapshot: Snapshot, record: ClusterRecord
) -> None:
    """Only the conductor can ask upstream, so all else is left to it."""
    finishing, after = draft.planned(Task.FINISH), draft.groups_after(record)
    if not finishing or after.deleting_groups:
        return
    if not _needs_upstream(snapshot, record, after):
        status, reason = _outcome(snapshot, record, after, None)
        draft.extend(
            finishing[-1],
            actions.SetStatus(record, status, reason),
            actions.Notify(record, status),
        )


def _needs_upstream(
    snapshot: Snapshot, before: ClusterRecord, after: ClusterRecord
) -> bool:
    """Whether more goes on than deletions, which need no ready Cluster."""
    if has_other_work(before) or after.changing_groups:
        return True
    if after.deleting_groups:
        return False
    began = min(g.stamped_at or g.changed_at for g in before.deleting_groups)
    version = snapshot.topology.version
    return (
        after.status != records.UPDATE_IN_PROGRESS
        or bool(version and version != after.coe_version)
        or any(g.changed_at > began and not g.failed for g in after.groups)
    )


def _settle_in_poll(
    draft: Draft,
    snapshot: Snapshot,
    before: ClusterRecord,
    record: ClusterRecord,
    waiting: Sequence[Verdict],
    changes: Mapping[str, Verdict],
) -> None:
    """``changes`` are by their group's UUID; the cluster's own has none."""
    result = draft.history.upstream
    asks = _needs_upstream(snapshot, before, draft.groups_after(record))
    if asks and snapshot.cluster is not None:
        slot = Slot(Stage.UPSTREAM, Task.POLL, record)
        if draft.take(slot, "It is in progress.", [actions.PollUpstream()]):
            return
    for group in record.groups:
        known = before.group(group.uuid)
        # One that a request has changed meanwhile is for the next poll.
        if known and (known.status, known.reason) == (
            group.status,
            group.reason,
        ):
            _update_group(draft, snapshot, group, changes.get(group.uuid))

    saved = dict(result.saved.get(record.uuid, {}))
    upstream_status = saved.pop("status", record.status) if asks else None
    # Upstream's quotes any Event, with the cloud's addresses in it.
    saved.pop("status_reason", None)
    after, status = draft.groups_after(record), record.status
    going_on = [
        changes[g.uuid] for g in after.changing_groups if g.uuid in changes
    ]
    reason = None
    if waiting or going_on:
        reason = wording.of_groups([*waiting, *going_on])
    elif not snapshot.cluster_read:
        return
    elif not (after.deleting_groups or after.changing_groups):
        status, reason = _outcome(snapshot, before, after, upstream_status)
        if status == record.status and "" in changes:
            reason = wording.waiting(changes[""])
    error = result.errors.get(record.uuid)
    if error and status == record.status and not waiting:
        reason = wording.unchecked(error, changes.values()) or reason
    is_over = status != record.status
    draft.set_status(
        record,
        status,
        reason,
        "Nothing in it is in progress." if is_over else "It says what waits.",
        Stage.SETTLE if is_over else Stage.REASONS,
        saved,
        concludes=status if is_over else "",
    )


def _update_group(
    draft: Draft,
    snapshot: Snapshot,
    group: GroupRecord,
    verdict: Verdict | None,
) -> None:
    result = draft.history.upstream
    saved = result.saved.get(group.uuid, {})
    if not (saved or group.changing):
        return
    status = saved.get("status", group.status)
    reason = saved.get(
        "status_reason", None if group.changing else group.reason
    )
    why = "It is as upstream found it."
    if verdict and status.endswith("_IN_PROGRESS"):
        reason = wording.waiting(verdict)
        why = wording.for_operator(verdict.blockers[0])
        if error := result.errors.get(group.uuid):
            reason = wording.unchecked(error, [verdict]) or reason
        if not draft.history.lock_failure and _lacks_entry(snapshot, group):
            status = group.status.replace("IN_PROGRESS", "FAILED")
            reason = wording.NO_ENTRY
    is_explained = status == group.status and reason != group.reason
    columns = same_time_as(group) if is_explained else None
    draft.set_status(group, status, reason, why, columns=columns)


def _lacks_entry(snapshot: Snapshot, group: GroupRecord) -> bool:
    """Such a group can never complete, and upstream's poll raises on it."""
    record = snapshot.record
    if (
        not (record and record.status == records.UPDATE_IN_PROGRESS)
        or not snapshot.cluster_is_live
        or group.is_master
        or group.name in snapshot.topology.entries
    ):
        return False
    # A new group's record is saved before its create gets the lock.
    is_young = snapshot.now - group.changed_at <= snapshot.policy.stall_after
    return not (group.status == records.CREATE_IN_PROGRESS and is_young)


def _outcome(
    snapshot: Snapshot,
    before: ClusterRecord,
    after: ClusterRecord,
    upstream_status: str | None,
) -> tuple[str, str | None]:
    """With no group in progress. Upstream has no say after deletions alone."""
    if after.status != records.UPDATE_IN_PROGRESS:
        return upstream_status or after.status, None
    if not snapshot.cluster_is_live:
        # A restore or a move may bring it back for a create or resize.
        status = (
            after.status if has_other_work(before) else records.UPDATE_FAILED
        )
        return status, wording.no_cluster_object()
    if recent := _failed_since_it_began(before, after):
        failed = wording.failed_groups(recent, recently=True)
        return records.UPDATE_FAILED, failed
    if upstream_status == after.status:
        return after.status, None
    older = wording.failed_groups(after.failed_groups, recently=False)
    return records.UPDATE_COMPLETE, older


def _failed_since_it_began(
    before: ClusterRecord, after: ClusterRecord
) -> list[GroupRecord]:
    """No record says when an operation began; its oldest part stands in."""
    active = (*before.deleting_groups, *before.changing_groups)
    began = min((g.stamped_at or g.changed_at for g in active), default=None)
    failed_before = {group.uuid for group in before.failed_groups}
    return [
        group
        for group in after.failed_groups
        if group.uuid not in failed_before
        or (began is not None and group.changed_at > began)
    ]
