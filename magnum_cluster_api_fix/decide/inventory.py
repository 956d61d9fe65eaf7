"""Which cloud resources were made for a cluster, and what shows it."""

from collections.abc import Collection
from collections.abc import Iterable
import re

from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.leftovers import Evidence
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.snapshot import Snapshot

# What the provider makes for a cluster as a whole.
INFRASTRUCTURE = (
    Api.BALANCERS,
    Api.FLOATING_IPS,
    Api.ROUTERS,
    Api.SUBNETS,
    Api.NETWORKS,
    Api.SECURITY_GROUPS,
)
MANAGED_GROUP = "Cluster API managed group"

_ROLES = ("controlplane", "worker", "bastion")
_SERVICE_TAG = "kube_service_"
_SERVICE_ADDRESS = "Floating IP for Kubernetes external service "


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
    address = (
        resource.address if isinstance(resource, cloud.FloatingIP) else ""
    )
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
            if resource.description == MANAGED_GROUP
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


def is_spared(snapshot: Snapshot, resource: cloud.Resource) -> bool:
    """Whether it only has the name, or has been put to another use."""
    if isinstance(resource, cloud.FloatingIP) and resource.port_id:
        own = {port.id for port in provider_ports(snapshot)} | {
            balancer.vip_port_id
            for balancer in _own(snapshot, Api.BALANCERS, cloud.Balancer)
            if evidence(snapshot, balancer)
        }
        if resource.port_id not in own:
            return True
    return evidence(snapshot, resource) is Evidence.NAME


def infrastructure(snapshot: Snapshot) -> tuple[cloud.Resource, ...]:
    found = in_project(snapshot, *INFRASTRUCTURE)
    return tuple(each for each in found if evidence(snapshot, each))


def workload_balancers(
    snapshot: Snapshot, uuid: str
) -> tuple[list[cloud.Balancer], list[cloud.Balancer]]:
    """Those of its Services and Ingresses: its own, and the shared ones."""
    own: list[cloud.Balancer] = []
    shared: list[cloud.Balancer] = []
    for balancer in _own(snapshot, Api.BALANCERS, cloud.Balancer):
        if balancer.workload_cluster == uuid:
            is_shared = any(
                tag.startswith(_SERVICE_TAG)
                and not tag.startswith(f"{_SERVICE_TAG}{uuid}_")
                for tag in balancer.tags
            )
            (shared if is_shared else own).append(balancer)
    return own, shared


def addresses_on(
    snapshot: Snapshot, balancer: cloud.Balancer
) -> list[cloud.FloatingIP]:
    return [
        address
        for address in _own(snapshot, Api.FLOATING_IPS, cloud.FloatingIP)
        if address.port_id and address.port_id == balancer.vip_port_id
    ]


def is_services_address(address: cloud.Resource, uuid: str) -> bool:
    """The ingress controller describes a user's address like its own."""
    return address.workload_cluster == uuid and (
        address.description.startswith(_SERVICE_ADDRESS)
    )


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
    """Those that it made, unless another's server has taken one."""
    described = provider_ports(snapshot)
    devices = {"", obj.server_id} | {
        server.id
        for server in snapshot.cloud.all(cloud.Server)
        if server.name == obj.name
    }
    return [
        port
        for port in _own(snapshot, Api.PORTS, cloud.Port)
        if port.device_id in devices
        and (
            port.id in obj.infrastructure.made_ids
            or (port in described and is_port_of(port, obj.name))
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
    """The provider's volumes with no attachment, object or server."""
    living = _living_machines(snapshot)
    if living is None or not provider_names(snapshot):
        return []
    return [
        volume
        for volume in _own(snapshot, Api.VOLUMES, cloud.Volume)
        if (volume.machine or "").startswith(f"{snapshot.stack}-")
        and volume.machine not in living
        and not volume.attached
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
    return [p for p in _own(snapshot, Api.PORTS, cloud.Port) if p.id in ids]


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


def holds(port: cloud.Port, resource: cloud.Resource) -> bool:
    if resource.api is Api.NETWORKS:
        # Neutron removes its own DHCP and metadata ports.
        return port.network_id == resource.id and (
            port.is_router_interface
            or not port.device_owner.startswith("network:")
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
        # An amphora's port does not say whose it is.
        and not (has_balancer and port.name.startswith("octavia-lb-vrrp-"))
        and any(holds(port, each) for each in own)
    )
