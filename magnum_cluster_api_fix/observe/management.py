"""What the management cluster holds of one Magnum cluster."""

from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Sequence
import itertools
from typing import Any

from oslo_log import log as logging

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.decide.change import rollout
from magnum_cluster_api_fix.decide.whose import members
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.objects import Event
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.reads import Unknown
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.snapshot import Top
from magnum_cluster_api_fix.observe.sources import Source

LOG = logging.getLogger(__name__)

_GROUP_LABELLED = (
    kinds.DEPLOYMENT,
    kinds.MACHINE_SET,
    kinds.MACHINE,
    kinds.OS_MACHINE,
)
_ADD_ON_KINDS = (kinds.SECRET, kinds.RESOURCE_SET, kinds.CONFIG_MAP)


def read_cluster(
    source: Source, snapshot: Snapshot, record: ClusterRecord
) -> Snapshot:
    """Read the Cluster and its topology, and no other object."""
    try:
        raw = (
            source.get(
                kinds.CLUSTER, snapshot.names.stack, snapshot.names.namespace
            )
            if record.stack
            else None
        )
        if raw is None:
            return snapshot.but(top=Known(Top(None, Topology())))
        cluster = capi.read_object(kinds.CLUSTER, raw)
        if cluster.labels.get(kinds.UUID_LABEL) not in (None, "", record.uuid):
            return snapshot.but(
                top=Known(Top(None, Topology(), is_anothers=True))
            )
        is_fallback = source.kube.is_fallback(kinds.CLUSTER, raw)
        top = Known(Top(cluster, capi.read_topology(raw)))
    except errors.ServiceError as error:
        return snapshot.but(top=Unknown(error.failure))
    return snapshot.but(
        top=top, webhook_down=kinds.CLUSTER if is_fallback else None
    )


def read_whole_tree(source: Source, top: Snapshot) -> Snapshot:
    return read(source, top, kinds.TREE).but(whole_cluster=True)


def read_groups(
    source: Source,
    top: Snapshot,
    record: ClusterRecord,
    groups: Sequence[GroupRecord | None],
) -> Snapshot:
    """Read only these groups' objects, while each plainly has some left.

    Otherwise read the whole tree.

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
    if any(obj.terminating for obj in snapshot.seen(kinds.OS_MACHINE)):
        return read(source, snapshot, (kinds.OS_CLUSTER, kinds.OS_SERVER))
    return snapshot


def read_changes(
    source: Source,
    top: Snapshot,
    record: ClusterRecord,
    groups: Sequence[GroupRecord | None],
) -> Snapshot:
    """Read the fewest objects that show how far these changes are."""
    names = [g.name if g and not g.is_master else "" for g in groups]
    snapshot = top
    if rollout.control_plane_is_down(top) or not all(
        map(kinds.is_label_value, names)
    ):
        snapshot = read(source, top, _above_machines(top, record))
        names = []
    if snapshot.failures:
        return snapshot
    snapshot = read(source, snapshot, (kinds.MACHINE, kinds.OS_MACHINE), names)
    if snapshot.failures:
        return snapshot
    more = set()
    for group in groups:
        change = rollout.of(snapshot, record, group)
        if change and (change.unprovided or change.leaving):
            more.add(kinds.OS_SERVER)
        if (
            change
            and group
            and (
                change.has_its_machines
                or rollout.replicas(snapshot, group) is None
            )
        ):
            more.add(rollout.set_kind(group))
    due = [kind for kind in kinds.TREE if kind in more - snapshot.kinds_read]
    return read(source, snapshot, due)


def _above_machines(top: Snapshot, record: ClusterRecord) -> list[kinds.Kind]:
    """Return the kinds above the Machines that a change may wait for.

    A new cluster gets its infrastructure first, then its control plane.
    """
    if top.cluster and record.status == records.CREATE_IN_PROGRESS:
        if top.cluster.facts.infrastructure_ready is False:
            return [kinds.OS_CLUSTER]
        if top.cluster.facts.infrastructure_ready:
            return [kinds.CONTROL_PLANE]
    return [kinds.CONTROL_PLANE, kinds.OS_CLUSTER]


def with_the_rest(source: Source, snapshot: Snapshot) -> Snapshot:
    """Add the kinds that ``read_changes`` has left out."""
    unread = [kind for kind in kinds.TREE if kind not in snapshot.kinds_read]
    return read(source, snapshot, unread)


def read(
    source: Source,
    snapshot: Snapshot,
    wanted: Sequence[kinds.Kind],
    groups: Sequence[str] = (),
) -> Snapshot:
    stack = snapshot.stack
    fallbacks: list[kinds.Kind] = []

    def listed(kind: kinds.Kind) -> list[Any]:
        found = source.of_cluster(kind, stack, groups) if stack else []
        if found and source.kube.is_fallback(kind, found[0]):
            fallbacks.append(kind)
        return found

    snapshot = with_lists(snapshot, wanted, listed, source.read_object)
    if fallbacks and not snapshot.webhook_down:
        return snapshot.but(webhook_down=fallbacks[0])
    return snapshot


def with_lists(
    snapshot: Snapshot,
    wanted: Iterable[kinds.Kind],
    listed: Callable[[kinds.Kind], list[Any]],
    read_object: Callable[[kinds.Kind, Any], KubeObject] = capi.read_object,
) -> Snapshot:
    """Add each kind's objects, or why they are unknown."""
    for kind in wanted:
        try:
            objects = tuple(read_object(kind, r) for r in listed(kind))
        except errors.ServiceError as error:
            snapshot = snapshot.with_list(kind, Unknown(error.failure))
            # Each further read would wait out a timeout of its own.
            if not error.forbidden:
                break
        else:
            snapshot = snapshot.with_list(kind, Known(objects))
    return snapshot


