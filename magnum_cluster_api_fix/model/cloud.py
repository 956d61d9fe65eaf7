"""OpenStack resources, and what their makers write on them."""

from collections.abc import Mapping
import dataclasses
import datetime
import re
from typing import TypeVar

from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Failure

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

    def __str__(self) -> str:
        return f"{self.name} ({self.id})" if self.name else self.id

    @property
    def title(self) -> str:
        name = f" ({self.name})" if self.name else ""
        return f"{self.api.noun} {self.id}{name}"

    @property
    def is_going(self) -> bool:
        """Whether its service has accepted its deletion."""
        return self.status in ("PENDING_DELETE", "deleting")

    @property
    def provider_cluster(self) -> str | None:
        """The cluster for which the OpenStack provider made this.

        Some provider releases put the namespace before the name.
        """
        return _group(_PROVIDER, self.description)

    @property
    def workload_cluster(self) -> str | None:
        """The UUID of the cluster whose Service or Ingress this serves."""
        return _group(_WORKLOAD, self.description)


@dataclasses.dataclass(frozen=True)
class Server(Resource):
    locked: bool = False
    fault: str = ""
    task_state: str = ""


@dataclasses.dataclass(frozen=True)
class ServerGroup(Resource):
    member_ids: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class Balancer(Resource):
    vip_port_id: str = ""

    @property
    def busy(self) -> bool:
        return self.status.startswith("PENDING_")


@dataclasses.dataclass(frozen=True)
class FloatingIP(Resource):
    port_id: str = ""
    address: str = ""


@dataclasses.dataclass(frozen=True)
class Port(Resource):
    device_id: str = ""
    device_owner: str = ""
    network_id: str = ""
    security_group_ids: tuple[str, ...] = ()

    @property
    def is_router_interface(self) -> bool:
        # Plain, distributed and highly available routers name it apart.
        owner = self.device_owner
        return owner.startswith("network:") and (
            "router_interface" in owner or "replicated_interface" in owner
        )


@dataclasses.dataclass(frozen=True)
class Trunk(Resource):
    port_id: str = ""
    subport_ids: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class Subnet(Resource):
    network_id: str = ""


@dataclasses.dataclass(frozen=True)
class Volume(Resource):
    """A volume or a snapshot."""

    size: int = 0
    attached: bool = False
    # What Cinder's CSI driver writes on those of a persistent claim.
    claim_cluster: str = ""
    source_id: str = ""

    @property
    def machine(self) -> str | None:
        """The machine for which the OpenStack provider made this."""
        name = _group(_BOOT_VOLUME, self.description)
        return name if name and self.name.startswith(f"{name}-") else None


@dataclasses.dataclass(frozen=True)
class Quota(Resource):
    """Its ID is the name of what it limits."""

    used: int = 0
    limit: int = 0


@dataclasses.dataclass(frozen=True)
class Credential(Resource):
    user_id: str = ""


R = TypeVar("R", bound=Resource)


@dataclasses.dataclass(frozen=True)
class CloudView:
    """What OpenStack showed. What is in neither mapping was not asked for."""

    found: Mapping[Api, tuple[Resource, ...]] = dataclasses.field(
        default_factory=dict
    )
    failures: Mapping[Api, Failure] = dataclasses.field(default_factory=dict)
    # Nova hides these, but an older provider still waits for them.
    soft_deleted_ids: frozenset[str] = frozenset()
    # Whether Keystone refuses the cluster's own credential. None: not tried.
    credential_refused: bool | None = None
    project_gone: bool = False

    def of(self, api: Api) -> tuple[Resource, ...]:
        return self.found.get(api, ())

    def all(self, kind: type[R]) -> list[R]:
        found = (each for listed in self.found.values() for each in listed)
        return [each for each in found if isinstance(each, kind)]

    def knows(self, *apis: Api) -> bool:
        return all(a in self.found and a not in self.failures for a in apis)
