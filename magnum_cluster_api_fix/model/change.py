"""An operation that stays upstream's, and that the package only explains."""

import dataclasses
import datetime

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.work import QUIET_AFTER
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import Operation
from magnum_cluster_api_fix.model.work import Work

# How long a server or a load balancer is given to boot.
BOOT_TIME = datetime.timedelta(minutes=10)


def is_ready(machine: KubeObject) -> bool:
    """Whether a Machine stays, and has a Node that is not known to be ill."""
    is_healthy = machine.facts.node_healthy is not False
    return bool(machine.node) and is_healthy and not machine.terminating


@dataclasses.dataclass(frozen=True)
class Change(Work):
    """A create, resize or upgrade, or a deletion of single Machines."""

    # How many machines it should end with.
    wanted: int = 0
    # Its terminating Machines, with the objects below them.
    leaving: Deletion | None = None
    # The change that has to end before this one can go on.
    awaited: "Change | None" = None

    @property
    def has_control_plane(self) -> bool:
        return self.group is None or self.group.is_master

    @property
    def machines(self) -> list[KubeObject]:
        """Those that are not terminating."""
        return [m for m in self.of_kind(kinds.MACHINE) if not m.terminating]

    @property
    def outdated(self) -> list[KubeObject]:
        version = self.snapshot.topology.version
        return [
            machine
            for machine in self.machines
            if (version and machine.version not in ("", version))
            or machine.facts.up_to_date is False
        ]

    @property
    def ready(self) -> list[KubeObject]:
        outdated = {machine.key for machine in self.outdated}
        return [
            m for m in self.machines if is_ready(m) and m.key not in outdated
        ]

    @property
    def pending(self) -> list[KubeObject]:
        return [machine for machine in self.machines if not is_ready(machine)]

    @property
    def unprovided(self) -> list[KubeObject]:
        """The provider's objects that have yet to get what they stand for."""
        if self.operation is Operation.MACHINE_DELETION:
            return []
        return [
            obj
            for obj in self.of_kind(*kinds.PROVIDER_KINDS)
            if not obj.terminating and not self._is_provided(obj)
        ]

    def _is_provided(self, obj: KubeObject) -> bool:
        if obj.kind == kinds.OS_CLUSTER:
            cluster = self.snapshot.cluster
            return bool(obj.ready) and not (
                obj.facts.available is False
                or (cluster and cluster.facts.infrastructure_ready is False)
            )
        if obj.server_status:
            return obj.server_status not in ("BUILD", "ERROR")
        return bool(obj.server_id) and obj.ready is not False

    @property
    def idle_for(self) -> datetime.timedelta:
        """By the objects' own times, so that all conductors agree."""
        times = [self.since, *(obj.changed_at for obj in self.objects)]
        now = self.snapshot.now
        return now - max(filter(None, times), default=now)

    @property
    def stalled(self) -> bool:
        if self.operation is Operation.MACHINE_DELETION:
            return super().stalled
        if self.awaited is not None:
            return self.awaited.stalled
        return self.idle_for > self.snapshot.policy.stall_after

    @property
    def is_overdue(self) -> bool:
        return self.stalled or self.idle_for >= BOOT_TIME

    @property
    def quiet(self) -> bool:
        return self.stalled or self.idle_for >= QUIET_AFTER
