"""What the management cluster holds of one Magnum cluster."""

from collections.abc import Sequence
import dataclasses

from oslo_log import log as logging

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.decide import changes
from magnum_cluster_api_fix.decide import members
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.objects import Event
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe.sources import Source

LOG = logging.getLogger(__name__)

_GROUP_LABELLED = (
    kinds.DEPLOYMENT,
    kinds.MACHINE_SET,
    kinds.MACHINE,
    kinds.OS_MACHINE,
)


def read_cluster(
    source: Source, blank: Snapshot, record: ClusterRecord
) -> Snapshot:
    """The Cluster and its topology. Such a snapshot shows nothing gone."""
    snapshot = dataclasses.replace(
        blank,
        record=record,
        stack=record.stack,
        project_id=record.project_id,
        kinds_read=frozenset(),
        whole_cluster=False,
    )
    try:
        raw = source.cluster(record) if record.stack else None
        if raw is None:
            return snapshot
        cluster = capi.read_object(kinds.CLUSTER, raw)
        if (
            cluster.labels.get(kinds.UUID_LABEL) or record.uuid
        ) != record.uuid:
            return dataclasses.replace(snapshot, name_taken=True)
        is_fallback = source.kube.is_fallback(kinds.CLUSTER, raw)
        topology = capi.read_topology(raw)
    except errors.ServiceError as error:
        return dataclasses.replace(
            snapshot, cluster_read=False, failures=(error.failure,)
        )
    return dataclasses.replace(
        snapshot,
        cluster=cluster,
        topology=topology,
        webhook_down=kinds.CLUSTER if is_fallback else None,
    )


def read_whole_tree(source: Source, top: Snapshot) -> Snapshot:
    snapshot = read(source, top, kinds.TREE)
    return dataclasses.replace(snapshot, whole_cluster=True)


def read_groups(
    source: Source,
    top: Snapshot,
    record: ClusterRecord,
    groups: Sequence[GroupRecord | None],
) -> Snapshot:
    """Only these groups' objects, as long as each plainly has some left.

    That keeps a poll's cost apart from the cluster's size.
    """
    names = [group.name if group else "" for group in groups]
    if (
        top.cluster is None
        or top.cluster.paused
        or not all(map(kinds.is_label_value, names))
    ):
        return read_whole_tree(source, top)
    snapshot = read(source, top, _GROUP_LABELLED, names)
    if snapshot.failures:
        return snapshot
    # Unlabelled objects and other groups' claims could now matter.
    if not all(members.objects(snapshot, record, group) for group in groups):
        return read_whole_tree(source, top)
    if any(obj.terminating for obj in snapshot.of_kind(kinds.OS_MACHINE)):
        return read(source, snapshot, (kinds.OS_CLUSTER, kinds.OS_SERVER))
    return snapshot


def read_changes(
    source: Source,
    top: Snapshot,
    record: ClusterRecord,
    groups: Sequence[GroupRecord | None],
) -> Snapshot:
    """The least that shows how far they are. Upstream's poll comes on top."""
    names = [g.name if g and not g.is_master else "" for g in groups]
    if changes.control_plane_is_down(top) or not all(
        map(kinds.is_label_value, names)
    ):
        snapshot = read(source, top, _above_machines(top, record))
        names = []
    else:
        snapshot = top
    if not snapshot.failures:
        wanted = (kinds.MACHINE, kinds.OS_MACHINE)
        snapshot = read(source, snapshot, wanted, names)
    found = (changes.of(snapshot, record, group) for group in groups)
    if not snapshot.failures and any(
        change and (change.unprovided or change.leaving) for change in found
    ):
        return read(source, snapshot, [kinds.OS_SERVER])
    return snapshot


def _above_machines(top: Snapshot, record: ClusterRecord) -> list[kinds.Kind]:
    """A new cluster gets its infrastructure first, then its control plane."""
    if top.cluster and record.status == records.CREATE_IN_PROGRESS:
        if top.cluster.condition("InfrastructureReady", "False"):
            return [kinds.OS_CLUSTER]
        if top.cluster.condition("InfrastructureReady", "True"):
            return [kinds.CONTROL_PLANE]
    return [kinds.CONTROL_PLANE, kinds.OS_CLUSTER]


