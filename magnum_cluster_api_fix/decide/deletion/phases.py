"""The steps of every deletion: starting, expiring, cleaning up, finishing."""

from collections.abc import Iterator
from collections.abc import Sequence
import dataclasses
import datetime
from typing import Any

from magnum_cluster_api_fix.decide import status
from magnum_cluster_api_fix.decide.deletion import remains
from magnum_cluster_api_fix.decide.whose import cloud_resources
from magnum_cluster_api_fix.decide.whose import members
from magnum_cluster_api_fix.decide.whose import ownership
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.change import is_ready
from magnum_cluster_api_fix.model.cloud import Evidence
from magnum_cluster_api_fix.model.names import Names
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import OnFailure
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import IN_PROGRESS
from magnum_cluster_api_fix.model.work import STARTED
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import State
from magnum_cluster_api_fix.rules import wording

# How long Magnum is given to destroy the records that it was handed.
_HAND_OVER_AGAIN_AFTER = datetime.timedelta(minutes=1)


def start(deletion: Deletion, record: ClusterRecord) -> Iterator[Step]:
    """Hand a recent request to Cluster API."""
    snapshot, group = deletion.snapshot, deletion.group
    if deletion.state is not State.REQUESTED or snapshot.cluster is None:
        return
    todo: list[Action] = [
        actions.RemoveTopologyEntry(snapshot.cluster, group.name)
        if group
        else actions.DeleteCluster(snapshot.cluster)
    ]
    batches: list[cloud_resources.Sorted] = []
    if group or _is_surely_not_moving(deletion):
        batches.append(_server_groups_elsewhere(deletion, record))
    # The last step repeats these clean-ups. An unpatched conductor, which may
    # be the one to finish the deletion, takes them for done by now.
    is_whole = group is None and _is_surely_not_moving(deletion)
    if is_whole:
        batches += _load_balancers(deletion).values()
    todo += (each for batch in batches for each in batch.cleared.values())
    if is_whole:
        todo += add_ons(snapshot.names)
    live = "topology entry" if group else "Cluster"
    yield Step(
        Stage.REQUEST,
        Task.START,
        str(deletion),
        f"Its request is recent, and its {live} is still live.",
        tuple(todo),
        stays=tuple(each for batch in batches for each in batch.stays),
        on_failure=OnFailure.SKIP,
    )


def _server_groups_elsewhere(
    deletion: Deletion, record: ClusterRecord
) -> cloud_resources.Sorted:
    """Sort out the deletion's server groups that are in another project.

    Only the topology shows whose they are, and it is about to go.
    """
    snapshot = deletion.snapshot
    projects = members.server_group_names(record, deletion.group)
    found: dict[cloud.Resource, Evidence] = {
        each: Evidence.RECORD
        for each in members.server_groups(snapshot, record, deletion.group)
        if each.project_id not in projects[each.name]
    }
    running = (server.id for server in snapshot.cloud.seen(Api.SERVERS))
    owner = ownership.describe(snapshot, running, ())
    return cloud_resources.sort_out(snapshot, owner, found)


def _is_surely_not_moving(deletion: Deletion) -> bool:
    """Say whether the reads show that no ``clusterctl move`` has begun.

    A moved cluster still serves its traffic, and a move begins with nothing
    but a pause.
    """
    snapshot = deletion.snapshot
    return (
        snapshot.whole_cluster
        and not remains.unexcused(snapshot, snapshot.failures)
        and not (snapshot.cluster and snapshot.cluster.spec_paused)
        and not deletion.moving_objects
    )


def _load_balancers(
    deletion: Deletion,
) -> dict[cloud.Balancer, cloud_resources.Sorted]:
    """Return the workload's load balancers that can go now.

    Each comes with its floating IPs.
    """
    snapshot, found = deletion.snapshot, {}
    addresses = cloud.index(
        ownership.of_workload(snapshot, Api.FLOATING_IPS), "port_id"
    )
    owner = remains.owner_of(deletion)
    for balancer in deletion.balancers:
        on_it = addresses.get(balancer.vip_port_id, ())
        batch = cloud_resources.sort_out(
            snapshot,
            owner,
            dict.fromkeys((balancer, *on_it), Evidence.DESCRIPTION),
        )
        if balancer in batch.cleared and not balancer.busy:
            found[balancer] = batch
    return found


def add_ons(names: Names) -> Iterator[Action]:
    """Delete the ClusterResourceSets, their payloads and the autoscaler."""
    for kind, name in names.add_ons:
        yield actions.DeleteAddOn(kind, name)
    if names.stack:
        yield actions.UninstallAutoscaler(names.stack)


