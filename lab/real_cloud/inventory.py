"""All that a cloud holds, read without making anything."""

from collections.abc import Iterator
import dataclasses

from lab.real_cloud import site as sites
from lab.real_cloud.account import Account
from lab.real_cloud.account import Json

_NEUTRON = (
    "floatingips",
    "networks",
    "ports",
    "rbac-policies",
    "routers",
    # Never by project, which would make that project's default group.
    "security-groups",
    "subnets",
    "trunks",
)
_OCTAVIA = ("healthmonitors", "l7policies", "listeners", "loadbalancers")
_PROJECT_FIELDS = (
    "project_id",
    "tenant_id",
    "os-vol-tenant-attr:tenant_id",
    "os-extended-snapshot-attributes:project_id",
    "owner",
)
# Periodic tasks write these.
_CLOCKS = ("updated", "updated_at")


@dataclasses.dataclass(frozen=True, order=True)
class Item:
    """Two readings of one resource are equal, whatever its fields were."""

    #: The collection's name in its API, such as ``security-groups``.
    kind: str
    id: str
    fields: Json = dataclasses.field(compare=False, repr=False)

    @property
    def name(self) -> str:
        fields = self.fields
        return fields.get("name") or fields.get("floating_ip_address") or ""

    @property
    def project_id(self) -> str | None:
        return next(filter(None, map(self.fields.get, _PROJECT_FIELDS)), None)

    def __str__(self) -> str:
        owner = self.project_id and f"of project {self.project_id}"
        return " ".join(filter(None, (self.kind, self.name, self.id, owner)))


class Inventory(frozenset[Item]):
    """``before - after`` is what has gone."""

    def of(self, kind: str = "", project_id: str = "") -> "Inventory":
        return Inventory(
            item
            for item in self
            if kind in ("", item.kind) and project_id in ("", item.project_id)
        )

    def having(self, *resources: Json) -> "Inventory":
        """Pick these resources, each of which must be here."""
        by_id = {item.id: item for item in self}
        return Inventory(by_id[each["id"]] for each in resources)

    def differences(self, later: "Inventory") -> list[str]:
        """Describe all that came, went or changed. Empty means identical."""
        lines = [f"new: {item}" for item in sorted(later - self)]
        lines += [f"gone: {item}" for item in sorted(self - later)]
        now = {item: item.fields for item in later}
        for item in sorted(item for item in self if item in now):
            old, new = item.fields, now[item]
            lines += [
                f"changed: {item}: {key} {old.get(key)!r} -> {new.get(key)!r}"
                for key in sorted({*old, *new} - {*_CLOCKS})
                if _unordered(old.get(key)) != _unordered(new.get(key))
            ]
        return lines


def take(admin: Account, site: sites.Site) -> Inventory:
    lists = list(_lists(admin))
    # Keystone lists them only by user, and most users have none.
    owners = "SELECT DISTINCT user_id FROM keystone.application_credential"
    for (user,) in site.sql(owners):
        kind = "application_credentials"
        lists.append((kind, admin.keystone.list(f"users/{user}/{kind}")))
    return Inventory(
        Item(kind, one["id"], one) for kind, found in lists for one in found
    )


def _lists(admin: Account) -> Iterator[tuple[str, list[Json]]]:
    for kind in _NEUTRON:
        yield kind, admin.neutron.list(kind)
    for kind in _OCTAVIA:
        yield kind, admin.octavia.list(kind)
    for pool in admin.octavia.list("pools"):
        yield "pools", [pool]
        yield "members", admin.octavia.list(f"pools/{pool['id']}/members")
    for kind in (
        "backups",
        "group_snapshots",
        "groups",
        "snapshots",
        "volumes",
    ):
        yield kind, admin.cinder.list(f"{kind}/detail", all_tenants=True)
    yield "images", admin.glance.list("images", visibility="all")
    yield "servers", admin.nova.list("servers/detail", all_tenants=True)
    # These still hold their ports and volumes, but no plain list has them.
    hidden = admin.nova.list(
        "servers/detail", all_tenants=True, deleted=True, status="SOFT_DELETED"
    )
    yield "servers", [s for s in hidden if s["status"] == "SOFT_DELETED"]
    # This list has no link to its next page.
    seen = 0
    while page := admin.nova.list(
        "os-server-groups", all_projects=True, offset=seen
    ):
        seen += len(page)
        yield "os-server-groups", page


def _unordered(value: object) -> object:
    """The services give rules, tags and members in no fixed order."""
    if isinstance(value, list):
        return sorted(map(_unordered, value), key=repr)
    if isinstance(value, dict):
        return {key: _unordered(value[key]) for key in sorted(value)}
    return value
