"""The repair of one cluster or object, from its plan to its end."""

import argparse
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Sequence
import contextlib
import dataclasses
import datetime

import tenacity

from magnum_cluster_api_fix.command.common import dry_run
from magnum_cluster_api_fix.command.common import environment
from magnum_cluster_api_fix.command.common import summary
from magnum_cluster_api_fix.engine import lock
from magnum_cluster_api_fix.engine.loop import Engine
from magnum_cluster_api_fix.engine.loop import Hooks
from magnum_cluster_api_fix.engine.loop import Outcome
from magnum_cluster_api_fix.engine.loop import Subject
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.rules import wording

_LOOK_EVERY = 5


_NEVER = datetime.timedelta(days=36500)


@dataclasses.dataclass
class Run:
    """The repair of one cluster or object, from its plan to its end."""

    engine: Engine
    subject: Subject
    permissions: Permissions
    # The cluster's UUID, if it has one.
    name: str = ""
    # If a deletion is among the operations, only deletions have to end.
    only_deletions: bool = False
    outcome: Outcome = dataclasses.field(default_factory=Outcome)
    # Why it could not be carried out at all.
    error: str = ""

    def plan(self) -> None:
        snapshot = self.subject.observe()
        plan = dry_run.plan(self.subject.decide, snapshot, self.permissions)
        self.outcome = Outcome(self.outcome.taken, plan)

    def apply(self, hooks: Hooks) -> None:
        self.plan()
        if self.outcome.plan.planned:
            more = self.engine.run(self.subject, self.permissions, hooks)
            self.outcome = Outcome(
                (*self.outcome.taken, *more.taken), more.plan
            )

    def bind_to_its_plan(self) -> None:
        shown = self.outcome.plan.action_keys
        self.permissions = dataclasses.replace(self.permissions, shown=shown)

    def leave_to_the_controllers(self) -> None:
        """Allow no more than finishing deletions that have nothing left."""
        kept = {g for g in self.permissions.grants if g.flag is Flag.TEARDOWN}
        self.permissions = Permissions(
            attended=True,
            older_than=_NEVER,
            grants=frozenset(kept),
            shown=self.permissions.shown,
        )

    @property
    def verdicts(self) -> list[Verdict]:
        counts = (
            summary.is_deletion
            if self.only_deletions
            else summary.is_requested
        )
        return list(filter(counts, self.outcome.plan.verdicts))

    @property
    def steps(self) -> list[Step]:
        return [*self.outcome.taken, *self.outcome.plan.steps]

    @property
    def is_finished(self) -> bool:
        if self.error or self.verdicts:
            return False
        taken = self.outcome.taken
        # A deletion can end while a copy of the credential is still old.
        if any(
            step.task in (Task.SET_CREDENTIAL, Task.HAND_BACK)
            and step.result is not Result.DONE
            for step in self.steps
        ):
            return False
        return taken[-1].result is Result.DONE if taken else not self.steps

    @property
    def is_handed_back(self) -> bool:
        """Whether every step was done, and the controllers do the rest."""
        taken, left = self.outcome.taken, self.outcome.plan.steps
        unblocking = {Stage.CREDENTIAL, Stage.UNBLOCK, Stage.RETRY}
        if not self.permissions.allows(Flag.TEARDOWN):
            # Then only dead machines' ports are deleted at this stage.
            unblocking.add(Stage.RESOURCES)
        return (
            not self.error
            and any(step.stage in unblocking for step in taken)
            and all(step.result is Result.DONE for step in taken)
            and all(step.result is Result.WAITING for step in left)
        )

    @property
    def needs_nothing(self) -> bool:
        """Whether only healthy creates, resizes or upgrades go on."""
        return not (self.error or self.steps) and all(
            summary.is_well(v) and not summary.is_deletion(v)
            for v in self.verdicts
        )

    def is_well(self, arguments: argparse.Namespace) -> bool:
        """Say whether the command may exit with 0."""
        may_go_on = self.is_handed_back or self.needs_nothing
        return self.is_finished or (may_go_on and arguments.wait is None)

    @property
    def causes(self) -> list[dict[str, str]]:
        return [summary.cause_fields(v) for v in self.verdicts]


def for_each(
    repairs: Iterable[Run], do: Callable[[Run], None], *, go_on: bool
) -> None:
    """Call ``do`` for each repair; if ``go_on``, store errors and continue."""
    for repair in repairs:
        try:
            if not repair.error:
                do(repair)
        except Exception as error:
            # One cluster's error must not stop the repair of the others.
            if not go_on:
                raise
            repair.error = environment.diagnose(error)[0]


def follow(
    repairs: Sequence[Run],
    hooks: Hooks,
    limit: datetime.timedelta,
    tell: Callable[[str], None],
) -> None:
    """Wait until each operation has ended, and print each change."""
    told: dict[str, str] = {}

    def advance(repair: Run) -> None:
        with contextlib.suppress(lock.Busy):
            repair.apply(hooks)
        for verdict in repair.verdicts:
            name = str(verdict.work) if verdict.work.record else "it"
            code = verdict.blockers[0].cause.code
            state = f"[{code}] {wording.left(verdict.work)}"
            if told.get(name) != state:
                told[name] = state
                tell(f"Waiting for {name}: {state}")

    def unfinished() -> list[Run]:
        return [each for each in repairs if each.verdicts and not each.error]

    def look() -> list[Run]:
        for_each(unfinished(), advance, go_on=len(repairs) > 1)
        return unfinished()

    for each in unfinished():
        each.leave_to_the_controllers()
    with contextlib.suppress(tenacity.RetryError):
        tenacity.Retrying(
            retry=tenacity.retry_if_result(bool),
            stop=tenacity.stop_after_delay(limit),
            wait=tenacity.wait_fixed(_LOOK_EVERY),
        )(look)
