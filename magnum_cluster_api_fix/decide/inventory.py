"""Which cloud resources were made for a cluster, and what shows it."""

from collections.abc import Collection
from collections.abc import Iterable
import re

from magnum_cluster_api_fix.decide import shapes
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.leftovers import Evidence
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.work import Deletion

# What the provider makes for a cluster as a whole.
INFRASTRUCTURE = (
    Api.BALANCERS,
    Api.FLOATING_IPS,
    Api.ROUTERS,
    Api.SUBNETS,
    Api.NETWORKS,
    Api.SECURITY_GROUPS,
)

_ROLES = ("controlplane", "worker", "bastion")


def provider_names(snapshot: Snapshot) -> tuple[str, ...]:
    """What the provider's releases call the cluster."""
    stack = snapshot.stack
    if stack is None or snapshot.name_taken:
        return ()
    return stack, f"{snapshot.namespace}-{stack}"


def in_project(snapshot: Snapshot, *apis: Api) -> list[cloud.Resource]:
    return [
        each
        for api in apis
        for each in snapshot.cloud.of(api)
        if snapshot.project_id in (None, each.project_id)
    ]


def _own(snapshot: Snapshot, api: Api, kind: type[cloud.R]) -> list[cloud.R]:
    return [r for r in in_project(snapshot, api) if isinstance(r, kind)]


def _recorded(snapshot: Snapshot) -> set[str]:
    """What the OpenStackCluster says was made."""
    owners = [] if snapshot.name_taken else snapshot.of_kind(kinds.OS_CLUSTER)
    return {each for obj in owners for each in obj.infrastructure.made_ids}


def evidence(snapshot: Snapshot, resource: cloud.Resource) -> Evidence | None:
    """Why it is the provider's."""
    names = provider_names(snapshot)
    address = resource.name if resource.api is Api.FLOATING_IPS else ""
    if snapshot.supplied & {resource.id, address}:
        return None
    if resource.id in _recorded(snapshot):
        return Evidence.RECORD
    if resource.provider_cluster in names:
        return Evidence.DESCRIPTION
    if resource.api is Api.SECURITY_GROUPS and resource.name in (
        f"k8s-cluster-{n}-secgroup-{role}" for n in names for role in _ROLES
    ):
        return (
            Evidence.DESCRIPTION
            if resource.description == shapes.MANAGED_GROUP
            else Evidence.NAME
        )
    if resource.api is Api.NETWORKS and resource.name in (
        f"k8s-clusterapi-cluster-{name}" for name in names
    ):
        # The provider describes a network's subnet, and not the network.
        described = any(
            subnet.network_id == resource.id
            and subnet.provider_cluster in names
            for subnet in _own(snapshot, Api.SUBNETS, cloud.Subnet)
        )
        return Evidence.DESCRIPTION if described else Evidence.NAME
    return None


def owner(
    snapshot: Snapshot,
    server_ids: Iterable[str],
    balancers: Iterable[cloud.Resource] = (),
) -> cloud.Owner:
    """Describe the cluster for the checks in ``shapes``."""
    view = snapshot.cloud
    is_magnums = snapshot.record or snapshot.scope
    names = provider_names(snapshot)
    return cloud.Owner(
        names,
        f"{snapshot.stack}-" if is_magnums and names else "",
        snapshot.scope is None,
        frozenset(server_ids) - {""},
        frozenset(b.id for b in balancers if b.api is Api.BALANCERS),
        view.gone_server_ids,
        view.soft_deleted_ids,
        snapshot.supplied,
    )


def owner_of(deletion: Deletion) -> cloud.Owner:
    recorded = (obj.server_id for obj in deletion.objects)
    return owner(
        deletion.snapshot,
        (*recorded, *(server.id for server in deletion.servers)),
        (*deletion.infrastructure, *deletion.balancers),
    )


def infrastructure(snapshot: Snapshot) -> tuple[cloud.Resource, ...]:
    found = in_project(snapshot, *INFRASTRUCTURE)
    return tuple(each for each in found if evidence(snapshot, each))


def workload_balancers(snapshot: Snapshot, uuid: str) -> list[cloud.Balancer]:
    """Those that were made for its Services and Ingresses."""
    found = _own(snapshot, Api.BALANCERS, cloud.Balancer)
    return [each for each in found if each.workload_cluster == uuid]


def services_addresses(
    snapshot: Snapshot, balancer: cloud.Balancer
) -> list[cloud.FloatingIP]:
    """Those on a load balancer that name the same cluster as it does."""
    return [
        address
        for address in _own(snapshot, Api.FLOATING_IPS, cloud.FloatingIP)
        if address.port_id
        and address.port_id == balancer.vip_port_id
        and address.workload_cluster == balancer.workload_cluster
    ]


def services_groups(snapshot: Snapshot, uuid: str) -> list[cloud.Resource]:
    """The security groups that were made for its Services and Ingresses."""
    groups = in_project(snapshot, Api.SECURITY_GROUPS)
    return [group for group in groups if group.workload_cluster == uuid]


def claims(snapshot: Snapshot, *names: str | None) -> list[cloud.Volume]:
    """The volumes and snapshots of its persistent claims: users' data."""
    return [
        volume
        for api in (Api.VOLUMES, Api.SNAPSHOTS)
        for volume in _own(snapshot, api, cloud.Volume)
        if volume.claim_cluster and volume.claim_cluster in names
    ]


