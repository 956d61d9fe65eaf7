"""The changes to Kubernetes objects that only the command makes."""

from magnum_cluster_api_fix.clients.kube import Json
from magnum_cluster_api_fix.clients.writes import kubernetes
from magnum_cluster_api_fix.clients.writes.kubernetes import Writer
from magnum_cluster_api_fix.model import kinds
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
