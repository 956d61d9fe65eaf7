"""What the engine would do, what it has done, and what it will not do."""

from collections.abc import Mapping
import dataclasses
import enum
from typing import Any

from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.records import ClusterRecord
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
    SET_STATUS = "set-status"
    RESET_STATUS = "reset-status"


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
class Step:
    """Actions that stand on one proof, and run in order."""

    stage: Stage
    task: Task
    subject: str
    result: Result
    # The proof, or why the step is not taken.
    detail: str
    actions: tuple[Action, ...] = ()
    # Within a stage, lower levels go first.
    level: int = 0
    # The permissions without which it is not taken.
    lacks: tuple[Grant, ...] = ()
    # The names and IDs, given with a permission, that it answers to.
    uses: tuple[Grant, ...] = ()
    # What would stay behind.
    stays: tuple[str, ...] = ()
    # The UUID of the record that it is for, if there is one.
    owner: str = ""
    # The status with which it ends the cluster's operation, if it does.
    concludes: str = ""
    on_failure: OnFailure = OnFailure.STOP
    failure: Failure | None = None
    # The actions that were skipped, each with its failure.
    skipped: tuple[tuple[Action, Failure], ...] = ()

    @property
    def key(self) -> tuple[Task, str]:
        return self.task, self.subject

    @property
    def unskipped(self) -> list[Action]:
        skipped = [action for action, _ in self.skipped]
        return [action for action in self.actions if action not in skipped]


def key_of(action: Action) -> str:
    """Return what tells an action from every other, even on a namesake."""
    obj = getattr(action, "obj", None)
    return f"{action} {obj.uid}" if obj else str(action)


@dataclasses.dataclass(frozen=True)
class Plan:
    steps: tuple[Step, ...] = ()
    verdicts: tuple[Verdict, ...] = ()

    @property
    def planned(self) -> list[Step]:
        return [s for s in self.steps if s.result is Result.PLANNED]

    @property
    def action_keys(self) -> frozenset[str]:
        """Those of every write that the plan lists, for now or for later."""
        return frozenset(key_of(a) for s in self.steps for a in s.actions)

    @property
    def due(self) -> list[Step]:
        """The first level. Later ones count on it, and are decided anew."""
        planned = self.planned
        return [
            step
            for step in planned
            if (step.stage, step.level) == (planned[0].stage, planned[0].level)
        ]


@dataclasses.dataclass(frozen=True)
class UpstreamPoll:
    """What upstream's poll would have saved, by the UUID of the record."""

    saved: Mapping[str, Mapping[str, Any]] = dataclasses.field(
        default_factory=dict
    )
    # The name of the exception, where it raised one.
    errors: Mapping[str, str] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class History:
    """What has happened since the lock was taken."""

    began_with: ClusterRecord | None = None
    taken: tuple[Step, ...] = ()
    upstream: UpstreamPoll = dataclasses.field(default_factory=UpstreamPoll)
    # Without the lock, only reasons are written.
    lock_failure: Failure | None = None
