"""Looks after the Nova server of an object that stands for one.

That is the OpenStackServer or, in the old generation, the OpenStackMachine.
Where the real provider waits some minutes before it reports a timeout, this
reports it at once.
"""

from lab.fake_cloud import booting
from lab.fake_cloud import records
from lab.fake_cloud import state
from lab.fake_controllers import meta
from lab.fake_controllers import network
from lab.fake_controllers import refusals
from lab.fake_controllers.layout import Condition
from lab.fake_controllers.world import World
from lab.kube.client import Object


class _NotCreated(Exception):
    pass


def reconcile(world: World, obj: Object, cluster: Object) -> None:
    project = world.project(obj)
    if not project or "compute" in world.cloud.down:
        return
    if not _instance_id(obj) and world.is_held("lookup", obj):
        return
    server = _find(world, obj, project)
    if not world.layout.old and not _resolve(world, obj):
        return
    if meta.deleting(obj):
        _delete(world, obj, project, server)
    elif _has_failed(world, obj):
        return
    elif server:
        _record(world, obj, server)
    elif _instance_id(obj):
        problem = (
            "virtual machine no longer exists"
            if world.layout.old
            else "The server was unexpectedly deleted"
        )
        _not_ready(world, obj, "InstanceNotFound", problem)
    else:
        try:
            _record(world, obj, _boot(world, obj, cluster, project))
        except _NotCreated as error:
            fields = {} if world.layout.old else {"instanceState": "ERROR"}
            _not_ready(
                world, obj, "InstanceCreateFailed", str(error), **fields
            )


def report_ready(world: World, obj: Object, **fields: object) -> None:
    conditions = Condition("Ready"), Condition("InstanceReady")
    world.report(
        obj, *conditions, ready=True, instanceState="ACTIVE", **fields
    )


def _resolve(world: World, obj: Object) -> bool:
    """Look the flavor up, once. A failure shows only in the log.

    The finalizer comes after this, so an object that never got past it has
    none, and holds no deletion.
    """
    if meta.dig(obj, "status", "resolved"):
        return True
    for flavor in state.where(world.cloud.flavors, name=obj["spec"]["flavor"]):
        world.claim(obj)
        image = obj["spec"]["image"]["id"]
        world.report(obj, resolved={"imageID": image, "flavorID": flavor.id})
        return True
    return False


def _has_failed(world: World, obj: Object) -> bool:
    """Whether the provider has given up. It never tries again."""
    if world.layout.old:
        return bool(meta.dig(obj, "status", "failureReason"))
    return meta.dig(obj, "status", "instanceState") == "ERROR"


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


def _ports(world: World, obj: Object, project: str) -> list[records.Port]:
    cloud = world.cloud
    if recorded := meta.dig(obj, "status", "resources", "ports"):
        return list(filter(None, (cloud.ports.get(p["id"]) for p in recorded)))
    name = f"{meta.name(obj)}-0"
    return state.where(cloud.ports, name=name, project_id=project)


def _boot_volumes(
    world: World, obj: Object, project: str
) -> list[records.Volume]:
    name = f"{meta.name(obj)}-root"
    return state.where(world.cloud.volumes, name=name, project_id=project)


def _boot(
    world: World, obj: Object, cluster: Object, project: str
) -> records.Server:
    spec, name = obj["spec"], meta.name(obj)
    flavor_id = _flavor_id(world, obj)
    volumes = _create_volumes(world, obj, project)
    ports = _create_ports(world, obj, cluster, project)
    for volume in volumes:
        if volume.status != "available":
            raise _NotCreated(
                f"volume {volume.id} did not become available: context "
                "deadline exceeded"
            )
    image_id = spec.get("imageUUID") or spec["image"]["id"]
    try:
        return booting.create_server(
            world.cloud,
            name,
            project,
            flavor_id=flavor_id,
            image_id=None if volumes else image_id,
            ports=ports,
            volumes=volumes,
            status="BUILD",
            server_group_id=spec.get("serverGroupID")
            or meta.dig(spec, "serverGroup", "id"),
            stack_id=meta.name(cluster),
            group=world.group_of(obj),
        )
    except state.Refusal as refusal:
        answer = refusals.worded(world, refusal, "servers", "POST")
        text = f"Failed to create server {name}: {answer}"
        world.warn(obj, "Failedcreateserver", text)
        raise _NotCreated(
            f"error creating Openstack instance: {answer}"
        ) from None


