"""The machines that booted and never had a Node, and how one is replaced."""

from magnum_cluster_api_fix.decide.change import refused
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.change import BOOT_TIME
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.snapshot import Snapshot


def is_master(machine: KubeObject) -> bool:
    return kinds.CONTROL_PLANE_LABEL in machine.labels


def masters(change: Change) -> list[KubeObject]:
    return list(filter(is_master, change.machines))


def is_late(change: Change, machine: KubeObject) -> bool:
    """Say whether a machine's server booted over one boot time ago."""
    booted_at = change.booted_at(machine)
    if not (machine.provider_id and booted_at):
        return False
    return change.snapshot.now - booted_at >= BOOT_TIME


def of(change: Change) -> list[KubeObject]:
    """Return the change's Machines whose Node is overdue.

    Cluster API removes an outdated worker by itself, but no such master.
    """
    return [
        machine
        for machine in sorted(change.pending, key=str)
        if not machine.node
        and is_late(change, machine)
        and (is_master(machine) or not change.is_outdated(machine))
    ]


def never_started(snapshot: Snapshot) -> bool:
    """Say whether the cluster has never had a working API.

    A restore loses every status, so the record and the other Machines must
    agree with the Cluster.
    """
    cluster, record = snapshot.cluster, snapshot.record
    if not (cluster and record and kinds.MACHINE in snapshot.kinds_read):
        return False
    return (
        cluster.facts.control_plane_initialized is False
        and not record.has_address
        and snapshot.derived(_count_booted) <= 1
    )


def _count_booted(snapshot: Snapshot) -> int:
    return sum(bool(m.provider_id) for m in snapshot.seen(kinds.MACHINE))


def lacks_its_node(snapshot: Snapshot, machine: KubeObject) -> bool:
    """Say whether Cluster API can look for a Node, and finds none."""
    cluster = snapshot.cluster
    if cluster is None or not machine.facts.node_absent:
        return False
    if cluster.new_style:
        return not cluster.facts.api_unreachable
    # Before 1.9 it has no probe. It then counts no ready master.
    return any(o.ready_replicas for o in snapshot.seen(kinds.CONTROL_PLANE))


def has_a_master_too_many(change: Change) -> bool:
    """Say whether the control plane's next step is to remove a master."""
    wanted = change.snapshot.topology.replicas.get(kinds.CONTROL_PLANE_ENTRY)
    return wanted is not None and len(masters(change)) > wanted


def replace(change: Change, machine: KubeObject) -> Step:
    """Return the step that replaces such a machine, or its refusal."""
    snapshot = change.snapshot
    why = "Its server has had its time to boot, and it has never had a Node."
    step = Step(Stage.RETRY, Task.RETRY, str(machine), why)
    if refusal := refused.why_not_now(change, machine):
        return step.refused(refusal)
    is_first = is_master(machine) and never_started(snapshot)
    if not (is_first or lacks_its_node(snapshot, machine)):
        return step.refused(
            "Cluster API cannot ask the cluster's API whether it has a Node."
        )
    if is_master(machine) and not is_first:
        return mark(change, machine)
    if not refused.nova_is_read(snapshot):
        return step.refused("Nova does not show whether its server is locked.")
    for obj in (machine, *change.below(machine)):
        if any(server.locked for server in change.servers_of(obj)):
            return step.refused("Its server is locked.")
    return step.but(actions=(actions.ReplaceMachine(machine),))


def mark(change: Change, master: KubeObject) -> Step:
    """Return the step that has the control plane remove a master first.

    It may be a member of etcd, so only the control plane may delete it.
    """
    why = "It is not ready, and the control plane has one master too many."
    step = Step(Stage.RETRY, Task.RETRY, str(master), why)
    if refusal := refused.why_not_now(change, master):
        return step.refused(refusal)
    if not has_a_master_too_many(change):
        return step.refused(
            "It may be a member of etcd, and the control plane removes a "
            "master only if it has too many. Resize the masters to a smaller "
            "count first."
        )
    if kinds.DELETE_FIRST in master.annotations:
        return step.waiting("The control plane removes it once that is safe.")
    return step.but(actions=(actions.MarkForRemoval(master),))
