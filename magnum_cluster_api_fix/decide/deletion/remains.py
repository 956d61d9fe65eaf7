"""What is left of a deletion, and when that is nothing."""

from collections.abc import Iterable
from collections.abc import Iterator
import dataclasses
import datetime

from magnum_cluster_api_fix.decide.whose import members
from magnum_cluster_api_fix.decide.whose import ownership
from magnum_cluster_api_fix.decide.whose import shapes
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.work import STARTED
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import State

# Together these say whether a server is left.
NOVA_READS = (Api.SERVERS, Api.SERVER_GROUPS, Api.COMPUTE_SERVICES)


def of(
    snapshot: Snapshot, record: ClusterRecord, group: GroupRecord | None
) -> Deletion:
    """Return what is left of a node group or, with None, of the cluster."""
    state, since = _state(snapshot, record, group)
    if not snapshot.cluster_read:
        return Deletion(
            snapshot, group, (), since, snapshot.failures, state=state
        )
    objects = members.objects(snapshot, record, group)
    strays = members.unclaimed(
        snapshot, members.servers(snapshot, record, group)
    )
    deletion = Deletion(
        snapshot, group, objects, since, state=state, strays=strays
    )
    if snapshot.cluster_absent and not objects:
        elsewhere = _runs_elsewhere(deletion, record)
        deletion = dataclasses.replace(deletion, runs_elsewhere=elsewhere)
    if group is None:
        deletion = with_infrastructure(_with_balancers(deletion))
    failures = list(snapshot.failures)
    if state in STARTED:
        failed = snapshot.cloud.failures
        failures += (failed[a] for a in reads(deletion) if a in failed)
    return dataclasses.replace(
        deletion, failures=unexcused(snapshot, failures)
    )


def owner_of(deletion: Deletion) -> cloud.Owner:
    recorded = (obj.server_id for obj in deletion.objects)
    return ownership.describe(
        deletion.snapshot,
        (*recorded, *(server.id for server in deletion.servers)),
        (*deletion.infrastructure, *deletion.balancers),
    )


def _with_balancers(deletion: Deletion) -> Deletion:
    """Tell the load balancers that have to go from those that have to stay."""
    snapshot = deletion.snapshot
    found = ownership.of_workload(snapshot, Api.BALANCERS)
    failure = snapshot.cloud.failures.get(Api.BALANCER_PARTS)
    is_forbidden = failure and snapshot.excuses(failure)
    kept: dict[cloud.Balancer, str] = {}
    owner = owner_of(deletion)
    for balancer in found:
        for each in shapes.objections(balancer, snapshot.cloud, owner):
            if not each.unless_gone and (
                each.hold is shapes.Hold.KEEP
                or (is_forbidden and not balancer.busy)
            ):
                kept.setdefault(balancer, each.why)
    return dataclasses.replace(
        deletion,
        balancers=tuple(each for each in found if each not in kept),
        kept_balancers=tuple(kept.items()),
    )


def with_infrastructure(deletion: Deletion) -> Deletion:
    snapshot = deletion.snapshot
    made = ownership.infrastructure(snapshot)
    dead = ownership.of_dead_machines(snapshot)
    return dataclasses.replace(
        deletion,
        infrastructure=made,
        foreign_ports=ownership.foreign_ports(
            snapshot, (*made, *deletion.balancers)
        ),
        dead_ports=tuple(r for r in dead if isinstance(r, cloud.Port)),
    )


def _state(
    snapshot: Snapshot, cluster: ClusterRecord, group: GroupRecord | None
) -> tuple[State, datetime.datetime | None]:
    """Return a deletion's state, and the time of its request."""
    record = group or cluster
    since = group.stamped_at if group else cluster.requested_at
    if not (record.deleting or record.delete_failed):
        return State.NOT_REQUESTED, None
    if not snapshot.cluster_read:
        return State.UNKNOWN, since
    if group is None:
        is_live = snapshot.cluster_is_live
    else:
        is_live = group.name in snapshot.topology.entries
    if is_live:
        if record.delete_failed:
            return State.FAILED, None
        if since and snapshot.now - since <= snapshot.policy.resume_window:
            return State.REQUESTED, since
        return State.EXPIRED, since
    # A request from before the package gets a stamp only once Cluster API
    # has taken it up, so that such a stamp has nothing live to destroy.
    if since is None and snapshot.cluster is not None:
        if group is None:
            since = snapshot.cluster.deleted_at
        elif group.deleting:
            since = group.changed_at
    return State.UNDER_WAY if record.deleting else State.INTERRUPTED, since


