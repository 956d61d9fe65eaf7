"""Networks, routers and security groups.

Each function needs a cluster of its own. A plan gives only a resource's
strongest kind of reason, and a change is stronger than another's use.
"""

from lab.real_cloud import tenant
from lab.real_cloud.cloud import Cloud
from lab.real_cloud.dead_cluster import DeadCluster
from lab.real_cloud.reuses import Kept


def changed(dead: DeadCluster, cloud: Cloud) -> Kept:
    made, update = dead.infrastructure, dead.owner.neutron.update
    network, subnet, router = made.network(), made.subnet(), made.router()
    tenant.share(cloud.admin, "network", network, "*")
    yield network, "shared"
    path = f"subnets/{subnet['id']}"
    update(path, "subnet", name="mine", host_routes=[tenant.ROUTE])
    yield subnet, "another name"
    yield subnet, "host routes"
    update(f"routers/{router['id']}", "router", name="mine")
    yield router, "another name"

    for group, fields, words in (
        (made.security_group("controlplane"), {"description": "mine"}, ""),
        (dead.addons.add_service_group(), {"name": "mine"}, "another name"),
    ):
        update(f"security-groups/{group['id']}", "security_group", **fields)
        yield group, words
    group = made.security_group("worker")
    tenant.share(cloud.admin, "security_group", group, "*")
    yield group, "shared"


def renamed(dead: DeadCluster, cloud: Cloud) -> Kept:
    made = dead.infrastructure
    network, subnet, router = made.network(), made.subnet(), made.router()
    path = f"networks/{network['id']}"
    yield dead.owner.neutron.update(path, "network", name="mine"), ""
    yield subnet, network["id"]
    yield router, network["id"]


def made_external(dead: DeadCluster, cloud: Cloud) -> Kept:
    made = dead.infrastructure
    network, subnet, router = made.network(), made.subnet(), made.router()
    fields = {"router:external": True}
    cloud.admin.neutron.update(
        f"networks/{network['id']}", "network", **fields
    )
    yield network, "shared"
    yield subnet, network["id"]
    yield router, "belongs with"
    # The two groups' rules name each other, so they stay together.
    group = made.security_group("worker")
    neighbour = cloud.new_member()
    tenant.share(dead.owner, "security_group", group, neighbour.project_id)
    yield group, tenant.group_that_names(neighbour, group)["id"]
    yield made.security_group("controlplane"), group["id"]


def held(dead: DeadCluster, cloud: Cloud) -> Kept:
    made, owner = dead.infrastructure, dead.owner
    network, router = made.network(), made.router()
    yield made.subnet(), network["id"]
    yield network, tenant.subnet(owner, network["id"])["id"]
    neighbour = cloud.new_member()
    tenant.share(owner, "network", network, neighbour.project_id)
    yield network, tenant.port(neighbour, network["id"])["id"]

    path = f"routers/{router['id']}"
    owner.neutron.update(path, "router", routes=[tenant.ROUTE])
    yield router, "--no-route"
    subnet = tenant.subnet(owner, cidr="10.8.0.0/24")
    yield (
        router,
        tenant.interface(owner, "add", router, subnet["id"])["port_id"],
    )
    group = made.security_group("worker")
    port = tenant.port(
        owner, subnet["network_id"], security_groups=[group["id"]]
    )
    yield router, tenant.address(owner, port_id=port["id"])["id"]
    yield group, port["id"]
    yield made.security_group("controlplane"), group["id"]


ALL = (changed, renamed, made_external, held)
