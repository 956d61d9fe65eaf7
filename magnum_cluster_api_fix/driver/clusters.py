"""What the deletion of a cluster does. Callers hold the lock."""

import dataclasses
import datetime

from oslo_log import log as logging

from magnum_cluster_api_fix.clients import edits
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.driver import cleanup
from magnum_cluster_api_fix.driver import record
from magnum_cluster_api_fix.driver import rows
from magnum_cluster_api_fix.driver.runtime import Runtime
from magnum_cluster_api_fix.model import remains
from magnum_cluster_api_fix.model import rows as model
from magnum_cluster_api_fix.model.rows import ClusterRow
from magnum_cluster_api_fix.model.rows import GroupRow
from magnum_cluster_api_fix.model.verdict import Deletion
from magnum_cluster_api_fix.model.verdict import Outcome
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.observe import infrastructure
from magnum_cluster_api_fix.rules import wording
from magnum_cluster_api_fix.rules.causes import pause

LOG = logging.getLogger(__name__)

# How long Magnum is given to destroy the rows that it was handed.
_HAND_OVER_AGAIN_AFTER = datetime.timedelta(minutes=1)


def is_steady(verdict: Verdict) -> bool:
    """Whether ``advance`` would write nothing."""
    deletion = verdict.deletion
    if verdict.outcome is Outcome.FINISH:
        return _is_handed_over(deletion)
    return (
        verdict.outcome is Outcome.WAIT
        and record.is_recorded(verdict)
        and not _stale_groups(deletion)
        and not _should_sweep(deletion)
    )


def start(runtime: Runtime, deletion: Deletion) -> None:
    snapshot = deletion.snapshot
    if snapshot.cluster is None:
        return
    edits.delete(runtime.kube, snapshot.cluster)
    LOG.info("Deleting the Cluster object of %s.", record.subject(deletion))
    if pause.moving_objects(deletion):
        return
    row = snapshot.row

    def sweep() -> None:
        found = infrastructure.own_balancers(runtime.cloud, row)
        if error := cleanup.balancers(runtime, row, found)[1]:
            raise error

    # Both come again at the end. An unpatched conductor, which may be the
    # one to finish the deletion, takes them for done by now.
    for step in (sweep, lambda: cleanup.add_ons(runtime, row, row.stack)):
        try:
            step()
        except errors.ServiceError as error:
            LOG.info("Left for the end of the deletion: %s", error)


def advance(runtime: Runtime, verdict: Verdict) -> ClusterRow | None:
    """Do and record what the verdict calls for.

    Returns the cluster if this very call ended its deletion, either way.
    """
    row = verdict.deletion.snapshot.row
    try:
        if verdict.outcome is Outcome.START:
            start(runtime, verdict.deletion)
            (verdict,) = runtime.verdicts(row, [None])
        if _should_sweep(verdict.deletion):
            verdict = _sweep(runtime, verdict.deletion)
        if verdict.outcome is Outcome.EXPIRE:
            return _expire(verdict.deletion)
        if verdict.outcome is Outcome.FINISH:
            return _finish(runtime, verdict.deletion)
    except errors.ServiceError as error:
        verdict = runtime.held_up(verdict.deletion, error.failure)
    record_waiting(verdict)
    return None


def record_waiting(verdict: Verdict) -> None:
    for group, reason in _stale_groups(verdict.deletion):
        rows.change(group, model.DELETE_IN_PROGRESS, reason)
    record.waiting(verdict)


def can_resume(verdict: Verdict) -> bool:
    """Whether a failed deletion is past the point of harming anything."""
    deletion = verdict.deletion
    cluster = deletion.snapshot.cluster
    if cluster is not None:
        return cluster.terminating
    return remains.servers_are_gone(deletion) and not deletion.objects


def _stale_groups(deletion: Deletion) -> list[tuple[GroupRow, str]]:
    """The stamp's carrier and the groups being deleted, if out of date."""
    row = deletion.snapshot.row
    stamps = [(group, group.stamped_at) for group in row.deleting_groups]
    if row.carrier is not None:
        stamps.append((row.carrier, deletion.requested_at))
    wanted = [(g, wording.with_cluster(at)) for g, at in stamps if at]
    return [
        (group, reason)
        for group, reason in wanted
        if (group.status, group.reason) != (model.DELETE_IN_PROGRESS, reason)
    ]


def _should_sweep(deletion: Deletion) -> bool:
    if all(balancer.busy for balancer in deletion.balancers):
        return False
    # A cluster that was moved away still serves its traffic.
    if deletion.snapshot.cluster is None:
        return remains.servers_are_gone(deletion)
    return not pause.moving_objects(deletion)


def _sweep(runtime: Runtime, deletion: Deletion) -> Verdict:
    row = deletion.snapshot.row
    awaited, error = cleanup.balancers(runtime, row, deletion.balancers)
    deletion = dataclasses.replace(deletion, balancers=tuple(awaited))
    if error is not None:
        return runtime.held_up(deletion, error.failure)
    return runtime.judge.judge(deletion)


def _expire(deletion: Deletion) -> ClusterRow | None:
    row = deletion.snapshot.row
    for group in row.groups:
        marked = group.stamped_at or group.says_deleting
        if (
            group.is_default
            and marked
            and not rows.change(group, model.UPDATE_COMPLETE, None)
        ):
            return None
    reason = wording.expired(deletion)
    if not rows.change(row, model.DELETE_FAILED, reason):
        return None
    # A new request may have come between the two writes.
    after = rows.refresh(row.uuid)
    if after is None or after.deleting:
        return None
    LOG.warning("Not deleting %s: %s", record.subject(deletion), reason)
    return after


def _is_handed_over(deletion: Deletion) -> bool:
    snapshot = deletion.snapshot
    carrier = snapshot.row.carrier
    marked = carrier if carrier and carrier.stamped_at else snapshot.row
    since = marked.stamped_at
    return (
        since is not None
        and marked.reason == wording.handed_over(since)
        and snapshot.now - marked.changed_at < _HAND_OVER_AGAIN_AFTER
    )


def _finish(runtime: Runtime, deletion: Deletion) -> ClusterRow | None:
    """DELETE_COMPLETE is never saved on the cluster: nothing polls it."""
    if _is_handed_over(deletion):
        return None
    cleanup.cluster(runtime, deletion)
    row, now = deletion.snapshot.row, deletion.snapshot.now
    reason = wording.handed_over(row.requested_at or now)
    moment = now.replace(tzinfo=None)
    # The cluster's own mark counts once Magnum has destroyed the groups.
    if not rows.change(row, row.status, reason, updated_at=moment):
        return None
    if row.carrier is not None and not rows.change(
        row.carrier, model.DELETE_COMPLETE, reason, updated_at=moment
    ):
        return None
    LOG.info("Deleted %s.", record.subject(deletion))
    return dataclasses.replace(row, status=model.DELETE_COMPLETE, reason=None)
