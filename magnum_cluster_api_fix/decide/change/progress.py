"""When a create, resize or upgrade last moved, and storing that."""

from collections.abc import Iterator
from collections.abc import Sequence
import datetime

from magnum_cluster_api_fix.decide.change import own
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import progress
from magnum_cluster_api_fix.model.change import BOOT_TIME
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.change import is_ready
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.progress import Progress
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.rules import catalog

_UID_LENGTH = 8
_EXCUSES = {cause.code for cause in catalog.ALL if cause.excuses}


def stored(change: Change) -> Progress | None:
    """Return what is stored of this request, and not of an earlier one."""
    record, since = change.record, change.since
    if not (record and record.is_open and since):
        return None
    known = change.snapshot.progress.get(record.uuid)
    if not (known and record.changing):
        return known
    # Two requests can come within one second.
    count = change.group.node_count if change.group else 0
    is_another = since > known.began or known.asked not in (0, count)
    return None if is_another else known


def added_to(change: Change) -> Change:
    """Add a change's progress as of now, and the machines that it excuses."""
    snapshot, record, since = change.snapshot, change.record, change.since
    if not (record and since and kinds.OS_MACHINE in snapshot.kinds_read):
        return change
    before = stored(change)
    known = before or _at_first_sight(change, since)
    alive = set(map(_uid, change.machines))
    replaced = len(set(known.booted) - alive)
    if replaced or known.blocked_at or change.outdated:
        # Its own machines come and go, so a new one need not be a stand-in.
        known = known.but(had=0)
    if record.is_open:
        change = change.but(excused=own.excused(change, known))
    remaining = _remaining(change)
    if before is None:
        known = known.but(remaining=remaining)
        if not _was_stopped(change):
            known = _estimated(change, known)
    elif known.wanted != change.wanted:
        # No progress: an autoscaler can change its mind again and again.
        known = known.but(wanted=change.wanted, remaining=remaining)
        if _was_stopped(change):
            known = _restarted(change, known)
    elif remaining < known.remaining:
        known = _restarted(change, known).but(
            remaining=remaining, replaced=0, estimated=False, unbuilt=True
        )
    else:
        known = known.but(replaced=known.replaced + replaced)
        if _was_stopped(change):
            known = _restarted(change, known)
    return change.but(progress=_with_new_machines(change, known))


def _uid(machine: KubeObject) -> str:
    return machine.uid[:_UID_LENGTH]


def _at_first_sight(change: Change, since: datetime.datetime) -> Progress:
    # A request that overtakes another takes over its machines.
    earlier = None
    if change.record and change.record.is_open:
        earlier = change.snapshot.progress.get(change.uuid)
    owns_since = earlier and (earlier.owns_since or earlier.began)
    return Progress(
        since,
        change.wanted,
        remaining=0,
        moved_at=change.snapshot.now.replace(microsecond=0),
        owns_since=owns_since or None,
        had=len(own.older(change, owns_since or since)),
        asked=change.group.node_count if change.group else 0,
        unbuilt=True,
    )


def _was_stopped(change: Change) -> bool:
    """Say whether the last poll found that time did not count."""
    if not (change.record and change.record.is_open):
        return False
    code = change.record.stored.code
    has_waited = code == catalog.ROLLOUT_WAITING.code and not change.is_joint
    return has_waited or code in _EXCUSES


def _restarted(change: Change, known: Progress) -> Progress:
    """Start the clock and the tries anew."""
    return known.but(
        moved_at=change.snapshot.now.replace(microsecond=0),
        blocked_at=None,
        tries=0,
        retry_at=None,
        tried_at=None,
    )


def _remaining(change: Change) -> int:
    """Count the machines that have yet to become ready, or to go."""
    machines = change.of_kind(kinds.MACHINE)
    new = [each for each in machines if not change.is_outdated(each)]
    surplus = sum(bool(each.node) for each in new) - change.wanted
    lacking = change.wanted - change.settled
    return max(lacking, 0) + max(surplus, 0) + len(machines) - len(new)


