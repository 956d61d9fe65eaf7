"""Upstream's health monitor, with the cause of missing nodes."""

from typing import Any

from oslo_log import log as logging

from magnum_cluster_api_fix.engine.conductor import Conductor
from magnum_cluster_api_fix.upstream import MagnumCluster

LOG = logging.getLogger(__name__)


class Monitor:
    def __init__(
        self, monitor: Any, conductor: Conductor, cluster: MagnumCluster
    ) -> None:
        self._monitor, self._conductor = monitor, conductor
        self._cluster = cluster

    def __getattr__(self, name: str) -> Any:
        return getattr(self._monitor, name)

    def poll_health_status(self) -> None:
        self._monitor.poll_health_status()
        if not self._cluster.status.endswith("_COMPLETE"):
            return
        data = self._monitor.data
        found = dict(data.get("health_status_reason") or {})
        try:
            if cause := self._cause(found):
                data["health_status_reason"] = found | {"cause": cause}
        except Exception:
            # The cluster's health is still worth saving.
            LOG.exception(
                "Cannot explain the health of %s.", self._cluster.uuid
            )

    def _cause(self, found: dict[str, object]) -> str | None:
        """Return why the cluster lacks nodes, if it does.

        Nothing more is read if upstream has found all nodes ready.
        """
        record = self._conductor.clusters.load(self._cluster.uuid)
        states = [str(v) for key, v in found.items() if key.endswith(".Ready")]
        if record is None or (
            set(states) <= {"True"}
            and len(states) >= sum(group.node_count for group in record.groups)
        ):
            return None
        return self._conductor.why_nodes_lack(record)
