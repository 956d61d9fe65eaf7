"""The engine's unattended callers: a request, the poll and the health task."""

from collections.abc import Callable
from collections.abc import Iterable
import contextlib
import dataclasses
import functools

from oslo_log import log as logging

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.decide import cluster
from magnum_cluster_api_fix.decide import status
from magnum_cluster_api_fix.decide.change import asked
from magnum_cluster_api_fix.engine import apply
from magnum_cluster_api_fix.engine import lock
from magnum_cluster_api_fix.engine.clusters import Clusters
from magnum_cluster_api_fix.engine.health import HealthRounds
from magnum_cluster_api_fix.engine.loop import Engine
from magnum_cluster_api_fix.engine.loop import Hooks
from magnum_cluster_api_fix.engine.loop import Subject
from magnum_cluster_api_fix.engine.places import Places
from magnum_cluster_api_fix.engine.rounds import Rounds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Decider
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.records import Record
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe import observer
from magnum_cluster_api_fix.observe.allowance import Postponed
from magnum_cluster_api_fix.observe.observer import Depth
from magnum_cluster_api_fix.observe.observer import Observer
from magnum_cluster_api_fix.observe.observer import Targets
from magnum_cluster_api_fix.rules import wording
from magnum_cluster_api_fix.rules.judge import Judge

LOG = logging.getLogger(__name__)

# Long enough for a poll or another request to end, saving a poll's period.
_REQUEST_WAITS_FOR = 2

_PICK_UP = Permissions(last_stage=Stage.PICK_UP)
_START = Permissions(last_stage=Stage.REQUEST)
# Settling is for Magnum's poll, which sends the notification.
_ALL_BUT_SETTLING = Permissions(last_stage=Stage.CLUSTER_REASON)
# A tenant who repeats a request allows what the operator's flag does.
_RETRY = Permissions(grants=frozenset([Grant(Flag.RETRY)]))

# It returns None once the cluster is no longer the caller's business.
Selecting = Callable[[ClusterRecord], Targets | None]


