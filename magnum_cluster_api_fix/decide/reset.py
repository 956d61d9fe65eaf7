"""Ending a failed status, where the cluster itself is sound."""

from collections.abc import Iterator

from magnum_cluster_api_fix.decide import changes
from magnum_cluster_api_fix.decide import members
from magnum_cluster_api_fix.decide.draft import Draft
from magnum_cluster_api_fix.decide.draft import Slot
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.rules import text


def plan(draft: Draft, snapshot: Snapshot, record: ClusterRecord) -> None:
    # A failed deletion leaves the default groups as if they were going.
    groups = [
        group
        for group in record.groups
        if group.failed or (group.is_default and group.says_deleting)
    ]
    if not (groups or record.status.endswith("_FAILED") or record.deleting):
        return
    slot = Slot(Stage.SETTLE, Task.RESET_STATUS, record)
    if differences := list(_differences(snapshot, record)):
        draft.refuse(slot, " ".join(differences))
        return
    status = records.UPDATE_COMPLETE
    todo: list[Action] = [actions.SetStatus(g, status, None) for g in groups]
    if record.status == records.CREATE_FAILED and not record.has_address:
        # Upstream's poll has yet to save the address and add the autoscaler.
        todo.append(
            actions.SetStatus(record, records.CREATE_IN_PROGRESS, None)
        )
    else:
        version = {
            "coe_version": snapshot.topology.version or record.coe_version
        }
        todo.append(actions.SetStatus(record, status, None, version))
    proof = "Its Cluster is live and ready, and every node group matches it."
    draft.take(slot, proof, todo)


def _differences(snapshot: Snapshot, record: ClusterRecord) -> Iterator[str]:
    cluster = snapshot.cluster
    if record.deleting or record.in_progress:
        yield f"An operation is under way ({record.status})."
    elif unread := [
        f for f in snapshot.failures if f.call.target != kinds.OS_SERVER
    ]:
        yield f"Magnum cannot {unread[0].call} ({unread[0].summary})."
    elif cluster is None or cluster.terminating:
        yield "Its Cluster is missing, or is being deleted."
    elif cluster.paused:
        yield "Its Cluster is paused, so its status may be out of date."
    else:
        if not cluster.is_true("Ready", "Available"):
            yield "Its Cluster is not ready."
        names = {group.name for group in record.groups}
        if unknown := set(snapshot.topology.entries) - names:
            yield f"Topology entry {text.names(unknown)} has no node group."
        for group in record.groups:
            if difference := _difference(snapshot, record, group):
                yield f"Node group {group.name} {difference}."


def _difference(
    snapshot: Snapshot, record: ClusterRecord, group: GroupRecord
) -> str:
    if group.deleting:
        return "is being deleted"
    if not (group.is_master or group.name in snapshot.topology.entries):
        return "is not in the Cluster's topology; delete it"
    replicas = changes.replicas(snapshot, group)
    if replicas not in (None, group.node_count):
        return (
            f"has node_count {group.node_count}, but the Cluster has "
            f"{replicas}; resize it"
        )
    state = Change(snapshot, group, members.objects(snapshot, record, group))
    wanted = changes.wanted(snapshot, record, group)
    found = len(state.of_kind(kinds.MACHINE))
    if not len(state.ready) == found == wanted:
        return (
            f"should have {text.count(wanted, 'machine')}, and has {found}, "
            f"of which {len(state.ready)} are ready and up to date"
        )
    return ""
