"""The releases of Cluster API and its providers, where they can be seen."""

from collections.abc import Iterator
import contextlib

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.model.kinds import Kind

_LABEL = "cluster.x-k8s.io/provider"
_DEPLOYMENT = Kind("apps", "Deployment", "deployments", version="v1")
_INVENTORY = Kind(
    "clusterctl.cluster.x-k8s.io", "Provider", "providers", optional=True
)
# By the value of the label.
_NAMES = {
    "cluster-api": "Cluster API",
    "infrastructure-openstack": "the OpenStack provider",
}


def releases(kube: Kube) -> dict[str, str]:
    """Return the release of each controller that is seen, by its name."""
    found: dict[str, str] = {}
    # An image's tag shows what runs, so it outranks clusterctl's record.
    for read in (_from_inventory, _from_images):
        # No role of Magnum's gives these reads.
        with contextlib.suppress(errors.ServiceError):
            found.update(each for each in read(kube) if each[1])
    return {_NAMES[key]: found[key] for key in _NAMES if key in found}


def _from_inventory(kube: Kube) -> Iterator[tuple[str, str]]:
    for raw in kube.list_all(_INVENTORY, ""):
        yield fields.text(raw, "metadata", "name"), fields.text(raw, "version")


def _from_images(kube: Kube) -> Iterator[tuple[str, str]]:
    for raw in kube.list_all(_DEPLOYMENT, "", labels=_LABEL):
        name = fields.text(raw, "metadata", "labels", _LABEL)
        for each in fields.items(
            raw, "spec", "template", "spec", "containers"
        ):
            if fields.text(each, "name") == "manager":
                image = fields.text(each, "image").partition("@")[0]
                yield name, image.rpartition("/")[2].partition(":")[2]
