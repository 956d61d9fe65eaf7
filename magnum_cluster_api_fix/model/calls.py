"""The requests that the package makes, and how they fail."""

import dataclasses
import enum
from typing import Any
from typing import NamedTuple

from magnum_cluster_api_fix.model.kinds import Kind


class Service(enum.Enum):
    KUBERNETES = "Kubernetes"
    HELM = "Helm"
    NOVA = "Nova"
    NEUTRON = "Neutron"
    OCTAVIA = "Octavia"
    CINDER = "Cinder"
    GLANCE = "Glance"
    KEYSTONE = "Keystone"
    QUEUE = "The message queue"


class Verb(enum.Enum):
    GET = "get"
    LIST = "list"
    CREATE = "create"
    UPDATE = "update"
    PATCH = "patch"
    DELETE = "delete"


READS = (Verb.GET, Verb.LIST)


class MadeFor(enum.Enum):
    """What a kind of cloud resource serves, if a cluster can leave one."""

    CLUSTER = enum.auto()
    MACHINE = enum.auto()
    CLAIM = enum.auto()


class _Row(NamedTuple):
    service: Service
    noun: str
    # Where its service lists it. Empty if it is read in a way of its own.
    path: str = ""
    made_for: MadeFor | None = None
    microversion: str | None = None
    # Whether the plain list has only names and IDs.
    has_detail_list: bool = False
    # Whether it is still there for a while after its deletion is accepted.
    goes_slowly: bool = False


class Api(enum.Enum):
    """What a service holds, other than a kind of Kubernetes object.

    A cluster's resources are read in this order: which ports matter depends
    on the kinds before them.
    """

    # A large plan hashes the members a million times, and Enum's hash is slow.
    __hash__ = object.__hash__

    # From 2.47 a server shows its flavor's name.
    SERVERS = _Row(
        Service.NOVA,
        "server",
        "/servers",
        microversion="2.47",
        has_detail_list=True,
        goes_slowly=True,
    )
    # From 2.13 a server group shows its project.
    SERVER_GROUPS = _Row(
        Service.NOVA, "server group", "/os-server-groups", microversion="2.13"
    )
    # From 2.69 a cell that is down shows among the services.
    COMPUTE_SERVICES = _Row(
        Service.NOVA, "compute service", microversion="2.69"
    )
    FLAVORS = _Row(Service.NOVA, "flavor", "/flavors")
    LIMITS = _Row(Service.NOVA, "limit")
    KEY_PAIRS = _Row(Service.NOVA, "key pair", microversion="2.13")
    BALANCERS = _Row(
        Service.OCTAVIA,
        "load balancer",
        "/lbaas/loadbalancers",
        MadeFor.CLUSTER,
        goes_slowly=True,
    )
    BALANCER_PARTS = _Row(Service.OCTAVIA, "load balancer part")
    MEMBERS = _Row(Service.OCTAVIA, "load balancer member")
    FLOATING_IPS = _Row(
        Service.NEUTRON, "floating IP", "/floatingips", MadeFor.CLUSTER
    )
    ROUTERS = _Row(Service.NEUTRON, "router", "/routers", MadeFor.CLUSTER)
    SUBNETS = _Row(Service.NEUTRON, "subnet", "/subnets", MadeFor.CLUSTER)
    NETWORKS = _Row(Service.NEUTRON, "network", "/networks", MadeFor.CLUSTER)
    SECURITY_GROUPS = _Row(
        Service.NEUTRON, "security group", "/security-groups", MadeFor.CLUSTER
    )
    SECURITY_GROUP_RULES = _Row(
        Service.NEUTRON, "security group rule", "/security-group-rules"
    )
    PORTS = _Row(Service.NEUTRON, "port", "/ports", MadeFor.MACHINE)
    TRUNKS = _Row(Service.NEUTRON, "trunk", "/trunks", MadeFor.MACHINE)
    QUOTAS = _Row(Service.NEUTRON, "quota")
    VOLUMES = _Row(
        Service.CINDER,
        "volume",
        "/volumes",
        MadeFor.MACHINE,
        microversion="3.14",
        has_detail_list=True,
        goes_slowly=True,
    )
    SNAPSHOTS = _Row(
        Service.CINDER,
        "snapshot",
        "/snapshots",
        MadeFor.CLAIM,
        microversion="3.14",
        has_detail_list=True,
        goes_slowly=True,
    )
    IMAGES = _Row(Service.GLANCE, "image")
    CREDENTIALS = _Row(Service.KEYSTONE, "application credential")
    USERS = _Row(Service.KEYSTONE, "user", "/users")
    PROJECTS = _Row(Service.KEYSTONE, "project")
    TOKENS = _Row(Service.KEYSTONE, "token")
    DISCOVERY = _Row(Service.KUBERNETES, "API version")
    ACCESS_REVIEWS = _Row(Service.KUBERNETES, "access review")
    NOTIFICATIONS = _Row(Service.QUEUE, "notification")
    RELEASES = _Row(Service.HELM, "Helm release")

    def __init__(self, *values: Any) -> None:
        row = _Row(*values)
        self.service, self.noun, self.path = row.service, row.noun, row.path
        self.made_for, self.microversion = row.made_for, row.microversion
        self.has_detail_list = row.has_detail_list
        self.goes_slowly = row.goes_slowly

    @property
    def key(self) -> str:
        """The key of its list in an answer, such as ``server_groups``."""
        name = self.path.rpartition("/")[2]
        return name.removeprefix("os-").replace("-", "_")


# What the provider makes for a cluster as a whole, and for each machine.
INFRASTRUCTURE = tuple(api for api in Api if api.made_for is MadeFor.CLUSTER)
OF_MACHINES = tuple(api for api in Api if api.made_for is MadeFor.MACHINE)
# Both of those kinds, and what is made for persistent claims.
CAN_BE_LEFT = tuple(api for api in Api if api.made_for)


@dataclasses.dataclass(frozen=True)
class Call:
    verb: Verb
    target: Api | Kind

    @property
    def service(self) -> Service:
        if isinstance(self.target, Kind):
            return Service.KUBERNETES
        return self.target.service

    def __str__(self) -> str:
        if isinstance(self.target, Kind):
            return f"{self.verb.value} {self.target.resource}"
        return f"{self.verb.value} {self.target.noun}s"


class Problem(enum.Enum):
    DOWN = enum.auto()
    # Kubernetes answers, but a webhook of Cluster API does not.
    WEBHOOK_DOWN = enum.auto()
    FORBIDDEN = enum.auto()
    REFUSED = enum.auto()
    BUSY = enum.auto()
    # We ourselves found, just before a deletion, that it must not be made.
    IN_USE = enum.auto()
    NOT_INSTALLED = enum.auto()


@dataclasses.dataclass(frozen=True)
class Failure:
    """A call that gave no usable answer. It never means "absent"."""

    call: Call
    problem: Problem
    # In our own words, such as "HTTP 503", and so fit for a tenant.
    summary: str = ""
    # What the service or program said.
    message: str = ""
