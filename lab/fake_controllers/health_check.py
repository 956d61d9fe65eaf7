"""The MachineHealthCheck controller, with the limits of upstream's class.

It only marks Machines. Their MachineSet or control plane replaces them.
"""

from lab.fake_controllers import meta
from lab.fake_controllers import node
from lab.fake_controllers.layout import Condition
from lab.fake_controllers.layout import Layout
from lab.fake_controllers.world import World
from lab.kube import kinds
from lab.kube.client import Object

KIND = "MachineHealthCheck"

_STARTUP_MINUTES = 10
_NOT_READY_MINUTES = 5
_MOST_UNHEALTHY_PERCENT = 80
_SUCCEEDED = "HealthCheckSucceeded"
_REMEDIATED = "OwnerRemediated"
# The status of a Node's Ready condition, and its reason.
_NODE_SAYS = {
    node.State.NOT_READY: ("False", "KubeletNotReady"),
    node.State.SILENT: ("Unknown", "NodeStatusUnknown"),
}


def new_spec(layout: Layout, stack: str, labels: dict[str, str]) -> Object:
    """Return the spec of a health check for Machines with these labels."""
    spec = {"clusterName": stack, "selector": {"matchLabels": labels}}
    most = f"{_MOST_UNHEALTHY_PERCENT}%"
    unhealthy = [{"type": "Ready", "status": s} for s in ("False", "Unknown")]
    if layout.v1beta2:
        timeout = {"timeoutSeconds": _NOT_READY_MINUTES * 60}
        return spec | {
            "checks": {
                "nodeStartupTimeoutSeconds": _STARTUP_MINUTES * 60,
                "unhealthyNodeConditions": [c | timeout for c in unhealthy],
            },
            "remediation": {"triggerIf": {"unhealthyLessThanOrEqualTo": most}},
        }
    timeout = {"timeout": f"{_NOT_READY_MINUTES}m0s"}
    return spec | {
        "maxUnhealthy": most,
        "nodeStartupTimeout": f"{_STARTUP_MINUTES}m0s",
        "unhealthyConditions": [c | timeout for c in unhealthy],
    }


def reconcile(world: World, check: Object, cluster: Object) -> None:
    if meta.deleting(cluster) or world.is_held("unreachable", cluster):
        return
    wanted = check["spec"]["selector"]["matchLabels"].items()
    targets = [
        machine
        for machine in world.store.of_cluster(meta.name(cluster), "Machine")
        if wanted <= meta.labels(machine).items()
        and meta.PAUSED not in meta.annotations(machine)
    ]
    healthy = node.ready(world, meta.live(targets))
    failed = [
        (machine, failure)
        for machine in targets
        if (failure := _failure(world, machine, cluster))
    ]
    # A Machine that is still booting, or going, counts against the limit too.
    most = len(targets) * _MOST_UNHEALTHY_PERCENT // 100
    spare = most - (len(targets) - len(healthy))
    for machine in healthy:
        world.set_conditions(
            machine,
            Condition(_SUCCEEDED),
            Condition(_SUCCEEDED, new=True),
            without=_REMEDIATED,
        )
    for machine, failure in failed:
        world.set_conditions(machine, *failure)
        if spare >= 0 and not meta.deleting(machine):
            _mark(world, check, machine)
    text = ""
    if spare < 0:
        text = (
            "Remediation is not allowed, the number of not started or "
            f"unhealthy machines exceeds maxUnhealthy (total: {len(targets)}, "
            f"unhealthy: {len(failed)}, maxUnhealthy: "
            f"{_MOST_UNHEALTHY_PERCENT}%)"
        )
        if failed:
            world.warn(check, "RemediationRestricted", text)
    reason = "TooManyUnhealthy" if text else ""
    allowed = ("RemediationAllowed", not text, reason, text, "Warning")
    world.report(
        check,
        Condition(*allowed),
        Condition(*allowed, new=True),
        expectedMachines=len(targets),
        currentHealthy=len(healthy),
        remediationsAllowed=max(0, spare),
        targets=sorted(map(meta.name, targets)),
    )


def is_marked(world: World, machine: Object) -> bool:
    """Whether its owner is asked to replace it."""
    marked = world.layout.condition(machine, _REMEDIATED)
    return marked.get("status") == "False" and not meta.deleting(machine)


def _failure(
    world: World, machine: Object, cluster: Object
) -> tuple[Condition, Condition] | None:
    """Return the failed check in both styles, once its time is up."""
    layout, state = world.layout, node.reported(world, machine)
    if state is node.State.READY:
        return None
    is_master = meta.CONTROL_PLANE in meta.labels(machine)
    if not layout.is_true(cluster, "InfrastructureReady") or not (
        is_master or layout.is_true(cluster, "ControlPlaneInitialized")
    ):
        return None
    if state is node.State.ABSENT:
        since, minutes = _start(layout, machine, cluster), _STARTUP_MINUTES
        reason = "NodeStartupTimeout"
        text = f"Node failed to report startup in {minutes}m0s"
    else:
        since = layout.condition(machine, "NodeHealthy")["lastTransitionTime"]
        minutes, reason = _NOT_READY_MINUTES, "UnhealthyNode"
        status, why = _NODE_SAYS[state]
        said = (
            f"node is reporting status {status}"
            if layout.old
            else f"Node is reporting status {status} with reason {why}"
        )
        text = f"Condition Ready on {said} for more than {minutes}m0s"
    if meta.age(since) < minutes * 60:
        return None
    listed = f"Health check failed:\n  * {text}"
    return (
        Condition(_SUCCEEDED, False, reason, text, "Warning"),
        Condition(_SUCCEEDED, False, reason, listed, new=True),
    )


def _start(layout: Layout, machine: Object, cluster: Object) -> str:
    """Return since when the Machine could have had a Node."""
    reached = (
        layout.condition(cluster, "ControlPlaneInitialized"),
        layout.condition(cluster, "InfrastructureReady"),
        layout.condition(machine, "InfrastructureReady"),
    )
    times = [
        c["lastTransitionTime"] for c in reached if c.get("status") == "True"
    ]
    # A Machine that is being seeded has no such time yet.
    return max(machine["metadata"].get("creationTimestamp", ""), *times)


def _mark(world: World, check: Object, machine: Object) -> None:
    if world.layout.condition(machine, _REMEDIATED):
        return
    waiting = (_REMEDIATED, False, "WaitingForRemediation")
    world.set_conditions(
        machine,
        Condition(*waiting, severity="Warning"),
        Condition(*waiting, "Waiting for remediation", new=True),
    )
    name, checker = meta.name(machine), f"{kinds.NAMESPACE}/{meta.name(check)}"
    if world.layout.old:
        node_name = meta.dig(machine, "status", "nodeRef", "name") or ""
        text = (
            f"Machine {checker}/{name}/{node_name} has been marked as "
            "unhealthy"
        )
    else:
        text = (
            f"Machine {kinds.NAMESPACE}/{name} has been marked as unhealthy "
            f"by {checker}"
        )
    world.record(machine, "Normal", "MachineMarkedUnhealthy", text)
