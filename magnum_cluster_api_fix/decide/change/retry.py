"""When the conductor replaces, unasked, the machines that never ran."""

from collections.abc import Iterator
import dataclasses
import datetime

from magnum_cluster_api_fix.decide.change import progress
from magnum_cluster_api_fix.decide.change import refused
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.change import BOOT_TIME
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.progress import Progress
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.tries import Obstacle
from magnum_cluster_api_fix.model.verdict import Verdict

# The pauses before the first tries, and before each later one.
_PAUSES = tuple(datetime.timedelta(minutes=each) for each in (2, 4, 8))
# While each try fails, a few machines show that as well as all.
_MACHINES_IN_LATER_TRIES = 10


def candidates(verdict: Verdict) -> list[KubeObject]:
    """Return the machines for which a new try may succeed."""
    change = verdict.work
    if not isinstance(change, Change) or progress.is_stopped(verdict):
        return []
    if refused.lacks_credential(change.snapshot):
        return []
    return refused.among(change, change.pending)


def ends_at(change: Change, machine: KubeObject) -> datetime.datetime | None:
    """Return until when a machine is replaced unasked; None for never.

    A record's time also moves without a request, as when the health task
    saves it. But a request replaces the stuck machines, so an old one shows
    that the request is at least as old.
    """
    known, retry_for = change.progress, change.snapshot.policy.retry_for
    if not (known and change.record and change.record.is_open and retry_for):
        return None
    return min(known.began, machine.created_at or known.began) + retry_for


def _in_time(change: Change, moment: datetime.datetime) -> list[KubeObject]:
    """Return the refused machines that a try at that moment may replace."""
    return [
        machine
        for machine in refused.among(change, change.pending)
        if (end := ends_at(change, machine)) and moment <= end
    ]


def _is_out_of_time(change: Change) -> bool:
    fail_after = change.snapshot.policy.fail_after
    if not (fail_after and change.record and change.record.changing):
        return False
    return change.idle_for >= fail_after


def _has_had_its_last_try(change: Change, known: Progress) -> bool:
    """Say whether there has been a try since the change ran out of time."""
    if not (known.tried_at and _is_out_of_time(change)):
        return False
    overdue_for = change.idle_for - change.snapshot.policy.fail_after
    return change.snapshot.now - known.tried_at <= overdue_for


def is_due(change: Change) -> bool:
    """Say whether the time of the next try has come, or of the last one."""
    known, now = change.progress, change.snapshot.now
    if known is None or not _in_time(change, now):
        return False
    if known.retry_at and known.retry_at <= now:
        return True
    return _is_out_of_time(change) and not _has_had_its_last_try(change, known)


def reads(change: Change) -> Iterator[Api]:
    """Yield the reads that show a try to be worth making, and safe."""
    machines = _in_time(change, change.snapshot.now)
    yield from refused.quota_reads(change, machines)
    with_room = [each for each in machines if refused.has_room(change, each)]
    yield from refused.proof_reads(change, with_room)


def with_next_try(verdict: Verdict, history: History) -> Verdict:
    """Add to a verdict whether, and when, its machines are replaced."""
    change = verdict.work
    if not (isinstance(change, Change) and candidates(verdict)):
        return verdict
    is_now = is_due(change)
    known = change.progress and _planned(change, change.progress, is_now)
    change = change.but(progress=known, is_refused=True, is_try_due=is_now)
    change = change.but(obstacle=_obstacle(change, history))
    return dataclasses.replace(verdict, work=change)


def _planned(change: Change, known: Progress, is_now: bool) -> Progress:
    """Count a try that is made now, and set the time of the next."""
    now = change.snapshot.now.replace(microsecond=0)
    then = known.retry_at or now + _PAUSES[0]
    if is_now:
        tries = known.tries + 1
        then = now + _PAUSES[min(tries, len(_PAUSES) - 1)]
        # Otherwise each later try could put the failure off again.
        if not _has_had_its_last_try(change, known):
            known = known.but(tried_at=now)
        known = known.but(tries=tries)
    is_in_time = _in_time(change, max(then, now))
    return known.but(retry_at=then if is_in_time else None)


def _obstacle(change: Change, history: History) -> Obstacle | None:
    """Return what keeps the conductor from replacing any refused machine."""
    snapshot = change.snapshot
    if snapshot.may_delete_machines == Known(False):
        return Obstacle.NO_RIGHT
    machines = refused.among(change, change.pending)
    in_time = _in_time(change, snapshot.now)
    found = [refused.obstacle(change, each) for each in in_time or machines]
    if all(found):
        return found[0]
    if not (change.retry_at or change.is_try_due):
        return Obstacle.OVER
    if any(s.failure and s.task is Task.SAVE_PROGRESS for s in history.taken):
        return Obstacle.UNSAVED
    return None


def owes_a_try(verdict: Verdict) -> bool:
    """Say whether a change that is out of time waits for one more try.

    Its refusal may be old, and the quota raised since. The wait ends with a
    new refusal, and at the latest one boot time after that try.
    """
    change = verdict.work
    if not (isinstance(change, Change) and _is_out_of_time(change)):
        return False
    tried_at = change.progress.tried_at if change.progress else None
    if tried_at is None or change.obstacle is not None:
        return False
    if change.snapshot.now - tried_at >= BOOT_TIME:
        return False
    machines = candidates(verdict)
    if any(m.created_at and m.created_at >= tried_at for m in machines):
        return False
    return not machines or any(refused.has_room(change, m) for m in machines)


def steps(verdict: Verdict) -> Iterator[Step]:
    """Yield the conductor's try, unless the quota shows that it would fail."""
    change = verdict.work
    if not (isinstance(change, Change) and change.progress):
        return
    planned = (
        refused.replace(change, machine)
        for machine in _in_time(change, change.snapshot.now)
        if change.is_refused and refused.has_room(change, machine)
    )
    possible = [step for step in planned if step.actions]
    if change.progress.tries > 1:
        del possible[_MACHINES_IN_LATER_TRIES:]
    yield from possible


def coming(verdict: Verdict) -> Iterator[Step]:
    """Yield the replacements that the conductor will make at its next try."""
    change = verdict.work
    if not (isinstance(change, Change) and change.is_refused):
        return
    if change.retry_at and not change.is_try_due:
        for machine in _in_time(change, change.retry_at):
            yield refused.replace(change, machine)
