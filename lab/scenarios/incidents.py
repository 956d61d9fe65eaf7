"""Deletions that got stuck in the field, ready for a test or the demo.

Each function seeds a cluster, makes one of :mod:`lab.scenarios.troubles` and
lets the controllers go as far as they can. It does not poll. For the shapes
in which four of them really happened, see :mod:`lab.foreign_incidents`.
"""

from lab import fixture

# isort: split
from collections.abc import Callable
import dataclasses
from typing import Any

from lab import cluster as lab_cluster
from lab.fake_cloud import records
from lab.scenarios import simulated
from lab.scenarios import troubles

GROUP = "blue"


@dataclasses.dataclass(frozen=True)
class Incident:
    cluster: lab_cluster.Cluster
    #: The group being deleted. None means the whole cluster.
    group: str | None
    #: Removes the cause. The controllers then have work to do.
    lift: troubles.Lift


class _Seeded(simulated.SimulatedStage):
    """Has its group from the start, to save the cost of a real create."""

    def __init__(self, lab: fixture.Lab, nodes: int, **options: Any) -> None:
        super().__init__(lab)
        self.cluster = lab.seed_cluster(groups={GROUP: nodes}, **options)
        self.group = GROUP

    def add_group(self) -> records.Server:
        return self.cluster.servers(GROUP)[0]

    def request_group(self, **fields: Any) -> None:
        """Ask for the one machine of a group that was seeded empty."""
        cluster = self.cluster
        cluster.set_group(GROUP, status="CREATE_IN_PROGRESS", node_count=1)
        index = cluster.entries().index(GROUP)
        path = f"/spec/topology/workers/machineDeployments/{index}/replicas"
        change = {"op": "add", "path": path, "value": 1}
        self.lab.kube.patch("Cluster", cluster.stack_id, [change])

    def settle(self) -> None:
        self.lab.controllers.settle()

    def stuck(
        self, trouble: Callable[..., troubles.Lift], *details: str
    ) -> Incident:
        # Controllers in the background must not step in between.
        lock = self.lab.controllers.lock
        with lock:
            remove = trouble(self, *details)
        self.settle()

        def lift() -> None:
            with lock:
                remove()

        return Incident(self.cluster, self.group, lift)


def missing_deployment(lab: fixture.Lab, pin_driver: bool = False) -> Incident:
    """Five nodes have left the topology and are draining.

    Upstream's poll raises MachineDeploymentNotFound: in old releases even
    after the last machine has gone.
    """
    stage = _Seeded(lab, nodes=5, pin_driver=pin_driver)
    return stage.stuck(troubles.held, "drain")


def blocked_drain(lab: fixture.Lab) -> Incident:
    """A PodDisruptionBudget forbids the eviction of a pod."""
    return _Seeded(lab, nodes=1).stuck(troubles.held, "drain")


def parent_gone(
    lab: fixture.Lab, parent: str = "OpenStackCluster"
) -> Incident:
    stage = _Seeded(lab, nodes=1)
    stage.group = None
    return stage.stuck(troubles.parent_gone, parent)


def paused_bastion(lab: fixture.Lab) -> Incident:
    """A move paused the Cluster and never finished.

    Magnum's clusters have no bastion: the pause freezes a group instead.
    """
    return _Seeded(lab, nodes=1).stuck(troubles.paused)


def never_provisioned(lab: fixture.Lab) -> Incident:
    return _Seeded(lab, nodes=0).stuck(troubles.never_provisioned)


def stuck_volume(lab: fixture.Lab) -> Incident:
    stage = _Seeded(lab, nodes=0, labels=troubles.BOOT_VOLUMES)
    return stage.stuck(troubles.stuck_volume)


def cloud_refuses(lab: fixture.Lab) -> Incident:
    return _Seeded(lab, nodes=1).stuck(troubles.server_locked)


SCENARIOS: dict[str, Callable[[fixture.Lab], Incident]] = {
    "missing-deployment": missing_deployment,
    "blocked-drain": blocked_drain,
    "parent-gone": parent_gone,
    "paused-bastion": paused_bastion,
    "never-provisioned": never_provisioned,
    "stuck-volume": stuck_volume,
    "cloud-refuses": cloud_refuses,
}
