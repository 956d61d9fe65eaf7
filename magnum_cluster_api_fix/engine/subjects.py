"""What the engine can work on."""

from collections.abc import Callable
import contextlib
import dataclasses

from magnum_cluster_api_fix.engine import configuration
from magnum_cluster_api_fix.engine import lock
from magnum_cluster_api_fix.engine.clusters import Clusters
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe import observer
from magnum_cluster_api_fix.observe.observer import Observer
from magnum_cluster_api_fix.observe.observer import Targets

Holding = contextlib.AbstractContextManager[lock.Lease | None]


def all_operations(record: ClusterRecord) -> Targets:
    return record.operations


@dataclasses.dataclass(frozen=True)
class ClusterSubject:
    uuid: str
    clusters: Clusters
    observer: Observer
    policy: Policy
    hold: Callable[[], Holding]
    # None: the cluster is no longer this caller's business.
    targets: Callable[[ClusterRecord], Targets | None] = all_operations
    # For the look before the lock, which may be out of date.
    unlocked_observer: Observer | None = None

    def observe(self, *, locked: bool) -> Snapshot:
        # A repair has that write in its plan.
        picks_up = locked and not self.policy.strict
        load = self.clusters.refresh if picks_up else self.clusters.load
        return self.observe_record(load(self.uuid), locked=locked)

    def observe_record(
        self, record: ClusterRecord | None, *, locked: bool = False
    ) -> Snapshot:
        targets = self.targets(record) if record else None
        if record is None or targets is None:
            return Snapshot(observer.now())
        chosen = (None if locked else self.unlocked_observer) or self.observer
        seen = chosen.observe(record, self.policy, targets, fresh=locked)
        if chosen.depth is observer.Depth.FULL and None in targets:
            return configuration.add(chosen.source, self.clusters, seen)
        return seen

    def with_records_reloaded(self, snapshot: Snapshot) -> Snapshot:
        record = self.clusters.refresh(self.uuid)
        if record is None or self.targets(record) is None:
            return Snapshot(snapshot.now)
        return dataclasses.replace(snapshot, record=record)


@dataclasses.dataclass(frozen=True)
class Unrecorded:
    """Any Kubernetes object, or leftovers: they have no record or lock."""

    look: Callable[[], Snapshot]

    def observe(self, *, locked: bool) -> Snapshot:
        return self.look()

    def with_records_reloaded(self, snapshot: Snapshot) -> Snapshot:
        return snapshot

    def hold(self) -> Holding:
        return contextlib.nullcontext()
