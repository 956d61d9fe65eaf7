"""A Machine's Node, and what the Machine controller reports of it."""

import enum

from lab.fake_controllers import meta
from lab.fake_controllers.layout import Condition
from lab.fake_controllers.world import World
from lab.kube.client import Object

_NO_NETWORK = (
    "container runtime network not ready: NetworkReady=false "
    "reason:NetworkPluginNotReady message:Network plugin returns error: cni "
    "plugin not initialized"
)
_NO_KUBELET = "Kubelet stopped posting node status."
_FULL_DISK = "Node condition DiskPressure is True"
_TYPES = ("MemoryPressure", "DiskPressure", "PIDPressure", "Ready")


class State(enum.Enum):
    ABSENT = enum.auto()
    READY = enum.auto()
    #: Its kubelet says that it is not ready.
    NOT_READY = enum.auto()
    #: Its kubelet says nothing, so all its conditions are Unknown.
    SILENT = enum.auto()


def reported(world: World, machine: Object) -> State:
    """Return the state that the Machine's status shows."""
    if not meta.dig(machine, "status", "nodeRef"):
        return State.ABSENT
    healthy = world.layout.condition(machine, "NodeHealthy")
    if healthy.get("message", "").startswith(_FULL_DISK):
        return State.READY
    states = {"False": State.NOT_READY, "Unknown": State.SILENT}
    return states.get(healthy.get("status"), State.READY)


def actual(world: World, machine: Object) -> State:
    """Return the state of the Node of a Machine whose server runs."""
    before = reported(world, machine)
    if before is State.ABSENT and (
        world.is_held("join", machine)
        or meta.name(machine) in world.never_joining
    ):
        return State.ABSENT
    if (silent := world.broken_nodes.get(meta.name(machine))) is not None:
        return State.SILENT if silent else State.NOT_READY
    if before is not State.READY and world.is_held("ready", machine):
        return State.NOT_READY
    return State.READY


def ready(world: World, machines: list[Object]) -> list[Object]:
    return [m for m in machines if reported(world, m) is State.READY]


def conditions(
    world: World, state: State, provider_id: str | None
) -> tuple[Condition, Condition, Condition]:
    """Return ``NodeHealthy`` in both styles, and ``NodeReady``."""
    if state is State.READY:
        return (
            Condition("NodeHealthy"),
            Condition("NodeHealthy", new=True),
            Condition("NodeReady", new=True),
        )
    if state is State.ABSENT:
        return _waiting(provider_id)
    if state is State.SILENT:
        status, types, said = None, _TYPES, _NO_KUBELET
        scope = "AllConditions"
        reasons = ("NodeHealthyUnknown", "NodeReadyUnknown")
    else:
        status, types, said = False, ("Ready",), _NO_NETWORK
        scope = "Ready"
        reasons = ("NodeNotHealthy", "NodeNotReady")
    word = "Unknown" if status is None else "False"
    text = "".join(f"Node condition {type} is {word}. " for type in types)
    if not world.layout.old:
        text = text.removesuffix(". ")
    healthy, is_ready = f"* Node.{scope}: {said}", f"* Node.Ready: {said}"
    return (
        Condition(
            "NodeHealthy", status, "NodeConditionsFailed", text, "Warning"
        ),
        Condition("NodeHealthy", status, reasons[0], healthy, new=True),
        Condition("NodeReady", status, reasons[1], is_ready, new=True),
    )


def under_pressure(world: World) -> tuple[Condition, Condition, Condition]:
    """Return the same three for a ready Node whose disk is full."""
    old = _FULL_DISK + (". " if world.layout.old else "")
    new = "* Node.DiskPressure: kubelet has disk pressure"
    return (
        Condition(
            "NodeHealthy", False, "NodeConditionsFailed", old, "Warning"
        ),
        Condition("NodeHealthy", False, "NodeNotHealthy", new, new=True),
        Condition("NodeReady", new=True),
    )


def _waiting(
    provider_id: str | None,
) -> tuple[Condition, Condition, Condition]:
    if provider_id:
        old = Condition(
            "NodeHealthy",
            False,
            "NodeProvisioning",
            "Waiting for a node with matching ProviderID to exist",
            "Warning",
        )
        text = (
            f"Waiting for a Node with spec.providerID {provider_id} to exist"
        )
    else:
        old = Condition("NodeHealthy", False, "WaitingForNodeRef")
        text = "Waiting for OpenStackMachine to report spec.providerID"
    return (
        old,
        Condition("NodeHealthy", None, "InspectionFailed", text, new=True),
        Condition("NodeReady", None, "InspectionFailed", text, new=True),
    )
