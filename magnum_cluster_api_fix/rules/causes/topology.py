"""A topology controller that does not get as far as a node group."""

from collections.abc import Iterator

from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text

# Its other reasons are about upgrades, which do not put a deletion off.
BLOCKING_REASONS = (
    "ClusterClassNotReconciled",
    "ReconcileFailed",
    "TopologyReconcileFailed",
)


def not_reconciled(work: Work) -> Iterator[Blocker]:
    snapshot = work.snapshot
    if snapshot.cluster is None or not work.needs_class:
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
        work.awaits_topology
        and condition
        and condition.reason in BLOCKING_REASONS
    ):
        yield Blocker(
            catalog.TOPOLOGY_FAILED,
            "Cluster API fails to apply the cluster's topology.",
            (snapshot.cluster,),
            detail=condition.message or condition.reason,
        )