def _with_new_machines(change: Change, known: Progress) -> Progress:
    """Note the machines that are starting, to see if they are replaced."""
    # While machines are refused, it is our own tries that replace them.
    starting = change.started if known.retry_at else change.begun
    uids = sorted(map(_uid, starting))[: progress.MACHINES_STORED]
    has_joined = any(machine.node for machine in change.booted)
    return known.but(
        booted=tuple(uids),
        joined=has_joined or (known.joined and known.replaced > 0),
        unbuilt=known.unbuilt and not change.booted,
    )


def _estimated(change: Change, known: Progress) -> Progress:
    """Estimate the progress from the objects' times, if none is stored."""
    snapshot = change.snapshot
    times = [snapshot.derived(_last_ready)]
    times += (each.created_at for each in change.of_kind(kinds.MACHINE_SET))
    if snapshot.cluster:
        times.append(snapshot.cluster.facts.server_active_at)
    moved_at = max([known.began, *filter(None, times)])
    has_moved = any(
        (machine.facts.node_since or known.began) > known.began
        for machine in change.ready
    )
    since = max(moved_at, _short_since(change))
    ages = (m.created_at - since for m in change.booted if m.created_at)
    # Auto-healing replaces a machine that has not joined in this time.
    replaced = max(ages, default=datetime.timedelta()) // BOOT_TIME
    replaced = 0 if has_moved else max(replaced, 0)
    return known.but(
        moved_at=moved_at, replaced=replaced, estimated=replaced > 0
    )


def _short_since(change: Change) -> datetime.datetime:
    """Return since when a controller has reported that machines are lacking.

    Its first machine can come long after the request, as after an outage.
    """
    sets = change.of_kind(
        kinds.MACHINE_SET, kinds.DEPLOYMENT, kinds.CONTROL_PLANE
    )
    times = (
        moment
        for each in sets
        for moment in (each.facts.short_since, each.facts.unavailable_since)
    )
    return min(filter(None, times), default=change.snapshot.now)


def _last_ready(snapshot: Snapshot) -> datetime.datetime | None:
    """Return when a machine that is up to date last became ready.

    Every group's machines count, as a group may have waited for another.
    """
    whole = Change(snapshot)
    times = (
        machine.facts.node_since
        for machine in snapshot.seen(kinds.MACHINE)
        if is_ready(machine) and not whole.is_outdated(machine)
    )
    return max(filter(None, times), default=None)


def is_stopped(verdict: Verdict) -> bool:
    """Say whether time does not count against the operation at present."""
    work = verdict.work
    is_joint = isinstance(work, Change) and work.is_joint
    if work.failures or (verdict.awaited and not is_joint):
        return True
    return any(blocker.cause.excuses for blocker in verdict.blockers)


def save(
    snapshot: Snapshot,
    record: ClusterRecord,
    going_on: Sequence[Verdict],
    tries: frozenset[str],
) -> Iterator[Step]:
    """Store the progress of these operations, and drop that of ended ones."""
    cluster = snapshot.cluster if snapshot.cluster_read else None
    if cluster is None or cluster.terminating or cluster.paused:
        return
    unseen = {(g or record).uuid for g in record.changes} - snapshot.subjects
    found = {u: each for u, each in snapshot.progress.items() if u in unseen}
    for verdict in going_on:
        change = verdict.work
        known = snapshot.progress.get(change.uuid)
        if isinstance(change, Change) and not is_stopped(verdict):
            known = change.progress or known
        if known is not None:
            found[change.uuid] = known
    if found != snapshot.progress:
        yield Step(
            Stage.PROGRESS,
            Task.SAVE_PROGRESS,
            str(cluster),
            "Its objects do not show when it last moved.",
            (actions.SaveProgress(cluster, progress.render(found), tries),),
        )
