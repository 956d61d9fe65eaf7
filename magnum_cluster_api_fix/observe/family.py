"""Any Kubernetes object with those above and below it, without Magnum."""

import dataclasses
from typing import Any

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients import readers
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.discovery import Served
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.rows import ClusterRow
from magnum_cluster_api_fix.model.snapshot import CloudView
from magnum_cluster_api_fix.model.snapshot import Failure
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Deletion
from magnum_cluster_api_fix.observe import infrastructure
from magnum_cluster_api_fix.observe import observer

_EVENTS_SHOWN = 3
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


@dataclasses.dataclass(frozen=True)
class Family:
    # None once it has gone.
    target: KubeObject | None
    # Nearest last.
    ancestors: tuple[KubeObject, ...]
    # Its objects are the target and its descendants.
    deletion: Deletion


def find_kind(kube: Kube, resource: str) -> Served | None:
    """Look up ``PLURAL.GROUP``. A kind's name does for its plural."""
    name, _, group = resource.lower().partition(".")
    for served in kube.discovery.served(group):
        if name in (served.kind.plural, served.kind.name.lower()):
            return served
    return None


def read(
    kube: Kube,
    cloud: Cloud | None,
    kind: kinds.Kind,
    name: str,
    namespace: str,
) -> Family:
    """An empty namespace means that the kind has none."""
    raw = kube.get(kind, name, namespace)
    now = observer.now()
    no_row = ClusterRow("", "", "", None, now)
    snapshot = Snapshot(no_row, now, Policy(strict=True), cluster_read=False)
    if raw is None:
        return Family(None, (), Deletion(snapshot))
    target = readers.read_object(kind, raw)
    everything, kinds_read, failures = _list_everything(kube, namespace)
    whole = tree.Tree(
        [o for o in everything if o.key != target.key] + [target]
    )
    own = tuple(whole.with_descendants(target))
    above = tree.Tree(o for o in whole.with_ancestors(target) if o not in own)
    ancestors = tuple(above.parents_first())
    stack, cluster = _cluster_of(whole, (*ancestors, target))
    related = {obj.key for obj in (*ancestors, *own)}
    snapshot = dataclasses.replace(
        snapshot,
        row=dataclasses.replace(no_row, stack_id=stack),
        cluster=cluster,
        cluster_read=stack is not None and kinds.CLUSTER in kinds_read,
        objects=tuple(
            obj
            for key, obj in whole.objects.items()
            if key in related
            or (stack and obj.labels.get(kinds.CLUSTER_LABEL) == stack)
            or (cluster and key in tree.named_below(cluster))
        ),
        kinds_read=kinds_read,
        cloud=_servers(cloud, own) if cloud else None,
        failures=failures,
    )
    deletion = Deletion(snapshot, objects=own, failures=snapshot.all_failures)
    return Family(target, ancestors, deletion)


def _list_everything(
    kube: Kube, namespace: str
) -> tuple[list[KubeObject], frozenset[kinds.Kind], tuple[Failure, ...]]:
    """Only a child knows its owner, so any kind may hold one."""
    found: list[KubeObject] = []
    kinds_read, failures = set(), []
    for group in kube.discovery.groups():
        if group.endswith(("metrics.k8s.io", "events.k8s.io")):
            continue
        try:
            served = list(kube.discovery.served(group))
        except errors.ServiceError as error:
            failures.append(error.failure)
            continue
        for entry in served:
            kind = entry.kind
            if not entry.collectable or kind == kinds.EVENT:
                continue
            if namespace and not entry.namespaced:
                continue
            try:
                listed = kube.list_all(
                    kind, namespace, metadata_only=not group
                )
                objects = [readers.read_object(kind, raw) for raw in listed]
            except errors.ServiceError as error:
                if error.status is None:
                    raise
                failures.append(error.failure)
                continue
            if not kind.name.endswith(_PASSIVE):
                kinds_read.add(kind)
            found += (o for o in objects if o.finalizers or kind in kinds_read)
    return found, frozenset(kinds_read), tuple(failures)


def _cluster_of(
    whole: tree.Tree, line: tuple[KubeObject, ...]
) -> tuple[str | None, KubeObject | None]:
    for obj in line:
        if obj.kind == kinds.CLUSTER:
            return obj.name, obj
    for obj in line:
        if name := obj.labels.get(kinds.CLUSTER_LABEL):
            key = (kinds.CLUSTER.group, kinds.CLUSTER.name, name)
            return name, whole.objects.get(key)
    return None, None


def _servers(cloud: Cloud, objects: tuple[KubeObject, ...]) -> CloudView:
    try:
        found = infrastructure.servers_of(cloud, objects, None)
    except errors.ServiceError as error:
        return CloudView(failures=(error.failure,))
    return CloudView(servers=tuple(found))


def recent_events(kube: Kube, namespace: str) -> dict[str, list[str]]:
    """The last few of each object, by its UID or else its kind and name."""

    def seen_at(event: Any) -> str:
        return (
            fields.text(event, "lastTimestamp")
            or fields.text(event, "eventTime")
            or fields.text(event, "metadata", "creationTimestamp")
        )

    found: dict[str, list[str]] = {}
    for event in sorted(kube.list_all(kinds.EVENT, namespace), key=seen_at):
        about = fields.text_map(event, "involvedObject")
        key = about.get("uid") or f"{about.get('kind')} {about.get('name')}"
        found.setdefault(key, []).append(
            f"{fields.text(event, 'reason')}: {fields.text(event, 'message')}"
        )
    return {key: events[-_EVENTS_SHOWN:] for key, events in found.items()}