def expire(deletion: Deletion, cluster: ClusterRecord) -> Iterator[Step]:
    """Fail an expired request, or resume a cluster's failed deletion."""
    if deletion.group is None and can_resume(deletion):
        why = "Cluster API has already taken up its deletion."
        resumed = records.DELETE_IN_PROGRESS
        yield from status.write(cluster, resumed, None, why, Stage.REQUEST)
    if deletion.state is not State.EXPIRED:
        return
    record = deletion.group or cluster
    todo = [
        actions.SetStatus(group, _after_expiry(deletion, group), None)
        for group in cluster.groups
        if deletion.group is None
        and group.is_default
        and (group.stamped_at or group.says_deleting)
    ]
    # With the stamp gone, only this column keeps the request's age.
    age = records.changed_at(deletion.since or record.changed_at)
    reason = wording.expired(deletion)
    yield Step(
        Stage.REQUEST,
        Task.EXPIRE,
        str(deletion),
        "It is still live, and the request is too old or has no stamp.",
        (*todo, actions.SetStatus(record, records.DELETE_FAILED, reason, age)),
        concludes="" if deletion.group else records.DELETE_FAILED,
        warns=True,
    )


def _after_expiry(deletion: Deletion, group: records.GroupRecord) -> str:
    """Return a default group's status once the request has expired.

    The stamp has replaced the status that the group had before.
    """
    cluster = deletion.snapshot.record
    assert cluster is not None
    objects = members.objects(deletion.snapshot, cluster, group)
    machines = [obj for obj in objects if obj.kind == kinds.MACHINE]
    if group.node_count == 0 or any(map(is_ready, machines)):
        return records.UPDATE_COMPLETE
    # The polls that follow complete it, or say what it waits for.
    return records.UPDATE_IN_PROGRESS


def can_resume(deletion: Deletion) -> bool:
    """Say whether a failed deletion is past the point of harming anything."""
    return deletion.state is State.INTERRUPTED and (
        deletion.snapshot.cluster is not None
        or (remains.servers_are_gone(deletion) and not deletion.objects)
    )


def finish(
    deletion: Deletion, record: ClusterRecord, end_cluster: Sequence[Action]
) -> Iterator[Step]:
    """Delete the last load balancers, clean up, and end the record.

    ``end_cluster`` are the writes that end a whole cluster's records.
    """
    step = Step(Stage.FINISH, Task.FINISH, str(deletion), "")
    if is_handed_over(deletion, record):
        yield step.waiting("Magnum is destroying its records.")
    elif remains.nothing_is_left(deletion):
        yield _last_step(step, deletion, record, end_cluster)
    elif deletion.state in (*STARTED, *IN_PROGRESS):
        if deletion.state in STARTED and _workload_has_stopped(deletion):
            yield from _load_balancer_steps(deletion)
        why = wording.left(deletion) or "Not everything could be read."
        yield step.waiting(why)


def _workload_has_stopped(deletion: Deletion) -> bool:
    """Say whether the workload can neither make nor use load balancers."""
    if deletion.snapshot.cluster is None:
        has_stopped = remains.servers_are_gone(deletion)
    else:
        has_stopped = not deletion.of_kind(*kinds.MACHINE_KINDS)
    return has_stopped and _is_surely_not_moving(deletion)


def _load_balancer_steps(deletion: Deletion) -> Iterator[Step]:
    for balancer, batch in _load_balancers(deletion).items():
        stays = batch.stays
        if Api.FLOATING_IPS in deletion.snapshot.cloud.failures:
            stays += (f"the floating IP, if any, of {balancer.title}",)
        yield Step(
            Stage.CLEAN_UP,
            Task.DELETE_RESOURCE,
            balancer.title,
            "Its description names this cluster, whose machines are gone. No "
            "change to it and no other use of it was found.",
            tuple(batch.cleared.values()),
            stays=stays,
            on_failure=OnFailure.SKIP_IF_FORBIDDEN,
        )


def _last_step(
    step: Step,
    deletion: Deletion,
    record: ClusterRecord,
    end_cluster: Sequence[Action],
) -> Step:
    snapshot, group = deletion.snapshot, deletion.group
    todo, stays = _clean_up(deletion, record)
    if group is None:
        todo += end_cluster
    else:
        reason = stamp.render(group.stamped_at) if group.stamped_at else None
        # This write fails if the group has changed since it was read.
        todo.append(actions.SetStatus(group, records.DELETE_COMPLETE, reason))
        todo.append(actions.DestroyRecords((group,)))
    detail = "No object is left"
    if snapshot.cloud.knows(Api.SERVERS):
        detail += ", and Nova has none of its servers"
    addresses = ownership.of_workload(snapshot, Api.FLOATING_IPS)
    left = (
        *deletion.infrastructure,
        *addresses,
        *ownership.own(snapshot, Api.VOLUMES, Api.PORTS),
    )
    return step.but(
        detail=f"{detail}.",
        actions=tuple(todo),
        stays=tuple(stays),
        resource_ids=frozenset(each.id for each in left if group is None),
        concludes="" if group else records.DELETE_COMPLETE,
        on_failure=OnFailure.SKIP_IF_FORBIDDEN,
    )


