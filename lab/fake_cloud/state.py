"""The cloud's resources, and what deleting one does to the others."""

from collections.abc import Callable
import contextlib
import ipaddress
from typing import Any
from typing import TypeVar

from lab.fake_cloud import records

FLAVOR = "m1.small"
#: A flavor for which Nova finds no valid host.
NO_HOST_FLAVOR = "m1.nohost"
IMAGE = "ubuntu-kubernetes"
NEXT_IMAGE = "ubuntu-kubernetes-next"
EXTERNAL_NETWORK = "public"
VOLUME_TYPE = "standard"
ROUTER_INTERFACE = "network:router_interface"
#: The tables of what a project can own and pay for.
PROJECT_TABLES = (
    "balancers",
    "floating_ips",
    "networks",
    "ports",
    "routers",
    "security_groups",
    "server_groups",
    "servers",
    "snapshots",
    "subnets",
    "trunks",
    "volumes",
)
#: The table of each resource that Neutron has a quota for, by its name there.
NEUTRON_QUOTAS = {
    "floatingip": "floating_ips",
    "network": "networks",
    "port": "ports",
    "router": "routers",
    "security_group": "security_groups",
    "subnet": "subnets",
    "trunk": "trunks",
}

_GO_WITH_NETWORK = ("network:dhcp", "network:distributed")
_DELETABLE_VOLUME = (
    "available",
    "error",
    "error_restoring",
    "error_extending",
    "error_managing",
)

_R = TypeVar("_R", bound=records.Record)


