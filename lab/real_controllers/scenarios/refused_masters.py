"""Nova refuses a master's server. The provider never tries that again."""

from lab.real_controllers.scenarios import common
from lab.real_controllers.scenarios.watch import Watch
from lab.real_controllers.stage import RealStage
from lab.scenario import Collection

SCENARIOS = Collection(*common.NEEDS, **common.FIELDS)
scenario = SCENARIOS.add


def _limit_servers(stage: RealStage, watch: Watch, count: int) -> None:
    watch.is_healthy = False
    stage.lab.cloud.server_quotas[stage.project] = count


def _free_and_complete(stage: RealStage, watch: Watch) -> None:
    watch.expect("quota-exceeded", minutes=10)
    watch.write("The quota is raised.")
    del stage.lab.cloud.server_quotas[stage.project]
    watch.until_complete()
    watch.until_deleted()


@scenario()
def first_master_refused(stage: RealStage) -> None:
    """A new cluster's quota has room for no server, until it is raised."""
    stage.lab.cloud.server_quotas[stage.project] = 0
    watch = Watch(stage)
    watch.is_healthy = False
    _free_and_complete(stage, watch)


@scenario()
def second_master_refused(stage: RealStage) -> None:
    """The quota has room for one master of three, until it is raised."""
    # A worker could be refused first, and so hide the master's refusal.
    watch = Watch(stage, masters=3, workers=0)
    _limit_servers(stage, watch, 1)
    _free_and_complete(stage, watch)


@scenario()
def extra_master_refused(stage: RealStage) -> None:
    """The quota has no room for an upgrade's master, until it is raised."""
    watch = Watch(stage)
    watch.until_complete()
    _limit_servers(stage, watch, len(watch.cluster.servers()))
    watch.cluster.upgrade()
    _free_and_complete(stage, watch)
