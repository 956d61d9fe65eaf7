"""Delete what a scenario left, so that the next one starts clean."""

import contextlib
import functools

from lab.real_cloud import account
from lab.real_cloud import cloud as clouds
from lab.real_cloud import tenant
from lab.real_cloud.inventory import Inventory
from lab.real_cloud.inventory import Item

# Each before what it holds. The other kinds go with one of these.
_ORDER = {
    "application_credentials": "keystone",
    "floatingips": "neutron",
    "loadbalancers": "octavia",
    "trunks": "neutron",
    "servers": "nova",
    "os-server-groups": "nova",
    "group_snapshots": "cinder",
    "snapshots": "cinder",
    "groups": "cinder",
    "volumes": "cinder",
    "images": "glance",
    "routers": "neutron",
    "ports": "neutron",
    "subnets": "neutron",
    "networks": "neutron",
    "rbac-policies": "neutron",
    "security-groups": "neutron",
}


def back_to(cloud: clouds.Cloud, before: Inventory) -> None:
    """Delete all that is not in ``before``, or raise TimeoutError."""
    left: list[Item] = []

    def take_a_round() -> bool:
        left[:] = cloud.inventory() - before
        kinds = {item.kind for item in left}
        for kind in _ORDER:
            for item in (item for item in left if item.kind == kind):
                # What is still in use goes in a later round.
                with contextlib.suppress(account.Refused):
                    _delete(cloud.admin, item)
            # Octavia and Nova delete ports and volumes of their own.
            if kind in kinds and kind in ("loadbalancers", "servers"):
                break
        return not left

    try:
        account.wait(take_a_round, "the cloud to be emptied")
    except TimeoutError as error:
        names = ", ".join(map(str, sorted(left)))
        raise TimeoutError(f"{error}. It has {names}.") from None


def _delete(admin: account.Account, item: Item) -> None:
    api: account.Api = getattr(admin, _ORDER[item.kind])
    path = f"{item.kind}/{item.id}"
    if item.kind == "application_credentials":
        api.delete(f"users/{item.fields['user_id']}/{path}")
    elif item.kind == "loadbalancers":
        api.delete(path, cascade="true")
    elif item.kind == "servers":
        api.request("POST", f"{path}/action", {"forceDelete": None})
    elif item.kind in ("snapshots", "volumes"):
        _delete_from_cinder(admin, path, item)
    elif item.kind == "groups":
        whole = {"delete": {"delete-volumes": True}}
        api.request("POST", f"{path}/action", whole)
    elif item.kind == "routers":
        api.update(path, "router", routes=[])
        detach = functools.partial(
            api.request, "PUT", f"{path}/remove_router_interface"
        )
        for port in api.list("ports", device_id=item.id):
            if "interface" in port["device_owner"]:
                detach({"port_id": port["id"]})
        api.delete(path)
    else:
        api.delete(path)


def _delete_from_cinder(admin: account.Account, path: str, item: Item) -> None:
    """Undo a status that a scenario set, in which Cinder would refuse."""
    if item.fields.get("migration_status"):
        tenant.reset(admin, path, migration_status="none")
    if item.fields["status"] not in (
        "available",
        "deleting",
        "error",
        "in-use",
    ):
        tenant.reset(admin, path, status="error")
    admin.cinder.delete(path)
