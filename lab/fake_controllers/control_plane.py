"""The KubeadmControlPlane controller."""

import base64
import dataclasses

from lab.fake_controllers import cluster as cluster_controller
from lab.fake_controllers import health_check
from lab.fake_controllers import layout
from lab.fake_controllers import meta
from lab.fake_controllers import new_machine
from lab.fake_controllers import node
from lab.fake_controllers import replica_status
from lab.fake_controllers.layout import Condition
from lab.fake_controllers.world import World
from lab.kube.client import Object

_CA_SECRETS = ("ca", "etcd", "proxy", "sa")
# The Nodes whose etcd member and API server run, even with no pod network.
_SERVING = (node.State.READY, node.State.NOT_READY)
_RISK = (
    "KubeadmControlPlane can't remediate this Machine because this could "
    "result in loosing Kubernetes control plane components or in etcd quorum "
    "loss"
)
# The reason and message of OwnerRemediated, in the old style and in the new.
_NO_QUORUM = ("WaitingForRemediation", _RISK), ("CannotBeRemediated", _RISK)
_REMEDIATING = (
    ("RemediationInProgress", ""),
    ("MachineDeleting", "Machine is deleting"),
)


def reconcile(world: World, plane: Object, cluster: Object) -> None:
    machines = world.store.children(plane, "Machine")
    if meta.deleting(plane):
        _delete(world, plane, machines)
        return
    leaving = [machine for machine in machines if meta.deleting(machine)]
    if leaving:
        _lift_hook(world, leaving[0])
    infrastructure = world.openstack_cluster(cluster)
    if meta.deleting(cluster) or not meta.dig(
        infrastructure, "status", "ready"
    ):
        return
    _own_secrets(world, plane)
    if not leaving and not _remediate(world, machines):
        _scale(world, plane, machines)
    _report(world, plane, machines)


def _serving(world: World, machines: list[Object]) -> list[Object]:
    return [m for m in machines if node.reported(world, m) in _SERVING]


def _remediate(world: World, machines: list[Object]) -> bool:
    """Delete one unhealthy Machine, if etcd keeps its quorum without it."""
    for machine in machines:
        if not health_check.is_marked(world, machine):
            continue
        others = [other for other in machines if other is not machine]
        has_quorum = len(_serving(world, others)) * 2 > len(others)
        old, new = _REMEDIATING if has_quorum else _NO_QUORUM
        world.set_conditions(
            machine,
            Condition("OwnerRemediated", False, *old, "Warning"),
            Condition("OwnerRemediated", False, *new, new=True),
        )
        if has_quorum:
            world.store.delete(machine)
            return True
    return False


def _scale(world: World, plane: Object, machines: list[Object]) -> None:
    """Add or delete one Machine, while all the others serve."""
    wanted, stack = plane["spec"]["replicas"], meta.stack(plane)
    outdated = [m for m in machines if meta.shape(m) != meta.shape(plane)]
    # A rollout goes by way of one Machine too many.
    if len(machines) < wanted + bool(outdated):
        if _serving(world, machines) == machines:
            new_machine.create(
                world,
                plane,
                {meta.CLUSTER: stack, meta.CONTROL_PLANE: "", meta.OWNED: ""},
                {"clusterName": stack, "version": plane["spec"]["version"]},
                {} if world.layout.old else {meta.KCP_HOOK: ""},
            )
    elif len(machines) > wanted:
        going = (outdated or machines)[-1]
        others = [machine for machine in machines if machine is not going]
        if _serving(world, others) == others:
            world.store.delete(going)


def _report(world: World, plane: Object, machines: list[Object]) -> None:
    replicas = replica_status.Replicas(world, plane, machines)
    serving = _serving(world, machines)
    initialized = bool(serving) or world.layout.is_true(plane, "Available")
    resized = ready = replicas.resized("control plane")
    rolling = []
    if outdated := replicas.count - replicas.updated:
        ready = Condition(
            "MachinesSpecUpToDate",
            False,
            "RollingUpdateInProgress",
            f"Rolling {outdated} replicas with outdated spec "
            f"({replicas.updated} replicas up to date)",
            "Warning",
        )
        rolling = [ready]
    elif world.layout.condition(plane, "MachinesSpecUpToDate"):
        rolling = [Condition("MachinesSpecUpToDate")]
    fields = replicas.counts(
        updatedReplicas=replicas.updated,
        unavailableReplicas=replicas.count - replicas.ready_nodes,
    )
    if initialized and machines:
        fields["version"] = min(m["spec"]["version"] for m in machines)
    if initialized and world.layout.v1beta2:
        fields["initialization"] = {"controlPlaneInitialized": True}
    world.report(
        plane,
        dataclasses.replace(ready, type="Ready"),
        Condition("Available", initialized, "WaitingForKubeadmInit"),
        *rolling,
        resized,
        _available(initialized, bool(serving)),
        Condition("Initialized", new=True)
        if initialized
        else Condition("Initialized", False, "NotInitialized", new=True),
        replicas.rolling_out(),
        *replicas.conditions(),
        v1beta1={
            "ready": replicas.ready_nodes > 0,
            "initialized": initialized,
        },
        **fields,
    )


def _available(initialized: bool, serving: bool) -> Condition:
    if serving:
        return Condition("Available", new=True)
    if initialized:
        text = "Failed to get etcd members"
        return Condition("Available", None, "InspectionFailed", text, new=True)
    text = "Control plane not yet initialized"
    return Condition("Available", False, "NotAvailable", text, new=True)


def _delete(world: World, plane: Object, machines: list[Object]) -> None:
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
        waiting = layout.deleting_machines("DeletingMachines", machines)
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
