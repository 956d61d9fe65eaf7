"""The changes to Kubernetes objects that only the command makes."""

from magnum_cluster_api_fix.clients.kube import Json
from magnum_cluster_api_fix.clients.writes import kubernetes
from magnum_cluster_api_fix.clients.writes.kubernetes import Writer
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.objects import KubeObject


def remove_finalizers(
    kube: Writer, obj: KubeObject, names: tuple[str, ...]
) -> None:
    """Remove these finalizers, if the object is still as it was read."""
    patch = [
        kubernetes.test_operation(
            "/metadata/resourceVersion", obj.resource_version
        )
    ]
    for index in sorted(map(obj.finalizers.index, names), reverse=True):
        path = f"/metadata/finalizers/{index}"
        patch += [
            kubernetes.test_operation(path, obj.finalizers[index]),
            kubernetes.remove_operation(path),
        ]
    kubernetes.patch_object(kube, obj, patch)


def unpause(kube: Writer, obj: KubeObject) -> None:
    # A move that has touched it since it was read makes this fail.
    patch: Json = {
        "metadata": {
            "resourceVersion": obj.resource_version,
            "annotations": {kinds.PAUSED: None},
        }
    }
    if obj.spec_paused:
        patch["spec"] = {"paused": None}
    kubernetes.patch_object(kube, obj, patch)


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
