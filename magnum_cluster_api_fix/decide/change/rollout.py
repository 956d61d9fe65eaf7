"""How far a create, resize or upgrade has come."""

from collections.abc import Sequence
import datetime

from magnum_cluster_api_fix.decide.change import api
from magnum_cluster_api_fix.decide.change import own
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
    if record.deleting or record.has_deletion(group):
        return None
    if not snapshot.cluster_read:
        return _unread(snapshot, record, group)
    if record.has_change(group):
        of_record = snapshot.but(record=record)
        same = snapshot if snapshot.record is record else of_record
        return same.derived(_open_changes)[(group or record).uuid]
    change = _alone(snapshot, record, group)
    if (group or record).failed_for_good:
        return change
    if change.leaving is not None:
        since = change.leaving.since
        return change.but(operation=Operation.MACHINE_DELETION, since=since)
    return _lacking_nodes(change)


def _open_changes(snapshot: Snapshot) -> dict[str, Change]:
    """Return the cluster's open changes, by the UUID of their record."""
    record = snapshot.record
    assert record is not None
    found = [_alone(snapshot, record, group) for group in record.changes]
    moved_at = _joint_moved_at(record, found)
    found = [
        each.but(joint_moved_at=moved_at) if each.is_joint else each
        for each in found
    ]
    plane = _unfinished_control_plane(snapshot, record, found)
    busy = next(filter(_is_being_upgraded, found), None)
    return {
        each.uuid: each.but(awaited=_awaited(each, plane, busy))
        for each in found
    }


def _joint_moved_at(
    record: ClusterRecord, changes: Sequence[Change]
) -> datetime.datetime | None:
    """Return when any part of the cluster's create or upgrade last moved."""
    times = [c.progress.moved_at for c in changes if c.is_joint and c.progress]
    if not times:
        return None
    # A part that is complete has moved until then.
    complete = (g for g in record.groups if g.status.endswith("_COMPLETE"))
    return max([*times, *(group.changed_at for group in complete)])


def _unread(
    snapshot: Snapshot, record: ClusterRecord, group: GroupRecord | None
) -> Change | None:
    """Return what the records alone say, while the Cluster is unread."""
    subject = group or record
    if not (record.has_change(group) or subject.failed_for_good):
        return None
    is_create = record.status == records.CREATE_IN_PROGRESS or (
        subject.status.startswith("CREATE")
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
    return progress.added_to(change)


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
    operation = _operation(change, record)
    is_open = (group or record).is_open
    is_of_cluster = operation is Operation.UPGRADE or record.status.startswith(
        "CREATE"
    )
    change = progress.added_to(
        change.but(
            operation=operation,
            wanted=sum(wanted(snapshot, record, each) for each in groups),
            is_joint=is_open and is_of_cluster and group is not None,
        )
    )
    return change.but(leaving=_leaving(change))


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
    is_new = (change.group or record).status.startswith("CREATE")
    if record.status == records.CREATE_IN_PROGRESS or is_new:
        return Operation.CREATE
    version = change.snapshot.topology.version
    machines = change.of_kind(kinds.MACHINE)
    older = {machine.version for machine in machines}
    if not _had_nodes(change):
        # It may have replaced its last old machine already.
        older.add(record.coe_version)
    if version and older - {"", version}:
        return Operation.UPGRADE
    # Another flavor is one node group's own update.
    outdated = filter(change.is_outdated, machines)
    if any(not change.has_old_flavor(each) for each in outdated):
        return Operation.UPGRADE
    return Operation.RESIZE


def _had_nodes(change: Change) -> bool:
    """Say whether a group still has nodes from before its open request."""
    group, since = change.group, change.since
    return bool(group and group.is_open and since and own.older(change, since))


def _leaving(change: Change) -> Deletion | None:
    # An OpenStackMachine outlives a Machine whose finalizer was blanked.
    terminating = change.terminating(kinds.MACHINE, kinds.OS_MACHINE)
    machines = list(filter(change.answers_for, terminating))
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


def _awaited(
    change: Change, plane: Change | None, busy: Change | None
) -> Change | None:
    """Return the change that is at work while this one has nothing to do.

    That only explains a wait, and fails nothing.
    """
    if change.has_control_plane or _has_begun(change):
        return None
    is_queued = change.operation is Operation.UPGRADE and change.outdated
    return plane or (busy if is_queued else None)


def _unfinished_control_plane(
    snapshot: Snapshot, record: ClusterRecord, changes: Sequence[Change]
) -> Change | None:
    is_down = control_plane_is_down(snapshot)
    for change in changes:
        if change.group and change.group.is_master:
            return change if is_down or not change.has_its_machines else None
    masters = [group for group in record.groups if group.is_master]
    if masters and is_down and not api.is_up(snapshot):
        return _alone(snapshot, record, masters[0])
    return None


def _is_being_upgraded(change: Change) -> bool:
    return (
        change.is_joint and _has_begun(change) and not change.has_its_machines
    )


def _has_begun(change: Change) -> bool:
    if change.leaving or (change.outdated and change.ready):
        return True
    names = {machine.name for machine in change.pending}
    names |= {ref.name for m in change.pending for ref in m.references}
    return any(
        obj.name in names and (obj.kind == kinds.OS_SERVER or obj.server_id)
        for obj in change.of_kind(kinds.OS_MACHINE, kinds.OS_SERVER)
    )
