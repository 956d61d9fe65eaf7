"""Any Kubernetes object with those above and below it, without Magnum."""

from collections.abc import Sequence
import dataclasses
import functools

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.discovery import Served
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.command.any_object import planner
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.calls import CAN_BE_LEFT
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.names import Names
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.reads import NOT_READ
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.reads import Unknown
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.snapshot import Top
from magnum_cluster_api_fix.observe import management
from magnum_cluster_api_fix.observe import observer
from magnum_cluster_api_fix.observe import openstack
from magnum_cluster_api_fix.observe.sources import Source

# Nothing runs behind these, and the garbage collector takes them once
# their owner has gone.
_PASSIVE = (
    "Secret",
    "Config",
    "ConfigMap",
    "Template",
    "MachineHealthCheck",
    "ClusterResourceSetBinding",
)


def find_kind(kube: Kube, resource: str) -> Served | None:
    """Look up a plural, a kind or a short name, with or without its group."""
    name, _, named_group = resource.lower().partition(".")
    # Where several groups have the name, Cluster API's is meant.
    groups = sorted(
        [named_group] if named_group else kube.discovery.groups(),
        key=lambda g: (bool(g), g != kinds.CAPI, not g.endswith(kinds.CAPI)),
    )
    for group in groups:
        for served in kube.discovery.served(group):
            kind = served.kind
            if name in (kind.plural, kind.name.lower(), *served.short_names):
                return served
    return None


class Family:
    def __init__(
        self, kube: Kube, cloud: Cloud | None, target: KubeObject
    ) -> None:
        self._kube, self._cloud, self._target = kube, cloud, target
        # Once shown, it holds after the server that showed it has gone.
        self._project_id: str | None = None

    def observe(self) -> Snapshot:
        namespace = self._target.namespace
        listed = _list_everything(self._kube, namespace)
        snapshot = Snapshot.unread(
            observer.now(), Policy().strict(), Names(namespace, "", "")
        ).but(subjects=frozenset([self._target.uid]), whole_cluster=True)
        everything = snapshot.but(listed=listed).objects
        raw = self._kube.get(self._target.kind, self._target.name, namespace)
        target = raw and capi.read_object(self._target.kind, raw)
        # A controller may make a namesake once it has gone.
        if not target or target.uid != self._target.uid:
            top = _top(listed, None, None)
            return snapshot.but(top=top, listed=_only(listed, ()))
        whole = tree.Tree(
            [*(o for o in everything if o.key != target.key), target]
        )
        line = whole.with_ancestors(target)
        stack, cluster = _cluster_of(whole, [target, *line])
        related = {o.key for o in (*line, *whole.with_descendants(target))}
        related |= set(tree.named_below(cluster) if cluster else ())
        objects = tuple(
            obj
            for key, obj in whole.objects.items()
            if key in related
            or (stack and obj.labels.get(kinds.CLUSTER_LABEL) == stack)
        )
        times = (obj.changed_at for obj in whole.with_descendants(target))
        snapshot = snapshot.but(
            names=Names(namespace, stack or "", ""),
            top=_top(listed, stack, cluster),
            listed=_only(listed, objects),
            changed_at=max(filter(None, times), default=None),
        )
        snapshot = self._with_events(snapshot)
        return (
            self._with_cloud(self._cloud, snapshot)
            if self._cloud
            else snapshot
        )

    def _with_events(self, snapshot: Snapshot) -> Snapshot:
        uids = {obj.uid for obj in snapshot.objects}
        try:
            listed = self._kube.list_all(kinds.EVENT, snapshot.names.namespace)
        except errors.ServiceError:
            # They only make a cause more exact.
            return snapshot
        events = (e for e in map(capi.read_event, listed) if e.uid in uids)
        return dataclasses.replace(snapshot, events=tuple(events))

    def _with_cloud(self, cloud: Cloud, snapshot: Snapshot) -> Snapshot:
        reader = openstack.Reader(
            cloud, functools.partial(openstack.region_in_secret, self._kube)
        )
        snapshot = reader.read(snapshot, [Api.SERVERS, Api.COMPUTE_SERVICES])
        deletion = planner.deletion_of(snapshot)
        if deletion is None or not snapshot.cloud.knows(Api.SERVERS):
            return snapshot
        provided = deletion.of_kind(*kinds.PROVIDER_KINDS)
        names = [
            obj.credential_secret for obj in provided if obj.credential_secret
        ]
        credential = None
        if names:
            source = Source(self._kube)
            credential = management.read_credential(source, snapshot, names[0])
            snapshot = management.with_secret(source, snapshot, names[0])
        try:
            self._project_id = self._project_id or self._find_project(
                cloud, snapshot, credential
            )
            sees = cloud.sees(self._project_id)
        except errors.ServiceError:
            sees = False
        snapshot = snapshot.but(
            project_id=self._project_id,
            cloud=snapshot.cloud.but(sees_project=sees),
        )
        if not provided:
            # A release names those that would stay.
            if sees and any(map(tree.is_machine, deletion.objects)):
                return reader.read(snapshot, [Api.PORTS, Api.VOLUMES])
            return snapshot
        snapshot = reader.try_credential(snapshot, credential)
        return reader.read(snapshot, CAN_BE_LEFT) if sees else snapshot

    @staticmethod
    def _find_project(
        cloud: Cloud, snapshot: Snapshot, credential: tuple[str, str] | None
    ) -> str | None:
        """Find the project by the servers or credential that objects record.

        A name would prove nothing.
        """
        ids = {obj.server_id for obj in snapshot.objects}
        for server in snapshot.cloud.of(Api.SERVERS):
            if server.id in ids and server.project_id:
                return str(server.project_id)
        return cloud.project_of(*credential) if credential else None


