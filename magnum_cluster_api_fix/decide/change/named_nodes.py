"""The nodes that a resize names for removal.

Upstream marks them too, but raises if any machine of the group has no server.
"""

from collections.abc import Collection

from magnum_cluster_api_fix.decide.change import rollout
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


def machines(
    snapshot: Snapshot, group: GroupRecord, server_ids: Collection[str]
) -> dict[str, KubeObject]:
    """Return the group's Machines that have these servers, by server ID."""
    # The control plane chooses which master goes.
    if snapshot.record is None or group.is_master:
        return {}
    return {
        obj.server_id: obj
        for obj in members.objects(snapshot, snapshot.record, group)
        if obj.kind == kinds.MACHINE
        and obj.server_id
        and obj.server_id in server_ids
    }


def mark(
    group: GroupRecord,
    server_ids: Collection[str],
    snapshot: Snapshot,
    history: History,
) -> Plan:
    """Plan to mark those Machines, so that a scale-down takes them first."""
    step = Step(Stage.REQUEST, Task.RESIZE, str(group), "It was named.")
    if not all(map(snapshot.excuses, snapshot.failures)):
        return Plan((step.refused("Magnum cannot read the node group."),))
    todo = tuple(
        actions.MarkNamedNode(machine, server_id)
        for server_id, machine in machines(snapshot, group, server_ids).items()
    )
    return Plan((step.but(actions=todo, owner=group.uuid),))


def unmark(
    group: GroupRecord,
    server_ids: Collection[str],
    snapshot: Snapshot,
    history: History,
) -> Plan:
    """Plan to take back the marks of a resize that was refused.

    A later scale-down would remove those nodes, whichever it names.
    """
    record = snapshot.record
    if not (record and all(map(snapshot.excuses, snapshot.failures))):
        return Plan()
    change = rollout.of(snapshot, record, group)
    # The group shrinks all the same, and would lose other nodes.
    if change is None or len(change.machines) > change.wanted:
        return Plan()
    todo = tuple(
        actions.UnmarkNamedNode(machine)
        for machine in machines(snapshot, group, server_ids).values()
        if kinds.DELETE_FIRST in machine.annotations
    )
    why = "The resize that named it was refused."
    step = Step(Stage.REQUEST, Task.RESIZE, str(group), why)
    return Plan((step.but(actions=todo, owner=group.uuid),))