def is_port_of(port: cloud.Resource, machine: str) -> bool:
    # A longer machine's name would add a second generated part.
    return re.fullmatch(re.escape(machine) + r"-[^-]+", port.name) is not None


def provider_ports(snapshot: Snapshot) -> list[cloud.Port]:
    names = provider_names(snapshot)
    ports = _own(snapshot, Api.PORTS, cloud.Port)
    return [port for port in ports if port.provider_cluster in names]


def machine_ports(snapshot: Snapshot, obj: KubeObject) -> list[cloud.Port]:
    """Those that the provider made for it, whatever has become of them."""
    names = provider_names(snapshot)
    return [
        port
        for port in _own(snapshot, Api.PORTS, cloud.Port)
        if port.id in obj.infrastructure.made_ids
        or (
            port.name.startswith(obj.name)
            and is_port_of(port, obj.name)
            and port.provider_cluster in names
        )
    ]


def machine_volumes(snapshot: Snapshot, name: str) -> list[cloud.Volume]:
    """Also one that only has the name. ``Volume.machine`` is the proof."""
    return [
        volume
        for volume in _own(snapshot, Api.VOLUMES, cloud.Volume)
        if volume.machine == name or volume.name == f"{name}-root"
    ]


def _living_machines(snapshot: Snapshot) -> set[str] | None:
    """None unless all of the cluster's objects and servers were read."""
    if not (
        snapshot.whole_cluster
        and snapshot.kinds_read >= set(kinds.MACHINE_KINDS)
        and snapshot.cloud.knows(Api.SERVERS)
    ):
        return None
    machines = {o.name for o in snapshot.objects if tree.is_machine(o)}
    return machines | {s.name for s in snapshot.cloud.of(Api.SERVERS)}


def dead_ports(snapshot: Snapshot) -> tuple[cloud.Port, ...]:
    """The provider's ports with no device, object or server."""
    living = _living_machines(snapshot)
    if living is None:
        return ()
    recorded = {i for o in snapshot.objects for i in o.infrastructure.made_ids}
    return tuple(
        port
        for port in provider_ports(snapshot)
        if not port.device_id
        and port.id not in recorded
        and not any(port.name.startswith(f"{name}-") for name in living)
    )


def dead_volumes(snapshot: Snapshot) -> list[cloud.Volume]:
    """The provider's volumes whose machine has no object or server."""
    living = _living_machines(snapshot)
    if living is None or not provider_names(snapshot):
        return []
    return [
        volume
        for volume in _own(snapshot, Api.VOLUMES, cloud.Volume)
        if (volume.machine or "").startswith(f"{snapshot.stack}-")
        and volume.machine not in living
    ]


def trunks_on(
    snapshot: Snapshot, ports: Iterable[cloud.Port]
) -> list[cloud.Trunk]:
    """Neutron keeps a port for as long as it is a trunk's parent."""
    ids = {port.id for port in ports}
    trunks = _own(snapshot, Api.TRUNKS, cloud.Trunk)
    return [trunk for trunk in trunks if trunk.port_id in ids]


def subports(
    snapshot: Snapshot, trunks: Iterable[cloud.Trunk]
) -> list[cloud.Port]:
    ids = {each for trunk in trunks for each in trunk.subport_ids}
    ports = _own(snapshot, Api.PORTS, cloud.Port) if ids else []
    return [port for port in ports if port.id in ids]


def interfaces(
    snapshot: Snapshot, own: Collection[cloud.Resource]
) -> list[cloud.Port]:
    """The ports that join its network to its router, or to the user's."""
    ids = {each.id for each in own}
    routers = ids | snapshot.supplied
    return [
        port
        for port in snapshot.cloud.all(cloud.Port)
        if port.is_router_interface
        and port.network_id in ids
        and port.device_id in routers
    ]


def _holds(port: cloud.Port, resource: cloud.Resource) -> bool:
    if resource.api is Api.NETWORKS:
        return port.network_id == resource.id and shapes.holds_its_network(
            port
        )
    return resource.id in port.security_group_ids or (
        port.is_router_interface and port.device_id == resource.id
    )


def foreign_ports(
    snapshot: Snapshot, own: Collection[cloud.Resource]
) -> tuple[cloud.Port, ...]:
    """The ports that hold these, and go with neither them nor a machine."""
    servers = {"", *(obj.server_id for obj in snapshot.objects)} | {
        server.id for server in snapshot.cloud.all(cloud.Server)
    }
    machines = [p for p in provider_ports(snapshot) if p.device_id in servers]
    going = {
        port.id
        for port in (
            *machines,
            *subports(snapshot, trunks_on(snapshot, machines)),
            *interfaces(snapshot, own),
        )
    } | {b.vip_port_id for b in own if isinstance(b, cloud.Balancer)}
    has_balancer = any(each.api is Api.BALANCERS for each in own)
    return tuple(
        port
        for port in snapshot.cloud.all(cloud.Port)
        if port.id not in going
        and not (has_balancer and shapes.is_octavias(port))
        and any(_holds(port, each) for each in own)
    )
