"""One round of Magnum's health task: its shared reads, and the causes."""

from collections.abc import Callable
from collections.abc import Sequence
import threading
import time

from magnum_cluster_api_fix.decide import cluster
from magnum_cluster_api_fix.decide.health import has_lasted
from magnum_cluster_api_fix.engine.clusters import Clusters
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.health import Health
from magnum_cluster_api_fix.model.health import Status
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.observe import cache
from magnum_cluster_api_fix.observe import health
from magnum_cluster_api_fix.observe.observer import Observer
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import wording
from magnum_cluster_api_fix.rules.judge import Judge

# Less than Magnum's default period, in seconds.
_LONGEST_ROUND = 50


class HealthRound:
    """Judges all of its clusters when the first is asked for."""

    def __init__(
        self,
        records: Sequence[ClusterRecord],
        observer: Observer,
        judge: Judge,
        policy: Policy,
    ) -> None:
        self.records = {record.uuid: record for record in records}
        self._observer, self._judge, self._policy = observer, judge, policy
        self._once = cache.for_one_look().once

    def health_of(self, uuid: str) -> Health:
        return self._all()[uuid]

    def _all(self) -> dict[str, Health]:
        kube, records = self._observer.source.kube, [*self.records.values()]
        return self._once(
            "health", lambda: health.of_clusters(kube, records, self._policy)
        )

    def cause_of(self, uuid: str) -> str:
        """Say why a cluster is not healthy, and who must do what."""
        worst = self.health_of(uuid).troubles[0]
        group, blocker = worst.work.group, worst.blockers[0]
        if deeper := self._deeper(uuid):
            return wording.for_health(deeper)
        # The poll has found why an operation's machines do not come.
        is_wait = blocker.cause in catalog.PASSING
        if is_wait and group and group.is_open and group.stored.code:
            return group.own_reason or ""
        return f"{wording.describe(blocker)} {wording.next_step(worst)}"

    def lasting(self) -> list[Verdict]:
        """Return the cause of each cluster that stays unhealthy."""
        return list(filter(None, map(self._lasting, self.records)))

    def failures(self) -> list[Failure]:
        """Return the failed reads that leave a cluster's health unknown."""
        failed = (
            failure
            for found in self._all().values()
            for trouble in found.troubles
            for failure in trouble.work.snapshot.failures
        )
        return list(dict.fromkeys(failed))

    def _lasting(self, uuid: str) -> Verdict | None:
        found = self.health_of(uuid)
        if found.status is not Status.UNHEALTHY:
            return None
        for trouble in filter(has_lasted, found.troubles):
            if trouble is found.troubles[0] and (deeper := self._deeper(uuid)):
                return Verdict(trouble.work, deeper.blockers)
            if trouble.blockers[0].cause not in catalog.PASSING:
                return trouble
        return None

    def _deeper(self, uuid: str) -> Verdict | None:
        """Return what keeps a complete node group from having its nodes."""
        group = _group_to_explain(self.health_of(uuid))
        if group is None:
            return None
        snapshot = self._once("observer", self._shared_observer).observe(
            self.records[uuid], self._policy, [group], fresh=False
        )
        for verdict in cluster.verdicts(self._judge, snapshot, History()):
            if (
                isinstance(verdict.work, Change)
                and not verdict.work.failures
                and verdict.blockers[0].cause not in catalog.PASSING
            ):
                return verdict
        return None

    def _shared_observer(self) -> Observer:
        return self._observer.for_many(
            [
                self.records[uuid]
                for uuid, found in self._all().items()
                if _group_to_explain(found)
            ]
        )


def _group_to_explain(found: Health) -> GroupRecord | None:
    """Return the group of the worst trouble, unless a poll explains it."""
    if found.status is not Status.UNHEALTHY:
        return None
    group = found.troubles[0].work.group
    return group if group and group.status.endswith("_COMPLETE") else None


class HealthRounds:
    """Gives the health jobs that Magnum starts together the same round."""

    def __init__(
        self,
        clusters: Clusters,
        observer: Observer,
        judge: Judge,
        policy: Callable[[], Policy],
    ) -> None:
        self._clusters, self._observer = clusters, observer
        self._judge, self._policy = judge, policy
        self._lock = threading.RLock()
        self._round: HealthRound | None = None
        self._began = 0.0

    def of(self, records: Sequence[ClusterRecord]) -> HealthRound:
        """Return a round of just these clusters. It has read nothing yet."""
        return HealthRound(
            records, self._observer, self._judge, self._policy()
        )

    def begin(self) -> HealthRound:
        with self._lock:
            living = [r for r in self._clusters.all() if not r.deleting]
            self._round, self._began = self.of(living), time.monotonic()
            return self._round

    def round_for(self, uuid: str) -> HealthRound | None:
        """Return the round that has a cluster; None if its record has gone."""
        with self._lock:
            current = self._round
            age = time.monotonic() - self._began
            if current is None or age > _LONGEST_ROUND:
                current = self.begin()
        if uuid in current.records:
            return current
        record = self._clusters.load(uuid)
        return self.of([record]) if record else None
