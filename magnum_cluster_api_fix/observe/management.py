"""What the management cluster holds of one Magnum cluster."""

from collections.abc import Sequence
import dataclasses

from oslo_log import log as logging

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import readers
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import remains
from magnum_cluster_api_fix.model.rows import GroupRow
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe.sources import Source

LOG = logging.getLogger(__name__)

_GROUP_LABELLED = (
    kinds.DEPLOYMENT,
    kinds.MACHINE_SET,
    kinds.MACHINE,
    kinds.OS_MACHINE,
)


def read_cluster(source: Source, blank: Snapshot) -> Snapshot:
    """The Cluster and its topology, and nothing below them yet."""
    row = blank.row
    snapshot = dataclasses.replace(
        blank, kinds_read=frozenset(), whole_cluster=False
    )
    try:
        raw = source.get(kinds.CLUSTER, row.stack) if row.stack else None
        if raw is None:
            return snapshot
        cluster = readers.read_object(kinds.CLUSTER, raw)
        if (cluster.labels.get(kinds.UUID_LABEL) or row.uuid) != row.uuid:
            return dataclasses.replace(snapshot, name_taken=True)
        topology = readers.read_topology(raw)
    except errors.ServiceError as error:
        return dataclasses.replace(
            snapshot, cluster_read=False, failures=(error.failure,)
        )
    return dataclasses.replace(snapshot, cluster=cluster, topology=topology)


def read_tree(
    source: Source,
    top: Snapshot,
    targets: Sequence[GroupRow | None],
    *,
    thorough: bool,
) -> Snapshot:
    """What lies below the Cluster, as far as these deletions need."""
    snapshot = None if thorough else _read_groups_only(source, top, targets)
    if snapshot is None:
        snapshot = _read(source, top, kinds.TREE)
        snapshot = dataclasses.replace(snapshot, whole_cluster=True)
    return _read_prerequisites(source, snapshot, targets)


def _read_groups_only(
    source: Source, top: Snapshot, targets: Sequence[GroupRow | None]
) -> Snapshot | None:
    """The cheap look at groups that plainly have machines left.

    It keeps a poll's cost apart from the cluster's size. None where
    unlabelled objects and other groups' claims could matter.
    """
    names = [group.name if group else "" for group in targets]
    if (
        top.cluster is None
        or top.cluster.paused
        or not all(map(kinds.is_label_value, names))
        or any(remains.of(top, group).stalled for group in targets)
    ):
        return None
    snapshot = _read(source, top, _GROUP_LABELLED, names)
    if snapshot.failures:
        return snapshot
    if not all(remains.of(snapshot, group).objects for group in targets):
        return None
    if any(obj.terminating for obj in snapshot.of_kind(kinds.OS_MACHINE)):
        return _read(source, snapshot, (kinds.OS_CLUSTER, kinds.OS_SERVER))
    return snapshot


def _read(
    source: Source,
    snapshot: Snapshot,
    wanted: Sequence[kinds.Kind],
    groups: Sequence[str] = (),
) -> Snapshot:
    stack = snapshot.row.stack
    for kind in wanted:
        try:
            found = source.of_cluster(kind, stack, groups) if stack else []
            objects = tuple(readers.read_object(kind, raw) for raw in found)
        except errors.ServiceError as error:
            snapshot = snapshot.with_failures(error.failure)
            if error.forbidden:
                continue
            # Each further read would wait out a timeout of its own.
            break
        snapshot = dataclasses.replace(
            snapshot,
            objects=snapshot.objects + objects,
            kinds_read=snapshot.kinds_read | {kind},
        )
    return snapshot


def _read_prerequisites(
    source: Source, snapshot: Snapshot, targets: Sequence[GroupRow | None]
) -> Snapshot:
    """Whether what a waiting controller needs is there."""
    deletions = [remains.of(snapshot, group) for group in targets]
    if any(deletion.failures for deletion in deletions):
        return snapshot
    topology = snapshot.topology
    needs_secret = any(d.terminating(*kinds.PROVIDER_KINDS) for d in deletions)
    needs_class = bool(topology.class_name) and any(
        deletion.awaits_topology for deletion in deletions
    )
    secret = kinds.cloud_config_name(snapshot.row.stack or "")
    return dataclasses.replace(
        snapshot,
        secret_missing=needs_secret
        and _is_missing(source, kinds.SECRET, secret, kinds.NAMESPACE),
        class_missing=needs_class
        and _is_missing(
            source,
            kinds.CLUSTER_CLASS,
            topology.class_name,
            topology.class_namespace,
        ),
    )


def _is_missing(
    source: Source, kind: kinds.Kind, name: str, namespace: str
) -> bool:
    try:
        return source.get(kind, name, namespace) is None
    except errors.ServiceError as error:
        # This read only explains a wait, so its failure is not a cause.
        LOG.debug("%s", error)
        return False
