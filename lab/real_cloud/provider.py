"""A simulated OpenStack provider that calls the real APIs.

It takes the place of three of :mod:`lab.fake_controllers`. It makes what
upstream's default cluster has, and reports refused deletions. A refused create
raises.
"""

import base64

import yaml

from lab.fake_controllers import instance
from lab.fake_controllers import meta
from lab.fake_controllers import server as server_controller
from lab.fake_controllers.layout import Condition
from lab.fake_controllers.world import World
from lab.kube.client import Object
from lab.real_cloud import accounts
from lab.real_cloud import infrastructure
from lab.real_cloud import machine
from lab.real_cloud.account import Json
from lab.real_cloud.infrastructure import NotDeleted


class Provider:
    def __init__(self, identity: accounts.Accounts) -> None:
        self._identity = identity
        self.controllers = {
            "OpenStackCluster": self._reconcile_cluster,
            "OpenStackMachine": self._reconcile_machine,
            "OpenStackServer": self._reconcile_server,
        }

    def _reconcile_cluster(self, world: World, obj: Object, _: Object) -> None:
        if meta.deleting(obj):
            if not world.store.of_cluster(meta.stack(obj), "Machine") and (
                made := self._log_in(world, obj)
            ):
                _delete_cluster(world, obj, made)
        elif not meta.dig(obj, "status", "network") and (
            made := self._log_in(world, obj)
        ):
            made.create()
            _report_cluster(world, obj, made)

    def _reconcile_machine(
        self, world: World, obj: Object, cluster: Object
    ) -> None:
        if meta.deleting(obj) and meta.CONTROL_PLANE in meta.labels(obj):
            made = self._log_in(world, obj)
            if not (made and made.remove_member(meta.name(obj))):
                return
        instance.reconcile(world, obj, cluster)

    def _reconcile_server(self, world: World, obj: Object, _: Object) -> None:
        is_settled = meta.dig(obj, "status", "instanceState") in (
            "ACTIVE",
            "ERROR",
        )
        if is_settled and not meta.deleting(obj):
            return
        if not (made := self._log_in(world, obj)):
            return
        spec = obj["spec"]
        is_master = world.group_of(obj) == "default-master"
        one = machine.Machine(
            made,
            meta.name(obj),
            "controlplane" if is_master else "worker",
            meta.dig(spec, "rootVolume", "sizeGiB") or 0,
            meta.dig(spec, "serverGroup", "id"),
            spec["flavor"],
            spec["image"]["id"],
        )
        if meta.deleting(obj):
            _delete_server(world, obj, one)
        else:
            _create_server(world, obj, one)

    def _log_in(
        self, world: World, obj: Object
    ) -> infrastructure.Infrastructure | None:
        """The real one only logs that it cannot."""
        name = meta.dig(obj, "spec", "identityRef", "name")
        if not (secret := world.store.get("Secret", name)):
            return None
        text = base64.b64decode(secret["data"]["clouds.yaml"])
        auth = yaml.safe_load(text)["clouds"]["default"]["auth"]
        owner = self._identity.with_credential(auth)
        return owner and infrastructure.Infrastructure(owner, meta.stack(obj))


def _report_cluster(
    world: World, obj: Object, made: infrastructure.Infrastructure
) -> None:
    def entry(resource: Json, **more: object) -> Object:
        return {"id": resource["id"], "name": resource["name"], **more}

    subnet, balancer = made.subnet(), made.balancer()
    address = made.floating_ip()["floating_ip_address"]
    endpoint = {"host": address, "port": infrastructure.API_PORT}
    world.store.patch(obj, {"spec": {"controlPlaneEndpoint": endpoint}})
    world.report(
        obj,
        Condition("Ready"),
        ready=True,
        network=entry(
            made.network(), subnets=[entry(subnet, cidr=subnet["cidr"])]
        ),
        router=entry(made.router()),
        controlPlaneSecurityGroup=entry(made.security_group("controlplane")),
        workerSecurityGroup=entry(made.security_group("worker")),
        apiServerLoadBalancer=entry(
            balancer, ip=address, internalIP=balancer["vip_address"]
        ),
    )


def _delete_cluster(
    world: World, obj: Object, made: infrastructure.Infrastructure
) -> None:
    try:
        if made.delete():
            world.release(obj)
    except NotDeleted as error:
        what = error.what + "s" * (error.what == "security group")
        if error.refusal.method == "PUT":
            what += ": unable to remove router interface"
        else:
            _warn(world, obj, error)
        text = f"failed to delete {what}: {_worded(error)}"
        failed = Condition("Ready", False, "OpenStackError", text, "Warning")
        world.report(obj, failed, ready=True)


def _create_server(world: World, obj: Object, one: machine.Machine) -> None:
    world.claim(obj)
    server = one.advance()
    fields: Object = {
        "resolved": {"imageID": one.image_id, "flavorID": one.flavor},
        "resources": {"ports": [{"id": one.port()["id"]}]},
    }
    if server:
        fields["instanceID"] = server["id"]
    status = server and server["status"]
    if status == "ACTIVE":
        one.join_balancer()
        server_controller.report_ready(world, obj, **fields)
        return
    failed = _not_ready("InstanceStateError", "") if status == "ERROR" else []
    world.report(obj, *failed, ready=False, instanceState=status, **fields)


def _delete_server(world: World, obj: Object, one: machine.Machine) -> None:
    try:
        if one.delete():
            world.release(obj)
    except NotDeleted as error:
        # A refused volume shows only in the log, and a port only in an Event.
        if error.what != "volume":
            _warn(world, obj, error)
        if error.what == "server":
            text = f"Deleting instance failed: {_worded(error)}"
            world.report(obj, *_not_ready("InstanceDeleteFailed", text))


def _not_ready(reason: str, message: str) -> list[Condition]:
    return [
        Condition(name, False, reason, message, "Error")
        for name in ("Ready", "InstanceReady")
    ]


def _warn(world: World, obj: Object, error: NotDeleted) -> None:
    name = "" if error.what == "port" else f" {error.resource['name']}"
    world.warn(
        obj,
        f"Faileddelete{error.what.replace(' ', '')}",
        f"Failed to delete {error.what}{name} with id "
        f"{error.resource['id']}: {_worded(error)}",
    )


def _worded(error: NotDeleted) -> str:
    refusal = error.refusal
    expected = "200" if refusal.method == "PUT" else "202 204"
    return (
        f"Expected HTTP response code [{expected}] when accessing "
        f"[{refusal.method} {refusal.url}], but got {refusal.status} "
        f"instead: {refusal.body.strip()}"
    )
