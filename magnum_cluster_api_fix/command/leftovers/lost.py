"""The servers and Machines that a living cluster has lost track of."""

from magnum_cluster_api_fix.decide.whose import members
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.cloud import Evidence
from magnum_cluster_api_fix.model.leftovers import Claim
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot


def is_lost(snapshot: Snapshot, record: ClusterRecord, claim: Claim) -> bool:
    """Say whether no operation of Magnum's will show or remove a thing."""
    thing = claim.thing
    if isinstance(thing, KubeObject):
        name = thing.labels.get(kinds.GROUP_LABEL)
        return (
            thing.kind == kinds.MACHINE
            and thing.terminating
            and name not in (None, *(group.name for group in record.groups))
            and not record.deleting
        )
    if not (
        isinstance(thing, cloud.Server)
        and thing.project_id == record.project_id
        and _is_managed_here(snapshot, record)
        and object_of(snapshot, thing) is None
    ):
        return False
    # A new group may have the name of the one that left this server.
    return all(
        claim.evidence is not Evidence.NAME
        and not (group.deleting or group.delete_failed)
        for group in groups_of(snapshot, record, thing)
    )


def _is_managed_here(snapshot: Snapshot, record: ClusterRecord) -> bool:
    """Say whether this management cluster has all of a cluster's objects.

    A cluster that was or is being moved has its objects elsewhere.
    """
    cluster = snapshot.named(kinds.CLUSTER, record.stack or "")
    return bool(
        snapshot.kinds_read >= set(kinds.TREE)
        and cluster
        and cluster.labels.get(kinds.UUID_LABEL, record.uuid) == record.uuid
        and not (cluster.terminating or cluster.paused or record.deleting)
    )


def object_of(snapshot: Snapshot, server: cloud.Server) -> KubeObject | None:
    """Return an object that records the server's ID, or has its name."""
    found = snapshot.derived(_by_server)
    return found.get(server.id) or found.get(server.name)


def _by_server(snapshot: Snapshot) -> dict[str, KubeObject]:
    return {
        key: obj
        for obj in reversed(snapshot.objects)
        for key in (
            obj.server_id,
            obj.name if tree.is_machine(obj) else "",
            # An older OpenStackCluster records its bastion.
            *obj.infrastructure.made_ids,
        )
        if key
    }


def groups_of(
    snapshot: Snapshot, record: ClusterRecord, server: cloud.Server
) -> list[GroupRecord]:
    """Return the groups that a server may be in, by name or server group."""
    holders = snapshot.cloud.matching(
        Api.SERVER_GROUPS, "member_ids", server.id
    )
    maker = server.name.rpartition("-")[0]
    is_master = snapshot.named(kinds.CONTROL_PLANE, maker) or (
        server.name.startswith(f"{record.stack}-control-plane-")
    )
    return [
        group
        for group in record.groups
        if (group.is_master and is_master)
        or members.is_named_for(record, group, server.name)
        or any(
            each.name == record.server_group_name(group) for each in holders
        )
    ]
