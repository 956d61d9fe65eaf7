"""Whether an operation is well or stuck, and the fields that show it."""

import dataclasses
import datetime
from typing import Any

from magnum_cluster_api_fix.command.common import base
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import IN_PROGRESS
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import State
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules import tries
from magnum_cluster_api_fix.rules import wording

_WAITING = catalog.ROLLOUT_WAITING.code


def with_recorded_cause(verdict: Verdict) -> Verdict:
    """Put the cause in the record's reason first, if nothing else blocks.

    Only the conductor sees its own writes fail.
    """
    work = verdict.work
    said = wording.recorded(work.record.own_reason) if work.record else None
    is_passing = all(b.cause in catalog.PASSING for b in verdict.blockers)
    if said and is_passing and is_requested(verdict):
        return dataclasses.replace(verdict, blockers=(said, *verdict.blockers))
    return verdict


def is_requested(verdict: Verdict) -> bool:
    work = verdict.work
    return (
        not isinstance(work, Deletion) or work.state is not State.NOT_REQUESTED
    )


def is_deletion(verdict: Verdict) -> bool:
    return isinstance(verdict.work, Deletion) and is_requested(verdict)


def failures(*verdicts: Verdict) -> list[Failure]:
    """Return the failed reads, also Nova's where they only explain a wait."""
    found: list[Failure] = []
    for verdict in verdicts:
        snapshot = verdict.work.snapshot
        failed = list(verdict.work.failures)
        if of_nova := snapshot.cloud.failures.get(Api.SERVERS):
            failed.append(of_nova)
        found += (f for f in failed if not snapshot.excuses(f))
    return found


def is_well(verdict: Verdict) -> bool:
    """Say whether the operation can be expected to end by itself."""
    return not (failures(verdict) or _is_stalled(verdict)) and all(
        b.cause in catalog.PASSING for b in verdict.blockers
    )


def is_shown_stuck(verdict: Verdict) -> bool:
    """Say whether the operation is shown to be blocked or stalled.

    After a failed read or rule it is neither well nor stuck.
    """
    unknown = (catalog.SERVICE_DOWN, catalog.FORBIDDEN, catalog.RULE_FAILED)
    unproven = (*catalog.PASSING, *unknown)
    return _is_stalled(verdict) or any(
        b.cause not in unproven for b in verdict.blockers
    )


def _is_stalled(verdict: Verdict) -> bool:
    work = verdict.work
    if isinstance(work, Deletion) and is_requested(verdict):
        is_old = age(verdict) > work.snapshot.policy.stall_after
        return is_old or work.state not in IN_PROGRESS
    has_failed = work.record is not None and work.record.failed
    return isinstance(work, Change) and (work.stalled or has_failed)


def since(verdict: Verdict) -> datetime.datetime:
    """Return when the operation began, or else its record's last change."""
    work = verdict.work
    fallback = work.record.changed_at if work.record else work.snapshot.now
    return work.since or fallback


def age(verdict: Verdict) -> datetime.timedelta:
    return max(
        verdict.work.snapshot.now - since(verdict), datetime.timedelta()
    )


def cause_fields(
    verdict: Verdict, blocker: Blocker | None = None
) -> dict[str, str]:
    """Return the fields of one of its causes; by default the root cause."""
    blocker, root = blocker or verdict.blockers[0], verdict.root
    about = root.blockers[0] if blocker.cause.code == _WAITING else blocker
    if about.cause in catalog.PASSING:
        about = blocker
    step = wording.step(about, root.work)
    if about is root.blockers[0]:
        step = f"{step} {tries.next_try(root.work)}"
    return {
        "cause": text.printable(blocker.cause.code),
        "summary": wording.for_operator(blocker),
        "actor": blocker.cause.actor.value,
        "next_step": text.redact(step),
    }


def record_fields(verdict: Verdict) -> dict[str, Any]:
    cluster, group = verdict.work.snapshot.record, verdict.work.group
    if cluster is None:
        return {}
    timed = is_requested(verdict)
    return {
        "cluster": cluster.uuid,
        "cluster_name": text.printable(cluster.name),
        "group": text.printable(group.name) if group else None,
        "project": text.printable(cluster.project_id),
        "operation": verdict.work.operation.value if timed else None,
        "status": (group or cluster).status,
        "since": f"{since(verdict):%Y-%m-%dT%H:%M:%SZ}" if timed else None,
        "age": text.duration(age(verdict)) if timed else None,
        "age_seconds": int(age(verdict).total_seconds()) if timed else None,
    }


def row(verdict: Verdict) -> base.Row:
    """Return the fields of an operation's record and of its root cause."""
    return record_fields(verdict) | cause_fields(verdict)


def seconds_since(
    moment: datetime.datetime | None, now: datetime.datetime
) -> int | None:
    return max(int((now - moment).total_seconds()), 0) if moment else None
