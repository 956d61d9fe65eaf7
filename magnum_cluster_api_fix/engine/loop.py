"""The one way through: observe, decide a plan, apply it."""

import collections
from collections.abc import Callable
from collections.abc import Iterator
import contextlib
import dataclasses
from typing import Protocol

from oslo_log import log as logging

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.decide.plan import decide
from magnum_cluster_api_fix.engine import apply
from magnum_cluster_api_fix.engine import lock
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.plan import UpstreamPoll
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.rules.judge import Judge

_TRIES_WHILE_IT_CHANGES = 3
_LOCK_BUSY = Failure(
    Call(Verb.CREATE, kinds.LEASE), Problem.BUSY, "it is held"
)


class Subject(Protocol):
    """What the engine works on: a cluster, any object, or leftovers."""

    def observe(self, *, locked: bool) -> Snapshot: ...

    def with_records_reloaded(self, snapshot: Snapshot) -> Snapshot: ...

    def hold(self) -> contextlib.AbstractContextManager[lock.Lease | None]: ...


class Audit:
    """Is told of each step. This one, the conductor's, records nothing."""

    def started(self, step: Step, snapshot: Snapshot) -> None:
        """Called before a step. If it raises, the step is not taken."""

    def finished(self, step: Step, snapshot: Snapshot) -> None:
        """Called with the step's result."""

    def stopped(self, step: Step, snapshot: Snapshot, state: str) -> None:
        """Called in place of ``finished`` if the step has no result."""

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

    poll_upstream: Callable[[Snapshot], UpstreamPoll] = lambda _: (
        UpstreamPoll()
    )
    report: Callable[[Step], None] = lambda step: None
    audit: Audit = dataclasses.field(default_factory=Audit)
    # Called after each level of a repair, to let others catch up with it.
    catch_up: Callable[[Snapshot, list[Step]], None] = lambda seen, steps: None
    should_stop: Callable[[], bool] = lambda: False


@dataclasses.dataclass(frozen=True)
class Outcome:
    taken: tuple[Step, ...] = ()
    # What is still to be done, as of the last look.
    plan: Plan = dataclasses.field(default_factory=Plan)


@dataclasses.dataclass(frozen=True)
class Engine:
    judge: Judge
    new_applier: Callable[[], apply.Applier]

    def plan(self, subject: Subject, permissions: Permissions) -> Plan:
        """Read, and change nothing."""
        return decide(subject.observe(locked=False), permissions, self.judge)

    def run(
        self, subject: Subject, permissions: Permissions, hooks: Hooks
    ) -> Outcome:
        """Raises ``lock.Busy``, or ``ServiceError`` if there is no lock."""
        with subject.hold() as lease:
            snapshot = subject.observe(locked=True)
            history = History(began_with=snapshot.record)
            return _Run(self, subject, permissions, hooks, history, lease).on(
                snapshot
            )

    def reconcile(
        self,
        subject: Subject,
        permissions: Permissions,
        hooks: Hooks,
        *,
        look_first: bool = True,
    ) -> Outcome:
        """Run if the plan is not empty. Without the lock, only say why."""
        snapshot = subject.observe(locked=False) if look_first else None
        if snapshot is not None:
            plan = decide(snapshot, permissions, self.judge)
            if not plan.planned:
                return Outcome(plan=plan)
        try:
            return self.run(subject, permissions, hooks)
        except errors.ServiceError as error:
            failure = error.failure
        except lock.Busy as busy:
            if not busy.for_long:
                return Outcome()
            failure = _LOCK_BUSY
        snapshot = snapshot or subject.observe(locked=False)
        apply.log_once(
            logging.WARNING,
            f"Cannot take the lock of {snapshot.record}: {failure.summary}",
        )
        history = History(began_with=snapshot.record, lock_failure=failure)
        return _Run(self, subject, permissions, hooks, history).on(snapshot)


@dataclasses.dataclass
class _Run:
    engine: Engine
    subject: Subject
    permissions: Permissions
    hooks: Hooks
    history: History
    lease: lock.Lease | None = None

    def __post_init__(self) -> None:
        self._applier = self.engine.new_applier()
        self._tries: collections.Counter[object] = collections.Counter()

    def on(self, snapshot: Snapshot) -> Outcome:
        """Apply one level of the plan at a time, and decide anew after it."""
        while True:
            plan = decide(
                snapshot, self.permissions, self.engine.judge, self.history
            )
            before = len(self.history.taken)
            try:
                for step in plan.due:
                    if self.hooks.should_stop():
                        return Outcome(self.history.taken, plan)
                    self._take(step, snapshot)
            except apply.RecordChanged:
                # Whoever changed it has more to say, at the next poll.
                if not self.permissions.repair:
                    self.subject.with_records_reloaded(snapshot)
                    return Outcome(self.history.taken, plan)
            if not plan.due:
                return Outcome(self.history.taken, plan)
            taken = list(self.history.taken[before:])
            snapshot = self._look_again(snapshot, taken)

    def _take(self, step: Step, snapshot: Snapshot) -> None:
        if self.lease is not None:
            self.lease.ensure()
        if step.task is Task.POLL:
            result = self.hooks.poll_upstream(snapshot)
            self.history = dataclasses.replace(self.history, upstream=result)
            self._note(dataclasses.replace(step, result=Result.DONE))
            return
        try:
            with self.hooks.audit.around(step, snapshot):
                taken = self._applier.apply(step)
        except apply.Outdated as outdated:
            self._tries[step.key] += 1
            if self._tries[step.key] >= _TRIES_WHILE_IT_CHANGES:
                why = "It keeps changing: a controller is at work on it."
                self._note(
                    dataclasses.replace(
                        step, result=Result.REFUSED, detail=why
                    )
                )
            if isinstance(outdated, apply.RecordChanged):
                raise
        else:
            # A failure's text has replaced the proof.
            proof = " ".join(dict.fromkeys((step.detail, taken.detail)))
            self.hooks.audit.finished(
                dataclasses.replace(taken, detail=proof), snapshot
            )
            self._note(taken)

    def _note(self, step: Step) -> None:
        taken = (*self.history.taken, step)
        self.history = dataclasses.replace(self.history, taken=taken)
        self.hooks.report(step)

    def _look_again(self, snapshot: Snapshot, taken: list[Step]) -> Snapshot:
        done = [step for step in taken if step.result is Result.DONE]
        if self.permissions.repair:
            self.hooks.catch_up(snapshot, done)
            seen = self.subject.observe(locked=True)
            return dataclasses.replace(seen, once_supplied=snapshot.supplied)
        # The conductor's other steps change nothing that Kubernetes shows.
        goes_on = self.permissions.last_stage > Stage.REQUEST
        if goes_on and any(step.task is Task.START for step in done):
            return self.subject.observe(locked=True)
        return self.subject.with_records_reloaded(snapshot)
