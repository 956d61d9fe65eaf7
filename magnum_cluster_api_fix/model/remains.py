"""Which objects, servers and balancers are a deletion's own."""

from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import snapshot as snapshots
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.rows import ClusterRow
from magnum_cluster_api_fix.model.rows import GroupRow
from magnum_cluster_api_fix.model.snapshot import CloudView
from magnum_cluster_api_fix.model.snapshot import Failure
from magnum_cluster_api_fix.model.snapshot import Problem
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Deletion

# Kubernetes cuts a generated name's prefix to this length.
_LONGEST_PREFIX = 58


def targets(row: ClusterRow) -> list[GroupRow | None]:
    """A cluster's unfinished deletions; None is the cluster itself."""
    if row.deleting:
        return [None]
    return [*row.unfinished_groups, *([None] if row.delete_failed else [])]


def of(snapshot: Snapshot, group: GroupRow | None) -> Deletion:
    objects = _objects(snapshot, group)
    view = snapshot.cloud or CloudView()
    failures = snapshot.failures
    # While machines remain, the cloud is read only to explain them.
    if not any(obj.kind in kinds.MACHINE_KINDS for obj in objects):
        failures += view.failures
    return Deletion(
        snapshot,
        group,
        objects,
        strays=_strays(snapshot, view, group),
        balancers=(view.balancers or ()) if group is None else (),
        failures=tuple(f for f in failures if not is_waived(snapshot, f)),
    )


def is_waived(snapshot: Snapshot, failure: Failure) -> bool:
    """Whether to decide without a read that upstream never needed."""
    if failure.problem is not Problem.FORBIDDEN:
        return False
    call, policy = failure.call, snapshot.policy
    if call.service == snapshots.OCTAVIA:
        return True
    if policy.strict:
        return False
    if call.resource == "server_groups":
        return True
    # Without its Cluster, the cluster may have moved with servers running.
    leeway = not (snapshot.cluster_absent and policy.verify_servers)
    return leeway and call.resource in ("servers", kinds.OS_SERVER.resource)


def needs_servers(deletion: Deletion) -> bool:
    """Whether Kubernetes has no more to show, so that Nova decides."""
    snapshot = deletion.snapshot
    policy = snapshot.policy
    if deletion.live or snapshot.row.stack is None:
        return False
    if deletion.group is None:
        shown = snapshot.cluster or deletion.of_kind(*kinds.MACHINE_KINDS)
        return policy.verify_servers and not shown
    return (
        policy.verify_servers
        and policy.wait_for_machines
        and not deletion.objects
    )


def needs_balancers(deletion: Deletion) -> bool:
    """Whether a cluster's workload can make no more of them."""
    return not (
        deletion.group
        or deletion.live
        or deletion.of_kind(*kinds.MACHINE_KINDS)
    )


def servers_are_gone(deletion: Deletion) -> bool:
    snapshot = deletion.snapshot
    if deletion.live or deletion.of_kind(*kinds.MACHINE_KINDS):
        return False
    blind = any(f.call.service != snapshots.OCTAVIA for f in deletion.failures)
    if blind or deletion.strays or not snapshot.whole_cluster:
        return False
    view = snapshot.cloud or CloudView()
    # A failure that has come this far is one that is waived.
    asked = view.servers is not None or any(
        failure.call.resource == "servers" for failure in view.failures
    )
    return snapshot.cluster_read and (asked or not needs_servers(deletion))


def nothing_is_left(deletion: Deletion) -> bool:
    snapshot = deletion.snapshot
    if deletion.group and not snapshot.policy.wait_for_machines:
        return (
            snapshot.cluster_read
            and kinds.DEPLOYMENT in snapshot.kinds_read
            and not (deletion.live or deletion.of_kind(kinds.DEPLOYMENT))
        )
    return servers_are_gone(deletion) and not (
        deletion.objects or deletion.balancers or deletion.failures
    )


def _objects(
    snapshot: Snapshot, group: GroupRow | None
) -> tuple[KubeObject, ...]:
    if snapshot.name_taken:
        return ()
    if group is None:
        cluster = (snapshot.cluster,) if snapshot.cluster else ()
        return cluster + snapshot.objects
    return tuple(o for o in snapshot.objects if _is_in(snapshot, o, group))


def _is_in(snapshot: Snapshot, obj: KubeObject, group: GroupRow) -> bool:
    seen = set()
    current: KubeObject | None = obj
    while current is not None and current.key not in seen:
        seen.add(current.key)
        if name := current.labels.get(kinds.GROUP_LABEL):
            return name == group.name
        if current.kind == kinds.OS_CLUSTER:
            return False
        if (
            current.kind == kinds.CONTROL_PLANE
            or kinds.CONTROL_PLANE_LABEL in current.labels
        ):
            return group.is_master
        current = _parent(snapshot, current)
    # An owner that was not listed may well exist, in another group.
    return snapshot.whole_cluster and is_named_for(
        snapshot.row, group, obj.name
    )


def _parent(snapshot: Snapshot, obj: KubeObject) -> KubeObject | None:
    for owner in filter(None, map(snapshot.resolve, obj.owners)):
        if owner.kind != kinds.CLUSTER:
            return owner
    if obj.kind == kinds.OS_SERVER:
        return snapshot.named(kinds.OS_MACHINE, obj.name)
    return None


def is_named_for(row: ClusterRow, group: GroupRow, name: str) -> bool:
    """Whether no group's prefix fits better. A tie counts for both."""

    def fit(candidate: GroupRow) -> int:
        prefix = f"{row.stack}-{candidate.name}-"[:_LONGEST_PREFIX]
        return len(prefix) if name.startswith(prefix) else 0

    own = fit(group)
    return own > 0 and own >= max(map(fit, row.groups), default=0)


def _strays(
    snapshot: Snapshot, view: CloudView, group: GroupRow | None
) -> tuple[cloud.Server, ...]:
    row = snapshot.row
    if row.stack is None or not snapshot.policy.verify_servers:
        return ()
    names = row.server_group_names(group)
    members = {
        member
        for server_group in view.server_groups or ()
        if server_group.name in names
        for member in server_group.member_ids
    }

    def matches(server: cloud.Server) -> bool:
        if server.id in members or not server.name:
            return True
        if group is None:
            return server.name.startswith(f"{row.stack}-")
        return is_named_for(row, group, server.name)

    return tuple(
        server
        for server in view.servers or ()
        if server.project_id in (row.project_id, "")
        and server.id not in view.claimed_ids
        and matches(server)
    )
