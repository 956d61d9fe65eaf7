"""One operation on a node group, a cluster or an object, and its state."""

import dataclasses
import datetime
import enum
import functools

from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.objects import DeletionStep
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.records import Record
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.tree import Tree
from magnum_cluster_api_fix.model.tree import is_machine


class State(enum.Enum):
    """How far a deletion has come."""

    NOT_REQUESTED = enum.auto()
    # Cluster API has yet to be told, and the request is recent.
    REQUESTED = enum.auto()
    # Cluster API was never told, and the request is old or has no stamp.
    EXPIRED = enum.auto()
    # Cluster API was never told, and Magnum says DELETE_FAILED.
    FAILED = enum.auto()
    # Cluster API has been told.
    UNDER_WAY = enum.auto()
    # Cluster API has been told, though Magnum says DELETE_FAILED.
    INTERRUPTED = enum.auto()
    # It was requested, and the Cluster cannot be read.
    UNKNOWN = enum.auto()


NOT_STARTED = (State.REQUESTED, State.EXPIRED, State.FAILED)
STARTED = (State.UNDER_WAY, State.INTERRUPTED)
# Magnum polls these, and shows their reason.
IN_PROGRESS = (State.REQUESTED, State.UNDER_WAY, State.UNKNOWN)
_PAST_THE_DRAIN = (
    DeletionStep.PRE_TERMINATE_HOOK,
    DeletionStep.CHILDREN,
    DeletionStep.NODE,
)


class Operation(enum.Enum):
    """A kind of operation. The values are public."""

    DELETE = "delete"
    CREATE = "create"
    # Also any other update of a node group.
    RESIZE = "resize"
    UPGRADE = "upgrade"
    # By the autoscaler or a health check, without Magnum's knowledge.
    MACHINE_DELETION = "machine-deletion"
    # No operation, but a cluster that is not healthy.
    HEALTH = "health"


QUIET_AFTER = datetime.timedelta(minutes=2)


