"""When a create, resize or upgrade fails.

Terraform and Heat replace what has failed, so failing needs evidence: a
lasting error that was reported for the operation, or its own machines that do
not become ready. Silence and waiting only make it stalled.
"""

from collections.abc import Sequence
import dataclasses
import datetime

from magnum_cluster_api_fix.decide.change import progress
from magnum_cluster_api_fix.decide.change import retry
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.progress import MACHINES_STORED
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import QUIET_AFTER
from magnum_cluster_api_fix.rules import catalog

_HOOKS = (catalog.PRE_DRAIN_HOOK, catalog.PRE_TERMINATE_HOOK)
# An error that comes late, as after a long silence, gets this long to end.
_LASTING = datetime.timedelta(minutes=5)
# Their rules have already waited for at least as long.
_NAMED_LATE = (catalog.NODE_NOT_JOINED.code, catalog.NODE_NOT_READY.code)


def _change(verdict: Verdict) -> Change:
    assert isinstance(verdict.work, Change)
    return verdict.work


def _has_evidence(verdict: Verdict) -> bool:
    # A verdict that waits for another holds that one's blockers.
    return not verdict.awaited and any(
        blocker.cause.is_evidence for blocker in verdict.blockers
    )


def with_evidence(verdict: Verdict) -> Verdict:
    """Note in a change's progress since when there has been evidence."""
    change = _change(verdict)
    known = change.progress
    if known is None:
        return verdict
    blocked_at = None
    if _has_evidence(verdict):
        # It has stood at least since the objects last changed.
        last_change = change.snapshot.now - change.silent_for
        blocked_at = known.blocked_at or last_change.replace(microsecond=0)
    change = change.but(progress=known.but(blocked_at=blocked_at))
    return dataclasses.replace(verdict, work=change)


def failing(going_on: Sequence[Verdict]) -> frozenset[str]:
    """Return the UUIDs of the records whose operation fails now.

    A cluster's create or upgrade fails as a whole.
    """
    joint = [each for each in going_on if _change(each).is_joint]
    alone = [[each] for each in going_on if not _change(each).is_joint]
    return frozenset(
        verdict.work.uuid
        for operation in (joint, *alone)
        if _must_fail(operation)
        for verdict in operation
    )


def _must_fail(parts: Sequence[Verdict]) -> bool:
    if any(map(progress.is_stopped, parts)) or any(map(_is_removing, parts)):
        return False
    if any(map(retry.owes_a_try, parts)):
        return False
    if any(map(_has_timed_out, parts)):
        return True
    if any(_is_starting(_change(part)) for part in parts):
        return False
    return any(map(_is_blocked_for_good, parts))


def is_out_of_time(change: Change) -> bool:
    """Say whether a change has not moved for so long that it may fail."""
    fail_after = change.snapshot.policy.fail_after
    if not fail_after:
        return False
    if change.is_past_timeout:
        return change.idle_for >= min(QUIET_AFTER, fail_after)
    return change.idle_for >= fail_after


def _has_timed_out(verdict: Verdict) -> bool:
    """Say whether a new cluster stands still after its ``create_timeout``.

    That is the user's own limit, so it needs no evidence.
    """
    change = _change(verdict)
    return (
        change.is_past_timeout
        and is_out_of_time(change)
        and verdict.blockers[0].cause not in catalog.PASSING
        and (change.stalled or not _is_starting(change))
    )


def _is_blocked_for_good(verdict: Verdict) -> bool:
    change = _change(verdict)
    if not (is_out_of_time(change) and _has_evidence(verdict)):
        return False
    known, now = change.progress, change.snapshot.now
    if known is None or known.tries or known.replaced:
        return True
    if any(blocker.cause.code in _NAMED_LATE for blocker in verdict.blockers):
        return True
    lasting = min(_LASTING, change.snapshot.policy.fail_after)
    return now - (known.blocked_at or now) >= lasting


def _is_removing(verdict: Verdict) -> bool:
    """Say whether a Machine that is leaving excuses the change's wait.

    A machine that never had a Node, and cannot go, is no excuse.
    """
    leaving, now = _change(verdict).leaving, verdict.work.snapshot.now
    if leaving is None:
        return False
    return (
        any(machine.node for machine in leaving.of_kind(kinds.MACHINE))
        or any(blocker.cause in _HOOKS for blocker in verdict.blockers)
        or now - (leaving.since or now) < QUIET_AFTER
    )


def _is_starting(change: Change) -> bool:
    """Say whether the cloud builds a machine, or one is booting."""
    if _is_looping(change):
        return False
    view = change.snapshot.cloud
    names = {obj.name for obj in change.unprovided}
    for obj in change.unprovided:
        states = [server.status for server in change.servers_of(obj)]
        if not view.knows(Api.SERVERS):
            states = [obj.server_status]
        if "BUILD" in states:
            return True
    if any(
        volume.status == "downloading" and volume.machine in names
        for volume in view.seen(Api.VOLUMES)
    ):
        return True
    return bool(change.booting)


def _is_looping(change: Change) -> bool:
    """Say whether a replacement has been replaced in its turn."""
    at_once = min(len(change.pending), MACHINES_STORED)
    return bool(change.progress and change.progress.replaced > max(at_once, 1))
