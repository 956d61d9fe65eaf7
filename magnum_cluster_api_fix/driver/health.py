"""The monitor that Magnum's health task gets for a cluster."""

import functools
from typing import Any

from oslo_log import log as logging

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.decide import health
from magnum_cluster_api_fix.engine.conductor import Conductor
from magnum_cluster_api_fix.model.health import Health
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.upstream import MagnumCluster

LOG = logging.getLogger(__name__)


class Monitor:
    """Reports our judgement of health. All else is upstream's monitor."""

    def __init__(
        self,
        monitor: Any,
        conductor: Conductor,
        cluster: MagnumCluster,
    ) -> None:
        self._monitor, self._conductor = monitor, conductor
        self._cluster = cluster
        # Magnum saves the cluster only if this has a status.
        self.data: dict[str, Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._monitor, name)

    def poll_health_status(self) -> None:
        cluster, self.data = self._cluster, {}
        shared = self._conductor.health.round_for(cluster.uuid)
        if shared is None:
            return
        found = shared.health_of(cluster.uuid)
        reason = _reason(found)
        try:
            if found.sizes:
                copy = functools.partial(health.copy_sizes, found)
                self._conductor.correct(cluster.uuid, copy)
            if found.troubles:
                with self._conductor.places.take():
                    reason["cause"] = shared.cause_of(cluster.uuid)
        except Exception:
            # The cluster's health is still worth saving.
            LOG.exception("Cannot finish the health of %s.", cluster.uuid)
        stored = (cluster.health_status, cluster.health_status_reason or {})
        if (found.status.value, reason) == stored:
            return
        if not self._was_deleted_since(shared.records[cluster.uuid]):
            self.data = {
                "health_status": found.status.value,
                "health_status_reason": reason,
            }

    def _was_deleted_since(self, judged: ClusterRecord) -> bool:
        """Say whether a request to delete has come during the round.

        Its effects would pass for damage, and no later round corrects that.
        """
        record = self._conductor.clusters.load(judged.uuid)
        return record is None or (record.deleting and not judged.deleting)


def _reason(found: Health) -> dict[str, str]:
    """Return ``health_status_reason`` with the keys that upstream gives it."""
    by_server = upstream.health_names_servers()
    reason = {
        f"{node.server if by_server else node.machine}.Ready": str(
            node.is_ready
        )
        for node in found.nodes
    }
    if found.api_serves is not None:
        reason["api"] = "ok" if found.api_serves else "nok"
    return reason
