"""The status of a cluster whose node groups are changing."""

from collections.abc import Sequence
from typing import Any

from oslo_log import log as logging

from magnum_cluster_api_fix.driver import changes
from magnum_cluster_api_fix.driver import groups
from magnum_cluster_api_fix.driver import rows
from magnum_cluster_api_fix.driver.runtime import Runtime
from magnum_cluster_api_fix.model import rows as model
from magnum_cluster_api_fix.model.rows import ClusterRow
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.rules import wording

LOG = logging.getLogger(__name__)


def is_steady(
    runtime: Runtime, row: ClusterRow, verdicts: Sequence[Verdict]
) -> bool:
    """Whether ``advance`` would write nothing."""
    waiting = [verdict for verdict in verdicts if verdict.is_waiting]
    return (
        bool(waiting)
        and all(groups.is_steady(runtime, verdict) for verdict in verdicts)
        and row.reason == wording.deleting_groups(waiting)
    )


def record_waiting(row: ClusterRow, verdicts: Sequence[Verdict]) -> None:
    waiting = [verdict for verdict in verdicts if verdict.is_waiting]
    if waiting:
        rows.change(row, row.status, wording.deleting_groups(waiting))


def advance(
    runtime: Runtime,
    before: ClusterRow,
    verdicts: Sequence[Verdict],
    poll: changes.UpstreamPoll | None,
) -> ClusterRow | None:
    """One pass under the lock. Returns the cluster if this pass settled it."""
    verdicts = groups.advance(runtime, verdicts)
    snapshot = (
        verdicts[0].deletion.snapshot
        if verdicts
        else runtime.observer.glance(before, runtime.policy)
    )
    if not (verdicts or snapshot.cluster_read):
        failure = snapshot.failures[0]
        LOG.warning("Cannot poll cluster %s: %s", before.uuid, failure.detail)
    saved: dict[str, Any] = {}
    if poll and (before.changing_groups or not before.deleting_groups):
        hopeless = changes.fail_hopeless(snapshot)
        if not hopeless and snapshot.cluster is not None:
            saved = changes.check(poll, snapshot)

    after = rows.refresh(before.uuid)
    if after is None or after.status != before.status:
        return None
    status, reason = _status(snapshot, after, verdicts, saved)
    others = {k: v for k, v in saved.items() if not k.startswith("status")}
    written = rows.change(after, status, reason, **others)
    if written is None or written.in_progress:
        return None
    # A request stamped since the last read found the cluster in progress.
    final = rows.refresh(before.uuid)
    return final if final and final.status == status else None


def _status(
    snapshot: Snapshot,
    after: ClusterRow,
    verdicts: Sequence[Verdict],
    saved: dict[str, Any],
) -> tuple[str, str | None]:
    """``snapshot.row`` is the cluster as this pass found it."""
    before = snapshot.row
    if waiting := [verdict for verdict in verdicts if verdict.is_waiting]:
        return after.status, wording.deleting_groups(waiting)
    reason = saved.get(
        "status_reason", None if before.deleting_groups else after.reason
    )
    if (
        after.deleting_groups
        or after.changing_groups
        or not snapshot.cluster_read
    ):
        return after.status, reason
    upstream_status = saved.get("status", after.status)
    if after.status != model.UPDATE_IN_PROGRESS:
        return upstream_status, reason
    if snapshot.cluster is None or snapshot.cluster.terminating:
        return model.UPDATE_FAILED, wording.NO_CLUSTER_OBJECT
    if not (before.deleting_groups or after.failed_groups):
        # A resize or upgrade also waits for the Cluster to be ready.
        return upstream_status, reason
    if recent := _failed_since_it_began(before, after):
        return model.UPDATE_FAILED, wording.failed_groups(
            recent, recently=True
        )
    older = wording.failed_groups(after.failed_groups, recently=False)
    return model.UPDATE_COMPLETE, older


def _failed_since_it_began(
    before: ClusterRow, after: ClusterRow
) -> list[model.GroupRow]:
    """No row says when an operation began; its oldest part stands in."""
    active = (*before.deleting_groups, *before.changing_groups)
    began = min((g.stamped_at or g.changed_at for g in active), default=None)
    failed_before = {group.uuid for group in before.failed_groups}
    return [
        group
        for group in after.failed_groups
        if group.uuid not in failed_before
        or (began is not None and group.changed_at > began)
    ]
