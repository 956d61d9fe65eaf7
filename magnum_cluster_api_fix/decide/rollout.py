"""How far a create, resize or upgrade has come."""

import dataclasses

from magnum_cluster_api_fix.decide import deletion_state
from magnum_cluster_api_fix.decide import members
from magnum_cluster_api_fix.decide import ownership
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.tree import Tree
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import Operation
from magnum_cluster_api_fix.model.work import State


def of(
    snapshot: Snapshot, record: ClusterRecord, group: GroupRecord | None
) -> Change | None:
    """None where that record is being deleted, or nothing goes on."""
    if record.deleting or group in record.deletions:
        return None
    change = _alone(snapshot, record, group)
    if group in record.changes:
        return dataclasses.replace(change, awaited=_awaited(change, record))
    if change.leaving is None:
        return change if _is_complete_too_early(change) else None
    return dataclasses.replace(
        change,
        operation=Operation.MACHINE_DELETION,
        since=change.leaving.since,
    )


def _is_complete_too_early(change: Change) -> bool:
    """With a newer Cluster API, upstream waits only for Machines to exist."""
    return bool(
        change.record
        and change.record.status.endswith("_COMPLETE")
        and change.snapshot.cluster_is_live
        and any(not machine.node for machine in change.machines)
    )


def control_plane_is_down(snapshot: Snapshot) -> bool:
    cluster = snapshot.cluster
    return cluster is not None and cluster.facts.control_plane_up is False


def _alone(
    snapshot: Snapshot, record: ClusterRecord, group: GroupRecord | None
) -> Change:
    objects = members.objects(snapshot, record, group)
    if group and group.is_master and not snapshot.name_taken:
        objects += tuple(_of_the_whole_cluster(snapshot))
    groups = [group] if group else record.groups
    change = Change(
        snapshot,
        group,
        objects,
        # The health task keeps saving the cluster's own record.
        max((each.changed_at for each in groups), default=record.changed_at),
        tuple(
            f
            for f in snapshot.failures
            if not deletion_state.is_excused(snapshot, f)
        ),
        ownership.infrastructure(snapshot),
    )
    return dataclasses.replace(
        change,
        operation=_operation(change, record),
        wanted=sum(wanted(snapshot, record, each) for each in groups),
        leaving=_leaving(change),
    )


def _of_the_whole_cluster(snapshot: Snapshot) -> list[KubeObject]:
    """The control plane needs them: the network, load balancer and bastion."""
    return [
        *snapshot.of_kind(kinds.OS_CLUSTER),
        *(
            server
            for server in snapshot.of_kind(kinds.OS_SERVER)
            if any(ref.kind == kinds.OS_CLUSTER.name for ref in server.owners)
        ),
    ]


def replicas(snapshot: Snapshot, group: GroupRecord) -> int | None:
    """None where the autoscaler decides."""
    entry = kinds.CONTROL_PLANE_ENTRY if group.is_master else group.name
    return snapshot.topology.replicas.get(entry)


def wanted(
    snapshot: Snapshot, record: ClusterRecord, group: GroupRecord
) -> int:
    if (count := replicas(snapshot, group)) is not None:
        return count
    live = sum(
        obj.kind == kinds.MACHINE and not obj.terminating
        for obj in members.objects(snapshot, record, group)
    )
    return live or group.node_count


def _operation(change: Change, record: ClusterRecord) -> Operation:
    own = (change.group or record).status
    if record.status == records.CREATE_IN_PROGRESS or own.startswith("CREATE"):
        return Operation.CREATE
    version = change.snapshot.topology.version
    older = {record.coe_version, *(m.version for m in change.machines)}
    is_upgrade = version and older - {"", version}
    return Operation.UPGRADE if is_upgrade else Operation.RESIZE


def _leaving(change: Change) -> Deletion | None:
    machines = change.terminating(kinds.MACHINE)
    if not machines:
        return None
    tree = Tree(change.objects)
    return Deletion(
        change.snapshot,
        change.group,
        tuple(obj for m in machines for obj in tree.with_descendants(m)),
        min(filter(None, (machine.deleted_at for machine in machines))),
        infrastructure=change.infrastructure,
        state=State.UNDER_WAY,
    )


def _awaited(change: Change, record: ClusterRecord) -> Change | None:
    """Workers boot, and are upgraded, only after the control plane."""
    snapshot = change.snapshot
    if change.has_control_plane or _has_begun(change):
        return None
    is_down = control_plane_is_down(snapshot)
    others = [
        _alone(snapshot, record, group)
        for group in record.groups
        if group is not change.group
        and (group.changing or (group.is_master and is_down))
    ]
    for other in others:
        if other.has_control_plane and (is_down or not _is_complete(other)):
            return other
    # Cluster API upgrades one node group at a time.
    if change.operation is Operation.UPGRADE and change.outdated:
        for other in others:
            if _has_begun(other) and not _is_complete(other):
                return other
    return None


def _has_begun(change: Change) -> bool:
    if change.leaving or (change.outdated and change.ready):
        return True
    names = {machine.name for machine in change.pending}
    names |= {ref.name for m in change.pending for ref in m.references}
    return any(
        obj.name in names and (obj.kind == kinds.OS_SERVER or obj.server_id)
        for obj in change.of_kind(kinds.OS_MACHINE, kinds.OS_SERVER)
    )


def _is_complete(change: Change) -> bool:
    return not change.leaving and (
        len(change.ready) == len(change.machines) == change.wanted
    )
