"""Starting or expiring a deletion, and saying why it waits."""

from magnum_cluster_api_fix.decide import clean_up
from magnum_cluster_api_fix.decide import inventory
from magnum_cluster_api_fix.decide import members
from magnum_cluster_api_fix.decide import remains
from magnum_cluster_api_fix.decide import removal
from magnum_cluster_api_fix.decide.draft import Draft
from magnum_cluster_api_fix.decide.draft import Slot
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import OnFailure
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import State
from magnum_cluster_api_fix.rules import wording


def plan_request(
    draft: Draft, deletion: Deletion, record: ClusterRecord
) -> None:
    slot = Slot(Stage.REQUEST, Task.START, deletion)
    state = deletion.state
    if state is State.REQUESTED:
        _start(draft, slot, deletion, record)
    elif draft.permissions.repair:
        if state in (State.EXPIRED, State.FAILED):
            draft.refuse(
                slot,
                "The request failed or is too old, and the nodes may be in "
                "use. Delete it again through Magnum.",
            )
    elif state is State.EXPIRED:
        _expire(draft, deletion, record)
    elif deletion.group is None and can_resume(deletion):
        why = "Cluster API has already taken up its deletion."
        status = records.DELETE_IN_PROGRESS
        draft.set_status(record, status, None, why, Stage.REQUEST)


def can_resume(deletion: Deletion) -> bool:
    """Whether a failed deletion is past the point of harming anything."""
    return deletion.state is State.INTERRUPTED and (
        deletion.snapshot.cluster is not None
        or (remains.servers_are_gone(deletion) and not deletion.objects)
    )


def _start(
    draft: Draft, slot: Slot, deletion: Deletion, record: ClusterRecord
) -> None:
    snapshot, group = deletion.snapshot, deletion.group
    if snapshot.cluster is None:
        return
    stays: list[str] = []
    todo: list[Action] = [
        actions.RemoveTopologyEntry(snapshot.cluster, group.name)
        if group
        else actions.DeleteObject(snapshot.cluster)
    ]
    if group or is_surely_not_moving(deletion):
        # Only the topology shows whose these are, and it is about to go.
        projects = members.server_group_names(record, group)
        elsewhere = (
            found
            for found in members.server_groups(snapshot, record, group)
            if found.project_id not in projects[found.name]
        )
        running = [s for s in snapshot.cloud.of(Api.SERVERS) if s.name]
        owner = inventory.owner(snapshot, (server.id for server in running))
        result = removal.sort_out(snapshot, owner, elsewhere)
        todo += result.cleared.values()
        stays += result.stays
    # Both come again at the end. An unpatched conductor, which may be the
    # one to finish the deletion, takes them for done by now.
    if group is None and is_surely_not_moving(deletion):
        for balancer in deletion.balancers:
            more, left = clean_up.balancer(deletion, balancer)
            todo += more
            stays += left
        todo += clean_up.add_ons(record.uuid, record.stack)
    live = "topology entry" if group else "Cluster"
    proof = f"Its request is recent, and its {live} is still live."
    draft.take(
        slot, proof, todo, stays=tuple(stays), on_failure=OnFailure.SKIP
    )


def is_surely_not_moving(deletion: Deletion) -> bool:
    """A moved cluster still serves its traffic, and a move is only a pause."""
    snapshot = deletion.snapshot
    return (
        snapshot.whole_cluster
        and all(remains.is_excused(snapshot, f) for f in snapshot.failures)
        and not (snapshot.cluster and snapshot.cluster.spec_paused)
        and not deletion.moving_objects
    )


def _expire(draft: Draft, deletion: Deletion, cluster: ClusterRecord) -> None:
    record = deletion.group or cluster
    todo: list[Action] = [
        actions.SetStatus(group, records.UPDATE_COMPLETE, None)
        for group in cluster.groups
        if deletion.group is None
        and group.is_default
        and (group.stamped_at or group.says_deleting)
    ]
    # With the stamp gone, only this column keeps the request's age.
    asked_at = (deletion.since or record.changed_at).replace(tzinfo=None)
    todo.append(
        actions.SetStatus(
            record,
            records.DELETE_FAILED,
            wording.expired(deletion),
            {"updated_at": asked_at},
        )
    )
    draft.take(
        Slot(Stage.REQUEST, Task.EXPIRE, deletion),
        "It is still live, and the request is too old or has no stamp.",
        todo,
        concludes="" if deletion.group else records.DELETE_FAILED,
    )


def plan_wait(
    draft: Draft, verdict: Verdict, deletion: Deletion, record: ClusterRecord
) -> None:
    """Bound its drains, and put the blocker on its record."""
    seconds = deletion.snapshot.policy.drain_timeout
    if seconds and deletion.group and deletion.state is State.UNDER_WAY:
        # Only terminating ones: a live MachineSet overwrites the others'.
        for machine in deletion.terminating(kinds.MACHINE):
            if not 0 < machine.drain_timeout <= seconds:
                draft.take(
                    Slot(Stage.CLEAN_UP, Task.SET_DRAIN_TIMEOUT, machine),
                    "It is terminating, and drain_timeout is set.",
                    [actions.SetDrainTimeout(machine, seconds)],
                )
    status = records.DELETE_IN_PROGRESS
    if deletion.group is None:
        stamps = [(g, g.stamped_at) for g in record.deleting_groups]
        if record.stamp_group is not None:
            stamps.append((record.stamp_group, deletion.since))
        for group, moment in stamps:
            if moment is not None:
                reason = wording.with_cluster(moment)
                draft.set_status(group, status, reason, "It keeps its stamp.")
    draft.set_status(
        deletion.group or record,
        status,
        wording.waiting(verdict),
        wording.for_operator(verdict.blockers[0]),
    )
