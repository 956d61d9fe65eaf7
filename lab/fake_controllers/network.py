"""The OpenStackCluster controller."""

from collections.abc import Callable
from typing import Any

from lab.fake_cloud import records
from lab.fake_cloud import state
from lab.fake_controllers import meta
from lab.fake_controllers import refusals
from lab.fake_controllers.layout import Condition
from lab.fake_controllers.world import World
from lab.kube import kinds
from lab.kube.client import Object

_ADDRESS = "203.0.113.10"
_SECURITY_GROUPS = {
    "controlPlaneSecurityGroup": "controlplane",
    "workerSecurityGroup": "worker",
}


class _Refused(Exception):
    """The text is what the provider puts into the object's status."""


def description(stack: str, namespaced: bool = True) -> str:
    cluster = f"{kinds.NAMESPACE}-{stack}" if namespaced else stack
    return f"Created by cluster-api-provider-openstack cluster {cluster}"


def api_balancers(
    world: World, obj: Object, project: str
) -> list[records.Balancer]:
    """Return the API load balancer of an object's cluster, if it has one."""
    name = f"{_name(obj)}-kubeapi"
    return state.where(world.cloud.balancers, name=name, project_id=project)


def reconcile(world: World, obj: Object, cluster: Object) -> None:
    project = world.project(obj)
    if not project:
        return
    if meta.deleting(obj):
        if not world.store.of_cluster(meta.name(cluster), "Machine"):
            _delete(world, obj, project)
    elif not meta.dig(obj, "status", "network") and not meta.deleting(cluster):
        # After a restore, only the status is missing.
        if not _named(world.cloud.networks, obj, project):
            try:
                world.cloud.check_network_quota(project, "network")
            except state.Refusal as refusal:
                _report_no_network(world, obj, refusal)
                return
            _create(world, obj, project)
        _report(world, obj, project)


def _report_no_network(
    world: World, obj: Object, refusal: state.Refusal
) -> None:
    answer = refusals.worded(world, refusal, "networks", "POST")
    event = f"Failed to create network {_name(obj)}: {answer}"
    world.warn(obj, "Failedcreatenetwork", event)
    _report_error(world, obj, f"failed to reconcile network: {answer}")


def _report_error(world: World, obj: Object, text: str) -> None:
    if world.layout.old:
        world.report(obj, failureReason="UpdateError", failureMessage=text)
    else:
        failed = Condition("Ready", False, "OpenStackError", text, "Warning")
        # Its schema requires the field.
        world.report(obj, failed, ready=bool(meta.dig(obj, "status", "ready")))


def _name(obj: Object) -> str:
    return f"k8s-clusterapi-cluster-{kinds.NAMESPACE}-{meta.stack(obj)}"


def _named(table: dict[str, Any], obj: Object, project: str) -> list[Any]:
    return state.where(table, name=_name(obj), project_id=project)


def _security_group_name(obj: Object, role: str) -> str:
    return f"k8s-cluster-{kinds.NAMESPACE}-{meta.stack(obj)}-secgroup-{role}"


def _security_groups(
    world: World, obj: Object, project: str
) -> dict[str, records.SecurityGroup]:
    return {
        field: group
        for field, role in _SECURITY_GROUPS.items()
        for group in state.where(
            world.cloud.security_groups,
            name=_security_group_name(obj, role),
            project_id=project,
        )
    }


def _create(world: World, obj: Object, project: str) -> None:
    cloud, name = world.cloud, _name(obj)
    text = description(meta.stack(obj))
    network = cloud.add_network(name, project)
    subnet = cloud.add_subnet(
        name, project, network_id=network.id, description=text
    )
    public = state.where(cloud.networks, external=True)[0]
    router = cloud.add_router(
        name,
        project,
        description=text,
        external_gateway_info={"network_id": public.id},
    )
    cloud.add_router_interface(router, subnet)
    balancer = cloud.add_balancer(
        f"{name}-kubeapi", project, description=text, vip_network_id=network.id
    )
    cloud.add_floating_ip(
        project,
        description=text,
        port_id=balancer.vip_port_id,
        floating_network_id=public.id,
    )
    for role in _SECURITY_GROUPS.values():
        cloud.add_security_group(
            _security_group_name(obj, role),
            project,
            description="Cluster API managed group",
        )


