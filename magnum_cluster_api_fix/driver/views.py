"""What upstream's code is given in place of Magnum's cluster object."""

from collections.abc import Sequence
from typing import Any

from magnum_cluster_api_fix.upstream import Magnum


class ClusterView:
    """The cluster, but with only the chosen node groups."""

    def __init__(self, cluster: Magnum, nodegroups: Sequence[Magnum]) -> None:
        vars(self).update(_cluster=cluster, nodegroups=list(nodegroups))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cluster, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._cluster, name, value)


class PollView(ClusterView):
    """A view that collects what a poll saves, for us to judge and write."""

    def __init__(self, cluster: Magnum, nodegroups: Sequence[Magnum]) -> None:
        super().__init__(cluster, nodegroups)
        vars(self).update(saved={})

    def refresh(self) -> None:
        """It was read under the lock, and a delete must not reach upstream."""

    def save(self) -> None:
        self.saved.update(self._cluster.obj_get_changes())
        self._cluster.obj_reset_changes()