class Refusal(Exception):
    """An error answer from a service."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def add(table: dict[str, _R], record: _R) -> _R:
    table[record.id] = record
    return record


def where(table: dict[str, _R], **fields: Any) -> list[_R]:
    """Return matching records. Safe while other threads change the table."""
    found = list(table.values())
    for name, value in fields.items():
        found = [each for each in found if getattr(each, name) == value]
    return found


class State:
    """Tables of records by ID.

    In each ``add_*``, ``project`` is a project ID and defaults to
    :attr:`project`; other keywords are fields of the record.
    """

    def __init__(self, project: str) -> None:
        self.project = project
        self.servers: dict[str, records.Server] = {}
        self.deleted_servers: dict[str, records.Server] = {}
        self.server_groups: dict[str, records.ServerGroup] = {}
        self.flavors: dict[str, records.Flavor] = {}
        #: The user and the name of each.
        self.key_pairs: set[tuple[str, str]] = set()
        self.images: dict[str, records.Image] = {}
        self.volumes: dict[str, records.Volume] = {}
        self.snapshots: dict[str, records.Snapshot] = {}
        self.routers: dict[str, records.Router] = {}
        self.networks: dict[str, records.Network] = {}
        self.subnets: dict[str, records.Subnet] = {}
        self.security_groups: dict[str, records.SecurityGroup] = {}
        self.ports: dict[str, records.Port] = {}
        self.trunks: dict[str, records.Trunk] = {}
        self.floating_ips: dict[str, records.FloatingIP] = {}
        self.balancers: dict[str, records.Balancer] = {}
        self.balancer_parts: dict[str, records.BalancerPart] = {}
        #: A network's or security group's ID, and a project that may use it.
        self.shares: set[tuple[str, str]] = set()
        #: By project: the most servers that Nova allows it.
        self.server_quotas: dict[str, int] = {}
        #: By project, and then by a key of :data:`NEUTRON_QUOTAS`.
        self.network_quotas: dict[str, dict[str, int]] = {}
        #: Projects whose new servers find no host.
        self.without_hosts: set[str] = set()
        #: Projects whose new volumes stay in ``creating``.
        self.without_storage: set[str] = set()
        #: The IDs of hanging servers that Nova has agreed to delete.
        self._accepted: set[str] = set()
        self._refusals: dict[str, tuple[int, str]] = {}
        #: The IDs of the servers in each cell that is down.
        self.down_cells: list[frozenset[str]] = []
        #: Nova's reclaim_instance_interval: deleted servers linger, hidden.
        self.soft_delete = False
        #: Whether Neutron has the trunk extension.
        self.has_trunks = True
        #: Where new floating IPs come from.
        self.public_range = "203.0.113.0/24"
        #: The most items in one page of any list.
        self.page_size = 1000

        self.add_flavor(FLAVOR)
        self.add_flavor("m1.large")
        self.add_flavor(NO_HOST_FLAVOR)
        for name in (IMAGE, NEXT_IMAGE):
            add(self.images, records.Image(name=name))
        self.add_network(EXTERNAL_NETWORK, "admin", external=True)

    def add_flavor(self, name: str) -> records.Flavor:
        return add(self.flavors, records.Flavor(name=name))

    def add_server(
        self, name: str, project: str | None = None, **fields: Any
    ) -> records.Server:
        return self._add(self.servers, records.Server, name, project, fields)

    def add_server_group(
        self, name: str, project: str | None = None, **fields: Any
    ) -> records.ServerGroup:
        """Add a group, by default as the project's member made it."""
        fields.setdefault("user_id", f"{project or self.project}-member")
        return self._add(
            self.server_groups, records.ServerGroup, name, project, fields
        )

    def add_volume(
        self, name: str, project: str | None = None, **fields: Any
    ) -> records.Volume:
        return self._add(self.volumes, records.Volume, name, project, fields)

    def add_snapshot(
        self, name: str, project: str | None = None, **fields: Any
    ) -> records.Snapshot:
        return self._add(
            self.snapshots, records.Snapshot, name, project, fields
        )

    def add_router(
        self, name: str, project: str | None = None, **fields: Any
    ) -> records.Router:
        return self._add(self.routers, records.Router, name, project, fields)

    def add_router_interface(
        self, router: records.Router, subnet: records.Subnet
    ) -> records.Port:
        if any(port.is_on(subnet.id) for port in self.interfaces(router)):
            raise Refusal(
                400,
                "Bad router request: Router already has a port on subnet "
                f"{subnet.id}.",
            )
        gateway = str(ipaddress.ip_network(subnet.cidr)[1])
        return self.add_port(
            "",
            router.project_id,
            network_id=subnet.network_id,
            device_id=router.id,
            device_owner=ROUTER_INTERFACE,
            fixed_ips=[{"subnet_id": subnet.id, "ip_address": gateway}],
        )

    def interfaces(self, router: records.Router) -> list[records.Port]:
        return where(
            self.ports, device_id=router.id, device_owner=ROUTER_INTERFACE
        )

    def add_network(
        self, name: str, project: str | None = None, **fields: Any
    ) -> records.Network:
        return self._add(self.networks, records.Network, name, project, fields)

    def add_subnet(
        self, name: str, project: str | None = None, **fields: Any
    ) -> records.Subnet:
        return self._add(self.subnets, records.Subnet, name, project, fields)

    def add_security_group(
        self, name: str, project: str | None = None, **fields: Any
    ) -> records.SecurityGroup:
        return self._add(
            self.security_groups, records.SecurityGroup, name, project, fields
        )

    def add_port(
        self, name: str, project: str | None = None, **fields: Any
    ) -> records.Port:
        """Add a port, by default with an address on its network."""
        if not fields.get("fixed_ips"):
            subnets = where(self.subnets, network_id=fields.get("network_id"))
            fields["fixed_ips"] = [self.free_address(s) for s in subnets[:1]]
        return self._add(self.ports, records.Port, name, project, fields)

    def free_address(self, subnet: records.Subnet) -> dict[str, str]:
        taken = {
            ip["ip_address"]
            for port in where(self.ports, network_id=subnet.network_id)
            for ip in port.fixed_ips
        }
        # The first address is the gateway's.
        address = ipaddress.ip_network(subnet.cidr)[2]
        while str(address) in taken:
            address += 1
        return {"subnet_id": subnet.id, "ip_address": str(address)}

    def add_trunk(
        self, name: str, project: str | None = None, **fields: Any
    ) -> records.Trunk:
        return self._add(self.trunks, records.Trunk, name, project, fields)

    def add_floating_ip(
        self, project: str | None = None, **fields: Any
    ) -> records.FloatingIP:
        return self._add(
            self.floating_ips, records.FloatingIP, "", project, fields
        )

    def add_balancer(
        self, name: str, project: str | None = None, **fields: Any
    ) -> records.Balancer:
        """Add a load balancer, with the port of its virtual address.

        Octavia leaves a ``vip_port_id`` that it is given as it is.
        """
        balancer = self._add(
            self.balancers, records.Balancer, name, project, fields
        )
        if given := self.ports.get(balancer.vip_port_id):
            balancer.vip_network_id = given.network_id
            return balancer
        balancer.vip_port_id = self.add_port(
            f"octavia-lb-{balancer.id}",
            project,
            network_id=balancer.vip_network_id,
            device_id=f"lb-{balancer.id}",
            device_owner="Octavia",
        ).id
        return balancer

    def add_balancer_part(
        self, balancer: records.Balancer, kind: str, name: str, **settings: Any
    ) -> records.BalancerPart:
        """Add a listener, a pool, or a member with its ``pool_id``."""
        part = records.BalancerPart(
            name=name,
            project_id=balancer.project_id,
            kind=kind,
            balancer_id=balancer.id,
            settings=settings,
        )
        return add(self.balancer_parts, part)

    def add_helper_port(
        self, balancer: records.Balancer, network: records.Network, ovn: bool
    ) -> records.Port:
        """Plug an amphora, or OVN's health checks, into a members' network."""
        (subnet,) = where(self.subnets, network_id=network.id)
        name, amphora = f"ovn-lb-hm-{subnet.id}", records.new_id()
        port = self.add_port(
            name if ovn else f"octavia-lb-member-{amphora}",
            balancer.project_id if ovn else "service",
            network_id=network.id,
            device_id=name if ovn else records.new_id(),
            device_owner="ovn-lb-hm:distributed" if ovn else "compute:nova",
        )
        balancer.helper_port_ids.append(port.id)
        return port

    def restore_backup(self, volume: records.Volume) -> records.Volume:
        """Add the volume that a restore of this one's backup makes."""
        return self.add_volume(
            volume.name,
            volume.project_id,
            description=volume.description,
            metadata=volume.metadata | {"src_backup_id": records.new_id()},
        )

    def ensure_default_group(self, project: str) -> None:
        if not where(self.security_groups, project_id=project, name="default"):
            text = "Default security group"
            self.add_security_group("default", project, description=text)

    def routers_by_network(self) -> dict[str, str]:
        interfaces = where(self.ports, device_owner=ROUTER_INTERFACE)
        return {port.network_id: port.device_id for port in interfaces[::-1]}

    def router_of(
        self, address: records.FloatingIP, routers: dict[str, str]
    ) -> str | None:
        """Return the ID of the router that carries a floating IP."""
        found = (routers.get(p.network_id) for p in self._targets(address))
        return next(filter(None, found), None)

    def _targets(self, address: records.FloatingIP) -> list[records.Port]:
        forwarded = (f["internal_port_id"] for f in address.port_forwardings)
        found = map(self.ports.get, (address.port_id or "", *forwarded))
        return list(filter(None, found))

    def network_usage(self, project: str, resource: str) -> tuple[int, int]:
        """Return how many a project has, and its limit; -1 means none."""
        table = getattr(self, NEUTRON_QUOTAS[resource])
        limit = self.network_quotas.get(project, {}).get(resource, -1)
        return len(where(table, project_id=project)), limit

    def check_network_quota(self, project: str, resource: str) -> None:
        used, limit = self.network_usage(project, resource)
        if 0 <= limit <= used:
            raise Refusal(
                409, f"Quota exceeded for resources: ['{resource}']."
            )

    def down_cell(self, *servers: records.Server) -> Callable[[], None]:
        """Cut Nova off from these servers. Return what brings them back."""
        cell = frozenset(server.id for server in servers)
        self.down_cells.append(cell)
        return lambda: self.down_cells.remove(cell)

    def in_down_cell(self, server: records.Server) -> bool:
        return any(server.id in cell for cell in list(self.down_cells))

    def refuse_deleting(
        self, record: records.Record, status: int, message: str
    ) -> Callable[[], object]:
        """Refuse to delete one server, port or load balancer, to anybody.

        Returns what ends the refusal.
        """
        self._refusals[record.id] = (status, message)
        return lambda: self._refusals.pop(record.id, None)

    def delete_server(
        self, server: records.Server, admin: bool = True, force: bool = False
    ) -> None:
        """Delete as Nova would. Its ports stay, unbound."""
        if server.locked and not admin:
            raise Refusal(409, f"Instance {server.id} is locked")
        if server.refuse_delete:
            raise Refusal(
                409,
                f"Cannot 'delete' instance {server.id} while it is in "
                "task_state migrating",
            )
        self._check_refusal(server)
        if server.hangs:
            server.task_state = "deleting"
            self._accepted.add(server.id)
            return
        self._accepted.discard(server.id)
        server.task_state = None
        if self.soft_delete and not force:
            server.status = "SOFT_DELETED"
            return
        server.status = "DELETED"
        self.servers.pop(server.id, None)
        add(self.deleted_servers, server)
        for port in where(self.ports, device_id=server.id):
            port.device_id = port.device_owner = ""
        for volume in where(self.volumes, server_id=server.id):
            volume.server_id = None
            # Nova only logs it when Cinder refuses.
            if volume.delete_on_termination:
                with contextlib.suppress(Refusal):
                    self.delete_volume(volume)

    def delete_volume(
        self, volume: records.Volume, cascade: bool = False
    ) -> None:
        snapshots = where(self.snapshots, volume_id=volume.id)
        if (
            volume.server_id
            or volume.group_id
            or volume.status not in _DELETABLE_VOLUME
            or (snapshots and not cascade)
        ):
            raise Refusal(
                400,
                "Invalid volume: Volume status must be "
                f"{' or '.join(_DELETABLE_VOLUME)} and must not be migrating, "
                "attached, belong to a group, have snapshots, awaiting a "
                "transfer, or be disassociated from snapshots after volume "
                "transfer.",
            )
        for snapshot in snapshots:
            self.snapshots.pop(snapshot.id, None)
        self.volumes.pop(volume.id, None)

    def fail_new_volumes(self, project: str) -> None:
        """Reset volumes from ``creating`` to ``error``, as an operator can."""
        for one in where(self.volumes, project_id=project, status="creating"):
            one.status = "error"

    def delete_snapshot(self, snapshot: records.Snapshot) -> None:
        is_ready = snapshot.status in ("available", "error")
        if snapshot.group_snapshot_id or not is_ready:
            raise Refusal(
                400,
                "Invalid snapshot: Snapshot status must be available or error "
                "and must not be part of a group.",
            )
        self.snapshots.pop(snapshot.id, None)

    def remove_router_interface(
        self, router: records.Router, subnet_id: str
    ) -> records.Port:
        """Take a subnet off a router, and return the port that went."""
        ports = [p for p in self.interfaces(router) if p.is_on(subnet_id)]
        if not ports:
            raise Refusal(
                404,
                f"Router {router.id} has no interface on subnet {subnet_id}",
            )
        cidr = ipaddress.ip_network(self.subnets[subnet_id].cidr)
        if any(
            ipaddress.ip_address(r["nexthop"]) in cidr for r in router.routes
        ):
            raise Refusal(
                409,
                f"Router interface for subnet {subnet_id} on router "
                f"{router.id} cannot be deleted, as it is required by one or "
                "more routes.",
            )
        for address in where(self.floating_ips):
            if any(port.is_on(subnet_id) for port in self._targets(address)):
                raise Refusal(
                    409,
                    f"Router interface for subnet {subnet_id} on router "
                    f"{router.id} cannot be deleted, as it is required by one "
                    "or more floating IPs.",
                )
        return self.ports.pop(ports[0].id)

    def delete_router(self, router: records.Router) -> None:
        if ports := ", ".join(port.id for port in self.interfaces(router)):
            raise Refusal(
                409, f"Router {router.id} has ports still attached: {ports}"
            )
        self.routers.pop(router.id, None)

    def delete_subnet(self, subnet: records.Subnet) -> None:
        if any(port.is_on(subnet.id) for port in where(self.ports)):
            raise Refusal(
                409,
                f"Unable to complete operation on subnet {subnet.id}: One or "
                "more ports have an IP allocation from this subnet.",
            )
        self.subnets.pop(subnet.id, None)

    def delete_port(self, port: records.Port, admin: bool = True) -> None:
        self._check_refusal(port)
        if port.device_id in self.servers and not admin:
            raise Refusal(403, "rule:delete_port is disallowed by policy")
        for trunk in where(self.trunks):
            if any(sub["port_id"] == port.id for sub in trunk.sub_ports):
                raise Refusal(
                    409,
                    f"Port {port.id} is currently a subport for trunk "
                    f"{trunk.id}.",
                )
        if port.device_owner == ROUTER_INTERFACE and (
            port.device_id in self.routers
        ):
            raise Refusal(
                409,
                f"Port {port.id} cannot be deleted directly via the port API: "
                f"has device owner {ROUTER_INTERFACE}.",
            )
        for trunk in where(self.trunks, port_id=port.id):
            raise Refusal(
                409,
                f"Port {port.id} is currently a parent port for trunk "
                f"{trunk.id}.",
            )
        self.ports.pop(port.id, None)
        for address in where(self.floating_ips):
            if address.port_id == port.id:
                address.port_id = None
            address.port_forwardings = [
                each
                for each in address.port_forwardings
                if each["internal_port_id"] != port.id
            ]

    def delete_network(self, network: records.Network) -> None:
        ports = where(self.ports, network_id=network.id)
        if any(port.device_owner not in _GO_WITH_NETWORK for port in ports):
            raise Refusal(
                409,
                f"Unable to complete operation on network {network.id}. "
                "There are one or more ports still in use on the network.",
            )
        self.networks.pop(network.id, None)
        for port in ports:
            self.ports.pop(port.id, None)
        for subnet in where(self.subnets, network_id=network.id):
            self.subnets.pop(subnet.id, None)

    def delete_security_group(self, group: records.SecurityGroup) -> None:
        if any(group.id in port.security_groups for port in where(self.ports)):
            raise Refusal(409, f"Security Group {group.id} in use.")
        self.security_groups.pop(group.id, None)
        for other in where(self.security_groups):
            other.security_group_rules = [
                rule
                for rule in other.security_group_rules
                if rule.get("remote_group_id") != group.id
            ]

    def delete_balancer(self, balancer: records.Balancer) -> None:
        """Begin to delete it; :meth:`finish_deleting` does the rest."""
        self._check_refusal(balancer)
        status = balancer.provisioning_status
        if status.startswith("PENDING_"):
            raise Refusal(
                409,
                f"Invalid state {status} of loadbalancer resource "
                f"{balancer.id}",
            )
        balancer.provisioning_status = "PENDING_DELETE"

    def finish_deleting(self, balancer: records.Balancer) -> bool:
        if balancer.provisioning_status != "PENDING_DELETE" or balancer.stuck:
            return False
        self.balancers.pop(balancer.id, None)
        for part in where(self.balancer_parts, balancer_id=balancer.id):
            self.balancer_parts.pop(part.id, None)
        for port_id in balancer.helper_port_ids:
            self.ports.pop(port_id, None)
        port = self.ports.get(balancer.vip_port_id)
        if port and port.device_owner == "Octavia":
            self.delete_port(port)
        return True

    def advance(self) -> int:
        """Finish what is asynchronous, and return how much that was."""
        servers = [
            server
            for server in where(self.servers, hangs=False)
            if server.id in self._accepted
        ]
        for server in servers:
            self.delete_server(server)
        balancers = sum(map(self.finish_deleting, where(self.balancers)))
        return len(servers) + balancers

    def _check_refusal(self, record: records.Record) -> None:
        if refusal := self._refusals.get(record.id):
            raise Refusal(*refusal)

    def _add(
        self,
        table: dict[str, _R],
        kind: type[_R],
        name: str,
        project: str | None,
        fields: dict[str, Any],
    ) -> _R:
        owner = project or self.project
        return add(table, kind(name=name, project_id=owner, **fields))
