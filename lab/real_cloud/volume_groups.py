"""Cinder's generic volume groups, which only an administrator can enable."""

from lab.real_cloud import infrastructure
from lab.real_cloud.account import Account
from lab.real_cloud.account import Json

_TYPE = "plain"


def put_in_group(admin: Account, owner: Account, volume: Json) -> str:
    """Make a group that has just this volume, and return its ID."""
    types = admin.cinder.list("group_types")
    if _TYPE not in [each["name"] for each in types]:
        admin.cinder.create("group_types", "group_type", name=_TYPE)
    kind = infrastructure.find(admin.cinder, "types", volume["volume_type"])
    group = owner.cinder.create(
        "groups", "group", group_type=_TYPE, volume_types=[kind["id"]]
    )
    path = f"groups/{group['id']}"
    owner.cinder.wait_for(path, "available")
    owner.cinder.update(path, "group", add_volumes=volume["id"])
    owner.cinder.wait_for(path, "available")
    return group["id"]


def snapshot(owner: Account, group_id: str, volume: Json) -> Json:
    """Take a snapshot of the group, and return this volume's part of it."""
    cinder = owner.cinder
    whole = cinder.create(
        "group_snapshots", "group_snapshot", group_id=group_id
    )
    cinder.wait_for(f"group_snapshots/{whole['id']}", "available")
    (part,) = cinder.list("snapshots", volume_id=volume["id"])
    return part
