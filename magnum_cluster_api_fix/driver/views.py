"""What upstream's code is given in place of the real objects."""

from collections.abc import Sequence
from typing import Any

from magnum_cluster_api_fix.upstream import MagnumCluster
from magnum_cluster_api_fix.upstream import MagnumGroup


class ClusterView:
    """The cluster, but with only the chosen node groups."""

    def __init__(
        self,
        cluster: MagnumCluster,
        nodegroups: Sequence[MagnumGroup],
        **more: Any,
    ) -> None:
        vars(self).update(
            _cluster=cluster, nodegroups=list(nodegroups), **more
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cluster, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._cluster, name, value)


class PollView(ClusterView):
    def refresh(self) -> None:
        """Do not read the cluster again.

        It was read under the lock, and a later delete request must not reach
        upstream.
        """


class DriverView:
    """The driver, without the Events that it lists for a cluster's reason."""

    def __init__(self, driver: object) -> None:
        self._driver = driver

    def __getattr__(self, name: str) -> Any:
        return getattr(self._driver, name)

    def _get_cluster_status_reason(self, capi_cluster: object) -> None:
        """Return no reason, because the engine writes the cluster's."""
