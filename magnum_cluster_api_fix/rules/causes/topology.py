"""A topology controller that does not get as far as deleting a group."""

from collections.abc import Iterator

from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Deletion
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text

# Its other reasons are about upgrades, which do not put a deletion off.
_BLOCKING_REASONS = (
    "ClusterClassNotReconciled",
    "ReconcileFailed",
    "TopologyReconcileFailed",
)


def not_reconciled(deletion: Deletion) -> Iterator[Blocker]:
    snapshot = deletion.snapshot
    if snapshot.cluster is None or not deletion.awaits_topology:
        return
    condition = snapshot.cluster.condition("TopologyReconciled", "False")
    if snapshot.class_missing:
        yield Blocker(
            catalog.CLASS_MISSING,
            f"ClusterClass {text.names([snapshot.topology.class_name])} is "
            "missing, so the cluster's topology cannot change.",
            (snapshot.cluster,),
        )
    elif condition and condition.reason in _BLOCKING_REASONS:
        yield Blocker(
            catalog.TOPOLOGY_FAILED,
            "The cluster's topology does not reconcile: "
            f"{text.quote(condition.message or condition.reason)}.",
            (snapshot.cluster,),
        )
