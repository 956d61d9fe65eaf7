"""Deletions that got stuck in the field, in a Magnum cluster's shape.

Each function sets the trouble up, asks Magnum for the deletion and lets the
controllers go as far as they can. It does not poll. For the shapes in which
four of them really happened, see :mod:`lab.foreign_incidents`.
"""

from __future__ import annotations

from collections.abc import Callable
import dataclasses
from typing import TYPE_CHECKING

from lab import fixture
from lab.cloud import state
from lab.controllers import meta

if TYPE_CHECKING:
    from lab import cluster as lab_cluster

GROUP = "blue"


@dataclasses.dataclass(frozen=True)
class Incident:
    cluster: lab_cluster.Cluster
    #: The group being deleted. None means the whole cluster.
    group: str | None
    #: Removes the cause. The controllers then have work to do.
    lift: Callable[[], object]


def missing_deployment(lab: fixture.Lab, pin_driver: bool = False) -> Incident:
    """Five nodes have left the topology and are draining.

    Upstream's poll raises MachineDeploymentNotFound: in old releases even
    after the last machine has gone.
    """
    cluster = lab.seed_cluster(groups={GROUP: 5}, pin_driver=pin_driver)
    return _delete_group(lab, cluster, cluster.hold("drain", GROUP))


def blocked_drain(lab: fixture.Lab) -> Incident:
    """A PodDisruptionBudget forbids the eviction of a pod."""
    cluster = lab.seed_cluster(groups={GROUP: 1})
    return _delete_group(lab, cluster, cluster.hold("drain", GROUP))


def parent_gone(
    lab: fixture.Lab, parent: str = "OpenStackCluster"
) -> Incident:
    """The OpenStackCluster, or the Cluster, went before the machines."""
    cluster = lab.seed_cluster(groups={GROUP: 1})
    (backup,) = cluster.objects(parent)
    name = meta.name(backup)
    with lab.controllers.lock:
        cluster.delete()
        lab.kube.force_remove(parent, name)
    lab.controllers.settle()

    def restore() -> None:
        with lab.controllers.lock:
            lab.kube.create(parent, backup)
            lab.kube.delete(parent, name)

    return Incident(cluster, None, restore)


def paused_bastion(lab: fixture.Lab) -> Incident:
    """A move paused the Cluster and never finished.

    Magnum's clusters have no bastion: the pause freezes a group instead.
    """
    cluster = lab.seed_cluster(groups={GROUP: 1})
    cluster.pause()
    return _delete_group(lab, cluster, lambda: cluster.pause(False))


def never_provisioned(lab: fixture.Lab) -> Incident:
    """A full quota refused a machine's server, and its deletion stalls.

    A failed create alone holds no deletion. Here the provider's search for
    the server fails as well, which it only logs.
    """
    cloud, cluster = lab.cloud, lab.seed_cluster(groups={GROUP: 0})
    used = state.where(cloud.servers, project_id=cluster.project)
    cloud.server_quotas[cluster.project] = len(used)
    _add_machine(lab, cluster)
    del cloud.server_quotas[cluster.project]
    return _delete_group(lab, cluster, cluster.hold("lookup", GROUP))


def stuck_volume(lab: fixture.Lab) -> Incident:
    """A machine's boot volume stays in ``creating``, so it has no server.

    Cinder refuses to delete the volume, and the provider never gives up.
    """
    cloud, labels = lab.cloud, {"boot_volume_size": "20"}
    cluster = lab.seed_cluster(groups={GROUP: 0}, labels=labels)
    cloud.without_storage.add(cluster.project)
    _add_machine(lab, cluster)
    cloud.without_storage.discard(cluster.project)
    return _delete_group(
        lab, cluster, lambda: cloud.fail_new_volumes(cluster.project)
    )


def _add_machine(lab: fixture.Lab, cluster: lab_cluster.Cluster) -> None:
    """Ask for the group's one machine, without the cost of a real create."""
    cluster.set_group(GROUP, status="CREATE_IN_PROGRESS", node_count=1)
    index = cluster.entries().index(GROUP)
    path = f"/spec/topology/workers/machineDeployments/{index}/replicas"
    lab.kube.patch(
        "Cluster", cluster.stack_id, [{"op": "add", "path": path, "value": 1}]
    )
    lab.controllers.settle()


def cloud_refuses(lab: fixture.Lab) -> Incident:
    """Nova answers 409, because the server is locked."""
    cluster = lab.seed_cluster(groups={GROUP: 1})
    (server,) = cluster.servers(GROUP)
    server.locked = True

    def unlock() -> None:
        server.locked = False

    return _delete_group(lab, cluster, unlock)


def _delete_group(
    lab: fixture.Lab, cluster: lab_cluster.Cluster, lift: Callable[[], object]
) -> Incident:
    cluster.delete_group(GROUP)
    lab.controllers.settle()
    return Incident(cluster, GROUP, lift)


SCENARIOS: dict[str, Callable[[fixture.Lab], Incident]] = {
    "missing-deployment": missing_deployment,
    "blocked-drain": blocked_drain,
    "parent-gone": parent_gone,
    "paused-bastion": paused_bastion,
    "never-provisioned": never_provisioned,
    "stuck-volume": stuck_volume,
    "cloud-refuses": cloud_refuses,
}
