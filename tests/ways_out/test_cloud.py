"""Causes in the cloud that hold a deletion."""

from lab.fake_cloud import state
from lab.fake_controllers import meta
from tests.cli import clouds
from tests.functional.base import GROUP
from tests.functional.base import WORKER
from tests.ways_out import walk as walks
from tests.ways_out.walk import OPERATOR
from tests.ways_out.walk import TENANT
from tests.ways_out.walk import Case
from tests.ways_out.walk import do
from tests.ways_out.walk import incident
from tests.ways_out.walk import run
from tests.ways_out.walk import wait


def refused(status, message):
    def trouble(walk):
        walk.start()
        allow = walk.lab.cloud.refuse_deleting(walk.server, status, message)
        walk.delete()
        return allow

    return trouble


def server_in_error(nodes, request):
    def trouble(walk):
        servers = walk.start(nodes).servers(GROUP)
        for server in servers:
            server.refuse_delete = True
        request(walk)
        walk.lab.controllers.settle()
        (going,) = filter(
            meta.deleting, walk.cluster.objects("OpenStackMachine")
        )
        (server,) = (s for s in servers if s.name == meta.name(going))
        server.status, server.fault = "ERROR", "Volume is busy on 10.0.0.7"
        return lambda: setattr(server, "refuse_delete", False)

    return trouble


def soft_deleted(walk):
    walk.start()
    walk.lab.cloud.soft_delete = True
    walk.delete()


def server_outlives_its_objects(walk):
    cluster = walk.start()
    walk.delete()
    walk.strip(cluster, GROUP)


def load_balancer_pending(walk):
    walk.start(0)
    (balancer,) = walk.lab.cloud.balancers.values()
    balancer.provisioning_status = "PENDING_UPDATE"
    walk.delete_cluster()
    return lambda: setattr(balancer, "provisioning_status", "ACTIVE")


def port_on_the_network(walk):
    network = walk.start(0).network()
    walk.port = walk.lab.cloud.add_port("vm", network_id=network.id)
    walk.delete_cluster()


def subnet_on_the_router(walk):
    cloud = walk.lab.cloud
    walk.start(0)
    (router,) = cloud.routers.values()
    own = cloud.add_subnet("own", network_id=cloud.add_network("own").id)
    walk.port = cloud.add_router_interface(router, own)
    walk.delete_cluster()


def port_of_a_dead_machine(walk):
    cloud = walk.lab.cloud
    (server,) = walk.start(0).servers(WORKER)
    (model,) = state.where(cloud.ports, device_id=server.id)
    walk.port = cloud.add_port(
        f"{server.name[:-5]}xxxxx-0",
        description=model.description,
        network_id=model.network_id,
        security_groups=model.security_groups,
    )
    walk.delete_cluster()


def shared_load_balancer(walk):
    cloud, cluster = walk.lab.cloud, walk.start(0)
    shared = cluster.add_balancer()
    pool = clouds.add_backends(cloud, shared, cluster.servers())
    network = cloud.add_network("private")
    cloud.add_subnet("private", network_id=network.id)
    _, port = clouds.add_running_server(cloud, "pet", network)
    clouds.add_member(cloud, shared, pool, "", port)
    walk.delete_cluster()


def release_the_address(walk):
    addresses = walk.lab.cloud.floating_ips
    text = "Floating IP for Kubernetes external service"
    (address,) = (a for a in addresses.values() if text in a.description)
    del addresses[address.id]


def never_provisioned_in_a_resize(walk):
    cloud, cluster = walk.lab.cloud, walk.start()
    cloud.server_quotas[cluster.project] = len(cluster.servers())
    walk.grow()
    walk.lab.run()
    cluster.hold("lookup", GROUP)
    (new,) = {*cluster.names("Machine", GROUP)} - {walk.machine}
    walk.lab.kube.annotate("Machine", new, "cluster.x-k8s.io/delete-machine")
    walk.shrink()


_POLICY = "Policy doesn't allow os_compute_api:servers:delete to be performed."
_PORT = ("{walk.port.id}",)
CASES = {
    "volume_stuck": Case(
        "volume-stuck",
        OPERATOR,
        incident("stuck-volume"),
        [run("volume set")],
        minutes=3,
    ),
    "never_provisioned": Case(
        "never-provisioned",
        OPERATOR,
        incident("never-provisioned"),
        [wait(31), run("repair")],
    ),
    "never_provisioned_in_a_resize": Case(
        "never-provisioned",
        OPERATOR,
        never_provisioned_in_a_resize,
        [wait(31), run("repair", CLOUD=walks.admin_cloud)],
    ),
    "server_locked": Case(
        "server-locked",
        TENANT,
        incident("cloud-refuses"),
        [run("server unlock")],
    ),
    "policy": Case(
        "cloud-policy",
        OPERATOR,
        refused(403, _POLICY),
        [do("Change the policy")],
    ),
    "server_in_error": Case(
        "server-error",
        OPERATOR,
        server_in_error(1, walks.Walk.delete),
        [do("Fix the fault in Nova")],
        ("Volume is busy on [address]",),
        minutes=3,
    ),
    "server_in_error_in_a_resize": Case(
        "server-error",
        OPERATOR,
        server_in_error(2, walks.Walk.shrink),
        [do("Fix the fault in Nova"), run("server delete")],
        minutes=3,
    ),
    "load_balancer_pending": Case(
        "balancer-stuck",
        OPERATOR,
        load_balancer_pending,
        [do("fix Octavia's worker")],
        minutes=3,
    ),
    "port_on_the_network": Case(
        "port-in-use",
        TENANT,
        port_on_the_network,
        [run("port delete")],
        _PORT,
        minutes=3,
    ),
    "subnet_on_the_router": Case(
        "port-in-use",
        TENANT,
        subnet_on_the_router,
        [run("router remove")],
        _PORT,
        minutes=3,
    ),
    "port_of_a_dead_machine": Case(
        "port-in-use",
        TENANT,
        port_of_a_dead_machine,
        [run("port delete")],
        _PORT,
        minutes=3,
    ),
    "shared_load_balancer": Case(
        "port-in-use",
        TENANT,
        shared_load_balancer,
        [
            run("loadbalancer delete"),
            do("Its floating IP stays", release_the_address),
        ],
        minutes=6,
    ),
    "nova_fails": Case(
        "cloud-refused",
        OPERATOR,
        refused(500, "Unexpected API Error."),
        [do("Fix that error in the cloud")],
        ("Nova",),
    ),
    "soft_deleted": Case(
        "cloud-refused",
        TENANT,
        soft_deleted,
        [run("server delete")],
        minutes=3,
    ),
    "server_remains": Case(
        "servers-remain",
        TENANT,
        server_outlives_its_objects,
        [run("server show"), run("server delete")],
    ),
}


@walks.table(CASES)
class CloudTest(walks.Walk):
    pass
