"""A Kubernetes object, cut down to what bears on an operation."""

from collections.abc import Mapping
import dataclasses
import datetime
import enum
import functools

from magnum_cluster_api_fix.model import kinds


@dataclasses.dataclass(frozen=True)
class Condition:
    type: str
    status: str
    reason: str = ""
    message: str = ""
    changed_at: datetime.datetime | None = None


@dataclasses.dataclass(frozen=True)
class Report:
    """What a controller says is wrong."""

    # Only for the operator: it holds addresses, and may hold anything.
    message: str
    reason: str = ""
    at: datetime.datetime | None = None
    # Its condition can repeat what other objects, Nodes or pods report.
    is_summary: bool = False

    def __str__(self) -> str:
        return self.message or self.reason


class DeletionStep(enum.Enum):
    """What a terminating Machine waits for."""

    UNKNOWN = enum.auto()
    PRE_DRAIN_HOOK = enum.auto()
    DRAIN = enum.auto()
    VOLUME_DETACH = enum.auto()
    PRE_TERMINATE_HOOK = enum.auto()
    # The deletion of its infrastructure and bootstrap objects.
    CHILDREN = enum.auto()
    NODE = enum.auto()
    # A step that is new to us.
    OTHER = enum.auto()


@dataclasses.dataclass(frozen=True)
class Deleting:
    """How far a Machine's deletion has come."""

    step: DeletionStep = DeletionStep.UNKNOWN
    message: str = ""
    failed: bool = False
    # In the old style, a step that timed out looks like one that goes on.
    may_be_over: bool = True


@dataclasses.dataclass(frozen=True)
class Facts:
    """What an object's conditions say. A field is None if they do not."""

    # The summary: Ready or, without that, Available.
    available: bool | None = None
    unavailable_since: datetime.datetime | None = None
    # Its controller has seen a pause, its own or its Cluster's.
    paused: bool = False
    # The report of each condition that is False and says why.
    errors: tuple[Report, ...] = ()
    # The reports of the conditions that say why it cannot scale up.
    scaling_errors: tuple[Report, ...] = ()
    # Since when a set has had fewer machines than it is to have.
    short_since: datetime.datetime | None = None
    # The message of every condition.
    messages: tuple[str, ...] = ()

    # Of a Cluster.
    infrastructure_ready: bool | None = None
    control_plane_initialized: bool | None = None
    control_plane_up: bool | None = None
    # Its infrastructure and its control plane are ready, whatever its workers.
    serves: bool = False
    # Cluster API's probe cannot reach the cluster's own Kubernetes API.
    api_unreachable: bool = False
    api_answers: bool = False
    api_unreachable_since: datetime.datetime | None = None
    topology_error: Report | None = None

    # Of a Machine.
    deleting: Deleting = Deleting()
    # The drain got no connection to the cluster's own Kubernetes API.
    drain_cannot_connect: bool = False
    # A Node that only lacks disk, memory or process IDs is still ready.
    node_ready: bool | None = None
    # Whether a master's API server and etcd member run.
    member_ready: bool | None = None
    # A health check has found it unhealthy, so auto-healing may remove it.
    failed_health_check: bool = False
    # Since when its Node has been ready, or has not.
    node_since: datetime.datetime | None = None
    # Its kubelet is silent, or the cluster's API cannot be asked.
    node_unknown: bool = False
    # Cluster API's latest look for its first Node has found none.
    node_absent: bool = False
    # What the Node itself reports.
    node_error: Report | None = None
    up_to_date: bool | None = None
    lacks_bootstrap_data: bool = False
    bootstrap_error: Report | None = None

    # Of a Machine, or of the provider's objects.
    server_active_at: datetime.datetime | None = None
    login_failed: bool = False
    awaits_load_balancer: bool = False

    # Of a control plane's etcd, or of a Machine's member of it.
    etcd_error: Report | None = None
    etcd_unknown: Report | None = None
    # Of a master's pods: its API server or etcd, and the other two.
    pod_error: Report | None = None
    # One of those two has crashed, and is not only starting.
    pod_crashes: bool = False
    manager_error: Report | None = None
    # Of a control plane. A healthy rollout causes neither of these errors.
    member_error: Report | None = None
    startup_error: Report | None = None
    # Why it neither adds nor removes a master.
    scaling_block: Report | None = None

    # Of a ClusterResourceSet.
    apply_error: Report | None = None


@dataclasses.dataclass(frozen=True)
class Event:
    # The UID of the object that it is about.
    uid: str
    reason: str
    message: str
    seen_at: datetime.datetime | None = None
    is_warning: bool = True


@dataclasses.dataclass(frozen=True)
class Infrastructure:
    """What an object of the provider records of the cloud."""

    # What the provider made for it, and will have to delete.
    made_ids: frozenset[str] = frozenset()
    # IDs and addresses of what the user supplied, which has to stay.
    supplied: frozenset[str] = frozenset()


@dataclasses.dataclass(frozen=True)
class Reference:
    group: str
    kind: str
    name: str
    uid: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    def points_to(self, other: "KubeObject") -> bool:
        return (self.group, self.kind, self.name) == other.key and (
            not self.uid or self.uid == other.uid
        )


