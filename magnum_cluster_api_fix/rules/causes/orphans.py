"""Objects that lack what their controller needs, or have no controller."""

from collections.abc import Iterator

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.objects import Reference
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.tree import Tree
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import State
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text


def cluster_missing(deletion: Deletion) -> Iterator[Blocker]:
    snapshot = deletion.snapshot
    if snapshot.cluster_absent and deletion.objects:
        leaves = Tree(deletion.objects).leaves()
        yield Blocker(
            catalog.CLUSTER_MISSING,
            f"Cluster {snapshot.stack} has gone, and without it no "
            f"controller will delete {text.names(leaves)}.",
            tuple(leaves),
        )
    elif deletion.runs_elsewhere:
        yield Blocker(
            catalog.CLUSTER_MISSING,
            f"The management cluster has no Cluster {snapshot.stack}, but "
            "Nova has servers of it.",
        )


def openstack_cluster_missing(deletion: Deletion) -> Iterator[Blocker]:
    snapshot = deletion.snapshot
    waiting = deletion.terminating(kinds.OS_MACHINE)
    if (
        waiting
        and kinds.OS_CLUSTER in snapshot.kinds_read
        and not snapshot.of_kind(kinds.OS_CLUSTER)
    ):
        yield Blocker(
            catalog.OS_CLUSTER_MISSING,
            "The OpenStackCluster has gone, and without it no controller "
            f"will delete {text.names(waiting)}.",
            tuple(waiting),
        )


def owner_missing(deletion: Deletion) -> Iterator[Blocker]:
    lost = [
        (obj, owner)
        for obj in deletion.of_kind(kinds.MACHINE, kinds.OS_MACHINE)
        for owner in _needed_and_missing(deletion.snapshot, obj)
    ]
    if lost:
        yield Blocker(
            catalog.OWNER_MISSING,
            f"{text.names(owner for _, owner in lost)} went before "
            f"{text.names(obj for obj, _ in lost)}, which cannot finish "
            "without its owner.",
            tuple(obj for obj, _ in lost),
        )


def _needed_and_missing(
    snapshot: Snapshot, obj: KubeObject
) -> list[Reference]:
    owners = list(obj.owners)
    if obj.kind == kinds.MACHINE:
        # Before 1.9, a Machine outlived its owners as a matter of course.
        if not (obj.new_style or kinds.CONTROL_PLANE_HOOK in obj.annotations):
            return []
        for parent in filter(None, map(snapshot.resolve, obj.owners)):
            owners += parent.owners
    return [owner for owner in owners if snapshot.is_missing(owner)]


def no_owner(deletion: Deletion) -> Iterator[Blocker]:
    below = (kinds.MACHINE_SET, *kinds.MACHINE_KINDS)
    found = [
        obj
        for obj in deletion.of_kind(*below)
        if not obj.owners
        # An OpenStackMachine's controller waits for an owner even then.
        and (not obj.terminating or obj.kind == kinds.OS_MACHINE)
    ]
    if found and deletion.record and deletion.state is State.UNDER_WAY:
        yield Blocker(
            catalog.NO_OWNER,
            f"Nothing owns {text.names(found)}, so nothing will delete it.",
            tuple(found),
        )


def unknown_finalizer(deletion: Deletion) -> Iterator[Blocker]:
    held = [
        (obj, finalizer)
        for obj in deletion.objects
        if obj.terminating
        for finalizer in obj.third_party_finalizers
    ]
    if held:
        yield Blocker(
            catalog.UNKNOWN_FINALIZER,
            f"Finalizer {text.names(name for _, name in held)} holds "
            f"{text.names(obj for obj, _ in held)}.",
            tuple(obj for obj, _ in held),
        )
