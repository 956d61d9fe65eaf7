"""OpenStack resources, and what their makers write on them."""

from collections.abc import Iterable
from collections.abc import Mapping
from collections.abc import Sequence
import dataclasses
import datetime
import enum
import functools
import ipaddress
import re
from typing import Any
from typing import Protocol
from typing import TypeVar

from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.names import Names
from magnum_cluster_api_fix.model.reads import NOT_READ
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.reads import Unknown
from magnum_cluster_api_fix.model.reads import Unread
from magnum_cluster_api_fix.model.reads import value_of
from magnum_cluster_api_fix.model.referrers import Referrers

# After the cluster's UUID, only an Ingress adds anything.
_WORKLOAD = re.compile(
    r"(?:(?:Floating IP for )?Kubernetes .+ from"
    r"|Security Group for .+ Service LoadBalancer in"
    r"|Security group created for Ingress .+ from)"
    r" cluster ([^\s,]+)(?:, version: \d+)?"
)
_PROVIDER = re.compile(
    r"Created by cluster-api-provider-openstack cluster (\S+)"
)
_BOOT_VOLUME = re.compile(r"(?:Root volume|Additional block device) for (\S+)")


def _group(pattern: re.Pattern[str], text: str) -> str | None:
    match = pattern.fullmatch(text)
    return match[1] if match else None


@dataclasses.dataclass(frozen=True)
class Resource:
    api: Api
    id: str
    name: str = ""
    project_id: str = ""
    description: str = ""
    status: str = ""
    created_at: datetime.datetime | None = None
    tags: tuple[str, ...] = ()
    # Where it was read. Empty for the region that is configured.
    region: str = ""

    def __init_subclass__(cls) -> None:
        # Keep the hash by ID: ``dataclass`` would hash all fields of a
        # subclass.
        cls.__hash__ = Resource.__hash__  # type: ignore[method-assign]

    def __hash__(self) -> int:
        return hash(self.id)

    def __str__(self) -> str:
        return f"{self.name} ({self.id})" if self.name else self.id

    @property
    def title(self) -> str:
        name = f" ({self.name})" if self.name else ""
        return f"{self.api.noun} {self.id}{name}"

    @property
    def is_going(self) -> bool:
        """Whether the resource's service has accepted its deletion."""
        return self.status in ("PENDING_DELETE", "deleting")

    @functools.cached_property
    def provider_cluster(self) -> str | None:
        """The cluster for which the OpenStack provider made this.

        Some provider releases put the namespace before the name.
        """
        return _group(_PROVIDER, self.description)

    @functools.cached_property
    def workload_cluster(self) -> str | None:
        """The UUID of the cluster whose Service or Ingress this serves."""
        return _group(_WORKLOAD, self.description)


@dataclasses.dataclass(frozen=True)
class Server(Resource):
    locked: bool = False
    flavor: str = ""
    addresses: tuple[str, ...] = ()
    fault: str = ""
    task_state: str = ""
    has_booted: bool = False
    volume_ids: tuple[str, ...] = ()
    # Those of them that Nova does not delete with it.
    kept_volume_ids: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class ServerGroup(Resource):
    member_ids: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class FloatingIP(Resource):
    """A floating IP, whose name is its address."""

    port_id: str = ""
    router_id: str = ""
    # The internal addresses of its port forwardings.
    forwards_to: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class Port(Resource):
    device_id: str = ""
    device_owner: str = ""
    network_id: str = ""
    security_group_ids: tuple[str, ...] = ()
    addresses: tuple[str, ...] = ()
    # Its allowed address pairs: other ports' addresses that it may answer for.
    paired_addresses: tuple[str, ...] = ()

    @property
    def is_router_interface(self) -> bool:
        # Plain, distributed and highly available routers name it apart.
        owner = self.device_owner
        return owner.startswith("network:") and (
            "router_interface" in owner or "replicated_interface" in owner
        )


