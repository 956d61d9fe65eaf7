"""An operation that upstream carries out, and that the package judges."""

import dataclasses
import datetime
import functools
from typing import Any

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.progress import Progress
from magnum_cluster_api_fix.model.tries import Obstacle
from magnum_cluster_api_fix.model.tries import Request
from magnum_cluster_api_fix.model.work import QUIET_AFTER
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import Operation
from magnum_cluster_api_fix.model.work import Work

# How long a server or a load balancer is given to boot.
BOOT_TIME = datetime.timedelta(minutes=10)
# How long a Node is then given to get ready: as long as auto-healing waits.
NODE_TIME = datetime.timedelta(minutes=5)


def is_ready(machine: KubeObject) -> bool:
    """Say whether a Machine stays, and its Node is shown to be ready.

    A master's Node can be ready while its etcd and API server crash.
    """
    facts = machine.facts
    if machine.terminating or facts.member_ready is False:
        return False
    return bool(machine.node and facts.node_ready)


def _differs(wanted: str, found: str) -> bool:
    return bool(wanted and found and wanted != found)


@dataclasses.dataclass(frozen=True)
class Change(Work):
    """A create, resize or upgrade, or a deletion of single Machines."""

    # How many machines it should end with.
    wanted: int = 0
    # Whether it is one node group's part of the cluster's create or upgrade.
    is_joint: bool = False
    # When any part of that operation last moved.
    joint_moved_at: datetime.datetime | None = None
    # The Machines that are not ready, and that it does not answer for.
    excused: tuple[KubeObject, ...] = ()
    # Its terminating Machines, with the objects below them.
    leaving: Deletion | None = None
    # The change that has to end before this one can go on.
    awaited: "Change | None" = None
    # As stored, and brought up to this moment.
    progress: Progress | None = None
    # Whether it has machines that only a new try can get running.
    is_refused: bool = False
    # Whether the conductor makes that try now, or why it cannot make any.
    is_try_due: bool = False
    obstacle: Obstacle | None = None
    # What the tenant can ask for to have its stuck machines replaced.
    request: Request | None = None

    def but(self, **changes: Any) -> "Change":
        return dataclasses.replace(self, **changes)

    @property
    def has_control_plane(self) -> bool:
        return self.group is None or self.group.is_master

    @property
    def retry_at(self) -> datetime.datetime | None:
        return self.progress.retry_at if self.progress else None

    @property
    def was_refused(self) -> bool:
        """Whether the record holds an upgrade that the Cluster never got.

        Upstream alone leaves it so.
        """
        record = self.snapshot.record
        return bool(
            record
            and record.status == records.UPDATE_FAILED
            and record.failed_for_good
            and record.upgrade_is_open
            and self.snapshot.topology.version == record.coe_version
            and len(self.ready) == len(self.machines) == self.wanted
        )

    @functools.cached_property
    def machines(self) -> list[KubeObject]:
        """The Machines that are not terminating."""
        return [m for m in self.of_kind(kinds.MACHINE) if not m.terminating]

    def below(self, machine: KubeObject) -> list[KubeObject]:
        """Return the provider's objects of a Machine."""
        found = (
            self.snapshot.named(kind, ref.name)
            for ref in machine.references
            if ref.kind == kinds.OS_MACHINE.name
            for kind in (kinds.OS_MACHINE, kinds.OS_SERVER)
        )
        return list(filter(None, found))

    def is_outdated(self, machine: KubeObject) -> bool:
        topology = self.snapshot.topology
        image = topology.images.get(machine.entry, "")
        return (
            machine.facts.up_to_date is False
            or _differs(topology.version, machine.version)
            or any(_differs(image, o.image) for o in self.below(machine)[:1])
            or self.has_old_flavor(machine)
        )

    def has_old_flavor(self, machine: KubeObject) -> bool:
        flavor = self.snapshot.topology.flavors.get(machine.entry, "")
        return any(_differs(flavor, o.flavor) for o in self.below(machine)[:1])

    @functools.cached_property
    def outdated(self) -> list[KubeObject]:
        return list(filter(self.is_outdated, self.machines))

    @functools.cached_property
    def ready(self) -> list[KubeObject]:
        """The Machines that are ready and up to date."""
        found = filter(is_ready, self.machines)
        return [each for each in found if not self.is_outdated(each)]

    @property
    def settled(self) -> int:
        """How many Machines are up to date, and ready or excused."""
        excused = sum(not self.is_outdated(each) for each in self.excused)
        return len(self.ready) + excused

    @property
    def has_its_machines(self) -> bool:
        """Whether all wanted Machines are settled, and no other is left."""
        found = len(self.of_kind(kinds.MACHINE))
        is_read = kinds.OS_MACHINE in self.snapshot.kinds_read
        return is_read and self.settled == found == self.wanted

    def answers_for(self, obj: KubeObject) -> bool:
        return obj.key not in self._excused_keys

    @functools.cached_property
    def _excused_keys(self) -> frozenset[tuple[str, str, str]]:
        return frozenset(
            obj.key
            for machine in self.excused
            for obj in (machine, *self.below(machine))
        )

    @functools.cached_property
    def pending(self) -> list[KubeObject]:
        """Its own Machines that are not ready."""
        own = filter(self.answers_for, self.machines)
        return [machine for machine in own if not is_ready(machine)]

    @property
    def begun(self) -> list[KubeObject]:
        """The new machines that the provider works on without complaint."""
        waiting = [
            machine
            for machine in self._new_and_pending
            if any(obj.finalizers for obj in self.below(machine))
            and not any(
                obj.server_id or obj.errors for obj in self.below(machine)
            )
        ]
        return self.started + waiting

    @property
    def started(self) -> list[KubeObject]:
        """The new machines whose server is being built, or runs."""
        return [
            machine
            for machine in self._new_and_pending
            if any(obj.server_id for obj in self.below(machine))
            and all(o.server_status != "ERROR" for o in self.below(machine))
        ]

    @functools.cached_property
    def _new_and_pending(self) -> list[KubeObject]:
        return [each for each in self.pending if not self.is_outdated(each)]

    @functools.cached_property
    def booted(self) -> list[KubeObject]:
        """Its own machines whose server runs, and that are not ready."""
        return [
            machine
            for machine in self.pending
            if (below := self.below(machine))
            and all(map(self._is_provided, below))
        ]

    def booted_at(self, machine: KubeObject) -> datetime.datetime | None:
        objects = (machine, *self.below(machine))
        times = (obj.facts.server_active_at for obj in objects)
        return min(filter(None, times), default=machine.changed_at)

    @functools.cached_property
    def booting(self) -> list[KubeObject]:
        """Those of ``booted`` that still have time to join or to get ready."""
        return list(filter(self._has_time, self.booted))

    def _has_time(self, machine: KubeObject) -> bool:
        now = self.snapshot.now
        booted_for = now - (self.booted_at(machine) or now)
        if booted_for < BOOT_TIME:
            return True
        joined_at = machine.facts.node_since if machine.node else None
        # That time also moves each time that a Node falls sick.
        is_young = booted_for < BOOT_TIME + NODE_TIME
        return bool(joined_at and is_young and now - joined_at < NODE_TIME)

    @functools.cached_property
    def unprovided(self) -> list[KubeObject]:
        """The provider's objects that have yet to get what they stand for."""
        if self.operation is Operation.MACHINE_DELETION:
            return []
        return [
            obj
            for obj in self.of_kind(*kinds.PROVIDER_KINDS)
            if self.answers_for(obj)
            and not (obj.terminating or self._is_provided(obj))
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

    @functools.cached_property
    def silent_for(self) -> datetime.timedelta:
        """For how long none of its objects has changed."""
        own = filter(self.answers_for, self.objects)
        times = [self.since, *(obj.changed_at for obj in own)]
        now = self.snapshot.now
        return now - max(filter(None, times), default=now)

    @property
    def idle_for(self) -> datetime.timedelta:
        """For how long no machine has become ready or gone."""
        if self.progress is None:
            return self.silent_for
        moved_at = self.joint_moved_at or self.progress.moved_at
        return self.snapshot.now - moved_at

    @property
    def is_past_timeout(self) -> bool:
        """Whether a new cluster has used up its ``create_timeout``."""
        record = self.snapshot.record
        return bool(
            record
            and record.status.startswith("CREATE")
            and record.create_deadline
            and self.snapshot.now >= record.create_deadline
        )

    @property
    def stalled(self) -> bool:
        if self.operation is Operation.MACHINE_DELETION:
            return super().stalled
        if self.awaited is not None:
            return self.awaited.stalled
        policy = self.snapshot.policy
        limit = min(
            policy.stall_after, policy.fail_after or policy.stall_after
        )
        if self.is_past_timeout:
            limit = min(limit, BOOT_TIME)
        if self.joint_moved_at:
            return self.idle_for > limit
        return max(self.idle_for, self.silent_for) > limit

    @property
    def is_overdue(self) -> bool:
        return (self.stalled and self.quiet) or self.silent_for >= BOOT_TIME

    @property
    def quiet(self) -> bool:
        if self.operation is Operation.MACHINE_DELETION or self.awaited:
            return self.stalled or self.silent_for >= QUIET_AFTER
        # A replacement has its time too, however long the whole has stalled.
        policy = self.snapshot.policy
        limits = (policy.stall_after, policy.fail_after or QUIET_AFTER)
        return self.silent_for >= min(QUIET_AFTER, *limits)
