"""The provider cannot finish a deletion, so the command does its work."""

from lab import cluster as lab_cluster
from lab.real_cloud import dead_cluster
from lab.real_cloud import look_alikes
from lab.real_cloud import tenant
from lab.real_cloud.stage import BOOT_VOLUMES
from lab.real_cloud.stage import CloudStage
from lab.scenario import Collection
from lab.scenario import Need

SCENARIOS = Collection(Need.REAL_CLOUD)
scenario = SCENARIOS.add


@scenario()
def teardown_refusals(stage: CloudStage) -> None:
    """The plan refuses what a service would, and each way out works."""
    cluster = stage.new_cluster(labels=BOOT_VOLUMES)
    cloud, member, made = stage.cloud, stage.member, stage.infrastructure
    teardown = ("repair", cluster.uuid, "--teardown")
    router, balancer = made.router(), made.balancer()
    member.neutron.update(
        f"routers/{router['id']}", "router", routes=[tenant.ROUTE]
    )
    saved = stage.machine(lab_cluster.WORKER).volume()
    snapshot = tenant.snapshot(member, saved)
    group = made.security_group("worker")
    subnet = tenant.subnet(member)
    port = tenant.port(
        member, subnet["network_id"], security_groups=[group["id"]]
    )
    stage.revoke_credential()

    with cloud.troubles.stuck_volumes(stage.project):
        stuck = dead_cluster.new_machine(made).create_volume()
        with cloud.troubles.pending_load_balancer(balancer["id"]):
            stage.delete()
            stage.expect("credential-refused")
            for plan in (
                stage.plan(*teardown),
                stage.apply(*teardown, code=1),
            ):
                plan.expect(
                    "refused",
                    f"openstack router set --no-route {router['id']}",
                    f"openstack volume set --state error {stuck['id']}",
                    f"openstack volume set --name kept {saved['id']}",
                    "PENDING_UPDATE",
                    port["id"],
                )
            now = cloud.inventory()
            now.having(router, balancer, saved, snapshot, group, stuck)
        tenant.reset(cloud.admin, f"volumes/{stuck['id']}", status="error")
    member.cinder.wait_for(f"volumes/{stuck['id']}", "available", "error")
    member.neutron.update(f"routers/{router['id']}", "router", routes=[])
    member.cinder.update(f"volumes/{saved['id']}", "volume", name="kept")
    member.neutron.update(f"ports/{port['id']}", "port", security_groups=[])
    network = {"id": subnet["network_id"]}
    stage.keep(
        cloud.inventory().having(saved, snapshot, port, subnet, network)
    )
    with cloud.troubles.pending_load_balancer(balancer["id"], "ERROR"):
        stage.apply(*teardown)
    stage.wait_until_gone()


@scenario()
def teardown_project_gone(stage: CloudStage) -> None:
    """One plan removes a deleted project's cluster, from several pages."""
    cluster = stage.new_cluster(labels=BOOT_VOLUMES)
    cloud, member = stage.cloud, stage.member
    with stage.keeping():
        elsewhere = {"vip_subnet_id": tenant.subnet(member)["id"]}
        neighbour = cloud.new_member()
        look_alikes.of_a_neighbour(neighbour, cluster.stack_id, cluster.uuid)
        stage.addons.add_claim()
    # Octavia plugs a port of its own into the members' network.
    stage.addons.add_service(internal=True, vip=elsewhere)
    stage.addons.add_service_group()
    # Neutron puts no trunk on a port that is bound already.
    dead = dead_cluster.new_machine(stage.infrastructure)
    dead.create_port()
    tenant.subport(member, dead.create_trunk())
    cloud.admin.keystone.delete(f"projects/{stage.project}")
    stage.delete(stage.lab.magnum.context("operators", admin=True))
    stage.wait_for_balancers(1)
    stage.expect("credential-refused", "project has gone", "--teardown")

    teardown = ("repair", cluster.uuid, "--teardown")
    with cloud.troubles.small_pages():
        shown = stage.plan(*teardown)
    # The fingerprint shows that whole pages give the same plan.
    stage.apply(*teardown, "--plan", shown.fingerprint)
    stage.wait_until_gone()


@scenario()
def teardown_shared_network(stage: CloudStage) -> None:
    """A network that a neighbour uses stays, and so does a kept address."""
    cluster = stage.new_cluster(workers=0)
    cloud, made = stage.cloud, stage.infrastructure
    network, router, address = (
        made.network(),
        made.router(),
        made.floating_ip(),
    )
    with stage.keeping():
        neighbour = cloud.new_member()
        tenant.share(cloud.admin, "network", network, "*")
        tenant.server(neighbour, "own", tenant.port(neighbour, network["id"]))
    stage.member.neutron.update(
        f"floatingips/{address['id']}", "floatingip", port_id=None
    )
    ports = cloud.admin.neutron.list("ports", device_id=router["id"])
    ports += cloud.admin.neutron.list("ports", device_id=address["id"])
    kept = (network, made.subnet(), router, address)
    stage.keep(cloud.inventory().having(*kept, *ports))
    stage.revoke_credential()
    stage.delete()
    teardown = ("repair", cluster.uuid, "--teardown")
    ids = [each["id"] for each in kept]

    stage.plan(*teardown).expect("waiting", "shared", *ids)
    stage.apply(*teardown).expect("waiting", "shared", *ids)

    stage.wait_until_gone()


@scenario()
def teardown_users_router(stage: CloudStage) -> None:
    """A user's router stays, and so does a server group with a stranger."""
    cluster, member = stage.new_cluster(workers=0), stage.member
    router = stage.infrastructure.router()
    (name,) = cluster.names("OpenStackCluster")
    supplied = {"spec": {"router": {"id": router["id"]}}}
    stage.lab.kube.patch("OpenStackCluster", name, supplied)
    path = f"routers/{router['id']}"
    member.neutron.update(path, "router", routes=[tenant.ROUTE])
    (group,) = (
        each
        for each in member.nova.list("os-server-groups")
        if each["name"].endswith(lab_cluster.WORKER)
    )
    with stage.keeping():
        tenant.server(stage.cloud.admin, "stranger", group=group["id"])
    stage.keep(stage.cloud.inventory().having(group))
    stage.revoke_credential()
    stage.delete()
    teardown = ("repair", cluster.uuid, "--teardown")

    stage.apply(*teardown, code=1).expect("refused", "router remove route")
    member.neutron.update(path, "router", routes=[])
    stage.apply(*teardown)

    stage.wait_until_gone()
    gateway = stage.cloud.admin.neutron.list("ports", device_id=router["id"])
    stage.keep(stage.cloud.inventory().having(router, *gateway))
