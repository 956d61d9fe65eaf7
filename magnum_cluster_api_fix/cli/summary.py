"""The fields that every command shows of a verdict."""

import datetime
from typing import Any

from magnum_cluster_api_fix.model import remains
from magnum_cluster_api_fix.model.snapshot import Failure
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Outcome
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text

_PASSING = (catalog.IN_PROGRESS, catalog.DRAINING, catalog.NOTHING_LEFT)
_NOTHING_LEFT = Blocker(catalog.NOTHING_LEFT, "Only Magnum's row is left.")


def blockers(verdict: Verdict) -> tuple[Blocker, ...]:
    if verdict.outcome is Outcome.FINISH:
        return (_NOTHING_LEFT,)
    return verdict.blockers


def failures(verdict: Verdict) -> list[Failure]:
    """Also those of reads that only explain, which the driver ignores."""
    snapshot = verdict.deletion.snapshot
    return [
        f for f in snapshot.all_failures if not remains.is_waived(snapshot, f)
    ]


def is_well(verdict: Verdict) -> bool:
    """Whether it can be expected to end by itself."""
    deletion = verdict.deletion
    if failures(verdict) or (deletion.unfinished and not deletion.asked_for):
        return False
    if deletion.going and age(verdict) > deletion.snapshot.policy.stall_after:
        return False
    return all(blocker.cause in _PASSING for blocker in blockers(verdict))


def since(verdict: Verdict) -> datetime.datetime:
    """Without a stamp, it is at least as old as its row's last change."""
    deletion = verdict.deletion
    if deletion.going and not deletion.unfinished:
        return min(o.deleted_at for o in deletion.objects if o.deleted_at)
    return deletion.requested_at or deletion.row.changed_at


def age(verdict: Verdict) -> datetime.timedelta:
    return max(
        verdict.deletion.snapshot.now - since(verdict), datetime.timedelta()
    )


def cause_fields(blocker: Blocker) -> dict[str, str]:
    return {
        "cause": text.printable(blocker.cause.code),
        "summary": text.scrub(blocker.summary),
        "actor": blocker.cause.actor.value,
        "next_step": text.scrub(blocker.cause.next_step),
    }


def row_fields(verdict: Verdict) -> dict[str, Any]:
    deletion = verdict.deletion
    row, group = deletion.snapshot.row, deletion.group
    timed = deletion.unfinished
    return {
        "cluster": row.uuid,
        "cluster_name": text.printable(row.name),
        "group": text.printable(group.name) if group else None,
        "project": text.printable(row.project_id),
        "status": deletion.row.status,
        "since": f"{since(verdict):%Y-%m-%dT%H:%M:%SZ}" if timed else None,
        "age": text.duration(age(verdict)) if timed else None,
        "age_seconds": int(age(verdict).total_seconds()) if timed else None,
    }
