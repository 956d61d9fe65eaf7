"""One deletion, what blocks it, and what is to be done about it."""

from collections.abc import Callable
from collections.abc import Iterable
import dataclasses
import datetime
import enum

from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.rows import GroupRow
from magnum_cluster_api_fix.model.rows import Row
from magnum_cluster_api_fix.model.snapshot import Failure
from magnum_cluster_api_fix.model.snapshot import Snapshot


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


@dataclasses.dataclass(frozen=True)
class Blocker:
    cause: Cause
    summary: str
    # Where in the tree it lies.
    objects: tuple[KubeObject, ...] = ()
    servers: tuple[cloud.Server, ...] = ()


@dataclasses.dataclass(frozen=True)
class Deletion:
    """What is left of one node group or, without a group, of the cluster."""

    snapshot: Snapshot
    group: GroupRow | None = None
    objects: tuple[KubeObject, ...] = ()
    # Servers that belong to no object any more.
    strays: tuple[cloud.Server, ...] = ()
    balancers: tuple[cloud.Balancer, ...] = ()
    failures: tuple[Failure, ...] = ()

    @property
    def row(self) -> Row:
        return self.group or self.snapshot.row

    @property
    def live(self) -> bool:
        """Whether Cluster API has yet to be told to delete it."""
        if self.group is not None:
            return self.group.name in self.snapshot.topology.entries
        cluster = self.snapshot.cluster
        return cluster is not None and not cluster.terminating

    @property
    def asked_for(self) -> bool:
        """Whether a request stands. One that has failed does not."""
        return (self.group or self.snapshot.row).deleting

    @property
    def unfinished(self) -> bool:
        """Whether it is under way or has failed, and not just looked at."""
        row = self.group or self.snapshot.row
        return row.deleting or row.delete_failed

    @property
    def going(self) -> bool:
        """As ``unfinished``, also for objects that have no row in Magnum."""
        if self.snapshot.row.uuid:
            return self.unfinished
        return any(obj.terminating for obj in self.objects)

    @property
    def stamped_at(self) -> datetime.datetime | None:
        if self.group is not None:
            return self.group.stamped_at
        return self.snapshot.row.requested_at

    @property
    def requested_at(self) -> datetime.datetime | None:
        """The stamp, or the one that a request from before it is given.

        Only a deletion that Cluster API has already taken up gets one, so
        that a derived stamp has nothing live to destroy.
        """
        cluster = self.snapshot.cluster
        if self.stamped_at or self.live or cluster is None:
            return self.stamped_at
        if self.group is None:
            return cluster.deleted_at
        return self.group.changed_at if self.asked_for else None

    @property
    def stalled(self) -> bool:
        since, snapshot = self.requested_at, self.snapshot
        return bool(
            since and snapshot.now - since > snapshot.policy.stall_after
        )

    @property
    def awaits_topology(self) -> bool:
        """Whether a group waits for the Cluster or its controller."""
        deployments = self.of_kind(kinds.DEPLOYMENT)
        return self.group is not None and (
            self.live or not all(obj.terminating for obj in deployments)
        )

    def of_kind(self, *wanted: kinds.Kind) -> list[KubeObject]:
        return [obj for obj in self.objects if obj.kind in wanted]

    def terminating(self, *wanted: kinds.Kind) -> list[KubeObject]:
        return [obj for obj in self.of_kind(*wanted) if obj.terminating]

    def servers_of(self, obj: KubeObject) -> list[cloud.Server]:
        """The servers, if any were read, that have its ID or its name."""
        view = self.snapshot.cloud
        servers = view.servers if view and view.servers else ()
        return [
            s for s in servers if s.id == obj.server_id or s.name == obj.name
        ]


Rule = Callable[[Deletion], Iterable[Blocker]]


class Outcome(enum.Enum):
    START = "start"
    WAIT = "wait"
    FINISH = "finish"
    # The request is too old to destroy anything.
    EXPIRE = "expire"
    # Nobody is asking, or no longer.
    LEAVE = "leave"


@dataclasses.dataclass(frozen=True)
class Verdict:
    deletion: Deletion
    outcome: Outcome
    # Deepest first; empty only when nothing is left or being deleted.
    blockers: tuple[Blocker, ...] = ()

    @property
    def is_waiting(self) -> bool:
        return self.outcome in (Outcome.START, Outcome.WAIT)
