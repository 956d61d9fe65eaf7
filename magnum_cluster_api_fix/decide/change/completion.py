"""The proof that a create, resize or upgrade is complete."""

from magnum_cluster_api_fix.decide.change import api
from magnum_cluster_api_fix.decide.change import own
from magnum_cluster_api_fix.decide.change import progress
from magnum_cluster_api_fix.decide.change import rollout
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.work import QUIET_AFTER
from magnum_cluster_api_fix.model.work import Operation


def is_complete(change: Change) -> bool:
    """Say whether its own machines are ready, and those it removes are gone.

    The cluster's own change is what is left once its groups are complete.
    """
    snapshot, group = change.snapshot, change.group
    if change.failures or not (snapshot.cluster and snapshot.cluster_is_live):
        return False
    if group is None:
        return api.is_up(snapshot)
    sets = change.of_kind(rollout.set_kind(group))
    return (
        change.has_its_machines
        and _has_arrived(change, group)
        and _was_seen(change, snapshot.cluster)
        and not (change.was_refused or _has_left_a_machine(change))
        and len(sets) == 1
        and _agrees(change, sets[0])
    )


def _has_arrived(change: Change, group: GroupRecord) -> bool:
    """Say whether the Cluster has got the request.

    Magnum saves a node count before the request gets the lock.
    """
    snapshot = change.snapshot
    if not (group.is_master or group.name in snapshot.topology.entries):
        return False
    if (replicas := rollout.replicas(snapshot, group)) is not None:
        return replicas == group.node_count
    if change.operation is not Operation.RESIZE or not group.changing:
        return True
    # The autoscaler may have lowered the size again, at any time.
    before = progress.stored(change)
    largest = max(change.wanted, before.wanted if before else 0)
    waited = snapshot.now - (change.since or snapshot.now)
    return largest >= group.node_count or waited >= QUIET_AFTER


def _was_seen(change: Change, cluster: KubeObject) -> bool:
    """Say whether the topology controller has acted on the Cluster."""
    if cluster.is_behind:
        return False
    known = change.progress
    if cluster.facts.topology_error is None or known is None:
        return True
    # After an error, only a machine that came or went shows that.
    has_new_machine = len(own.older(change, known.began)) < change.wanted
    return has_new_machine or known.moved_at > known.began


def _has_left_a_machine(change: Change) -> bool:
    """Say whether an OpenStackMachine that this change deleted is left.

    One that was stuck before the request is no part of the change.
    """
    return any(
        obj.deleted_at and change.since and obj.deleted_at >= change.since
        for obj in change.terminating(kinds.OS_MACHINE)
        if change.answers_for(obj)
    )


def _agrees(change: Change, maker: KubeObject) -> bool:
    """Say whether the set that makes the machines has nothing more to do."""
    if maker.kind == kinds.CONTROL_PLANE and _has_unchecked(change, maker):
        return False
    return (
        maker.replicas == change.wanted
        and maker.version in ("", change.snapshot.topology.version)
        and not (maker.is_behind or maker.terminating)
    )


def _has_unchecked(change: Change, plane: KubeObject) -> bool:
    """Say whether the control plane has yet to call a new master ready."""
    is_unreported = any(m.facts.member_ready is None for m in change.ready)
    ready = plane.ready_replicas
    return is_unreported and ready is not None and ready < len(change.ready)
