"""The one way through: observe, decide a plan, apply it."""

import collections
from collections.abc import Callable
from collections.abc import Iterator
import contextlib
import dataclasses
from typing import Any

from oslo_log import log as logging

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.decide import permit
from magnum_cluster_api_fix.decide import urgency
from magnum_cluster_api_fix.engine import apply
from magnum_cluster_api_fix.engine import lock
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Decider
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.plan import UpstreamPoll
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.observe import cache

_TRIES_WHILE_IT_CHANGES = 3
_LOCK_BUSY = Failure(
    Call(Verb.CREATE, kinds.LEASE), Problem.BUSY, "it is held"
)


Holding = contextlib.AbstractContextManager[lock.Lease | None]


@dataclasses.dataclass(frozen=True)
class Subject:
    """What the engine works on: a cluster, any object, or leftovers."""

    observe: Callable[[], Snapshot]
    decide: Decider
    hold: Callable[[], Holding] = contextlib.nullcontext
    # Reads only Magnum's records again. Without it, each stage reads all.
    reload: Callable[[Snapshot], Snapshot] | None = None
    # Whether the run ends once somebody else has written a record.
    gives_way: bool = False
    # A cheaper look for before the lock, which may be out of date.
    glance: Callable[[], Snapshot] | None = None
    # Such a look for under the lock, while the plan only reports.
    skim: Callable[[], Snapshot] | None = None
    # Surrounds a run that can wait, and may raise to put it off.
    turn: Callable[[], contextlib.AbstractContextManager[object]] = (
        contextlib.nullcontext
    )

    def but(self, **changes: Any) -> "Subject":
        return dataclasses.replace(self, **changes)

    def verdicts(self) -> tuple[Verdict, ...]:
        """Read, and say how each operation stands."""
        snapshot = self.observe()
        return self.decide(snapshot, History(snapshot.record)).verdicts


class Audit:
    """An audit that records nothing. Real ones override these methods."""

    def started(self, step: Step, snapshot: Snapshot) -> None:
        """Record that a step begins. An error here prevents the step."""

    def finished(self, step: Step, snapshot: Snapshot) -> None:
        """Record the result of a step."""

    def stopped(self, step: Step, snapshot: Snapshot, state: str) -> None:
        """Record that a step has ended without a result."""

    @contextlib.contextmanager
    def around(self, step: Step, snapshot: Snapshot) -> Iterator[None]:
        """Record the start of a step, and any exception that ends it."""
        self.started(step, snapshot)
        try:
            yield
        except apply.Outdated:
            if len(step.actions) > 1:
                # Its earlier actions have been carried out.
                cut_short = dataclasses.replace(step, result=Result.FAILED)
                self.finished(cut_short, snapshot)
            else:
                self.stopped(step, snapshot, "outdated")
            raise
        except BaseException:
            self.stopped(step, snapshot, "interrupted")
            raise


@dataclasses.dataclass(frozen=True)
class Hooks:
    """What a caller adds to a run."""

    poll_upstream: apply.Poll = lambda snapshot: UpstreamPoll()
    report: Callable[[Step], None] = lambda step: None
    # In place of the engine's own.
    audit: Audit | None = None
    # Called after each stage of a repair, to let others catch up with it.
    catch_up: Callable[[Snapshot, list[Step]], None] = lambda seen, steps: None
    should_stop: Callable[[], bool] = lambda: False


@dataclasses.dataclass(frozen=True)
class Outcome:
    taken: tuple[Step, ...] = ()
    # What is still to be done, as of the last look.
    plan: Plan = dataclasses.field(default_factory=Plan)
    record: ClusterRecord | None = None


