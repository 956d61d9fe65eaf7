"""The troubles that both scenarios and incidents are made of.

Each function makes its trouble, asks Magnum for the deletion, and returns
what removes the cause.
"""

from collections.abc import Callable

from lab.fake_cloud import state
from lab.fake_controllers import meta
from lab.scenarios.stage import Stage

Lift = Callable[[], object]

BOOT_VOLUMES = {"boot_volume_size": "20"}


def held(stage: Stage, hold: str) -> Lift:
    """A new group is deleted under one of ``Controllers.hold``'s holds."""
    stage.add_group()
    lift = stage.cluster.hold(hold, stage.group)
    stage.delete()
    return lift


def paused(stage: Stage) -> Lift:
    """The Cluster is paused."""
    if stage.group:
        stage.add_group()
    stage.cluster.pause()
    stage.delete()
    return lambda: stage.cluster.pause(False)


def parent_gone(stage: Stage, kind: str) -> Lift:
    """The Cluster or OpenStackCluster goes before its machines."""
    kube, cluster = stage.lab.kube, stage.cluster
    (backup,) = cluster.objects(kind)
    stage.delete()
    kube.force_remove(kind, meta.name(backup))

    def restore() -> None:
        if kind == "Cluster":
            kube.create(kind, backup)
            kube.delete(kind, cluster.stack_id)
            return
        # Until it has its status again, the provider would release machines.
        cluster.pause()
        kube.create(kind, backup)
        cluster.pause(False)

    return restore


def server_locked(stage: Stage) -> Lift:
    """Nova answers 409, because the server is locked."""
    server = stage.add_group()
    server.locked = True
    stage.delete()
    return lambda: setattr(server, "locked", False)


def never_provisioned(stage: Stage) -> Lift:
    """A full quota refuses a machine's server, and its deletion stalls.

    A failed create alone holds no deletion. Here the provider's search for
    the server fails as well, which it only logs.
    """
    quotas, project = stage.lab.cloud.server_quotas, stage.cluster.project
    quotas[project] = len(
        state.where(stage.lab.cloud.servers, project_id=project)
    )
    stage.request_group()
    _wait_for_failed_create(stage)
    del quotas[project]
    lift = stage.cluster.hold("lookup", stage.group)
    stage.delete()
    return lift


def stuck_volume(stage: Stage) -> Lift:
    """A machine's boot volume stays in ``creating``, so it has no server.

    Cinder refuses to delete the volume, and the provider never gives up.
    """
    cloud, cluster = stage.lab.cloud, stage.cluster
    cloud.without_storage.add(cluster.project)
    stage.request_group(labels=cluster.row().labels | BOOT_VOLUMES)
    _wait_for_failed_create(stage)
    cloud.without_storage.discard(cluster.project)
    stage.delete()
    return lambda: cloud.fail_new_volumes(cluster.project)


def _wait_for_failed_create(stage: Stage) -> None:
    def has_given_up() -> bool:
        return any(
            condition.get("reason") == "InstanceCreateFailed"
            for kind in ("OpenStackServer", "OpenStackMachine")
            for obj in stage.cluster.objects(kind, stage.group)
            for condition in meta.dig(obj, "status", "conditions") or []
        )

    stage.wait(has_given_up, "the provider to give up")
