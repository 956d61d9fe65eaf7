"""The OpenStackMachine controller."""

from lab.fake_controllers import meta
from lab.fake_controllers import network
from lab.fake_controllers import server as server_controller
from lab.fake_controllers.layout import Condition
from lab.fake_controllers.world import World
from lab.kube.client import Object


def reconcile(world: World, machine: Object, cluster: Object) -> None:
    infrastructure = world.openstack_cluster(cluster)
    owner = world.store.owner(machine, "Machine")
    project = infrastructure and owner and world.project(machine)
    if not project or "compute" in world.cloud.down:
        return
    is_built = meta.dig(infrastructure, "status", "ready") and meta.dig(
        infrastructure, "status", "network"
    )
    deleting = meta.deleting(machine)
    if deleting and not _leave_balancer(world, machine, project):
        return
    if not deleting and _awaits_the_first_master(world, machine, cluster):
        _report_waiting(world, machine)
        return
    if world.layout.old:
        if is_built or deleting:
            server_controller.reconcile(world, machine, cluster)
        return
    server = world.store.get("OpenStackServer", meta.name(machine))
    if deleting:
        if server and is_built:
            world.store.delete(server)
        else:
            world.release(machine)
    elif server:
        _follow(world, machine, server)
    elif is_built:
        # It stays until the server is ready, whatever goes wrong there.
        _report_waiting(world, machine)
        spec = {k: v for k, v in machine["spec"].items() if k != "providerID"}
        world.create(
            "OpenStackServer",
            meta.name(machine),
            machine,
            {meta.CLUSTER: meta.name(cluster)},
            {**spec, "ports": [{}], "sshKeyName": ""},
        )


def _awaits_the_first_master(
    world: World, machine: Object, cluster: Object
) -> bool:
    """A worker gets no bootstrap data until the control plane has started."""
    return not (
        meta.CONTROL_PLANE in meta.labels(machine)
        or meta.dig(machine, "status", "ready")
        or world.layout.is_true(cluster, "ControlPlaneInitialized")
    )


def _report_waiting(world: World, machine: Object) -> None:
    waiting = [
        Condition(name, False, "WaitingForBootstrapData")
        for name in ("Ready", "InstanceReady")
    ]
    world.report(machine, *waiting)


def _leave_balancer(world: World, machine: Object, project: str) -> bool:
    """Return False if a member waits for the load balancer to be ACTIVE."""
    is_member = meta.CONTROL_PLANE in meta.labels(machine) and meta.dig(
        machine, "status", "ready"
    )
    if not is_member or all(
        balancer.provisioning_status == "ACTIVE"
        for balancer in network.api_balancers(world, machine, project)
    ):
        return True
    # The real one says this only after five minutes.
    text = (
        "Machine could not be removed from load balancer: timed out waiting "
        "for the condition"
    )
    conditions = [
        Condition(name, False, "LoadBalancerMemberError", text, "Warning")
        for name in ("Ready", "APIServerIngressReadyCondition")
    ]
    world.report(machine, *conditions)
    return False


def _follow(world: World, machine: Object, server: Object) -> None:
    """Copy the instance ID once ready. A failure is not copied."""
    if meta.dig(server, "status", "ready"):
        instance = server["status"]["instanceID"]
        provider = {"providerID": f"openstack:///{instance}"}
        world.store.patch(machine, {"spec": provider})
        server_controller.report_ready(world, machine, instanceID=instance)
