"""Deletions that wait in Cluster API's core controllers."""

from lab import cluster as lab_cluster
from lab.fake_controllers import meta
from lab.scenario import Collection
from lab.scenario import Need
from lab.scenarios import troubles
from lab.scenarios.stage import Stage

SCENARIOS = Collection(Need.STAND_IN_CLOUD, side="core")
scenario = SCENARIOS.add


@scenario()
def healthy_group(stage: Stage) -> None:
    """Nothing is wrong with a group."""
    stage.add_group()
    stage.delete()


@scenario(whole_cluster=True)
def healthy_cluster(stage: Stage) -> None:
    """Nothing is wrong with a cluster that has a Service's load balancer."""
    stage.cluster.add_balancer()
    stage.delete()


def _held(stage: Stage, hold: str, cause: str) -> troubles.Lift:
    """Return what ends the hold."""
    undo = troubles.held(stage, hold)
    stage.expect(cause)
    return undo


@scenario()
def budget(stage: Stage) -> None:
    """A disruption budget allows no eviction, until the tenant removes it."""
    _held(stage, "drain", "drain-blocked")()


@scenario()
def budget_skipped(stage: Stage) -> None:
    """The budget stays, and the operator skips the drain."""
    _held(stage, "drain", "drain-blocked")
    stage.repair("--skip-drain")


@scenario()
def pod_finalizer(stage: Stage) -> None:
    """An evicted pod is held by its finalizer."""
    _held(stage, "pod-finalizer", "draining")()


@scenario()
def eviction_webhook(stage: Stage) -> None:
    """The tenant's webhook for evictions is down."""
    _held(stage, "eviction-webhook", "drain-blocked")()


@scenario()
def cordon_webhook(stage: Stage) -> None:
    """The tenant's webhook for Nodes is down."""
    _held(stage, "cordon-webhook", "drain-blocked")()


@scenario()
def volume_attached(stage: Stage) -> None:
    """A volume stays attached to the Node."""
    _held(stage, "volume-detach", "volume-detach")()


@scenario()
def workload_unreachable(stage: Stage) -> None:
    """The cluster's own API is down, and the operator skips the drain."""
    reconnect = _held(stage, "unreachable", "workload-unreachable")
    stage.repair("--skip-drain")
    stage.wait_until_gone()
    reconnect()


@scenario()
def topology_fails(stage: Stage) -> None:
    """Another group's template is missing."""
    _held(stage, "topology", "topology-not-reconciled")()


def _hooked(stage: Stage, machine: str, prefix: str) -> None:
    stage.lab.kube.annotate("Machine", machine, f"{prefix}/backup")
    stage.delete()
    stage.expect(f"{prefix.partition('.')[0]}-hook", "backup")
    stage.repair("--lift-hook", "backup")


@scenario()
def pre_drain_hook(stage: Stage) -> None:
    """Nobody removes a pre-drain hook."""
    stage.add_group()
    _hooked(stage, stage.only("Machine"), meta.PRE_DRAIN_HOOK)


@scenario()
def pre_terminate_hook(stage: Stage) -> None:
    """Nobody removes a pre-terminate hook."""
    stage.add_group()
    _hooked(stage, stage.only("Machine"), meta.PRE_TERMINATE_HOOK)


@scenario(whole_cluster=True)
def control_plane_hook(stage: Stage) -> None:
    """Nobody removes a hook from the control plane's Machine."""
    (machine,) = stage.cluster.names("Machine", lab_cluster.MASTER)
    _hooked(stage, machine, meta.PRE_TERMINATE_HOOK)


@scenario()
def bootstrap_finalizer(stage: Stage) -> None:
    """A foreign finalizer holds the KubeadmConfig."""
    stage.add_group()
    finalizer = "example.org/backup"
    patch = {"metadata": {"finalizers": [finalizer]}}
    stage.lab.kube.patch("KubeadmConfig", stage.only("KubeadmConfig"), patch)
    stage.delete()
    stage.expect("unknown-finalizer", finalizer)
    stage.repair("--remove-finalizer", finalizer)


def _unpaused(stage: Stage) -> None:
    stage.expect("paused")
    stage.repair("--unpause")


