"""Upstream's poll of creates and updates, kept from saving anything."""

from collections.abc import Callable
from collections.abc import Sequence
from typing import Any

from oslo_log import log as logging

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.driver import views
from magnum_cluster_api_fix.model.plan import UpstreamPoll
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.upstream import MagnumCluster
from magnum_cluster_api_fix.upstream import MagnumGroup
from magnum_cluster_api_fix.upstream import MagnumRecord

LOG = logging.getLogger(__name__)

Poll = Callable[[views.PollView], object]


def run(
    groups_poll: Poll, cluster_poll: Poll | None, snapshot: Snapshot
) -> UpstreamPoll:
    """The polls are upstream's unlocked methods, with the rest bound."""
    record = snapshot.record
    if record is None:
        return UpstreamPoll()
    saved: dict[str, dict[str, Any]] = {}
    cluster = upstream.magnum_cluster(upstream.admin_context(), record.uuid)
    everything = cluster.nodegroups
    for each in (cluster, *everything):
        _collect_saves(each, saved)
    # Upstream has nothing to say about the others, and raises for some.
    shown = {
        (group.uuid, group.status)
        for group in record.changing_groups
        if not group.is_master and group.name in snapshot.topology.entries
    }
    groups = [g for g in everything if (g.uuid, g.status) in shown]
    errors = _poll_apart(groups_poll, cluster, groups) if groups else {}
    masters = [g for g in everything if g.role == "master"]
    # Otherwise a delete has overtaken this poll.
    if cluster_poll and cluster.status == record.status:
        named = {"default_ng_master": masters[0]} if masters else {}
        try:
            cluster_poll(views.PollView(cluster, groups, **named))
        except Exception as error:
            # Upstream raises for a status or object that is not there yet.
            LOG.exception("Cannot poll %s.", record)
            errors[record.uuid] = type(error).__name__
    return UpstreamPoll(saved, errors)


def _collect_saves(
    target: MagnumRecord, saved: dict[str, dict[str, Any]]
) -> None:
    def collect() -> None:
        saved.setdefault(target.uuid, {}).update(target.obj_get_changes())
        target.obj_reset_changes()

    target.obj_reset_changes()
    target.save = collect


def _poll_apart(
    poll: Poll, cluster: MagnumCluster, groups: Sequence[MagnumGroup]
) -> dict[str, str]:
    """Poll them together, or one by one if that fails."""
    try:
        poll(views.PollView(cluster, groups))
    except Exception as error:
        # One group's trouble must hold up no other.
        if len(groups) == 1:
            LOG.exception("Cannot poll node group %s.", groups[0].uuid)
            return {groups[0].uuid: type(error).__name__}
        return {
            uuid: name
            for group in groups
            for uuid, name in _poll_apart(poll, cluster, [group]).items()
        }
    return {}
