"""What the cloud holds, and things that only look like a cluster's."""

import dataclasses
import datetime

from lab.fake_cloud import records
from lab.fake_cloud import state
from lab.fake_controllers import network as provider

CLAIM = "cinder.csi.openstack.org/cluster"
BOOT_FROM_VOLUME = {"boot_volume_size": "20"}


def contents(cloud):
    """Every resource with all its fields, so that a change shows too."""
    return {
        (table, record.name, record.id): dataclasses.asdict(record)
        for table in (*state.PROJECT_TABLES, "credentials")
        for record in getattr(cloud, table).values()
    }


def make_old(cloud, **age):
    moment = records.now() - datetime.timedelta(**age)
    for table in state.PROJECT_TABLES:
        for record in getattr(cloud, table).values():
            record.created_at = moment


def add_look_alikes(cloud, stack):
    """Add what has a cluster's names or descriptions, and is not its own."""
    name = f"k8s-clusterapi-cluster-magnum-system-{stack}"
    group = f"k8s-cluster-magnum-system-{stack}-secgroup-worker"
    described = {"description": provider.description(stack)}
    longer = {"description": provider.description(f"{stack}0")}
    for project, fields in (("neighbour", described), (cloud.project, longer)):
        network = cloud.add_network(f"{name}0", project)
        cloud.add_subnet(name, project, network_id=network.id, **fields)
        cloud.add_router(name, project, **fields)
        cloud.add_balancer(f"{name}-kubeapi0", project, **fields)
        cloud.add_floating_ip(project, **fields)
        cloud.add_port(f"{stack}-blue-x-0", project, **fields)
    cloud.add_security_group(
        group, "neighbour", description="Cluster API managed group"
    )
    cloud.add_volume(f"{stack}-blue-own-root")
    cloud.add_server(f"{stack}-blue-x", "neighbour")


def add_trunk(cloud, cluster):
    """Put a machine's port under a trunk, with a subport as Kuryr makes."""
    server = cluster.servers()[0]
    (parent,) = state.where(cloud.ports, device_id=server.id)
    subport = cloud.add_port("pod", network_id=parent.network_id)
    return cloud.add_trunk(
        parent.name,
        port_id=parent.id,
        description=parent.description,
        sub_ports=[{"port_id": subport.id}],
    )


def add_backends(cloud, balancer, servers):
    """Give a load balancer the parts that its maker would, for these nodes."""
    name = balancer.name
    is_api = name.endswith("-kubeapi")
    names = [
        f"{name}-6443" if is_api else f"{k}_0_{name}"
        for k in ("listener", "pool")
    ]
    listener = cloud.add_balancer_part(balancer, "listener", names[0])
    pool = cloud.add_balancer_part(
        balancer, "pool", names[1], listener_id=listener.id
    )
    for server in servers:
        (port,) = state.where(cloud.ports, device_id=server.id)
        member = f"{name}-6443-{server.name}" if is_api else server.name
        add_member(cloud, balancer, pool, member, port)
    return pool


def add_member(cloud, balancer, pool, name, port):
    (ip,) = port.fixed_ips
    return cloud.add_balancer_part(
        *(balancer, "member", name),
        pool_id=pool.id,
        address=ip["ip_address"],
        subnet_id=ip["subnet_id"],
    )


def add_running_server(cloud, name, network):
    """Return a server that no cluster of ours has, and its port."""
    server = cloud.add_server(name)
    return server, cloud.add_port(
        "",
        network_id=network.id,
        device_id=server.id,
        device_owner="compute:nova",
    )


def api_balancer(cloud, cluster):
    name = f"k8s-clusterapi-cluster-magnum-system-{cluster.stack_id}-kubeapi"
    (found,) = state.where(cloud.balancers, name=name)
    return found


def add_services_group(cloud, cluster):
    return cloud.add_security_group(
        "lb-sg-1-default-web",
        description="Security Group for default/web Service LoadBalancer in "
        f"cluster {cluster.uuid}",
    )


def add_claim(cloud, cluster):
    """Return a persistent claim's volume and its snapshot."""
    metadata = {CLAIM: cluster.uuid}
    volume = cloud.add_volume("pvc-1", metadata=metadata, size=7)
    return volume, cloud.add_snapshot(
        "snapshot-1", metadata=metadata, volume_id=volume.id
    )
