"""Which reads a cluster's operations call for, and in which order."""

from collections.abc import Sequence
import dataclasses
import datetime
import enum

from oslo_log import log as logging
from oslo_utils import timeutils

from magnum_cluster_api_fix.decide import remains
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.cloud import CloudView
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.work import STARTED
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import State
from magnum_cluster_api_fix.observe import management
from magnum_cluster_api_fix.observe import openstack
from magnum_cluster_api_fix.observe.memory import Memory
from magnum_cluster_api_fix.observe.sources import Source

LOG = logging.getLogger(__name__)

Targets = Sequence[GroupRecord | None]


class Depth(enum.Enum):
    # What it takes to start a deletion.
    START = enum.auto()
    # What decides, and once nothing moves also what explains.
    POLL = enum.auto()
    # What decides and what explains, at once.
    SURVEY = enum.auto()
    # All that a repair could touch or leave behind.
    FULL = enum.auto()


def now() -> datetime.datetime:
    moment: datetime.datetime = timeutils.utcnow()
    return moment.replace(tzinfo=datetime.timezone.utc)


def _deletions(snapshot: Snapshot, targets: Targets) -> list[Deletion]:
    record = snapshot.record
    return [remains.of(snapshot, record, t) for t in targets] if record else []


@dataclasses.dataclass(frozen=True)
class Observer:
    source: Source
    cloud: openstack.Reader
    memory: Memory
    depth: Depth = Depth.POLL

    def observe(
        self,
        record: ClusterRecord,
        policy: Policy,
        targets: Targets,
        *,
        fresh: bool = True,
    ) -> Snapshot:
        """Without ``fresh``, a stalled deletion's cloud may be minutes old."""
        subjects = frozenset((target or record).uuid for target in targets)
        blank = Snapshot(now(), policy, subjects=subjects)
        snapshot = management.read_cluster(self.source, blank, record)
        targets = [
            deletion.group
            for deletion in _deletions(snapshot, targets)
            if self._is_wanted(deletion.state)
        ]
        if not (snapshot.cluster_read and targets):
            return snapshot
        if self.depth is Depth.FULL or None in targets:
            snapshot = management.read_whole_tree(self.source, snapshot)
        elif self.depth is not Depth.START:
            snapshot = management.read_groups(
                self.source, snapshot, record, targets
            )
        if all(remains.is_excused(snapshot, f) for f in snapshot.failures):
            snapshot = self._read_further(snapshot, record, targets, fresh)
        self._warn_of_excused(snapshot)
        return snapshot

    def _is_wanted(self, state: State) -> bool:
        if self.depth is Depth.START:
            return state is State.REQUESTED
        return self.depth is Depth.FULL or state in (State.REQUESTED, *STARTED)

    def _read_further(
        self,
        snapshot: Snapshot,
        record: ClusterRecord,
        targets: Targets,
        fresh: bool,
    ) -> Snapshot:
        if self.depth is Depth.START:
            return self._deciding(snapshot, record, targets, set())
        snapshot = self._prerequisites(snapshot, targets)
        look = self.memory.recall(snapshot, _deletions(snapshot, targets))
        snapshot = dataclasses.replace(snapshot, changed_at=look.changed_at)
        deletions = _deletions(snapshot, targets)
        current: set[Api] = set()
        if self.depth is Depth.POLL and look.is_recent(snapshot.now):
            snapshot = dataclasses.replace(
                snapshot, cloud=look.cloud, events=look.events
            )
            if not fresh and all(deletion.stalled for deletion in deletions):
                current = set(filter(look.cloud.knows, Api))
        elif self.depth is not Depth.POLL or any(d.quiet for d in deletions):
            snapshot = self._explaining(snapshot, targets)
            current = {*snapshot.cloud.found, *snapshot.cloud.failures}
            look.taken_at, look.events = snapshot.now, snapshot.events
        snapshot = self._deciding(snapshot, record, targets, current)
        look.cloud = snapshot.cloud
        return snapshot

    def _prerequisites(self, snapshot: Snapshot, targets: Targets) -> Snapshot:
        """Whether what a waiting controller needs is there."""
        snapshot = management.with_bootstrap_configs(self.source, snapshot)
        deletions = _deletions(snapshot, targets)
        if snapshot.stack and (
            self.depth is Depth.FULL
            or (snapshot.cluster is None and None in targets)
            or any(d.terminating(*kinds.PROVIDER_KINDS) for d in deletions)
        ):
            snapshot = management.with_secret(self.source, snapshot)
        if any(deletion.needs_class for deletion in deletions):
            snapshot = management.with_class(self.source, snapshot)
        return snapshot

    def _explaining(self, snapshot: Snapshot, targets: Targets) -> Snapshot:
        """What the controllers run into without saying so."""
        deletions, is_full = (
            _deletions(snapshot, targets),
            self.depth is Depth.FULL,
        )
        if snapshot.stack is None or not (
            is_full or any(deletion.objects for deletion in deletions)
        ):
            return snapshot
        going = [
            o for d in deletions for o in d.terminating(*kinds.PROVIDER_KINDS)
        ]
        if going:
            events = management.read_warnings(self.source, going)
            credential = management.read_credential(self.source, snapshot)
            snapshot = self.cloud.try_credential(
                dataclasses.replace(snapshot, events=events), credential
            )
        nova = remains.NOVA_READS if is_full else [Api.SERVERS]
        snapshot = self.cloud.read(snapshot, nova, deletions)
        apis = [
            api
            for deletion in _deletions(snapshot, targets)
            for api in openstack.explaining_reads(deletion)
        ]
        if is_full and None in targets:
            apis = [*openstack.OF_CLUSTERS, Api.CREDENTIALS]
        elif is_full:
            apis += openstack.OF_MACHINES
        return self.cloud.read(snapshot, dict.fromkeys(apis))

    def _deciding(
        self,
        snapshot: Snapshot,
        record: ClusterRecord,
        targets: Targets,
        current: set[Api],
    ) -> Snapshot:
        """Read on until all that decides is among the ``current`` reads."""
        while True:
            deletions = _deletions(snapshot, targets)
            due = (a for d in deletions for a in remains.reads(d))
            api = next((each for each in due if each not in current), None)
            if api is None:
                break
            snapshot = self.cloud.read(
                _without_old_failures(snapshot, current), [api], deletions
            )
            current.add(api)
        starting = [
            group
            for deletion in deletions
            if deletion.state is State.REQUESTED
            for group in (
                [deletion.group] if deletion.group else record.groups
            )
        ]
        if starting:
            return self.cloud.recorded_server_groups(
                snapshot, record, starting
            )
        return snapshot

    def _warn_of_excused(self, snapshot: Snapshot) -> None:
        deciding = (*remains.NOVA_READS, Api.BALANCERS, Api.FLOATING_IPS)
        failures = filter(None, map(snapshot.cloud.failures.get, deciding))
        for failure in (*snapshot.failures, *failures):
            call: Call = failure.call
            if remains.is_excused(snapshot, failure) and self.memory.is_new(
                call
            ):
                LOG.warning(
                    "%s forbids Magnum to %s. Deletions are decided without "
                    "that, and may leave something behind.",
                    call.service.value,
                    call,
                )


def _without_old_failures(snapshot: Snapshot, current: set[Api]) -> Snapshot:
    """A remembered outage must not stand in for a read that is due now."""
    view: CloudView = snapshot.cloud
    failures = {k: v for k, v in view.failures.items() if k in current}
    return dataclasses.replace(
        snapshot, cloud=dataclasses.replace(view, failures=failures)
    )