@dataclasses.dataclass(frozen=True)
class KubeObject:
    kind: kinds.Kind
    name: str
    namespace: str
    uid: str = ""
    resource_version: str = ""
    labels: Mapping[str, str] = dataclasses.field(default_factory=dict)
    annotations: Mapping[str, str] = dataclasses.field(default_factory=dict)
    finalizers: tuple[str, ...] = ()
    owners: tuple[Reference, ...] = ()
    # Infrastructure, control plane and bootstrap objects that it names.
    references: tuple[Reference, ...] = ()
    created_at: datetime.datetime | None = None
    deleted_at: datetime.datetime | None = None
    # Only for display and for a site's rules. Both styles, new ones first.
    conditions: tuple[Condition, ...] = ()
    facts: Facts = Facts()
    # Whether a controller with the new style, 1.9 or later, has reported.
    new_style: bool = False
    # Failure messages and last operations from outside the conditions.
    errors: tuple[str, ...] = ()
    # Only a Cluster's: elsewhere spec.paused does not stop a deletion.
    spec_paused: bool = False
    # Whether it is provisioned. None where its status does not say.
    ready: bool | None = None
    provider_id: str = ""
    server_id: str = ""
    node: str = ""
    drain_timeout: float = 0
    # The version of Kubernetes of a Machine, or of a set's new machines.
    version: str = ""
    # How many machines a set is to have.
    replicas: int | None = None
    # How many of them its status calls ready.
    ready_replicas: int | None = None
    # Whether its status shows that its controller has more to do about its
    # spec, or has not seen it.
    is_behind: bool = False
    image: str = ""
    # Its server's status in Nova, as the provider last saw it.
    server_status: str = ""
    flavor: str = ""
    # The provider has looked up all but the flavor.
    lacks_flavor: bool = False
    # Whether the provider will do nothing more to get it a running server.
    is_given_up: bool = False
    # Whether the provider makes volumes for it.
    has_volumes: bool = False
    credential_secret: str = ""
    infrastructure: Infrastructure = dataclasses.field(
        default_factory=Infrastructure
    )

    def __str__(self) -> str:
        return f"{self.kind.name} {self.name}"

    @functools.cached_property
    def key(self) -> tuple[str, str, str]:
        return self.kind.group, self.kind.name, self.name

    @property
    def entry(self) -> str:
        """The name of the topology entry that a set or Machine is of."""
        return self.labels.get(kinds.GROUP_LABEL, kinds.CONTROL_PLANE_ENTRY)

    @property
    def terminating(self) -> bool:
        return self.deleted_at is not None

    @property
    def paused(self) -> bool:
        return self.spec_paused or kinds.PAUSED in self.annotations

    @property
    def changed_at(self) -> datetime.datetime | None:
        """The latest time that the object records."""
        times = [c.changed_at for c in self.conditions]
        times += [self.created_at, self.deleted_at]
        return max(filter(None, times), default=None)

    @functools.cached_property
    def hooks(self) -> list[str]:
        prefixes = (kinds.PRE_DRAIN_HOOK, kinds.PRE_TERMINATE_HOOK)
        return sorted(k for k in self.annotations if k.startswith(prefixes))

    @functools.cached_property
    def third_party_finalizers(self) -> list[str]:
        """The finalizers that are not shown to be its own controller's."""
        own = set(kinds.KNOWN_FINALIZERS)
        group, kind = self.kind.group, self.kind.name.lower()
        is_ours = self.kind in (kinds.CLUSTER, kinds.BOOTSTRAP, *kinds.TREE)
        # A controller names its finalizer after its kind and its domain.
        if "." in group and not is_ours:
            own |= {group, self.kind.resource, f"{kind}.{group}"}
            endings = ("", "-controller", "-controller-manager")
            own |= {f"{group}/{kind}{ending}" for ending in endings}
        return [name for name in self.finalizers if name not in own]


@dataclasses.dataclass(frozen=True)
class Topology:
    """The part of a Cluster that says which node groups it should have."""

    entries: tuple[str, ...] = ()
    class_name: str = ""
    class_namespace: str = ""
    version: str = ""
    # By entry. An autoscaled one has none.
    replicas: Mapping[str, int] = dataclasses.field(default_factory=dict)
    # The image's UUID, by entry.
    images: Mapping[str, str] = dataclasses.field(default_factory=dict)
    # The flavor's name, by entry.
    flavors: Mapping[str, str] = dataclasses.field(default_factory=dict)
    master_flavor: str = ""
    # The least and the most machines of each autoscaled entry.
    ranges: Mapping[str, tuple[int, int]] = dataclasses.field(
        default_factory=dict
    )
    # The URL of the cluster's own Kubernetes API.
    address: str = ""
    # Whether a variable holds a copy of the cluster's credential.
    has_credential: bool = False
    # The server group that each entry names.
    server_group_ids: Mapping[str, str] = dataclasses.field(
        default_factory=dict
    )
