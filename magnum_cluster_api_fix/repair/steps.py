"""What a repair is asked for, and the steps that it is made of."""

from collections.abc import Callable
import dataclasses
import datetime
import enum

from magnum_cluster_api_fix.clients.credentials import Credential


@dataclasses.dataclass(frozen=True)
class Options:
    older_than: datetime.timedelta
    unpause: bool = False
    skip_drain: bool = False
    lift_hooks: tuple[str, ...] = ()
    delete_servers: bool = False
    server_ids: tuple[str, ...] = ()
    credentials: tuple[Credential, ...] = ()
    infrastructure_gone: bool = False


class State(enum.Enum):
    PLANNED = "planned"
    # It will be possible later, or somebody else will do it.
    WAITING = "waiting"
    REFUSED = "refused"
    DONE = "done"
    FAILED = "failed"


class Stage(enum.IntEnum):
    """Steps run in this order."""

    REQUEST = 0
    CREDENTIAL = 1
    UNPAUSE = 2
    MACHINE_STEPS = 3
    SERVERS = 4
    OBJECTS = 5
    RELEASE = 6
    ROW = 7


class Refusal(Exception):
    """The evidence, read again, no longer supports the step."""

    state = State.REFUSED


class Pending(Refusal):
    """The step has done what it can, and others must do the rest."""

    state = State.WAITING


@dataclasses.dataclass(frozen=True)
class Step:
    stage: Stage
    action: str
    subject: str
    state: State
    # The evidence for it, or why it is not taken.
    detail: str
    # Within a stage, lower levels of the tree go first.
    level: int = 0
    # Returns what the operator should know of the result, if anything.
    run: Callable[[], str | None] | None = None


class Plan:
    def __init__(self, attempted: frozenset[tuple[str, str]]) -> None:
        self._attempted = attempted
        self._steps: dict[tuple[str, str], Step] = {}

    @property
    def steps(self) -> list[Step]:
        return sorted(self._steps.values(), key=lambda s: (s.stage, s.level))

    def take(
        self,
        stage: Stage,
        action: str,
        subject: object,
        evidence: str,
        run: Callable[[], str | None],
        level: int = 0,
    ) -> bool:
        """Plan a step, and say whether later ones can count on it.

        They cannot if it has been tried already and is still needed.
        """
        key = (action, str(subject))
        if key in self._attempted:
            return False
        self._steps[key] = Step(
            stage, *key, State.PLANNED, evidence, level, run
        )
        return True

    def leave(
        self,
        stage: Stage,
        action: str,
        subject: object,
        state: State,
        why: str,
        level: int = 0,
    ) -> None:
        key = (action, str(subject))
        self._steps[key] = Step(stage, *key, state, why, level)
