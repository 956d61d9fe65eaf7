"""Every write that the engine can make, as data."""

from collections.abc import Mapping
import dataclasses
import datetime
from typing import Any

from magnum_cluster_api_fix.model import progress
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.kinds import WORKLOAD_NAMESPACE
from magnum_cluster_api_fix.model.kinds import Kind
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import Record
from magnum_cluster_api_fix.model.rotation import Request
from magnum_cluster_api_fix.model.snapshot import Snapshot

_SHOWN_COLUMNS = (
    "cluster_template_id",
    "image_id",
    "labels",
    "node_count",
    "user_id",
)

# Marks a field that holds sentences, which bind no plan.
_WORDS = {"is_words": True}


@dataclasses.dataclass(frozen=True)
class RemoveTopologyEntry:
    cluster: KubeObject
    name: str

    def __str__(self) -> str:
        return f"remove topology entry {self.name} from {self.cluster}"


@dataclasses.dataclass(frozen=True)
class DeleteCluster:
    obj: KubeObject

    def __str__(self) -> str:
        return f"delete {self.obj}"


@dataclasses.dataclass(frozen=True)
class ReplaceMachine:
    """Delete a Machine that never had a Node, so that a new one is made."""

    obj: KubeObject

    def __str__(self) -> str:
        return f"delete {self.obj}"


@dataclasses.dataclass(frozen=True)
class MarkForRemoval:
    """Have the control plane remove this master before any other."""

    obj: KubeObject

    def __str__(self) -> str:
        return f"mark {self.obj} to be removed first"


@dataclasses.dataclass(frozen=True)
class MarkNamedNode:
    """Have a scale-down remove first the worker that a tenant has named."""

    obj: KubeObject
    server_id: str

    def __str__(self) -> str:
        return f"mark {self.obj} to be removed first"


@dataclasses.dataclass(frozen=True)
class UnmarkNamedNode:
    """Take back that mark."""

    obj: KubeObject

    def __str__(self) -> str:
        return f"no longer mark {self.obj} to be removed first"


@dataclasses.dataclass(frozen=True)
class DeleteObject:
    """Delete an object in its controller's place, or a leftover object."""

    obj: KubeObject

    def __str__(self) -> str:
        return f"delete {self.obj}"


@dataclasses.dataclass(frozen=True)
class RemoveFinalizers:
    obj: KubeObject
    names: tuple[str, ...]

    def __str__(self) -> str:
        return f"remove finalizer {', '.join(self.names)} from {self.obj}"


@dataclasses.dataclass(frozen=True)
class Annotate:
    obj: KubeObject
    # The value None removes that annotation.
    annotations: Mapping[str, str | None]

    def __str__(self) -> str:
        changes = (
            f"{'remove' if value is None else 'add'} annotation {key}"
            for key, value in self.annotations.items()
        )
        return f"{', '.join(changes)} on {self.obj}"


@dataclasses.dataclass(frozen=True)
class Unpause:
    obj: KubeObject

    def __str__(self) -> str:
        return f"unpause {self.obj}"


@dataclasses.dataclass(frozen=True)
class SetDrainTimeout:
    obj: KubeObject
    seconds: int

    def __str__(self) -> str:
        return f"set a drain timeout of {self.seconds}s on {self.obj}"


@dataclasses.dataclass(frozen=True)
class SaveProgress:
    obj: KubeObject
    # None removes the annotation.
    value: str | None
    # The UUIDs of the records whose due try it counts as made.
    tries: frozenset[str] = frozenset()

    def __str__(self) -> str:
        verb = "write" if self.value else "remove"
        return f"{verb} annotation {progress.ANNOTATION} on {self.obj}"


@dataclasses.dataclass(frozen=True)
class Scale:
    obj: KubeObject
    replicas: int

    def __str__(self) -> str:
        return f"scale {self.obj} to {self.replicas}"


@dataclasses.dataclass(frozen=True)
class WriteSecret:
    name: str
    cluster_uuid: str
    data: Mapping[str, str] = dataclasses.field(repr=False)
    annotations: Mapping[str, str] = dataclasses.field(default_factory=dict)

    def __str__(self) -> str:
        return f"{'write' if self.data else 'annotate'} Secret {self.name}"


