"""Resizing a node group whose size is its autoscaler's."""

from magnum_cluster_api_fix.decide.change import unjoined
from magnum_cluster_api_fix.decide.whose import members
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.change import is_ready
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
    nodes = [
        machine
        for machine in _objects(snapshot, group, kinds.MACHINE)
        if not machine.terminating and _may_be_a_node(snapshot, machine)
    ]
    if not (was_open and all(_goes_last(snapshot, each) for each in nodes)):
        return present
    least, most = snapshot.topology.ranges[group.name]
    wanted = max(count, len(nodes), least)
    return min(wanted, present) if wanted <= most else present


def _may_be_a_node(snapshot: Snapshot, machine: KubeObject) -> bool:
    if machine.node:
        return True
    # After a restore, or while its API is unreachable, no Node is shown.
    has_booted = bool(machine.provider_id)
    return has_booted and not unjoined.lacks_its_node(snapshot, machine)


def _goes_last(snapshot: Snapshot, machine: KubeObject) -> bool:
    """Say whether a scale-down takes every machine without a Node first.

    Cluster API chooses at random among those and the unhealthy nodes. In a
    rollout it shrinks the old machines too.
    """
    facts = machine.facts
    return is_ready(machine) and not (
        facts.node_error
        or facts.failed_health_check
        or kinds.DELETE_FIRST in machine.annotations
        or Change(snapshot).is_outdated(machine)
    )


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
    if not all(map(snapshot.excuses, snapshot.failures)):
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
