"""``leftovers`` deletes what a dead cluster left, each flag only its own."""

from collections.abc import Callable
import json

from lab.real_cloud import look_alikes
from lab.real_cloud import tenant
from lab.real_cloud.dead_cluster import DeadCluster
from lab.real_cloud.inventory import Inventory
from lab.real_cloud.stage import CloudStage
from lab.scenario import Collection
from lab.scenario import Need
from lab.scenarios.stage import Failed

SCENARIOS = Collection(Need.REAL_CLOUD)
scenario = SCENARIOS.add

DELETE = ("--delete", "--older-than", "0")
# These go with a load balancer, and are not listed by themselves.
_PARTS = ("healthmonitors", "listeners", "members", "pools")


@scenario()
def leftovers_flags(stage: CloudStage) -> None:
    """Listing, --older-than, --project, --plan and each --delete-... flag."""
    cloud, start = stage.cloud, stage.cloud.inventory()
    dead = DeadCluster(stage.member, balancer=True)
    dead.add_service()
    dead.addons.add_service_group()
    machine = dead.new_machine()
    machine.create_port()
    machine.create_trunk()
    dead.add_volume(machine)
    for owner in ("network:dhcp", "network:distributed"):
        tenant.port(
            cloud.admin,
            dead.infrastructure.network()["id"],
            project_id=stage.project,
            device_owner=owner,
        )
    plain = cloud.inventory()
    address = _made(stage, lambda: dead.addons.add_address("a/kept"))
    claim = _made(
        stage, lambda: dead.addons.add_snapshot(dead.addons.add_claim()["id"])
    )
    credential = _made(stage, dead.add_credential)
    own = Inventory(cloud.inventory() - start)
    with stage.keeping():
        look_alikes.of_a_neighbour(cloud.new_member(), dead.stack, dead.uuid)

    named = ("leftovers", dead.uuid, "--project", stage.project)
    with cloud.troubles.small_pages():
        _expect_listed(stage, named, own.of(project_id=stage.project))
    stage.plan("leftovers", dead.uuid, *DELETE, "--apply").expect(
        "refused", "--project"
    )
    stage.plan(*named, "--delete", "--apply").expect("waiting", "--older-than")

    outdated = stage.plan(*named, *DELETE).fingerprint
    port = _made(stage, dead.add_port)
    shown = stage.plan(*named, *DELETE, "--plan", outdated, "--apply")
    with stage.deleting(lambda _: (plain - start) | port):
        stage.apply(*named, *DELETE, "--plan", shown.fingerprint)

    # Nothing ties the UUID to the stack_id any more.
    for flag, going in (
        ("--delete-addresses", address),
        ("--delete-volumes", claim),
        ("--delete-credentials", credential),
    ):
        with stage.deleting(lambda _, going=going: going):
            stage.apply(*named, *DELETE, flag)


def _made(stage: CloudStage, make: Callable[[], object]) -> Inventory:
    before = stage.cloud.inventory()
    make()
    return Inventory(stage.cloud.inventory() - before)


def _expect_listed(
    stage: CloudStage, named: tuple[str, ...], own: Inventory
) -> None:
    done = stage.read(*named, "-f", "json")
    listed = {row["id"] for row in json.loads(done.stdout or "[]")}
    wanted = {
        item.id
        for item in own
        if item.kind not in _PARTS
        # Such a port goes with its network, router or load balancer.
        and not item.fields.get("device_owner")
    }
    if (done.returncode, listed) != (1, wanted):
        raise Failed(
            f"leftovers exited with {done.returncode}, lacks "
            f"{[str(i) for i in own if i.id in wanted - listed]}, and also "
            f"lists {listed - wanted}. {done.stderr[-300:]}"
        )
