"""What a cluster's cloud controller and Cinder's CSI driver make."""

from collections.abc import Mapping
from collections.abc import Sequence
import uuid

from lab.real_cloud import infrastructure
from lab.real_cloud.account import Json

CLUSTER_KEY = "cinder.csi.openstack.org/cluster"
_FIRST_NODE_PORT = 30080


class Addons:
    """Each method waits until what it made is ready, and returns it.

    :param cluster_uuid: Magnum's, which both programs take as the cluster's
        name.
    """

    def __init__(
        self, cluster: infrastructure.Infrastructure, cluster_uuid: str
    ) -> None:
        self._cluster = cluster
        self._owner = cluster.owner
        self._uuid = cluster_uuid

    def add_service(
        self,
        service: str = "default/web",
        ports: Sequence[int] = (80,),
        *,
        internal: bool = False,
        nodes: Mapping[str, str] | None = None,
        vip: Mapping[str, str] | None = None,
    ) -> Json:
        """Make a Service's load balancer and, unless internal, its address.

        :param nodes: addresses by name. By default, the cluster's workers.
        :param vip: a ``vip_subnet_id`` or ``vip_port_id``, as a Service's
            annotations can give.
        """
        name = f"kube_service_{self._uuid}_{service.replace('/', '_')}"
        subnet_id = self._cluster.subnet()["id"]
        members = [
            {"name": node, "address": address, "subnet_id": subnet_id}
            for node, address in (
                self._workers() if nodes is None else nodes
            ).items()
        ]
        made = self._owner.octavia.create(
            "loadbalancers",
            "loadbalancer",
            name=name,
            description=self._purpose(service),
            provider="amphorav2",
            tags=[name],
            **vip or {"vip_subnet_id": subnet_id},
            listeners=[
                _listener(name, index, port, members)
                for index, port in enumerate(ports)
            ],
        )
        path = f"loadbalancers/{made['id']}"
        balancer = self._owner.octavia.wait_for(path, "ACTIVE")
        if not internal:
            self.add_address(service, balancer["vip_port_id"])
        return balancer

    def add_address(
        self, service: str = "default/web", port_id: str | None = None
    ) -> Json:
        """Make a Service's floating IP. Without a port, it is a kept one."""
        return self._owner.neutron.create(
            "floatingips",
            "floatingip",
            description=f"Floating IP for {self._purpose(service)}",
            floating_network_id=infrastructure.external_id(self._owner),
            port_id=port_id,
        )

    def add_service_group(self, service: str = "default/web") -> Json:
        """Make the security group that ``manage-security-groups`` adds.

        It has no rule of its own yet, and is on no port.
        """
        return self._owner.neutron.create(
            "security-groups",
            "security_group",
            name=f"lb-sg-{uuid.uuid4()}-{service.replace('/', '-')}",
            description=f"Security Group for {service} Service LoadBalancer "
            f"in cluster {self._uuid}",
        )

    def add_claim(
        self, claim: str = "default/data", server_id: str | None = None
    ) -> Json:
        """Make a persistent claim's volume, and attach it to any server."""
        name = f"pvc-{uuid.uuid4()}"
        namespace, _, claim_name = claim.partition("/")
        cinder = self._owner.cinder
        made = cinder.create(
            "volumes",
            "volume",
            name=name,
            description="Created by OpenStack Cinder CSI driver",
            size=1,
            metadata={
                CLUSTER_KEY: self._uuid,
                "csi.storage.k8s.io/pv/name": name,
                "csi.storage.k8s.io/pvc/name": claim_name,
                "csi.storage.k8s.io/pvc/namespace": namespace,
            },
        )
        path = f"volumes/{made['id']}"
        volume = cinder.wait_for(path, "available")
        if not server_id:
            return volume
        self._owner.nova.create(
            f"servers/{server_id}/os-volume_attachments",
            "volumeAttachment",
            volumeId=made["id"],
        )
        return cinder.wait_for(path, "in-use")

    def add_snapshot(self, volume_id: str) -> Json:
        made = self._owner.cinder.create(
            "snapshots",
            "snapshot",
            volume_id=volume_id,
            name=f"snapshot-{uuid.uuid4()}",
            description="Created by OpenStack Cinder CSI driver",
            metadata={CLUSTER_KEY: self._uuid},
        )
        path = f"snapshots/{made['id']}"
        return self._owner.cinder.wait_for(path, "available")

    def _purpose(self, service: str) -> str:
        return (
            f"Kubernetes external service {service} from cluster {self._uuid}"
        )

    def _workers(self) -> dict[str, str]:
        group = self._cluster.security_group("worker")["id"]
        ports = self._owner.neutron.list("ports", security_groups=group)
        return {
            port["name"].removesuffix("-0"): port["fixed_ips"][0]["ip_address"]
            for port in ports
            if port["device_id"]
        }


def _listener(name: str, index: int, port: int, members: list[Json]) -> Json:
    node_port = {"protocol_port": _FIRST_NODE_PORT + index}
    return {
        "name": f"listener_{index}_{name}",
        "protocol": "TCP",
        "protocol_port": port,
        "connection_limit": -1,
        "tags": [name],
        "timeout_client_data": 50000,
        "timeout_member_connect": 5000,
        "timeout_member_data": 50000,
        "timeout_tcp_inspect": 0,
        "default_pool": {
            "name": f"pool_{index}_{name}",
            "protocol": "TCP",
            "lb_algorithm": "ROUND_ROBIN",
            "members": [member | node_port for member in members],
            "healthmonitor": {
                "name": f"monitor_{index}_{name}",
                "type": "TCP",
                "delay": 5,
                "timeout": 3,
                "max_retries": 1,
                "max_retries_down": 3,
            },
        },
    }
