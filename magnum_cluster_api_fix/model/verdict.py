"""Why an operation waits."""

from collections.abc import Callable
from collections.abc import Iterable
import dataclasses
import enum

from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import Work


class Actor(enum.Enum):
    TENANT = "tenant"
    OPERATOR = "operator"


@dataclasses.dataclass(frozen=True)
class Cause:
    code: str
    # Causes are reported by rising rank: the root before its symptoms.
    rank: int
    actor: Actor
    next_step: str
    # For the manual.
    meaning: str = ""
    # The permissions with which ``repair`` gets past it. None: it does not.
    remedy: tuple[Flag, ...] | None = None
    # Whether a create or update waits for it without a deadline.
    excuses: bool = False
    # Whether a create or update fails if it lasts. Silence is no evidence.
    is_evidence: bool = False


@dataclasses.dataclass(frozen=True)
class Blocker:
    cause: Cause
    # The tenant reads this.
    summary: str
    # Where in the tree it lies.
    objects: tuple[KubeObject, ...] = ()
    servers: tuple[cloud.Server, ...] = ()
    # Only the operator reads this.
    detail: str = ""
    # The words of a command, other than ``repair``, that comes next.
    command: tuple[str, ...] = ()


Rule = Callable[[Deletion], Iterable[Blocker]]


@dataclasses.dataclass(frozen=True)
class Verdict:
    work: Work
    # Deepest first; empty only where nothing was requested.
    blockers: tuple[Blocker, ...] = ()
    # The verdict of the operation that this one waits for.
    awaited: "Verdict | None" = None

    @property
    def root(self) -> "Verdict":
        """The verdict of the operation that holds this one up, or itself."""
        return self.awaited.root if self.awaited else self
