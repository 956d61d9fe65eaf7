"""Starting, expiring and finishing a deletion, as its owner asked."""

import datetime

from magnum_cluster_api_fix.decide import clean_up
from magnum_cluster_api_fix.decide import members
from magnum_cluster_api_fix.decide import remains
from magnum_cluster_api_fix.decide.draft import Draft
from magnum_cluster_api_fix.decide.draft import Slot
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import OnFailure
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import STARTED
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import State
from magnum_cluster_api_fix.rules import wording
from magnum_cluster_api_fix.rules.causes import pause

# How long Magnum is given to destroy the records that it was handed.
_HAND_OVER_AGAIN_AFTER = datetime.timedelta(minutes=1)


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
    if group or _is_surely_not_moving(deletion):
        # Only the topology shows whose these are, and it is about to go.
        projects = members.server_group_names(record, group)
        todo += (
            actions.DeleteResource(found)
            for found in members.server_groups(snapshot, record, group)
            if found.project_id not in projects[found.name]
        )
    # Both come again at the end. An unpatched conductor, which may be the
    # one to finish the deletion, takes them for done by now.
    if group is None and _is_surely_not_moving(deletion):
        for balancer in deletion.balancers:
            if not balancer.busy and _addresses_are_known(deletion):
                more, left = clean_up.balancer(snapshot, record.uuid, balancer)
                todo += more
                stays += left
        todo += clean_up.add_ons(record.uuid, record.stack)
    live = "topology entry" if group else "Cluster"
    proof = f"Its request is recent, and its {live} is still live."
    draft.take(
        slot, proof, todo, stays=tuple(stays), on_failure=OnFailure.SKIP
    )


def _is_surely_not_moving(deletion: Deletion) -> bool:
    """A moved cluster still serves its traffic, and a move is only a pause."""
    snapshot = deletion.snapshot
    return (
        snapshot.whole_cluster
        and all(remains.is_excused(snapshot, f) for f in snapshot.failures)
        and not (snapshot.cluster and snapshot.cluster.spec_paused)
        and not pause.moving_objects(deletion)
    )


def _addresses_are_known(deletion: Deletion) -> bool:
    view = deletion.snapshot.cloud
    failure = view.failures.get(Api.FLOATING_IPS)
    if failure is not None:
        return failure.problem is Problem.FORBIDDEN
    return view.knows(Api.FLOATING_IPS)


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


def plan_end(
    draft: Draft, deletion: Deletion, record: ClusterRecord, *, clearing: bool
) -> bool:
    """Say whether the record goes.

    ``clearing``: earlier steps of the plan leave no object and no server.
    """
    snapshot, repair = deletion.snapshot, draft.permissions.repair
    is_resumed = (
        repair or deletion.state is State.UNDER_WAY or can_resume(deletion)
    )
    is_active = deletion.state in STARTED and bool(
        deletion.group or is_resumed
    )
    swept = is_active and _sweep(draft, deletion, record, clearing=clearing)
    is_empty = clearing or remains.only_balancers_are_left(deletion)
    slot = Slot(Stage.FINISH, Task.FINISH, deletion)
    todo = list(clean_up.at_the_end(deletion, record))
    stays = tuple(clean_up.left_at_the_end(deletion, record))
    if deletion.group is None and is_handed_over(deletion, record):
        draft.wait(slot, "Magnum is destroying its records.")
        return True
    if is_active and (
        remains.nothing_is_left(deletion) or (is_empty and swept)
    ):
        if not draft.permissions.allows(Flag.TEARDOWN):
            stays += tuple(each.title for each in deletion.infrastructure)
        proof = "No object is left"
        if snapshot.cloud.knows(Api.SERVERS):
            proof += ", and Nova has none of its servers"
        if draft.take(
            slot,
            f"{proof}.",
            [*todo, *_last_writes(deletion, record, repair=repair)],
            stays=stays,
            concludes="" if deletion.group else records.DELETE_COMPLETE,
            on_failure=OnFailure.SKIP_IF_FORBIDDEN,
        ):
            return True
    if deletion.state in (*STARTED, State.REQUESTED):
        why = wording.left(deletion) or "Not everything could be read."
        draft.wait(slot, why, actions=tuple(todo))
    return False


def _sweep(
    draft: Draft, deletion: Deletion, record: ClusterRecord, *, clearing: bool
) -> bool:
    """Say whether the plan deletes all of the workload's load balancers."""
    if deletion.snapshot.cluster is None:
        is_time = remains.servers_are_gone(deletion)
    else:
        is_time = not deletion.of_kind(*kinds.MACHINE_KINDS)
    may_sweep = (
        (clearing or is_time)
        and _is_surely_not_moving(deletion)
        and _addresses_are_known(deletion)
    )
    going = {
        action.resource.id
        for step in draft.planned()
        for action in step.actions
        if isinstance(action, actions.DeleteResource)
    }
    for balancer in deletion.balancers:
        if may_sweep and not balancer.busy and balancer.id not in going:
            todo, stays = clean_up.balancer(
                deletion.snapshot, record.uuid, balancer
            )
            if draft.take(
                Slot(Stage.CLEAN_UP, Task.DELETE_RESOURCE, balancer.title),
                "Its description names this cluster, whose machines are gone.",
                todo,
                stays=stays,
                on_failure=OnFailure.SKIP_IF_FORBIDDEN,
            ):
                going.add(balancer.id)
    return all(balancer.id in going for balancer in deletion.balancers)


def _last_writes(
    deletion: Deletion, record: ClusterRecord, *, repair: bool
) -> list[Action]:
    complete, now = records.DELETE_COMPLETE, deletion.snapshot.now
    if group := deletion.group:
        reason = stamp.render(group.stamped_at) if group.stamped_at else None
        # The first write fails if the group has changed since it was read.
        return [
            actions.SetStatus(group, complete, reason),
            actions.DestroyRecords((group,)),
        ]
    if repair:
        return [
            actions.Notify(record, complete),
            actions.DeleteCertificates(record),
            actions.DestroyRecords((*record.groups, record)),
        ]
    # Magnum's poll does those three. DELETE_COMPLETE is never saved on the
    # cluster, because nothing would poll it again after a crash.
    reason = stamp.render(record.requested_at or now)
    columns = {"updated_at": now.replace(tzinfo=None)}
    marks: list[Action] = [
        actions.SetStatus(record, records.DELETE_IN_PROGRESS, reason, columns)
    ]
    if record.stamp_group is not None:
        marks.append(
            actions.SetStatus(record.stamp_group, complete, reason, columns)
        )
    return marks


def is_handed_over(deletion: Deletion, record: ClusterRecord) -> bool:
    """The mark is a stamp with nothing after it."""
    holder = record.stamp_group
    return (
        record.stamped_at is not None
        and record.reason == stamp.render(record.stamped_at)
        and (holder is None or holder.status == records.DELETE_COMPLETE)
        and deletion.snapshot.now - record.changed_at < _HAND_OVER_AGAIN_AFTER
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
