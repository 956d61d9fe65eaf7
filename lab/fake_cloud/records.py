"""What the cloud holds. Tests read and change these directly."""

import dataclasses
import datetime
import ipaddress
import itertools
from typing import Any
import uuid

# Reserved for tests, and large enough that no two addresses are the same.
_ADDRESSES = itertools.cycle(range(1, 2**17 - 1))
_FIRST_ADDRESS = ipaddress.ip_address("198.18.0.0")


def new_address() -> str:
    return str(_FIRST_ADDRESS + next(_ADDRESSES))


def new_id() -> str:
    return str(uuid.uuid4())


def now() -> datetime.datetime:
    return datetime.datetime.now(datetime.timezone.utc)


@dataclasses.dataclass(kw_only=True)
class Record:
    name: str = ""
    project_id: str = ""
    description: str = ""
    id: str = dataclasses.field(default_factory=new_id)
    #: In UTC.
    created_at: datetime.datetime = dataclasses.field(default_factory=now)

    def fields(self, time_format: str | None = None) -> dict[str, Any]:
        """Return the fields for JSON; ``created_at`` only with a format."""
        body = dict(vars(self))
        created_at = body.pop("created_at")
        if time_format:
            body["created_at"] = created_at.strftime(time_format)
        return body


@dataclasses.dataclass(kw_only=True)
class Tagged(Record):
    """A resource of Neutron or Octavia."""

    tags: list[str] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(kw_only=True)
class Server(Record):
    """A Nova server.

    ``locked`` refuses a member's delete, ``refuse_delete`` everybody's.
    One that ``hangs`` accepts a delete and stays, until that is unset.
    ``fault`` is the message of a server in ``ERROR``.
    """

    status: str = "ACTIVE"
    task_state: str | None = None
    locked: bool = False
    refuse_delete: bool = False
    hangs: bool = False
    fault: str = ""
    flavor: str = "m1.small"
    server_group_id: str | None = None
    user_id: str = ""
    # Whose machine it really is. The API never shows these.
    stack_id: str | None = None
    group: str | None = None


@dataclasses.dataclass(kw_only=True)
class ServerGroup(Record):
    policy: str = "soft-anti-affinity"
    user_id: str = ""


@dataclasses.dataclass(kw_only=True)
class Flavor(Record):
    ram: int = 4096
    vcpus: int = 2
    disk: int = 40


@dataclasses.dataclass(kw_only=True)
class Image(Record):
    os_distro: str = "ubuntu"


@dataclasses.dataclass(kw_only=True)
class Volume(Record):
    """A Cinder volume. An available one with a server shows as in use."""

    status: str = "available"
    metadata: dict[str, str] = dataclasses.field(default_factory=dict)
    server_id: str | None = None
    delete_on_termination: bool = True
    size: int = 20
    source_volid: str | None = None
    snapshot_id: str | None = None
    group_id: str | None = None


@dataclasses.dataclass(kw_only=True)
class Snapshot(Record):
    volume_id: str = ""
    status: str = "available"
    metadata: dict[str, str] = dataclasses.field(default_factory=dict)
    size: int = 20
    group_snapshot_id: str | None = None


@dataclasses.dataclass(kw_only=True)
class Network(Tagged):
    external: bool = False
    shared: bool = False


@dataclasses.dataclass(kw_only=True)
class Subnet(Tagged):
    network_id: str = ""
    cidr: str = "10.0.0.0/24"
    dns_nameservers: list[str] = dataclasses.field(default_factory=list)
    host_routes: list[dict[str, str]] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(kw_only=True)
class SecurityGroup(Tagged):
    shared: bool = False
    security_group_rules: list[dict[str, Any]] = dataclasses.field(
        default_factory=list
    )


@dataclasses.dataclass(kw_only=True)
class Port(Tagged):
    network_id: str = ""
    device_id: str = ""
    device_owner: str = ""
    security_groups: list[str] = dataclasses.field(default_factory=list)
    #: Each has a ``subnet_id`` and an ``ip_address``.
    fixed_ips: list[dict[str, str]] = dataclasses.field(default_factory=list)

    #: Each has an ``ip_address``.
    allowed_address_pairs: list[dict[str, str]] = dataclasses.field(
        default_factory=list
    )

    def is_on(self, subnet_id: str) -> bool:
        return any(ip["subnet_id"] == subnet_id for ip in self.fixed_ips)


@dataclasses.dataclass(kw_only=True)
class Router(Tagged):
    """Its interfaces are the ports that have it as their device."""

    external_gateway_info: dict[str, Any] | None = None
    #: Each has a ``destination`` and a ``nexthop``.
    routes: list[dict[str, str]] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(kw_only=True)
class Trunk(Tagged):
    port_id: str = ""
    #: Each has a ``port_id``.
    sub_ports: list[dict[str, Any]] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(kw_only=True)
class FloatingIP(Tagged):
    port_id: str | None = None
    floating_ip_address: str = dataclasses.field(default_factory=new_address)
    floating_network_id: str = ""
    #: Each has an ``internal_port_id`` and an ``internal_ip_address``. An
    #: address that has any has no ``port_id``.
    port_forwardings: list[dict[str, Any]] = dataclasses.field(
        default_factory=list
    )


@dataclasses.dataclass(kw_only=True)
class Balancer(Tagged):
    """An Octavia load balancer. A ``stuck`` one stays ``PENDING_DELETE``."""

    provisioning_status: str = "ACTIVE"
    vip_port_id: str = ""
    vip_network_id: str = ""
    stuck: bool = False
    #: The ports that Octavia deletes with it, beside that of its address.
    helper_port_ids: list[str] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(kw_only=True)
class BalancerPart(Record):
    """A listener, pool, member or health monitor, as it was asked for."""

    kind: str
    balancer_id: str
    settings: dict[str, Any]


@dataclasses.dataclass(kw_only=True)
class Credential(Record):
    user_id: str
    roles: list[str] = dataclasses.field(default_factory=list)
    secret: str = dataclasses.field(default_factory=new_id)
