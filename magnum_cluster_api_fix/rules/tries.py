"""The sentences of a reason that say how a stuck machine gets replaced."""

from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.tries import Obstacle
from magnum_cluster_api_fix.model.tries import Request
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import advice

_CHECK = "Ask the operator to run `magnum-cluster-api-fix check`."
_OBSTACLES = {
    Obstacle.NO_RIGHT: "Magnum cannot try again: it lacks the right to delete "
    f"Machines. {_CHECK}",
    Obstacle.UNSAVED: "Magnum cannot try again: it cannot write to the "
    "Cluster object. Ask the operator to read the conductor's log.",
    Obstacle.NOVA_UNREAD: "Magnum cannot try again until it can read Nova's "
    f"servers. {_CHECK}",
    Obstacle.CINDER_UNREAD: "Magnum cannot try again until it can read "
    f"Cinder's volumes. {_CHECK}",
    Obstacle.SERVER_STAYS: "Magnum does not replace a server that is locked "
    "or may have run. If you do not need it, delete it with `openstack server "
    "delete`.",
    Obstacle.VOLUME_BUSY: "Magnum cannot try again until Cinder has finished "
    "the volume. If that takes long, ask the operator.",
}


def next_try(work: Work) -> str:
    """Say how a stuck machine gets replaced."""
    record = work.snapshot.record
    if not (isinstance(work, Change) and record):
        return ""
    if not work.is_refused:
        if work.request is None:
            return ""
        return f"To replace the machine, {_how(work, record)}."
    if work.obstacle in _OBSTACLES:
        return _OBSTACLES[work.obstacle]
    if work.retry_at:
        return f"Magnum tries again at {work.retry_at:%Y-%m-%dT%H:%M:%SZ}."
    return f"Magnum does not try again by itself. Then {_how(work, record)}."


def _how(change: Change, record: ClusterRecord) -> str:
    """Return the step that has a change's stuck machines replaced."""
    group = change.group
    # Elsewhere a request goes to upstream alone, which replaces nothing.
    request = change.request if record.is_managed else None
    resize = f"openstack coe cluster resize {record.uuid}"
    if request is Request.UPGRADE:
        return "request the upgrade again"
    if request is Request.ANY_RESIZE:
        for workers in record.groups:
            if workers.is_default and not workers.is_master:
                count = workers.node_count
                return f"run `{resize} {count} --nodegroup {workers.uuid}`"
    if group and request is Request.RESIZE:
        return f"run `{resize} {change.wanted} --nodegroup {group.uuid}`"
    if group and request is Request.FEWER_MASTERS:
        if not change.snapshot.policy.can_resize_masters:
            return _without_resizing_masters(change)
        # The count of masters must be odd.
        fewer = len(change.machines) - 1
        if fewer % 2 == 0:
            fewer -= 1
        return (
            f"run `{resize} {fewer} --nodegroup {group.uuid}`, and when that "
            f"is complete resize to {change.wanted}"
        )
    return (
        "ask the operator to run `magnum-cluster-api-fix repair "
        f"{record.uuid} --retry`"
    )


def _without_resizing_masters(change: Change) -> str:
    if advice.is_unfinished_cluster(change):
        return "delete the new cluster and create it again"
    return "ask the operator, because only auto-healing removes this master"
