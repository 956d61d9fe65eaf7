"""The statuses and reasons of a cluster whose node groups are changing."""

from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
import dataclasses
from typing import Any

from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.records import Record
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import IN_PROGRESS
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.rules import wording


def write(
    record: Record,
    status: str,
    reason: str | None,
    why: str,
    stage: Stage = Stage.GROUP_REASONS,
    columns: Mapping[str, Any] | None = None,
    **more: Any,
) -> Iterator[Step]:
    """Yield the step that writes a status, unless the record has it."""
    if columns or (status, reason) != (record.status, record.reason):
        action = actions.SetStatus(record, status, reason, columns or {})
        # A correction must not count as the record's one write of this run.
        subject = (
            f"status of {record}" if stage is Stage.PICK_UP else str(record)
        )
        yield Step(stage, Task.SET_STATUS, subject, why, (action,), **more)


def _to_be_polled(record: ClusterRecord) -> str:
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


def pick_up(record: ClusterRecord) -> Iterator[Step]:
    """Put a cluster back in progress if Magnum does not poll its operation."""
    why = "It has an operation that Magnum does not poll."
    polled = _to_be_polled(record)
    return write(
        record, polled, record.reason, why, Stage.PICK_UP, owner=record.uuid
    )


def clear_posted_stamps(
    record: ClusterRecord, stage: Stage = Stage.PICK_UP
) -> Iterator[Step]:
    """Magnum stores the reason that a tenant posts with a new group."""
    for group in record.groups:
        if group.has_posted_stamp:
            why = "A tenant posted this stamp."
            yield from write(group, group.status, None, why, stage)


def has_other_work(record: ClusterRecord) -> bool:
    """Whether its poll is upstream's business too."""
    return record.changing and bool(
        record.changing_groups or not record.deleting_groups
    )


def of_poll(
    snapshot: Snapshot,
    record: ClusterRecord,
    history: History,
    verdicts: Sequence[Verdict],
) -> Iterator[Step]:
    """Yield the writes that follow from the poll, after the deletions' own."""
    before = history.began_with or record
    yield from clear_posted_stamps(record, Stage.GROUP_REASONS)
    if not record.changing:
        # The reason of a complete cluster only names its failed groups.
        has_fewer = len(record.failed_groups) < len(before.failed_groups)
        if (
            has_fewer
            and record.reason
            and record.status == records.UPDATE_COMPLETE
        ):
            reason = wording.failed_groups(
                record.failed_groups, recently=False
            )
            why = "A group has gone."
            yield from write(
                record, record.status, reason, why, Stage.CLUSTER_REASON
            )
    elif before.status == record.status:
        yield from _settle(snapshot, before, record, history, verdicts)


def after_last_group(
    snapshot: Snapshot, before: ClusterRecord, record: ClusterRecord
) -> tuple[Action, ...]:
    """Return the writes that end a cluster's update with its last deletion.

    Only the conductor can ask upstream, so all else is left to it.
    """
    left = tuple(group for group in record.groups if not group.deleting)
    after = dataclasses.replace(record, groups=left)
    if not record.changing or _needs_upstream(snapshot, before, after):
        return ()
    status, reason = _outcome(snapshot, before, after, None)
    return actions.SetStatus(record, status, reason), actions.Notify(
        record, status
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


def _settle(
    snapshot: Snapshot,
    before: ClusterRecord,
    record: ClusterRecord,
    history: History,
    verdicts: Sequence[Verdict],
) -> Iterator[Step]:
    # By their group's UUID; the cluster's own has none.
    changes = {
        v.work.group.uuid if v.work.group else "": v
        for v in verdicts
        if isinstance(v.work, Change) and v.work.group in record.changes
    }
    waiting = [
        v
        for v in verdicts
        if isinstance(v.work, Deletion) and v.work.state in IN_PROGRESS
    ]
    result, asks = history.upstream, _needs_upstream(snapshot, before, record)
    if asks and snapshot.cluster is not None:
        poll = (actions.PollUpstream(snapshot),)
        yield Step(
            Stage.UPSTREAM, Task.POLL, str(record), "It is in progress.", poll
        )
    for group in record.groups:
        known = before.group(group.uuid)
        # One that a request has changed meanwhile is for the next poll.
        if known and (known.status, known.reason) == (
            group.status,
            group.reason,
        ):
            yield from _update_group(
                snapshot, history, group, changes.get(group.uuid)
            )
    saved = dict(result.saved.get(record.uuid, {}))
    upstream_status = saved.pop("status", record.status) if asks else None
    # Upstream's quotes any Event, with the cloud's addresses in it.
    saved.pop("status_reason", None)
    going_on = [
        changes[g.uuid] for g in record.changing_groups if g.uuid in changes
    ]
    status, reason = record.status, None
    if waiting or going_on:
        reason = wording.of_groups([*waiting, *going_on])
    elif not snapshot.cluster_read:
        return
    elif not (record.deleting_groups or record.changing_groups):
        status, reason = _outcome(snapshot, before, record, upstream_status)
        if status == record.status and "" in changes:
            reason = wording.waiting(changes[""])
    error = result.errors.get(record.uuid)
    if error and status == record.status and not waiting:
        reason = wording.unchecked(error, changes.values()) or reason
    is_over = status != record.status
    yield from write(
        record,
        status,
        reason,
        "Nothing in it is in progress." if is_over else "It says what waits.",
        Stage.SETTLE if is_over else Stage.CLUSTER_REASON,
        saved,
        concludes=status if is_over else "",
        warns="" in changes and changes[""].work.stalled,
    )


def _update_group(
    snapshot: Snapshot,
    history: History,
    group: GroupRecord,
    verdict: Verdict | None,
) -> Iterator[Step]:
    result = history.upstream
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
        if not history.lock_failure and _lacks_entry(snapshot, group):
            status = group.status.replace("IN_PROGRESS", "FAILED")
            reason = wording.NO_ENTRY
    is_explained = status == group.status and reason != group.reason
    columns = records.changed_at(group.changed_at) if is_explained else None
    warns = bool(is_explained and verdict and verdict.work.stalled)
    yield from write(group, status, reason, why, columns=columns, warns=warns)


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