@dataclasses.dataclass(frozen=True)
class BalancerPart(Resource):
    """A listener, pool or member of a load balancer."""

    role: str = ""
    # Whether a listener has L7 policies.
    has_policies: bool = False
    address: str = ""
    subnet_id: str = ""
    # Whether a member's address lies outside its subnet.
    is_routed: bool = False
    # The ports that have, or may answer for, a member's address.
    ports: tuple[Port, ...] = ()

    @property
    def title(self) -> str:
        return f"{self.role} {self.id} ({self.name or self.address or '-'})"


@dataclasses.dataclass(frozen=True)
class Balancer(Resource):
    vip_port_id: str = ""
    vip_network_id: str = ""
    vip_subnet_id: str = ""
    addresses: tuple[str, ...] = ()
    # None until they have been read.
    parts: tuple[BalancerPart, ...] | None = None

    @property
    def busy(self) -> bool:
        return self.status.startswith("PENDING_")

    @property
    def members(self) -> list[BalancerPart]:
        return [part for part in self.parts or () if part.role == "member"]


@dataclasses.dataclass(frozen=True)
class Member(Resource):
    """A load balancer's member, to be found by the ports behind it."""

    # With its listeners and pools as its parts.
    balancer: Balancer = dataclasses.field(kw_only=True)
    port_ids: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class Trunk(Resource):
    port_id: str = ""
    subport_ids: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class Router(Resource):
    # The next hops of its static routes.
    next_hops: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class Network(Resource):
    """A network, or a security group, which is shared in the same way."""

    # Whether other projects can use it.
    shared: bool = False


@dataclasses.dataclass(frozen=True)
class Subnet(Resource):
    network_id: str = ""
    cidr: str = ""
    has_host_routes: bool = False

    def contains(self, address: str) -> bool:
        try:
            return ipaddress.ip_address(address) in ipaddress.ip_network(
                self.cidr, strict=False
            )
        except ValueError:
            return False


@dataclasses.dataclass(frozen=True)
class SecurityGroupRule(Resource):
    group_id: str = ""
    remote_group_id: str = ""


@dataclasses.dataclass(frozen=True)
class Volume(Resource):
    """A volume or a snapshot."""

    size: int = 0
    # One for each attachment. It is empty for a host that is no server.
    server_ids: tuple[str, ...] = ()
    # What Cinder's CSI driver writes on those of a persistent claim.
    claim_cluster: str = ""
    # The volume of a snapshot or clone; the snapshot that a volume came from.
    source_volume_id: str = ""
    source_snapshot_id: str = ""
    metadata_keys: tuple[str, ...] = ()
    # Whether it is in a volume group, or is being migrated.
    is_tied: bool = False

    @functools.cached_property
    def described_for(self) -> str | None:
        """The machine that its description names."""
        return _group(_BOOT_VOLUME, self.description)

    @functools.cached_property
    def machine(self) -> str | None:
        """The machine for which the OpenStack provider made this."""
        name = self.described_for
        return name if name and self.name.startswith(f"{name}-") else None

    @property
    def is_being_made(self) -> bool:
        """Whether Cinder is creating it, or copying an image into it."""
        return self.status in ("creating", "downloading")


@dataclasses.dataclass(frozen=True)
class Quota(Resource):
    """One quota of a project. Its ID is the name of what it limits."""

    used: int = 0
    limit: int = 0


@dataclasses.dataclass(frozen=True)
class Credential(Resource):
    user_id: str = ""


R = TypeVar("R", bound=Resource)