@dataclasses.dataclass(frozen=True)
class Engine:
    new_applier: Callable[[Snapshot, Permissions, apply.Poll], apply.Applier]
    audit: Audit = dataclasses.field(default_factory=Audit)

    def run(
        self, subject: Subject, permissions: Permissions, hooks: Hooks
    ) -> Outcome:
        """Take the subject's lock, and carry out every step that is allowed.

        Raises ``lock.Busy``, or ``ServiceError`` if the lock cannot be had.
        """
        with subject.hold() as lease:
            snapshot = (subject.skim or subject.observe)()
            run = _Run(self, subject, permissions, hooks, lease)
            return run.on(snapshot, History(snapshot.record))

    def reconcile(
        self, subject: Subject, permissions: Permissions, hooks: Hooks
    ) -> Outcome:
        """Run the subject, unless a glance shows that no step is due.

        If the lock cannot be had, only write why into the status reasons.
        """
        snapshot = subject.glance() if subject.glance else None
        can_wait = False
        if snapshot is not None:
            history = History()
            plan = permit.allow(
                subject.decide(snapshot, history), permissions, history
            )
            if not plan.planned:
                return Outcome(plan=plan)
            if not urgency.only_reports(plan):
                subject, can_wait = (
                    subject.but(skim=None),
                    urgency.can_wait(plan),
                )
        try:
            with subject.turn() if can_wait else contextlib.nullcontext():
                return self.run(subject, permissions, hooks)
        except errors.ServiceError as error:
            failure = error.failure
        except lock.Busy as busy:
            if not busy.for_long:
                return Outcome()
            failure = _LOCK_BUSY
        snapshot = snapshot or subject.observe()
        cache.log_once(
            logging.WARNING,
            f"Cannot take the lock of {snapshot.record}: {failure.summary}",
        )
        run = _Run(self, subject.but(skim=None), permissions, hooks, None)
        return run.on(snapshot, History(snapshot.record, lock_failure=failure))


@dataclasses.dataclass
class _Run:
    engine: Engine
    subject: Subject
    permissions: Permissions
    hooks: Hooks
    lease: lock.Lease | None

    def __post_init__(self) -> None:
        self._tries: collections.Counter[object] = collections.Counter()

    def on(self, snapshot: Snapshot, history: History) -> Outcome:
        """Apply one stage of the plan at a time, and decide anew after it."""
        while True:
            possible = self.subject.decide(snapshot, history)
            plan = permit.allow(possible, self.permissions, history)
            if self.subject.skim and not urgency.only_reports(plan):
                self.subject = self.subject.but(skim=None)
                snapshot = self.subject.observe()
                continue
            taken: list[Step] = []
            # A new one, so that nothing is cached from before the last stage.
            self._applier = self.engine.new_applier(
                snapshot, self.permissions, self.hooks.poll_upstream
            )
            self._is_outdated = False
            for step in plan.due:
                if self.hooks.should_stop():
                    return Outcome(
                        (*history.taken, *taken), plan, snapshot.record
                    )
                if step.stage > self.permissions.last_stage:
                    continue
                if result := self._take(step, snapshot):
                    taken.append(result)
            if not plan.due:
                return Outcome(history.taken, plan, snapshot.record)
            snapshot = self._look_again(snapshot, taken)
            history = history.after(taken, snapshot, plan.steps)

    def _take(self, step: Step, snapshot: Snapshot) -> Step | None:
        """Take a step, and return it with its result.

        The result is None if the step is to be decided anew.
        """
        if self.lease is not None:
            self.lease.ensure()
        audit = self.hooks.audit or self.engine.audit
        try:
            with audit.around(step, snapshot):
                taken = self._applier.apply(step)
        except apply.Outdated as outdated:
            if not isinstance(outdated, apply.RecordChanged):
                self._is_outdated = True
            elif self.subject.gives_way:
                # Whoever changed it has more to say, at the next poll.
                self.permissions = Permissions(last_stage=Stage.PICK_UP)
            self._tries[step.key] += 1
            if self._tries[step.key] < _TRIES_WHILE_IT_CHANGES:
                return None
            taken = step.refused(
                "It keeps changing: a controller is at work on it."
            )
        else:
            # A failure's text has replaced the proof.
            proof = " ".join(dict.fromkeys((step.detail, taken.detail)))
            audit.finished(taken.but(detail=proof), snapshot)
        self.hooks.report(taken)
        return taken

    def _look_again(self, snapshot: Snapshot, taken: list[Step]) -> Snapshot:
        done = [step for step in taken if step.result is Result.DONE]
        if self.subject.reload is None:
            self.hooks.catch_up(snapshot, done)
            return self.subject.observe().but(once_supplied=snapshot.supplied)
        # The conductor's other steps change nothing that Kubernetes shows.
        goes_on = self.permissions.last_stage > Stage.REQUEST
        has_started = any(step.task is Task.START for step in done)
        if self._is_outdated or (goes_on and has_started):
            return self.subject.observe()
        return self.subject.reload(snapshot)
