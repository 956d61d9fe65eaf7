"""How each kind of cloud resource was made, and every way to use it.

This table is the allow-list for deleting. The conductor, a repair and
``leftovers`` plan with it, and it is asked again just before each deletion.
A check that needs something which was not read raises ``Unread``, so that
resource stays. ``docs/reference/resources.md`` has the same table in words.
"""

from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Iterator
import dataclasses
import datetime
import enum
import re
from typing import Any

from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import names
from magnum_cluster_api_fix.model import volume_metadata
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.cloud import Lookup
from magnum_cluster_api_fix.model.cloud import Owner
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.reads import Unread
from magnum_cluster_api_fix.model.referrers import ANY_PROJECT
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import access

_SERVICE_ADDRESS = "Floating IP for Kubernetes external service "
_BY_CSI = "Created by OpenStack Cinder CSI driver"
_WORKLOAD_NAME = re.compile(r"kube_(?:service|ingress)_([^_]+)")
_NODE = re.compile(f"{names.STACK_ID.pattern}-")
# Neutron removes these by itself, with the network or the router.
_NEUTRONS_OWN = (
    "network:dhcp",
    "network:distributed",
    "network:router_centralized_snat",
    "network:router_gateway",
    "network:router_ha_interface",
)
# Octavia removes these with a load balancer, but they do not say which.
_OCTAVIAS_OWN = ("octavia-lb-vrrp-", "octavia-lb-member-", "ovn-lb-hm-")
# Up to 1.24, the cloud controller names a new load balancer's pools so.
_OLD_POOL = re.compile(r"(?:TCP|UDP|SCTP|HTTP|TERMINATED_HTTPS)_\d+_pool")
_IMAGE_CACHE_ENTRY = re.compile(f"image-{kinds.UUID.pattern}")
_DELETABLE = (
    "available",
    "deleting",
    "error",
    "error_extending",
    "error_managing",
    "error_restoring",
)
# A user can give these to a new cluster, by ID, name or address.
_SUPPLIED_BY_USERS = (
    Api.FLOATING_IPS,
    Api.NETWORKS,
    Api.ROUTERS,
    Api.SECURITY_GROUPS,
    Api.SUBNETS,
)
# The provider makes a machine's volumes straight after its ports.
_MADE_TOGETHER = datetime.timedelta(hours=1)


class Hold(enum.IntEnum):
    """What an objection does to a deletion. The highest one counts."""

    # Time, or another step, ends it.
    WAIT = enum.auto()
    # Somebody has to act, and the cluster's deletion is not over until then.
    REFUSE = enum.auto()
    # The resource is no longer just the cluster's, so it stays.
    KEEP = enum.auto()


@dataclasses.dataclass(frozen=True)
class Objection:
    hold: Hold
    why: str
    # The ID of the resource whose deletion would end it.
    unless_gone: str = ""
    # The ID of the resource that alone shows it, and so has to stay too.
    shown_by: str = ""


Objections = Iterator[Objection]


def _differs(how: str) -> Objection:
    return Objection(Hold.KEEP, f"It is not as its maker left it: {how}.")


def _used(how: str, unless_gone: str = "") -> Objection:
    return Objection(Hold.KEEP, f"It is in use: {how}.", unless_gone)


def _blocked(why: str, unless_gone: str = "") -> Objection:
    return Objection(Hold.REFUSE, why, unless_gone)


def _goes_with(api: Api, other_id: str) -> Objection:
    why = f"It belongs with {api.noun} {other_id}, which stays."
    return Objection(Hold.KEEP, why, other_id)


def _named(resource: Resource, *patterns: str) -> Objections:
    if not any(re.fullmatch(each, resource.name, re.S) for each in patterns):
        yield _differs("it has another name")


def _named_by_provider(
    resource: Resource, owner: Owner, form: str = names.NETWORK_FORM
) -> Objections:
    forms = (form.format(re.escape(n)) for n in owner.names.in_provider)
    return _named(resource, *forms)


