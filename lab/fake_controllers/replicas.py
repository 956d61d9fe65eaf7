"""The MachineDeployment and MachineSet controllers."""

from lab.fake_controllers import health_check
from lab.fake_controllers import layout
from lab.fake_controllers import meta
from lab.fake_controllers import new_machine
from lab.fake_controllers import node
from lab.fake_controllers import replica_status
from lab.fake_controllers.layout import Condition
from lab.fake_controllers.world import World
from lab.kube import kinds
from lab.kube.client import Object

_TIMEOUTS = (
    "nodeDrainTimeout",
    "nodeVolumeDetachTimeout",
    "nodeDeletionTimeout",
)


def reconcile_deployment(
    world: World, deployment: Object, cluster: Object
) -> None:
    store = world.store
    sets = store.children(deployment, "MachineSet")
    machines = [m for s in sets for m in store.children(s, "Machine")]
    if meta.deleting(deployment):
        _delete_after(world, deployment, sets, machines)
    elif not meta.deleting(cluster):
        planned = _roll_out(world, deployment, sets)
        _report_deployment(world, deployment, machines, planned)


def _roll_out(world: World, deployment: Object, sets: list[Object]) -> int:
    """Size its sets, one Machine over and none under. Return their sum."""
    store, spec = world.store, deployment["spec"]
    wanted, shape = spec.get("replicas", 1), meta.shape(deployment)
    current = next(
        (s for s in meta.live(sets) if meta.shape(s) == shape), None
    )
    updated = store.children(current, "Machine") if current else []
    lacking = max(0, wanted - len(node.ready(world, meta.live(updated))))
    kept = taken = 0
    older = [(s, store.children(s, "Machine")) for s in sets if s != current]
    # The sets whose Machines work are the last to shrink.
    older.sort(key=lambda pair: -len(node.ready(world, pair[1])))
    for outdated, machines in older:
        count = min(outdated["spec"]["replicas"], lacking - kept)
        store.patch(outdated, {"spec": {"replicas": count}})
        if not (machines or lacking):
            store.delete(outdated)
        kept += count
        taken += max(count, len(machines))
    size = current["spec"]["replicas"] if current else 0
    size = min(wanted, max(size, wanted + 1 - taken))
    set_spec = {
        "clusterName": spec["clusterName"],
        "selector": spec["selector"],
        "template": spec["template"],
        "replicas": size,
    }
    if current:
        store.patch(current, {"spec": set_spec})
    else:
        name = meta.name(deployment)
        world.create(
            "MachineSet",
            world.generate_name(f"{name}-"),
            deployment,
            {**meta.labels(deployment), meta.DEPLOYMENT: name},
            set_spec,
            {meta.SHAPE: shape},
        )
    return kept + size


def _report_deployment(
    world: World, deployment: Object, machines: list[Object], planned: int
) -> None:
    replicas = replica_status.Replicas(world, deployment, machines)
    wanted, nodes = replicas.wanted, replicas.ready_nodes
    if counts_unready_machines(world):
        counted, too_many = replicas.count, replicas.count > wanted
    else:
        counted, too_many = nodes, nodes > planned
    phase = "Running" if counted >= wanted else "ScalingUp"
    enough = (
        nodes >= wanted,
        "WaitingForAvailableMachines",
        f"Minimum availability requires {wanted} replicas, current {nodes} "
        "available",
        "Warning",
    )
    available = Condition("Available", new=True)
    if replicas.ready < wanted:
        text = (
            f"{replicas.ready} available replicas, at least {wanted} required "
            "(spec.strategy.rollout.maxUnavailable is 0, spec.replicas is "
            f"{wanted})"
        )
        available = Condition(
            "Available", False, "NotAvailable", text, new=True
        )
    world.report(
        deployment,
        Condition("Ready", *enough),
        Condition("Available", *enough),
        available,
        replicas.rolling_out(),
        *replicas.conditions(),
        phase="ScalingDown" if too_many else phase,
        **replicas.counts(
            availableReplicas=nodes,
            unavailableReplicas=max(0, planned - nodes),
            updatedReplicas=replicas.updated,
        ),
    )


def counts_unready_machines(world: World) -> bool:
    """From 1.11, a MachineDeployment is Running once its Machines exist."""
    return not world.layout.old


