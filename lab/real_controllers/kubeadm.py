"""Simulated kubeadm providers, as far as the real core needs them.

They make a control plane, upgrade it and delete it.
"""

import base64
from collections.abc import Callable

from lab.fake_controllers import meta
from lab.fake_controllers.store import Store
from lab.kube import kinds
from lab.kube.client import Object


def reconcile_config(objects: Store, config: Object) -> None:
    """Give a Machine's KubeadmConfig its user data."""
    if objects.owner(config, "Machine") and not config.get("status"):
        _add_secret(objects, config, meta.name(config), "#cloud-config\n")
        status = {"ready": True, "dataSecretName": meta.name(config)}
        objects.patch_status(config, status)


def reconcile_control_plane(
    objects: Store, plane: Object, kubeconfig: Callable[[str], str]
) -> None:
    stack = meta.stack(plane)
    cluster = objects.get("Cluster", stack)
    if not cluster or meta.dig(cluster, "spec", "paused"):
        return
    machines = objects.children(plane, "Machine")
    if meta.deleting(plane):
        _delete(objects, plane, machines)
        return
    if not plane.get("status"):
        # Early, or the core's first connection fails and it waits for 30 s.
        _add_secret(objects, plane, f"{stack}-kubeconfig", kubeconfig(stack))
        objects.patch_status(plane, {"replicas": 0})
    finalizers = [meta.FINALIZERS["KubeadmControlPlane"]]
    objects.patch(plane, {"metadata": {"finalizers": finalizers}})
    if meta.deleting(cluster) or not meta.dig(
        cluster, "spec", "controlPlaneEndpoint", "host"
    ):
        return
    _roll_out(objects, plane, machines)
    _report(objects, plane, machines)


def _updated(plane: Object, machines: list[Object]) -> list[Object]:
    version = plane["spec"]["version"]
    return [m for m in machines if m["spec"]["version"] == version]


def _roll_out(objects: Store, plane: Object, machines: list[Object]) -> None:
    """Old Machines go once all new ones have a Node."""
    updated = _updated(plane, machines)
    if not updated:
        prefix = f"{meta.name(plane)}-{plane['metadata']['generation']:03}"
        for number in range(plane["spec"]["replicas"]):
            _add_machine(objects, plane, f"{prefix}{number:02}")
    elif all(meta.dig(machine, "status", "nodeRef") for machine in updated):
        for machine in machines:
            if machine not in updated:
                objects.delete(machine)


def _delete(objects: Store, plane: Object, machines: list[Object]) -> None:
    if not machines:
        objects.patch(plane, {"metadata": {"finalizers": []}})
    elif machines == objects.of_cluster(meta.stack(plane), "Machine"):
        for machine in machines:
            objects.delete(machine)


def _report(objects: Store, plane: Object, machines: list[Object]) -> None:
    # A real API server answers before its own Node is known to the core.
    up = sum(bool(meta.dig(m, "spec", "providerID")) for m in machines)
    status = {
        "observedGeneration": plane["metadata"]["generation"],
        "replicas": len(machines),
        "updatedReplicas": len(_updated(plane, machines)),
        "readyReplicas": up,
        "unavailableReplicas": len(machines) - up,
    }
    if up:
        since = plane["metadata"]["creationTimestamp"]
        status |= {
            "ready": True,
            "initialized": True,
            # That of the oldest Machine, which holds the workers back.
            "version": min(m["spec"]["version"] for m in machines),
            "conditions": [
                {"type": name, "status": "True", "lastTransitionTime": since}
                for name in ("Ready", "Available")
            ],
        }
    objects.patch_status(plane, status)


def _add_machine(objects: Store, plane: Object, name: str) -> None:
    kube, wanted = objects.kube, plane["spec"]["machineTemplate"]
    template = kube.get(
        "OpenStackMachineTemplate", wanted["infrastructureRef"]["name"]
    )
    labels = {meta.CLUSTER: meta.stack(plane), meta.CONTROL_PLANE: ""}
    metadata = {"name": name, "labels": labels}

    def part(kind: str, spec: Object) -> Object:
        made = kube.create(kind, {"metadata": metadata, "spec": spec})
        return {
            "apiVersion": made["apiVersion"],
            "kind": kind,
            "name": name,
            "namespace": kinds.NAMESPACE,
        }

    spec = {
        "clusterName": meta.stack(plane),
        "version": plane["spec"]["version"],
        "bootstrap": {"configRef": part("KubeadmConfig", {})},
        "infrastructureRef": part(
            "OpenStackMachine", template["spec"]["template"]["spec"]
        ),
    }
    owners = {"ownerReferences": [meta.owner_reference(plane)]}
    kube.create("Machine", {"metadata": metadata | owners, "spec": spec})


def _add_secret(objects: Store, owner: Object, name: str, value: str) -> None:
    secret = {
        "metadata": {
            "name": name,
            "labels": {meta.CLUSTER: meta.stack(owner)},
            "ownerReferences": [meta.owner_reference(owner)],
        },
        "type": "cluster.x-k8s.io/secret",
        "data": {"value": base64.b64encode(value.encode()).decode()},
    }
    objects.kube.apply("Secret", secret, manager="kubeadm")