def _on_server(server_id: str, owner: Owner) -> Objection:
    if server_id in owner.soft_deleted_ids:
        return _blocked(
            f"Nova keeps its server {server_id} as SOFT_DELETED. To end "
            f"that: `openstack server delete --force {server_id}`."
        )
    return _used(f"it is attached to {server_id or 'a host'}", server_id)


def _holder(port_id: str, seen: Lookup) -> tuple[str, str]:
    """Return the ID and title of what has to go for this port to go."""
    for balancer in seen.where(Api.BALANCERS, "vip_port_id", port_id):
        return balancer.id, balancer.title
    return port_id, f"port {port_id}"


def _server(server: cloud.Server, seen: Lookup, owner: Owner) -> Objections:
    # Nova would let an administrator through.
    if server.locked:
        yield _blocked("It is locked, and a repair never unlocks a server.")
    # Nobody asked for a leftover's deletion, so it may have a new use.
    if not owner.is_deleting:
        yield from _ports_of(server, seen, owner)
        yield from _volumes_of(server, seen, owner)
    if server.volume_ids:
        yield from _marked_volumes(server, seen)


def is_made_for(port: cloud.Port, server: Resource, of: names.Names) -> bool:
    """Say whether the provider made a port for this server of that cluster."""
    return (
        port.name.startswith(f"{server.name}-")
        and port.project_id == server.project_id
        and port.provider_cluster in of.in_provider
    )


def _ports_of(server: cloud.Server, seen: Lookup, owner: Owner) -> Objections:
    ports = seen.where(Api.PORTS, "device_id", server.id)
    if not ports:
        yield _differs("it has no port")
    for port in ports:
        if not is_made_for(port, server, owner.names):
            yield _differs(f"it has {port.title}")
        for address in seen.where(Api.FLOATING_IPS, "port_id", port.id):
            if address.provider_cluster not in owner.names.in_provider:
                yield _used(f"{address.title} leads to it")
        yield from _sharing_its_address(port, seen)
        yield from _serving_a_balancer(port, seen, owner)


def _volumes_of(
    server: cloud.Server, seen: Lookup, owner: Owner
) -> Objections:
    for volume in seen.where(Api.VOLUMES, "server_ids", server.id):
        if volume.described_for != server.name:
            yield _blocked(
                f"It has {volume.title} attached. If nothing needs that "
                f"there: `openstack server remove volume {server.id} "
                f"{volume.id}`."
            )
        elif volume.id not in server.kept_volume_ids:
            for each in _volume(volume, seen, owner):
                if each.unless_gone != server.id:
                    why = f"Its {volume.title}: {each.why}"
                    yield Objection(each.hold, why)


def _marked_volumes(server: cloud.Server, seen: Lookup) -> Objections:
    """Object where a volume that its owner wants to keep would be lost.

    It lasts only if Nova is told to keep it, and if it has a new name: the
    provider deletes a machine's volumes by their names.
    """
    for volume in seen.where(Api.VOLUMES, "server_ids", server.id):
        is_changed = any(_made_for_a_machine(volume))
        is_kept = volume.id in server.kept_volume_ids
        has_its_name = volume.machine or volume.name == f"{server.name}-root"
        if is_kept and has_its_name:
            yield _blocked(
                f"Its owner has told Nova to keep its {volume.title}, and "
                "that mark would go with the server. To keep the volume for "
                f"good: `openstack volume set --name kept {volume.id}`."
            )
        elif is_changed and not is_kept:
            yield _blocked(
                f"Nova would delete its {volume.title}, which is not as the "
                "provider makes one. To keep the volume: `openstack server "
                f"volume set --preserve-on-termination {server.id} "
                f"{volume.id}`. To delete both: `openstack server delete "
                f"{server.id}`."
            )


def _server_group(
    group: cloud.ServerGroup, seen: Lookup, owner: Owner
) -> Objections:
    for member in sorted(set(group.member_ids)):
        if not (owner.has_had(member) or member in owner.soft_deleted_ids):
            yield _used(f"server {member} is a member", member)