def with_the_rest(source: Source, snapshot: Snapshot) -> Snapshot:
    """The kinds that ``read_changes`` has left out."""
    unread = [kind for kind in kinds.TREE if kind not in snapshot.kinds_read]
    return read(source, snapshot, unread)


def read(
    source: Source,
    snapshot: Snapshot,
    wanted: Sequence[kinds.Kind],
    groups: Sequence[str] = (),
) -> Snapshot:
    stack = snapshot.stack
    for kind in wanted:
        try:
            found = source.of_cluster(kind, stack, groups) if stack else []
            objects = tuple(capi.read_object(kind, raw) for raw in found)
            is_fallback = found and source.kube.is_fallback(kind, found[0])
        except errors.ServiceError as error:
            failures = (*snapshot.failures, error.failure)
            snapshot = dataclasses.replace(snapshot, failures=failures)
            if error.forbidden:
                continue
            # Each further read would wait out a timeout of its own.
            break
        snapshot = dataclasses.replace(
            snapshot,
            objects=snapshot.objects + objects,
            kinds_read=snapshot.kinds_read | {kind},
            webhook_down=snapshot.webhook_down
            or (kind if is_fallback else None),
        )
    return snapshot


# The reads below only explain a wait, so their failure is not a cause.


def with_bootstrap_configs(source: Source, snapshot: Snapshot) -> Snapshot:
    """A Machine waits for its own once its infrastructure has gone."""
    awaited = {
        ref.name
        for machine in snapshot.of_kind(kinds.MACHINE)
        if machine.terminating
        and any(map(snapshot.is_missing, machine.references))
        for ref in machine.references
        if ref.kind == kinds.BOOTSTRAP.name
    }
    if not awaited:
        return snapshot
    listed = read(source, snapshot, [kinds.BOOTSTRAP]).of_kind(kinds.BOOTSTRAP)
    held = [obj for obj in listed if obj.terminating and obj.name in awaited]
    return dataclasses.replace(snapshot, objects=(*snapshot.objects, *held))


def with_secret(source: Source, snapshot: Snapshot) -> Snapshot:
    name = kinds.cloud_config_name(snapshot.stack or "")
    try:
        raw = source.get(kinds.SECRET, name, snapshot.namespace)
    except errors.ServiceError as error:
        LOG.debug("%s", error)
        # Without the Cluster, only its label shows whose the stack_id is.
        if snapshot.cluster is None and not error.forbidden:
            failures = (*snapshot.failures, error.failure)
            return dataclasses.replace(snapshot, failures=failures)
        return snapshot
    owner = fields.text(raw, "metadata", "labels", kinds.UUID_LABEL)
    return dataclasses.replace(
        snapshot,
        has_secret=raw is not None,
        secret_owner=owner,
        secret_region=capi.read_region(raw),
    )


def with_class(source: Source, snapshot: Snapshot) -> Snapshot:
    name, namespace = (
        snapshot.topology.class_name,
        snapshot.topology.class_namespace,
    )
    try:
        missing = (
            name and source.get(kinds.CLUSTER_CLASS, name, namespace) is None
        )
    except errors.ServiceError as error:
        LOG.debug("%s", error)
        return snapshot
    return dataclasses.replace(snapshot, class_missing=bool(missing))


def read_warnings(
    source: Source, objects: Sequence[KubeObject]
) -> tuple[Event, ...]:
    uids = {obj.uid for obj in objects}
    try:
        events = map(capi.read_event, source.warnings())
    except errors.ServiceError as error:
        LOG.debug("%s", error)
        return ()
    return tuple(event for event in events if event.uid in uids)


def read_credential(
    source: Source, snapshot: Snapshot, name: str = ""
) -> tuple[str, str] | None:
    """The ID and secret of the cluster's application credential.

    A password is never tried: failures could lock its user out.
    """
    name = name or kinds.cloud_config_name(snapshot.stack or "")
    try:
        raw = source.get(kinds.SECRET, name, snapshot.namespace)
    except errors.ServiceError as error:
        LOG.debug("%s", error)
        return None
    for auth in capi.read_clouds(raw)[:1]:
        credential_id = fields.text(auth, "application_credential_id")
        secret = fields.text(auth, "application_credential_secret")
        if credential_id and secret:
            return credential_id, secret
    return None
