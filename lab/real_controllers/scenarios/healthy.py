"""Operations in which nothing is wrong, so no reason may raise an alarm."""

from lab import cluster as lab_cluster
from lab.real_controllers.scenarios import common
from lab.real_controllers.scenarios.watch import Watch
from lab.real_controllers.stage import RealStage
from lab.scenario import Collection

SCENARIOS = Collection(*common.NEEDS, **common.FIELDS)
scenario = SCENARIOS.add


def _create_and_upgrade(stage: RealStage, masters: int) -> None:
    watch = Watch(stage, masters=masters)
    watch.until_complete()
    watch.cluster.upgrade()
    watch.until_complete()
    watch.until_deleted()


@scenario()
def healthy_one_master(stage: RealStage) -> None:
    """A cluster with one master is created and upgraded."""
    _create_and_upgrade(stage, masters=1)


@scenario()
def healthy_three_masters(stage: RealStage) -> None:
    """A cluster with three masters is created and upgraded."""
    _create_and_upgrade(stage, masters=3)


@scenario()
def healthy_master_resize(stage: RealStage) -> None:
    """The control plane grows from one master to three, and shrinks again."""
    watch = Watch(stage)
    watch.until_complete()
    for count in (3, 1):
        watch.cluster.resize(lab_cluster.MASTER, count)
        watch.until_complete()
    watch.until_deleted()


@scenario()
def slow_network_plugin(stage: RealStage) -> None:
    """A new cluster's Nodes are NotReady for its first four minutes."""
    watch = Watch(stage)
    start_plugin = watch.cluster.hold("ready")
    endpoints = stage.lab.controllers.endpoints
    watch.wait(lambda: endpoints.is_up(watch.cluster.stack_id), "the API")
    watch.let_pass(minutes=4)
    start_plugin()
    watch.until_complete()
    watch.until_deleted()
