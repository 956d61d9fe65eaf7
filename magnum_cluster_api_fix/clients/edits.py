"""Changes to Cluster API's objects that cannot hit anything else."""

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients import readers
from magnum_cluster_api_fix.clients.kube import Json
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.clients.kube import Patch
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.snapshot import KUBERNETES
from magnum_cluster_api_fix.model.snapshot import Call
from magnum_cluster_api_fix.model.snapshot import Problem

_WORKERS = "/spec/topology/workers"
_ENTRIES = f"{_WORKERS}/machineDeployments"
_ATTEMPTS = 4


def remove_entry(kube: Kube, cluster: KubeObject, name: str) -> None:
    """Take a node group out of the topology, and see that it has left.

    A JSON patch, because a server-side apply leaves an entry that another
    manager owns, and conflicts with every write of a controller.
    """
    error = errors.ServiceError(
        Call(KUBERNETES, "patch", kinds.CLUSTER.resource),
        Problem.REFUSED,
        "the entry is still in the topology after its removal",
    )
    for attempts_left in reversed(range(_ATTEMPTS + 1)):
        raw = kube.get(kinds.CLUSTER, cluster.name)
        if raw is None or name not in readers.read_topology(raw).entries:
            return
        if not attempts_left:
            break
        try:
            patch = _without_entry(raw, cluster.uid, name)
            kube.patch(kinds.CLUSTER, cluster.name, patch)
        except errors.ServiceError as refusal:
            # A failed test means that the list has changed meanwhile.
            if not refusal.patch_was_stale:
                raise
            error = refusal
    raise error


def _without_entry(raw: Json, uid: str, name: str) -> Patch:
    entries = readers.read_topology(raw).entries
    patch = [_test("/metadata/uid", uid)]
    if len(entries) > 1:
        path = f"{_ENTRIES}/{entries.index(name)}"
        return [*patch, _test(f"{path}/name", name), _remove(path)]
    # v1beta2 accepts neither an empty list nor an empty "workers".
    workers = fields.at(raw, "spec", "topology", "workers")
    path = _WORKERS if len(workers) == 1 else _ENTRIES
    return [*patch, _test(_WORKERS, workers), _remove(path)]


def delete(kube: Kube, obj: KubeObject) -> None:
    kube.delete(obj.kind, obj.name, obj.namespace, only_if={"uid": obj.uid})


def remove_finalizer(kube: Kube, obj: KubeObject, finalizer: str) -> None:
    """Remove one finalizer, if the object is still as it was judged."""
    path = f"/metadata/finalizers/{obj.finalizers.index(finalizer)}"
    patch = [
        _test("/metadata/resourceVersion", obj.resource_version),
        _test(path, finalizer),
        _remove(path),
    ]
    kube.patch(obj.kind, obj.name, patch, obj.namespace)


def merge(
    kube: Kube,
    obj: KubeObject,
    *,
    annotations: dict[str, str | None] | None = None,
    spec: Json | None = None,
) -> None:
    # The UID cannot change, so naming it refuses a namesake.
    patch: Json = {"metadata": {"uid": obj.uid}}
    if annotations:
        patch["metadata"]["annotations"] = annotations
    if spec:
        patch["spec"] = spec
    kube.patch(obj.kind, obj.name, patch, obj.namespace)


def set_drain_timeout(kube: Kube, machine: KubeObject, seconds: int) -> None:
    spec: Json = {"deletion": {"nodeDrainTimeoutSeconds": seconds}}
    if kube.discovery.version_of(kinds.MACHINE) == "v1beta1":
        spec = {"nodeDrainTimeout": f"{seconds}s"}
    merge(kube, machine, spec=spec)


def _test(path: str, value: object) -> Json:
    return {"op": "test", "path": path, "value": value}


def _remove(path: str) -> Json:
    return {"op": "remove", "path": path}