def _runs_elsewhere(deletion: Deletion, record: ClusterRecord) -> bool:
    """Say whether the management cluster may be the wrong one, or empty."""
    snapshot = deletion.snapshot
    if deletion.group is None:
        # In the right management cluster, the Secret outlasts the last server.
        return bool(deletion.strays) and snapshot.secret_missing
    running = members.servers(snapshot, record, None)
    if snapshot.name_taken:
        return bool(members.unclaimed(snapshot, running))
    return bool(running)


def unexcused(
    snapshot: Snapshot, failures: Iterable[Failure | None]
) -> tuple[Failure, ...]:
    found = dict.fromkeys(filter(None, failures))
    return tuple(each for each in found if not snapshot.excuses(each))


def reads(deletion: Deletion) -> Iterator[Api]:
    """Yield the cloud's reads that decide, given what is known so far."""
    snapshot, record = deletion.snapshot, deletion.snapshot.record
    if record is None or not snapshot.cluster_read:
        return
    if _nova_decides(deletion):
        yield Api.SERVERS
        if not (deletion.strays or deletion.runs_elsewhere):
            yield from NOVA_READS[1:]
    # Once at the start, and again when the workload can make no more.
    if deletion.group is None and (
        deletion.state is State.REQUESTED or _machines_are_gone(deletion)
    ):
        yield Api.BALANCERS
        found = ownership.of_workload(snapshot, Api.BALANCERS)
        if not all(balancer.busy for balancer in found):
            yield from (Api.FLOATING_IPS, Api.BALANCER_PARTS)
    if _objects_and_servers_are_gone(deletion):
        if record.stack and not snapshot.name_taken:
            yield Api.SERVER_GROUPS
        if deletion.group is None and record.user_id:
            yield Api.CREDENTIALS
        if deletion.group is None:
            yield Api.SECURITY_GROUPS
            if ownership.of_workload(snapshot, Api.SECURITY_GROUPS):
                yield from (Api.PORTS, Api.SECURITY_GROUP_RULES)


def _machines_are_gone(deletion: Deletion) -> bool:
    return (
        deletion.state in STARTED
        and deletion.snapshot.cluster_read
        and deletion.snapshot.whole_cluster
        and not unexcused(deletion.snapshot, deletion.snapshot.failures)
        and not deletion.of_kind(*kinds.MACHINE_KINDS)
    )


def _nova_decides(deletion: Deletion) -> bool:
    """Say whether only Nova can still show that something is left."""
    snapshot = deletion.snapshot
    policy = snapshot.policy
    if not (
        policy.verify_servers
        and snapshot.stack
        and _machines_are_gone(deletion)
    ):
        return False
    if deletion.group is None:
        return snapshot.cluster is None
    return not deletion.objects and (
        policy.wait_for_machines or snapshot.cluster is None
    )


def _is_answered(snapshot: Snapshot, api: Api) -> bool:
    failure = snapshot.cloud.failures.get(api)
    return snapshot.excuses(failure) if failure else snapshot.cloud.knows(api)


def servers_are_gone(deletion: Deletion) -> bool:
    if deletion.strays or deletion.runs_elsewhere:
        return False
    return _machines_are_gone(deletion) and (
        not _nova_decides(deletion)
        or all(_is_answered(deletion.snapshot, api) for api in NOVA_READS)
    )


def _objects_and_servers_are_gone(deletion: Deletion) -> bool:
    snapshot = deletion.snapshot
    if (
        deletion.group
        and snapshot.cluster
        and not snapshot.policy.wait_for_machines
    ):
        return (
            deletion.state in STARTED
            and kinds.DEPLOYMENT in snapshot.kinds_read
            and not deletion.of_kind(kinds.DEPLOYMENT)
        )
    return not deletion.objects and servers_are_gone(deletion)


def nothing_is_left(deletion: Deletion) -> bool:
    """Say whether the record may go. This is the one condition for that."""
    return (
        deletion.state in STARTED
        and _objects_and_servers_are_gone(deletion)
        and not deletion.failures
        and all(_is_answered(deletion.snapshot, a) for a in reads(deletion))
        and all(
            # Octavia may never finish this deletion, and needs nothing of ours
            # to finish it.
            deletion.stalled and balancer.is_going
            for balancer in deletion.balancers
        )
    )
