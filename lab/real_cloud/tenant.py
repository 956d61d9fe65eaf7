"""What a user makes by hand, beside a cluster or on top of it."""

from lab.fake_cloud import state
from lab.real_cloud import infrastructure
from lab.real_cloud.account import Account
from lab.real_cloud.account import Json

ROUTE = {"destination": "10.9.0.0/24", "nexthop": "10.0.0.9"}


def subnet(
    owner: Account, network_id: str = "", cidr: str = "10.7.0.0/24"
) -> Json:
    """By default on a new network."""
    create = owner.neutron.create
    network_id = network_id or create("networks", "network", name="own")["id"]
    return create(
        "subnets", "subnet", network_id=network_id, cidr=cidr, ip_version=4
    )


def port(owner: Account, network_id: str, **fields: object) -> Json:
    return owner.neutron.create(
        "ports", "port", network_id=network_id, **{"name": "own"} | fields
    )


def subport(owner: Account, trunk: Json) -> Json:
    """Add one, as Kuryr does for a pod."""
    parent = owner.neutron.get(f"ports/{trunk['port_id']}")
    made = port(owner, parent["network_id"])
    tag = {"segmentation_type": "vlan", "segmentation_id": 7}
    owner.neutron.request(
        "PUT",
        f"trunks/{trunk['id']}/add_subports",
        {"sub_ports": [{"port_id": made["id"], **tag}]},
    )
    return made


def address(owner: Account, **fields: object) -> Json:
    external = infrastructure.external_id(owner)
    return owner.neutron.create(
        "floatingips", "floatingip", floating_network_id=external, **fields
    )


def interface(owner: Account, verb: str, router: Json, subnet_id: str) -> Json:
    """:param verb: ``add`` or ``remove``."""
    path = f"routers/{router['id']}/{verb}_router_interface"
    return owner.neutron.request("PUT", path, {"subnet_id": subnet_id})


def group_that_names(owner: Account, remote: Json) -> Json:
    """Make a security group that lets the members of another one in."""
    create = owner.neutron.create
    group = create("security-groups", "security_group", name="own")
    create(
        "security-group-rules",
        "security_group_rule",
        security_group_id=group["id"],
        remote_group_id=remote["id"],
        direction="ingress",
    )
    return group


def share(sharer: Account, kind: str, resource: Json, project: str) -> Json:
    """Only an administrator may share with ``*``, which is everybody."""
    return sharer.neutron.create(
        "rbac-policies",
        "rbac_policy",
        object_type=kind,
        object_id=resource["id"],
        action="access_as_shared",
        target_tenant=project,
    )


def server(
    owner: Account, name: str, on: Json | None = None, **hints: str
) -> Json:
    """:param on: its one port."""
    image = infrastructure.find(owner.glance, "images", state.IMAGE)
    wanted = {
        "name": name,
        "flavorRef": state.FLAVOR,
        "imageRef": image["id"],
        "networks": [{"port": on["id"]}] if on else "none",
    }
    body = {"server": wanted, "os:scheduler_hints": hints}
    made = owner.nova.request("POST", "servers", body)["server"]
    return owner.nova.wait_for(f"servers/{made['id']}", "ACTIVE")


def act(owner: Account, on: Json, action: str) -> None:
    """Such as ``lock`` on a server."""
    owner.nova.request("POST", f"servers/{on['id']}/action", {action: None})


def volume(owner: Account, **fields: object) -> Json:
    made = owner.cinder.create("volumes", "volume", size=1, **fields)
    return owner.cinder.wait_for(f"volumes/{made['id']}", "available")


def snapshot(owner: Account, of: Json) -> Json:
    made = owner.cinder.create(
        "snapshots", "snapshot", name="own", volume_id=of["id"], force=True
    )
    return owner.cinder.wait_for(f"snapshots/{made['id']}", "available")


def reset(admin: Account, path: str, **statuses: str) -> None:
    """Set the status of a volume or snapshot, as only an operator can."""
    admin.cinder.request(
        "POST", f"{path}/action", {"os-reset_status": statuses}
    )
