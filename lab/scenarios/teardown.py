"""Cluster deletions in which the command does the provider's work."""

from lab.fake_cloud import state
from lab.scenario import Collection
from lab.scenario import Need
from lab.scenarios.stage import Stage

SCENARIOS = Collection(Need.STAND_IN_CLOUD, side="provider")
scenario = SCENARIOS.add


@scenario(whole_cluster=True)
def teardown_credential_gone(stage: Stage) -> None:
    """The credential has gone, and the tenant's own resources must stay."""
    cloud, project = stage.lab.cloud, stage.project
    before = stage.inventory()
    network = cloud.add_network("own", project)
    cloud.add_subnet("own", project, network_id=network.id)
    cloud.add_port("own", project, network_id=network.id)
    cloud.add_router("own", project)
    cloud.add_security_group("own", project)
    cloud.add_volume("own", project)
    cloud.add_server("own", project)
    cloud.add_floating_ip(project)
    stage.must_stay |= stage.inventory() - before
    stage.cluster.add_balancer()
    for one in state.where(cloud.credentials, project_id=project):
        del cloud.credentials[one.id]
    stage.delete()
    stage.expect("credential-refused")
    stage.repair("--teardown")


@scenario(whole_cluster=True)
def teardown_project_gone(stage: Stage) -> None:
    """The project has gone, and an administrator deletes its cluster."""
    stage.cluster.add_balancer()
    stage.lab.cloud.keystone.delete_project(stage.project)
    stage.delete(stage.lab.magnum.context("operators", admin=True))
    stage.expect("credential-refused", "project has gone", "--teardown")
    stage.repair("--teardown")