def _port(port: cloud.Port, seen: Lookup, owner: Owner) -> Objections:
    if port.is_router_interface:
        yield from _router_interface(port, seen, owner)
        return
    for trunk in seen.where(Api.TRUNKS, "subport_ids", port.id):
        yield _goes_with(Api.TRUNKS, trunk.id)
    # Outside Magnum, a machine and its ports may have any name.
    if owner.names.namespace == names.NAMESPACE and owner.names.stack:
        yield from _named(port, rf"{re.escape(owner.names.prefix)}.+-[^-]+")
        if port.provider_cluster not in owner.names.in_provider:
            yield _differs("it has another description")
    if port.device_owner.startswith("compute:") or not port.device_owner:
        if port.device_id and port.device_id not in owner.gone_server_ids:
            yield _on_server(port.device_id, owner)
    elif port.device_owner != "trunk:subport":
        yield _used(f"it belongs to {port.device_owner} {port.device_id}")
    for balancer in seen.where(Api.BALANCERS, "vip_port_id", port.id):
        yield _used(f"it is the address of {balancer.title}")
    for trunk in seen.where(Api.TRUNKS, "port_id", port.id):
        yield _used(f"it is the parent of {trunk.title}", trunk.id)
    for found in seen.where(Api.FLOATING_IPS, "port_id", port.id):
        if found.name not in owner.supplied:
            yield _used(f"{found.title} leads to it", found.id)
    yield from _sharing_its_address(port, seen)
    if not owner.is_deleting:
        yield from _serving_a_balancer(port, seen, owner)


def _serving_a_balancer(
    port: cloud.Port, seen: Lookup, owner: Owner
) -> Objections:
    for member in seen.where(Api.MEMBERS, "port_ids", port.id):
        if not _is_makers_member(member, owner):
            yield _used(f"it is a member of {member.balancer.title}")


def _is_makers_member(member: cloud.Member, owner: Owner) -> bool:
    """Say whether a member is in the cluster's unchanged load balancer."""
    balancer = member.balancer
    if any(_changed_parts(balancer, owner)):
        return False
    if not balancer.workload_cluster:
        return balancer.provider_cluster in owner.names.in_provider
    if owner.names.uuid:
        return balancer.workload_cluster == owner.names.uuid
    # The cloud controller names a member after its node.
    return member.name.startswith(owner.names.prefix)


def _sharing_its_address(port: cloud.Port, seen: Lookup) -> Objections:
    for address in port.addresses:
        for found in seen.where(Api.FLOATING_IPS, "forwards_to", address):
            if found.project_id == port.project_id:
                yield _used(f"{found.title} forwards to its address")
        for other in seen.where(Api.PORTS, "paired_addresses", address):
            if other.network_id == port.network_id and other.id != port.id:
                yield _used(f"{other.title} answers for its address", other.id)


def _trunk(trunk: cloud.Trunk, seen: Lookup, owner: Owner) -> Objections:
    for parent in seen.where(Api.PORTS, "id", trunk.port_id):
        if trunk.name != parent.name:
            yield _differs("it is not named after its parent port")
        if trunk.description not in ("", parent.description):
            yield _differs("it has another description")
    yield _goes_with(Api.PORTS, trunk.port_id)
    for subport in () if owner.is_deleting else trunk.subport_ids:
        yield _used(f"it carries subport {subport}", subport)


def is_services_address(address: Resource) -> bool:
    """Say whether a floating IP was made for a Service.

    An Ingress's does not count: the ingress controller describes a user's
    address like its own.
    """
    return address.description.startswith(_SERVICE_ADDRESS)


def _address(
    address: cloud.FloatingIP, seen: Lookup, owner: Owner
) -> Objections:
    if address.workload_cluster and not is_services_address(address):
        why = "An Ingress's address cannot be told from the user's own."
        yield Objection(Hold.KEEP, why)
    if address.forwards_to:
        yield _used("it has port forwardings")
    if address.port_id:
        holder, title = _holder(address.port_id, seen)
        # The cloud controller puts its addresses only on load balancers.
        is_moved = address.workload_cluster and holder == address.port_id
        yield _used(f"it leads to {title}", "" if is_moved else holder)


