"""What the engine would do, what it has done, and what it will not do."""

from collections.abc import Callable
from collections.abc import Mapping
from collections.abc import Sequence
import dataclasses
import enum
from typing import Any

from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.actions import key_of
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Need
from magnum_cluster_api_fix.model.permissions import Offer
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Verdict


class Task(enum.Enum):
    """A step's ``action`` in the command's output. The values are public."""

    START = "redo-request"
    EXPIRE = "expire-request"
    UNPAUSE = "unpause"
    SKIP_DRAIN = "skip-drain"
    LIFT_HOOK = "lift-hook"
    SET_CREDENTIAL = "set-credential"
    SET_DRAIN_TIMEOUT = "set-drain-timeout"
    DELETE_SERVER = "delete-server"
    DELETE_RESOURCE = "delete-resource"
    DELETE = "delete"
    RELEASE = "release"
    CLEAN_UP = "clean-up"
    FINISH = "finish-row"
    ABANDON = "abandon"
    KEEP = "keep"
    VERIFY = "verify"
    POLL = "poll"
    SAVE_PROGRESS = "save-progress"
    RETRY = "retry"
    RESIZE = "resize"
    SET_STATUS = "set-status"
    RESET_STATUS = "reset-status"
    HAND_BACK = "hand-back"


# A step's owner, task and subject.
StepKey = tuple[str, Task, str]


class Result(enum.Enum):
    """A step's ``state`` in the command's output. The values are public."""

    PLANNED = "planned"
    # It will be possible later, or somebody else will do it.
    WAITING = "waiting"
    REFUSED = "refused"
    DONE = "done"
    FAILED = "failed"


class OnFailure(enum.Enum):
    """What becomes of a step when one of its clean-up actions fails."""

    STOP = enum.auto()
    # Waiting would not help where policy forbids a clean-up.
    SKIP_IF_FORBIDDEN = enum.auto()
    # A later step does it again.
    SKIP = enum.auto()


@dataclasses.dataclass(frozen=True)
class UpstreamPoll:
    """What only upstream's poll of a new cluster can tell."""

    # For the cluster's record.
    columns: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    # The name of the exception, if it raised one.
    error: str = ""


@dataclasses.dataclass(frozen=True)
class Step:
    """Actions that have one reason, and run in order."""

    stage: Stage
    task: Task
    subject: str
    # The evidence in words, or why the step is not taken.
    detail: str
    actions: tuple[Action, ...] = ()
    result: Result = Result.PLANNED
    needs: tuple[Need, ...] = ()
    # Whether its owner's later stages wait for as long as it is in the plan.
    holds_up: bool = False
    # What would stay behind.
    stays: tuple[str, ...] = ()
    # The IDs of the cloud resources that it is about, or leaves behind.
    resource_ids: frozenset[str] = frozenset()
    # The writes that follow once it no longer waits.
    later: tuple[Action, ...] = ()
    # The UUID of its record, or the name of its leftovers' cluster.
    owner: str = ""
    # The status with which it ends the cluster's operation, if it does.
    concludes: str = ""
    # Whether it says that an operation has stalled.
    warns: bool = False
    on_failure: OnFailure = OnFailure.STOP
    # ``permit`` fills this in: the permission without which it is not taken.
    lacks: tuple[Grant, ...] = ()
    # The applier fills these in.
    failure: Failure | None = None
    skipped: tuple[tuple[Action, Failure], ...] = ()
    # The deletions whose target had already gone.
    needless: tuple[Action, ...] = ()
    polled: UpstreamPoll | None = None
    made: Offer | None = None

    def but(self, **changes: Any) -> "Step":
        # A long plan makes many copies, and ``replace`` is five times slower.
        new = object.__new__(Step)
        vars(new).update(vars(self), **changes)
        if len(vars(new)) != len(vars(self)):
            raise TypeError(f"A step lacks one of {', '.join(changes)}.")
        return new

    def refused(self, why: str) -> "Step":
        return self.but(
            result=Result.REFUSED, detail=why, actions=(), stays=()
        )

    def waiting(self, why: str) -> "Step":
        return self.refused(why).but(result=Result.WAITING)

    def kept(self, why: str) -> "Step":
        """Return a copy that says that the step's subject stays for good."""
        return self.waiting(why).but(
            stage=Stage.FINISH,
            task=Task.KEEP,
            holds_up=False,
            stays=(self.subject,),
        )

    @property
    def key(self) -> StepKey:
        return self.owner, self.task, self.subject

    @property
    def unskipped(self) -> list[Action]:
        skipped = [action for action, _ in self.skipped]
        return [a for a in self.actions if not any(a is s for s in skipped)]


@dataclasses.dataclass(frozen=True)
class Plan:
    steps: tuple[Step, ...] = ()
    verdicts: tuple[Verdict, ...] = ()

    @property
    def planned(self) -> list[Step]:
        return [s for s in self.steps if s.result is Result.PLANNED]

    @property
    def due(self) -> list[Step]:
        """The planned steps of the first stage.

        All other steps are decided anew after them.
        """
        planned = self.planned
        return [step for step in planned if step.stage == planned[0].stage]

    @property
    def action_keys(self) -> frozenset[str]:
        """The keys of all writes that the plan lists, for now or later."""
        return frozenset(
            key_of(action)
            for step in self.steps
            for action in (*step.actions, *step.later)
        )


@dataclasses.dataclass(frozen=True)
class History:
    """What has happened since the lock was taken."""

    began_with: ClusterRecord | None = None
    taken: tuple[Step, ...] = ()
    # Without the lock, only reasons are written.
    lock_failure: Failure | None = None
    # Why things stay. Once their objects have gone, no plan says that.
    kept: Mapping[StepKey, Step] = dataclasses.field(default_factory=dict)

    def after(
        self, steps: Sequence[Step], seen: Snapshot, among: Sequence[Step] = ()
    ) -> "History":
        """Add the steps of one stage, which have led to that snapshot."""
        kept = {s.key: s for s in among if s.task is Task.KEEP}
        taken = (*self.taken, *steps)
        # An operation that was picked up begins with that status.
        is_new = all(step.stage is Stage.PICK_UP for step in taken)
        began_with = seen.record if is_new else self.began_with
        return History(
            began_with, taken, self.lock_failure, {**self.kept, **kept}
        )

    @property
    def left_behind(self) -> list[Step]:
        """The reasons for what the steps that were done have left."""
        done = (step for step in self.taken if step.result is Result.DONE)
        ids = {each for step in done for each in step.resource_ids}
        return [step for step in self.kept.values() if step.resource_ids & ids]

    def did(self, *stages: Stage) -> list[Step]:
        done = (step for step in self.taken if step.result is Result.DONE)
        return [step for step in done if step.stage in stages]

    @property
    def upstream(self) -> UpstreamPoll:
        polls = filter(None, (step.polled for step in self.taken))
        return next(polls, UpstreamPoll())


Decider = Callable[[Snapshot, History], Plan]
