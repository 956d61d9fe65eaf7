"""Resizes and upgrades."""

from collections.abc import Callable
import re

from magnum.common import exception

from lab import cluster as lab_cluster
from lab.fake_cloud import records
from lab.fake_cloud import state
from lab.fake_controllers import meta
from lab.scenario import Collection
from lab.scenario import Need
from lab.scenarios.stage import Failed
from lab.scenarios.stage import Stage

SCENARIOS = Collection(Need.STAND_IN_CLOUD, side="provider")
scenario = SCENARIOS.add

NO_ALARM = {"in-progress", "draining", "rollout-waiting"}


def watch(stage: Stage, is_over: Callable[[], object]) -> None:
    """Wait for a healthy operation, in which no reason may raise an alarm."""
    cluster = stage.cluster

    def look() -> object:
        for record in (cluster.row(), *cluster.groups().values()):
            reason = getattr(record, "status_reason", None) or ""
            if set(re.findall(r"\[([a-z-]+)\]", reason)) - NO_ALARM:
                stage.note(f"A false alarm: {reason}")
        return is_over()

    stage.wait(look, "a healthy operation to end")


@scenario(whole_cluster=True, from_nothing=True, alone=True)
def healthy_life(stage: Stage) -> None:
    """No reason raises an alarm in a create, resize, upgrade or deletion."""
    stage.lab.magnum.configure(stall_after=1800)
    stage.request_cluster()
    cluster = stage.cluster
    watch(stage, stage.is_complete)
    for count in (2, 1):
        cluster.resize(lab_cluster.WORKER, count)
        watch(stage, stage.is_complete)
    cluster.upgrade()
    watch(stage, stage.is_complete)
    stage.delete()
    watch(stage, lambda: cluster.row() is None)


@scenario()
def resize_quota(stage: Stage) -> None:
    """A group grows, and the project may have no more servers."""
    stage.add_group()
    quotas = stage.lab.cloud.server_quotas
    quotas[stage.project] = len(stage.cluster.servers())
    stage.cluster.resize(stage.group, 2)
    stage.expect("quota-exceeded", "instances")
    del quotas[stage.project]
    stage.delete()


@scenario(whole_cluster=True)
def resize_credential(stage: Stage) -> None:
    """The credential has been deleted, and the tenant rotates it."""
    credentials = stage.lab.cloud.credentials
    for one in state.where(credentials, project_id=stage.project):
        del credentials[one.id]
    stage.cluster.resize(lab_cluster.WORKER, 2)
    stage.expect("credential-refused")
    stage.cluster.rotate_credential("heir")
    stage.wait_until_complete()
    stage.delete()


@scenario()
def resize_budget(stage: Stage) -> None:
    """A budget holds a scale-down, and the operator skips the drain."""
    stage.request_group(node_count=2)
    stage.wait_until_complete()
    remove_budget = stage.cluster.hold("drain", stage.group)
    stage.cluster.resize(stage.group, 1)
    stage.expect("drain-blocked", "web-0")
    stage.repair("--skip-drain")
    stage.wait_until_complete()
    remove_budget()
    stage.delete()


@scenario(whole_cluster=True)
def upgrade_budget(stage: Stage) -> None:
    """A budget holds an old worker, until the tenant removes it."""
    remove_budget = stage.cluster.hold("drain", lab_cluster.WORKER)
    (old,) = stage.cluster.names("Machine", lab_cluster.WORKER)
    stage.cluster.upgrade()
    stage.wait(lambda: stage.is_going("Machine", old), "the old worker")
    stage.expect("drain-blocked", "web-0")
    remove_budget()
    stage.wait_until_complete()
    stage.delete()


@scenario(whole_cluster=True)
def upgrade_no_host(stage: Stage) -> None:
    """Nova finds no host for the control plane's new server."""
    stage.lab.cloud.without_hosts.add(stage.project)
    stage.cluster.upgrade()
    stage.expect("no-capacity")
    stage.delete()


@scenario(whole_cluster=True)
def upgrade_refused(stage: Stage) -> None:
    """The webhook refuses to skip a version, and the cluster stays usable."""
    try:
        stage.cluster.upgrade(kube_tag="v1.30.1")
    except exception.NotSupported as refusal:
        if "template with v1.28 first" not in str(refusal):
            raise Failed(f"The refusal has no way out: {refusal}") from None
    if not stage.is_complete():
        raise Failed("The refused upgrade has changed a status.")
    stage.cluster.upgrade()
    stage.wait_until_complete()
    stage.delete()


@scenario(whole_cluster=True, alone=True)
def upgrade_corrected(stage: Stage) -> None:
    """An upgrade's image is deleted. It fails, and takes another image."""
    images = stage.lab.cloud.images
    image = state.add(images, records.Image(name="withdrawn"))
    stage.cluster.upgrade(image=image.name)
    del images[image.id]
    stage.expect("create-refused")
    stage.wait_until_failed("create-refused")
    masters = stage.cluster.objects("Machine", lab_cluster.MASTER)
    (refused,) = (m for m in masters if not meta.dig(m, "status", "nodeRef"))
    stage.cluster.upgrade()
    # The control plane waits for that master, until the package's next try.
    stage.settle()
    stage.let_pass(2)
    stage.wait(
        lambda: not stage.lab.kube.get("Machine", meta.name(refused)),
        "the refused master to go",
    )
    stage.wait_until_complete()
    stage.delete()
