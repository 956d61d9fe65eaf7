"""Writing a status, and correcting those that Magnum does not poll."""

from collections.abc import Iterator
from collections.abc import Mapping
from typing import Any

from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import Record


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
    """Return the status that makes Magnum poll the cluster's operations."""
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
    """Correct the records that Magnum's poll would never come back to."""
    why = "It has an operation that Magnum does not poll."
    polled = _to_be_polled(record)
    yield from write(
        record, polled, record.reason, why, Stage.PICK_UP, owner=record.uuid
    )
    if record.deleting:
        return
    for group in record.groups:
        # An unpatched conductor completes a group and keeps its reason.
        remarks = group.stored.remarks
        if (
            group.status.endswith("_COMPLETE")
            and not group.deleting
            and (group.stored.code or group.stored.notes - remarks.keys())
        ):
            why, age = "It is complete.", records.changed_at(group.changed_at)
            reason = stamp.with_notes(None, remarks)
            yield from write(
                group, group.status, reason, why, Stage.PICK_UP, age
            )


def clear_posted_reasons(
    record: ClusterRecord, stage: Stage = Stage.PICK_UP
) -> Iterator[Step]:
    """Clear the reason that a tenant has posted with a new node group."""
    for group in record.groups:
        if group.has_posted_reason:
            why = "A tenant posted this reason."
            yield from write(group, group.status, None, why, stage)


def is_polled(record: ClusterRecord) -> bool:
    """Say whether each round of Magnum's status task polls the cluster."""
    return record.in_progress or bool(record.changes)