def _balancer(
    balancer: cloud.Balancer, seen: Lookup, owner: Owner
) -> Objections:
    # From 1.30, a Service of another cluster takes over its name and tags.
    marks = map(_WORKLOAD_NAME.match, (balancer.name, *balancer.tags))
    if any(mark and mark[1] != balancer.workload_cluster for mark in marks):
        yield _used("another cluster shares it")
    if balancer.is_going:
        return
    if not balancer.workload_cluster:
        yield from _named_by_provider(balancer, owner, names.API_BALANCER_FORM)
    # A living cluster's controller finds it by ID, so its user may rename it.
    elif not owner.is_deleting:
        yield from _named(balancer, f"{_WORKLOAD_NAME.pattern}.*")
    if balancer.busy:
        yield _blocked(
            f"Octavia does not delete one that is in {balancer.status}. Fix "
            "Octavia's worker, or set the status to ERROR."
        )
    if balancer.parts is None:
        # This raises with the failure, if there was one.
        seen.where(Api.BALANCER_PARTS, "id", "")
        raise Unread(Api.BALANCER_PARTS, None)
    yield from _changed_parts(balancer, owner)
    for member in balancer.members:
        for port in live_ports(member, owner):
            yield _used(f"{port.title} answers for its {member.title}")
        if member.is_routed and not (member.ports or _is_node(member, owner)):
            yield _used(f"its {member.title} may be outside the cloud")
    yield from _addresses_on(balancer, seen, owner)


def _addresses_on(
    balancer: cloud.Balancer, seen: Lookup, owner: Owner
) -> Objections:
    uuid = balancer.workload_cluster
    try:
        found = seen.where(Api.FLOATING_IPS, "port_id", balancer.vip_port_id)
    except Unread as unread:
        # A Service may have any address, so none would show another use.
        failure = unread.failure
        if uuid and failure and failure.problem is Problem.FORBIDDEN:
            return
        raise
    for address in found:
        is_own = address.workload_cluster == uuid and is_services_address(
            address
        )
        if is_own or not (uuid or address.name in owner.supplied):
            yield _used(f"{address.title} leads to it", address.id)


def _is_node(member: cloud.BalancerPart, owner: Owner) -> bool:
    if owner.names.stack:
        return owner.names.prefix in member.name
    return _NODE.match(member.name) is not None


def _changed_parts(balancer: cloud.Balancer, owner: Owner) -> Objections:
    for part in balancer.parts or ():
        if not _is_makers_part(part, balancer, owner):
            yield _differs(f"it has {part.title}")
        elif part.has_policies and not _is_ingress(balancer):
            yield _differs(f"its {part.title} has L7 policies")


def _is_ingress(balancer: cloud.Balancer) -> bool:
    return balancer.description.lower().startswith("kubernetes ingress ")


def _is_from_old_controller(balancer: cloud.Balancer) -> bool:
    """Say whether cloud controller 1.24 or older may have made a Service's.

    Those leave listeners, and some pools, without a name. Later releases
    name what they add, and rename nothing.
    """
    parts = balancer.parts or ()
    if any(_OLD_POOL.fullmatch(part.name) for part in parts):
        return True
    return not any(part.name for part in parts if part.role == "listener")


def _is_makers_part(
    part: cloud.BalancerPart, balancer: cloud.Balancer, owner: Owner
) -> bool:
    if part.role == "member":
        # Its address decides. A name can only show that somebody added it.
        is_own = any(p.device_id in owner.server_ids for p in part.ports)
        return is_own or not part.name or _is_node(part, owner)
    if not balancer.workload_cluster:
        pattern = rf"{re.escape(balancer.name)}-\d+"
    elif _is_ingress(balancer):
        pattern = (
            rf"kube_ingress_{balancer.workload_cluster}_.*|[0-9a-f]{{64}}"
        )
    elif not part.name:
        return _is_from_old_controller(balancer)
    elif part.role == "pool" and _OLD_POOL.fullmatch(part.name):
        return True
    else:
        pattern = (
            rf"{part.role}_\d+_kube_service_{balancer.workload_cluster}_.*"
        )
    return re.fullmatch(pattern, part.name) is not None


