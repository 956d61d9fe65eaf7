"""The rules that the provider gives a cluster's two security groups.

They are those for upstream's ClusterClass, which allows all traffic inside
the cluster and opens the node ports. Neutron's own egress rules stay.
"""

from lab.real_cloud.account import Json

ROLES = ("controlplane", "worker")


def of(role: str, group_ids: list[str], cidr: str) -> list[Json]:
    rules = [
        _ingress("In-cluster Ingress", remote_group_id=group)
        for group in group_ids
    ]
    rules += _node_ports("", remote_ip_prefix="0.0.0.0/0")
    if role == "controlplane":
        ports = {"port_range_min": 6443, "port_range_max": 6443}
        return [*rules, _ingress("Kubernetes API", protocol="tcp", **ports)]
    rules += _node_ports("Node Port Services", remote_ip_prefix=cidr)
    for group in group_ids:
        rules += _node_ports("Node Port Services", remote_group_id=group)
    return rules


def _ingress(description: str, **fields: object) -> Json:
    return {
        "description": description,
        "direction": "ingress",
        "ethertype": "IPv4",
        **fields,
    }


def _node_ports(description: str, **remote: str) -> list[Json]:
    ports = {"port_range_min": 30000, "port_range_max": 32767}
    return [
        _ingress(description, protocol=protocol, **ports, **remote)
        for protocol in ("tcp", "udp")
    ]
