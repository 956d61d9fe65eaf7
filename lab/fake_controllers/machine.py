"""The Machine controller."""

from collections.abc import Iterator
import dataclasses

from lab.fake_controllers import layout
from lab.fake_controllers import machine_status
from lab.fake_controllers import meta
from lab.fake_controllers.layout import Condition
from lab.fake_controllers.world import World
from lab.kube.client import Object

POD = "shop/web-0"
BUDGET = "web"
_REFUSED = "dial tcp 10.0.0.5:6443: connect: connection refused"
_WEBHOOK_DOWN = (
    'Internal error occurred: failed calling webhook "policy.example.org": '
    'failed to call webhook: Post "https://10.254.0.9:443/?timeout=10s": '
    "dial tcp 10.254.0.9:443: connect: connection refused"
)
# What a drain says of the pod, for each hold that keeps it on its Node.
_POD_STAYS = {
    "drain": "cannot evict pod as it would violate the pod's disruption "
    f"budget. The disruption budget {BUDGET} needs 2 healthy pods and has 2 "
    "currently",
    "pod-finalizer": "deletionTimestamp set, but still not removed from the "
    "Node",
    "eviction-webhook": f"failed to evict Pod, {_WEBHOOK_DOWN}",
}


@dataclasses.dataclass(frozen=True)
class _Stage:
    """One stage of a deletion. It waits if it has a ``Deleting`` condition."""

    condition: Condition
    deleting: Condition | None = None
    status: Object = dataclasses.field(default_factory=dict)


def reconcile(world: World, machine: Object, cluster: Object) -> None:
    if not world.layout.old and _lost_its_owners(world, machine):
        return
    infrastructure = world.referenced(
        machine, "infrastructureRef", "OpenStackMachine"
    )
    if meta.deleting(machine):
        _delete(world, machine, cluster, infrastructure)
        return
    if meta.dig(infrastructure, "status", "ready"):
        provider = meta.dig(infrastructure, "spec", "providerID")
        world.store.patch(machine, {"spec": {"providerID": provider}})
    machine_status.report(world, machine, infrastructure)


def _lost_its_owners(world: World, machine: Object) -> bool:
    for child, kind in (
        (machine, "MachineSet"),
        (world.store.owner(machine, "MachineSet"), "MachineDeployment"),
    ):
        named = child and any(r["kind"] == kind for r in meta.owners(child))
        if named and not world.store.owner(child, kind):
            return True
    return False


def _delete(
    world: World,
    machine: Object,
    cluster: Object,
    infrastructure: Object | None,
) -> None:
    conditions, status = [], {}
    for stage in _stages(world, machine, cluster, infrastructure):
        conditions.append(stage.condition)
        status = meta.merged(status, stage.status)
        if stage.deleting:
            world.report(
                machine,
                *conditions,
                stage.deleting,
                phase="Deleting",
                **status,
            )
            return
    world.release(machine)


def _stages(
    world: World,
    machine: Object,
    cluster: Object,
    infrastructure: Object | None,
) -> Iterator[_Stage]:
    node = _node_to_clean_up(world, machine, cluster)
    if node:
        yield _hooks(machine, meta.PRE_DRAIN_HOOK, "PreDrain", "pre-drain")
        yield from _drain(world, machine, node)
        yield from _detach(world, machine)
    yield _hooks(
        machine, meta.PRE_TERMINATE_HOOK, "PreTerminate", "pre-terminate"
    )
    if infrastructure:
        world.store.delete(infrastructure)
        yield _Stage(
            machine_status.mirror(world, infrastructure, "Deleting"),
            layout.deleting(
                "WaitingForInfrastructureDeletion",
                "Waiting for OpenStackMachine to be deleted",
            ),
        )
    yield _Stage(Condition("InfrastructureReady", False, "Deleted"))
    config = world.store.get(
        "KubeadmConfig",
        meta.dig(machine, "spec", "bootstrap", "configRef", "name"),
    )
    if config:
        world.store.delete(config)
    if meta.dig(config, "metadata", "finalizers"):
        yield _Stage(
            Condition("BootstrapReady", False, "Deleting"),
            layout.deleting(
                "WaitingForBootstrapDeletion",
                "Waiting for KubeadmConfig to be deleted",
            ),
        )
    since = machine["metadata"]["deletionTimestamp"]
    if (
        node
        and world.is_held("node-deletion", machine)
        and not _timed_out(world, machine, "nodeDeletionTimeout", since)
    ):
        world.warn(
            machine,
            "FailedDeleteNode",
            f"error deleting Machine's Node: error deleting node {node}: "
            + _WEBHOOK_DOWN,
        )
        yield _Stage(
            Condition("NodeHealthy", False, "DeletionFailed", "", "Warning"),
            layout.deleting(
                "DeletingNode",
                "Error deleting Node, please check controller logs for errors",
            ),
        )


