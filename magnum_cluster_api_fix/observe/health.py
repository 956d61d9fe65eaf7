"""Reading what the health of many clusters is judged from."""

from collections.abc import Iterator
from collections.abc import Sequence

from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.decide import health
from magnum_cluster_api_fix.model.health import Health
from magnum_cluster_api_fix.model.reads import Unknown
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe import management
from magnum_cluster_api_fix.observe import observer
from magnum_cluster_api_fix.observe.sources import SharedLists

# So many clusters share a list. That bounds the memory of a round.
_BATCH = 300


def of_clusters(
    kube: Kube, records: Sequence[ClusterRecord], policy: Policy
) -> dict[str, Health]:
    """Return the health of each cluster, by its UUID."""
    return {
        record.uuid: health.judge(snapshot, record)
        for record, snapshot in _read(kube, records, policy)
    }


def _read(
    kube: Kube, records: Sequence[ClusterRecord], policy: Policy
) -> Iterator[tuple[ClusterRecord, Snapshot]]:
    outage: Unknown | None = None
    for start in range(0, len(records), _BATCH):
        batch = records[start : start + _BATCH]
        source, failures = SharedLists(kube, batch), []
        for record in batch:
            snapshot = Snapshot.of_record(observer.now(), policy, record)
            if outage and record.stack:
                yield record, snapshot.but(top=outage)
                continue
            snapshot = management.read_cluster(source, snapshot, record)
            if snapshot.cluster_read and snapshot.cluster:
                snapshot = management.read(source, snapshot, health.KINDS)
            if record.stack:
                failures.append(snapshot.failures)
            yield record, snapshot
        # Each further batch would wait out a timeout of its own.
        if failures and all(failures):
            outage = Unknown(failures[0][0])
