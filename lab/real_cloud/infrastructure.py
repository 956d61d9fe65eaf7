"""What the OpenStack provider makes for a cluster, apart from its machines."""

from collections.abc import Iterator
import contextlib

from lab.fake_cloud import state
from lab.kube import kinds
from lab.real_cloud import security_rules
from lab.real_cloud.account import Account
from lab.real_cloud.account import Api
from lab.real_cloud.account import Json
from lab.real_cloud.account import Refused

API_PORT = 6443
CIDR = "10.0.0.0/24"
CREATED_BY = "Created by cluster-api-provider-openstack cluster"


class NotDeleted(Exception):
    """A service refused to delete ``what``, such as ``router``."""

    def __init__(self, what: str, resource: Json, refusal: Refused) -> None:
        super().__init__(f"{what} {resource['id']}: {refusal}")
        self.what, self.resource, self.refusal = what, resource, refusal


class Infrastructure:
    """Like the provider, it finds things by name. Every read is fresh.

    :param stack: the Cluster's name, which is Magnum's ``stack_id``.
    """

    def __init__(self, owner: Account, stack: str) -> None:
        self.owner = owner
        self.stack = stack
        self._neutron, self._octavia = owner.neutron, owner.octavia
        self._cluster = f"{kinds.NAMESPACE}-{stack}"
        self._name = f"k8s-clusterapi-cluster-{self._cluster}"
        self._pool_name = f"{self._name}-kubeapi-{API_PORT}"
        self._description = f"{CREATED_BY} {self._cluster}"

    def network(self) -> Json | None:
        return find(self._neutron, "networks", self._name)

    def subnet(self) -> Json | None:
        return find(self._neutron, "subnets", self._name)

    def router(self) -> Json | None:
        return find(self._neutron, "routers", self._name)

    def security_group(self, role: str) -> Json | None:
        """:param role: ``controlplane`` or ``worker``."""
        return find(self._neutron, "security-groups", self._group_name(role))

    def balancer(self) -> Json | None:
        return find(self._octavia, "loadbalancers", f"{self._name}-kubeapi")

    def floating_ip(self) -> Json | None:
        if not (balancer := self.balancer()):
            return None
        port = balancer["vip_port_id"]
        return next(
            iter(self._neutron.list("floatingips", port_id=port)), None
        )

    def create(self, cidr: str = CIDR, balancer: bool = True) -> None:
        """Make it all, and wait until it is ready."""
        subnet = self.create_network(cidr)
        self._create_security_groups(cidr)
        if balancer:
            self._create_balancer(subnet)

    def add_member(self, machine: str, address: str) -> None:
        """Put a control-plane machine behind the API's load balancer."""
        if pool := find(self._octavia, "pools", self._pool_name):
            self.add_part(
                self.balancer(),
                f"pools/{pool['id']}/members",
                "member",
                name=f"{self._pool_name}-{machine}",
                address=address,
                protocol_port=API_PORT,
            )

    def remove_member(self, machine: str) -> bool:
        """Take a step, and return whether the member has gone."""
        if not (pool := find(self._octavia, "pools", self._pool_name)):
            return True
        members = f"pools/{pool['id']}/members"
        member = find(self._octavia, members, f"{self._pool_name}-{machine}")
        if member and self.balancer()["provisioning_status"] == "ACTIVE":
            self._octavia.delete(f"{members}/{member['id']}")
        return member is None

    def delete(self) -> bool:
        """Take the next steps, and return whether all has gone."""
        if balancer := self.balancer():
            self._delete_balancer(balancer)
            return False
        if router := self.router():
            self._delete_router(router)
        if network := self.network():
            with deleting("network", network):
                self._neutron.delete(f"networks/{network['id']}")
        for group in map(self.security_group, security_rules.ROLES):
            if group:
                with deleting("security group", group):
                    self._neutron.delete(f"security-groups/{group['id']}")
        return True

    def _group_name(self, role: str) -> str:
        return f"k8s-cluster-{self._cluster}-secgroup-{role}"

    def create_network(self, cidr: str = CIDR) -> Json:
        """Make it with its router and its subnet, and return the subnet."""
        create = self._neutron.create
        network = create("networks", "network", name=self._name)
        subnet = create(
            "subnets",
            "subnet",
            name=self._name,
            description=self._description,
            network_id=network["id"],
            cidr=cidr,
            ip_version=4,
            dns_nameservers=["192.0.2.53"],
        )
        router = create(
            "routers",
            "router",
            name=self._name,
            description=self._description,
            external_gateway_info={"network_id": external_id(self.owner)},
        )
        self._neutron.request(
            "PUT",
            f"routers/{router['id']}/add_router_interface",
            {"subnet_id": subnet["id"]},
        )
        return subnet

    def _create_security_groups(self, cidr: str) -> None:
        groups = {
            role: self._neutron.create(
                "security-groups",
                "security_group",
                name=self._group_name(role),
                description="Cluster API managed group",
            )
            for role in security_rules.ROLES
        }
        ids = [group["id"] for group in groups.values()]
        for role, group in groups.items():
            rules = [
                rule | {"security_group_id": group["id"]}
                for rule in security_rules.of(role, ids, cidr)
            ]
            self._neutron.request(
                "POST", "security-group-rules", {"security_group_rules": rules}
            )

    def _create_balancer(self, subnet: Json) -> None:
        made = self._octavia.create(
            "loadbalancers",
            "loadbalancer",
            name=f"{self._name}-kubeapi",
            description=self._description,
            vip_subnet_id=subnet["id"],
        )
        path = f"loadbalancers/{made['id']}"
        balancer = self._octavia.wait_for(path, "ACTIVE")
        address = self._neutron.create(
            "floatingips",
            "floatingip",
            description=self._description,
            floating_network_id=external_id(self.owner),
        )
        self._neutron.update(
            f"floatingips/{address['id']}",
            "floatingip",
            port_id=balancer["vip_port_id"],
        )
        listener = self.add_part(
            balancer,
            "listeners",
            "listener",
            loadbalancer_id=balancer["id"],
            protocol="TCP",
            protocol_port=API_PORT,
        )
        pool = self.add_part(
            balancer,
            "pools",
            "pool",
            listener_id=listener["id"],
            protocol="TCP",
            lb_algorithm="ROUND_ROBIN",
        )
        self.add_part(
            balancer,
            "healthmonitors",
            "healthmonitor",
            pool_id=pool["id"],
            type="TCP",
            delay=10,
            timeout=5,
            max_retries=5,
            max_retries_down=3,
        )

    def add_part(
        self, balancer: Json, path: str, kind: str, **fields: object
    ) -> Json:
        """Add a listener or the like, and wait until Octavia is done."""
        fields.setdefault("name", self._pool_name)
        part = self._octavia.create(path, kind, **fields)
        self._octavia.wait_for(f"loadbalancers/{balancer['id']}", "ACTIVE")
        return part

    def _delete_balancer(self, balancer: Json) -> None:
        if balancer["provisioning_status"] == "PENDING_DELETE":
            return
        with deleting("load balancer", balancer):
            if address := self.floating_ip():
                self._neutron.delete(f"floatingips/{address['id']}")
            path = f"loadbalancers/{balancer['id']}"
            self._octavia.delete(path, cascade="true")

    def _delete_router(self, router: Json) -> None:
        path = f"routers/{router['id']}"
        with deleting("router", router):
            subnet = self.subnet()
            if subnet and self._neutron.list(
                "ports",
                device_id=router["id"],
                network_id=subnet["network_id"],
            ):
                self._neutron.request(
                    "PUT",
                    f"{path}/remove_router_interface",
                    {"subnet_id": subnet["id"]},
                )
            self._neutron.delete(path)


def find(api: Api, path: str, name: str) -> Json | None:
    return next(iter(api.list(path, name=name)), None)


def external_id(owner: Account) -> str:
    return find(owner.neutron, "networks", state.EXTERNAL_NETWORK)["id"]


@contextlib.contextmanager
def deleting(what: str, resource: Json) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        raise NotDeleted(what, resource, refusal) from None