@scenario()
def paused_group(stage: Stage) -> None:
    """The Cluster is paused when a group is deleted."""
    troubles.paused(stage)
    _unpaused(stage)


@scenario(whole_cluster=True)
def paused_cluster(stage: Stage) -> None:
    """The Cluster is paused when it is deleted."""
    troubles.paused(stage)
    _unpaused(stage)


def _paused_object(stage: Stage, kind: str) -> None:
    stage.add_group()
    stage.lab.kube.annotate(kind, stage.only(kind), meta.PAUSED)
    stage.delete()
    _unpaused(stage)


@scenario()
def paused_deployment(stage: Stage) -> None:
    """The MachineDeployment has the pause annotation."""
    _paused_object(stage, "MachineDeployment")


@scenario()
def paused_machine(stage: Stage) -> None:
    """The Machine has the pause annotation."""
    _paused_object(stage, "Machine")


@scenario()
def paused_openstack_machine(stage: Stage) -> None:
    """The OpenStackMachine has the pause annotation."""
    _paused_object(stage, "OpenStackMachine")


def _without_class(stage: Stage) -> None:
    kube, kind = stage.lab.kube, "ClusterClass"
    topology = stage.cluster.object()["spec"]["topology"]
    name = topology.get("class") or topology["classRef"]["name"]
    backup = kube.get(kind, name)
    kube.patch(kind, name, {"metadata": {"labels": {meta.UNGUARDED: ""}}})
    # The garbage collector would take the class's templates along.
    path = kube.kinds[kind].path(backup["metadata"]["namespace"], name)
    kube.request("DELETE", path, propagationPolicy="Orphan")
    stage.wait(lambda: not kube.get(kind, name), "the class to go")
    try:
        stage.delete()
        stage.expect("cluster-class-missing", name)
    finally:
        kube.create(kind, {**backup, "status": None})


@scenario(alone=True)
def class_missing_group(stage: Stage) -> None:
    """The ClusterClass has gone when a group is deleted."""
    stage.add_group()
    _without_class(stage)


@scenario(whole_cluster=True, alone=True)
def class_missing_cluster(stage: Stage) -> None:
    """The ClusterClass has gone when a cluster is deleted."""
    _without_class(stage)


def _without_core(stage: Stage) -> None:
    restart = stage.lab.controllers.take_down("core")
    try:
        stage.delete()
        stage.expect("controller-down")
    finally:
        restart()


@scenario(alone=True)
def manager_down_group(stage: Stage) -> None:
    """Cluster API's manager is down when a group is deleted."""
    stage.add_group()
    _without_core(stage)


@scenario(whole_cluster=True, alone=True)
def manager_down_cluster(stage: Stage) -> None:
    """Cluster API's manager is down when a cluster is deleted."""
    _without_core(stage)


@scenario(alone=True)
def provider_down(stage: Stage) -> None:
    """The provider's manager goes down as a Machine's turn comes."""
    stage.add_group()
    kube, machine = stage.lab.kube, stage.only("Machine")
    # Any earlier, its webhooks would stop the topology controller instead.
    hook = f"{meta.PRE_TERMINATE_HOOK}/wait"
    kube.annotate("Machine", machine, hook)
    stage.delete()
    stage.wait(lambda: stage.is_going("Machine", machine), "the Machine")
    restart = stage.lab.controllers.take_down("provider")
    try:
        kube.annotate("Machine", machine, hook, None)
        stage.expect("no-progress", "OpenStackMachine")
    finally:
        restart()


@scenario()
def deployment_gone(stage: Stage) -> None:
    """Somebody strips the MachineDeployment's finalizers during a drain."""
    undo = troubles.held(stage, "drain")
    stage.settle()
    kind = "MachineDeployment"
    stage.lab.kube.force_remove(kind, stage.only(kind))
    stage.settle()
    undo()
    stage.expect("owner-missing")
    stage.repair("--delete-servers", "--skip-drain")


@scenario(whole_cluster=True)
def cluster_gone(stage: Stage) -> None:
    """Somebody strips the Cluster's finalizer."""
    troubles.parent_gone(stage, "Cluster")
    stage.expect("cluster-missing")
    stage.repair("--teardown")
