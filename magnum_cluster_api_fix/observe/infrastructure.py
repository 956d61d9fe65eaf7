"""What OpenStack holds of one Magnum cluster."""

import base64
from collections.abc import Iterable
import dataclasses
import os
from typing import Any

from oslo_log import log as logging
import yaml

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.model import cloud as resources
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.rows import ClusterRow
from magnum_cluster_api_fix.model.snapshot import CloudView
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe.sources import Source

LOG = logging.getLogger(__name__)


def own_server_groups(
    cloud: Cloud, row: ClusterRow
) -> tuple[resources.ServerGroup, ...]:
    names = row.server_group_names(None)
    return tuple(
        group
        for group in cloud.server_groups()
        if group.project_id == row.project_id and group.name in names
    )


def own_balancers(
    cloud: Cloud, row: ClusterRow
) -> tuple[resources.Balancer, ...]:
    return tuple(
        balancer
        for balancer in cloud.balancers(project_id=row.project_id)
        if balancer.project_id == row.project_id
        and balancer.cluster_uuid == row.uuid
    )


def servers_of(
    cloud: Cloud, objects: Iterable[KubeObject], project_id: str | None
) -> list[resources.Server]:
    """The servers that these objects record, or that bear their names."""
    machines = list(filter(tree.is_machine, objects))
    names = {obj.name for obj in machines} | {
        ref.name
        for obj in machines
        for ref in obj.references
        if ref.kind.endswith("Machine")
    }
    found = {}
    if names:
        prefix = os.path.commonprefix(sorted(names))  # noqa: RUF071
        try:
            listed = cloud.servers(prefix, project_id)
        except errors.ServiceError as error:
            if project_id or not error.forbidden:
                raise
            listed = cloud.servers(prefix, all_projects=False)
        found = {s.id: s for s in listed if s.name in names or not s.name}
    for server_id in {obj.server_id for obj in machines} - {"", *found}:
        if server := cloud.server(server_id):
            found[server.id] = server
    return sorted(found.values(), key=str)


def with_servers(
    view: CloudView, cloud: Cloud, snapshot: Snapshot
) -> CloudView:
    row = snapshot.row
    view = dataclasses.replace(view, servers=None, server_groups=None)
    try:
        groups = own_server_groups(cloud, row)
        view = dataclasses.replace(view, server_groups=groups)
    except errors.ServiceError as error:
        view = _failed(view, error)
        if not error.forbidden:
            return view

    recorded = {obj.server_id for obj in snapshot.objects} - {""}
    members = {m for g in view.server_groups or () for m in g.member_ids}
    servers = None
    try:
        servers = cloud.servers(f"{row.stack}-", row.project_id)
        # A renamed server is found only by its ID.
        for server_id in sorted(
            (recorded | members) - {s.id for s in servers}
        ):
            servers += filter(None, [cloud.server(server_id)])
    except errors.ServiceError as error:
        view = _failed(view, error)
    if servers is None:
        return view

    # Until a server is active, only its name ties it to its object.
    unbound = {
        obj.name
        for obj in snapshot.of_kind(kinds.OS_MACHINE, kinds.OS_SERVER)
        if not obj.server_id
    }
    claimed = recorded | {s.id for s in servers if s.name in unbound}
    return dataclasses.replace(
        view, servers=tuple(servers), claimed_ids=frozenset(claimed)
    )


def with_balancers(
    view: CloudView, cloud: Cloud, snapshot: Snapshot
) -> CloudView:
    try:
        balancers = own_balancers(cloud, snapshot.row)
    except errors.ServiceError as error:
        return _failed(view, error)
    return dataclasses.replace(view, balancers=balancers)


def causes(cloud: Cloud, source: Source, snapshot: Snapshot) -> CloudView:
    """What the controllers run into without saying so."""
    view = CloudView()
    try:
        refused = _credential_is_refused(cloud, source, snapshot)
        view = dataclasses.replace(view, credential_refused=refused)
    except errors.ServiceError as error:
        LOG.debug("%s", error)
    try:
        ports = _blocking_ports(cloud, snapshot)
        view = dataclasses.replace(view, blocking_ports=ports)
    except errors.ServiceError as error:
        LOG.debug("%s", error)
    return view


def clouds_in(secret: Any) -> dict[str, Any]:
    """The entries of a cloud-config Secret's ``clouds.yaml``."""
    try:
        encoded = fields.text(secret, "data", "clouds.yaml")
        clouds = fields.at(yaml.safe_load(base64.b64decode(encoded)), "clouds")
    except (ValueError, yaml.YAMLError):
        return {}
    return clouds if isinstance(clouds, dict) else {}


def _credential_is_refused(
    cloud: Cloud, source: Source, snapshot: Snapshot
) -> bool:
    users = snapshot.of_kind(*kinds.PROVIDER_KINDS)
    if not any(obj.terminating for obj in users):
        return False
    name = kinds.cloud_config_name(snapshot.row.stack or "")
    entry = clouds_in(source.get(kinds.SECRET, name)).get("default")
    credential_id = fields.text(entry, "auth", "application_credential_id")
    secret = fields.text(entry, "auth", "application_credential_secret")
    # A password is never tried: failures could lock its user out.
    return bool(credential_id and secret) and cloud.refuses_credential(
        credential_id, secret
    )


def _blocking_ports(
    cloud: Cloud, snapshot: Snapshot
) -> tuple[resources.Port, ...]:
    found: dict[str, resources.Port] = {}
    for owner in snapshot.of_kind(kinds.OS_CLUSTER):
        if not owner.terminating:
            continue
        queries = [{"security_groups": i} for i in owner.security_group_ids]
        if owner.network_id:
            queries.append({"network_id": owner.network_id})
        for port in (p for query in queries for p in cloud.ports(**query)):
            if _goes_with(owner, port):
                continue
            holds_network = (
                bool(owner.network_id)
                and port.network_id == owner.network_id
                and not port.device_owner.startswith("network:")
            )
            if holds_network or (
                set(port.security_group_ids) & set(owner.security_group_ids)
            ):
                found[port.id] = port
    return tuple(found.values())


def _goes_with(owner: KubeObject, port: resources.Port) -> bool:
    """Whether the provider itself removes it, or Octavia with a balancer."""
    return (
        port.provider_cluster in provider_names(owner)
        or port.name.startswith("octavia-lb-vrrp-")
        or bool(owner.balancer_id and port.name.endswith(owner.balancer_id))
    )


def provider_names(obj: KubeObject) -> tuple[str, ...]:
    """What the provider's releases call its cluster in descriptions."""
    stack = obj.labels.get(kinds.CLUSTER_LABEL)
    return (stack, f"{obj.namespace}-{stack}") if stack else ()


def _failed(view: CloudView, error: errors.ServiceError) -> CloudView:
    return dataclasses.replace(view, failures=(*view.failures, error.failure))
