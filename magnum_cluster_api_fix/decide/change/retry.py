"""Replacing machines that never ran, which the provider has given up on."""

from collections.abc import Iterator
import dataclasses
import datetime

from magnum_cluster_api_fix.decide.change import progress
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Service
from magnum_cluster_api_fix.model.change import BOOT_TIME
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.cloud import Quota
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import complaints

# The pauses before the first tries, and before each later one.
_PAUSES = tuple(datetime.timedelta(minutes=each) for each in (2, 4, 8))
_GIVE_UP_AFTER = datetime.timedelta(days=1)
# While each try fails, a few machines show that as well as all.
_MACHINES_IN_LATER_TRIES = 10


def refused(verdict: Verdict) -> list[KubeObject]:
    """Return the machines for which a new try may succeed."""
    change, snapshot = verdict.work, verdict.work.snapshot
    # Without a credential, the provider could not delete them either.
    if not isinstance(change, Change) or (
        progress.is_stopped(verdict)
        or snapshot.secret_missing
        or snapshot.cloud.credential_refused
        or snapshot.cloud.project_gone
    ):
        return []
    blamed = {
        obj.key
        for blocker in verdict.blockers
        if blocker.cause.retryable
        for obj in blocker.objects
    }
    return [
        machine
        for machine in sorted(change.pending, key=str)
        if not (machine.node or machine.provider_id)
        and any(obj.key in blamed for obj in change.below(machine))
    ]


def is_due(work: Work) -> bool:
    """Say whether the stored time of the next try has come."""
    if not (isinstance(work, Change) and work.progress):
        return False
    stored = work.snapshot.progress.get(work.uuid)
    return bool(
        stored
        and stored.retry_at
        and stored.retry_until
        and stored.retry_at <= work.snapshot.now <= stored.retry_until
        # Otherwise it has moved, or was asked for again.
        and work.progress.retry_until == stored.retry_until
    )


def reads(change: Change) -> Iterator[Api]:
    """Yield the reads that show a try to be safe, and worth making."""
    said = (
        complaints.about_creating(change, obj) for obj in change.unprovided
    )
    for service in {each.service for each in said if each and each.requested}:
        yield Api.LIMITS if service is Service.NOVA else Api.QUOTAS
    yield from (Api.SERVERS, Api.COMPUTE_SERVICES)
    if any(_has_room(change, machine) for machine in change.pending):
        yield Api.VOLUMES


def with_next_try(verdict: Verdict) -> Verdict:
    """Add to a verdict whether, and when, its machines are replaced."""
    change = verdict.work
    if not (isinstance(change, Change) and refused(verdict)):
        return verdict
    known, now = change.progress, change.snapshot.now.replace(microsecond=0)
    if known and change.record and change.record.is_open:
        if known.retry_until is None:
            until = now + _GIVE_UP_AFTER
            known = known.but(retry_at=now + _PAUSES[0], retry_until=until)
        elif known.retry_at and known.retry_at <= now:
            tries = known.tries + 1
            then = now + _PAUSES[min(tries, len(_PAUSES) - 1)]
            is_over = then > known.retry_until
            known = known.but(tries=tries, retry_at=None if is_over else then)
    change = change.but(progress=known, is_refused=True)
    return dataclasses.replace(verdict, work=change)


def steps(verdict: Verdict) -> Iterator[Step]:
    """Yield the conductor's try, unless the quota shows that it would fail."""
    change = verdict.work
    if not (isinstance(change, Change) and change.progress):
        return
    machines = [m for m in refused(verdict) if _has_room(change, m)]
    if change.progress.tries > 1:
        del machines[_MACHINES_IN_LATER_TRIES:]
    for machine in machines:
        step = replace(change, machine)
        if step.actions:
            yield step


def replace(change: Change, machine: KubeObject) -> Step:
    """Return the step that replaces a refused machine, or its refusal."""
    why = "It has never had a Node, or a server that booted."
    step = Step(Stage.RETRY, Task.RETRY, str(machine), why)
    snapshot, view = change.snapshot, change.snapshot.cloud
    if snapshot.failures or change.paused_objects or change.moving_objects:
        return step.refused("The cluster is paused, or cannot be read.")
    if not (machine.owners and snapshot.cluster_is_live):
        return step.refused("Nothing would make a new machine.")
    if not (
        view.knows(Api.SERVERS, Api.COMPUTE_SERVICES) and view.sees_project
    ):
        return step.refused("Nova does not show that it never ran.")
    for obj in (machine, *change.below(machine)):
        if obj.has_volumes and not view.knows(Api.VOLUMES):
            return step.refused(
                "Cinder does not show the state of its volume."
            )
        for server in change.servers_of(obj):
            if server.status != "ERROR" or server.has_booted or server.locked:
                return step.refused("Its server may have run, or is locked.")
        if _is_getting_a_volume(change, obj):
            return step.waiting("Cinder is making its volume.")
    return step.but(actions=(actions.ReplaceMachine(machine),))


def _is_getting_a_volume(change: Change, obj: KubeObject) -> bool:
    """Say whether a machine's boot volume is being made, or is new.

    That shows that the provider has got further since it last complained.
    """
    complaint = complaints.about_creating(change, obj)
    snapshot = change.snapshot
    for volume in snapshot.cloud.matching(Api.VOLUMES, "machine", obj.name):
        if volume.is_being_filled:
            return True
        made_at = volume.created_at
        if made_at is None or snapshot.now - made_at > BOOT_TIME:
            continue
        is_newer = complaint and complaint.at and complaint.at < made_at
        if is_newer and volume.status in ("creating", "available"):
            return True
    return False


def _has_room(change: Change, machine: KubeObject) -> bool:
    """Say whether the quotas that refused a machine may now have room."""
    quotas = {each.id: each for each in change.snapshot.cloud.all(Quota)}
    for obj in change.below(machine):
        complaint = complaints.about_creating(change, obj)
        if complaint is None:
            continue
        for name, amount in complaint.requested.items():
            quota = quotas.get(name)
            if quota and 0 <= quota.limit < quota.used + amount:
                return False
    return True
