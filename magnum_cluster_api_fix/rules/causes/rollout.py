"""Causes that hold a create or an upgrade, once servers can be had."""

from collections.abc import Iterator
import datetime
import re

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.objects import Event
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.work import QUIET_AFTER
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules import wording

_WEBHOOK = re.compile(r'failed calling webhook "\S*cluster\.x-k8s\.io"')
# It quotes the masters' pods.
_PREFLIGHT_EVENT = "ControlPlaneUnhealthy"
_PREFLIGHT = re.compile(r"preflight|is blocked because")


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


def manager_down(change: Change) -> Iterator[Blocker]:
    """Name a webhook that keeps a set from making a Machine."""
    for maker in change.of_kind(kinds.CONTROL_PLANE, kinds.MACHINE_SET):
        said = [
            event.message
            for event in _recent_events(change, maker)
            if event.reason != _PREFLIGHT_EVENT
        ]
        if change.quiet:
            reports = (*maker.facts.errors, *maker.facts.scaling_errors)
            said += (each.message for each in reports if not each.is_summary)
        for message in filter(_WEBHOOK.search, said):
            yield Blocker(
                catalog.CONTROLLER_DOWN,
                "Cluster API cannot add a machine, because one of its "
                "webhooks does not answer.",
                detail=message,
            )


def _recent_events(change: Change, plane: KubeObject) -> list[Event]:
    """Return a set's Events since it last made a Machine.

    A new Machine shows that the earlier wait is over.
    """
    made = [
        machine.created_at
        for machine in change.machines
        if machine.created_at
        and (kinds.CONTROL_PLANE_LABEL in machine.labels)
        == (plane.kind == kinds.CONTROL_PLANE)
    ]
    return [
        event
        for event in change.snapshot.events
        if event.uid == plane.uid
        and not (made and event.seen_at and event.seen_at < max(made))
    ]


def etcd_errors(snapshot: Snapshot) -> list[str]:
    """Return what has been wrong with etcd for longer than a join takes."""
    masters = [
        machine
        for machine in snapshot.seen(kinds.MACHINE)
        if kinds.CONTROL_PLANE_LABEL in machine.labels
    ]
    members = [m for m in masters if m.node and not m.terminating]
    asked = list(members)
    # The summary also counts members that are still booting, or leaving.
    if len(members) == len(masters):
        asked += snapshot.seen(kinds.CONTROL_PLANE)

    def is_old(moment: datetime.datetime | None) -> bool:
        return not moment or snapshot.now - moment > QUIET_AFTER

    # A new member is unknown from its creation, however long it boots.
    is_settled = all(is_old(member.changed_at) for member in members)
    return [
        str(error)
        for facts in (obj.facts for obj in asked)
        for error in (facts.etcd_error, is_settled and facts.etcd_unknown)
        if error and is_old(error.at)
    ]


def control_plane(change: Change) -> Iterator[Blocker]:
    is_busy = change.unprovided or any(not m.node for m in change.machines)
    if is_busy or change.leaving or not change.has_control_plane:
        return
    # A manager that is down leaves its conditions out of date.
    if change.snapshot.webhook_down or any(manager_down(change)):
        return
    for plane in change.of_kind(kinds.CONTROL_PLANE):
        if trouble := _trouble(change, plane):
            summary, detail = trouble
            cause = catalog.CONTROL_PLANE_NOT_READY
            yield Blocker(cause, summary, (plane,), detail=detail)


def _trouble(change: Change, plane: KubeObject) -> tuple[str, str] | None:
    """Return what is wrong, in our words and in the controller's."""
    if change.machines and (said := etcd_errors(change.snapshot)):
        return "The control plane's etcd is not healthy.", said[0]
    # A member that has just joined fails these for a moment.
    if not change.quiet:
        return None
    facts, events = plane.facts, _recent_events(change, plane)
    messages = (*facts.messages, *(event.message for event in events))
    preflight = next(filter(_PREFLIGHT.search, messages), None)
    if error := facts.member_error or preflight:
        return "A member of the control plane is not healthy.", str(error)
    if facts.startup_error or plane.ready is False:
        return "The control plane is not up.", str(facts.startup_error or "")
    return None
