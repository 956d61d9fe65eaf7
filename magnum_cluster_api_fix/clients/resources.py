"""OpenStack's JSON to model resources."""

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


def read(api: Api, item: Any) -> cloud.Resource:
    def text(*keys: str) -> str:
        return next(filter(None, (fields.text(item, k) for k in keys)), "")

    shared = (
        api,
        text("id"),
        text("name"),
        text(*_PROJECT_KEYS),
        text("description"),
        text("provisioning_status", "status"),
        fields.moment(item, "created_at") or fields.moment(item, "created"),
        fields.texts(item, "tags"),
    )
    match api:
        case Api.SERVERS:
            return cloud.Server(
                *shared,
                locked=fields.at(item, "locked") is True,
                fault=fields.text(item, "fault", "message"),
                task_state=text("OS-EXT-STS:task_state"),
            )
        case Api.SERVER_GROUPS:
            return cloud.ServerGroup(*shared, fields.texts(item, "members"))
        case Api.BALANCERS:
            return cloud.Balancer(*shared, text("vip_port_id"))
        case Api.FLOATING_IPS:
            return cloud.FloatingIP(
                *shared, text("port_id"), text("floating_ip_address")
            )
        case Api.PORTS:
            return cloud.Port(
                *shared,
                text("device_id"),
                text("device_owner"),
                text("network_id"),
                fields.texts(item, "security_groups"),
            )
        case Api.TRUNKS:
            subports = fields.items(item, "sub_ports")
            return cloud.Trunk(
                *shared,
                text("port_id"),
                tuple(fields.text(each, "port_id") for each in subports),
            )
        case Api.SUBNETS:
            return cloud.Subnet(*shared, text("network_id"))
        case Api.VOLUMES | Api.SNAPSHOTS:
            size = fields.at(item, "size")
            return cloud.Volume(
                *shared,
                size if isinstance(size, int) else 0,
                bool(fields.items(item, "attachments")),
                fields.text(
                    item, "metadata", "cinder.csi.openstack.org/cluster"
                ),
                text("volume_id"),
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
