"""The OpenStackMachine and OpenStackServer controllers."""

from lab.cloud import records
from lab.cloud import state
from lab.controllers import meta
from lab.controllers import network
from lab.controllers.layout import Condition
from lab.controllers.world import World
from lab.kube.client import Object


def reconcile_machine(world: World, machine: Object, cluster: Object) -> None:
    infrastructure = world.openstack_cluster(cluster)
    owner = world.store.owner(machine, "Machine")
    if not (infrastructure and owner and world.project(machine)):
        return
    is_built = meta.dig(infrastructure, "status", "ready") and meta.dig(
        infrastructure, "status", "network"
    )
    if world.layout.old:
        if is_built or meta.deleting(machine):
            reconcile_server(world, machine, cluster)
        return
    server = world.store.get("OpenStackServer", meta.name(machine))
    if meta.deleting(machine):
        if server and is_built:
            world.store.delete(server)
        else:
            world.release(machine)
    elif server:
        _follow(world, machine, server)
    elif is_built:
        spec = {k: v for k, v in machine["spec"].items() if k != "providerID"}
        world.create(
            "OpenStackServer",
            meta.name(machine),
            machine,
            {meta.CLUSTER: meta.name(cluster)},
            {**spec, "ports": [{}], "sshKeyName": ""},
        )


def _follow(world: World, machine: Object, server: Object) -> None:
    """Copy the instance ID from the OpenStackServer, only once ACTIVE."""
    if not meta.dig(server, "status", "ready"):
        _not_ready(
            world,
            machine,
            "InstanceNotReady",
            "Waiting for instance to be ready",
            "Info",
        )
        return
    instance = server["status"]["instanceID"]
    provider = {"providerID": f"openstack:///{instance}"}
    world.store.patch(machine, {"spec": provider})
    _ready(world, machine, instanceID=instance)


def reconcile_server(world: World, obj: Object, cluster: Object) -> None:
    """Look after the Nova server of an object that stands for one.

    That is the OpenStackServer or, in the old generation, the
    OpenStackMachine.
    """
    project = world.project(obj)
    if not project:
        return
    server = _find(world, obj, project)
    flavor = obj["spec"].get("flavor")
    if not _instance_id(obj) and not state.where(
        world.cloud.flavors, name=flavor
    ):
        # This comes before the deletion logic, so it blocks that too.
        problem = f"no flavors were found with the name {flavor}"
        reason = (
            "InstanceCreateFailed"
            if world.layout.old
            else "InvalidMachineSpec"
        )
        _not_ready(world, obj, reason, problem)
    elif meta.deleting(obj):
        _delete(world, obj, project, server)
    elif server or not _instance_id(obj):
        _record(world, obj, server or _boot(world, obj, cluster, project))
    else:
        problem = "virtual machine no longer exists"
        _not_ready(world, obj, "InstanceNotFound", problem)


def _instance_id(obj: Object) -> str | None:
    return obj["spec"].get("instanceID") or meta.dig(
        obj, "status", "instanceID"
    )


def _find(world: World, obj: Object, project: str) -> records.Server | None:
    by_name_only = world.layout.old and meta.deleting(obj)
    if (instance := _instance_id(obj)) and not by_name_only:
        found = [s for s in [world.cloud.servers.get(instance)] if s]
    else:
        found = state.where(
            world.cloud.servers, name=meta.name(obj), project_id=project
        )
    return next((s for s in found if s.status != "SOFT_DELETED"), None)


def _boot(
    world: World, obj: Object, cluster: Object, project: str
) -> records.Server:
    cloud, spec = world.cloud, obj["spec"]
    name, stack = meta.name(obj), meta.name(cluster)
    server = cloud.add_server(
        name,
        project,
        status="BUILD",
        flavor=spec["flavor"],
        server_group_id=spec.get("serverGroupID")
        or meta.dig(spec, "serverGroup", "id"),
        stack_id=stack,
        group=world.group_of(obj),
    )
    status = meta.dig(world.openstack_cluster(cluster), "status")
    is_master = server.group == "default-master"
    role = "controlPlaneSecurityGroup" if is_master else "workerSecurityGroup"
    cloud.add_port(
        f"{name}-0",
        project,
        description=network.description(stack, namespaced=world.layout.old),
        network_id=meta.dig(status, "network", "id") or "",
        security_groups=list(filter(None, [meta.dig(status, role, "id")])),
        device_id=server.id,
        device_owner="compute:nova",
    )
    if "rootVolume" in spec:
        cloud.add_volume(
            f"{name}-root",
            project,
            description=f"Root volume for {name}",
            server_id=server.id,
        )
    return server


def _record(world: World, obj: Object, server: records.Server) -> None:
    if server.status == "BUILD" and not world.is_held("boot", obj):
        server.status = "ACTIVE"
    fields: Object = {}
    if world.layout.old:
        provider = f"openstack:///{server.id}"
        spec = {"instanceID": server.id, "providerID": provider}
        world.store.patch(obj, {"spec": spec})
    else:
        fields["instanceID"] = server.id
        if not meta.dig(obj, "status", "resources"):
            ports = state.where(world.cloud.ports, device_id=server.id)
            fields["resources"] = {"ports": [{"id": p.id} for p in ports]}
            fields["resolved"] = {"imageID": obj["spec"]["image"]["id"]}
    if server.status == "ACTIVE":
        _ready(world, obj, **fields)
        return
    reason = (
        "InstanceStateError"
        if server.status == "ERROR"
        else "InstanceNotReady"
    )
    text = f"Instance state is {server.status}"
    _not_ready(world, obj, reason, text, instanceState=server.status, **fields)


def _delete(
    world: World, obj: Object, project: str, server: records.Server | None
) -> None:
    cloud, name = world.cloud, meta.name(obj)
    if server:
        try:
            cloud.delete_server(server, admin=False)
        except state.Refusal as refusal:
            url = f"{cloud.url}/compute/v2.1/servers/{server.id}"
            answer = network.refused("DELETE", url, refusal)
            text = f"Deleting instance failed: {answer}"
            _not_ready(world, obj, "InstanceDeleteFailed", text)
            return
    else:
        for volume in state.where(
            cloud.volumes, name=f"{name}-root", project_id=project
        ):
            cloud.volumes.pop(volume.id, None)
    for port in state.where(cloud.ports, name=f"{name}-0", project_id=project):
        for trunk in state.where(cloud.trunks, port_id=port.id):
            cloud.trunks.pop(trunk.id, None)
        cloud.delete_port(port)
    world.release(obj)


def _ready(world: World, obj: Object, **fields: object) -> None:
    conditions = Condition("Ready"), Condition("InstanceReady")
    world.report(
        obj, *conditions, ready=True, instanceState="ACTIVE", **fields
    )


def _not_ready(
    world: World,
    obj: Object,
    reason: str,
    message: str,
    severity: str = "Error",
    **fields: object,
) -> None:
    conditions = [
        Condition(name, False, reason, message, severity)
        for name in ("Ready", "InstanceReady")
    ]
    # The provider never takes readiness back.
    ready = bool(meta.dig(obj, "status", "ready"))
    world.report(obj, *conditions, ready=ready, **fields)
