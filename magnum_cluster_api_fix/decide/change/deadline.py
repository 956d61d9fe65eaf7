"""When a create, resize or upgrade fails."""

import datetime

from magnum_cluster_api_fix.decide.change import progress
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.change import BOOT_TIME
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import QUIET_AFTER
from magnum_cluster_api_fix.rules import catalog

_HOOKS = (catalog.PRE_DRAIN_HOOK, catalog.PRE_TERMINATE_HOOK)


def must_fail(verdict: Verdict) -> bool:
    """Say whether a change is blocked and out of time, with no excuse."""
    root, change = verdict.root, verdict.work
    blocked = root.work
    if not (isinstance(change, Change) and isinstance(blocked, Change)):
        return False
    # The one that it waits for may have been stuck since long before.
    waited = change.snapshot.now - (change.since or change.snapshot.now)
    return (
        is_out_of_time(blocked)
        and is_out_of_time(change, waited if verdict.awaited else None)
        and root.blockers[0].cause not in catalog.PASSING
        and not (progress.is_stopped(root) or change.failures)
        and not (_waits_for_a_deletion(root, blocked) or _is_starting(blocked))
    )


def is_out_of_time(
    change: Change, idle_for: datetime.timedelta | None = None
) -> bool:
    snapshot, record = change.snapshot, change.snapshot.record
    idle_for = change.idle_for if idle_for is None else idle_for
    if snapshot.policy.fail_after and idle_for >= snapshot.policy.fail_after:
        return True
    return bool(
        record
        and record.status == records.CREATE_IN_PROGRESS
        and record.create_deadline
        and snapshot.now >= record.create_deadline
        and idle_for >= QUIET_AFTER
    )


def _waits_for_a_deletion(verdict: Verdict, change: Change) -> bool:
    """Say whether a Machine that is leaving excuses the change's wait.

    A machine that never had a Node, and cannot go, is no excuse.
    """
    if change.leaving is None:
        return False
    return (
        any(machine.node for machine in change.terminating(kinds.MACHINE))
        or any(blocker.cause in _HOOKS for blocker in verdict.blockers)
        or change.snapshot.now - (change.leaving.since or change.snapshot.now)
        < QUIET_AFTER
    )


def _is_starting(change: Change) -> bool:
    """Say whether the cloud builds a machine, or a first one is booting."""
    view, now = change.snapshot.cloud, change.snapshot.now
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
    return not (change.progress and change.progress.replaced) and any(
        now - (change.booted_at(machine) or now) < BOOT_TIME
        for machine in change.booted
    )
