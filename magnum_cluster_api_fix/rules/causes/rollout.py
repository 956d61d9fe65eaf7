"""Causes in a change's request: it was lost, has failed, or has no Cluster."""

from collections.abc import Iterator

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules import wording


def cluster_missing(change: Change) -> Iterator[Blocker]:
    snapshot, record = change.snapshot, change.snapshot.record
    if snapshot.cluster_is_live or not (snapshot.cluster_read and record):
        return
    if not record.status.startswith("CREATE") or record.has_address:
        yield Blocker(catalog.CLUSTER_MISSING, wording.NO_CLUSTER)
    # Magnum saves a new cluster's records before it makes the Cluster.
    elif change.quiet and not record.failed_for_good:
        yield Blocker(catalog.NEVER_CREATED, wording.NO_CLUSTER)


def operation_failed(change: Change) -> Iterator[Blocker]:
    """Name a request that Magnum's handler has failed."""
    record = change.record
    if record and record.failed_for_good and not change.was_refused:
        is_create = record.status == records.CREATE_FAILED
        yield Blocker(
            catalog.CREATE_FAILED if is_create else catalog.OPERATION_FAILED,
            f"Its last request has failed{text.ending(record.reason or '')}",
        )


def request_lost(change: Change) -> Iterator[Blocker]:
    group, counts = change.group, change.snapshot.topology.replicas
    if group and group.is_open and change.quiet:
        entry = kinds.CONTROL_PLANE_ENTRY if group.is_master else group.name
        if counts.get(entry) not in (None, group.node_count):
            yield Blocker(
                catalog.REQUEST_LOST,
                f"Magnum wants {text.count(group.node_count, 'node')}, "
                f"but Cluster API still has {counts[entry]}.",
            )


def upgrade_refused(change: Change) -> Iterator[Blocker]:
    """Name a refused upgrade, which leaves node groups in progress."""
    if (
        change.was_refused
        and change.record
        and not change.record.status.endswith("_COMPLETE")
    ):
        yield Blocker(
            catalog.UPDATE_REFUSED,
            "The cluster's update has failed, and Cluster API has nothing to "
            "do. The cluster's own status reason says why.",
        )
