"""How far a create, resize or upgrade has come."""

import datetime

from magnum_cluster_api_fix.decide.change import progress
from magnum_cluster_api_fix.decide.whose import members
from magnum_cluster_api_fix.decide.whose import ownership
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.tree import Tree
from magnum_cluster_api_fix.model.work import QUIET_AFTER
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import Operation
from magnum_cluster_api_fix.model.work import State


def of(
    snapshot: Snapshot, record: ClusterRecord, group: GroupRecord | None
) -> Change | None:
    """Return the change of a node group or, with None, of the cluster.

    The result is None if that record is being deleted, or if nothing goes on.
    """
    if record.deleting or group in record.deletions:
        return None
    if not snapshot.cluster_read:
        return _unread(snapshot, record, group)
    change = _alone(snapshot, record, group)
    if group in record.changes:
        return change.but(awaited=_awaited(change, record))
    if (group or record).failed_for_good:
        return change
    if change.leaving is not None:
        since = change.leaving.since
        return change.but(operation=Operation.MACHINE_DELETION, since=since)
    return _lacking_nodes(change)


def _unread(
    snapshot: Snapshot, record: ClusterRecord, group: GroupRecord | None
) -> Change | None:
    """Return what the records alone say, while the Cluster is unread."""
    own = group or record
    if not (group in record.changes or own.failed_for_good):
        return None
    is_create = record.status == records.CREATE_IN_PROGRESS or (
        own.status.startswith("CREATE")
    )
    return Change(
        snapshot,
        group,
        since=_since(snapshot, record, group),
        failures=snapshot.failures,
        operation=Operation.CREATE if is_create else Operation.RESIZE,
        wanted=sum(
            g.node_count for g in ([group] if group else record.groups)
        ),
    )


def _lacking_nodes(change: Change) -> Change | None:
    """Return the change of a complete record whose nodes are not ready.

    Healing or the autoscaler is at work, or the record completed too early.
    The result is None for any other record.
    """
    if not (
        change.record
        and change.record.status.endswith("_COMPLETE")
        and change.snapshot.cluster_is_live
        and change.pending
    ):
        return None
    times = [
        *(
            m.facts.node_since if m.node else m.created_at
            for m in change.pending
        ),
        *(s.facts.unavailable_since for s in change.of_kind(kinds.DEPLOYMENT)),
    ]
    change = change.but(since=min(filter(None, times), default=change.since))
    return change.but(progress=progress.of(change))


def is_complete(change: Change) -> bool:
    """Say whether all wanted machines are ready, and all others have gone."""
    snapshot, group = change.snapshot, change.group
    if change.failures or not (snapshot.cluster and snapshot.cluster_is_live):
        return False
    if group is None:
        return snapshot.cluster.facts.serves
    sets = change.of_kind(set_kind(group))
    return (
        has_its_machines(change)
        and (group.is_master or group.name in snapshot.topology.entries)
        # Magnum saves the count before the request gets the lock.
        and replicas(snapshot, group) in (None, group.node_count)
        and not (change.was_refused or _has_left_a_machine(change))
        and len(sets) == 1
        and sets[0].replicas == change.wanted
        and sets[0].version in ("", snapshot.topology.version)
        and not (sets[0].is_behind or sets[0].terminating)
    )


def _has_left_a_machine(change: Change) -> bool:
    """Say whether an OpenStackMachine that this change deleted is left.

    One that was stuck before the request is no part of the change.
    """
    return any(
        obj.deleted_at and change.since and obj.deleted_at >= change.since
        for obj in change.terminating(kinds.OS_MACHINE)
    )


def has_its_machines(change: Change) -> bool:
    found = len(change.of_kind(kinds.MACHINE))
    is_read = kinds.OS_MACHINE in change.snapshot.kinds_read
    return is_read and len(change.ready) == found == change.wanted


def set_kind(group: GroupRecord) -> kinds.Kind:
    """Return the kind of object that makes a node group's machines."""
    return kinds.CONTROL_PLANE if group.is_master else kinds.DEPLOYMENT


