"""Load balancers. Each is slow to make, so it gets several reuses."""

import uuid

from lab.real_cloud import tenant
from lab.real_cloud.cloud import Cloud
from lab.real_cloud.dead_cluster import DeadCluster
from lab.real_cloud.reuses import Kept


def of_the_api(dead: DeadCluster, cloud: Cloud) -> Kept:
    made, owner = dead.infrastructure, dead.owner
    balancer, address = made.balancer(), made.floating_ip()
    path = f"floatingips/{address['id']}"
    owner.neutron.update(path, "floatingip", description="mine")
    yield address, ""
    yield balancer, address["id"]
    listener = made.add_part(
        *(balancer, "listeners", "listener"),
        name="ssh",
        loadbalancer_id=balancer["id"],
        protocol="TCP",
        protocol_port=22,
    )
    yield balancer, listener["id"]

    (pool,) = balancer["pools"]
    member = (balancer, f"pools/{pool['id']}/members", "member")
    port = tenant.port(owner, balancer["vip_network_id"])
    there = port["fixed_ips"][0]["ip_address"]
    made.add_part(*member, name="", address=there, protocol_port=22)
    yield balancer, port["id"]
    made.add_part(*member, name="", address="192.0.2.1", protocol_port=22)
    yield balancer, "outside the cloud"
    named = made.add_part(
        *member, name="mine", address="10.0.0.251", protocol_port=22
    )
    yield balancer, named["id"]


def renamed(dead: DeadCluster, cloud: Cloud) -> Kept:
    """It needs a cluster of its own: its parts are named after it."""
    balancer = dead.infrastructure.balancer()
    address = dead.infrastructure.floating_ip()
    path = f"loadbalancers/{balancer['id']}"
    dead.owner.octavia.update(path, "loadbalancer", name="mine")
    dead.owner.octavia.wait_for(path, "ACTIVE")
    yield balancer, "another name"
    yield address, balancer["id"]


def of_a_service(dead: DeadCluster, cloud: Cloud) -> Kept:
    made, port = dead.infrastructure, dead.add_port()
    balancer = dead.add_service(internal=True, vip={"vip_port_id": port["id"]})
    yield port, balancer["id"]
    listener = made.add_part(
        *(balancer, "listeners", "listener"),
        name=f"listener_1_{balancer['name']}",
        loadbalancer_id=balancer["id"],
        protocol="HTTP",
        protocol_port=8080,
    )
    policy = {"listener_id": listener["id"], "action": "REJECT"}
    made.add_part(balancer, "l7policies", "l7policy", name="mine", **policy)
    yield balancer, "L7 policies"
    path = f"loadbalancers/{balancer['id']}"
    tags = [*balancer["tags"], f"kube_service_{uuid.uuid4()}_a_b"]
    dead.owner.octavia.update(path, "loadbalancer", name="mine", tags=tags)
    dead.owner.octavia.wait_for(path, "ACTIVE")
    yield balancer, "another cluster"
    yield balancer, "another name"


ALL = (of_the_api, of_a_service)
