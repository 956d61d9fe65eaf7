"""One look at a cluster, and the lock if there is anything to write."""

import contextlib

from oslo_log import log as logging

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.driver import changes
from magnum_cluster_api_fix.driver import clusters
from magnum_cluster_api_fix.driver import groups
from magnum_cluster_api_fix.driver import lock
from magnum_cluster_api_fix.driver import record
from magnum_cluster_api_fix.driver import rows
from magnum_cluster_api_fix.driver import settle
from magnum_cluster_api_fix.driver.runtime import Runtime
from magnum_cluster_api_fix.driver.runtime import log_once
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import rows as model
from magnum_cluster_api_fix.model.rows import ClusterRow
from magnum_cluster_api_fix.model.snapshot import KUBERNETES
from magnum_cluster_api_fix.model.snapshot import Call
from magnum_cluster_api_fix.model.snapshot import Failure
from magnum_cluster_api_fix.model.snapshot import Problem
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.rules import wording

_SHARE_LISTS_AMONG = 8
_LOCK_BUSY = Failure(
    Call(KUBERNETES, "create", kinds.LEASE.resource),
    Problem.BUSY,
    "it is held",
)


def poll(
    runtime: Runtime, uuid: str, upstream_poll: changes.UpstreamPoll
) -> ClusterRow | None:
    """Poll a cluster in progress. Returns it if this poll settled it."""
    with contextlib.suppress(lock.Busy), runtime.polls.take(uuid):
        row = rows.refresh(uuid)
        if row is None or not (row.deleting or row.deleting_groups):
            return _poll(runtime, row, upstream_poll)
        with runtime.deletion_polls.take():
            return _poll(runtime, row, upstream_poll)
    return None


def _poll(
    runtime: Runtime,
    row: ClusterRow | None,
    upstream_poll: changes.UpstreamPoll,
) -> ClusterRow | None:
    if row is None or not row.in_progress or _is_steady(runtime, row):
        return None
    try:
        with runtime.locks.hold(row.uuid) as lease:
            return _advance(runtime, row.uuid, lease, upstream_poll)
    except errors.ServiceError as error:
        _record_without_lock(runtime, row, error.failure)
    except lock.Busy as busy:
        if busy.for_long:
            _record_without_lock(runtime, row, _LOCK_BUSY)
    return None


def _advance(
    runtime: Runtime,
    uuid: str,
    lease: lock.Lease,
    upstream_poll: changes.UpstreamPoll,
) -> ClusterRow | None:
    """Start again under the lock: rows, then Kubernetes, then the cloud."""
    row = rows.refresh(uuid)
    if row is None:
        return None
    verdicts = runtime.survey(row)
    lease.ensure()
    if row.deleting:
        return clusters.advance(runtime, verdicts[0])
    if row.in_progress:
        return settle.advance(runtime, row, verdicts, upstream_poll)
    _advance_idle(runtime, row, verdicts)
    return None


def revive(runtime: Runtime, uuid: str) -> None:
    """Look after the deletions in a cluster that Magnum does not poll."""
    row = rows.refresh(uuid)
    if row is None or row.in_progress:
        return
    if not (row.unfinished_groups or row.delete_failed):
        return
    with (
        contextlib.suppress(lock.Busy),
        runtime.polls.take(uuid),
        runtime.deletion_polls.take(),
    ):
        if all(_stays_idle(runtime, v) for v in runtime.survey(row)):
            return
        with runtime.locks.hold(uuid) as lease:
            # Settling is for Magnum's poll, which sends the notification.
            row = rows.refresh(uuid)
            if row is not None and not row.in_progress:
                verdicts = runtime.survey(row)
                lease.ensure()
                _advance_idle(runtime, row, verdicts)


def _is_steady(runtime: Runtime, row: ClusterRow) -> bool:
    if not row.deleting and (row.changing_groups or not row.deleting_groups):
        return False
    # For the API server, a list by label is as much work as the whole list.
    # An old one at worst puts a change off until the next round.
    if runtime.deletion_polls.demand >= _SHARE_LISTS_AMONG:
        runtime = runtime.reading(runtime.shared_lists, thorough=False)
    else:
        runtime.shared_lists.forget()
    if row.deleting:
        return clusters.is_steady(runtime.survey(row)[0])
    return settle.is_steady(runtime, row, runtime.survey(row))


def _stays_idle(runtime: Runtime, verdict: Verdict) -> bool:
    if verdict.deletion.group is None:
        return not clusters.can_resume(verdict)
    return groups.is_steady(runtime, verdict)


def _advance_idle(
    runtime: Runtime, row: ClusterRow, verdicts: list[Verdict]
) -> None:
    if row.delete_failed and clusters.can_resume(verdicts[-1]):
        rows.change(row, model.DELETE_IN_PROGRESS, None)
        return
    groups.advance(runtime, [v for v in verdicts if v.deletion.group])
    after = rows.refresh(row.uuid)
    # The cluster's reason must not go on naming a group that has gone.
    if (
        after
        and row.reason
        and row.reason
        == wording.failed_groups(row.failed_groups, recently=False)
    ):
        reason = wording.failed_groups(after.failed_groups, recently=False)
        rows.change(after, after.status, reason)


def _record_without_lock(
    runtime: Runtime, row: ClusterRow, failure: Failure
) -> None:
    """Nothing may be done, but a deletion must still name its blocker."""
    log_once(
        logging.WARNING,
        f"Cannot take the lock of cluster {row.uuid}: {failure.detail}",
    )
    verdicts = [
        # With Kubernetes down, one failure says it all.
        v if v.deletion.failures else runtime.held_up(v.deletion, failure)
        for v in runtime.survey(row)
        if v.deletion.asked_for
    ]
    if row.deleting:
        clusters.record_waiting(verdicts[0])
        return
    for verdict in verdicts:
        record.waiting(verdict)
    settle.record_waiting(row, verdicts)
