"""Nothing is wrong with the cloud."""

import json

from lab.real_cloud import look_alikes
from lab.real_cloud import tenant
from lab.real_cloud.stage import BOOT_VOLUMES
from lab.real_cloud.stage import CloudStage
from lab.scenario import Collection
from lab.scenario import Need
from lab.scenarios.stage import Failed

SCENARIOS = Collection(Need.REAL_CLOUD)
scenario = SCENARIOS.add


@scenario()
def check(stage: CloudStage) -> None:
    """`check` finds nothing wrong, and changes nothing."""
    done = stage.read("check")
    if done.returncode:
        raise Failed(
            f"check exited with {done.returncode}: {done.stdout}{done.stderr}"
        )


@scenario()
def deletions(stage: CloudStage) -> None:
    """A node group and its cluster go. Claims and look-alikes stay."""
    cluster, member = stage.new_cluster(labels=BOOT_VOLUMES), stage.member
    stage.addons.add_service()
    stage.addons.add_service_group()
    with stage.keeping():
        neighbour = stage.cloud.new_member()
        look_alikes.of_a_neighbour(neighbour, cluster.stack_id, cluster.uuid)
        tenant.server(neighbour, f"{cluster.stack_id}-pool-x7k2p")
        look_alikes.in_its_own_project(member, cluster.stack_id)
        stage.addons.add_snapshot(stage.addons.add_claim()["id"])
        tenant.group_that_names(member, stage.addons.add_service_group("a/b"))

    before, stage.group = stage.cloud.inventory(), "pool"
    stage.request_group()
    stage.wait_until_complete()
    made = sorted(item.kind for item in stage.cloud.inventory() - before)
    if made != ["os-server-groups", "ports", "servers", "volumes"]:
        raise Failed(f"The node group has {made}.")
    stage.delete()
    stage.wait_until_gone()
    stage.expect_cloud(before, "after the node group's deletion")

    stage.group = None
    stage.wait_until_complete()
    stage.delete()
    # The request deletes the Service's load balancer, which takes a while.
    stage.wait_for_balancers(1)
    for subcommand in ("list", "preview"):
        done = stage.read(subcommand, "-f", "json")
        if not isinstance(json.loads(done.stdout or "{}"), list):
            raise Failed(f"{subcommand} printed no list. {done.stderr}")
    stage.wait_until_gone()
