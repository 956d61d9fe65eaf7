"""The methods that replace those of upstream's ``BaseDriver``.

Their signatures are upstream's, and ``driver`` is what it calls ``self``.
"""

from collections.abc import Mapping
import functools
from typing import Any

from magnum.common import exception
from oslo_log import log as logging
import tenacity

from magnum_cluster_api_fix.decide.change.request import drop_remarks
from magnum_cluster_api_fix.driver import ca_rotation
from magnum_cluster_api_fix.driver import credential_rotation
from magnum_cluster_api_fix.driver import failures
from magnum_cluster_api_fix.driver import health
from magnum_cluster_api_fix.driver import ignored
from magnum_cluster_api_fix.driver import operations
from magnum_cluster_api_fix.driver import resizes
from magnum_cluster_api_fix.driver import runtime
from magnum_cluster_api_fix.driver import upgrades
from magnum_cluster_api_fix.driver import upstream_poll
from magnum_cluster_api_fix.driver import views
from magnum_cluster_api_fix.driver.internals import Method
from magnum_cluster_api_fix.engine.loop import Hooks
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.upstream import MagnumCluster
from magnum_cluster_api_fix.upstream import MagnumGroup

LOG = logging.getLogger(__name__)

# A stamp may have been saved although the database's answer was lost.
_twice = tenacity.retry(
    retry=tenacity.retry_if_exception_type(failures.DATABASE_ERRORS),
    stop=tenacity.stop_after_attempt(2),
    reraise=True,
)


def _handler_call(
    cluster: MagnumCluster, group: MagnumGroup | None = None
) -> operations.HandlerCall:
    wait = runtime.settings().lock_timeout
    return operations.HandlerCall(
        runtime.current().conductor, wait, cluster, group
    )


