"""The engine's unattended callers: a request, the poll and the health task."""

from collections.abc import Callable
import contextlib
import dataclasses
import functools

from oslo_log import log as logging

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.decide import status
from magnum_cluster_api_fix.engine import apply
from magnum_cluster_api_fix.engine import lock
from magnum_cluster_api_fix.engine.clusters import Clusters
from magnum_cluster_api_fix.engine.loop import Engine
from magnum_cluster_api_fix.engine.loop import Hooks
from magnum_cluster_api_fix.engine.places import Places
from magnum_cluster_api_fix.engine.rounds import Rounds
from magnum_cluster_api_fix.engine.subjects import ClusterSubject
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import OnFailure
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import Record
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe import observer
from magnum_cluster_api_fix.observe.observer import Depth
from magnum_cluster_api_fix.observe.observer import Observer
from magnum_cluster_api_fix.rules import wording

LOG = logging.getLogger(__name__)

# Long enough for a poll or another request to end, saving a poll's period.
_REQUEST_WAITS_FOR = 2

Undoing = Callable[
    [Snapshot, ClusterRecord, ClusterRecord | None], list[actions.Action]
]

_START = Permissions(last_stage=Stage.REQUEST)
# Settling is for Magnum's poll, which sends the notification.
_ALL_BUT_SETTLING = Permissions(last_stage=Stage.REASONS)


@dataclasses.dataclass
class Conductor:
    engine: Engine
    clusters: Clusters
    observer: Observer
    policy: Callable[[], Policy]
    locks: lock.Locks
    places: Places

    def __post_init__(self) -> None:
        self._turns = lock.Turns()
        self._rounds = Rounds(self.clusters, self.observer)

    def subject(
        self, uuid: str, depth: Depth = Depth.POLL, wait: float = 0
    ) -> ClusterSubject:
        return ClusterSubject(
            uuid,
            self.clusters,
            dataclasses.replace(self.observer, depth=depth),
            self.policy(),
            functools.partial(self.locks.hold, uuid, wait),
        )

    def for_repair(self, uuid: str, wait: float) -> ClusterSubject:
        """A repair ignores the options that give up the check of servers."""
        subject = self.subject(uuid, Depth.FULL, wait)
        policy = dataclasses.replace(
            subject.policy,
            wait_for_machines=True,
            verify_servers=True,
            strict=True,
        )
        return dataclasses.replace(subject, policy=policy)

    def request(self, uuid: str, *marked: Record) -> None:
        """Stamp a request to delete, then start it if that is quick."""
        reason = wording.requested(observer.now())
        apply.write_record(actions.StampRequest(marked, reason))
        try:
            # A poll may have settled the cluster just before the stamp.
            self.clusters.refresh(uuid)
            subject = self.subject(uuid, Depth.START, _REQUEST_WAITS_FOR)
            self.engine.run(subject, _START, Hooks())
        except (lock.Busy, errors.ServiceError) as error:
            LOG.info("The poll of %s will start its deletion: %s", uuid, error)
        except Exception:
            # Magnum would answer it by overwriting the stamp.
            LOG.exception("The poll of %s will start its deletion.", uuid)

    def start_or_expire(self, uuid: str) -> None:
        """Decide the requests that have not begun. The caller has the lock."""
        subject = self.subject(uuid, Depth.START)
        self.engine.run(_already_locked(subject), _START, Hooks())

    def undo(self, before: ClusterRecord, decide: Undoing) -> None:
        """Remove what a change made after a deletion had ended."""
        snapshot = self.observer.observe(before, self.policy(), [])
        if todo := decide(snapshot, before, self.clusters.load(before.uuid)):
            why = "A deletion overtook the change that made these."
            step = Step(
                *(
                    Stage.CLEAN_UP,
                    Task.CLEAN_UP,
                    str(before),
                    Result.PLANNED,
                    why,
                ),
                actions=tuple(todo),
                on_failure=OnFailure.SKIP,
            )
            self.engine.new_applier().apply(step)

    def poll_groups(self, uuid: str, hooks: Hooks) -> None:
        """A poll that leaves the cluster's status. The caller has the lock."""
        subject = _already_locked(self.subject(uuid))
        self.engine.run(subject, _ALL_BUT_SETTLING, hooks)

    def poll(self, uuid: str, hooks: Hooks) -> Record | None:
        """Returns the cluster if this very poll ended its operation."""
        with contextlib.suppress(lock.Busy), self._turns.take(uuid):
            record = self.clusters.refresh(uuid)
            if record is None or not record.in_progress:
                return None
            # Upstream's poll needs the lock, so that plan is never empty.
            only_deletes = not status.has_other_work(record)
            subject = self.subject(uuid)
            if only_deletes:
                shared = self._rounds.observer_for(uuid)
                subject = dataclasses.replace(
                    subject, unlocked_observer=shared
                )
            with (
                self.places.take()
                if only_deletes
                else contextlib.nullcontext()
            ):
                outcome = self.engine.reconcile(
                    subject,
                    Permissions(),
                    hooks,
                    look_first=only_deletes,
                )
            for step in outcome.taken:
                if step.concludes and step.result is Result.DONE:
                    return self._concluded(record, step.concludes)
        return None

    def _concluded(self, record: ClusterRecord, ended: str) -> Record | None:
        if ended == records.DELETE_COMPLETE:
            return dataclasses.replace(record, status=ended, reason=None)
        # A request stamped since the last read has put it back in progress.
        after = self.clusters.refresh(record.uuid)
        return after if after and after.status == ended else None

    def revive(self, uuid: str, hooks: Hooks | None = None) -> None:
        """Look after the operations in a cluster that Magnum does not poll."""
        hooks = hooks or Hooks()
        before = self.clusters.load(uuid)
        step = status.pick_up(before) if before else None
        record = before
        if step and before:
            seen = Snapshot(
                observer.now(),
                record=before,
                stack=before.stack,
                project_id=before.project_id,
            )
            with hooks.audit.around(step, seen):
                record = self.clusters.refresh(uuid)
            done = dataclasses.replace(step, result=Result.DONE)
            hooks.audit.finished(done, seen)
        if record is None or record.in_progress:
            return
        if not (
            record.deletions or any(g.has_posted_stamp for g in record.groups)
        ):
            return
        subject = dataclasses.replace(
            self.subject(uuid),
            targets=lambda found: (
                None if found.in_progress else found.deletions
            ),
        )
        with (
            contextlib.suppress(lock.Busy),
            self._turns.take(uuid),
            self.places.take(),
        ):
            self.engine.reconcile(subject, _ALL_BUT_SETTLING, hooks)


def _already_locked(subject: ClusterSubject) -> ClusterSubject:
    return dataclasses.replace(subject, hold=contextlib.nullcontext)
