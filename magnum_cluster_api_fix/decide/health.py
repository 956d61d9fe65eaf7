"""Judge a cluster's health from its Cluster, its sets and its Machines.

A new machine without a ready Node makes a cluster unhealthy at once, as it
does upstream. Evidence that upstream does not use counts only when no
ordinary resize or upgrade explains it, because clients act on ``UNHEALTHY``.
"""

from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
import dataclasses
import datetime
import functools

from magnum_cluster_api_fix.decide import status
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.health import Health
from magnum_cluster_api_fix.model.health import Node
from magnum_cluster_api_fix.model.health import Status
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import QUIET_AFTER
from magnum_cluster_api_fix.model.work import Operation
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules import wording
from magnum_cluster_api_fix.rules.causes import access

# What is read besides the Cluster.
KINDS = (kinds.CONTROL_PLANE, kinds.DEPLOYMENT, kinds.MACHINE)
# As long as upstream's health check waits for a Node that is not ready.
LASTING = datetime.timedelta(minutes=5)

_NOT_MADE = dataclasses.replace(
    catalog.NO_PROGRESS,
    next_step="See why with `magnum-cluster-api-fix explain CLUSTER`.",
)
_NO_CLUSTER = Blocker(
    catalog.IN_A_CHANGE[catalog.CLUSTER_MISSING], wording.NO_CLUSTER
)

_Moment = datetime.datetime | None


def judge(snapshot: Snapshot, record: ClusterRecord) -> Health:
    if snapshot.failures:
        return _unknown(snapshot, access.blocker_for(snapshot.failures[0]))
    if snapshot.cluster is None:
        if record.status.startswith("CREATE") and not record.has_address:
            return Health(Status.UNKNOWN)
        return _unknown(snapshot, _NO_CLUSTER)
    if not snapshot.of_kind(kinds.CONTROL_PLANE, kinds.MACHINE):
        return Health(Status.UNKNOWN)
    return _Cluster(snapshot, record, snapshot.cluster).health()


def has_lasted(trouble: Verdict) -> bool:
    """Say whether a trouble is too old for a reboot or a rollout."""
    return _has_lasted(trouble.work.snapshot, trouble.work.since, LASTING)


def copy_sizes(health: Health, record: ClusterRecord) -> Iterator[Step]:
    """Copy the autoscaler's sizes to the records that are still as judged."""
    for group in record.groups:
        if group in health.sizes:
            # A newer time of change would count as a new request.
            columns = records.changed_at(group.changed_at)
            columns["node_count"] = size = health.sizes[group]
            why = f"The autoscaler has set its size to {size}."
            yield from status.write(
                group, group.status, group.reason, why, Stage.PICK_UP, columns
            )


def _unknown(snapshot: Snapshot, blocker: Blocker) -> Health:
    work = Work(snapshot, operation=Operation.HEALTH)
    return Health(Status.UNKNOWN, (Verdict(work, (blocker,)),))


def _has_lasted(
    snapshot: Snapshot, since: _Moment, span: datetime.timedelta
) -> bool:
    return since is not None and snapshot.now - since >= span


def _earliest(moments: Iterable[_Moment]) -> _Moment:
    return min(filter(None, moments), default=None)


def _has_ready_node(machine: KubeObject) -> bool:
    return bool(machine.node and machine.facts.node_ready)


def _names(machines: Sequence[KubeObject]) -> str:
    return text.names(machine.name for machine in machines)