def _clean_up(
    deletion: Deletion, record: ClusterRecord
) -> tuple[list[Action], list[str]]:
    """Return the deletions of what outlasts the servers, and what stays."""
    snapshot, names = deletion.snapshot, deletion.snapshot.own_names
    found: dict[Any, Evidence] = {}
    if names.stack:
        groups = members.server_groups(snapshot, record, deletion.group)
        found |= dict.fromkeys(groups, Evidence.RECORD)
    if deletion.group is None:
        services = ownership.of_workload(snapshot, Api.SECURITY_GROUPS)
        credentials = ownership.credentials(snapshot)
        found |= dict.fromkeys((*services, *credentials), Evidence.DESCRIPTION)
    owner = remains.owner_of(deletion)
    result = cloud_resources.sort_out(snapshot, owner, found)
    todo: list[Action] = [*result.cleared.values()]
    stays = [*result.stays, *_what_else_stays(deletion, record)]
    if deletion.group is not None:
        return todo, stays
    # Only that Secret's label shows whose the stack_id is.
    if names.stack and (
        snapshot.secret_is_anothers
        or not (snapshot.cluster or isinstance(snapshot.secret, Known))
    ):
        stays.append(f"the Secrets and add-ons, if any, of {names.stack}")
        names = dataclasses.replace(names, stack="")
    secrets = (actions.DeleteAddOn(kinds.SECRET, n) for n in names.secrets)
    return [*add_ons(names), *todo, *secrets], stays


def _what_else_stays(
    deletion: Deletion, record: ClusterRecord
) -> Iterator[str]:
    snapshot = deletion.snapshot
    unread = snapshot.cloud.failures
    if Api.SERVER_GROUPS in unread:
        names = members.server_group_names(record, deletion.group)
        yield f"server group {', '.join(sorted(names))}, if any"
    if deletion.group is not None:
        return
    if Api.CREDENTIALS in unread:
        for user in snapshot.credential_users:
            yield f"user {user}'s application credential {record.uuid}, if any"
    if Api.SECURITY_GROUPS in unread:
        yield "the security groups, if any, of its Services"
    for each in ownership.own(snapshot, Api.VOLUMES, Api.SNAPSHOTS, Api.PORTS):
        if getattr(each, "claim_cluster", ""):
            yield f"{each.title} of a persistent claim, {each.size} GiB"
        else:
            yield each.title
    for found in deletion.balancers:
        yield f"{found.title}, which Octavia keeps in {found.status}"
    for found, why in deletion.kept_balancers:
        yield f"{found.title}: {why}"
    yield from map(str, ownership.unknown_add_ons(snapshot))
    addresses = ownership.of_workload(snapshot, Api.FLOATING_IPS)
    yield from (r.title for r in (*addresses, *deletion.infrastructure))


def is_handed_over(deletion: Deletion, record: ClusterRecord) -> bool:
    """Say whether ``HandOver`` has just left its stamp, with no text."""
    holder = record.stamp_group
    return (
        deletion.group is None
        and record.stamped_at is not None
        and record.reason == stamp.render(record.stamped_at)
        and (holder is None or holder.status == records.DELETE_COMPLETE)
        and deletion.snapshot.now - record.changed_at < _HAND_OVER_AGAIN_AFTER
    )


def wait(
    verdict: Verdict, deletion: Deletion, record: ClusterRecord
) -> Iterator[Step]:
    """Limit a deletion's drains, and write its cause on its record."""
    seconds = deletion.snapshot.policy.drain_timeout
    if seconds and deletion.group and deletion.state is State.UNDER_WAY:
        # Only terminating ones: a live MachineSet overwrites the others'.
        for machine in deletion.terminating(kinds.MACHINE):
            if not 0 < machine.drain_timeout <= seconds:
                yield Step(
                    Stage.CLEAN_UP,
                    Task.SET_DRAIN_TIMEOUT,
                    str(machine),
                    "It is terminating, and drain_timeout is set.",
                    (actions.SetDrainTimeout(machine, seconds),),
                )
    deleting = records.DELETE_IN_PROGRESS
    if deletion.group is None:
        stamps = [(g, g.stamped_at) for g in record.deleting_groups]
        if record.stamp_group is not None:
            stamps.append((record.stamp_group, deletion.since))
        for group, moment in stamps:
            if moment is not None:
                reason = wording.with_cluster(moment)
                yield from status.write(
                    group, deleting, reason, "It keeps its stamp."
                )
    yield from status.write(
        deletion.group or record,
        deleting,
        wording.waiting(verdict),
        wording.for_operator(verdict.blockers[0]),
        warns=deletion.stalled,
    )
