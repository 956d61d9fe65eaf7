"""Dead machines' ports and trunks, and floating IPs."""

from lab.real_cloud import tenant
from lab.real_cloud.cloud import Cloud
from lab.real_cloud.dead_cluster import DeadCluster
from lab.real_cloud.reuses import Kept


def changed(dead: DeadCluster, cloud: Cloud) -> Kept:
    for fields, words in (
        ({"name": "mine"}, "another name"),
        # Nothing then says that it was the cluster's, so no plan has it.
        ({"description": "mine"}, ""),
        ({"device_owner": "appliance", "device_id": "a1"}, "appliance"),
    ):
        path = f"ports/{dead.add_port()['id']}"
        yield dead.owner.neutron.update(path, "port", **fields), words


def behind_an_address(dead: DeadCluster, cloud: Cloud) -> Kept:
    port = dead.add_port()
    yield port, tenant.address(dead.owner, port_id=port["id"])["id"]

    port, address = dead.add_port(), dead.addons.add_address("a/forwarding")
    dead.owner.neutron.create(
        f"floatingips/{address['id']}/port_forwardings",
        "port_forwarding",
        protocol="tcp",
        external_port=22,
        internal_port=22,
        internal_port_id=port["id"],
        internal_ip_address=port["fixed_ips"][0]["ip_address"],
    )
    yield port, address["id"]
    yield address, "port forwardings"


def answered_for(dead: DeadCluster, cloud: Cloud) -> Kept:
    port = dead.add_port()
    pairs = [{"ip_address": port["fixed_ips"][0]["ip_address"]}]
    other = tenant.port(
        dead.owner, port["network_id"], allowed_address_pairs=pairs
    )
    yield port, other["id"]


def under_a_trunk(dead: DeadCluster, cloud: Cloud) -> Kept:
    for fields, words in (
        ({"name": "mine"}, "not named after"),
        ({"description": "mine"}, "another description"),
        ({}, "subport"),
    ):
        machine = dead.new_machine()
        port, trunk = machine.create_port(), machine.create_trunk()
        if fields:
            dead.owner.neutron.update(
                f"trunks/{trunk['id']}", "trunk", **fields
            )
        else:
            tenant.subport(dead.owner, trunk)
        yield trunk, words
        yield port, trunk["id"]

    subport = dead.add_port()
    tag = {"segmentation_type": "vlan", "segmentation_id": 7}
    trunk = dead.owner.neutron.create(
        "trunks",
        "trunk",
        port_id=tenant.port(dead.owner, subport["network_id"])["id"],
        sub_ports=[{"port_id": subport["id"], **tag}],
    )
    yield subport, trunk["id"]


def addresses(dead: DeadCluster, cloud: Cloud) -> Kept:
    port = tenant.port(dead.owner, dead.infrastructure.network()["id"])
    yield dead.addons.add_address("a/moved", port["id"]), port["id"]
    ingress = (
        f"Floating IP for Kubernetes ingress web in namespace a from cluster "
        f"{dead.uuid}"
    )
    yield tenant.address(dead.owner, description=ingress), "Ingress"


ALL = (changed, behind_an_address, answered_for, under_a_trunk, addresses)
