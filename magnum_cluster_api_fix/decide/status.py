"""The status of a cluster whose node groups are changing."""

from collections.abc import Sequence

from magnum_cluster_api_fix.decide.draft import Draft
from magnum_cluster_api_fix.decide.draft import Slot
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.rules import wording


def to_be_polled(record: ClusterRecord) -> str:
    """The status that makes Magnum poll the cluster's deletions."""
    if record.deleting:
        return records.DELETE_IN_PROGRESS
    if not (record.in_progress or record.delete_failed) and any(
        group.stamped_at or group.in_progress
        for group in record.deleting_groups
    ):
        return records.UPDATE_IN_PROGRESS
    return record.status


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
        _settle_in_poll(draft, snapshot, before, record, waiting)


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
) -> None:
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
            _update_group(draft, snapshot, record, group)

    saved = dict(result.saved.get(record.uuid, {}))
    upstream_status = saved.pop("status", record.status) if asks else None
    reason = saved.pop("status_reason", None)
    if error := result.errors.get(record.uuid):
        reason = wording.unchecked(error)
    after, status = draft.groups_after(record), record.status
    if waiting:
        reason = wording.deleting_groups(waiting)
    elif not snapshot.cluster_read:
        return
    elif not (after.deleting_groups or after.changing_groups):
        status, final = _outcome(snapshot, before, after, upstream_status)
        reason = final or (reason if status == record.status else None)
    elif status == records.UPDATE_IN_PROGRESS and not snapshot.cluster_is_live:
        reason = wording.no_cluster_object()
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
    draft: Draft, snapshot: Snapshot, record: ClusterRecord, group: GroupRecord
) -> None:
    result = draft.history.upstream
    saved = result.saved.get(group.uuid, {})
    status = saved.get("status", group.status)
    reason = saved.get("status_reason", group.reason)
    if group.changing and record.status == records.UPDATE_IN_PROGRESS:
        if not snapshot.cluster_read:
            return
        if not snapshot.cluster_is_live:
            reason = wording.no_cluster_object()
        elif _lacks_entry(snapshot, group):
            status = group.status.replace("IN_PROGRESS", "FAILED")
            reason = wording.NO_ENTRY
        elif "status_reason" not in saved:
            reason = None
    if error := result.errors.get(group.uuid):
        reason = wording.unchecked(error)
    if saved or group.changing:
        draft.set_status(group, status, reason, "It is as upstream found it.")


def _lacks_entry(snapshot: Snapshot, group: GroupRecord) -> bool:
    """Such a group can never complete, and upstream's poll raises on it."""
    if group.is_master or group.name in snapshot.topology.entries:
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
