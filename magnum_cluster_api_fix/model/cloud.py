"""OpenStack resources, cut down to what bears on a deletion."""

import dataclasses
import re

# After the cluster's UUID, only an Ingress adds anything.
_BALANCER = re.compile(
    r"Kubernetes .+ from cluster (?P<uuid>[^\s,]+)(, version: \d+)?"
)
_FLOATING_IP = re.compile(
    r"Floating IP for Kubernetes .+ from cluster (?P<uuid>\S+)"
)
_PROVIDER = re.compile(
    r"Created by cluster-api-provider-openstack cluster (?P<name>\S+)"
)


def _group(pattern: re.Pattern[str], text: str) -> str | None:
    match = pattern.fullmatch(text)
    return match[1] if match else None


@dataclasses.dataclass(frozen=True)
class Server:
    id: str
    name: str
    project_id: str = ""
    status: str = ""
    locked: bool = False
    fault: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({self.id})"


@dataclasses.dataclass(frozen=True)
class ServerGroup:
    id: str
    name: str
    project_id: str = ""
    member_ids: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class Resource:
    id: str
    name: str = ""
    project_id: str = ""
    description: str = ""

    @property
    def provider_cluster(self) -> str | None:
        """The cluster for which the OpenStack provider made this.

        Some provider releases put the namespace before the name.
        """
        return _group(_PROVIDER, self.description)


@dataclasses.dataclass(frozen=True)
class Balancer(Resource):
    status: str = ""
    vip_port_id: str = ""

    @property
    def cluster_uuid(self) -> str | None:
        """The cluster whose Service or Ingress this is."""
        return _group(_BALANCER, self.description)

    @property
    def busy(self) -> bool:
        return self.status.startswith("PENDING_")


@dataclasses.dataclass(frozen=True)
class FloatingIP(Resource):
    port_id: str = ""

    @property
    def cluster_uuid(self) -> str | None:
        return _group(_FLOATING_IP, self.description)


@dataclasses.dataclass(frozen=True)
class Port(Resource):
    device_id: str = ""
    device_owner: str = ""
    network_id: str = ""
    security_group_ids: tuple[str, ...] = ()
    trunk_id: str = ""
