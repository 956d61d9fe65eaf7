"""A topology controller that does not get as far as deleting a group."""

from collections.abc import Iterator

from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.work import Deletion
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
    if snapshot.cluster is None or not deletion.needs_class:
        return
    condition = snapshot.cluster.condition("TopologyReconciled", "False")
    if snapshot.class_missing:
        yield Blocker(
            catalog.CLASS_MISSING,
            f"ClusterClass {text.names([snapshot.topology.class_name])} is "
            "missing, so Cluster API does nothing to the cluster.",
            (snapshot.cluster,),
        )
    elif (
        deletion.group and condition and condition.reason in _BLOCKING_REASONS
    ):
        yield Blocker(
            catalog.TOPOLOGY_FAILED,
            "Cluster API fails to apply the cluster's topology.",
            (snapshot.cluster,),
            detail=condition.message or condition.reason,
        )
