"""The requests that the package makes, and how they fail."""

import dataclasses
import enum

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


class Api(enum.Enum):
    """What a service holds, other than a kind of Kubernetes object."""

    # A large plan looks these up a million times, and Enum's own is slow.
    __hash__ = object.__hash__

    SERVERS = Service.NOVA, "server"
    SERVER_GROUPS = Service.NOVA, "server group"
    COMPUTE_SERVICES = Service.NOVA, "compute service"
    FLAVORS = Service.NOVA, "flavor"
    LIMITS = Service.NOVA, "limit"
    KEY_PAIRS = Service.NOVA, "key pair"
    BALANCERS = Service.OCTAVIA, "load balancer"
    BALANCER_PARTS = Service.OCTAVIA, "load balancer part"
    MEMBERS = Service.OCTAVIA, "load balancer member"
    FLOATING_IPS = Service.NEUTRON, "floating IP"
    TRUNKS = Service.NEUTRON, "trunk"
    PORTS = Service.NEUTRON, "port"
    ROUTERS = Service.NEUTRON, "router"
    SUBNETS = Service.NEUTRON, "subnet"
    NETWORKS = Service.NEUTRON, "network"
    SECURITY_GROUPS = Service.NEUTRON, "security group"
    SECURITY_GROUP_RULES = Service.NEUTRON, "security group rule"
    QUOTAS = Service.NEUTRON, "quota"
    VOLUMES = Service.CINDER, "volume"
    SNAPSHOTS = Service.CINDER, "snapshot"
    IMAGES = Service.GLANCE, "image"
    CREDENTIALS = Service.KEYSTONE, "application credential"
    USERS = Service.KEYSTONE, "user"
    PROJECTS = Service.KEYSTONE, "project"
    TOKENS = Service.KEYSTONE, "token"
    DISCOVERY = Service.KUBERNETES, "API version"
    ACCESS_REVIEWS = Service.KUBERNETES, "access review"
    NOTIFICATIONS = Service.QUEUE, "notification"
    RELEASES = Service.HELM, "Helm release"

    def __init__(self, service: Service, noun: str) -> None:
        self.service, self.noun = service, noun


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