# The reads below only explain a wait, so their failure is not a cause.


def with_bootstrap_configs(source: Source, snapshot: Snapshot) -> Snapshot:
    """Add the terminating KubeadmConfigs that Machines wait for.

    A Machine waits for its own once its infrastructure has gone.
    """
    awaited = {
        ref.name
        for machine in snapshot.seen(kinds.MACHINE)
        if machine.terminating
        and any(map(snapshot.is_missing, machine.references))
        for ref in machine.references
        if ref.kind == kinds.BOOTSTRAP.name
    }
    if not awaited:
        return snapshot
    listed = read(source, snapshot, [kinds.BOOTSTRAP]).seen(kinds.BOOTSTRAP)
    held = [obj for obj in listed if obj.terminating and obj.name in awaited]
    return snapshot.with_list(kinds.BOOTSTRAP, Unknown(None, tuple(held)))


def with_secret(source: Source, snapshot: Snapshot, name: str) -> Snapshot:
    try:
        raw = source.get(kinds.SECRET, name, snapshot.names.namespace)
    except errors.ServiceError as error:
        LOG.debug("%s", error)
        # Without the Cluster, only its label shows whose the stack_id is.
        has_no_cluster = snapshot.cluster_read and snapshot.cluster is None
        decides = has_no_cluster and not error.forbidden
        return snapshot.but(secret=Unknown(error.failure if decides else None))
    return snapshot.but(secret=Known(capi.read_cloud_config(raw)))


def with_class(source: Source, snapshot: Snapshot) -> Snapshot:
    name, namespace = (
        snapshot.topology.class_name,
        snapshot.topology.class_namespace,
    )
    try:
        raw = name and source.get(kinds.CLUSTER_CLASS, name, namespace)
        found = (capi.read_object(kinds.CLUSTER_CLASS, raw),) if raw else ()
    except errors.ServiceError as error:
        LOG.debug("%s", error)
        return snapshot
    return snapshot.but(
        has_class=Known(bool(found or not name)),
        supports=(*snapshot.supports, *found),
    )


def may_delete_machines(source: Source) -> Known[bool] | Unknown:
    try:
        return Known(source.allows(Verb.DELETE, kinds.MACHINE))
    except errors.ServiceError as error:
        return Unknown(error.failure)


def read_add_ons(source: Source, snapshot: Snapshot) -> tuple[KubeObject, ...]:
    names = snapshot.own_names
    sets = [n for kind, n in names.add_ons if kind == kinds.RESOURCE_SET]
    try:
        found = (
            source.get(kinds.RESOURCE_SET, n, names.namespace) for n in sets
        )
        return tuple(
            capi.read_object(kinds.RESOURCE_SET, r) for r in found if r
        )
    except errors.ServiceError as error:
        LOG.debug("%s", error)
        return ()


def read_labelled(
    source: Source, snapshot: Snapshot
) -> tuple[KubeObject, ...]:
    """Read the Secrets and add-ons that have one of the cluster's labels."""
    names = snapshot.own_names
    values = {kinds.UUID_LABEL: names.uuid, kinds.CLUSTER_LABEL: names.stack}
    selectors = [
        f"{label}={value}"
        for label, value in values.items()
        if kinds.is_label_value(value)
    ]
    found: dict[object, KubeObject] = {}
    for kind, selector in itertools.product(_ADD_ON_KINDS, selectors):
        try:
            listed = source.kube.list_all(
                kind, names.namespace, labels=selector, metadata_only=True
            )
        except errors.ServiceError as error:
            LOG.debug("%s", error)
            # Each further read would wait out a timeout of its own.
            if not error.forbidden:
                break
        else:
            objects = (capi.read_object(kind, raw) for raw in listed)
            found.update((obj.key, obj) for obj in objects)
    return tuple(found.values())


def read_warnings(
    source: Source, objects: Sequence[KubeObject]
) -> tuple[Event, ...]:
    try:
        found = source.warnings(list(dict.fromkeys(o.uid for o in objects)))
    except errors.ServiceError as error:
        LOG.debug("%s", error)
        return ()
    return tuple(map(capi.read_event, found))


def read_credential(
    source: Source, snapshot: Snapshot, name: str
) -> tuple[str, str] | None:
    """Read the ID and secret of the cluster's application credential.

    A password is never tried: failures could lock its user out.
    """
    return credential_in(read_secret(source, snapshot, name))


def read_secret(source: Source, snapshot: Snapshot, name: str) -> Any:
    """Read a Secret's JSON; None if it is missing or cannot be read."""
    try:
        return source.get(kinds.SECRET, name, snapshot.names.namespace)
    except errors.ServiceError as error:
        LOG.debug("%s", error)
        return None


def credential_in(raw: Any) -> tuple[str, str] | None:
    for auth in capi.read_clouds(raw)[:1]:
        credential_id = fields.text(auth, "application_credential_id")
        secret = fields.text(auth, "application_credential_secret")
        if credential_id and secret:
            return credential_id, secret
    return None
