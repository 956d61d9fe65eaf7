"""A part of the control plane, or one of its managers, is down."""

from magnum.common import exception

from lab import cluster as lab_cluster
from lab.real_controllers.scenarios import common
from lab.real_controllers.scenarios.watch import Watch
from lab.real_controllers.stage import RealStage
from lab.scenario import Collection
from lab.scenarios.stage import Failed

SCENARIOS = Collection(*common.NEEDS, **common.FIELDS)
scenario = SCENARIOS.add


def _complete_cluster(stage: RealStage) -> Watch:
    """Return the watch of a cluster that is about to have trouble."""
    watch = Watch(stage)
    watch.until_complete()
    watch.is_healthy = False
    return watch


@scenario()
def etcd_crashes(stage: RealStage) -> None:
    """A third master's Node is Ready, and its etcd and API server crash."""
    watch = _complete_cluster(stage)
    cluster, endpoints = watch.cluster, stage.lab.controllers.endpoints
    mend = cluster.hold("etcd")
    cluster.resize(lab_cluster.MASTER, 3)
    watch.wait(
        lambda: not all(endpoints.members(cluster.stack_id).values()),
        "the third master",
    )
    watch.expect("control-plane-not-ready", minutes=12)
    watch.write("etcd runs.")
    mend()
    watch.until_complete()
    watch.until_deleted()


@scenario()
def api_down_in_upgrade(stage: RealStage) -> None:
    """The cluster's own API is down for 22 minutes of an upgrade."""
    watch = _complete_cluster(stage)
    watch.cluster.upgrade()
    reconnect = watch.cluster.hold("unreachable")
    # Cluster API reports it in full only after five minutes.
    watch.let_pass(minutes=7)
    watch.expect("workload-unreachable", "control-plane-not-ready", minutes=3)
    if "etcd is not healthy" in watch.reason():
        watch.fault("A healthy etcd is blamed", watch.reason())
    watch.let_pass(minutes=15)
    watch.write("The API is back.")
    reconnect()
    watch.until_complete()
    watch.until_deleted()


@scenario()
def api_down_before_upgrade(stage: RealStage) -> None:
    """The driver's upgrade cannot reach the cluster's API. A second can."""
    watch = _complete_cluster(stage)
    cluster = watch.cluster
    before = _wanted(cluster)
    reconnect = cluster.hold("unreachable")
    try:
        cluster.upgrade()
    except exception.MagnumException as refusal:
        watch.write(f"Refused: {refusal}")
    watch.let_pass(minutes=1)
    if _wanted(cluster) != before:
        raise Failed(f"The refused upgrade has left {_wanted(cluster)}.")
    if not watch.status().endswith("_COMPLETE"):
        watch.fault("A refused request changed the status", watch.reason())
    reconnect()
    cluster.upgrade()
    watch.until_complete()
    watch.until_deleted()


def _wanted(cluster: lab_cluster.Cluster) -> list[str]:
    """Return what the records and the Cluster say of version and image."""
    row = cluster.row()
    return [
        row.cluster_template_id,
        row.labels["kube_tag"],
        *sorted(group.image_id for group in cluster.groups().values()),
        cluster.object()["spec"]["topology"]["version"],
    ]


def _upgrade_without(stage: RealStage, manager: str) -> None:
    watch = _complete_cluster(stage)
    # The request itself needs both managers' webhooks.
    watch.cluster.upgrade()
    restart = stage.lab.controllers.take_down(manager)
    try:
        watch.expect("controller-down", minutes=5)
    finally:
        restart()
    watch.write("The manager is back.")
    watch.until_complete()
    watch.until_deleted()


@scenario(alone=True)
def control_plane_manager_down(stage: RealStage) -> None:
    """The kubeadm control plane manager goes down as an upgrade begins."""
    _upgrade_without(stage, "control-plane")


@scenario(alone=True)
def bootstrap_manager_down(stage: RealStage) -> None:
    """The kubeadm bootstrap manager goes down as an upgrade begins."""
    _upgrade_without(stage, "bootstrap")
