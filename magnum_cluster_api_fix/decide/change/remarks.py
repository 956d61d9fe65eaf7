"""Keeping what a request has noted in a reason, through the polls after it."""

from collections.abc import Iterable
from collections.abc import Iterator
import dataclasses
import datetime

from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import Record
from magnum_cluster_api_fix.model.work import QUIET_AFTER
from magnum_cluster_api_fix.rules import text


def keep(steps: Iterable[Step], now: datetime.datetime) -> Iterator[Step]:
    """Add each record's remarks to the reason that a poll writes for it.

    A record whose request still waits for the lock is not written at all.
    """
    for step in steps:
        match step.actions:
            case (actions.SetStatus() as write,):
                if _awaits_its_request(write.record, now):
                    continue
                remarks = write.record.stored.remarks
                newer = stamp.read(write.reason).remarks
                reason = stamp.with_notes(write.reason, remarks | newer)
                write = dataclasses.replace(write, reason=reason)
                if not remarks or _changes_something(write):
                    yield step.but(actions=(write,))
            case _:
                yield step


def with_shortfalls(
    reason: str | None, before: ClusterRecord, after: ClusterRecord
) -> str | None:
    """Note in a cluster's reason that a group has just completed short.

    Horizon shows no node groups.
    """
    was_open = {group.uuid for group in before.groups if group.is_open}
    for group in after.groups:
        is_complete = group.status.endswith("_COMPLETE")
        if group.uuid in was_open and is_complete and group.stored.text:
            said = text.one_sentence(group.stored.text)
            return stamp.with_notes(reason, {stamp.Note.AUTOSCALER: said})
    return reason


def _awaits_its_request(record: Record, now: datetime.datetime) -> bool:
    # An older note was left by a conductor that has stopped.
    is_recent = now - record.changed_at < QUIET_AFTER
    return is_recent and stamp.Note.REQUESTED in record.stored.notes


def _changes_something(write: actions.SetStatus) -> bool:
    record = write.record
    if (write.status, write.reason) != (record.status, record.reason):
        return True
    return bool(write.columns.keys() - {"updated_at"})
