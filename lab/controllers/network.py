"""The OpenStackCluster controller."""

import json

from lab.cloud import nova
from lab.cloud import state
from lab.controllers import meta
from lab.controllers.world import World
from lab.kube import kinds
from lab.kube.client import Object

_ADDRESS = "203.0.113.10"
_SECURITY_GROUPS = {
    "controlPlaneSecurityGroup": "controlplane",
    "workerSecurityGroup": "worker",
}


def description(stack: str, namespaced: bool = True) -> str:
    cluster = f"{kinds.NAMESPACE}-{stack}" if namespaced else stack
    return f"Created by cluster-api-provider-openstack cluster {cluster}"


def refused(method: str, url: str, refusal: state.Refusal) -> str:
    """Word a refusal as the provider's OpenStack client does."""
    body = nova.error(refusal.status, str(refusal))
    if "/compute/" not in url:
        body = {"NeutronError": {"message": str(refusal)}}
    return (
        f"Expected HTTP response code [202 204] when accessing [{method} "
        f"{url}], but got {refusal.status} instead: {json.dumps(body)}"
    )


def reconcile(world: World, obj: Object, cluster: Object) -> None:
    project = world.project(obj)
    if not project:
        return
    if meta.deleting(obj):
        if not world.store.of_cluster(meta.name(cluster), "Machine"):
            _delete(world, obj, project)
    elif not meta.dig(obj, "status", "network") and not meta.deleting(cluster):
        _create(world, obj, project)


def _name(obj: Object) -> str:
    return f"k8s-clusterapi-cluster-{kinds.NAMESPACE}-{meta.stack(obj)}"


def _security_group_name(obj: Object, role: str) -> str:
    return f"k8s-cluster-{kinds.NAMESPACE}-{meta.stack(obj)}-secgroup-{role}"


def _create(world: World, obj: Object, project: str) -> None:
    """Build what is missing; after a restore, that is only the status."""
    cloud, name = world.cloud, _name(obj)
    text = description(meta.stack(obj))
    if not state.where(cloud.networks, name=name, project_id=project):
        network = cloud.add_network(name, project)
        cloud.add_subnet(
            name, project, network_id=network.id, description=text
        )
        balancer = cloud.add_balancer(
            f"{name}-kubeapi",
            project,
            description=text,
            vip_network_id=network.id,
        )
        cloud.add_floating_ip(
            project, description=text, port_id=balancer.vip_port_id
        )
        for role in _SECURITY_GROUPS.values():
            cloud.add_security_group(
                _security_group_name(obj, role),
                project,
                description="Cluster API managed group",
            )
    parts = {"network": (cloud.networks, name)} | {
        field: (cloud.security_groups, _security_group_name(obj, role))
        for field, role in _SECURITY_GROUPS.items()
    }
    status = {
        field: {"id": record.id, "name": record.name}
        for field, (table, wanted) in parts.items()
        for record in state.where(table, name=wanted, project_id=project)
    }
    for balancer in state.where(
        cloud.balancers, name=f"{name}-kubeapi", project_id=project
    ):
        status["apiServerLoadBalancer"] = {
            "id": balancer.id,
            "name": balancer.name,
            "ip": _ADDRESS,
            "internalIP": _ADDRESS,
        }
    if world.layout.old:
        for field in _SECURITY_GROUPS:
            status[field]["rules"] = []
    endpoint = {"host": _ADDRESS, "port": 6443}
    world.store.patch(obj, {"spec": {"controlPlaneEndpoint": endpoint}})
    world.report(obj, ready=True, **status)


def _delete(world: World, obj: Object, project: str) -> None:
    cloud, name = world.cloud, _name(obj)
    if balancers := state.where(
        cloud.balancers, name=f"{name}-kubeapi", project_id=project
    ):
        for balancer in balancers:
            for address in state.where(
                cloud.floating_ips, port_id=balancer.vip_port_id
            ):
                cloud.floating_ips.pop(address.id, None)
            if not balancer.provisioning_status.startswith("PENDING_"):
                cloud.delete_balancer(balancer)
        return
    networks = state.where(cloud.networks, name=name, project_id=project)
    groups = [
        group
        for role in _SECURITY_GROUPS.values()
        for group in state.where(
            cloud.security_groups,
            name=_security_group_name(obj, role),
            project_id=project,
        )
    ]
    for network in networks:
        for port in state.where(cloud.ports, network_id=network.id):
            if port.name.startswith(meta.name(obj)):
                cloud.ports.pop(port.id, None)
    for what, records, delete in (
        ("network", networks, cloud.delete_network),
        ("security group", groups, cloud.delete_security_group),
    ):
        for record in records:
            try:
                delete(record)
            except state.Refusal as refusal:
                path = f"{what.replace(' ', '-')}s/{record.id}"
                url = f"{cloud.url}/network/v2.0/{path}"
                answer = refused("DELETE", url, refusal)
                _report_refusal(
                    world,
                    obj,
                    what,
                    f"{record.name} with id {record.id}",
                    answer,
                )
                return
    world.release(obj)


def _report_refusal(
    world: World, obj: Object, what: str, which: str, answer: str
) -> None:
    reason = "FailedDelete" + what.title().replace(" ", "")
    world.warn(obj, reason, f"Failed to delete {what} {which}: {answer}")
    # Newer releases keep these fields for errors that cannot pass.
    if world.layout.old:
        message = f"failed to delete {what}: {answer}"
        world.report(obj, failureReason="UpdateError", failureMessage=message)
