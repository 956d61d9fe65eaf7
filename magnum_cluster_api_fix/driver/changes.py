"""Upstream's poll of the groups that are being created or updated."""

import dataclasses
from typing import Any

from magnum import objects
from oslo_log import log as logging

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.driver import rows
from magnum_cluster_api_fix.driver import views
from magnum_cluster_api_fix.model import rows as model
from magnum_cluster_api_fix.model.rows import GroupRow
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.rules import wording
from magnum_cluster_api_fix.upstream import Magnum
from magnum_cluster_api_fix.upstream import Method

LOG = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class UpstreamPoll:
    """Upstream's two unlocked methods, with driver and context bound."""

    groups: Method
    cluster: Method


def fail_hopeless(snapshot: Snapshot) -> bool:
    """Fail the groups that can never complete; say if there were any."""
    row, failed = snapshot.row, False
    if not snapshot.cluster_read or row.status != model.UPDATE_IN_PROGRESS:
        return False
    for group in row.changing_groups:
        reason = _why_hopeless(snapshot, group)
        status = group.status.replace("IN_PROGRESS", "FAILED")
        if reason and rows.change(group, status, reason):
            failed = True
    return failed


def _why_hopeless(snapshot: Snapshot, group: GroupRow) -> str | None:
    if snapshot.cluster is None or snapshot.cluster.terminating:
        return wording.NO_CLUSTER_OBJECT
    if group.is_master or group.name in snapshot.topology.entries:
        return None
    # A new group's row is saved before its create gets the lock.
    young = snapshot.now - group.changed_at <= snapshot.policy.stall_after
    if group.status == model.CREATE_IN_PROGRESS and young:
        return None
    return wording.NO_ENTRY


def check_groups(poll: Method, snapshot: Snapshot) -> views.PollView:
    """Run upstream's group poll; the view holds the groups as it left them."""
    context = upstream.admin_context()
    cluster = objects.Cluster.get_by_uuid(context, snapshot.row.uuid)
    # Upstream has nothing to say about the others, and raises for some.
    shown = {
        group.uuid: group
        for group in snapshot.row.changing_groups
        if not group.is_master and group.name in snapshot.topology.entries
    }
    groups = (
        [g for g in cluster.nodegroups if g.uuid in shown] if shown else []
    )
    # One that was deleted a moment ago is ours, not upstream's.
    groups = [g for g in groups if g.status == shown[g.uuid].status]
    troubled = _poll_apart(poll, cluster, groups) if groups else {}
    for group in groups:
        row = dataclasses.replace(shown[group.uuid], status=group.status)
        if group.uuid in troubled:
            rows.change(row, row.status, troubled[group.uuid])
        elif not row.in_progress:
            rows.change(row, row.status, None)
    return views.PollView(cluster, groups)


def _poll_apart(
    poll: Method, cluster: Magnum, groups: list[Magnum]
) -> dict[str, str]:
    """Poll them together, or one by one if that fails."""
    try:
        poll(views.PollView(cluster, groups))
    except Exception as error:
        if len(groups) == 1:
            LOG.exception("Cannot poll node group %s.", groups[0].uuid)
            return {groups[0].uuid: wording.unchecked(error)}
        return {
            uuid: reason
            for group in groups
            for uuid, reason in _poll_apart(poll, cluster, [group]).items()
        }
    return {}


def check(poll: UpstreamPoll, snapshot: Snapshot) -> dict[str, Any]:
    """Run upstream's poll, and return what it would save on the cluster."""
    view = check_groups(poll.groups, snapshot)
    # A delete has overtaken this poll.
    if view.status != snapshot.row.status:
        return {}
    try:
        poll.cluster(view)
    except Exception as error:
        if snapshot.row.status != model.UPDATE_IN_PROGRESS:
            raise
        LOG.exception("Cannot poll cluster %s.", snapshot.row.uuid)
        return {"status_reason": wording.unchecked(error)}
    return dict(view.saved)