def _flavor_id(world: World, obj: Object) -> str:
    if not world.layout.old:
        return obj["status"]["resolved"]["flavorID"]
    name = obj["spec"]["flavor"]
    for flavor in state.where(world.cloud.flavors, name=name):
        return flavor.id
    raise _NotCreated(
        f"error getting flavor from flavor name {name}: Unable to find flavor "
        f"with name {name}"
    )


def _create_volumes(
    world: World, obj: Object, project: str
) -> list[records.Volume]:
    if "rootVolume" not in obj["spec"]:
        return []
    name = meta.name(obj)
    return _boot_volumes(world, obj, project) or [
        booting.create_volume(
            world.cloud,
            f"{name}-root",
            project,
            description=f"Root volume for {name}",
        )
    ]


def _create_ports(
    world: World, obj: Object, cluster: Object, project: str
) -> list[records.Port]:
    if existing := _ports(world, obj, project):
        return existing
    status = meta.dig(world.openstack_cluster(cluster), "status")
    is_master = world.group_of(obj) == "default-master"
    role = "controlPlaneSecurityGroup" if is_master else "workerSecurityGroup"
    port = world.cloud.add_port(
        f"{meta.name(obj)}-0",
        project,
        description=network.description(
            meta.name(cluster), namespaced=world.layout.old
        ),
        network_id=meta.dig(status, "network", "id") or "",
        security_groups=list(filter(None, [meta.dig(status, role, "id")])),
    )
    if not world.layout.old:
        world.report(obj, resources={"ports": [{"id": port.id}]})
    return [port]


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
    if server.status == "ACTIVE":
        report_ready(world, obj, **fields)
        return
    fields["instanceState"] = server.status
    if server.status == "ERROR":
        if world.layout.old and not meta.dig(obj, "status", "ready"):
            fields["failureReason"] = "UpdateError"
            fields["failureMessage"] = 'instance state "ERROR" is unexpected'
        _not_ready(world, obj, "InstanceStateError", "", **fields)
    else:
        world.report(obj, ready=_was_ready(obj), **fields)


def _delete(
    world: World, obj: Object, project: str, server: records.Server | None
) -> None:
    problem = (
        _delete_server(world, obj, server)
        if server
        else _delete_volumes(world, obj, project)
    )
    # Newer releases only log that Cinder refused.
    if problem and (server or world.layout.old):
        text = f"Deleting instance failed: {problem}"
        _not_ready(world, obj, "InstanceDeleteFailed", text)
    if not problem and _delete_ports(world, obj, project):
        world.release(obj)


def _delete_server(
    world: World, obj: Object, server: records.Server
) -> str | None:
    """Return the error, if there is one."""
    try:
        world.cloud.delete_server(server, admin=False)
    except state.Refusal as refusal:
        problem = refusals.worded(world, refusal, f"servers/{server.id}")
    else:
        if not server.hangs:
            return None
        problem = "context deadline exceeded"
    which = f"{server.name} with id {server.id}"
    text = f"Failed to delete server {which}: {problem}"
    world.warn(obj, "Faileddeleteserver", text)
    return problem


def _delete_volumes(world: World, obj: Object, project: str) -> str | None:
    for volume in _boot_volumes(world, obj, project):
        try:
            world.cloud.delete_volume(volume)
        except state.Refusal as refusal:
            return refusals.worded(world, refusal, f"volumes/{volume.id}")
    return None


def _delete_ports(world: World, obj: Object, project: str) -> bool:
    """Return whether they went. A refusal shows only in an Event."""
    cloud = world.cloud
    for port in _ports(world, obj, project):
        going = [port]
        for trunk in state.where(cloud.trunks, port_id=port.id):
            del cloud.trunks[trunk.id]
            going[:0] = [cloud.ports[s["port_id"]] for s in trunk.sub_ports]
        for one in going:
            try:
                cloud.delete_port(one, admin=False)
            except state.Refusal as refusal:
                answer = refusals.worded(world, refusal, f"ports/{one.id}")
                text = f"Failed to delete port with id {one.id}: {answer}"
                world.warn(obj, "Faileddeleteport", text)
                return False
    return True


def _was_ready(obj: Object) -> bool:
    """The provider never takes readiness back."""
    return bool(meta.dig(obj, "status", "ready"))


def _not_ready(
    world: World, obj: Object, reason: str, message: str, **fields: object
) -> None:
    conditions = [
        Condition(name, False, reason, message, "Error")
        for name in ("Ready", "InstanceReady")
    ]
    world.report(obj, *conditions, ready=_was_ready(obj), **fields)
