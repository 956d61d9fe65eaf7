"""Which objects, servers and server groups are a node group's or cluster's."""

import collections

from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot

# Kubernetes cuts a generated name's prefix to this length.
_LONGEST_PREFIX = 58


def objects(
    snapshot: Snapshot, record: ClusterRecord, group: GroupRecord | None
) -> tuple[KubeObject, ...]:
    if snapshot.name_taken:
        return ()
    if group is None:
        return snapshot.all_seen
    same = (
        snapshot if snapshot.record is record else snapshot.but(record=record)
    )
    return tuple(same.derived(_by_group).get(group.name, ()))


def _by_group(snapshot: Snapshot) -> dict[str, list[KubeObject]]:
    """Return the objects by the name of their node group."""
    record, found = snapshot.record, collections.defaultdict(list)
    assert record is not None
    for obj in snapshot.objects:
        for name in _group_names(snapshot, record, obj):
            found[name].append(obj)
    return found


def infrastructure(snapshot: Snapshot) -> list[KubeObject]:
    """Return the OpenStackCluster and bastion, which the masters wait for."""
    if snapshot.name_taken:
        return []
    return [
        *snapshot.seen(kinds.OS_CLUSTER),
        *(
            server
            for server in snapshot.seen(kinds.OS_SERVER)
            if any(ref.kind == kinds.OS_CLUSTER.name for ref in server.owners)
        ),
    ]


def _group_names(
    snapshot: Snapshot, record: ClusterRecord, obj: KubeObject
) -> list[str]:
    """Return the names of the node groups that an object counts for."""
    seen = set()
    current: KubeObject | None = obj
    while current is not None and current.key not in seen:
        seen.add(current.key)
        if name := current.labels.get(kinds.GROUP_LABEL):
            return [name]
        if current.kind == kinds.OS_CLUSTER:
            return []
        if (
            current.kind == kinds.CONTROL_PLANE
            or kinds.CONTROL_PLANE_LABEL in current.labels
        ):
            return [group.name for group in record.groups if group.is_master]
        current = _parent(snapshot, current)
    # An owner that was not listed may well exist, in another group.
    if not snapshot.whole_cluster:
        return []
    return [group.name for group in _named_for(record, obj.name)]


def _parent(snapshot: Snapshot, obj: KubeObject) -> KubeObject | None:
    for owner in filter(None, map(snapshot.resolve, obj.owners)):
        if owner.kind != kinds.CLUSTER:
            return owner
    if obj.kind == kinds.OS_SERVER:
        return snapshot.named(kinds.OS_MACHINE, obj.name)
    return None


def is_named_for(record: ClusterRecord, group: GroupRecord, name: str) -> bool:
    """Say whether a name starts with this group's prefix.

    It does not count if another group's prefix fits better. A tie counts for
    both groups.
    """
    own = _fit(record, group, name)
    return own > 0 and all(own >= _fit(record, g, name) for g in record.groups)


def _named_for(record: ClusterRecord, name: str) -> list[GroupRecord]:
    return [g for g in record.groups if is_named_for(record, g, name)]


def _fit(record: ClusterRecord, group: GroupRecord, name: str) -> int:
    prefix = f"{record.stack}-{group.name}-"[:_LONGEST_PREFIX]
    return len(prefix) if name.startswith(prefix) else 0


def server_group_names(
    record: ClusterRecord, group: GroupRecord | None
) -> dict[str, set[str]]:
    """Return the server groups' names, each with its possible projects.

    Upstream uses the caller's project, which Magnum stores on a new group.
    """
    if record.stack is None:
        return {}
    names = {} if group else {record.stack: {record.project_id}}
    for each in [group] if group else record.groups:
        projects = {record.project_id, each.project_id} - {""}
        names[record.server_group_name(each)] = projects
    return names


def server_groups(
    snapshot: Snapshot, record: ClusterRecord, group: GroupRecord | None
) -> list[cloud.ServerGroup]:
    names = server_group_names(record, group)
    recorded = snapshot.topology.server_group_ids.values()
    return [
        found
        for found in snapshot.cloud.all(cloud.ServerGroup)
        if found.name in names
        and (found.project_id in names[found.name] or found.id in recorded)
    ]


def servers(
    snapshot: Snapshot, record: ClusterRecord, group: GroupRecord | None
) -> list[cloud.Server]:
    """Return a group's or the cluster's servers, by name or server group.

    Such a match only holds a deletion up. It does not prove whose a server is.
    """
    if record.stack is None or not snapshot.policy.verify_servers:
        return []
    members = {
        member
        for server_group in server_groups(snapshot, record, group)
        for member in server_group.member_ids
    }

    def matches(server: cloud.Server) -> bool:
        if server.id in members or not server.name:
            return True
        if group is None:
            return server.name.startswith(f"{record.stack}-")
        return is_named_for(record, group, server.name)

    return [
        server
        for server in snapshot.cloud.all(cloud.Server)
        if server.project_id in (record.project_id, "") and matches(server)
    ]


def unclaimed(
    snapshot: Snapshot, found: list[cloud.Server]
) -> tuple[cloud.Server, ...]:
    """Return those of the servers for which no object accounts."""
    if not snapshot.whole_cluster:
        return ()
    recorded, unbound = snapshot.derived(_claims)
    return tuple(
        s for s in found if s.id not in recorded and s.name not in unbound
    )


def _claims(snapshot: Snapshot) -> tuple[set[str], set[str]]:
    """Return the IDs, and the names, by which objects claim servers."""
    recorded = {obj.server_id for obj in snapshot.objects}
    # Until a server is active, only its name ties it to its object.
    unbound = {
        obj.name
        for obj in snapshot.seen(kinds.OS_MACHINE, kinds.OS_SERVER)
        if not obj.server_id
    }
    return recorded, unbound
