"""Taking a request to delete: stamp it, then start it if that is quick."""

from magnum.common import exception
from oslo_log import log as logging

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.driver import clusters
from magnum_cluster_api_fix.driver import groups
from magnum_cluster_api_fix.driver import lock
from magnum_cluster_api_fix.driver import rows
from magnum_cluster_api_fix.driver import runtime as runtimes
from magnum_cluster_api_fix.model import remains
from magnum_cluster_api_fix.model.rows import ClusterRow
from magnum_cluster_api_fix.model.rows import GroupRow
from magnum_cluster_api_fix.model.rows import Row
from magnum_cluster_api_fix.model.verdict import Outcome
from magnum_cluster_api_fix.observe import observer
from magnum_cluster_api_fix.rules import judge
from magnum_cluster_api_fix.rules import wording

LOG = logging.getLogger(__name__)

# Long enough for a poll or another request to end, saving a poll's period.
_LOCK_WAIT = 2


def delete_group(cluster_uuid: str, group_uuid: str) -> None:
    row = rows.refresh(cluster_uuid)
    group = row.group(group_uuid) if row else None
    if row is None or group is None:
        return
    if group.is_default:
        # A stamp on it would delete the whole cluster.
        if row.deleting:
            return
        raise exception.DeletingDefaultNGNotSupported()
    reason = wording.requested(observer.now())
    if rows.mark_deleting(reason, (GroupRow, group_uuid)):
        _start_quietly(cluster_uuid)


def delete_cluster(cluster_uuid: str) -> None:
    row = rows.load(cluster_uuid)
    if row is None:
        return
    marked: list[tuple[type[Row], str]] = [(ClusterRow, row.uuid)]
    if row.carrier is not None:
        marked.append((GroupRow, row.carrier.uuid))
    if rows.mark_deleting(wording.requested(observer.now()), *marked):
        _start_quietly(cluster_uuid)


def _start_quietly(cluster_uuid: str) -> None:
    """Magnum would answer an exception by overwriting the stamp."""
    try:
        _start(cluster_uuid)
    except (lock.Busy, errors.ServiceError) as error:
        LOG.info(
            "The poll of %s will start its deletion: %s", cluster_uuid, error
        )
    except Exception:
        LOG.exception("The poll of %s will start its deletion.", cluster_uuid)


def _start(cluster_uuid: str) -> None:
    # A poll may have settled the cluster just before the stamp.
    rows.refresh(cluster_uuid)
    runtime = runtimes.current()
    with runtime.locks.hold(cluster_uuid, _LOCK_WAIT):
        row = rows.refresh(cluster_uuid)
        if row is None:
            return
        snapshot = runtime.observer.glance(row, runtime.policy)
        for group in remains.targets(row):
            deletion = remains.of(snapshot, group)
            if judge.outcome_of(deletion) is Outcome.START:
                (groups if group else clusters).start(runtime, deletion)
