"""Changes to Kubernetes objects.

A change to an object that was read names its UID or version, so it cannot
hit a newer object of the same name.
"""

import base64
from collections.abc import Mapping
import pathlib

import certifi

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.kube import Json
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.clients.kube import Patch
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.actions import WriteSecret
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.objects import KubeObject

_WORKERS = "/spec/topology/workers"
_ENTRIES = f"{_WORKERS}/machineDeployments"
_ATTEMPTS = 4


class Writer(Kube):
    """A client of a reader's API server that can also change objects."""

    def __init__(self, reader: Kube, only: kinds.Kind | None = None) -> None:
        """Share a reader's connection. With ``only``, change no other kind."""
        # The same connection and discovery.
        vars(self).update(vars(reader))
        self._only = only

    def _may_write(self, call: Call) -> bool:
        return self._only in (None, call.target)


def remove_entry(kube: Writer, cluster: KubeObject, name: str) -> None:
    """Take a node group out of the topology, and see that it has left.

    A JSON patch, because a server-side apply leaves an entry that another
    manager owns, and conflicts with every write of a controller.
    """
    error = errors.ServiceError(
        Call(Verb.PATCH, kinds.CLUSTER),
        Problem.REFUSED,
        "the entry is still in the topology after its removal",
    )
    for attempts_left in reversed(range(_ATTEMPTS + 1)):
        raw = kube.get(kinds.CLUSTER, cluster.name, cluster.namespace)
        if raw is None or name not in capi.read_topology(raw).entries:
            return
        if not attempts_left:
            break
        try:
            patch_object(kube, cluster, _without_entry(raw, cluster.uid, name))
        except errors.ServiceError as refusal:
            # A failed test means that the list has changed meanwhile.
            if not refusal.version_was_stale:
                raise
            error = refusal
    raise error


def _without_entry(raw: Json, uid: str, name: str) -> Patch:
    entries = capi.read_topology(raw).entries
    patch = [test_operation("/metadata/uid", uid)]
    if len(entries) > 1:
        path = f"{_ENTRIES}/{entries.index(name)}"
        return [
            *patch,
            test_operation(f"{path}/name", name),
            remove_operation(path),
        ]
    # v1beta2 accepts neither an empty list nor an empty "workers".
    workers = fields.at(raw, "spec", "topology", "workers")
    path = _WORKERS if len(workers) == 1 else _ENTRIES
    return [*patch, test_operation(_WORKERS, workers), remove_operation(path)]


def create(
    kube: Writer, kind: kinds.Kind, body: Json, namespace: str
) -> Json | None:
    """Create an object; None if its namespace does not exist."""
    call = Call(Verb.CREATE, kind)
    path = kube.path(call, kind, namespace) or ""
    return kube.request(call, path, body=body, absent=namespace)


def replace(
    kube: Writer, kind: kinds.Kind, body: Json, namespace: str
) -> Json | None:
    name = body["metadata"]["name"]
    return kube.on_object(Verb.UPDATE, kind, name, namespace, body)


def delete(
    kube: Writer,
    kind: kinds.Kind,
    name: str,
    namespace: str,
    **preconditions: str,
) -> None:
    body = {"preconditions": preconditions} if preconditions else None
    kube.on_object(Verb.DELETE, kind, name, namespace, body)


def delete_as_read(kube: Writer, obj: KubeObject) -> None:
    """Delete an object, unless it has changed since it was read."""
    delete(
        *(kube, obj.kind, obj.name, obj.namespace),
        uid=obj.uid,
        resourceVersion=obj.resource_version,
    )


def annotate(
    kube: Writer, obj: KubeObject, annotations: Mapping[str, str | None]
) -> None:
    # The UID cannot change, so naming it refuses a namesake.
    metadata = {"uid": obj.uid, "annotations": dict(annotations)}
    patch_object(kube, obj, {"metadata": metadata})


def mark_for_removal(kube: Writer, machine: KubeObject) -> None:
    """Mark a Machine to go first, unless it has changed since it was read."""
    metadata = {
        "resourceVersion": machine.resource_version,
        "annotations": {kinds.DELETE_FIRST: "yes"},
    }
    patch_object(kube, machine, {"metadata": metadata})


def set_drain_timeout(kube: Writer, machine: KubeObject, seconds: int) -> None:
    spec: Json = {"deletion": {"nodeDrainTimeoutSeconds": seconds}}
    if kube.discovery.version_of(kinds.MACHINE) == "v1beta1":
        spec = {"nodeDrainTimeout": f"{seconds}s"}
    patch_object(
        kube, machine, {"metadata": {"uid": machine.uid}, "spec": spec}
    )


def scale(kube: Writer, deployment: KubeObject, replicas: int) -> None:
    metadata = {"uid": deployment.uid}
    patch_object(
        kube,
        deployment,
        {"metadata": metadata, "spec": {"replicas": replicas}},
    )


def write_secret(kube: Writer, write: WriteSecret, namespace: str) -> None:
    name, data = write.name, dict(write.data)
    noted = {"annotations": dict(write.annotations)}
    patch = {"data": data, "metadata": noted}
    if (
        kube.on_object(Verb.PATCH, kinds.SECRET, name, namespace, patch)
        is not None
    ):
        return
    # The same trust that upstream gives a new cluster.
    authorities = upstream.client_option("capi", "ca_file") or certifi.where()
    cacert = base64.b64encode(pathlib.Path(authorities).read_bytes()).decode()
    labels = {kinds.UUID_LABEL: write.cluster_uuid}
    metadata = {"name": name, "labels": labels, **noted}
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": metadata,
        "data": {"cacert": cacert, **data},
    }
    if create(kube, kinds.SECRET, secret, namespace) is None:
        raise errors.ServiceError(
            Call(Verb.CREATE, kinds.SECRET),
            Problem.NOT_INSTALLED,
            f"there is no namespace {namespace}",
        )


def patch_object(kube: Writer, obj: KubeObject, patch: Patch | Json) -> None:
    kube.on_object(Verb.PATCH, obj.kind, obj.name, obj.namespace, patch)


def test_operation(path: str, value: object) -> Json:
    return {"op": "test", "path": path, "value": value}


def remove_operation(path: str) -> Json:
    return {"op": "remove", "path": path}


def record_event(
    kube: Writer, obj: KubeObject, reason: str, message: str, time: str
) -> None:
    version = obj.kind.version or kube.discovery.version_of(obj.kind) or ""
    namespace = obj.namespace or "default"
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"generateName": "magnum-cluster-api-fix-"},
        "involvedObject": {
            "apiVersion": f"{obj.kind.group}/{version}".lstrip("/"),
            "kind": obj.kind.name,
            "namespace": obj.namespace,
            "name": obj.name,
            "uid": obj.uid,
        },
        "type": "Normal",
        "reason": reason,
        "message": message,
        "source": {"component": "magnum-cluster-api-fix"},
        "firstTimestamp": time,
        "lastTimestamp": time,
        "count": 1,
    }
    call = Call(Verb.CREATE, kinds.EVENT)
    kube.request(
        call, kube.path(call, kinds.EVENT, namespace) or "", body=event
    )
