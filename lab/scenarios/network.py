"""Cluster deletions that wait for the network or the API load balancer."""

from lab import cluster as lab_cluster
from lab.fake_cloud import records
from lab.fake_cloud import state
from lab.fake_controllers import meta
from lab.scenario import Collection
from lab.scenario import Need
from lab.scenarios.stage import Stage

SCENARIOS = Collection(Need.STAND_IN_CLOUD, side="provider")
scenario = SCENARIOS.add


def _held_by(stage: Stage, port: records.Port) -> None:
    stage.delete()
    stage.expect("port-in-use", port.id)


@scenario(whole_cluster=True)
def foreign_port(stage: Stage) -> None:
    """The tenant has a port on the cluster's network."""
    cloud, network = stage.lab.cloud, stage.cluster.network()
    port = cloud.add_port("vm", network.project_id, network_id=network.id)
    _held_by(stage, port)
    cloud.delete_port(port)


@scenario(whole_cluster=True)
def security_group_in_use(stage: Stage) -> None:
    """A port elsewhere uses the workers' security group."""
    cloud, project = stage.lab.cloud, stage.cluster.project
    groups = [
        group.id
        for group in state.where(cloud.security_groups, project_id=project)
        if group.name.endswith("-worker")
    ]
    port = cloud.add_port("vm", project, security_groups=groups)
    _held_by(stage, port)
    cloud.delete_port(port)


@scenario(whole_cluster=True)
def subnet_on_router(stage: Stage) -> None:
    """The tenant has put a subnet of their own on the cluster's router."""
    cloud, project = stage.lab.cloud, stage.cluster.project
    (router,) = state.where(cloud.routers, project_id=project)
    network = cloud.add_network("own", project)
    subnet = cloud.add_subnet(
        "own", project, network_id=network.id, cidr="10.9.0.0/24"
    )
    cloud.add_router_interface(router, subnet)
    stage.delete()
    stage.expect("port-in-use")
    cloud.remove_router_interface(router, subnet.id)
    cloud.delete_network(network)


@scenario(whole_cluster=True)
def dead_machines_port(stage: Stage) -> None:
    """A machine that went long ago left its port on the network."""
    cloud, cluster = stage.lab.cloud, stage.cluster
    (server,) = cluster.servers(lab_cluster.WORKER)
    (model,) = state.where(cloud.ports, device_id=server.id)
    port = cloud.add_port(
        f"{server.name[:-5]}xxxxx-0",
        cluster.project,
        description=model.description,
        network_id=model.network_id,
        security_groups=model.security_groups,
    )
    _held_by(stage, port)
    stage.repair()


def _api_balancer(stage: Stage) -> records.Balancer:
    (balancer,) = state.where(
        stage.lab.cloud.balancers, project_id=stage.cluster.project
    )
    return balancer


def _in_status(stage: Stage, status: str) -> None:
    balancer = _api_balancer(stage)
    balancer.provisioning_status = status
    stage.delete()
    stage.expect("balancer-stuck")
    balancer.provisioning_status = "ACTIVE"


@scenario(whole_cluster=True)
def load_balancer_pending(stage: Stage) -> None:
    """The control plane cannot leave a load balancer in PENDING_UPDATE."""
    _in_status(stage, "PENDING_UPDATE")


@scenario(whole_cluster=True)
def load_balancer_error(stage: Stage) -> None:
    """The control plane cannot leave a load balancer in ERROR."""
    _in_status(stage, "ERROR")


@scenario(whole_cluster=True)
def load_balancer_refused(stage: Stage) -> None:
    """The API load balancer gets stuck after the machines have left it."""
    kube, kind = stage.lab.kube, "OpenStackCluster"
    balancer, name = _api_balancer(stage), stage.only(kind)
    kube.annotate(kind, name, meta.PAUSED)
    stage.delete()
    stage.wait(lambda: not stage.cluster.names("Machine"), "machines to go")
    balancer.provisioning_status = "PENDING_UPDATE"
    kube.annotate(kind, name, meta.PAUSED, None)
    stage.expect("balancer-stuck", balancer.id)
    balancer.provisioning_status = "ACTIVE"


@scenario(whole_cluster=True)
def load_balancer_stays(stage: Stage) -> None:
    """The API load balancer stays in PENDING_DELETE."""
    balancer = _api_balancer(stage)
    balancer.stuck = True
    stage.delete()
    stage.expect("balancer-stuck")
    balancer.stuck = False
