"""What the Machine controller reports of a Machine that is not going."""

import dataclasses
import json

from lab.fake_controllers import meta
from lab.fake_controllers import node
from lab.fake_controllers import summary
from lab.fake_controllers.layout import Condition
from lab.fake_controllers.world import World
from lab.kube.client import Object

_BUILT_PHASES = ("Provisioned", "Running")


def report(
    world: World, machine: Object, infrastructure: Object | None
) -> None:
    built = bool(meta.dig(infrastructure, "status", "ready"))
    provider_id = meta.dig(infrastructure, "spec", "providerID")
    node_name = infrastructure and meta.name(infrastructure)
    was_built = meta.dig(machine, "status", "phase") in _BUILT_PHASES
    # Only the old generation follows a provider that takes it back.
    if was_built and not (world.layout.old and infrastructure):
        built = True
        provider_id = provider_id or meta.dig(machine, "spec", "providerID")
    state = node.actual(world, machine) if built else node.State.ABSENT
    fields: Object = {"phase": "Provisioned" if built else "Provisioning"}
    if state is not node.State.ABSENT:
        known = meta.dig(machine, "status", "nodeRef", "name")
        reference = {"name": known or node_name or meta.name(machine)}
        if not world.layout.v1beta2:
            reference |= {"apiVersion": "v1", "kind": "Node"}
        fields = {"phase": "Running", "nodeRef": reference}
    old_server, server = _server(world, infrastructure, built)
    old_healthy, healthy, node_ready = node.conditions(
        world, state, provider_id if built else None
    )
    if state is node.State.READY and world.is_held("pressure", machine):
        old_healthy, healthy, node_ready = node.under_pressure(world)
    checked = world.layout.read(machine, "HealthCheckSucceeded", new=True)
    parts = [server, healthy, checked, failed_pods(world, machine)]
    ready = summary.of_parts("Ready", list(filter(None, parts)))
    world.report(
        machine,
        _old_ready(world, machine, old_server),
        Condition("BootstrapReady"),
        old_server,
        old_healthy,
        Condition("Available", new=True)
        if ready.status
        else Condition("Available", False, "NotReady", new=True),
        ready,
        up_to_date(world, machine),
        Condition("BootstrapConfigReady", True, "Ready", new=True),
        server,
        healthy,
        node_ready,
        v1beta1={"infrastructureReady": built, "bootstrapReady": True},
        **fields,
    )


def failed_pods(world: World, machine: Object) -> Condition | None:
    """Return a master's failed static Pods, as its ``Ready`` words them."""
    pod = world.layout.read(machine, "APIServerPodHealthy", new=True)
    if pod and pod.status is False:
        return dataclasses.replace(pod, type="Control plane components")
    return None


def mirror(
    world: World, infrastructure: Object | None, fallback: str
) -> Condition:
    """Copy the ``Ready`` of an OpenStackMachine that is not ready."""
    ready = infrastructure and world.layout.condition(infrastructure, "Ready")
    if not ready or ready["status"] != "False":
        return Condition("InfrastructureReady", False, fallback)
    return Condition(
        "InfrastructureReady",
        False,
        ready.get("reason", fallback),
        ready.get("message", ""),
        ready.get("severity", "Info"),
    )


def up_to_date(world: World, machine: Object) -> Condition:
    """Compare a Machine with its MachineDeployment or control plane."""
    store = world.store
    owner = store.owner(machine, "KubeadmControlPlane")
    if machine_set := store.owner(machine, "MachineSet"):
        owner = store.owner(machine_set, "MachineDeployment")
    shapes = [meta.shape(obj) for obj in (machine, owner or machine)]
    if shapes[0] == shapes[1] or not all(shapes):
        return Condition("UpToDate", new=True)
    has, wanted = map(json.loads, shapes)
    versions = has.pop("version"), wanted.pop("version")
    lines = []
    if versions[0] != versions[1]:
        lines.append("* Version {}, {} required".format(*versions))
    if has != wanted:
        lines.append("* OpenStackMachine is not up-to-date")
    text = "\n".join(lines)
    return Condition("UpToDate", False, "NotUpToDate", text, new=True)


def _server(
    world: World, infrastructure: Object | None, built: bool
) -> tuple[Condition, Condition]:
    """Return ``InfrastructureReady`` in both styles."""
    name = "InfrastructureReady"
    if built and not infrastructure:
        text = (
            "OpenStackMachine has been deleted while the Machine still exists"
        )
        deleted = Condition(name, False, "Deleted", text, new=True)
        return Condition(name), deleted
    if built:
        return Condition(name), Condition(name, True, "Ready", new=True)
    old = mirror(world, infrastructure, "WaitingForInfrastructure")
    if old.reason != "WaitingForInfrastructure":
        return old, dataclasses.replace(old, new=True)
    text = "OpenStackMachine status.initialization.provisioned is false"
    return old, Condition(name, False, "NotReady", text, new=True)


def _old_ready(world: World, machine: Object, server: Condition) -> Condition:
    """This style leaves the Node out, until a health check has failed."""
    checked = world.layout.read(machine, "HealthCheckSucceeded")
    if checked and not checked.status:
        return dataclasses.replace(checked, type="Ready")
    if server.status:
        return Condition("Ready")
    text = "1 of 2 completed"
    return dataclasses.replace(server, type="Ready", message=text)