class Overrides:
    def __init__(self, unlocked: Mapping[str, Method]) -> None:
        self._unlocked = unlocked

    def _upstream(self, name: str, *args: Any, **kwargs: Any) -> Method:
        return functools.partial(self._unlocked[name], *args, **kwargs)

    def update_cluster_status(
        self,
        driver: object,
        context: object,
        cluster: MagnumCluster,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        method = self._upstream(
            "update_cluster_status", views.DriverView(driver), context
        )
        poll = functools.partial(
            upstream_poll.run,
            driver,
            lambda view: method(view, *args, **kwargs),
        )
        ended = runtime.current().conductor.poll(cluster.uuid, Hooks(poll))
        # Magnum notifies and destroys from this object, and must do so once.
        if ended is not None:
            operations.mirror(cluster, ended)

    def update_nodegroups_status(
        self, driver: object, context: object, cluster: MagnumCluster
    ) -> list[MagnumGroup]:
        """Poll the node groups, and return the workers' groups.

        Like upstream's method, this leaves the lock to its caller.
        """
        before = [g for g in cluster.nodegroups if g.role != "master"]
        # Within our own poll, this work is done before upstream asks.
        if isinstance(cluster, views.PollView):
            return before
        runtime.current().conductor.poll_groups(cluster.uuid, Hooks())
        after = {group.uuid: group for group in cluster.nodegroups}
        for group in before:
            if group.uuid not in after:
                group.status = records.DELETE_COMPLETE
                group.obj_reset_changes()
        return [after.get(group.uuid, group) for group in before]

    def get_monitor(
        self, driver: object, context: object, cluster: MagnumCluster
    ) -> object:
        conductor = runtime.current().conductor
        try:
            conductor.revive(cluster.uuid)
        except Exception:
            # The cluster's health is still worth measuring.
            LOG.exception("Cannot check the operations of %s.", cluster.uuid)
        # Its lists would compete with the deletion's, and soon only fail.
        if cluster.status == records.DELETE_IN_PROGRESS:
            return None
        monitor = self._upstream("get_monitor", driver, context, cluster)()
        return health.Monitor(monitor, conductor, cluster)

    @_twice
    def delete_nodegroup(
        self,
        driver: object,
        context: object,
        cluster: MagnumCluster,
        nodegroup: MagnumGroup,
    ) -> None:
        conductor, uuid = runtime.current().conductor, str(nodegroup.uuid)
        record = conductor.correct(cluster.uuid)
        group = record.group(uuid) if record else None
        if record is None or group is None:
            return
        if not group.is_default:
            conductor.request(cluster.uuid, group)
        elif not record.deleting:
            # A stamp on it would delete the whole cluster.
            raise exception.DeletingDefaultNGNotSupported()
        with failures.only_logged(cluster.uuid):
            record = conductor.correct(cluster.uuid, drop_remarks)
            if record and (group := record.group(uuid)):
                operations.mirror(nodegroup, group)

    @_twice
    def delete_cluster(
        self, driver: object, context: object, cluster: MagnumCluster
    ) -> None:
        conductor = runtime.current().conductor
        if record := conductor.clusters.load(cluster.uuid):
            marked: list[records.Record] = [record]
            if record.stamp_group is not None:
                marked.append(record.stamp_group)
            conductor.request(record.uuid, *marked)

    def create_nodegroup(
        self,
        driver: object,
        context: object,
        cluster: MagnumCluster,
        nodegroup: MagnumGroup,
    ) -> None:
        call = self._upstream(
            "create_nodegroup", driver, context, cluster, nodegroup
        )
        parts = ignored.of_new_group(cluster, nodegroup)
        remarks = ignored.remark(parts, nodegroup.name)
        _handler_call(cluster, nodegroup).write_group(call, remarks)

    def update_nodegroup(
        self,
        driver: object,
        context: object,
        cluster: MagnumCluster,
        nodegroup: MagnumGroup,
    ) -> None:
        call = self._upstream(
            "update_nodegroup", driver, context, cluster, nodegroup
        )
        parts = ignored.of_group_update(nodegroup)
        remarks = ignored.remark(parts, nodegroup.name)
        _handler_call(cluster, nodegroup).write_group(call, remarks)

    def resize_cluster(
        self,
        driver: object,
        context: object,
        cluster: MagnumCluster,
        resize_manager: object,
        node_count: int,
        nodes_to_remove: list[str],
        nodegroup: MagnumGroup | None = None,
    ) -> None:
        group = nodegroup or cluster.default_ng_worker
        rest = (resize_manager, node_count, None, group)
        call = self._upstream(
            "resize_cluster", driver, context, cluster, *rest
        )
        request = _handler_call(cluster, group)
        resizes.Resize(request, group, node_count, nodes_to_remove or ()).run(
            call
        )

    def update_cluster(
        self,
        driver: object,
        context: object,
        cluster: MagnumCluster,
        scale_manager: object = None,
        rollback: bool = False,
    ) -> None:
        """Resize the default workers. Magnum calls this for nothing else."""
        group = cluster.default_ng_worker
        self.resize_cluster(
            driver,
            context,
            cluster,
            scale_manager,
            group.node_count,
            [],
            group,
        )

    def upgrade_cluster(
        self,
        driver: object,
        context: object,
        cluster: MagnumCluster,
        cluster_template: object,
        max_batch_size: int,
        nodegroup: MagnumGroup,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        method = self._upstream("upgrade_cluster", driver, context)
        rest = (cluster_template, max_batch_size, nodegroup, *args)
        upgrades.Upgrade(
            _handler_call(cluster, nodegroup), cluster_template, max_batch_size
        ).run(lambda view: method(view, *rest, **kwargs))

    def rotate_ca_certificate(
        self, driver: object, context: object, cluster: MagnumCluster
    ) -> None:
        ca_rotation.refuse_ca(context, cluster)

    def rotate_credential(
        self, driver: object, context: object, cluster: MagnumCluster
    ) -> None:
        credential_rotation.rotate(runtime.current(), context, cluster)

    def create_cluster(
        self,
        driver: object,
        context: object,
        cluster: MagnumCluster,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        call = self._upstream(
            "create_cluster", driver, context, cluster, *args, **kwargs
        )
        _handler_call(cluster).create_cluster(call)

    def _create_cluster(
        self, driver: object, context: object, cluster: MagnumCluster
    ) -> None:
        """Make the credential and the Cluster, under the cluster's lock."""
        call = self._upstream("_create_cluster", driver, context, cluster)
        _handler_call(cluster).make_cluster(call)
