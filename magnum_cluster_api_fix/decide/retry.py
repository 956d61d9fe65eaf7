"""Replacing machines that never ran, which the provider has given up on."""

from collections.abc import Iterator
import dataclasses
import datetime

from magnum_cluster_api_fix.decide import progress
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import proofs
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Service
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.cloud import Quota
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.permissions import need
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.verdict import Verdict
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


def is_due(change: Change) -> bool:
    """Say whether the stored time of the next try has come."""
    stored, now = (
        change.snapshot.progress.get(change.uuid),
        change.snapshot.now,
    )
    return bool(
        stored
        and stored.retry_at
        and stored.retry_until
        and stored.retry_at <= now <= stored.retry_until
        # Otherwise it has moved, or was asked for again.
        and change.progress
        and change.progress.retry_until == stored.retry_until
    )


def reads(change: Change) -> Iterator[Api]:
    """Yield the reads that show a try to be safe, and worth making."""
    said = (
        complaints.about_creating(change, obj) for obj in change.unprovided
    )
    for service in {each.service for each in said if each and each.requested}:
        yield Api.LIMITS if service is Service.NOVA else Api.QUOTAS
    yield from (Api.SERVERS, Api.COMPUTE_SERVICES)


def with_next_try(verdict: Verdict) -> Verdict:
    """Add whether machines are to be replaced, and when that is next."""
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


def when_due(verdict: Verdict) -> Iterator[Step]:
    """Yield the conductor's try, unless the quota shows that it would fail."""
    change = verdict.work
    if isinstance(change, Change) and is_due(change):
        machines = [m for m in refused(verdict) if _has_room(change, m)]
        if change.snapshot.progress[change.uuid].tries:
            del machines[_MACHINES_IN_LATER_TRIES:]
        steps = (_replace(change, machine) for machine in machines)
        yield from (step for step in steps if step.actions)


def on_request(verdict: Verdict) -> Iterator[Step]:
    """Yield the steps of ``repair --retry``."""
    ask = "To replace it now, add --retry."
    for machine in refused(verdict):
        assert isinstance(verdict.work, Change)
        step = _replace(verdict.work, machine)
        yield step.but(needs=(need(Flag.RETRY, ask=ask),))


def _replace(change: Change, machine: KubeObject) -> Step:
    why = "It has never had a Node, or a server that booted."
    step = Step(Stage.RETRY, Task.RETRY, str(machine), why)
    if not proofs.NeverRan.is_shown(change, machine):
        return step.refused(
            "Nova does not show that it never ran, or its server is locked."
        )
    proof = proofs.NeverRan(change, machine)
    return step.but(actions=(actions.DeleteObject(machine, proof),))


def _has_room(change: Change, machine: KubeObject) -> bool:
    """Say whether the quotas that refused it may now let it through."""
    quotas = {each.id: each for each in change.snapshot.cloud.all(Quota)}
    for obj in change.below(machine):
        complaint = complaints.about_creating(change, obj)
        for name, amount in complaint.requested.items() if complaint else ():
            quota = quotas.get(name)
            if quota and 0 <= quota.limit < quota.used + amount:
                return False
    return True