@dataclasses.dataclass(frozen=True)
class CloudView:
    """What OpenStack showed. A collection that is not in it was not read."""

    reads: Mapping[Api, Known[tuple[Resource, ...]] | Unknown]
    # The region that the cluster's Secret names, once that was needed.
    region: str = ""
    # Nova hides these, but an older provider still waits for them.
    soft_deleted_ids: frozenset[str] = frozenset()
    # Servers that Nova was asked for by ID, and does not have.
    gone_server_ids: frozenset[str] = frozenset()
    # Whether Keystone refuses the cluster's own credential. None: not tried.
    credential_refused: bool | None = None
    project_gone: bool = False
    # Whether the CA in the cluster's Secret has not signed Keystone's
    # certificate.
    ca_untrusted: bool = False

    # Whether its lists are shown to hold all of the project's servers.
    sees_project: bool = False
    # The reads that an earlier look made, minutes ago.
    remembered: frozenset[Api] = frozenset()

    def but(self, **changes: Any) -> "CloudView":
        return dataclasses.replace(self, **changes)

    def having(self, api: Api, found: Iterable[Resource]) -> "CloudView":
        return self.but(reads={**self.reads, api: Known(tuple(found))})

    def failing(
        self, api: Api, failure: Failure, partial: Iterable[Resource] = ()
    ) -> "CloudView":
        unknown = Unknown(failure, tuple(partial))
        return self.but(reads={**self.reads, api: unknown})

    def knows(self, *apis: Api) -> bool:
        return all(isinstance(self.reads.get(api), Known) for api in apis)

    @functools.cached_property
    def failures(self) -> dict[Api, Failure]:
        return {
            api: read.failure
            for api, read in self.reads.items()
            if isinstance(read, Unknown) and read.failure
        }

    def of(self, api: Api) -> tuple[Any, ...]:
        """Return a whole collection, or raise ``Unread``."""
        return value_of(api, self.reads.get(api, NOT_READ))

    def seen(self, api: Api) -> tuple[Any, ...]:
        """Return the resources that were seen. This proves no absence."""
        read = self.reads.get(api, NOT_READ)
        return read.value if isinstance(read, Known) else read.partial

    def all(self, kind: type[R]) -> list[R]:
        found = (each for api in self.reads for each in self.seen(api))
        return [each for each in found if isinstance(each, kind)]

    def matching(self, api: Api, field: str, value: str) -> Sequence[Any]:
        """Return the seen resources whose field is, or holds, this value."""
        by_value = self._indexes.get((api, field))
        if by_value is None:
            by_value = self._indexes[api, field] = index(self.seen(api), field)
        return by_value.get(value, ())

    @functools.cached_property
    def _indexes(self) -> dict[tuple[Api, str], Mapping[str, Sequence[Any]]]:
        return {}

    def where(self, api: Api, field: str, value: str) -> Sequence[Any]:
        """Answer a ``Lookup`` from what was read."""
        if not self.knows(api):
            raise Unread(api, self.failures.get(api))
        return self.matching(api, field, value)


class Lookup(Protocol):
    def where(self, api: Api, field: str, value: str) -> Sequence[Any]:
        """Find the resources whose field is, or holds, this value.

        Raises ``Unread`` if that is not known.
        """


def index(found: Iterable[Resource], field: str) -> dict[str, list[Resource]]:
    """Group resources by a field's value, or by each of its values."""
    by_value: dict[str, list[Resource]] = {}
    for resource in found:
        held = getattr(resource, field) or ()
        for value in {held} if isinstance(held, str) else set(held):
            if value:
                by_value.setdefault(value, []).append(resource)
    return by_value


class Evidence(enum.Enum):
    """What ties a thing to a cluster. The values are public."""

    LABEL = "label"
    RECORD = "record"
    DESCRIPTION = "description"
    # A name alone proves nothing.
    NAME = "name"


@dataclasses.dataclass(frozen=True)
class Owner:
    """The cluster against which a resource is checked before it is deleted."""

    names: Names
    # Whether somebody asked for its deletion. Nobody did for a leftover.
    is_deleting: bool = False
    server_ids: frozenset[str] = frozenset()
    balancer_ids: frozenset[str] = frozenset()
    # Its servers that Nova has been asked about, and no longer has.
    gone_server_ids: frozenset[str] = frozenset()
    soft_deleted_ids: frozenset[str] = frozenset()
    # The IDs and addresses of what its user supplied.
    supplied: frozenset[str] = frozenset()
    referrers: Known[Referrers] | Unknown = dataclasses.field(
        default=NOT_READ, compare=False, repr=False
    )

    def has_had(self, server_id: str) -> bool:
        """Say whether a server is the cluster's own, or has gone."""
        return (
            server_id in self.server_ids or server_id in self.gone_server_ids
        )
