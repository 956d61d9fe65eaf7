"""What the package's reasons promise, and upstream alone would not do."""

from collections.abc import Iterator
import dataclasses
import datetime

from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import Record
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import wording

_CODES = frozenset(cause.code for cause in catalog.ALL)
_STALE = "keeps a reason that nobody updates"
_HANDED_BACK = "If it does not finish, contact the operator."


@dataclasses.dataclass(frozen=True)
class Stranded:
    """A record that depends on the package's conductors."""

    record: Record
    # What would happen to it without them.
    fate: str
    # The status and reason with which upstream can go on.
    status: str
    reason: str | None


def in_cluster(cluster: ClusterRecord) -> Iterator[Stranded]:
    """Yield the records of a cluster that have to be handed back."""
    for record in (*cluster.groups, cluster):
        if record.stamped_at:
            found = _deletion(record, record.stamped_at)
        elif cluster.deleting or record.deleting:
            continue
        else:
            found = _change(cluster, record)
        if found is not None:
            yield found


def _deletion(record: Record, since: datetime.datetime) -> Stranded | None:
    # The stamp stays, as the proof of the request that `repair` needs.
    overrides = {
        stamp.Note.DRAIN_SKIPPED: wording.DRAIN_SKIPPED,
        stamp.Note.HOOK_REMOVED: wording.HOOK_REMOVED,
    }
    reason = wording.with_notes(
        f"{stamp.render(since)} {_HANDED_BACK}",
        [said for n, said in overrides.items() if n in record.stored.notes],
    )
    if record.status == records.DELETE_COMPLETE or (
        record.reason == reason and record.status == records.DELETE_IN_PROGRESS
    ):
        return None
    fate = f"{_STALE}; if its deletion has not begun, it never does"
    return Stranded(record, fate, records.DELETE_IN_PROGRESS, reason)


def _change(cluster: ClusterRecord, record: Record) -> Stranded | None:
    stored = record.stored
    # What a request has noted stays true, and promises nothing.
    reason = stamp.with_notes(None, stored.remarks)
    # Upstream follows only what is in progress, in a cluster that is too.
    hides_groups = (
        record is cluster
        and cluster.status == records.UPDATE_FAILED
        and any(group.followed for group in cluster.groups)
    )
    if record.followed or hides_groups:
        fate = (
            f"stays {record.status} even if its nodes become ready, and is "
            "not tried again"
        )
        return Stranded(record, fate, record.ended("IN_PROGRESS"), reason)
    if not (stored.code in _CODES or stored.notes.difference(stamp.REMARKS)):
        return None
    if record.changing:
        return Stranded(record, _STALE, record.status, reason)
    # Upstream completes a node group, and never clears its reason.
    if record is not cluster and record.status.endswith("_COMPLETE"):
        fate = "is complete, and keeps the reason of an earlier wait"
        return Stranded(record, fate, record.status, reason)
    return None
