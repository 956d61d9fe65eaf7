"""The methods that replace those of upstream's ``BaseDriver``.

Their signatures are upstream's. Each only passes its arguments on.
"""

from collections.abc import Mapping
import functools
from typing import Any

from oslo_log import log as logging

from magnum_cluster_api_fix.driver import changes
from magnum_cluster_api_fix.driver import groups
from magnum_cluster_api_fix.driver import operations
from magnum_cluster_api_fix.driver import poll
from magnum_cluster_api_fix.driver import requests
from magnum_cluster_api_fix.driver import rows
from magnum_cluster_api_fix.driver import runtime as runtimes
from magnum_cluster_api_fix.driver import views
from magnum_cluster_api_fix.model import rows as model
from magnum_cluster_api_fix.upstream import Magnum
from magnum_cluster_api_fix.upstream import Method

LOG = logging.getLogger(__name__)


class Overrides:
    """In each method, ``driver`` is what upstream calls ``self``."""

    def __init__(self, unlocked: Mapping[str, Method]) -> None:
        self._unlocked = unlocked

    def _upstream(self, name: str, *args: Any, **kwargs: Any) -> Method:
        return functools.partial(self._unlocked[name], *args, **kwargs)

    def update_cluster_status(
        self,
        driver: Magnum,
        context: Magnum,
        cluster: Magnum,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        method = self._upstream("update_cluster_status", driver, context)
        upstream_poll = changes.UpstreamPoll(
            self._upstream("update_nodegroups_status", driver, context),
            lambda view: method(view, *args, **kwargs),
        )
        settled = poll.poll(runtimes.current(), cluster.uuid, upstream_poll)
        # Magnum notifies and destroys from this object, and must do so once.
        if settled is not None:
            operations.mirror(cluster, settled)

    def update_nodegroups_status(
        self, driver: Magnum, context: Magnum, cluster: Magnum
    ) -> list[Magnum]:
        """Like upstream's, it leaves the lock to its caller."""
        before = [g for g in cluster.nodegroups if g.role != "master"]
        # Within our own poll, this work is done before upstream asks.
        if isinstance(cluster, views.PollView):
            return before
        runtime, row = runtimes.current(), rows.load(cluster.uuid)
        if row is not None and not row.deleting:
            verdicts = runtime.verdicts(row, [*row.unfinished_groups])
            groups.advance(runtime, verdicts)
            if row.changing_groups:
                changes.check_groups(
                    self._upstream(
                        "update_nodegroups_status", driver, context
                    ),
                    runtime.observer.glance(row, runtime.policy),
                )
        after = {group.uuid: group for group in cluster.nodegroups}
        for group in before:
            if group.uuid not in after:
                group.status = model.DELETE_COMPLETE
                group.obj_reset_changes()
        return [after.get(group.uuid, group) for group in before]

    def get_monitor(
        self, driver: Magnum, context: Magnum, cluster: Magnum
    ) -> Magnum:
        try:
            poll.revive(runtimes.current(), cluster.uuid)
        except Exception:
            LOG.exception("Cannot check the deletions of %s.", cluster.uuid)
        # Its lists would compete with the deletion's, and soon only fail.
        if cluster.status == model.DELETE_IN_PROGRESS:
            return None
        return self._upstream("get_monitor", driver, context, cluster)()

    def delete_nodegroup(
        self,
        driver: Magnum,
        context: Magnum,
        cluster: Magnum,
        nodegroup: Magnum,
    ) -> None:
        requests.delete_group(cluster.uuid, str(nodegroup.uuid))
        row = rows.load(cluster.uuid)
        if row and (group := row.group(str(nodegroup.uuid))):
            operations.mirror(nodegroup, group)

    def delete_cluster(
        self, driver: Magnum, context: Magnum, cluster: Magnum
    ) -> None:
        requests.delete_cluster(cluster.uuid)

    def create_nodegroup(
        self,
        driver: Magnum,
        context: Magnum,
        cluster: Magnum,
        nodegroup: Magnum,
    ) -> None:
        call = self._upstream(
            "create_nodegroup", driver, context, cluster, nodegroup
        )
        operations.change_group(cluster, nodegroup, call)

    def update_nodegroup(
        self,
        driver: Magnum,
        context: Magnum,
        cluster: Magnum,
        nodegroup: Magnum,
    ) -> None:
        call = self._upstream(
            "update_nodegroup", driver, context, cluster, nodegroup
        )
        operations.change_group(cluster, nodegroup, call)

    def resize_cluster(
        self,
        driver: Magnum,
        context: Magnum,
        cluster: Magnum,
        resize_manager: Magnum,
        node_count: int,
        nodes_to_remove: list[str],
        nodegroup: Magnum = None,
    ) -> None:
        call = self._upstream(
            "resize_cluster",
            driver,
            context,
            cluster,
            resize_manager,
            node_count,
            nodes_to_remove,
            nodegroup,
        )
        operations.change_group(cluster, nodegroup, call)

    def upgrade_cluster(
        self,
        driver: Magnum,
        context: Magnum,
        cluster: Magnum,
        cluster_template: Magnum,
        max_batch_size: int,
        nodegroup: Magnum,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        method = self._upstream("upgrade_cluster", driver, context)
        rest = (cluster_template, max_batch_size, nodegroup, *args)
        operations.upgrade(
            cluster, nodegroup, lambda view: method(view, *rest, **kwargs)
        )

    def create_cluster(
        self,
        driver: Magnum,
        context: Magnum,
        cluster: Magnum,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        call = self._upstream(
            "create_cluster", driver, context, cluster, *args, **kwargs
        )
        operations.create_cluster(cluster, call)

    def _create_cluster(
        self, driver: Magnum, context: Magnum, cluster: Magnum
    ) -> None:
        call = self._upstream("_create_cluster", driver, context, cluster)
        operations.finish_creating(cluster, call)
