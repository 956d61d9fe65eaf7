"""What the cloud holds. Tests read and change these directly."""

import dataclasses
import uuid


def new_id() -> str:
    return str(uuid.uuid4())


@dataclasses.dataclass(kw_only=True)
class Record:
    name: str = ""
    project_id: str = ""
    description: str = ""
    id: str = dataclasses.field(default_factory=new_id)


@dataclasses.dataclass(kw_only=True)
class Server(Record):
    """A Nova server.

    ``locked`` refuses a member's delete, ``refuse_delete`` everybody's.
    ``fault`` is the message of a server in ``ERROR``.
    """

    status: str = "ACTIVE"
    task_state: str | None = None
    locked: bool = False
    refuse_delete: bool = False
    fault: str = ""
    flavor: str = "m1.small"
    server_group_id: str | None = None
    # Whose machine it really is. The API never shows these.
    stack_id: str | None = None
    group: str | None = None


@dataclasses.dataclass(kw_only=True)
class ServerGroup(Record):
    policy: str = "soft-anti-affinity"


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
    server_id: str | None = None
    delete_on_termination: bool = True
    size: int = 20


@dataclasses.dataclass(kw_only=True)
class Network(Record):
    external: bool = False


@dataclasses.dataclass(kw_only=True)
class Subnet(Record):
    network_id: str = ""
    cidr: str = "10.0.0.0/24"


@dataclasses.dataclass(kw_only=True)
class SecurityGroup(Record):
    pass


@dataclasses.dataclass(kw_only=True)
class Port(Record):
    network_id: str = ""
    device_id: str = ""
    device_owner: str = ""
    security_groups: list[str] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(kw_only=True)
class Trunk(Record):
    port_id: str = ""


@dataclasses.dataclass(kw_only=True)
class FloatingIP(Record):
    port_id: str | None = None
    floating_ip_address: str = "203.0.113.10"


@dataclasses.dataclass(kw_only=True)
class Balancer(Record):
    """An Octavia load balancer. A ``stuck`` one stays ``PENDING_DELETE``."""

    provisioning_status: str = "ACTIVE"
    vip_port_id: str = ""
    vip_network_id: str = ""
    stuck: bool = False


@dataclasses.dataclass(kw_only=True)
class Credential(Record):
    user_id: str
    secret: str = dataclasses.field(default_factory=new_id)