def live_ports(member: cloud.BalancerPart, owner: Owner) -> list[cloud.Port]:
    """Return the ports at a member's address that are not the cluster's."""
    return [
        port
        for port in member.ports
        if not owner.has_had(port.device_id)
        and (
            port.device_id
            or port.provider_cluster not in owner.names.in_provider
        )
    ]


def _router(router: cloud.Router, seen: Lookup, owner: Owner) -> Objections:
    yield from _named_by_provider(router, owner)
    if router.next_hops:
        yield _blocked(
            "It has static routes, which the provider does not add. If they "
            f"are not needed: `openstack router set --no-route {router.id}`."
        )
    for port in seen.where(Api.PORTS, "device_id", router.id):
        if port.device_owner not in _NEUTRONS_OWN:
            yield _blocked(
                f"It is also on network {port.network_id}. If that is not "
                f"needed: `openstack router remove port {router.id} "
                f"{port.id}`.",
                port.id,
            )
    for address in seen.where(Api.FLOATING_IPS, "router_id", router.id):
        yield _blocked(
            f"It carries {address.title}. Its owner must detach that, and "
            "delete its port forwardings.",
            address.port_id and _holder(address.port_id, seen)[0],
        )


def _router_interface(
    port: cloud.Port, seen: Lookup, owner: Owner
) -> Objections:
    yield _goes_with(Api.NETWORKS, port.network_id)
    if port.device_id not in owner.supplied:
        yield _goes_with(Api.ROUTERS, port.device_id)
        return
    subnets = seen.where(Api.SUBNETS, "network_id", port.network_id)
    for router in seen.where(Api.ROUTERS, "id", port.device_id):
        for hop in router.next_hops:
            if any(subnet.contains(hop) for subnet in subnets):
                yield _blocked(
                    f"The user's {router.title} has a route through {hop}. "
                    "Remove it with `openstack router remove route`."
                )


def holds_its_network(port: cloud.Port) -> bool:
    return port.device_owner not in _NEUTRONS_OWN


def is_octavias(port: cloud.Port) -> bool:
    return port.name.startswith(_OCTAVIAS_OWN)


def _used_by_ports(
    ports: Iterable[cloud.Port], seen: Lookup, owner: Owner
) -> Objections:
    # Octavia's ports do not say whose they are, so one stands for them all.
    octavias = False
    for port in filter(holds_its_network, ports):
        holder, title = _holder(port.id, seen)
        holders = {holder}
        if is_octavias(port):
            if octavias:
                continue
            there = seen.where(
                Api.BALANCERS, "vip_network_id", port.network_id
            )
            octavias = bool(there or owner.balancer_ids)
            holders = {b.id for b in there} | owner.balancer_ids or holders
        why = (
            f"It is in use by {port.title if holder == port.id else title}, "
            "which is not the cluster's alone. Its owner must "
            "delete or move that."
        )
        yield from (_blocked(why, each) for each in sorted(holders))


def _network(network: cloud.Network, seen: Lookup, owner: Owner) -> Objections:
    yield from _named_by_provider(network, owner)
    if network.shared:
        yield _differs("it is shared with other projects")
    for subnet in seen.where(Api.SUBNETS, "network_id", network.id):
        yield _blocked(
            f"It has {subnet.title}, which is not the cluster's. Its owner "
            "must delete that.",
            subnet.id,
        )
    ports = seen.where(Api.PORTS, "network_id", network.id)
    yield from _used_by_ports(ports, seen, owner)