def _node_to_clean_up(
    world: World, machine: Object, cluster: Object
) -> str | None:
    plane = world.control_plane(cluster)
    if meta.deleting(cluster) or (plane and meta.deleting(plane)):
        return None
    machines = world.store.of_cluster(meta.name(cluster), "Machine")
    if not any(
        meta.CONTROL_PLANE in meta.labels(m) and not meta.deleting(m)
        for m in machines
    ):
        return None
    return meta.dig(machine, "status", "nodeRef", "name")


def _hooks(machine: Object, prefix: str, stage: str, words: str) -> _Stage:
    name = f"{stage}DeleteHookSucceeded"
    hooks = sorted(
        a for a in meta.annotations(machine) if a.startswith(prefix)
    )
    if not hooks:
        return _Stage(Condition(name))
    return _Stage(
        Condition(name, False, "WaitingExternalHook"),
        layout.deleting(
            f"WaitingFor{stage}Hook",
            f"Waiting for {words} hooks to succeed (hooks: {','.join(hooks)})",
        ),
    )


def _started(
    world: World, machine: Object, field: str, condition: str
) -> tuple[str, Object]:
    """Return when a stage was first tried, and the status that keeps that."""
    if world.layout.old:
        found = world.layout.condition(machine, condition)
        return found.get("lastTransitionTime") or meta.now(), {}
    since = meta.dig(machine, "status", "deletion", field) or meta.now()
    return since, {"deletion": {field: since}}


def _timed_out(world: World, machine: Object, field: str, since: str) -> bool:
    seconds = world.layout.read_timeout(machine["spec"], field)
    return bool(seconds) and meta.age(since) >= seconds


def _drain(world: World, machine: Object, node: str) -> Iterator[_Stage]:
    name = "DrainingSucceeded"
    since, status = _started(world, machine, "nodeDrainStartTime", name)
    if meta.SKIP_DRAIN in meta.annotations(machine) or _timed_out(
        world, machine, "nodeDrainTimeout", since
    ):
        return
    if failure := _cordon_failure(world, machine, node):
        yield _Stage(
            Condition(name, False, "DrainingFailed", failure, "Warning"),
            layout.deleting(
                "DrainingNode",
                "Error draining Node, please check controller logs for errors",
            ),
            status,
        )
    for hold, why in _POD_STAYS.items():
        if world.is_held(hold, machine):
            # Up to 1.8 the reason is only logged.
            text = (
                "Draining the node before deletion"
                if world.layout.old
                else f"Drain not completed yet (started at {since}):\n"
                f"* Pod {POD}: {why}"
            )
            yield _Stage(
                Condition(name, False, "Draining", text),
                layout.deleting("DrainingNode", text),
                status,
            )
    yield _Stage(Condition(name), status=status)


def _cordon_failure(world: World, machine: Object, node: str) -> str | None:
    old = world.layout.old
    url = f'"https://10.0.0.5:6443/api/v1/nodes/{node}?timeout=10s"'
    failed = (
        f"unable to cordon node {node}: cordon error"
        if old
        else f"failed to cordon Node {node}: failed to cordon Node"
    )
    if world.is_held("unreachable", machine):
        if old:
            return f"unable to get node {node}: Get {url}: {_REFUSED}"
        return f"{failed}: Patch {url}: {_REFUSED}"
    if world.is_held("cordon-webhook", machine):
        return f"{failed}: {_WEBHOOK_DOWN}"
    return None


def _detach(world: World, machine: Object) -> Iterator[_Stage]:
    name = "VolumeDetachSucceeded"
    since, status = _started(
        world, machine, "waitForNodeVolumeDetachStartTime", name
    )
    if meta.SKIP_DETACH in meta.annotations(machine) or _timed_out(
        world, machine, "nodeVolumeDetachTimeout", since
    ):
        return
    if world.is_held("unreachable", machine):
        summary = (
            "Error waiting for volumes to be detached from Node, please "
            "check controller logs for errors"
        )
    elif world.is_held("volume-detach", machine):
        summary = (
            f"Waiting for Node volumes to be detached (started at {since})\n"
            "* PersistentVolumes without a .spec.claimRef to a "
            "PersistentVolumeClaim: pv1"
        )
    else:
        yield _Stage(Condition(name), status=status)
        return
    text = "Waiting for node volumes to be detached"
    yield _Stage(
        Condition(name, False, "WaitingForVolumeDetach", text),
        layout.deleting("WaitingForVolumeDetach", summary),
        status,
    )