@dataclasses.dataclass
class Conductor:
    engine: Engine
    judge: Judge
    clusters: Clusters
    observer: Observer
    policy: Callable[[], Policy]
    locks: lock.Locks
    places: Places

    def __post_init__(self) -> None:
        self._turns = lock.Turns()
        self.rounds = Rounds(self.clusters, self.observer, self.places)
        self.health = HealthRounds(
            self.clusters, self.observer.lagging(), self.judge, self.policy
        )

    def subject(
        self,
        uuid: str,
        depth: Depth = Depth.POLL,
        wait: float = 0,
        select: Selecting = lambda record: record.operations,
        policy: Policy | None = None,
    ) -> Subject:
        """Return the operations of a cluster, as the conductor treats them."""
        looking = dataclasses.replace(self.observer, depth=depth)

        def reload(snapshot: Snapshot) -> Snapshot:
            record = self.clusters.load(uuid)
            is_mine = record and select(record) is not None
            return snapshot.but(record=record if is_mine else None)

        return Subject(
            functools.partial(
                self._observe, looking, uuid, select, policy or self.policy()
            ),
            functools.partial(cluster.decide, self.judge),
            functools.partial(self.locks.hold, uuid, wait),
            reload,
            gives_way=True,
        )

    def _observe(
        self, looking: Observer, uuid: str, select: Selecting, policy: Policy
    ) -> Snapshot:
        record = self.clusters.load(uuid)
        targets = select(record) if record else None
        if record is None or targets is None:
            return Snapshot.of_record(observer.now(), policy, None)
        return looking.observe(record, policy, targets)

    def _glancing(
        self,
        subject: Subject,
        looking: Observer,
        record: ClusterRecord,
        targets: Targets,
    ) -> Subject:
        glance = functools.partial(
            looking.observe, record, self.policy(), targets, fresh=False
        )
        return subject.but(glance=glance)

    def in_full(self, uuid: str, wait: float, select: Selecting) -> Subject:
        """Return a subject that reads everything, anew after each stage."""
        strict = self.policy().strict()
        subject = self.subject(uuid, Depth.FULL, wait, select, strict)
        return subject.but(reload=None, gives_way=False)

    def correct(
        self,
        uuid: str,
        steps: Callable[[ClusterRecord], Iterable[Step]] = status.pick_up,
        hooks: Hooks | None = None,
    ) -> ClusterRecord | None:
        """Undo what a handler did to the records, and return them."""

        def observe(*_: Snapshot) -> Snapshot:
            record = self.clusters.load(uuid)
            return Snapshot.of_record(observer.now(), Policy(), record)

        def decide(snapshot: Snapshot, history: History) -> Plan:
            return Plan(
                tuple(steps(snapshot.record)) if snapshot.record else ()
            )

        subject = Subject(observe, decide, reload=observe, gives_way=True)
        return self.engine.run(subject, _PICK_UP, hooks or Hooks()).record

    def request(self, uuid: str, *marked: Record) -> None:
        """Stamp a request to delete, and start it if that is quick."""
        apply.stamp_request(marked, wording.requested(observer.now()))
        try:
            # A poll may have settled the cluster just before the stamp.
            self.correct(uuid)
            subject = self.subject(uuid, Depth.START, _REQUEST_WAITS_FOR)
            self.engine.run(subject, _START, Hooks())
        except (lock.Busy, errors.ServiceError) as error:
            LOG.info("The poll of %s will start its deletion: %s", uuid, error)
        except Exception:
            # If the error reached Magnum, it would overwrite the stamp.
            LOG.exception("The poll of %s will start its deletion.", uuid)

    def start_or_expire(self, uuid: str) -> None:
        """Decide the requests that have not begun. The caller has the lock."""
        subject = self.subject(uuid, Depth.START)
        self.engine.run(
            subject.but(hold=contextlib.nullcontext), _START, Hooks()
        )

    def undo(
        self, before: ClusterRecord, decide: Callable[..., Plan], wait: float
    ) -> None:
        """Remove what a change made after a deletion had ended."""

        def observe() -> Snapshot:
            seen = self.observer.observe(before, self.policy(), [])
            now = self.clusters.load(before.uuid)
            return seen.but(record=now, record_before=before)

        hold = functools.partial(self.locks.hold, before.uuid, wait)
        subject = Subject(
            observe,
            functools.partial(decide, before),
            hold,
            reload=lambda seen: seen,
        )
        self.engine.run(subject, Permissions(), Hooks())

    def poll_groups(self, uuid: str, hooks: Hooks) -> None:
        """Poll, but leave the cluster's status. The caller has the lock."""
        subject = self.subject(uuid).but(hold=contextlib.nullcontext)
        self.engine.run(subject, _ALL_BUT_SETTLING, hooks)

    def poll(self, uuid: str, hooks: Hooks) -> Record | None:
        """Poll, and return the cluster if this poll ended its operation."""
        with contextlib.suppress(lock.Busy, Postponed), self._turns.take(uuid):
            record = self.correct(uuid)
            if record is None or not status.is_polled(record):
                return None
            shared = self.rounds.observer_for(uuid)
            subject = self._glancing(
                self.subject(uuid), shared, record, record.operations
            ).but(
                skim=functools.partial(
                    self._observe,
                    self.observer.lagging(),
                    uuid,
                    lambda found: found.operations,
                    self.policy(),
                ),
                turn=functools.partial(self.rounds.turn_to_read, uuid),
            )
            with self.places.take():
                outcome = self.engine.reconcile(subject, Permissions(), hooks)
            for step in outcome.taken:
                if step.concludes and step.result is Result.DONE:
                    return self._concluded(record, step.concludes)
        return None

    def _concluded(self, record: ClusterRecord, ended: str) -> Record | None:
        if ended == records.DELETE_COMPLETE:
            return dataclasses.replace(record, status=ended, reason=None)
        # A request stamped since the last read has put it back in progress.
        after = self.correct(record.uuid)
        return after if after and after.status == ended else None

    def read(self, record: ClusterRecord, groups: Targets) -> Snapshot:
        """Read the Cluster and these groups' objects, or raise why not."""
        snapshot = self.observer.observe(record, self.policy(), groups)
        for failure in snapshot.failures:
            if not snapshot.excuses(failure):
                raise errors.ServiceError.of(failure)
        return snapshot

    def change_group(
        self, uuid: str, group: GroupRecord, decide: Decider
    ) -> Step | None:
        """Carry out a request's plan, and return any step that was not done.

        The caller has the lock.
        """
        subject = self.subject(uuid, select=lambda _: [group]).but(
            decide=decide, hold=contextlib.nullcontext
        )
        outcome = self.engine.run(subject, Permissions(), Hooks())
        steps = (*outcome.taken, *outcome.plan.steps)
        return next((s for s in steps if s.result is not Result.DONE), None)

    def replace_stuck(self, uuid: str, group_uuid: str | None) -> None:
        """Replace the machines that a repeated or corrected request is for.

        That is a group's resize or, with None, an upgrade. The caller has the
        lock. The request has been carried out, so no error here fails it.
        """
        decide = functools.partial(asked.by_a_request, group_uuid)

        def subject(depth: Depth) -> Subject:
            found = self.subject(uuid, depth, select=_groups_that_stay)
            return found.but(decide=decide, hold=contextlib.nullcontext)

        try:
            # Most requests have no stuck machine, and so spare the cloud.
            if not decide(subject(Depth.POLL).observe(), History()).steps:
                return
            outcome = self.engine.run(subject(Depth.FULL), _RETRY, Hooks())
        except Exception:
            LOG.exception("Cannot replace the stuck machines of %s.", uuid)
            return
        for step in outcome.plan.steps:
            LOG.warning(
                "Cluster %s: %s is not replaced. %s",
                uuid,
                step.subject,
                step.detail,
            )

    def revive(self, uuid: str, hooks: Hooks | None = None) -> None:
        """Look after the operations in a cluster that Magnum does not poll."""
        record = self.correct(uuid, hooks=hooks)
        if record is None or status.is_polled(record):
            return
        if not (
            record.deletions or any(g.has_posted_reason for g in record.groups)
        ):
            return

        def select(found: ClusterRecord) -> Targets | None:
            return None if found.in_progress else found.deletions

        subject = self._glancing(
            self.subject(uuid, select=select),
            self.observer,
            record,
            record.deletions,
        )
        with (
            contextlib.suppress(lock.Busy),
            self._turns.take(uuid),
            self.places.take(),
        ):
            self.engine.reconcile(subject, _ALL_BUT_SETTLING, hooks or Hooks())


def _groups_that_stay(record: ClusterRecord) -> Targets | None:
    if record.deleting:
        return None
    return [group for group in record.groups if group not in record.deletions]
