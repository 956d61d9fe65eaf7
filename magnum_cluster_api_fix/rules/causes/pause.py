"""Controllers that have been told to stand still."""

from collections.abc import Iterator

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text


def paused(work: Work) -> Iterator[Blocker]:
    found = work.paused_objects or [
        obj
        for obj in work.objects
        if obj.condition("Paused", "True") and obj.terminating
    ]
    if found:
        yield Blocker(
            catalog.PAUSED,
            f"Cluster API is paused for {text.names(found)}."
            + _cycle(work.snapshot),
            tuple(found),
        )


def _cycle(snapshot: Snapshot) -> str:
    """A move needs ready infrastructure, which its own pause can prevent."""
    if snapshot.cluster is None or not snapshot.cluster.spec_paused:
        return ""
    for owner in snapshot.of_kind(kinds.OS_CLUSTER):
        frozen = [
            server
            for server in snapshot.of_kind(kinds.OS_SERVER)
            if not server.ready
            and any(ref.points_to(owner) for ref in server.owners)
        ]
        if frozen and not owner.ready:
            return (
                f" A move would wait for {text.names([owner])}, which waits "
                f"for {text.names(frozen)}, which the pause has frozen."
            )
    return ""


def moving(work: Work) -> Iterator[Blocker]:
    if found := work.moving_objects:
        yield Blocker(
            catalog.MOVING,
            "A move to another management cluster has got as far as "
            f"{text.names(found)}.",
            tuple(found),
        )