@dataclasses.dataclass(frozen=True)
class _Cluster:
    """A cluster whose objects have all been read."""

    snapshot: Snapshot
    record: ClusterRecord
    cluster: KubeObject

    def health(self) -> Health:
        of_api = list(self._of_api())
        entries = self.snapshot.topology.entries
        of_groups = [
            trouble
            for entry in sorted({*entries, *self._machines, *self._sets})
            for trouble in self._of_group(entry)
        ]
        # The masters come first, and a mere wait comes last.
        of_groups.sort(key=lambda v: v.blockers[0].cause in catalog.PASSING)
        troubles = (*of_api, *of_groups)
        found = Health(
            Status.UNHEALTHY if troubles else Status.HEALTHY, troubles
        )
        if not troubles and (why := self._why_unknown()):
            found = _unknown(self.snapshot, why)
        return dataclasses.replace(
            found,
            api_serves=not of_api,
            nodes=tuple(map(self._node, self.snapshot.of_kind(kinds.MACHINE))),
            sizes=dict(self._new_sizes()),
        )

    @functools.cached_property
    def _groups(self) -> dict[str, GroupRecord]:
        return {
            kinds.CONTROL_PLANE_ENTRY if group.is_master else group.name: group
            for group in self.record.groups
        }

    @functools.cached_property
    def _sets(self) -> dict[str, KubeObject]:
        deployments = self.snapshot.of_kind(kinds.DEPLOYMENT)
        found = {each.entry: each for each in deployments if each.entry}
        for plane in self.snapshot.of_kind(kinds.CONTROL_PLANE):
            found[kinds.CONTROL_PLANE_ENTRY] = plane
        return found

    @functools.cached_property
    def _machines(self) -> dict[str, list[KubeObject]]:
        found: dict[str, list[KubeObject]] = {}
        for machine in self.snapshot.of_kind(kinds.MACHINE):
            found.setdefault(machine.entry, []).append(machine)
        return found

    def _is_changing(self, entry: str) -> bool:
        group = self._groups.get(entry)
        return group is not None and group.in_progress

    def _node(self, machine: KubeObject) -> Node:
        servers = (
            ref.name
            for ref in machine.references
            if ref.group == kinds.INFRASTRUCTURE_GROUP
        )
        return Node(
            machine.name,
            next(servers, machine.name),
            _has_ready_node(machine) and not self._has_sick_member(machine),
        )

    def _new_sizes(self) -> Iterator[tuple[GroupRecord, int]]:
        topology = self.snapshot.topology
        for entry in set(topology.entries) - set(topology.replicas):
            group, found = self._groups.get(entry), self._sets.get(entry)
            if group is None or found is None or found.replicas is None:
                continue
            # During a request, the count is what the tenant has asked for.
            is_busy = group.in_progress or group.deleting
            if found.replicas != group.node_count and not is_busy:
                yield group, found.replicas

    def _why_unknown(self) -> Blocker | None:
        """Say why Cluster API's reports do not show health, if so."""
        if self.cluster.terminating and not self.record.deleting:
            return _NO_CLUSTER
        if self.cluster.paused:
            summary = "Cluster API is paused, and does not check the cluster."
            return Blocker(catalog.PAUSED, summary, (self.cluster,))
        if blocker := next(access.webhook_down(Work(self.snapshot)), None):
            return blocker
        masters = self._machines.get(kinds.CONTROL_PLANE_ENTRY, [])
        if unchecked := list(filter(self._has_unchecked_member, masters)):
            summary = f"Cluster API cannot check etcd on {_names(unchecked)}."
            cause = catalog.CONTROL_PLANE_NOT_READY
            return Blocker(cause, summary, tuple(unchecked))
        return None

    def _has_unchecked_member(self, machine: KubeObject) -> bool:
        facts = machine.facts
        if machine.terminating or facts.etcd_unknown is None:
            return False
        # A new member is unknown from its creation, however long it boots.
        times = (facts.etcd_unknown.at, facts.node_since)
        return all(_has_lasted(self.snapshot, t, LASTING) for t in times)

    def _trouble(
        self, entry: str, since: _Moment, blocker: Blocker
    ) -> Verdict:
        work = Work(
            self.snapshot,
            self._groups.get(entry),
            blocker.objects,
            since,
            operation=Operation.HEALTH,
        )
        return Verdict(work, (blocker,))

    def _of_api(self) -> Iterator[Verdict]:
        entry = kinds.CONTROL_PLANE_ENTRY
        plane, facts = self._sets.get(entry), self.cluster.facts
        masters = self._machines.get(entry, [])
        cause = catalog.CONTROL_PLANE_NOT_READY
        summary = "The cluster's Kubernetes API cannot be reached."
        if facts.control_plane_initialized is False or not masters:
            summary = "The control plane is not up."
            since = (plane or self.cluster).changed_at
            if self.record.changing:
                cause = catalog.IN_PROGRESS
        elif facts.api_unreachable:
            since = facts.api_unreachable_since
        elif plane and plane.facts.unavailable_since:
            summary = "The control plane is not available."
            since = plane.facts.unavailable_since
            if self._may_be_rollout(since):
                return
        elif plane and self._sees_no_master(plane, masters):
            silent = (m for m in masters if m.facts.node_unknown)
            times = filter(None, (m.facts.node_since for m in silent))
            since = max(times, default=plane.changed_at)
            if self._may_be_rollout(since):
                return
        else:
            return
        yield self._trouble(entry, since, Blocker(cause, summary, (*masters,)))

    def _sees_no_master(
        self, plane: KubeObject, masters: Sequence[KubeObject]
    ) -> bool:
        """Say whether the masters' state shows that the API does not answer.

        The old style has no probe, and keeps a Machine's last conditions
        while the API is down. Only the count of ready masters goes to zero.
        A kubelet that says "not ready" explains that count otherwise.
        """
        if self.cluster.facts.api_answers or plane.ready_replicas != 0:
            return False
        return any(
            _has_ready_node(m) or (m.node and m.facts.node_unknown)
            for m in masters
        )

    def _may_be_rollout(self, since: _Moment) -> bool:
        """Say whether a master that joins or leaves can explain a gap."""
        return self._is_changing(kinds.CONTROL_PLANE_ENTRY) and not (
            _has_lasted(self.snapshot, since, QUIET_AFTER)
        )

    def _has_sick_member(self, machine: KubeObject) -> bool:
        """Say whether a pod of the control plane fails on a ready Node."""
        if machine.terminating or not _has_ready_node(machine):
            return False
        facts, snapshot = machine.facts, self.snapshot
        # These come and go while another master joins or leaves.
        for error in filter(None, (facts.etcd_error, facts.manager_error)):
            if _has_lasted(snapshot, error.at, LASTING):
                return True
        # A new master's Node can be ready before its pods are.
        is_starting = self._is_changing(machine.entry) and not _has_lasted(
            snapshot, facts.node_since, LASTING
        )
        return facts.pod_error is not None and not is_starting

    def _of_group(self, entry: str) -> Iterator[Verdict]:
        machines = self._machines.get(entry, [])
        staying = [each for each in machines if not each.terminating]
        if sick := list(filter(self._has_sick_member, staying)):
            yield self._trouble(
                entry,
                _earliest(
                    m.facts.unavailable_since or m.changed_at for m in sick
                ),
                Blocker(
                    catalog.CONTROL_PLANE_NOT_READY,
                    f"A pod of the control plane fails on {_names(sick)}.",
                    tuple(sick),
                ),
            )
        missing = self._wanted(entry) - len(staying)
        # A machine that leaves counts until its replacement has been made.
        counted = machines if missing > 0 else staying
        unready = [each for each in counted if not _has_ready_node(each)]
        if ill := [each for each in unready if each.node]:
            summary = f"The Node of {_names(ill)} is not ready."
            yield self._trouble(
                entry,
                _earliest(machine.facts.node_since for machine in ill),
                Blocker(catalog.NODE_NOT_READY, summary, tuple(ill)),
            )
        if new := [each for each in unready if not each.node]:
            summary = f"No Node has joined yet for {_names(new)}."
            yield self._trouble(
                entry,
                _earliest(machine.created_at for machine in new),
                Blocker(catalog.IN_PROGRESS, summary, tuple(new)),
            )
        if missing > 0 and not self._is_changing(entry):
            yield from self._of_missing(entry, missing)

    def _wanted(self, entry: str) -> int:
        """Return how many machines a group should have."""
        found, topology = self._sets.get(entry), self.snapshot.topology
        if found and not found.terminating:
            return found.replicas or 0
        if entry not in topology.entries or self.cluster.terminating:
            return 0
        # Nobody has deleted the group, and yet its set has gone.
        group = self._groups.get(entry)
        return topology.replicas.get(entry, group.node_count if group else 0)

    def _of_missing(self, entry: str, missing: int) -> Iterator[Verdict]:
        """Name the machines that a group has long wanted, and not got."""
        if found := self._sets.get(entry):
            name = text.names([found])
            since = found.deleted_at or found.facts.short_since
        else:
            name = f"Node group {text.names([entry])}"
            error = self.cluster.facts.topology_error
            since = error.at if error else None
        if _has_lasted(self.snapshot, since, LASTING):
            summary = f"{name} lacks {text.count(missing, 'machine')}."
            blocker = Blocker(_NOT_MADE, summary, (found or self.cluster,))
            yield self._trouble(entry, since, blocker)
