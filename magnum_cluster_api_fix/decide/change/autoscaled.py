"""Resizing a node group whose size is its autoscaler's."""

from magnum_cluster_api_fix.decide.whose import members
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot


def resize(group: GroupRecord, snapshot: Snapshot, history: History) -> Plan:
    """Plan to scale a group as its autoscaler does, within its range."""
    record, count = snapshot.record, group.node_count
    step = Step(Stage.REQUEST, Task.RESIZE, str(group), "It was requested.")
    if snapshot.failures:
        why = "Magnum cannot read the node group. Try again."
        return Plan((step.refused(why),))
    if record is None or group.name not in snapshot.topology.ranges:
        return Plan()
    least, most = snapshot.topology.ranges[group.name]
    if not least <= count <= most:
        end = "min" if count < least else "max"
        why = (
            f"The autoscaler keeps this node group at {least} to {most} "
            "nodes, so nothing was changed. Change its range with `openstack "
            f"coe nodegroup update {record.uuid} {group.uuid} --{end}-nodes "
            f"{count}`, and then resize it again. An older client takes "
            f"`replace {end}_node_count={count}` in place of that flag."
        )
        return Plan((step.refused(why),))
    todo = tuple(
        actions.Scale(obj, count)
        for obj in members.objects(snapshot, record, group)
        if obj.kind == kinds.DEPLOYMENT and obj.replicas != count
    )
    return Plan((step.but(actions=todo, owner=group.uuid),))
