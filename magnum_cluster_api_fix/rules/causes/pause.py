"""Controllers that have been told to stand still."""

from collections.abc import Iterator

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Deletion
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text


def paused_objects(deletion: Deletion) -> list[KubeObject]:
    found = [obj for obj in deletion.objects if obj.paused]
    cluster = deletion.snapshot.cluster
    # Its annotation stops only the Cluster's own controllers.
    if (
        cluster is not None
        and cluster not in found
        and (
            cluster.spec_paused
            or (cluster.paused and deletion.awaits_topology)
        )
    ):
        found.insert(0, cluster)
    return found


def moving_objects(deletion: Deletion) -> list[KubeObject]:
    snapshot = deletion.snapshot
    everything = [*filter(None, [snapshot.cluster]), *snapshot.objects]
    paused = snapshot.cluster is not None and snapshot.cluster.spec_paused
    return [
        obj
        for obj in everything
        if kinds.DELETE_FOR_MOVE in obj.annotations
        or (paused and kinds.BLOCK_MOVE in obj.annotations)
    ]


def paused(deletion: Deletion) -> Iterator[Blocker]:
    found = paused_objects(deletion) or [
        obj
        for obj in deletion.objects
        if obj.condition("Paused", "True") and obj.terminating
    ]
    if found:
        yield Blocker(
            catalog.PAUSED,
            f"Cluster API is paused for {text.names(found)}.",
            tuple(found),
        )


def moving(deletion: Deletion) -> Iterator[Blocker]:
    found = moving_objects(deletion)
    if not found:
        return
    awaited = [obj for obj in found if kinds.BLOCK_MOVE in obj.annotations]
    frozen = [
        obj
        for obj in deletion.snapshot.of_kind(kinds.OS_SERVER)
        if any(ref.points_to(o) for ref in obj.owners for o in awaited)
    ]
    summary = "The cluster is being moved to another management cluster."
    if awaited:
        summary = (
            "A move has paused the Cluster and waits for "
            f"{text.names(awaited)}"
        )
        if frozen:
            summary += (
                f", which waits for {text.names(frozen)}, which the pause "
                "has frozen"
            )
        summary += "."
    cluster = deletion.snapshot.cluster
    yield Blocker(
        catalog.MOVING, summary, (cluster,) if cluster else tuple(found)
    )
