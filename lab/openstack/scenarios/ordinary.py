"""Nothing is wrong with the cloud."""

from lab.openstack.stage import CloudStage
from lab.scenarios.stage import Collection
from lab.scenarios.stage import Failed

SCENARIOS = Collection("provider")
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
def cluster_deletion(stage: CloudStage) -> None:
    """A cluster with boot volumes and a Service's load balancer is deleted."""
    stage.new_cluster(labels={"boot_volume_size": "1"})
    stage.addons.add_service()
    has = stage.cloud.inventory().of(project_id=stage.project)
    for kind in ("floatingips", "loadbalancers", "members", "volumes"):
        if len(has.of(kind)) != 2:
            raise Failed(f"Expected two {kind}: {sorted(has.of(kind))}")
    stage.delete()
    stage.wait_until_gone()
