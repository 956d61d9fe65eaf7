"""Creates that wait. The deletion after them does not."""

import datetime

from lab.fake_cloud import records
from lab.fake_cloud import state
from lab.fake_controllers import meta
from lab.kube.client import Object
from lab.scenario import Collection
from lab.scenario import Need
from lab.scenarios import troubles
from lab.scenarios.stage import Stage

SCENARIOS = Collection(Need.STAND_IN_CLOUD, side="provider")
scenario = SCENARIOS.add


@scenario()
def create_quota(stage: Stage) -> None:
    """The quota is full. It is raised, and the operator asks for a try."""
    quotas, project = stage.lab.cloud.server_quotas, stage.cluster.project
    quotas[project] = len(stage.cluster.servers())
    stage.request_group()
    stage.expect("quota-exceeded", "instances")
    del quotas[project]
    # In real time, the conductor's own try may come first.
    stage.command("repair", "--retry", "--apply")
    stage.wait_until_complete()
    stage.delete()


@scenario()
def create_no_host(stage: Stage) -> None:
    """Nova finds no host for the server."""
    stage.lab.cloud.without_hosts.add(stage.cluster.project)
    stage.request_group()
    stage.expect("no-capacity")
    stage.lab.cloud.without_hosts.discard(stage.cluster.project)
    stage.delete()


@scenario()
def create_bad_image(stage: Stage) -> None:
    """The image is deleted just after the request."""
    images = stage.lab.cloud.images
    image = state.add(images, records.Image(name=stage.group))
    stage.request_group(image_id=image.name)
    del images[image.id]
    stage.expect("create-refused")
    stage.delete()


@scenario()
def create_bad_flavor(stage: Stage) -> None:
    """The flavor is deleted just after the request."""
    flavor = stage.lab.cloud.add_flavor(f"{stage.group}.retired")
    stage.request_group(flavor_id=flavor.name)
    del stage.lab.cloud.flavors[flavor.id]
    stage.expect("create-refused", flavor.name)
    stage.delete()


@scenario()
def create_volume_stuck(stage: Stage) -> None:
    """The boot volume stays in "creating"."""
    cloud, cluster = stage.lab.cloud, stage.cluster
    cloud.without_storage.add(cluster.project)
    stage.request_group(labels=cluster.row().labels | troubles.BOOT_VOLUMES)
    stage.expect("volume-stuck")
    cloud.without_storage.discard(cluster.project)
    cloud.fail_new_volumes(cluster.project)
    stage.delete()


@scenario()
def create_node_not_joined(stage: Stage) -> None:
    """The server has run for a quarter of an hour, and then its Node joins."""
    join = stage.cluster.hold("join", stage.group)
    stage.request_group()
    kind = "OpenStackServer"

    def ready() -> list[Object]:
        found = stage.cluster.objects(kind, stage.group)
        return [obj for obj in found if meta.dig(obj, "status", "ready")]

    stage.wait(ready, "the server")
    (server,) = ready()
    now = datetime.datetime.now(datetime.timezone.utc)
    earlier = f"{now - datetime.timedelta(minutes=15):%Y-%m-%dT%H:%M:%SZ}"
    conditions = [
        condition | {"lastTransitionTime": earlier}
        for condition in server["status"]["conditions"]
    ]
    stage.lab.kube.patch_status(
        kind, meta.name(server), {"conditions": conditions}
    )
    stage.expect("node-not-joined")
    join()
    stage.wait_until_complete()
    stage.delete()


@scenario(whole_cluster=True, from_nothing=True)
def create_cluster_quota(stage: Stage) -> None:
    """The project may have no network, until its quota is raised."""
    quotas = stage.lab.cloud.network_quotas
    quotas[stage.project] = {"network": 0}
    stage.request_cluster()
    stage.expect("quota-exceeded", "network", "uses 0 of 0")
    del quotas[stage.project]
    stage.wait_until_complete()
    stage.delete()


@scenario(whole_cluster=True, from_nothing=True)
def create_cluster_no_host(stage: Stage) -> None:
    """Nova finds no host for the control plane's first server."""
    stage.lab.cloud.without_hosts.add(stage.project)
    stage.request_cluster()
    stage.wait(stage.cluster.servers, "the server")
    stage.expect("no-capacity")
    stage.delete()


@scenario(whole_cluster=True, from_nothing=True, alone=True)
def create_cluster_no_workers(stage: Stage) -> None:
    """The quota fits only the master. It fails, and recovers by itself."""
    quotas = stage.lab.cloud.server_quotas
    quotas[stage.project] = 1
    stage.request_cluster()
    stage.wait(stage.cluster.servers, "the master's server")
    stage.expect("quota-exceeded", "instances")
    stage.wait_until_failed("quota-exceeded")
    del quotas[stage.project]
    stage.let_pass(4)
    stage.wait_until_complete()
    stage.delete()
