"""The health of masters, and which of them the control plane lets go."""

import enum

from lab.fake_controllers import meta
from lab.fake_controllers import node
from lab.fake_controllers import summary
from lab.fake_controllers.layout import Condition
from lab.fake_controllers.world import World
from lab.kube.client import Object

_CRASH = "CrashLoopBackOff"
_PODS = ("APIServerPodHealthy", "EtcdPodHealthy")


class Health(enum.Enum):
    """The state of a master's static Pods and etcd member."""

    #: Also on a Node that is NotReady, since they need no pod network.
    SERVING = enum.auto()
    NO_NODE = enum.auto()
    #: Its kubelet is silent.
    UNKNOWN = enum.auto()
    CRASHING = enum.auto()


def health(world: World, machine: Object) -> Health:
    state = node.reported(world, machine)
    if state is node.State.ABSENT:
        return Health.NO_NODE
    if state is node.State.SILENT:
        return Health.UNKNOWN
    # Only a master that has never served starts to crash.
    has_served = world.layout.is_true(machine, _PODS[0])
    if world.is_held("etcd", machine) and not has_served:
        return Health.CRASHING
    return Health.SERVING


def having(
    world: World, machines: list[Object], wanted: Health
) -> list[Object]:
    return [m for m in machines if health(world, m) is wanted]


def report_pods(world: World, machine: Object) -> None:
    """Set the conditions of a master's API server and etcd, if known."""
    state = health(world, machine)
    if state is Health.SERVING:
        old, new = (True,), (True, "Running")
    elif state is Health.CRASHING:
        old = (False, "PodFailed", _CRASH, "Error")
        new = (False, "Failed", _CRASH)
    else:
        return
    world.set_conditions(
        machine,
        *(Condition(pod, *old) for pod in _PODS),
        *(Condition(pod, *new, new=True) for pod in _PODS),
    )


def components_healthy(
    world: World, machines: list[Object]
) -> tuple[Condition, Condition]:
    """Return ``ControlPlaneComponentsHealthy`` in both styles."""
    name = "ControlPlaneComponentsHealthy"
    crashing = having(world, machines, Health.CRASHING)
    if not crashing:
        return Condition(name), Condition(name, True, "Healthy", new=True)
    names = sorted(map(meta.name, crashing))
    old = "Following Machines are reporting control plane errors: "
    pods = "".join(f"\n  * {pod}: {_CRASH}" for pod in _PODS)
    new = f"* {summary.machines(names)}:{pods}"
    reason = "ControlPlaneComponentsUnhealthy"
    return (
        Condition(name, False, reason, old + ", ".join(names), "Error"),
        Condition(name, False, "NotHealthy", new, new=True),
    )


def first_to_go(
    world: World, machines: list[Object], outdated: list[Object]
) -> Object:
    """Choose the Machine that a rollout or a smaller count removes.

    One without a Node is not preferred. All are in one failure domain.
    """
    eligible = (
        _marked(outdated)
        or _marked(machines)
        or having(world, outdated, Health.CRASHING)
        or outdated
        or machines
    )
    return min(eligible, key=meta.birth)


def first_to_heal(world: World, unhealthy: list[Object]) -> Object:
    """Choose among the Machines that a health check has marked."""
    eligible = (
        having(world, unhealthy, Health.NO_NODE)
        or having(world, unhealthy, Health.CRASHING)
        or having(world, unhealthy, Health.UNKNOWN)
        or unhealthy
    )
    return min(eligible, key=meta.birth)


def preflight(world: World, machines: list[Object]) -> list[str]:
    """Return what a change waits for, as ``ScalingUp`` and the like say it."""
    found = {health(world, machine) for machine in machines}
    waits = []
    if found - {Health.SERVING}:
        waits.append("waiting for control plane components to become healthy")
    if found & {Health.NO_NODE, Health.UNKNOWN}:
        waits.append("waiting for etcd cluster to become healthy")
    return waits


def keeps_quorum(world: World, machines: list[Object], new: int = 0) -> bool:
    """Say whether etcd works with these Machines, and ``new`` that fail."""
    members = [m for m in machines if health(world, m) is not Health.NO_NODE]
    serving = having(world, members, Health.SERVING)
    return len(serving) * 2 > len(members) + new


def _marked(machines: list[Object]) -> list[Object]:
    return [m for m in machines if meta.DELETE_FIRST in meta.annotations(m)]