@dataclasses.dataclass(frozen=True)
class Work:
    snapshot: Snapshot
    # None for the whole cluster, and without Magnum.
    group: GroupRecord | None = None
    objects: tuple[KubeObject, ...] = ()
    # When it was requested, if that is known.
    since: datetime.datetime | None = None
    # The failed calls that hold it up.
    failures: tuple[Failure, ...] = ()
    # What the provider made for the cluster as a whole, as far as it was read.
    infrastructure: tuple[cloud.Resource, ...] = ()
    operation: Operation = Operation.DELETE

    def __str__(self) -> str:
        cluster = self.snapshot.record
        return f"{self.group} of {cluster}" if self.group else str(cluster)

    @property
    def record(self) -> Record | None:
        return self.group or self.snapshot.record

    @property
    def uuid(self) -> str:
        """The UUID of the record. Empty for an object outside Magnum."""
        return self.record.uuid if self.record else ""

    @property
    def stalled(self) -> bool:
        snapshot = self.snapshot
        return bool(
            self.since
            and snapshot.now - self.since > snapshot.policy.stall_after
        )

    @property
    def quiet(self) -> bool:
        """Whether the operation has stalled, or its objects are unchanged.

        They must be unchanged for ``QUIET_AFTER``, which is long enough for a
        brief wait to end.
        """
        changed_at = self.snapshot.changed_at
        return self.stalled or bool(
            changed_at and self.snapshot.now - changed_at >= QUIET_AFTER
        )

    @property
    def awaits_topology(self) -> bool:
        """Whether the operation waits for the Cluster or its controller."""
        return self.operation is not Operation.MACHINE_DELETION

    @property
    def needs_class(self) -> bool:
        """Whether the operation cannot go on without the ClusterClass.

        From Cluster API 1.10, a Cluster without its class deletes nothing.
        """
        going = [obj.kind for obj in self.objects if obj.terminating]
        return self.awaits_topology or going == [kinds.CLUSTER]

    @property
    def paused_objects(self) -> list[KubeObject]:
        """The objects whose pause stops this operation."""
        found = [obj for obj in self.objects if obj.paused]
        cluster = self.snapshot.cluster
        if cluster is None or cluster in found:
            return found
        # Its annotation stops only the Cluster's own controllers.
        if cluster.spec_paused or (cluster.paused and self.awaits_topology):
            return [cluster, *found]
        return found

    @property
    def moving_objects(self) -> list[KubeObject]:
        """The cluster's objects that ``clusterctl move`` has marked."""
        return self.snapshot.moving_objects

    @functools.cached_property
    def moved_objects(self) -> list[KubeObject]:
        """The objects that a move has already copied to another cluster."""
        marked = self.moving_objects
        return [o for o in marked if kinds.DELETE_FOR_MOVE in o.annotations]

    @functools.cached_property
    def tree(self) -> Tree:
        return Tree(self.objects)

    def of_kind(self, *wanted: kinds.Kind) -> list[KubeObject]:
        return [obj for obj in self.objects if obj.kind in wanted]

    def terminating(self, *wanted: kinds.Kind) -> list[KubeObject]:
        return [obj for obj in self.of_kind(*wanted) if obj.terminating]

    def servers_of(self, obj: KubeObject) -> list[cloud.Server]:
        """Return the seen servers with an object's server ID or its name."""
        view = self.snapshot.cloud
        if not view.seen(Api.SERVERS):
            return []
        by_id = view.matching(Api.SERVERS, "id", obj.server_id)
        by_name = view.matching(Api.SERVERS, "name", obj.name)
        return [*by_id, *(s for s in by_name if s.id != obj.server_id)]

    def step_of(self, machine: KubeObject) -> DeletionStep:
        """Return the step at which a terminating Machine waits."""
        snapshot, deleting = self.snapshot, machine.facts.deleting
        if not deleting.may_be_over:
            return deleting.step
        for ref in machine.references:
            below = snapshot.resolve(ref)
            if snapshot.is_missing(ref) or (below and below.terminating):
                return DeletionStep.CHILDREN
        return deleting.step

    def machines_of(self, server: cloud.Server) -> list[KubeObject]:
        """Return the machines that have this server, or are above one."""
        return self._machines_by_server.get(server.id, [])

    @functools.cached_property
    def _machines_by_server(self) -> dict[str, list[KubeObject]]:
        found: dict[str, list[KubeObject]] = {}
        # With ``--object``, the Machine may be above the object named.
        whole = Tree(self.snapshot.objects)
        for machine in filter(is_machine, self.snapshot.objects):
            below = whole.with_descendants(machine)
            for id_ in {s.id for obj in below for s in self.servers_of(obj)}:
                found.setdefault(id_, []).append(machine)
        return found

    def awaits_drain(self, machine: KubeObject) -> bool:
        """Say whether a Machine's node may still have pods or volumes."""
        # Cluster API drains nothing once the whole Cluster is going.
        if not machine.node or self.snapshot.cluster_is_going:
            return False
        if not machine.terminating:
            return True
        return self.step_of(machine) not in _PAST_THE_DRAIN

    def holding_hooks(self, machine: KubeObject) -> list[str]:
        """Return the hooks that keep a Machine's server from going."""
        if self.snapshot.cluster_is_going:
            # With the whole control plane going, etcd needs no tidying.
            return [h for h in machine.hooks if h != kinds.CONTROL_PLANE_HOOK]
        return machine.hooks


@dataclasses.dataclass(frozen=True)
class Deletion(Work):
    """What is left of one node group or, without a group, of the cluster."""

    state: State = State.NOT_REQUESTED
    # Servers that belong to no object any more.
    strays: tuple[cloud.Server, ...] = ()
    # Its Cluster is absent while servers run that another may manage.
    runs_elsewhere: bool = False
    # The load balancers of the cluster's Services and Ingresses that have to
    # go.
    balancers: tuple[cloud.Balancer, ...] = ()
    # Their load balancers that stay, each with the reason.
    kept_balancers: tuple[tuple[cloud.Balancer, str], ...] = ()
    # Others' ports that use the cluster's infrastructure.
    foreign_ports: tuple[cloud.Port, ...] = ()
    # The provider's ports whose machine has gone.
    dead_ports: tuple[cloud.Port, ...] = ()

    @property
    def awaits_topology(self) -> bool:
        deployments = self.of_kind(kinds.DEPLOYMENT)
        return self.group is not None and (
            self.state in NOT_STARTED
            or not all(obj.terminating for obj in deployments)
        )

    @functools.cached_property
    def servers(self) -> list[cloud.Server]:
        """The deletion's servers, with or without an object, each once."""
        found = [s for obj in self.objects for s in self.servers_of(obj)]
        return list({s.id: s for s in (*found, *self.strays)}.values())