def _subnet(subnet: cloud.Subnet, seen: Lookup, owner: Owner) -> Objections:
    yield from _named_by_provider(subnet, owner)
    if subnet.has_host_routes:
        yield _differs("it has host routes")
    yield _goes_with(Api.NETWORKS, subnet.network_id)


def _security_group(
    group: cloud.Network, seen: Lookup, owner: Owner
) -> Objections:
    if group.workload_cluster:
        yield from _named(group, r"lb-sg-.+|kube_ingress_.+")
    else:
        yield from _named_by_provider(group, owner, names.SECURITY_GROUP_FORM)
        if group.description != names.MANAGED_GROUP:
            yield _differs("it has another description")
    if group.shared:
        yield _differs("it is shared with other projects")
    for port in seen.where(Api.PORTS, "security_group_ids", group.id):
        yield _blocked(
            f"It is in use by {port.title}, which is not the cluster's alone. "
            "Its owner must take the group off that port.",
            port.id,
        )
    # Neutron would delete those rules with it, and say nothing.
    rules = seen.where(Api.SECURITY_GROUP_RULES, "remote_group_id", group.id)
    for other in sorted({rule.group_id for rule in rules} - {group.id}):
        yield _used(f"a rule of security group {other} refers to it", other)


def _volume(volume: cloud.Volume, seen: Lookup, owner: Owner) -> Objections:
    if "src_backup_id" in volume.metadata_keys:
        yield _differs("it was restored from a backup")
    if volume.claim_cluster:
        yield from _made_by_csi(volume, "pvc")
    else:
        yield from _made_for_a_machine(volume)
        if not volume.server_ids:
            yield from _may_be_a_copy(volume, seen)
    for server_id in volume.server_ids:
        yield _on_server(server_id, owner)
    if volume.is_tied:
        yield _used("it is in a volume group, or is being migrated")
    if volume.status in ("awaiting-transfer", "backing-up", "uploading"):
        yield _used(f"it is in state {volume.status}")
    elif not volume.server_ids:
        yield from _deletable(volume, "openstack volume set")
    for snapshot in seen.where(Api.SNAPSHOTS, "source_volume_id", volume.id):
        yield _blocked(
            f"It has {snapshot.title}, so Cinder would refuse. Its owner "
            "must delete that. Or, to keep both: `openstack volume set "
            f"--name kept {volume.id}`.",
            snapshot.id,
        )
    for clone in seen.where(Api.VOLUMES, "source_volume_id", volume.id):
        if not _is_image_cache_entry(clone, volume):
            yield _used(f"{clone.title} is a clone of it", clone.id)


def _is_image_cache_entry(clone: cloud.Volume, source: cloud.Volume) -> bool:
    """Say whether a clone is an entry of Cinder's image cache.

    Cinder clones an image's first volume into a project of its own.
    """
    is_named_so = _IMAGE_CACHE_ENTRY.fullmatch(clone.name) is not None
    return is_named_so and clone.project_id != source.project_id


def _made_by_csi(volume: cloud.Volume, prefix: str) -> Objections:
    yield from _named(volume, f"{prefix}-.+")
    if volume.description not in ("", _BY_CSI):
        yield _differs("it has another description")


def _made_for_a_machine(volume: cloud.Volume) -> Objections:
    if volume.machine is None:
        yield _differs("it has another name or description")
    if volume.source_volume_id or volume.source_snapshot_id:
        yield _differs("it is a copy of another volume")
    if keys := volume_metadata.by_owner(volume.metadata_keys):
        yield _differs(f"it has the metadata {text.names(keys)}")


def _may_be_a_copy(volume: cloud.Volume, seen: Lookup) -> Objections:
    # A restore copies the name and the description.
    for twin in seen.where(Api.VOLUMES, "name", volume.name):
        if twin.id != volume.id and twin.project_id == volume.project_id:
            yield _differs(f"{twin.title} has the same name, so one is a copy")
    for port in seen.where(Api.PORTS, "name", f"{volume.machine}-0"):
        if (
            port.created_at
            and volume.created_at
            and volume.created_at - port.created_at > _MADE_TOGETHER
        ):
            younger = _differs("it is much younger than its machine")
            yield dataclasses.replace(younger, shown_by=port.id)