def _report(world: World, obj: Object, project: str) -> None:
    cloud = world.cloud

    def entry(record: records.Record, **more: object) -> Object:
        return {"id": record.id, "name": record.name, **more}

    rules = {"rules": []} if world.layout.old else {}
    status = {
        field: entry(group, **rules)
        for field, group in _security_groups(world, obj, project).items()
    }
    for network in _named(cloud.networks, obj, project):
        subnets = state.where(cloud.subnets, network_id=network.id)
        status["network"] = entry(
            network, subnets=[entry(s, cidr=s.cidr) for s in subnets]
        )
    for router in _named(cloud.routers, obj, project):
        status["router"] = entry(router)
    for balancer in api_balancers(world, obj, project):
        status["apiServerLoadBalancer"] = entry(
            balancer, ip=_ADDRESS, internalIP=_ADDRESS
        )
    endpoint = {"host": _ADDRESS, "port": 6443}
    world.store.patch(obj, {"spec": {"controlPlaneEndpoint": endpoint}})
    # The old generation's OpenStackCluster has no conditions.
    ready = [] if world.layout.old else [Condition("Ready")]
    world.report(obj, *ready, ready=True, **status)


def _delete(world: World, obj: Object, project: str) -> None:
    try:
        if balancers := api_balancers(world, obj, project):
            _delete_balancer(world, obj, balancers[0])
            return
        steps = [_delete_router, _delete_network, _delete_security_groups]
        if world.layout.old:
            steps.insert(0, steps.pop())
        for step in steps:
            step(world, obj, project)
    except _Refused as error:
        _report_error(world, obj, str(error))
    else:
        world.release(obj)


def _delete_balancer(
    world: World, obj: Object, balancer: records.Balancer
) -> None:
    if balancer.provisioning_status == "PENDING_DELETE":
        return
    cloud = world.cloud
    for one in state.where(cloud.floating_ips, port_id=balancer.vip_port_id):
        cloud.floating_ips.pop(one.id, None)
    path = f"lbaas/loadbalancers/{balancer.id}?cascade=true"
    _ask(world, obj, cloud.delete_balancer, balancer, "load balancer", path)


def _delete_router(world: World, obj: Object, project: str) -> None:
    cloud = world.cloud
    for router in _named(cloud.routers, obj, project):
        path = f"routers/{router.id}"
        for subnet in _named(cloud.subnets, obj, project):
            try:
                cloud.remove_router_interface(router, subnet.id)
            except state.Refusal as refusal:
                if refusal.status != 404:
                    action = f"{path}/remove_router_interface"
                    raise _Refused(
                        "failed to delete router: unable to remove router "
                        "interface: "
                        + refusals.worded(world, refusal, action, "PUT")
                    ) from None
        _ask(world, obj, cloud.delete_router, router, "router", path)


def _delete_network(world: World, obj: Object, project: str) -> None:
    cloud = world.cloud
    for network in _named(cloud.networks, obj, project):
        # A machine's port has another name, so this leaves it.
        for port in state.where(cloud.ports, network_id=network.id):
            if port.name.startswith(meta.name(obj)):
                cloud.ports.pop(port.id, None)
        path = f"networks/{network.id}"
        _ask(world, obj, cloud.delete_network, network, "network", path)


def _delete_security_groups(world: World, obj: Object, project: str) -> None:
    delete = world.cloud.delete_security_group
    for group in _security_groups(world, obj, project).values():
        path = f"security-groups/{group.id}"
        _ask(world, obj, delete, group, "security group", path, plural=True)


def _ask(
    world: World,
    obj: Object,
    delete: Callable[[Any], None],
    record: records.Record,
    what: str,
    path: str,
    plural: bool = False,
) -> None:
    """Delete a resource, or record the refusal as an Event and raise."""
    try:
        delete(record)
    except state.Refusal as refusal:
        answer = refusals.worded(world, refusal, path)
        world.warn(
            obj,
            f"Faileddelete{what.replace(' ', '')}",
            f"Failed to delete {what} {record.name} with id {record.id}: "
            f"{answer}",
        )
        ending = "s" if plural else ""
        raise _Refused(f"failed to delete {what}{ending}: {answer}") from None
