"""Which reads a cluster's operations call for, and in which order."""

from collections.abc import Iterator
from collections.abc import Sequence
import dataclasses
import datetime
import enum
import sys

from oslo_log import log as logging
from oslo_utils import timeutils

from magnum_cluster_api_fix.decide.change import asked
from magnum_cluster_api_fix.decide.change import completion
from magnum_cluster_api_fix.decide.change import deadline
from magnum_cluster_api_fix.decide.change import refused
from magnum_cluster_api_fix.decide.change import retry
from magnum_cluster_api_fix.decide.change import rollout
from magnum_cluster_api_fix.decide.deletion import remains
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.work import STARTED
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import State
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.observe import cache
from magnum_cluster_api_fix.observe import explaining
from magnum_cluster_api_fix.observe import management
from magnum_cluster_api_fix.observe import memory
from magnum_cluster_api_fix.observe import openstack
from magnum_cluster_api_fix.observe.allowance import Allowance
from magnum_cluster_api_fix.observe.allowance import Postponed
from magnum_cluster_api_fix.observe.sources import CachedLists
from magnum_cluster_api_fix.observe.sources import SharedLists
from magnum_cluster_api_fix.observe.sources import Source

LOG = logging.getLogger(__name__)

# For fewer, reads of their own cost less than lists for all.
_SHARE_AMONG = 4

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


def _works(snapshot: Snapshot, targets: Targets) -> list[Work]:
    record = snapshot.record
    return [
        rollout.of(snapshot, record, target)
        or remains.of(snapshot, record, target)
        for target in targets
        if record
    ]


def _deletions(snapshot: Snapshot, targets: Targets) -> list[Deletion]:
    return [w for w in _works(snapshot, targets) if isinstance(w, Deletion)]


def _has_a_try_due(work: Work) -> bool:
    return isinstance(work, Change) and retry.is_due(work)


def _cannot_wait(work: Work) -> bool:
    """Say whether this is a deletion, or a group's change that is complete."""
    if isinstance(work, Change):
        return work.group is not None and completion.is_complete(work)
    return True


def _deciding_reads(work: Work) -> Iterator[Api]:
    if isinstance(work, Change):
        yield from asked.reads(work)
    if isinstance(work, Deletion):
        yield from remains.reads(work)
    elif isinstance(work, Change) and work.unprovided and not work.awaited:
        if retry.is_due(work):
            yield from retry.reads(work)
        # A server that Nova is still building puts the failure off.
        elif (
            work.record
            and work.record.changing
            and deadline.is_out_of_time(work)
        ):
            yield Api.SERVERS


@dataclasses.dataclass(frozen=True)
class Pace:
    """What one round may do of the work that comes due by the clock."""

    looks: Allowance
    tries: Allowance
    # The reader for that work.
    cloud: openstack.Reader


