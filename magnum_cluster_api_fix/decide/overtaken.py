"""Creates and upgrades that meet a deletion."""

from magnum_cluster_api_fix.decide import clean_up
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot


def groups_to_upgrade(snapshot: Snapshot, record: ClusterRecord) -> set[str]:
    """The UUIDs of those that the topology should still have afterwards."""

    def stays(group: GroupRecord) -> bool:
        if group.stamped_at:
            return False
        if snapshot.cluster is None:
            return not (group.deleting or group.delete_failed)
        return group.is_master or group.name in snapshot.topology.entries

    return {group.uuid for group in record.groups if stays(group)}


# Each of these gets the records as a create found them, and as they are now.


def add_ons(
    snapshot: Snapshot, before: ClusterRecord, now: ClusterRecord | None
) -> list[Action]:
    """What a cluster's create made after its deletion had cleaned up."""
    if now is not None and not now.deleting:
        return []
    is_own = snapshot.cluster_read and not snapshot.name_taken
    return [*clean_up.add_ons(before.uuid, before.stack if is_own else None)]


def objects(
    snapshot: Snapshot, before: ClusterRecord, now: ClusterRecord | None
) -> list[Action]:
    """What a change made for records that were destroyed while it ran."""
    cluster = snapshot.cluster
    if cluster is None or cluster.labels.get(kinds.UUID_LABEL) != before.uuid:
        return []
    if now is None:
        return [actions.DeleteObject(cluster)]
    gone = {g.name for g in before.groups} - {g.name for g in now.groups}
    return [
        actions.RemoveTopologyEntry(cluster, name)
        for name in snapshot.topology.entries
        if name in gone
    ]
