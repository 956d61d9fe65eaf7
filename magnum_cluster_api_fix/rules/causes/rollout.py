"""Causes that hold a create or an upgrade, once servers can be had."""

from collections.abc import Iterator
import datetime
import re

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.change import BOOT_TIME
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.objects import Event
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.work import QUIET_AFTER
from magnum_cluster_api_fix.model.work import Operation
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules import wording

_CANNOT_ADD = ("FailedInitialization", "FailedScaleUp")
_WEBHOOK = re.compile(r'failed calling webhook "\S*cluster\.x-k8s\.io"')
_PREFLIGHT = re.compile(r"preflight|is blocked because")


def cluster_missing(change: Change) -> Iterator[Blocker]:
    snapshot, record = change.snapshot, change.snapshot.record
    # Magnum saves a new cluster's records before it makes the Cluster.
    is_new = record and record.status.startswith("CREATE") and not change.quiet
    if snapshot.cluster_read and not (snapshot.cluster_is_live or is_new):
        yield Blocker(catalog.CLUSTER_MISSING, wording.NO_CLUSTER)


def node_not_joined(change: Change) -> Iterator[Blocker]:
    if change.operation is Operation.MACHINE_DELETION:
        return
    late = {
        server_id: machine
        for machine in sorted(change.pending, key=str)
        if not machine.node and (server_id := _long_active(change, machine))
    }
    if late:
        yield Blocker(
            catalog.NODE_NOT_JOINED,
            f"The server of {text.names(m.name for m in late.values())} has "
            "been ACTIVE for ten minutes, and no Node has joined.",
            tuple(late.values()),
            command=("openstack", "console", "log", "show", next(iter(late))),
        )


def _long_active(change: Change, machine: KubeObject) -> str:
    """Return the ID of a Machine's server, if it has had the time to boot."""
    snapshot = change.snapshot
    below = [
        found
        for ref in machine.references
        if ref.kind == kinds.OS_MACHINE.name
        for kind in (kinds.OS_MACHINE, kinds.OS_SERVER)
        if (found := snapshot.named(kind, ref.name))
    ]
    if not below or any(obj in change.unprovided for obj in below):
        return ""
    times = (obj.facts.server_active_at for obj in (machine, *below))
    since = min(filter(None, times), default=machine.changed_at)
    is_late = since and snapshot.now - since >= BOOT_TIME
    return (machine.server_id or below[0].server_id) if is_late else ""


def upgrade_refused(change: Change) -> Iterator[Blocker]:
    """Name a refused upgrade, which leaves node groups in progress."""
    snapshot, record = change.snapshot, change.snapshot.record
    if (
        record
        and record.status == records.UPDATE_FAILED
        and record.upgrade_is_open
        and change.group in record.changes
        and len(change.ready) == len(change.machines) == change.wanted
        and snapshot.topology.version == record.coe_version
    ):
        yield Blocker(
            catalog.UPDATE_REFUSED,
            "The cluster's update has failed, and Cluster API has nothing to "
            "do. The cluster's own status reason says why.",
        )


def manager_down(change: Change) -> Iterator[Blocker]:
    """Name a webhook that keeps the control plane from making a Machine."""
    for plane in change.of_kind(kinds.CONTROL_PLANE):
        for event in _recent_events(change, plane):
            if event.reason in _CANNOT_ADD and _WEBHOOK.search(event.message):
                yield Blocker(
                    catalog.CONTROLLER_DOWN,
                    "The control plane cannot add a machine, because a "
                    "webhook of Cluster API does not answer.",
                    detail=event.message,
                )


def _recent_events(change: Change, plane: KubeObject) -> list[Event]:
    """Return its Events since it last made a Machine, which ends a wait."""
    made = [
        machine.created_at
        for machine in change.machines
        if machine.created_at and kinds.CONTROL_PLANE_LABEL in machine.labels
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
        for machine in snapshot.of_kind(kinds.MACHINE)
        if kinds.CONTROL_PLANE_LABEL in machine.labels
    ]
    members = [m for m in masters if m.node and not m.terminating]
    asked = list(members)
    # The summary also counts members that are still booting, or leaving.
    if len(members) == len(masters):
        asked += snapshot.of_kind(kinds.CONTROL_PLANE)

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
