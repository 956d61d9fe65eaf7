"""MachineDeployment, MachineSet and KubeadmControlPlane controllers."""

import base64
import json

from lab.controllers import cluster as cluster_controller
from lab.controllers import layout
from lab.controllers import meta
from lab.controllers.layout import Condition
from lab.controllers.world import World
from lab.kube.client import Object

_CA_SECRETS = ("ca", "etcd", "proxy", "sa")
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
        return
    if meta.deleting(cluster):
        return
    spec = deployment["spec"]
    wanted, shape = spec.get("replicas", 1), _shape(deployment)
    current = next((s for s in meta.live(sets) if _shape(s) == shape), None)
    set_spec = {
        "clusterName": spec["clusterName"],
        "selector": spec["selector"],
        "template": spec["template"],
        "replicas": wanted,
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
    updated = store.children(current, "Machine") if current else []
    rolled_out = len(_running(updated)) >= wanted
    for outdated in sets:
        if outdated is not current and rolled_out:
            store.patch(outdated, {"spec": {"replicas": 0}})
            if not store.children(outdated, "Machine"):
                store.delete(outdated)
    ready = len(_running(machines))
    if len(machines) > wanted:
        phase = "ScalingDown"
    else:
        up = rolled_out or (
            counts_unready_machines(world) and len(machines) == wanted
        )
        phase = "Running" if up else "ScalingUp"
    world.report(
        deployment,
        Condition("Ready", ready >= wanted, "WaitingForAvailableMachines"),
        phase=phase,
        replicas=len(machines),
        readyReplicas=ready,
        v1beta1={"updatedReplicas": len(updated)},
    )


def counts_unready_machines(world: World) -> bool:
    """From 1.11, a MachineDeployment is Running once its Machines exist."""
    return not world.layout.old


def reconcile_set(world: World, machine_set: Object, cluster: Object) -> None:
    machines = world.store.children(machine_set, "Machine")
    if meta.deleting(machine_set):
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
    # A preflight check, which the old generation does not make.
    may_add = world.layout.old or world.has_stable_control_plane(cluster)
    for _ in range(missing if may_add else 0):
        _create_machine(world, machine_set, labels, template["spec"], {})
    active.sort(key=lambda m: meta.DELETE_FIRST not in meta.annotations(m))
    for machine in active[: max(0, -missing)]:
        world.store.delete(machine)
    world.report(
        machine_set,
        replicas=len(machines),
        readyReplicas=len(_running(machines)),
    )


def reconcile_control_plane(
    world: World, plane: Object, cluster: Object
) -> None:
    stack = meta.name(cluster)
    machines = world.store.children(plane, "Machine")
    if meta.deleting(plane):
        _delete_control_plane(world, plane, machines)
        return
    for machine in machines:
        if meta.deleting(machine):
            _lift_hook(world, machine)
            break
    infrastructure = world.openstack_cluster(cluster)
    if meta.deleting(cluster) or not meta.dig(
        infrastructure, "status", "ready"
    ):
        return
    _own_secrets(world, plane)
    wanted = plane["spec"]["replicas"]
    updated = [m for m in meta.live(machines) if _shape(m) == _shape(plane)]
    labels = {meta.CLUSTER: stack, meta.CONTROL_PLANE: ""}
    spec = {
        "clusterName": stack,
        "version": plane["spec"]["version"],
    }
    hooks = {} if world.layout.old else {meta.KCP_HOOK: ""}
    for _ in range(wanted - len(updated)):
        _create_machine(world, plane, labels, spec, hooks)
    if len(_running(updated)) >= wanted:
        for machine in machines:
            if machine not in updated[:wanted]:
                world.store.delete(machine)
    ready = len(_running(machines))
    versions = [machine["spec"]["version"] for machine in machines]
    oldest = {"version": min(versions)} if ready else {}
    world.report(
        plane,
        Condition("Ready", ready >= wanted, "ScalingUp"),
        Condition("Available", ready > 0, "WaitingForKubeadmInit"),
        replicas=len(machines),
        readyReplicas=ready,
        **oldest,
        v1beta1={
            "ready": ready > 0,
            "initialized": ready > 0,
            "updatedReplicas": len(updated),
        },
    )


def _shape(obj: Object) -> str:
    return meta.annotations(obj).get(meta.SHAPE, "")


def _running(machines: list[Object]) -> list[Object]:
    return [m for m in meta.live(machines) if meta.dig(m, "status", "nodeRef")]


def _count(machines: list[Object]) -> str:
    plural = "" if len(machines) == 1 else "s"
    return f"Deleting {len(machines)} Machine{plural}"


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
    world.report(obj, layout.deleting("Deleting", _count(machines)))


def _delete_control_plane(
    world: World, plane: Object, machines: list[Object]
) -> None:
    if not machines:
        world.release(plane)
        return
    if cluster_controller.workers(world, meta.stack(plane)):
        waiting = layout.deleting(
            "WaitingForWorkersDeletion",
            "KubeadmControlPlane deletion blocked because worker Machines "
            "still exist",
        )
    else:
        waiting = layout.deleting("DeletingMachines", _count(machines))
        for machine in machines:
            _lift_hook(world, machine)
            world.store.delete(machine)
    world.report(plane, waiting, Condition("Ready", False, "Deleting"))


def _lift_hook(world: World, machine: Object) -> None:
    if meta.KCP_HOOK in meta.annotations(machine):
        patch = {"metadata": {"annotations": {meta.KCP_HOOK: None}}}
        world.store.patch(machine, patch)


def _own_secrets(world: World, plane: Object) -> None:
    stack = meta.stack(plane)
    for suffix in _CA_SECRETS:
        secret = world.store.get("Secret", f"{stack}-{suffix}")
        if secret and not meta.owners(secret):
            owners = {"ownerReferences": [meta.owner_reference(plane)]}
            world.store.patch(secret, {"metadata": owners})
    name = f"{stack}-kubeconfig"
    if not world.store.get("Secret", name):
        value = base64.b64encode(world.workload_kubeconfig.encode()).decode()
        secret = {
            "metadata": {
                "name": name,
                "labels": {meta.CLUSTER: stack},
                "ownerReferences": [meta.owner_reference(plane)],
            },
            "type": "cluster.x-k8s.io/secret",
            "data": {"value": value},
        }
        world.store.create("Secret", secret)


def _create_machine(
    world: World,
    owner: Object,
    labels: dict[str, str],
    spec: Object,
    annotations: dict[str, str],
) -> None:
    name = world.generate_name(f"{meta.name(owner)}-")
    # The old generation names it after the template, not the Machine.
    infrastructure = name
    if world.layout.old:
        template = meta.dig(spec, "infrastructureRef", "name")
        infrastructure = world.generate_name(
            f"{template or meta.name(owner)}-"
        )
    reference = world.layout.reference("OpenStackMachine", infrastructure)
    bootstrap = {
        "configRef": world.layout.reference("KubeadmConfig", name),
        "dataSecretName": name,
    }
    machine = world.create(
        "Machine",
        name,
        owner,
        labels,
        {**spec, "infrastructureRef": reference, "bootstrap": bootstrap},
        {**annotations, meta.SHAPE: _shape(owner)},
    )
    config = {"format": "cloud-config"}
    world.create("KubeadmConfig", name, machine, labels, config)
    world.create(
        "OpenStackMachine",
        infrastructure,
        machine,
        labels,
        _openstack_spec(world, meta.stack(owner), json.loads(_shape(owner))),
    )


def _openstack_spec(world: World, stack: str, shape: Object) -> Object:
    old = world.layout.old
    spec = {**world.layout.identity(stack), "flavor": shape["flavor"]}
    image = shape["image"]
    spec |= {"imageUUID": image} if old else {"image": {"id": image}}
    if group := shape["server_group"]:
        spec |= (
            {"serverGroupID": group} if old else {"serverGroup": {"id": group}}
        )
    if size := shape["boot_volume"]:
        spec["rootVolume"] = {"diskSize" if old else "sizeGiB": size}
    return spec
