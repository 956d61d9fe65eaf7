"""Cluster API's labels, annotations and finalizers, and their readers."""

import datetime
from typing import Any

from lab.kube import shortcut
from lab.kube.client import Object

CLUSTER = "cluster.x-k8s.io/cluster-name"
GROUP = "topology.cluster.x-k8s.io/deployment-name"
DEPLOYMENT = "cluster.x-k8s.io/deployment-name"
SET = "cluster.x-k8s.io/set-name"
CONTROL_PLANE = "cluster.x-k8s.io/control-plane"
OWNED = "topology.cluster.x-k8s.io/owned"

PAUSED = "cluster.x-k8s.io/paused"
DELETE_FIRST = "cluster.x-k8s.io/delete-machine"
MIN_SIZE = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"
MAX_SIZE = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"
BLOCK_MOVE = "clusterctl.cluster.x-k8s.io/block-move"
PRE_DRAIN_HOOK = "pre-drain.delete.hook.machine.cluster.x-k8s.io"
PRE_TERMINATE_HOOK = "pre-terminate.delete.hook.machine.cluster.x-k8s.io"
KCP_HOOK = f"{PRE_TERMINATE_HOOK}/kcp-cleanup"
SKIP_DRAIN = "machine.cluster.x-k8s.io/exclude-node-draining"
SKIP_DETACH = "machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach"
#: The real managers' webhooks skip an object with this label.
UNGUARDED = "lab.invalid/unguarded"
#: What an OpenStackMachineTemplate would hold; the lab makes none.
SHAPE = "lab.invalid/machine-shape"
#: Counts an owner's Machines, since many here have the same creation time.
BIRTH = "lab.invalid/birth"

FINALIZERS = {
    "Cluster": "cluster.cluster.x-k8s.io",
    "ClusterResourceSet": "addons.cluster.x-k8s.io",
    "KubeadmControlPlane": "kubeadm.controlplane.cluster.x-k8s.io",
    "Machine": "machine.cluster.x-k8s.io",
    "MachineDeployment": "cluster.x-k8s.io/machinedeployment",
    "MachineSet": "cluster.x-k8s.io/machineset",
    "OpenStackCluster": "openstackcluster.infrastructure.cluster.x-k8s.io",
    "OpenStackMachine": "openstackmachine.infrastructure.cluster.x-k8s.io",
    "OpenStackServer": "openstackserver.infrastructure.cluster.x-k8s.io",
}
TOPOLOGY_FINALIZERS = {
    "MachineDeployment": "machinedeployment.topology.cluster.x-k8s.io",
    "MachineSet": "machineset.topology.cluster.x-k8s.io",
}


def dig(value: Any, *path: str) -> Any:
    """Follow keys through nested dicts; None if one is missing."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def nest(value: Any, *path: str) -> Object:
    for key in reversed(path):
        value = {key: value}
    return value


def merged(target: Any, patch: Any) -> Any:
    """Return the result of a JSON merge patch."""
    if not isinstance(patch, dict):
        return patch
    result = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key), value)
    return result


def name(obj: Object) -> str:
    return obj["metadata"]["name"]


def labels(obj: Object) -> dict[str, str]:
    return obj["metadata"].get("labels") or {}


def annotations(obj: Object) -> dict[str, str]:
    return obj["metadata"].get("annotations") or {}


def shape(obj: Object) -> str:
    return annotations(obj).get(SHAPE, "")


def birth(machine: Object) -> int:
    return int(annotations(machine).get(BIRTH, 0))


def owners(obj: Object) -> list[Object]:
    return obj["metadata"].get("ownerReferences") or []


def stack(obj: Object) -> str:
    """Return the name of the Cluster that an object is, or belongs to."""
    is_cluster = obj["kind"] == "Cluster"
    return name(obj) if is_cluster else labels(obj).get(CLUSTER, "")


def deleting(obj: Object) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def live(objects: list[Object]) -> list[Object]:
    return [obj for obj in objects if not deleting(obj)]


def owner_reference(owner: Object, controller: bool = True) -> Object:
    reference = {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": name(owner),
        "uid": owner["metadata"]["uid"],
    }
    if controller:
        return {**reference, "controller": True, "blockOwnerDeletion": True}
    return reference


now = shortcut.now


def age(timestamp: str) -> float:
    then = datetime.datetime.fromisoformat(timestamp.replace("Z", "+00:00"))
    elapsed = datetime.datetime.now(datetime.timezone.utc) - then
    return elapsed.total_seconds()
