"""A topology controller that does not get as far as a node group."""

from collections.abc import Iterator
import re

from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.work import QUIET_AFTER
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text

# Its other reasons are about upgrades, which do not put a deletion off.
BLOCKING_REASONS = (
    "ClusterClassNotReconciled",
    "ReconcileFailed",
    "TopologyReconcileFailed",
)
# A healthy controller reports these for a moment: a new or changed
# ClusterClass has yet to reach its cache, or another writer came first.
_USUALLY_BRIEF = re.compile(
    r"ClusterClassNotReconciled|ClusterClass is not successfully reconciled"
    r"|failed to retrieve ClusterClass|the object has been modified"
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
        and (
            not _USUALLY_BRIEF.search(
                f"{condition.reason} {condition.message}"
            )
            or _has_lasted(work, snapshot.cluster)
        )
    ):
        yield Blocker(
            catalog.TOPOLOGY_FAILED,
            "Cluster API fails to apply the cluster's topology.",
            (snapshot.cluster,),
            detail=condition.message or condition.reason,
        )


def _has_lasted(work: Work, cluster: KubeObject) -> bool:
    # The new style keeps its time while it stays False, as all through an
    # upgrade. The old style has the time of the last change of its message.
    times = (
        each.changed_at
        for each in cluster.conditions
        if each.type == "TopologyReconciled"
    )
    since = max(filter(None, times), default=None)
    if since is None:
        return work.quiet
    return work.stalled or work.snapshot.now - since >= QUIET_AFTER