@dataclasses.dataclass(frozen=True)
class CreateCredential:
    """Make a restricted application credential with the caller's token."""

    request: Request
    description: str
    # The entry of clouds.yaml that it is for.
    settings: Mapping[str, Any]

    def __str__(self) -> str:
        return f"create application credential {self.request.name}"


@dataclasses.dataclass(frozen=True)
class NewCredential:
    id: str
    secret: str = dataclasses.field(repr=False)


@dataclasses.dataclass(frozen=True)
class ReplaceCopy:
    """Put a new credential where an object has upstream's copy of the old."""

    kind: Kind
    name: str
    credential: NewCredential
    # The stack_id, if the object is in that workload cluster.
    inside: str = ""

    def __str__(self) -> str:
        where = (
            f" of {WORKLOAD_NAMESPACE} in the cluster" if self.inside else ""
        )
        return (
            f"replace the credential, if there is one, in {self.kind.name} "
            f"{self.name}{where}"
        )


@dataclasses.dataclass(frozen=True)
class RestartAddOn:
    """Roll an add-on's pods, as ``kubectl rollout restart`` does."""

    kind: Kind
    name: str
    # The stack_id of its workload cluster.
    inside: str

    def __str__(self) -> str:
        return (
            f"restart {self.kind.name} {self.name} of {WORKLOAD_NAMESPACE} in "
            "the cluster, if it is there"
        )


@dataclasses.dataclass(frozen=True)
class RestoreCertificates:
    cluster: ClusterRecord

    def __str__(self) -> str:
        return (
            f"give Magnum's record of {self.cluster} the certificates in "
            "that cluster's Secrets"
        )


@dataclasses.dataclass(frozen=True)
class DeleteAddOn:
    """Delete an object that upstream names after the cluster, if any."""

    kind: Kind
    name: str
    # The gate fills this in.
    obj: KubeObject | None = None

    def __str__(self) -> str:
        return f"delete {self.kind.name} {self.name}"


@dataclasses.dataclass(frozen=True)
class UninstallAutoscaler:
    release: str

    def __str__(self) -> str:
        return f"delete Helm release {self.release}"


@dataclasses.dataclass(frozen=True)
class DeleteResource:
    resource: Resource
    # The volumes that Nova deletes with a server.
    along: tuple[Resource, ...] = ()

    def __str__(self) -> str:
        return f"delete {self.resource.title}"


@dataclasses.dataclass(frozen=True)
class MarkSubport:
    """Give a subport the name and description of its parent port.

    Once its trunk has gone, nothing else would show whose the subport is.
    """

    port: Resource
    parent: Resource

    @property
    def marked(self) -> Resource:
        name, description = f"{self.parent.name}sub", self.parent.description
        return dataclasses.replace(
            self.port, name=name, description=description
        )

    def __str__(self) -> str:
        return f"name and describe {self.port.title} like its parent port"


@dataclasses.dataclass(frozen=True)
class SetStatus:
    """Set a record's status, unless it has changed since it was read."""

    record: Record
    status: str
    reason: str | None = dataclasses.field(metadata=_WORDS)
    columns: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def __str__(self) -> str:
        values = ", ".join(
            f"label kube_tag {v['kube_tag']}" if k == "labels" else f"{k} {v}"
            for k, v in self.columns.items()
            if k in _SHOWN_COLUMNS
        )
        if self.status != self.record.status:
            also = f", with {values}" if values else ""
            return f"set {self.record} to {self.status}{also}"
        if values:
            return f"give {self.record} {values}"
        return f"write the status reason of {self.record}"


@dataclasses.dataclass(frozen=True)
class AddNote:
    """Tell the tenant of an override, while the record is in progress."""

    cluster: ClusterRecord
    record: Record
    note: str = dataclasses.field(metadata=_WORDS)

    def __str__(self) -> str:
        return f"write the status reason of {self.record}"