def reconcile_set(world: World, machine_set: Object, cluster: Object) -> None:
    machines = world.store.children(machine_set, "Machine")
    if meta.deleting(machine_set):
        if world.store.is_orphan(machine_set) and not world.layout.old:
            # The real controller fails as it reads the MachineDeployment.
            topology = meta.TOPOLOGY_FINALIZERS["MachineSet"]
            world.release(machine_set, only=topology)
            return
        _delete_after(world, machine_set, machines, machines)
        return
    if meta.deleting(cluster) or world.store.is_orphan(machine_set):
        return
    template = machine_set["spec"]["template"]
    timeouts: Object = {}
    for field in _TIMEOUTS:
        seconds = world.layout.read_timeout(template["spec"], field)
        for key, value in world.layout.timeout(field, seconds).items():
            is_nested = isinstance(value, dict)
            timeouts[key] = (
                timeouts.get(key, {}) | value if is_nested else value
            )
    for machine in machines:
        world.store.patch(machine, {"spec": timeouts})
    labels = {
        **template["metadata"]["labels"],
        **meta.labels(machine_set),
        meta.SET: meta.name(machine_set),
    }
    active = meta.live(machines)
    missing = machine_set["spec"]["replicas"] - len(active)
    waits = _preflight(world, machine_set, cluster)
    if not waits:
        _remediate(world, machine_set, active)
        # One that is going keeps its place until it has gone.
        for _ in range(machine_set["spec"]["replicas"] - len(machines)):
            new_machine.create(
                world, machine_set, labels, template["spec"], {}
            )
    active.sort(
        key=lambda machine: (
            meta.DELETE_FIRST not in meta.annotations(machine),
            node.reported(world, machine) is node.State.READY,
        )
    )
    for machine in active[: max(0, -missing)]:
        world.store.delete(machine)
    replicas = replica_status.Replicas(world, machine_set, machines)
    resized = replicas.resized("MachineSet")
    world.report(
        machine_set,
        replicas.old_ready(resized),
        resized,
        *replicas.conditions(waits if missing > 0 else ()),
        **replicas.counts(availableReplicas=replicas.ready_nodes),
    )


def _preflight(
    world: World, machine_set: Object, cluster: Object
) -> list[str]:
    """Return why a set may neither add nor heal a Machine, if it may not."""
    plane = world.control_plane(cluster)
    # The old generation makes no checks.
    if world.layout.old or not plane:
        return []
    waits = []
    if not world.has_stable_control_plane(cluster):
        is_up = meta.dig(plane, "status", "version")
        waits.append(
            f"KubeadmControlPlane {kinds.NAMESPACE}/{meta.name(plane)} is "
            f"{'upgrading' if is_up else 'provisioning'} "
            '("ControlPlaneIsStable" preflight check failed)'
        )
    has = meta.dig(machine_set, "spec", "template", "spec", "version")
    wanted = meta.dig(plane, "spec", "version")
    if has and has != wanted and meta.dig(cluster, "spec", "topology"):
        waits.append(
            f"MachineSet version ({has}) is not yet the same as the "
            f"ControlPlane version ({wanted}), waiting for version to be "
            'propagated to the MachineSet ("ControlPlaneVersionSkew" '
            "preflight check failed)"
        )
    return waits


def _remediate(
    world: World, machine_set: Object, machines: list[Object]
) -> None:
    """Delete the unhealthy Machines, unless a rollout is to replace them."""
    deployment = world.store.owner(machine_set, "MachineDeployment")
    name = "OwnerRemediated"
    for machine in machines:
        if not health_check.is_marked(world, machine):
            continue
        if deployment and meta.shape(deployment) != meta.shape(machine_set):
            text = (
                "Machine won't be remediated because it is pending removal "
                "due to rollout"
            )
            waiting = (name, False, "CannotBeRemediated", text)
            world.set_conditions(machine, Condition(*waiting, new=True))
        else:
            going = (name, False, "MachineDeleting", "Machine is deleting")
            world.set_conditions(
                machine, Condition(name), Condition(*going, new=True)
            )
            world.store.delete(machine)


def _delete_after(
    world: World, obj: Object, children: list[Object], machines: list[Object]
) -> None:
    # The old generation leaves its children to the garbage collector.
    if world.layout.old or not children:
        world.release(obj)
        return
    world.release(obj, only=meta.TOPOLOGY_FINALIZERS[obj["kind"]])
    for child in children:
        world.store.delete(child)
    world.report(obj, layout.deleting_machines("Deleting", machines))
