"""Creates and upgrades that meet a deletion."""

from collections.abc import Iterable
from collections.abc import Iterator
import dataclasses

from magnum_cluster_api_fix.decide import status
from magnum_cluster_api_fix.decide.deletion import phases
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import OnFailure
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot


def groups_to_upgrade(snapshot: Snapshot, record: ClusterRecord) -> set[str]:
    """Return the UUIDs of the groups that an upgrade has to keep."""

    def stays(group: GroupRecord) -> bool:
        if group.stamped_at:
            return False
        if not snapshot.cluster_read or snapshot.cluster is None:
            return not (group.deleting or group.delete_failed)
        return group.is_master or group.name in snapshot.topology.entries

    return {group.uuid for group in record.groups if stays(group)}


def keep_deleting(uuid: str, record: ClusterRecord) -> Iterator[Step]:
    """Give a stamped group back the status that Magnum's handler took."""
    group = record.group(uuid)
    if group and group.stamped_at:
        deleting, why = (
            records.DELETE_IN_PROGRESS,
            "Its stamp outranks its status.",
        )
        yield from status.write(
            group, deleting, group.reason, why, Stage.PICK_UP
        )


def reopen(record: ClusterRecord) -> Iterator[Step]:
    """Put back in progress a cluster that a poll has settled too early."""
    if not record.in_progress:
        updating, why = (
            records.UPDATE_IN_PROGRESS,
            "A change is about to begin.",
        )
        yield from status.write(record, updating, None, why, Stage.PICK_UP)


# In the functions below, ``before`` holds the records as the change found
# them, and ``snapshot`` holds everything as it is now.


def add_ons(
    before: ClusterRecord, snapshot: Snapshot, history: History
) -> Plan:
    """Delete what a create made after the cluster's deletion cleaned up."""
    if snapshot.record is not None and not snapshot.record.deleting:
        return Plan()
    names = snapshot.own_names
    if not snapshot.cluster_read:
        names = dataclasses.replace(names, stack="")
    return _undo(before, phases.add_ons(names))


def objects(
    before: ClusterRecord, snapshot: Snapshot, history: History
) -> Plan:
    """Delete what a change made for records that went while it ran."""
    if not snapshot.cluster_read:
        return Plan()
    cluster, now = snapshot.cluster, snapshot.record
    if cluster is None or cluster.labels.get(kinds.UUID_LABEL) != before.uuid:
        return Plan()
    if now is None:
        return _undo(before, [actions.DeleteCluster(cluster)])
    gone = {g.name for g in before.groups} - {g.name for g in now.groups}
    return _undo(
        before,
        (
            actions.RemoveTopologyEntry(cluster, name)
            for name in snapshot.topology.entries
            if name in gone
        ),
    )


def _undo(record: ClusterRecord, todo: Iterable[Action]) -> Plan:
    why = "A deletion overtook the change that made these."
    step = Step(Stage.CLEAN_UP, Task.CLEAN_UP, str(record), why, tuple(todo))
    return Plan((step.but(on_failure=OnFailure.SKIP),))