@dataclasses.dataclass(frozen=True)
class HandOver:
    """Mark a deleted cluster for Magnum's poll, which destroys its records.

    DELETE_COMPLETE is never saved on the cluster itself, because nothing
    would poll it again after a crash.
    """

    cluster: ClusterRecord
    now: datetime.datetime

    def __str__(self) -> str:
        return f"hand {self.cluster} over to Magnum"

    @property
    def marks(self) -> list[SetStatus]:
        """The writes that put a bare stamp on the cluster and its group."""
        cluster, columns = self.cluster, records.changed_at(self.now)
        reason = stamp.render(cluster.requested_at or self.now)
        found = [
            SetStatus(cluster, records.DELETE_IN_PROGRESS, reason, columns)
        ]
        if holder := cluster.stamp_group:
            found.append(
                SetStatus(holder, records.DELETE_COMPLETE, reason, columns)
            )
        return found


@dataclasses.dataclass(frozen=True)
class DestroyRecords:
    records: tuple[Record, ...]

    def __str__(self) -> str:
        return f"destroy the record of {', '.join(map(str, self.records))}"


@dataclasses.dataclass(frozen=True)
class Notify:
    """Send the notification that Magnum sends when an operation ends."""

    cluster: ClusterRecord
    status: str

    def __str__(self) -> str:
        return f"send Magnum's notification of {self.status}"


@dataclasses.dataclass(frozen=True)
class DeleteCertificates:
    cluster: ClusterRecord

    def __str__(self) -> str:
        return f"delete Magnum's certificates and trust of {self.cluster}"


@dataclasses.dataclass(frozen=True)
class PollUpstream:
    """Run upstream's poll of a new cluster.

    The poll saves no record: the next decision does, from its result.
    """

    snapshot: Snapshot = dataclasses.field(repr=False)

    def __str__(self) -> str:
        return (
            "let magnum-cluster-api find the API's address, and install the "
            "autoscaler if one is due"
        )


Action = (
    RemoveTopologyEntry
    | DeleteCluster
    | ReplaceMachine
    | MarkForRemoval
    | MarkNamedNode
    | UnmarkNamedNode
    | DeleteObject
    | RemoveFinalizers
    | Annotate
    | Unpause
    | SetDrainTimeout
    | SaveProgress
    | Scale
    | WriteSecret
    | CreateCredential
    | ReplaceCopy
    | RestartAddOn
    | RestoreCertificates
    | DeleteAddOn
    | UninstallAutoscaler
    | DeleteResource
    | MarkSubport
    | SetStatus
    | AddNote
    | HandOver
    | DestroyRecords
    | Notify
    | DeleteCertificates
    | PollUpstream
)


def destroy_cluster(cluster: ClusterRecord) -> list[Action]:
    """Return what Magnum does once a cluster's deletion is complete."""
    return [
        Notify(cluster, records.DELETE_COMPLETE),
        DeleteCertificates(cluster),
        DestroyRecords((*cluster.groups, cluster)),
    ]


def in_words(action: Action) -> list[str]:
    """Describe a write, and then what another service does because of it."""
    effects: list[str] = []
    if isinstance(action, DeleteResource):
        effects += (f"let Nova delete its {v.title}" for v in action.along)
    elif isinstance(action, HandOver):
        effects += map(str, destroy_cluster(action.cluster))
    return [str(action), *effects]


def key_of(action: Action) -> str:
    """Return the data that tells a write from every other.

    It leaves out sentences, times, secrets, and what a controller rewrites.
    """
    return repr(_identity(action))


def _identity(value: Any) -> object:
    match value:
        case KubeObject():
            return value.kind.resource, value.namespace, value.name, value.uid
        case Kind():
            return value.resource
        case Resource():
            return value.api.name, value.region, value.id
        case Record():
            return value.uuid
        case datetime.datetime():
            return None
        case Mapping():
            return [(key, _identity(value[key])) for key in sorted(value)]
        case tuple():
            return list(map(_identity, value))
        case frozenset():
            return sorted(value)
    if not dataclasses.is_dataclass(value):
        return value
    return type(value).__name__, [
        _identity(getattr(value, field.name))
        for field in dataclasses.fields(value)
        if field.repr and field.metadata != _WORDS
    ]
