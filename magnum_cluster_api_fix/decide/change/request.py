"""The records of a request: as it begins, and once it is taken or refused."""

from collections.abc import Collection
from collections.abc import Iterator
from collections.abc import Mapping
from typing import Any

from magnum_cluster_api_fix.decide import status
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.records import Record
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.stamp import Note
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import refusals

# These stay true when another request joins an open operation.
_LASTING = (Note.DRAIN_SKIPPED, Note.HOOK_REMOVED, Note.NOT_APPLIED)
_WAITING = {Note.REQUESTED: "Magnum is about to carry out the request."}


def meets_a_deletion(record: ClusterRecord, group_uuid: str | None) -> bool:
    """Say whether a deletion, and not the request, decides the records."""
    group = record.group(group_uuid) if group_uuid else None
    if group is not None and group.deleting:
        return True
    return record.deleting or record.delete_failed


def is_settled(record: ClusterRecord, group_uuid: str | None) -> bool:
    """Say whether the cluster, and the group if any, are complete."""
    group = record.group(group_uuid) if group_uuid else None
    return all(
        each.status.endswith("_COMPLETE") for each in (record, group) if each
    )


def needs_mending(record: ClusterRecord, group: GroupRecord) -> bool:
    """Say whether a group's operation has failed or is blocked."""
    passing = {"", *(cause.code for cause in catalog.PASSING)}
    is_blocked = group.changing and group.stored.code not in passing
    return is_blocked or group.failed or record.failed_for_good


def why_not_live(
    snapshot: Snapshot, record: ClusterRecord
) -> refusals.Refusal | None:
    """Say why Cluster API has no cluster that a request could change."""
    if snapshot.cluster_is_live:
        return None
    if record.lacks_address and record.status == records.CREATE_IN_PROGRESS:
        return refusals.NOT_YET_CREATED
    if record.lacks_address and record.failed_for_good:
        return refusals.NEVER_CREATED
    return refusals.NO_CLUSTER


def has_taken_effect(before: Snapshot, after: Snapshot) -> bool:
    """Say whether a Cluster has been made, or its groups have changed."""

    def groups(snapshot: Snapshot) -> object:
        topology = snapshot.topology
        return topology.entries, topology.replicas, topology.ranges

    return after.cluster_is_live and groups(before) != groups(after)


def begin(group_uuid: str | None, record: ClusterRecord) -> Iterator[Step]:
    """Put the records in progress, before the request waits for the lock.

    Terraform reads the status at once, and would take the old one for the
    result. The group's note keeps a poll from completing it meanwhile.
    """
    if meets_a_deletion(record, group_uuid):
        return
    why, updating = "A request has come.", records.UPDATE_IN_PROGRESS
    if group := record.group(group_uuid) if group_uuid else None:
        yield from _write(group, updating, _reason(group, _WAITING), why)
    yield from _write(record, updating, _reason(record, {}), why)


def accept(
    group_uuids: Collection[str],
    remarks: Mapping[Note, str],
    columns: Mapping[str, Any],
    record: ClusterRecord,
) -> Iterator[Step]:
    """Put in progress all that a request has handed to Cluster API."""
    if record.deleting:
        return
    why = "Cluster API has the request."
    for group in record.groups:
        if group.stamped_at:
            continue
        if group.uuid in group_uuids:
            is_new = group.status == records.CREATE_IN_PROGRESS
            new = group.status if is_new else records.UPDATE_IN_PROGRESS
            reason = _reason(group, remarks)
            yield from _write(group, new, reason, why, columns)
        elif group.is_default and group.status == records.CREATE_FAILED:
            # A new cluster must not complete without its other group.
            new = records.CREATE_IN_PROGRESS
            yield from _write(group, new, _reason(group, {}), why)
    reason = _reason(record, remarks)
    yield from _write(record, records.UPDATE_IN_PROGRESS, reason, why)


def drop_remarks(record: ClusterRecord) -> Iterator[Step]:
    """Clear what an ended operation has noted, once a deletion follows it."""
    if record.stored.remarks and not (record.deleting or record.changes):
        gone = dict.fromkeys(stamp.REMARKS, "")
        reason, why = stamp.with_notes(record.reason, gone), "They are old."
        yield from _write(record, record.status, reason, why)


def _reason(record: Record, notes: Mapping[Note, str]) -> str | None:
    """Return the reason with which a record starts on a new request."""
    had = record.stored.sentences if record.is_open else {}
    kept = {note: had[note] for note in _LASTING if note in had}
    return stamp.with_notes(None, {**kept, **notes})


def refuse(
    before: ClusterRecord,
    group_uuid: str,
    refused: refusals.Refused,
    now: ClusterRecord,
) -> Iterator[Step]:
    """Take a refused request out of the records, and say why.

    An operation that was open goes on, and only gets a note. Any other
    record fails, since nothing else tells the caller of such a request.
    """
    if meets_a_deletion(now, group_uuid):
        return
    old, group = before.group(group_uuid), now.group(group_uuid)
    if old and group and Note.REQUESTED not in group.stored.notes:
        # Another request was taken or refused meanwhile, and its count stays.
        old = group
    if group is not None:
        yield from _refuse_group(before, old, group, refused)
    others = [g for g in now.changing_groups if g.uuid != group_uuid]
    goes_on = bool(others or now.deleting_groups or (old and old.changing))
    # Unless it is in progress, somebody else has had the last word.
    was = before if now.in_progress else now
    why = "A request was refused."
    if now.in_progress and goes_on and not was.in_progress:
        reason = _reason(now, refused.as_note())
        yield from _write(now, now.status, reason, why)
    elif _outlasts_a_refusal(was):
        reason = stamp.with_notes(was.reason, refused.as_note())
        yield from _write(now, was.status, reason, why)
    else:
        yield from _write(now, records.UPDATE_FAILED, refused.as_reason(), why)


def _refuse_group(
    before: ClusterRecord,
    old: GroupRecord | None,
    group: GroupRecord,
    refused: refusals.Refused,
) -> Iterator[Step]:
    why = "Its request was refused."
    if old is None:
        failed = records.CREATE_FAILED
        yield from _write(group, failed, refused.as_reason(), why)
        return
    columns: dict[str, Any] = {"node_count": old.node_count}
    # A failed group would fail the create of its cluster.
    is_in_create = before.status.startswith("CREATE") and before.is_open
    if _outlasts_a_refusal(old) or is_in_create:
        reason = stamp.with_notes(old.own_reason, refused.as_note())
        columns |= records.changed_at(old.changed_at)
        yield from _write(group, old.status, reason, why, columns)
    else:
        failed = records.UPDATE_FAILED
        yield from _write(group, failed, refused.as_reason(), why, columns)


def _outlasts_a_refusal(record: Record) -> bool:
    """Say whether a record's status says more than a refusal would."""
    worse = (records.CREATE_FAILED, records.DELETE_FAILED)
    return record.is_open or record.status in worse


def refuse_create(reason: str, record: ClusterRecord) -> Iterator[Step]:
    """Fail a cluster that was never created, and its node groups with it."""
    if record.deleting or record.status != records.CREATE_FAILED:
        return
    for each in (record, *record.changing_groups):
        why = "Its create was refused."
        yield from _write(each, records.CREATE_FAILED, reason, why)


def _write(
    record: Record,
    new: str,
    reason: str | None,
    why: str,
    columns: Mapping[str, Any] | None = None,
) -> Iterator[Step]:
    return status.write(record, new, reason, why, Stage.PICK_UP, columns)