Listed = dict[kinds.Kind, Known[tuple[KubeObject, ...]] | Unknown]


def _list_everything(kube: Kube, namespace: str) -> Listed:
    """List the objects of every kind in a namespace.

    Only a child knows its owner, and a child may be of any kind.
    """
    listed: Listed = {}
    for group in kube.discovery.groups():
        if group.endswith(("metrics.k8s.io", "events.k8s.io")):
            continue
        try:
            served = list(kube.discovery.served(group))
        except errors.ServiceError as error:
            listed[kinds.Kind(group, "", "")] = Unknown(error.failure)
            continue
        for entry in served:
            is_here = entry.namespaced or not namespace
            if entry.collectable and is_here and entry.kind != kinds.EVENT:
                listed[entry.kind] = _list(kube, entry.kind, namespace)
    # A provider before 0.11 has no such kind, and so none of them.
    if not any(getattr(read, "failure", None) for read in listed.values()):
        listed.setdefault(kinds.OS_SERVER, Known(()))
    return listed


def _list(
    kube: Kube, kind: kinds.Kind, namespace: str
) -> Known[tuple[KubeObject, ...]] | Unknown:
    try:
        found = kube.list_all(kind, namespace, metadata_only=not kind.group)
        objects = tuple(capi.read_object(kind, raw) for raw in found)
    except errors.ServiceError as error:
        if error.status is None:
            raise
        return Unknown(error.failure)
    if kind.name.endswith(_PASSIVE):
        return Unknown(None, tuple(obj for obj in objects if obj.finalizers))
    return Known(objects)


def _only(listed: Listed, objects: Sequence[KubeObject]) -> Listed:
    """Return the same answers, with just these objects in them."""
    found: Listed = {}
    for kind in (
        *listed,
        *(obj.kind for obj in objects if obj.kind not in listed),
    ):
        own = tuple(obj for obj in objects if obj.kind == kind)
        read = listed.get(kind, NOT_READ)
        found[kind] = (
            Known(own)
            if isinstance(read, Known)
            else Unknown(read.failure, own)
        )
    return found


def _top(
    listed: Listed, stack: str | None, cluster: KubeObject | None
) -> Known[Top] | Unknown:
    """Return what is known of the Cluster that an object names, if any."""
    read = listed.get(kinds.CLUSTER)
    if stack is None or read is None:
        return Known(Top(None, Topology(), is_expected=False))
    if isinstance(read, Unknown):
        return Unknown(read.failure)
    return Known(Top(cluster, Topology()))


def _cluster_of(
    whole: tree.Tree, line: list[KubeObject]
) -> tuple[str | None, KubeObject | None]:
    for obj in line:
        if obj.kind == kinds.CLUSTER:
            return obj.name, obj
    for obj in line:
        if name := obj.labels.get(kinds.CLUSTER_LABEL):
            key = (kinds.CLUSTER.group, kinds.CLUSTER.name, name)
            return name, whole.objects.get(key)
    return None, None