def _deletable(volume: cloud.Volume, command: str) -> Objections:
    if volume.status not in _DELETABLE:
        yield _blocked(
            f"Cinder does not delete one that is in state {volume.status}. If "
            f"it stays so: `{command} --state error {volume.id}`."
        )


def _snapshot(
    snapshot: cloud.Volume, seen: Lookup, owner: Owner
) -> Objections:
    yield from _made_by_csi(snapshot, "snapshot")
    if snapshot.is_tied:
        yield _used("it is part of a group's snapshot")
    yield from _deletable(snapshot, "openstack volume snapshot set")
    for volume in seen.where(Api.VOLUMES, "source_snapshot_id", snapshot.id):
        yield _used(f"{volume.title} was made from it", volume.id)


def _credential(
    credential: cloud.Credential, seen: Lookup, owner: Owner
) -> Objections:
    cluster = names.cluster_of_credential(credential.name)
    if credential.description != names.credential_description(cluster):
        yield _differs("it has another description")


def _referred_to(resource: Resource, owner: Owner) -> Objections:
    """Object for each living record or object that names the resource."""
    if not isinstance(owner.referrers, Known):
        if _can_be_supplied(resource):
            yield _blocked(
                "Its use is unknown, as other clusters' records and objects "
                "cannot be read."
            )
        return
    words = [resource.id]
    if resource.api in _SUPPLIED_BY_USERS:
        words.append(resource.name)
    own_names = {owner.names.stack, owner.names.uuid} - {""}
    for word in words:
        for referrer in owner.referrers.value.get(word, ()):
            counts = referrer.project_id in (ANY_PROJECT, resource.project_id)
            if counts and referrer.cluster not in own_names:
                yield _used(f"{referrer.title} refers to it")


def _can_be_supplied(resource: Resource) -> bool:
    """Say whether a user could give a resource to another cluster now."""
    if isinstance(resource, cloud.FloatingIP) and not resource.port_id:
        return True
    return resource.api in _SUPPLIED_BY_USERS and not resource.workload_cluster


@dataclasses.dataclass(frozen=True)
class Shape:
    # Lower levels are deleted first.
    level: int
    objections: Callable[[Any, Lookup, Owner], Objections]


SHAPES = {
    Api.SERVERS: Shape(0, _server),
    Api.TRUNKS: Shape(0, _trunk),
    Api.FLOATING_IPS: Shape(0, _address),
    Api.SNAPSHOTS: Shape(0, _snapshot),
    Api.BALANCERS: Shape(1, _balancer),
    Api.VOLUMES: Shape(1, _volume),
    Api.PORTS: Shape(2, _port),
    # Level 3 is a router's interfaces.
    Api.ROUTERS: Shape(4, _router),
    Api.NETWORKS: Shape(5, _network),
    Api.SUBNETS: Shape(5, _subnet),
    Api.SECURITY_GROUPS: Shape(6, _security_group),
    Api.SERVER_GROUPS: Shape(6, _server_group),
    Api.CREDENTIALS: Shape(6, _credential),
}


def is_interface(resource: Resource) -> bool:
    return isinstance(resource, cloud.Port) and resource.is_router_interface


def level(resource: Resource) -> int:
    return 3 if is_interface(resource) else SHAPES[resource.api].level


def objections(
    resource: Resource, seen: Lookup, owner: Owner
) -> list[Objection]:
    """Return every objection to the deletion of a resource."""
    found = list(_referred_to(resource, owner))
    try:
        found += SHAPES[resource.api].objections(resource, seen, owner)
    except Unread as unread:
        why = f"Its use is unknown, as {unread.what} cannot be read."
        if unread.failure:
            why += f" {access.in_words(unread.failure)}"
        found.append(_blocked(why))
    return found
