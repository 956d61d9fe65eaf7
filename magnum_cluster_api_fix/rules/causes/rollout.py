"""What keeps a create or an upgrade from going on, once servers can be had."""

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

# The conditions that turn True once the server is ACTIVE.
_SERVER_IS_UP = ("InstanceReady", "InfrastructureReady")
_MEMBERS = ("ControlPlaneComponentsHealthy", "MachinesReady")
_NOT_UP = ("Initialized", "Available", "Ready")
# With these reasons a sound control plane is not Ready.
_ROLLING = ("RollingUpdateInProgress", "ScalingUp", "ScalingDown")
_CANNOT_ADD = ("FailedInitialization", "FailedScaleUp")
_WEBHOOK = re.compile(r'failed calling webhook "\S*cluster\.x-k8s\.io"')
_PREFLIGHT = re.compile(r"preflight|is blocked because")


def cluster_missing(change: Change) -> Iterator[Blocker]:
    snapshot, record = change.snapshot, change.snapshot.record
    # Magnum saves a new cluster's records before it makes the Cluster.
    is_new = record and record.status.startswith("CREATE") and not change.quiet
    if snapshot.cluster_read and not (snapshot.cluster_is_live or is_new):
        yield Blocker(
            catalog.CLUSTER_MISSING,
            "The cluster's Cluster object is missing from the management "
            "cluster, or is being deleted there.",
        )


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
    """Its server's ID, if that has had the time to boot."""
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
    times = [
        condition.changed_at
        for obj in (machine, *below)
        for type_ in _SERVER_IS_UP
        if (condition := obj.condition(type_, "True"))
    ]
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
    asked = [(member, "EtcdMemberHealthy") for member in members]
    # The summary also counts members that are still booting, or leaving.
    if len(members) == len(masters):
        planes = snapshot.of_kind(kinds.CONTROL_PLANE)
        asked += ((plane, "EtcdClusterHealthy") for plane in planes)

    def is_old(moment: datetime.datetime | None) -> bool:
        return not moment or snapshot.now - moment > QUIET_AFTER

    statuses = ["False"]
    # A new member is Unknown from its creation, however long it boots.
    if all(is_old(member.changed_at) for member in members):
        statuses.append("Unknown")
    found = (obj.condition(t, s) for obj, t in asked for s in statuses)
    return [c.message or c.reason for c in found if c and is_old(c.changed_at)]


def control_plane(change: Change) -> Iterator[Blocker]:
    is_busy = change.unprovided or any(not m.node for m in change.machines)
    if is_busy or change.leaving or not change.has_control_plane:
        return
    # A manager that is down leaves its conditions out of date.
    if change.snapshot.webhook_down or any(manager_down(change)):
        return
    for plane in change.of_kind(kinds.CONTROL_PLANE):
        if trouble := _trouble(change, plane):
            yield Blocker(
                catalog.CONTROL_PLANE_NOT_READY,
                trouble[0],
                (plane,),
                detail=trouble[1],
            )


def _trouble(change: Change, plane: KubeObject) -> tuple[str, str] | None:
    """In our words and in the controller's."""

    def failing(types: tuple[str, ...]) -> list[str]:
        found = filter(None, (plane.condition(t, "False") for t in types))
        return [
            c.message or c.reason for c in found if c.reason not in _ROLLING
        ]

    if change.machines and (said := etcd_errors(change.snapshot)):
        return "The control plane's etcd is not healthy.", said[0]
    # A member that has just joined fails these for a moment.
    if not change.quiet:
        return None
    messages = [c.message for c in plane.conditions]
    messages += (event.message for event in _recent_events(change, plane))
    if said := [*failing(_MEMBERS), *filter(_PREFLIGHT.search, messages)]:
        return "A member of the control plane is not healthy.", said[0]
    if (said := failing(_NOT_UP)) or not plane.ready:
        return "The control plane is not up.", " ".join(said[:1])
    return None
