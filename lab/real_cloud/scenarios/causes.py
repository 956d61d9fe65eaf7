"""The cloud holds an operation up. Each cause's way out is then taken."""

from lab import cluster as lab_cluster
from lab.fake_cloud import state
from lab.real_cloud import dead_cluster
from lab.real_cloud import tenant
from lab.real_cloud.account import Json
from lab.real_cloud.stage import BOOT_VOLUMES
from lab.real_cloud.stage import CloudStage
from lab.scenario import Collection
from lab.scenario import Need

SCENARIOS = Collection(Need.REAL_CLOUD)
scenario = SCENARIOS.add

_LEAF_LAST = (
    "MachineDeployment",
    "MachineSet",
    "Machine",
    "OpenStackMachine",
)


@scenario()
def machine_causes(stage: CloudStage) -> None:
    """No host, a lock, a cell that is down and soft deletion, in turn."""
    stage.new_cluster()
    before = stage.cloud.inventory()
    for trouble in (_no_host, _locked, _cell_down, _soft_deletion):
        stage.group = trouble.__name__.strip("_").replace("_", "-")
        trouble(stage)
        stage.wait_until_gone()
        stage.expect_cloud(before, f"after {stage.group}")
        stage.wait_until_complete()
    stage.group = None
    stage.delete()
    stage.wait_until_gone()


def _add_group(stage: CloudStage, **fields: object) -> Json:
    """Create the group, and return its one server."""
    stage.request_group(**fields)
    stage.wait_until_complete()
    return stage.machine(stage.group).server()


def _no_host(stage: CloudStage) -> None:
    stage.request_group(flavor_id=state.NO_HOST_FLAVOR)
    stage.wait(
        lambda: stage.member.nova.list("servers", status="ERROR"),
        "Nova to find no host",
    )
    stage.expect("no-capacity", "No valid host")
    stage.delete()


def _locked(stage: CloudStage) -> None:
    server = _add_group(stage)
    tenant.act(stage.member, server, "lock")
    stage.delete()
    stage.expect("server-locked", server["id"])
    # Nova would let Magnum's user delete it.
    with stage.unchanged("by a repair"):
        flags = ("--delete-servers", "--older-than", "0")
        done = stage.apply("repair", *stage.target, *flags, code=1)
    done.expect("refused", server["id"], "locked")
    tenant.act(stage.member, server, "unlock")


def _cell_down(stage: CloudStage) -> None:
    """Only Nova can show that a server remains, and its lists are empty."""
    server = _add_group(stage)
    port = stage.machine(stage.group).port()
    objects = [
        (kind, name)
        for kind in _LEAF_LAST
        for name in stage.cluster.names(kind, stage.group)
    ]
    objects.append(("OpenStackServer", server["name"]))
    flags = ("--older-than", "0")
    with (
        stage.unchanged("while a cell is down"),
        stage.cloud.troubles.cell_down(),
    ):
        stage.delete()
        for kind, name in objects:
            stage.lab.kube.force_remove(kind, name)
        stage.expect_reason("service-down", "Nova")
        stage.apply("repair", *stage.target, *flags, code=1)
    stage.expect("servers-remain", server["name"])
    stage.member.nova.delete(f"servers/{server['id']}")
    stage.member.nova.wait_for(f"servers/{server['id']}", None)
    stage.member.neutron.delete(f"ports/{port['id']}")


def _soft_deletion(stage: CloudStage) -> None:
    server = _add_group(
        stage, labels=stage.cluster.row().labels | BOOT_VOLUMES
    )
    way_out = f"openstack server delete --force {server['id']}"
    with stage.cloud.troubles.soft_deletion():
        stage.delete()
        stage.wait(
            lambda: not stage.member.nova.list("servers", name=server["name"]),
            "Nova to hide the server",
        )
    stage.expect("cloud-refused", way_out)
    with stage.unchanged("by a teardown"):
        done = stage.apply("repair", *stage.target, "--teardown", code=1)
    done.expect("refused", way_out)
    tenant.act(stage.member, server, "forceDelete")


@scenario()
def network_causes(stage: CloudStage) -> None:
    """A busy load balancer, a user's subnet, and ports hold a deletion."""
    stage.new_cluster()
    made, member = stage.infrastructure, stage.member
    network, router = made.network(), made.router()
    with stage.keeping():
        subnet = tenant.subnet(member)
    tenant.interface(member, "add", router, subnet["id"])
    dead = dead_cluster.new_machine(made).create_port()
    worker = stage.machine(lab_cluster.WORKER).server()
    with stage.keeping():
        neighbour = stage.cloud.new_member()
    tenant.share(member, "network", network, neighbour.project_id)
    others = tenant.port(neighbour, network["id"])

    with stage.cloud.troubles.pending_load_balancer(made.balancer()["id"]):
        stage.delete()
        stage.wait(
            lambda: not member.nova.get(f"servers/{worker['id']}"),
            "the worker to go",
        )
        stage.expect("balancer-stuck", "PENDING_UPDATE")
    stage.wait(lambda: not made.balancer(), "the load balancer to go")
    stage.expect("port-in-use", router["id"])
    tenant.interface(member, "remove", router, subnet["id"])
    stage.wait(lambda: not made.router(), "the router to go")
    stage.expect("port-in-use", dead["id"])
    with stage.deleting(lambda cloud: cloud.having(dead)):
        stage.command("repair", "--older-than", "0", "--apply")
    stage.expect("port-in-use", others["id"])
    neighbour.neutron.delete(f"ports/{others['id']}")
    stage.wait_until_gone()
