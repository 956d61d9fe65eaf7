"""The health of a cluster's Kubernetes API, masters and nodes."""

from collections.abc import Mapping
import dataclasses
import enum

from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.verdict import Verdict


class Status(enum.Enum):
    """The values of Magnum's ``health_status``."""

    HEALTHY = "HEALTHY"
    UNHEALTHY = "UNHEALTHY"
    UNKNOWN = "UNKNOWN"


@dataclasses.dataclass(frozen=True)
class Node:
    # The names of its Machine, and of its OpenStackMachine and server.
    machine: str
    server: str
    is_ready: bool


@dataclasses.dataclass(frozen=True)
class Health:
    status: Status
    # Why it is not healthy, the worst first.
    troubles: tuple[Verdict, ...] = ()
    # Whether its Kubernetes API serves. None where that is not known.
    api_serves: bool | None = None
    nodes: tuple[Node, ...] = ()
    # The size of each autoscaled node group whose record has another count.
    sizes: Mapping[GroupRecord, int] = dataclasses.field(default_factory=dict)
