"""Replacing stuck machines because the tenant or the operator has asked."""

from collections.abc import Iterator
import dataclasses

from magnum_cluster_api_fix.decide.change import progress
from magnum_cluster_api_fix.decide.change import refused
from magnum_cluster_api_fix.decide.change import rollout
from magnum_cluster_api_fix.decide.change import unjoined
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.change import is_ready
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.tries import Request
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import Operation


def _stuck(change: Change) -> list[KubeObject]:
    """Return the machines that only a replacement gets past."""
    if refused.lacks_credential(change.snapshot):
        return []
    return refused.among(change, change.pending) + unjoined.of(change)


def _replace(change: Change, machine: KubeObject) -> Step:
    if machine.provider_id:
        return unjoined.replace(change, machine)
    return refused.replace(change, machine)


def _mark_sick_master(change: Change) -> Iterator[Step]:
    """Yield the mark for an outdated master whose Node is not ready.

    The control plane would remove the oldest master instead, and can wait for
    ever for this one first. Among several sick ones, it chooses better.
    """
    sick = [each for each in unjoined.masters(change) if not is_ready(each)]
    if len(sick) != 1 or not unjoined.has_a_master_too_many(change):
        return
    (master,) = sick
    is_outdated = change.is_outdated(master)
    if master.node and is_outdated and unjoined.is_late(change, master):
        yield unjoined.mark(change, master)


def by_the_operator(verdict: Verdict) -> Iterator[Step]:
    """Yield the steps of ``repair --retry``."""
    change = verdict.work
    if isinstance(change, Change) and not progress.is_stopped(verdict):
        yield from (_replace(change, machine) for machine in _stuck(change))
        yield from _mark_sick_master(change)


def by_a_request(
    group_uuid: str | None, snapshot: Snapshot, history: History
) -> Plan:
    """Plan what follows a resize of a node group or, with None, an upgrade."""
    record = snapshot.record
    if not (record and snapshot.cluster_read and snapshot.cluster_is_live):
        return Plan()
    steps: list[Step] = []
    for group in record.groups:
        change = rollout.of(snapshot, record, group)
        if change and _is_asked_again(change, group, group_uuid):
            found = [_replace(change, each) for each in _to_replace(change)]
            found += _mark_sick_master(change)
            steps += (step.but(owner=group.uuid) for step in found)
    return Plan(tuple(steps))


def _is_asked_again(
    change: Change, group: GroupRecord, named: str | None
) -> bool:
    """Say whether a request repeats or corrects a group's last one."""
    snapshot = change.snapshot
    # Magnum may have no request for the masters, and all waits for the first.
    if group.is_master and unjoined.never_started(snapshot):
        return True
    if named not in (None, group.uuid):
        return False
    is_growing = len(change.machines) < change.wanted
    return group.uuid in snapshot.progress or not is_growing


def _to_replace(change: Change) -> list[KubeObject]:
    """Return the stuck machines that a request replaces at once.

    The controllers have yet to see the request. So an outdated machine would
    come back as it is, and is left to ``after_a_correction``.
    """
    stuck = [m for m in _stuck(change) if not change.is_outdated(m)]
    current = [m for m in change.machines if not change.is_outdated(m)]
    surplus = len(current) - change.wanted
    if change.has_control_plane or surplus <= 0:
        return stuck
    # A smaller group loses the stuck machines first. One that is deleted would
    # also go in place of a node that the tenant has named.
    has_named = any(kinds.DELETE_FIRST in m.annotations for m in current)
    return [] if has_named or surplus >= len(stuck) else stuck


def corrected(change: Change) -> list[KubeObject]:
    """Return the stuck masters whose image a recent upgrade has replaced."""
    snapshot, known, group = change.snapshot, change.progress, change.group
    if not (known and group and group.is_master and group.is_open):
        return []
    if snapshot.now - known.began > snapshot.policy.resume_window:
        return []
    image = snapshot.topology.images.get(kinds.CONTROL_PLANE_ENTRY)
    return [
        master
        for master in _stuck(change)
        for obj in change.below(master)[:1]
        if image and obj.image not in ("", image)
        # Otherwise the control plane still has the old image.
        if master.facts.up_to_date is not True
    ]


def reads(change: Change) -> Iterator[Api]:
    """Yield the reads of the cloud that ``after_a_correction`` needs."""
    masters = corrected(change)
    if masters and unjoined.never_started(change.snapshot):
        yield from refused.proof_reads(change, masters)


def after_a_correction(verdict: Verdict) -> Iterator[Step]:
    """Yield the poll's step for a master that blocks a corrected upgrade."""
    change = verdict.work
    if not isinstance(change, Change) or progress.is_stopped(verdict):
        return
    is_first = unjoined.never_started(change.snapshot)
    for master in corrected(change):
        if is_first or master.provider_id:
            step = _replace(change, master)
        else:
            step = unjoined.mark(change, master)
        if step.actions:
            yield step


def with_request(verdict: Verdict) -> Verdict:
    """Add to a verdict which request would replace its stuck machines."""
    change = verdict.work
    if not isinstance(change, Change) or progress.is_stopped(verdict):
        return verdict
    requests = (_request_for(change, machine) for machine in _stuck(change))
    request = next(filter(None, requests), None)
    if request is None:
        return verdict
    return dataclasses.replace(verdict, work=change.but(request=request))


def _request_for(change: Change, machine: KubeObject) -> Request | None:
    snapshot = change.snapshot
    if change.group is None:
        return None
    if unjoined.is_master(machine) and unjoined.never_started(snapshot):
        return Request.ANY_RESIZE
    if machine.provider_id and not unjoined.lacks_its_node(snapshot, machine):
        return None
    if not unjoined.is_master(machine):
        return Request.RESIZE
    if unjoined.has_a_master_too_many(change):
        if kinds.DELETE_FIRST in machine.annotations:
            return None
        if change.operation is Operation.UPGRADE:
            return Request.UPGRADE
    elif machine.provider_id:
        has_others = len(unjoined.masters(change)) > 1
        return Request.FEWER_MASTERS if has_others else None
    return Request.RESIZE if snapshot.policy.can_resize_masters else None
