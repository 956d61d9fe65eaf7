"""Turning OpenStack's JSON into the model's resources."""

from typing import Any

from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model.calls import Api

_PROJECT_KEYS = (
    "project_id",
    "tenant_id",
    "os-vol-tenant-attr:tenant_id",
    "os-extended-snapshot-attributes:project_id",
)
_ATTACHED = "os-extended-volumes:volumes_attached"
_MIGRATION_IS_OVER = ("", "success", "error")


def read(api: Api, item: Any, region: str = "") -> cloud.Resource:
    def text(*keys: str) -> str:
        for key in keys:
            if found := fields.text(item, key):
                return found
        return ""

    def each(key: str, field: str) -> tuple[str, ...]:
        return tuple(fields.text(x, field) for x in fields.items(item, key))

    shared = (
        api,
        text("id"),
        text("floating_ip_address", "name"),
        text(*_PROJECT_KEYS),
        text("description"),
        text("provisioning_status", "status"),
        fields.moment(item, "created_at") or fields.moment(item, "created"),
        fields.texts(item, "tags"),
        region,
    )
    match api:
        case Api.SERVERS:
            volumes = fields.items(item, _ATTACHED)
            return cloud.Server(
                *shared,
                locked=fields.at(item, "locked") is True,
                flavor=fields.text(item, "flavor", "original_name"),
                addresses=tuple(
                    fields.text(address, "addr")
                    for network in fields.text_map(item, "addresses")
                    for address in fields.items(item, "addresses", network)
                ),
                fault=fields.text(item, "fault", "message"),
                task_state=text("OS-EXT-STS:task_state"),
                has_booted=bool(text("OS-SRV-USG:launched_at")),
                volume_ids=each(_ATTACHED, "id"),
                kept_volume_ids=tuple(
                    fields.text(volume, "id")
                    for volume in volumes
                    if fields.at(volume, "delete_on_termination") is False
                ),
            )
        case Api.SERVER_GROUPS:
            return cloud.ServerGroup(*shared, fields.texts(item, "members"))
        case Api.BALANCERS:
            address = text("vip_address")
            return cloud.Balancer(
                *shared,
                text("vip_port_id"),
                text("vip_network_id"),
                text("vip_subnet_id"),
                (address,) if address else (),
            )
        case Api.BALANCER_PARTS:
            return cloud.BalancerPart(
                *shared,
                text("role"),
                bool(fields.items(item, "l7policies")),
                text("address"),
                text("subnet_id"),
            )
        case Api.FLOATING_IPS:
            return cloud.FloatingIP(
                *shared,
                text("port_id"),
                text("router_id"),
                each("port_forwardings", "internal_ip_address"),
            )
        case Api.PORTS:
            return cloud.Port(
                *shared,
                text("device_id"),
                text("device_owner"),
                text("network_id"),
                fields.texts(item, "security_groups"),
                each("fixed_ips", "ip_address"),
                tuple(
                    address.removesuffix("/32")
                    for address in each("allowed_address_pairs", "ip_address")
                ),
            )
        case Api.TRUNKS:
            subports = each("sub_ports", "port_id")
            return cloud.Trunk(*shared, text("port_id"), subports)
        case Api.ROUTERS:
            return cloud.Router(*shared, each("routes", "nexthop"))
        case Api.NETWORKS | Api.SECURITY_GROUPS:
            keys = ("shared", "router:external")
            return cloud.Network(
                *shared, any(fields.at(item, k) for k in keys)
            )
        case Api.SUBNETS:
            return cloud.Subnet(
                *shared,
                text("network_id"),
                text("cidr"),
                bool(fields.items(item, "host_routes")),
            )
        case Api.SECURITY_GROUP_RULES:
            return cloud.SecurityGroupRule(
                *shared, text("security_group_id"), text("remote_group_id")
            )
        case Api.VOLUMES | Api.SNAPSHOTS:
            size, metadata = (
                fields.at(item, "size"),
                fields.text_map(item, "metadata"),
            )
            return cloud.Volume(
                *shared,
                size if isinstance(size, int) else 0,
                each("attachments", "server_id"),
                metadata.get("cinder.csi.openstack.org/cluster", ""),
                text("volume_id", "source_volid"),
                text("snapshot_id"),
                tuple(sorted(metadata)),
                bool(
                    text(
                        "group_id", "consistencygroup_id", "group_snapshot_id"
                    )
                )
                or text("migration_status") not in _MIGRATION_IS_OVER,
            )
        case Api.CREDENTIALS:
            return cloud.Credential(*shared, text("user_id"))
    return cloud.Resource(*shared)


def read_quotas(details: Any) -> list[cloud.Resource]:
    return [
        cloud.Quota(Api.QUOTAS, name, used=entry["used"], limit=entry["limit"])
        for name, entry in (
            details if isinstance(details, dict) else {}
        ).items()
        if all(isinstance(fields.at(entry, k), int) for k in ("used", "limit"))
    ]


def read_limits(absolute: Any) -> list[cloud.Resource]:
    """Read Nova's quotas, each by the name that its refusals use."""
    found = (
        (name, *(fields.at(absolute, key) for key in keys))
        for name, keys in {
            "instances": ("totalInstancesUsed", "maxTotalInstances"),
            "cores": ("totalCoresUsed", "maxTotalCores"),
            "ram": ("totalRAMUsed", "maxTotalRAMSize"),
        }.items()
    )
    return [
        cloud.Quota(Api.LIMITS, name, used=used, limit=limit)
        for name, used, limit in found
        if isinstance(used, int) and isinstance(limit, int)
    ]
