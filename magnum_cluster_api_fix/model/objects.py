"""A Kubernetes object, cut down to what bears on its deletion."""

from collections.abc import Mapping
import dataclasses
import datetime

from magnum_cluster_api_fix.model import kinds


@dataclasses.dataclass(frozen=True)
class Condition:
    type: str
    status: str
    reason: str = ""
    message: str = ""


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
    namespace: str = kinds.NAMESPACE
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
    # Both styles, from whichever layout the API server used; new ones first.
    conditions: tuple[Condition, ...] = ()
    # Whether a controller with the new style, 1.9 or later, has reported.
    new_style: bool = False
    # Failure messages and last operations from outside the conditions.
    errors: tuple[str, ...] = ()
    # Only a Cluster's: elsewhere spec.paused does not stop a deletion.
    spec_paused: bool = False
    # False only where its status says so.
    ready: bool = True
    provider_id: str = ""
    server_id: str = ""
    node: str = ""
    drain_timeout: float = 0
    # What an OpenStackCluster made and will have to delete.
    network_id: str = ""
    balancer_id: str = ""
    security_group_ids: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.kind.name} {self.name}"

    @property
    def key(self) -> tuple[str, str, str]:
        return self.kind.group, self.kind.name, self.name

    @property
    def terminating(self) -> bool:
        return self.deleted_at is not None

    @property
    def paused(self) -> bool:
        return self.spec_paused or kinds.PAUSED in self.annotations

    def condition(self, type_: str, status: str) -> Condition | None:
        for condition in self.conditions:
            if (condition.type, condition.status) == (type_, status):
                return condition
        return None

    def hooks(self, *prefixes: str) -> list[str]:
        return sorted(k for k in self.annotations if k.startswith(prefixes))


@dataclasses.dataclass(frozen=True)
class Topology:
    """The part of a Cluster that says which node groups it should have."""

    entries: tuple[str, ...] = ()
    class_name: str = ""
    class_namespace: str = ""
