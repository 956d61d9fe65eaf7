"""Resizing a node group whose size is its autoscaler's."""

from magnum_cluster_api_fix.decide.whose import members
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.refusals import Refusal


def is_autoscaled(snapshot: Snapshot, group: GroupRecord) -> bool:
    return not group.is_master and group.name in snapshot.topology.ranges


def present_size(snapshot: Snapshot, group: GroupRecord) -> int:
    sets = _objects(snapshot, group, kinds.DEPLOYMENT)
    return max((each.replicas or 0 for each in sets), default=0)


def size_for_a_plain_count(
    snapshot: Snapshot, group: GroupRecord, count: int, *, was_open: bool
) -> int:
    """Return the size that a count gives the group, if no node is named.

    Terraform sends its configured count at every apply, so such a count
    removes no node. It can take back the machines of an open operation that
    have not become nodes.
    """
    present = present_size(snapshot, group)
    if count >= present:
        return count
    if not was_open:
        return present
    nodes = sum(
        bool(machine.node) and not machine.terminating
        for machine in _objects(snapshot, group, kinds.MACHINE)
    )
    least, most = snapshot.topology.ranges[group.name]
    wanted = max(count, nodes, least)
    return min(wanted, present) if wanted <= most else present


def why_not(
    snapshot: Snapshot, group: GroupRecord, count: int
) -> Refusal | None:
    """Say why the group cannot be scaled to this count."""
    least, most = snapshot.topology.ranges[group.name]
    if least <= count <= most or count == present_size(snapshot, group):
        return None
    end = "min" if count < least else "max"
    return Refusal(
        catalog.OPERATION_FAILED,
        f"The autoscaler keeps it at {least} to {most} nodes.",
        "Use a count in that range, or change the range with `openstack coe "
        f"nodegroup update {snapshot.names.uuid} {group.uuid} --{end}-nodes "
        f"{count}`",
        f"An older client takes `replace {end}_node_count={count}` in place "
        "of that flag.",
    )


def left_to_the_autoscaler(group: GroupRecord, count: int, kept: int) -> str:
    """Return the remark for a count that has removed no node."""
    return text.one_sentence(
        "The autoscaler decides when the nodes of node group "
        f"{text.names([group.name])} go, so the count {count} has left it at "
        f"{kept}. To remove nodes yourself, resize with `--nodes-to-remove` "
        "and their servers' IDs"
    )


def resize(
    group: GroupRecord, count: int, snapshot: Snapshot, history: History
) -> Plan:
    """Plan to scale a group as its autoscaler does."""
    step = Step(Stage.REQUEST, Task.RESIZE, str(group), "It was requested.")
    if snapshot.failures:
        return Plan((step.refused("Magnum cannot read the node group."),))
    todo = tuple(
        actions.Scale(obj, count)
        for obj in _objects(snapshot, group, kinds.DEPLOYMENT)
        if obj.replicas != count
    )
    return Plan((step.but(actions=todo, owner=group.uuid),))


def _objects(
    snapshot: Snapshot, group: GroupRecord, kind: kinds.Kind
) -> list[KubeObject]:
    if snapshot.record is None:
        return []
    found = members.objects(snapshot, snapshot.record, group)
    return [obj for obj in found if obj.kind == kind]
