"""The Cluster and ClusterResourceSet controllers."""

import dataclasses

from lab.fake_controllers import layout
from lab.fake_controllers import meta
from lab.fake_controllers import topology
from lab.fake_controllers.layout import Condition
from lab.fake_controllers.world import World
from lab.kube.client import Object


def reconcile_resource_set(world: World, resource_set: Object) -> None:
    if meta.deleting(resource_set):
        world.release(resource_set)
    else:
        world.claim(resource_set)


def reconcile(world: World, cluster: Object, _: Object) -> None:
    if meta.deleting(cluster):
        _delete(world, cluster)
        return
    world.claim(cluster)
    conditions = topology.reconcile(world, cluster)
    infrastructure = world.openstack_cluster(cluster)
    plane = world.control_plane(cluster)
    built = bool(meta.dig(infrastructure, "status", "ready"))
    # Only the old generation follows a provider that takes it back.
    if not (world.layout.old and infrastructure):
        built = built or meta.dig(cluster, "status", "phase") == "Provisioned"
    running = world.layout.is_true(cluster, "ControlPlaneInitialized") or (
        bool(plane) and world.layout.is_true(plane, "Available")
    )
    ready = _control_plane_ready(world, cluster, plane)
    if endpoint := meta.dig(infrastructure, "spec", "controlPlaneEndpoint"):
        world.store.patch(
            cluster, {"spec": {"controlPlaneEndpoint": endpoint}}
        )
    world.report(
        cluster,
        *conditions,
        ready
        if built
        else Condition("Ready", False, "WaitingForControlPlane"),
        *_initialized(running),
        *([_probe(world, cluster)] if running else []),
        dataclasses.replace(ready, type="ControlPlaneReady"),
        Condition("InfrastructureReady", built, "WaitingForInfrastructure"),
        phase="Provisioned" if built else "Provisioning",
        v1beta1={"infrastructureReady": built, "controlPlaneReady": running},
    )


def _control_plane_ready(
    world: World, cluster: Object, plane: Object | None
) -> Condition:
    """Mirror the control plane's Ready, which stays if the plane has gone."""
    if plane:
        found = world.layout.read(plane, "Ready")
    else:
        found = world.layout.read(cluster, "ControlPlaneReady")
    if not found:
        return Condition("Ready", False, "WaitingForControlPlane")
    return dataclasses.replace(found, type="Ready")


def _probe(world: World, cluster: Object) -> Condition:
    """Say whether the cluster's API answers. The real probe takes a minute."""
    name = "RemoteConnectionProbe"
    if world.is_held("unreachable", cluster):
        text = "Remote connection probe failed"
        return Condition(name, False, "ProbeFailed", text, new=True)
    return Condition(name, True, "ProbeSucceeded", new=True)


def _initialized(running: bool) -> tuple[Condition, Condition]:
    name = "ControlPlaneInitialized"
    if running:
        return Condition(name), Condition(name, True, "Initialized", new=True)
    return (
        Condition(
            name,
            False,
            "WaitingForControlPlaneProviderInitialized",
            "Waiting for control plane provider to indicate the control plane "
            "has been initialized",
        ),
        Condition(
            name,
            False,
            "NotInitialized",
            "Control plane not yet initialized",
            new=True,
        ),
    )


def workers(world: World, stack: str) -> dict[str, list[Object]]:
    """Return by kind what must go before the control plane does."""
    found = {
        kind: [
            obj
            for obj in world.store.of_cluster(stack, kind)
            if meta.CONTROL_PLANE not in meta.labels(obj)
        ]
        for kind in ("MachineDeployment", "MachineSet", "Machine")
    }
    return {kind: objects for kind, objects in found.items() if objects}


def _delete(world: World, cluster: Object) -> None:
    stack = meta.name(cluster)
    plane = world.control_plane(cluster)
    infrastructure = world.openstack_cluster(cluster)
    if not world.layout.old and meta.dig(cluster, "spec", "topology"):
        idle = ("TopologyReconciled", False, "Deleting", "Cluster is deleting")
        world.report(cluster, Condition(*idle), Condition(*idle, new=True))
        # From 1.10 it reads the class first, and only logs that it cannot.
        if not world.store.get("ClusterClass", topology.class_name(cluster)):
            return
    if left := workers(world, stack):
        for kind in left:
            for child in world.store.children(cluster, kind):
                world.store.delete(child)
        message = "\n".join(
            f"* {kind}s: {', '.join(map(meta.name, objects[:5]))}"
            for kind, objects in left.items()
        )
        waiting = [layout.deleting("WaitingForWorkersDeletion", message)]
    elif plane:
        world.store.delete(plane)
        waiting = [
            layout.deleting(
                "WaitingForControlPlaneDeletion",
                "Waiting for KubeadmControlPlane to be deleted",
            ),
            Condition("ControlPlaneReady", False, "Deleting"),
            Condition("Ready", False, "Deleting"),
        ]
    elif infrastructure:
        world.store.delete(infrastructure)
        waiting = [
            layout.deleting(
                "WaitingForInfrastructureDeletion",
                "Waiting for OpenStackCluster to be deleted",
            ),
            Condition("ControlPlaneReady", False, "Deleted"),
            Condition("InfrastructureReady", False, "Deleting"),
        ]
    else:
        world.release(cluster)
        return
    world.report(cluster, *waiting, phase="Deleting")