def control_plane_is_down(snapshot: Snapshot) -> bool:
    cluster = snapshot.cluster
    return cluster is not None and cluster.facts.control_plane_up is False


def _alone(
    snapshot: Snapshot, record: ClusterRecord, group: GroupRecord | None
) -> Change:
    objects = members.objects(snapshot, record, group)
    if group and group.is_master:
        objects += tuple(members.infrastructure(snapshot))
    groups = [group] if group else record.groups
    change = Change(
        snapshot,
        group,
        objects,
        _since(snapshot, record, group),
        tuple(f for f in snapshot.failures if not snapshot.excuses(f)),
        ownership.infrastructure(snapshot),
    )
    change = change.but(
        operation=_operation(change, record),
        wanted=sum(wanted(snapshot, record, each) for each in groups),
        leaving=_leaving(change),
    )
    return change.but(progress=progress.of(change))


def _since(
    snapshot: Snapshot, record: ClusterRecord, group: GroupRecord | None
) -> datetime.datetime:
    """Return when a group's or the cluster's change was requested."""
    # The health task keeps saving the cluster's own record.
    groups = [group] if group else record.groups
    moment = max((g.changed_at for g in groups), default=record.changed_at)
    if not (group and group.followed):
        return moment
    # Its record now has the time at which it failed.
    stored = (
        snapshot.progress.get(group.uuid) if snapshot.cluster_read else None
    )
    waited = snapshot.policy.fail_after + QUIET_AFTER
    return stored.began if stored else moment - waited


def replicas(snapshot: Snapshot, group: GroupRecord) -> int | None:
    """Return a group's size in the topology; None if it is autoscaled."""
    entry = kinds.CONTROL_PLANE_ENTRY if group.is_master else group.name
    return snapshot.topology.replicas.get(entry)


def wanted(
    snapshot: Snapshot, record: ClusterRecord, group: GroupRecord
) -> int:
    if (count := replicas(snapshot, group)) is not None:
        return count
    objects = members.objects(snapshot, record, group)
    for obj in objects:
        if obj.kind == set_kind(group) and obj.replicas is not None:
            return obj.replicas
    live = sum(o.kind == kinds.MACHINE and not o.terminating for o in objects)
    return live or group.node_count


def _operation(change: Change, record: ClusterRecord) -> Operation:
    own = (change.group or record).status
    if record.status == records.CREATE_IN_PROGRESS or own.startswith("CREATE"):
        return Operation.CREATE
    version = change.snapshot.topology.version
    older = {record.coe_version, *(m.version for m in change.machines)}
    is_upgrade = (version and older - {"", version}) or change.outdated
    return Operation.UPGRADE if is_upgrade else Operation.RESIZE


def _leaving(change: Change) -> Deletion | None:
    # An OpenStackMachine outlives a Machine whose finalizer was blanked.
    machines = change.terminating(kinds.MACHINE, kinds.OS_MACHINE)
    if not machines:
        return None
    tree = Tree(change.objects)
    going = {o.key: o for m in machines for o in tree.with_descendants(m)}
    return Deletion(
        change.snapshot,
        change.group,
        tuple(going.values()),
        min(filter(None, (machine.deleted_at for machine in machines))),
        infrastructure=change.infrastructure,
        state=State.UNDER_WAY,
    )


def _awaited(change: Change, record: ClusterRecord) -> Change | None:
    """Return the change that has to end before this one can go on.

    Workers boot, and are upgraded, only after the control plane.
    """
    snapshot = change.snapshot
    if change.has_control_plane or _has_begun(change):
        return None
    is_down = control_plane_is_down(snapshot)
    others = [
        _alone(snapshot, record, group)
        for group in record.groups
        if group is not change.group
        and (group.is_open or (group.is_master and is_down))
    ]
    for other in others:
        if other.has_control_plane and (
            is_down or not has_its_machines(other)
        ):
            return other
    # Cluster API upgrades one node group at a time.
    if change.operation is Operation.UPGRADE and change.outdated:
        for other in others:
            if _has_begun(other) and not has_its_machines(other):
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
