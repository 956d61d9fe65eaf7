"""The KubeadmControlPlane controller."""

import base64
import json

from lab.fake_controllers import cluster as cluster_controller
from lab.fake_controllers import health_check
from lab.fake_controllers import layout
from lab.fake_controllers import masters
from lab.fake_controllers import meta
from lab.fake_controllers import new_machine
from lab.fake_controllers import replica_status
from lab.fake_controllers.layout import Condition
from lab.fake_controllers.masters import Health
from lab.fake_controllers.world import World
from lab.kube.client import Object

_CA_SECRETS = ("ca", "etcd", "proxy", "sa")
#: From a remediation until its replacement is made.
_HEALING = "controlplane.cluster.x-k8s.io/remediation-in-progress"
_PROVISIONING = (
    "KubeadmControlPlane waiting for control plane Machine provisioning to "
    "complete before triggering remediation"
)
_RISK = (
    "KubeadmControlPlane can't remediate this Machine because this could "
    "result in loosing Kubernetes control plane components or in etcd quorum "
    "loss"
)
# The reason and message of OwnerRemediated, in the old style and in the new.
_NO_QUORUM = ("WaitingForRemediation", _RISK), ("CannotBeRemediated", _RISK)
_DEFERRED = (
    ("WaitingForRemediation", _PROVISIONING),
    ("RemediationDeferred", _PROVISIONING),
)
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
    for machine in meta.live(machines):
        masters.report_pods(world, machine)
    waits = []
    if leaving:
        waits = ["waiting for a control plane Machine to complete deletion"]
    elif not _remediate(world, plane, machines):
        waits = _scale(world, plane, machines)
    _report(world, plane, machines, waits)


def _remediate(world: World, plane: Object, machines: list[Object]) -> bool:
    """Delete one unhealthy Machine, if etcd keeps its quorum without it."""
    marked = [m for m in machines if health_check.is_marked(world, m)]
    if not marked or _HEALING in meta.annotations(plane):
        return False
    machine = masters.first_to_heal(world, marked)
    others = [other for other in machines if other is not machine]
    unmarked = [other for other in others if other not in marked]
    if masters.having(world, unmarked, Health.NO_NODE):
        answer = _DEFERRED
    elif not masters.keeps_quorum(world, others):
        answer = _NO_QUORUM
    else:
        answer = _REMEDIATING
    old, new = answer
    world.set_conditions(
        machine,
        Condition("OwnerRemediated", False, *old, "Warning"),
        Condition("OwnerRemediated", False, *new, new=True),
    )
    if answer is not _REMEDIATING:
        return False
    world.store.delete(machine)
    note = {
        "machine": meta.name(machine),
        "timestamp": meta.now(),
        "retryCount": 0,
    }
    _annotate(world, plane, _HEALING, json.dumps(note))
    return True


def _scale(world: World, plane: Object, machines: list[Object]) -> list[str]:
    """Add or delete one Machine, or return the preflight checks that fail."""
    wanted = plane["spec"]["replicas"]
    outdated = [m for m in machines if meta.shape(m) != meta.shape(plane)]
    waits = []
    # A rollout goes by way of one Machine too many.
    if len(machines) < wanted + bool(outdated):
        if not _may_replace(world, plane, machines):
            waits = masters.preflight(world, machines)
        if not waits:
            _add_machine(world, plane)
    elif len(machines) > wanted:
        going = masters.first_to_go(world, machines, outdated)
        others = [machine for machine in machines if machine is not going]
        waits = masters.preflight(world, others)
        if not waits:
            world.store.delete(going)
    return waits


def _may_replace(world: World, plane: Object, machines: list[Object]) -> bool:
    """Say whether a remediation's replacement may skip the checks."""
    if world.layout.old or _HEALING not in meta.annotations(plane):
        return False
    return masters.keeps_quorum(world, machines, new=1)


def _add_machine(world: World, plane: Object) -> None:
    stack = meta.stack(plane)
    new_machine.create(
        world,
        plane,
        {meta.CLUSTER: stack, meta.CONTROL_PLANE: "", meta.OWNED: ""},
        {"clusterName": stack, "version": plane["spec"]["version"]},
        {} if world.layout.old else {meta.KCP_HOOK: ""},
    )
    _annotate(world, plane, _HEALING, None)


def _annotate(world: World, obj: Object, key: str, value: str | None) -> None:
    if meta.annotations(obj).get(key) != value:
        world.store.patch(obj, {"metadata": {"annotations": {key: value}}})


def _report(
    world: World, plane: Object, machines: list[Object], waits: list[str]
) -> None:
    replicas = replica_status.Replicas(world, plane, machines)
    serving = masters.having(world, machines, Health.SERVING)
    initialized = bool(serving) or world.layout.is_true(plane, "Available")
    resized = replicas.resized("control plane")
    rolling = []
    if outdated := replicas.count - replicas.updated:
        rollout = Condition(
            "MachinesSpecUpToDate",
            False,
            "RollingUpdateInProgress",
            f"Rolling {outdated} replicas with outdated spec "
            f"({replicas.updated} replicas up to date)",
            "Warning",
        )
        rolling = [rollout]
    elif world.layout.condition(plane, "MachinesSpecUpToDate"):
        rolling = [Condition("MachinesSpecUpToDate")]
    fields = replicas.counts(
        updatedReplicas=replicas.updated,
        unavailableReplicas=replicas.count - replicas.ready_nodes,
    )
    # The old generation counts the ready Nodes through the cluster's API.
    if world.layout.old and world.is_held("unreachable", plane):
        fields |= {"readyReplicas": 0, "unavailableReplicas": replicas.count}
    if initialized and machines:
        fields["version"] = min(m["spec"]["version"] for m in machines)
    if initialized and world.layout.v1beta2:
        fields["initialization"] = {"controlPlaneInitialized": True}
    components = []
    if initialized:
        components = masters.components_healthy(world, machines)
    is_ready = replicas.ready_nodes > 0
    # The old generation never sets the field back.
    if world.layout.old and meta.dig(plane, "status", "ready"):
        is_ready = True
    available = Condition("Available", initialized, "WaitingForKubeadmInit")
    world.report(
        plane,
        replicas.old_ready(*rolling, resized, available),
        available,
        *rolling,
        resized,
        _available(initialized, bool(serving)),
        Condition("Initialized", new=True)
        if initialized
        else Condition("Initialized", False, "NotInitialized", new=True),
        replicas.rolling_out(),
        *replicas.conditions(waits),
        *components,
        v1beta1={"ready": is_ready, "initialized": initialized},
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
    _annotate(world, machine, meta.KCP_HOOK, None)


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
