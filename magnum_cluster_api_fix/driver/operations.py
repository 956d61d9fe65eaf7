"""Upstream's create, resize and upgrade, kept from touching a deletion."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from magnum.common import exception
from oslo_log import log as logging
import pykube
import tenacity

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.driver import cleanup
from magnum_cluster_api_fix.driver import rows
from magnum_cluster_api_fix.driver import runtime as runtimes
from magnum_cluster_api_fix.driver import views
from magnum_cluster_api_fix.model import rows as model
from magnum_cluster_api_fix.model.rows import ClusterRow
from magnum_cluster_api_fix.model.rows import GroupRow
from magnum_cluster_api_fix.upstream import Magnum

LOG = logging.getLogger(__name__)

_ATTEMPTS = 6


def mirror(target: Magnum, row: model.Row) -> None:
    """Show Magnum's object what is stored, leaving it nothing to save."""
    target.status, target.status_reason = row.status, row.reason
    target.obj_reset_changes(["status", "status_reason"])


def _untouched(cluster: Magnum, nodegroup: Magnum | None) -> ClusterRow | None:
    """The rows, unless the cluster or the group is going or gone.

    In that case this puts back the statuses that Magnum's handler took.
    """
    row = rows.refresh(cluster.uuid)
    if row is None:
        return None
    if row.deleting:
        mirror(cluster, row)
    if nodegroup is not None:
        group = row.group(str(nodegroup.uuid))
        if group is None:
            return None
        if group.stamped_at:
            restored = rows.change(
                group, model.DELETE_IN_PROGRESS, group.reason
            )
            mirror(nodegroup, restored or group)
            return None
    return None if row.deleting else row


def _requeue_after_saves(cluster: Magnum) -> None:
    """Keep this request's handler from stranding a deletion.

    After a failure it saves the cluster as failed, and Magnum 18 to 21 never
    look at such a cluster again. No driver method runs after that save.
    """
    save = cluster.save

    def save_and_requeue(*args: Any, **kwargs: Any) -> None:
        save(*args, **kwargs)
        rows.refresh(cluster.uuid)

    cluster.save = save_and_requeue


def _guarded(
    cluster: Magnum,
    nodegroup: Magnum | None,
    operation: Callable[[ClusterRow], None],
) -> None:
    """Run it under the lock, unless a deletion has overtaken it."""
    runtime = runtimes.current()
    _requeue_after_saves(cluster)
    if _untouched(cluster, nodegroup) is None:
        return
    try:
        with runtime.locks.hold(cluster.uuid, runtime.settings.lock_timeout):
            if row := _untouched(cluster, nodegroup):
                operation(row)
    except Exception:
        # Magnum would write the error over the stamp.
        if _untouched(cluster, nodegroup) is not None:
            raise
        LOG.info(
            "A deletion overtook a change of %s.", cluster.uuid, exc_info=True
        )
    else:
        _untouched(cluster, nodegroup)


def _is_conflict(error: BaseException) -> bool:
    return (
        isinstance(error, pykube.exceptions.HTTPError)
        and error.code == HTTPStatus.CONFLICT
    )


def change_group(
    cluster: Magnum, nodegroup: Magnum, call: Callable[[], None]
) -> None:
    """A create, an update or a resize."""

    def operation(row: ClusterRow) -> None:
        # A poll may have settled the cluster since the handler saved it.
        if not row.in_progress:
            rows.change(row, model.UPDATE_IN_PROGRESS, None)
        _forget_server_groups(row)
        # Upstream's apply conflicts with any write of a controller, and a
        # deletion causes many. Each try reads the Cluster anew.
        tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_conflict),
            wait=tenacity.wait_random_exponential(multiplier=0.1, max=2),
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            reraise=True,
        )(call)

    _guarded(cluster, nodegroup, operation)


def upgrade(
    cluster: Magnum, nodegroup: Magnum | None, call: Callable[[Magnum], None]
) -> None:
    """Upstream upgrades the whole cluster, whichever group is named."""

    def operation(row: ClusterRow) -> None:
        _forget_server_groups(row)
        call(views.ClusterView(cluster, _groups_to_keep(cluster, row)))

    try:
        _guarded(cluster, None, operation)
    except Exception as error:
        if _untouched(cluster, nodegroup) is not None:
            raise
        # The one error that Magnum reports without writing it on the group.
        LOG.exception("Cannot upgrade cluster %s.", cluster.uuid)
        raise exception.NotSupported(
            operation="Retrying this failed upgrade on a deleting node group"
        ) from error


def _groups_to_keep(cluster: Magnum, row: ClusterRow) -> list[Magnum]:
    """Upstream rebuilds the topology from these, and drops all others."""
    runtime = runtimes.current()
    snapshot = runtime.observer.glance(row, runtime.policy)
    for failure in snapshot.failures:
        raise errors.ServiceError(
            failure.call, failure.problem, failure.detail
        )

    def stays(group: GroupRow | None) -> bool:
        if group is None or group.stamped_at:
            return False
        if snapshot.cluster is None:
            return not (group.deleting or group.delete_failed)
        return group.is_master or group.name in snapshot.topology.entries

    kept = [g for g in cluster.nodegroups if stays(row.group(g.uuid))]
    for group in kept:
        if (group.status or "").startswith("DELETE"):
            group.status = model.UPDATE_IN_PROGRESS
    return kept


def _forget_server_groups(row: ClusterRow) -> None:
    # Any of them may have been recreated, through any conductor.
    for group in row.groups:
        if not group.is_default:
            name = row.server_group_name(group)
            upstream.forget_server_group(row.project_id, name)


def create_cluster(cluster: Magnum, call: Callable[[], None]) -> None:
    """The whole create, whose early work upstream does without the lock."""
    row = _untouched(cluster, None)
    if row is None:
        return
    try:
        call()
    except Exception:
        if _untouched(cluster, None) is not None:
            raise
        LOG.info("A deletion overtook the creation of %s.", cluster.uuid)
    if _untouched(cluster, None) is None:
        # The deletion's own clean-up may have run before these were made.
        try:
            cleanup.add_ons(runtimes.current(), row, cluster.stack_id)
        except errors.ServiceError as error:
            LOG.warning("Leaving behind add-ons of %s: %s", row.uuid, error)


def finish_creating(cluster: Magnum, call: Callable[[], None]) -> None:
    """The locked part of a create, which makes credential and Cluster."""
    _guarded(cluster, None, lambda row: call())
