"""The sentences of a reason that say how a stuck machine gets replaced."""

from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.tries import Obstacle
from magnum_cluster_api_fix.model.work import Work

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
    """Say how a machine that never ran gets another try."""
    record = work.snapshot.record
    if not (isinstance(work, Change) and work.is_refused and record):
        return ""
    if work.obstacle in _OBSTACLES:
        return _OBSTACLES[work.obstacle]
    if work.retry_at:
        return f"Magnum tries again at {work.retry_at:%Y-%m-%dT%H:%M:%SZ}."
    command = _command(work, record)
    return f"Magnum does not try again by itself. Then {command}."


def _command(change: Change, record: ClusterRecord) -> str:
    group = change.group
    if (
        group
        and record.is_managed
        and not group.is_master
        and record.status != records.CREATE_FAILED
    ):
        return (
            f"run `openstack coe cluster resize {record.uuid} "
            f"{change.wanted} --nodegroup {group.uuid}`"
        )
    return (
        "ask the operator to run `magnum-cluster-api-fix repair "
        f"{record.uuid} --retry`"
    )
