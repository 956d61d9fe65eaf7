"""When a create, resize or upgrade last moved, and storing that."""

from collections.abc import Iterator
from collections.abc import Sequence
import datetime

from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import progress
from magnum_cluster_api_fix.model.change import BOOT_TIME
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.change import is_ready
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.progress import Progress
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.rules import catalog

# Enough to count replacements, and few enough for an annotation.
_MACHINES_STORED = 20
_UID_LENGTH = 8
# No time counts against an operation while it has one of these causes.
_STOP_THE_CLOCK = {
    cause.code
    for cause in catalog.ALL
    if cause.excuses or cause is catalog.ROLLOUT_WAITING
}


def of(change: Change) -> Progress | None:
    """Return a change's progress as of now; None if that is unknown."""
    snapshot, record, since = change.snapshot, change.record, change.since
    if not (record and since and kinds.OS_MACHINE in snapshot.kinds_read):
        return None
    stored = snapshot.progress.get(record.uuid) if record.is_open else None
    if stored and record.changing and since > stored.began:
        # Another request has come.
        stored = None
    uids = sorted(machine.uid[:_UID_LENGTH] for machine in change.booted)
    now = Progress(
        stored.began if stored else since,
        change.wanted,
        _remaining(change),
        snapshot.now.replace(microsecond=0),
        tuple(uids[:_MACHINES_STORED]),
        any(machine.node for machine in change.booted),
    )
    was_stopped = record.is_open and record.stored.code in _STOP_THE_CLOCK
    if stored is None:
        return now if was_stopped else _derived(change, now)
    if stored.wanted != now.wanted or now.remaining < stored.remaining:
        return now
    alive = {machine.uid[:_UID_LENGTH] for machine in change.machines}
    replaced = stored.replaced + len(set(stored.booted) - alive)
    # A pause or an outage starts the clock anew, but not the count.
    kept = now.but(estimated=stored.estimated) if was_stopped else stored
    return kept.but(
        booted=now.booted,
        joined=now.joined or (stored.joined and replaced > 0),
        replaced=replaced,
    )


def _remaining(change: Change) -> int:
    """Count the machines that have yet to become ready, or to go."""
    machines = change.of_kind(kinds.MACHINE)
    new = [each for each in machines if not change.is_outdated(each)]
    surplus = sum(bool(each.node) for each in new) - change.wanted
    lacking = change.wanted - len(change.ready)
    return max(lacking, 0) + max(surplus, 0) + len(machines) - len(new)


def _derived(change: Change, now: Progress) -> Progress:
    """Estimate the progress from the objects' times, if none is stored."""
    snapshot = change.snapshot
    # Another group's machines count, as workers wait for the control plane.
    times = [
        machine.facts.node_since
        for machine in snapshot.seen(kinds.MACHINE)
        if is_ready(machine) and not change.is_outdated(machine)
    ]
    times += (each.created_at for each in change.of_kind(kinds.MACHINE_SET))
    if snapshot.cluster:
        times.append(snapshot.cluster.facts.server_active_at)
    moved_at = max([now.began, *filter(None, times)])
    has_moved = any(
        (machine.facts.node_since or now.began) > now.began
        for machine in change.ready
    )
    ages = (m.created_at - moved_at for m in change.booted if m.created_at)
    # Auto-healing replaces a machine that has not joined in this time.
    replaced = max(ages, default=datetime.timedelta()) // BOOT_TIME
    replaced = 0 if has_moved else max(replaced, 0)
    return now.but(
        moved_at=moved_at, replaced=replaced, estimated=replaced > 0
    )


def is_stopped(verdict: Verdict) -> bool:
    """Say whether time does not count against the operation at present."""
    causes = (blocker.cause for blocker in verdict.blockers)
    return bool(verdict.work.failures or verdict.awaited) or any(
        cause.excuses for cause in causes
    )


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
