"""Everything that was read about one cluster at one moment."""

import dataclasses
import datetime
import enum
import functools

from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.objects import Reference
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.rows import ClusterRow

KUBERNETES = "Kubernetes"
NOVA = "Nova"
NEUTRON = "Neutron"
OCTAVIA = "Octavia"
KEYSTONE = "Keystone"
CINDER = "Cinder"
HELM = "Helm"


class Problem(enum.Enum):
    DOWN = "down"
    FORBIDDEN = "forbidden"
    REFUSED = "refused"
    BUSY = "busy"
    NOT_INSTALLED = "not installed"


@dataclasses.dataclass(frozen=True)
class Call:
    """A request, named as its service's access rules would name it."""

    service: str
    verb: str
    resource: str

    def __str__(self) -> str:
        return f"{self.verb} {self.resource}"


@dataclasses.dataclass(frozen=True)
class Failure:
    """A call that gave no usable answer. It never means "absent"."""

    call: Call
    problem: Problem
    detail: str = ""


@dataclasses.dataclass(frozen=True)
class Policy:
    wait_for_machines: bool = True
    verify_servers: bool = True
    resume_window: datetime.timedelta = datetime.timedelta(days=1)
    stall_after: datetime.timedelta = datetime.timedelta(minutes=30)
    # A repair may not decide around a read that is forbidden.
    strict: bool = False


@dataclasses.dataclass(frozen=True)
class CloudView:
    """What OpenStack showed. ``None`` stands for "not read"."""

    servers: tuple[cloud.Server, ...] | None = None
    # Those that an object accounted for when the servers were read.
    claimed_ids: frozenset[str] = frozenset()
    server_groups: tuple[cloud.ServerGroup, ...] | None = None
    balancers: tuple[cloud.Balancer, ...] | None = None
    # Foreign ports on the cluster's own network or security groups.
    blocking_ports: tuple[cloud.Port, ...] = ()
    credential_refused: bool = False
    failures: tuple[Failure, ...] = ()


@dataclasses.dataclass(frozen=True)
class Snapshot:
    row: ClusterRow
    now: datetime.datetime
    policy: Policy = dataclasses.field(default_factory=Policy)
    cluster: KubeObject | None = None
    cluster_read: bool = True
    # Another Magnum cluster's Cluster has this row's stack_id as its name.
    name_taken: bool = False
    topology: Topology = dataclasses.field(default_factory=Topology)
    objects: tuple[KubeObject, ...] = ()
    kinds_read: frozenset[kinds.Kind] = frozenset(kinds.TREE)
    # False where only the deleting groups' objects were listed.
    whole_cluster: bool = True
    secret_missing: bool = False
    class_missing: bool = False
    cloud: CloudView | None = None
    failures: tuple[Failure, ...] = ()

    @property
    def cluster_absent(self) -> bool:
        return self.cluster_read and self.cluster is None

    @property
    def all_failures(self) -> tuple[Failure, ...]:
        """Those of Kubernetes and of the cloud, waived or not."""
        return self.failures + (self.cloud.failures if self.cloud else ())

    @functools.cached_property
    def _by_key(self) -> dict[tuple[str, str, str], KubeObject]:
        found = {obj.key: obj for obj in self.objects}
        if self.cluster is not None:
            found[self.cluster.key] = self.cluster
        return found

    def named(self, kind: kinds.Kind, name: str) -> KubeObject | None:
        return self._by_key.get((kind.group, kind.name, name))

    def resolve(self, ref: Reference) -> KubeObject | None:
        found = self._by_key.get((ref.group, ref.kind, ref.name))
        return found if found and ref.points_to(found) else None

    def is_missing(self, ref: Reference) -> bool:
        """Whether its kind was read and it was not there."""
        return self.resolve(ref) is None and any(
            (kind.group, kind.name) == (ref.group, ref.kind)
            for kind in self.kinds_read
        )

    def of_kind(self, *wanted: kinds.Kind) -> list[KubeObject]:
        return [obj for obj in self.objects if obj.kind in wanted]

    def with_failures(self, *failures: Failure) -> "Snapshot":
        return dataclasses.replace(self, failures=self.failures + failures)