@dataclasses.dataclass(frozen=True)
class Observer:
    source: Source
    cloud: openstack.Reader
    looks: cache.Cache
    depth: Depth = Depth.POLL
    pace: Pace | None = None

    def lagging(self) -> "Observer":
        """Return an observer whose lists come from the API server's cache."""
        source = CachedLists(self.source.kube, self.source.parsed)
        return dataclasses.replace(self, source=source)

    def for_round(
        self,
        records: Sequence[ClusterRecord],
        looks: Allowance,
        tries: Allowance,
    ) -> "Observer":
        """Return a shared observer that leaves some work to later rounds."""
        if len(records) < _SHARE_AMONG:
            return self
        # A round renews few looks, too few for a list of the whole cloud.
        cloud = self.cloud.shared(singly=sys.maxsize, by_id=True)
        pace = Pace(looks, tries, cloud)
        return dataclasses.replace(self.for_many(records), pace=pace)

    def for_many(self, records: Sequence[ClusterRecord]) -> "Observer":
        """Return an observer that shares its reads among these clusters.

        What it shows may be out of date.
        """
        if len(records) < _SHARE_AMONG:
            return self
        is_poll = self.depth is Depth.POLL
        return dataclasses.replace(
            self,
            source=SharedLists(self.source.kube, records, self.source.parsed),
            # In a poll, only few of them usually need the cloud.
            cloud=self.cloud.shared(
                singly=_SHARE_AMONG if is_poll else 0,
                by_id=self.depth is not Depth.SURVEY,
            ),
        )

    def observe(
        self,
        record: ClusterRecord,
        policy: Policy,
        targets: Targets,
        *,
        fresh: bool = True,
    ) -> Snapshot:
        """Read a snapshot of a cluster, for the operations of its targets.

        Without ``fresh``, what the cloud shows of a stalled deletion may be
        minutes old.
        """
        subjects = frozenset((target or record).uuid for target in targets)
        blank = Snapshot.of_record(now(), policy, record).but(
            subjects=subjects, is_cached=self.source.lags
        )
        snapshot = management.read_cluster(self.source, blank, record)
        if not snapshot.cluster_read:
            return snapshot
        wanted = list(filter(self._is_wanted, _works(snapshot, targets)))
        if not wanted:
            return snapshot
        targets = [work.group for work in wanted]
        snapshot = self._objects(snapshot, record, wanted)
        if not remains.unexcused(snapshot, snapshot.failures):
            snapshot = self._read_further(snapshot, record, targets, fresh)
        self._warn_of_excused(snapshot)
        return snapshot

    def _is_wanted(self, work: Work) -> bool:
        state = work.state if isinstance(work, Deletion) else State.UNDER_WAY
        if self.depth is Depth.START:
            return state is State.REQUESTED
        if state is State.NOT_REQUESTED:
            # Only its objects can show that a Machine is being deleted.
            return True
        if state is State.EXPIRED and work.group is None:
            # Its machines decide the status of its default groups.
            return True
        return self.depth is Depth.FULL or state in (State.REQUESTED, *STARTED)

    def _objects(
        self, top: Snapshot, record: ClusterRecord, works: list[Work]
    ) -> Snapshot:
        source, targets = self.source, [work.group for work in works]
        kinds_of_work = {type(work) for work in works}
        if self.depth is Depth.POLL and kinds_of_work == {Change}:
            if top.cluster is None:
                return top
            snapshot = management.read_changes(source, top, record, targets)
            if snapshot.failures:
                return snapshot
            works = _works(snapshot, targets)
            # The gate asks for all of it before a master is replaced.
            if any(
                isinstance(w, Change) and asked.corrected(w) for w in works
            ):
                return management.read_whole_tree(source, top)
            if not any(map(explaining.is_slow, works)):
                return snapshot
            return management.with_the_rest(source, snapshot)
        if (
            self.depth is Depth.FULL
            or None in targets
            or Change in kinds_of_work
            # Its record says nothing, so only its objects can.
            or not set(targets) <= set(record.operations)
        ):
            return management.read_whole_tree(source, top)
        if self.depth is Depth.START:
            return top
        return management.read_groups(source, top, record, targets)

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
        works = _works(snapshot, targets)
        look = memory.recall(self.looks, snapshot, works)
        often = explaining.awaits_an_event(works)
        snapshot = dataclasses.replace(snapshot, changed_at=look.changed_at)
        is_poll = self.depth is Depth.POLL
        current: set[Api] = set()
        is_kept = is_poll and look.is_recent(snapshot.now, often=often)
        reading = self
        if pace := self.pace:
            uuid, is_try = record.uuid, any(map(_has_a_try_due, works))
            # Without a credential a try stays due, and would use each turn.
            if refused.lacks_credential(snapshot.but(cloud=look.cloud)):
                is_try = False
            is_late = is_try and not pace.tries.take(uuid, snapshot.now, 1)
            if is_late and not any(map(_cannot_wait, works)):
                raise Postponed
            is_renewal = look.taken_at and not (is_kept or often)
            if is_renewal:
                cost = look.cloud_calls
                is_kept = not pace.looks.take(uuid, snapshot.now, cost)
            if is_renewal or is_try:
                reading = dataclasses.replace(self, cloud=pace.cloud)
        if is_kept:
            view = look.cloud.but(remembered=frozenset(look.cloud.reads))
            snapshot = snapshot.but(cloud=view, events=look.events)
            if not fresh and all(
                d.stalled for d in _deletions(snapshot, targets)
            ):
                current = set(filter(look.cloud.knows, Api))
        else:
            works = _works(snapshot, targets)
            sample = explaining.reporters(works, is_poll=is_poll)
            events = management.read_warnings(self.source, sample)
            snapshot = snapshot.but(events=events)
            works, look.add_ons = _works(snapshot, targets), ()
            if any(map(explaining.doubts_add_ons, works)):
                look.add_ons = management.read_add_ons(self.source, snapshot)
            if self.depth is Depth.FULL or any(
                explaining.is_due(work, at_once=not is_poll) for work in works
            ):
                snapshot = reading._explaining(snapshot, targets)
                current = set(snapshot.cloud.reads)
                look.taken_at, look.events = snapshot.now, snapshot.events
            elif any(map(explaining.is_slow, works)):
                look.taken_at, look.events = snapshot.now, snapshot.events
        snapshot = snapshot.but(supports=(*snapshot.supports, *look.add_ons))
        snapshot = reading._deciding(snapshot, record, targets, current)
        # The right is asked for as often as the cloud is.
        if look.taken_at == snapshot.now and any(
            map(explaining.awaits_a_try, _works(snapshot, targets))
        ):
            may_delete = management.may_delete_machines(self.source)
            look.may_delete_machines = may_delete
        snapshot = snapshot.but(may_delete_machines=look.may_delete_machines)
        look.cloud = snapshot.cloud
        if fresh and any(map(self._may_end, _deletions(snapshot, targets))):
            labelled = management.read_labelled(self.source, snapshot)
            snapshot = snapshot.but(labelled=labelled)
        return snapshot

    def _may_end(self, deletion: Deletion) -> bool:
        """Say whether this look can lead to a cluster's last step."""
        if deletion.group is not None:
            return False
        if self.depth is Depth.POLL:
            return remains.nothing_is_left(deletion)
        is_asked_for = deletion.state is not State.NOT_REQUESTED
        return self.depth is Depth.FULL and is_asked_for

    def _prerequisites(self, snapshot: Snapshot, targets: Targets) -> Snapshot:
        """Add the Secret, class and other objects that controllers need."""
        snapshot = management.with_bootstrap_configs(self.source, snapshot)
        works = _works(snapshot, targets)
        cluster, is_poll = snapshot.cluster, self.depth is Depth.POLL
        is_unreconciled = cluster and cluster.facts.topology_error
        # A healthy create is spared these.
        waiting = [
            work
            for work in works
            if isinstance(work, Deletion) or work.quiet or not is_poll
        ]
        if snapshot.stack and (
            self.depth is Depth.FULL
            or (cluster is None and None in targets)
            or any(work.terminating(*kinds.PROVIDER_KINDS) for work in works)
            or any(map(explaining.with_the_provider, waiting))
        ):
            snapshot = management.with_secret(
                self.source, snapshot, snapshot.names.cloud_config
            )
        if any(work.needs_class for work in waiting) or (
            is_unreconciled and any(work.needs_class for work in works)
        ):
            snapshot = management.with_class(self.source, snapshot)
        return snapshot

    def _explaining(self, snapshot: Snapshot, targets: Targets) -> Snapshot:
        """Add what the cloud shows of why the controllers wait.

        They run into such things without saying so.
        """
        works, is_full = _works(snapshot, targets), self.depth is Depth.FULL
        if snapshot.stack is None or not (
            is_full or any(work.objects for work in works)
        ):
            return snapshot
        nova = remains.NOVA_READS if is_full else [Api.SERVERS]
        snapshot = self.cloud.read(
            snapshot, nova, _deletions(snapshot, targets)
        )
        works = _works(snapshot, targets)
        if any(map(self._doubts_credential, works)):
            secret = management.read_secret(
                self.source, snapshot, snapshot.names.cloud_config
            )
            credential = management.credential_in(secret)
            snapshot = self.cloud.try_credential(snapshot, credential)
            snapshot = self.cloud.try_authorities(snapshot, secret)
        apis: list[Api] = []
        if is_full and None in targets:
            apis += (*openstack.FOR_A_CLUSTER, Api.CREDENTIALS)
        elif is_full:
            apis += openstack.FOR_A_GROUP
        apis += (api for work in works for api in explaining.reads(work))
        reader = self.cloud.with_all_parts() if is_full else self.cloud
        return reader.read(snapshot, dict.fromkeys(apis))

    def _doubts_credential(self, work: Work) -> bool:
        waiting = explaining.with_the_provider(work)
        # A survey does not log in for each cluster whose cause is plain.
        if self.depth is Depth.SURVEY:
            return not all(explaining.is_explained(work, o) for o in waiting)
        return bool(waiting)

    def _deciding(
        self,
        snapshot: Snapshot,
        record: ClusterRecord,
        targets: Targets,
        current: set[Api],
    ) -> Snapshot:
        """Read the cloud until every read that decides is in ``current``."""
        while True:
            works = _works(snapshot, targets)
            deletions = [each for each in works if isinstance(each, Deletion)]
            due = (api for work in works for api in _deciding_reads(work))
            api = next((each for each in due if each not in current), None)
            if api is None:
                break
            snapshot = self.cloud.read(
                _without_old_failures(snapshot, current), [api], deletions
            )
            current.add(api)
        # Only to log which volumes stay, so a failure holds nothing up.
        if Api.VOLUMES not in current and any(
            d.group is None and remains.nothing_is_left(d) for d in deletions
        ):
            snapshot = self.cloud.read(snapshot, [Api.VOLUMES])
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
        deciding = (
            *remains.NOVA_READS,
            Api.BALANCERS,
            Api.FLOATING_IPS,
        )
        failures = filter(None, map(snapshot.cloud.failures.get, deciding))
        for failure in (*snapshot.failures, *failures):
            call = failure.call
            if snapshot.excuses(failure):
                cache.log_once(
                    logging.WARNING,
                    f"{call.service.value} forbids Magnum to {call}. A "
                    f"deletion in {snapshot.record} is decided without that, "
                    "and may leave something behind.",
                )


def _without_old_failures(snapshot: Snapshot, current: set[Api]) -> Snapshot:
    """Drop the failed reads of the cloud that are only remembered.

    A remembered outage must not stand in for a read that is due now.
    """
    view = snapshot.cloud
    reads = {
        a: r for a, r in view.reads.items() if a in current or view.knows(a)
    }
    return snapshot.but(cloud=view.but(reads=reads))
