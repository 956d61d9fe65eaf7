"""Servers that boot, and whose Nodes never join or never become ready."""

from collections.abc import Callable

from magnum.common import exception

from lab import cluster as lab_cluster
from lab.fake_cloud import records
from lab.fake_cloud import state
from lab.real_controllers.scenarios import common
from lab.real_controllers.scenarios.watch import Watch
from lab.real_controllers.stage import RealStage
from lab.scenario import Collection
from lab.scenarios.stage import Failed

SCENARIOS = Collection(*common.NEEDS, **common.FIELDS)
scenario = SCENARIOS.add

_NO_HEALING = {"auto_healing_enabled": "false"}
_CAUSES = {"join": "node-not-joined", "ready": "node-not-ready"}
# A server gets ten minutes to join, and it may have to wait for its turn.
_NAMING_MINUTES = 16
# The default of fail_after.
_FAILING_MINUTES = 20


def _spoil(stage: RealStage, flaw: str, name: str) -> Callable[[], object]:
    """Spoil an image for this cluster. Return what spares later servers."""
    (image,) = state.where(stage.lab.cloud.images, name=name)
    guests = stage.lab.controllers.guests
    return guests.spoil_image(flaw, stage.cluster.stack_id, image.id)


def _ask_again(watch: Watch, request: Callable[[], None]) -> None:
    """Send a request that Magnum must accept while the first is blocked."""
    watch.write("The tenant asks again.")
    try:
        request()
        return
    except exception.NotSupported as refusal:
        watch.fault("A blocked operation cannot be corrected", str(refusal))
    # To see whether it works at least then.
    if not watch.reaches(
        lambda: watch.status().endswith("_FAILED"), _FAILING_MINUTES
    ):
        raise Failed(f"Nor does it fail: {watch.reason()}")
    watch.write("The tenant asks again, after the failure.")
    request()


def _corrected_upgrade(stage: RealStage, flaw: str, **options: object) -> None:
    watch = Watch(stage, **options)
    watch.until_complete()
    watch.is_healthy = False
    image = records.Image(name=f"{stage.project}-bad")
    state.add(stage.lab.cloud.images, image)
    _spoil(stage, flaw, image.name)
    watch.cluster.upgrade(image=image.name)
    watch.expect(_CAUSES[flaw], minutes=_NAMING_MINUTES)
    _ask_again(watch, watch.cluster.upgrade)
    watch.until_complete()
    watch.until_deleted()


@scenario()
def image_never_joins(stage: RealStage) -> None:
    """An upgrade's master gets no Node. The tenant corrects the image."""
    _corrected_upgrade(stage, "join")


@scenario()
def image_never_joins_unhealed(stage: RealStage) -> None:
    """As image-never-joins, without auto-healing."""
    _corrected_upgrade(stage, "join", labels=_NO_HEALING)


@scenario()
def image_not_ready(stage: RealStage) -> None:
    """An upgrade's Nodes stay NotReady. The tenant corrects the image."""
    _corrected_upgrade(stage, "ready", masters=3)


@scenario()
def image_not_ready_unhealed(stage: RealStage) -> None:
    """As image-not-ready, with one master and without auto-healing."""
    _corrected_upgrade(stage, "ready", labels=_NO_HEALING)


@scenario()
def first_master_never_joins(stage: RealStage) -> None:
    """The only master never starts. The operator has it replaced."""
    watch = Watch(stage)
    watch.is_healthy = False
    mend = _spoil(stage, "join", state.IMAGE)
    watch.expect("node-not-joined", minutes=_NAMING_MINUTES)
    mend()
    stage.repair("--retry")
    watch.until_complete()
    watch.until_deleted()


@scenario()
def second_master_never_joins(stage: RealStage) -> None:
    """A new master gets no Node or healing. The tenant resizes back."""
    watch = Watch(stage, workers=0, labels=_NO_HEALING)
    watch.until_complete()
    watch.is_healthy = False
    _spoil(stage, "join", state.IMAGE)
    watch.cluster.resize(lab_cluster.MASTER, 3)
    watch.expect("node-not-joined", minutes=_NAMING_MINUTES)
    _ask_again(watch, lambda: watch.cluster.resize(lab_cluster.MASTER, 1))
    watch.until_complete()
    watch.until_deleted()


@scenario()
def only_worker_never_joins(stage: RealStage) -> None:
    """A new group's one worker gets no Node. The tenant asks again."""
    watch = Watch(stage, workers=0)
    watch.until_complete()
    watch.is_healthy = False
    mend = _spoil(stage, "join", state.IMAGE)
    watch.cluster.create_group("pool")
    watch.expect("node-not-joined", minutes=_NAMING_MINUTES)
    mend()
    _ask_again(watch, lambda: watch.cluster.resize("pool", 1))
    watch.until_complete()
    watch.until_deleted()


@scenario()
def worker_never_joins(stage: RealStage) -> None:
    """A health check replaces an upgrade's new worker, after ten minutes."""
    watch = Watch(stage)
    watch.until_complete()
    watch.is_healthy = False
    cluster = watch.cluster
    (old,) = cluster.servers(lab_cluster.WORKER)
    cluster.hold("join", lab_cluster.WORKER)
    cluster.upgrade()

    def new_workers() -> set[str]:
        names = {server.name for server in cluster.servers(lab_cluster.WORKER)}
        if old.name not in names:
            raise Failed("The only working node has gone.")
        return names - {old.name}

    watch.wait(new_workers, "the new worker's server")
    (first,) = new_workers()
    watch.wait(lambda: new_workers() - {first}, "the replacement")
    watch.wait(lambda: first not in new_workers(), "the first one to go")
    if "MachineMarkedUnhealthy" not in _events(stage, first):
        raise Failed(f"It was not a health check that replaced {first}.")
    watch.wait(
        lambda: not any(first in one for one in stage.inventory()),
        f"the port of {first} to go",
    )
    watch.expect("node-not-joined", minutes=3)
    if "replaced" not in watch.reason():
        watch.fault("The replacement is not mentioned", watch.reason())
    watch.until_deleted()


def _events(stage: RealStage, name: str) -> set[str]:
    events = stage.lab.kube.list("Event", fields=f"involvedObject.name={name}")
    return {event["reason"] for event in events}
