"""What keeps a create or an upgrade from going on, once servers can be had."""

from collections.abc import Iterator
import re

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.change import BOOT_TIME
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.work import Operation
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text

# The conditions that turn True once the server is ACTIVE.
_SERVER_IS_UP = ("InstanceReady", "InfrastructureReady")
_ETCD = ("EtcdClusterHealthy",)
_MEMBERS = ("ControlPlaneComponentsHealthy", "MachinesReady")
_NOT_UP = ("Initialized", "Available", "Ready")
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


def control_plane(change: Change) -> Iterator[Blocker]:
    is_busy = change.unprovided or any(not m.node for m in change.machines)
    if is_busy or change.leaving or not change.has_control_plane:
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
        found = (plane.condition(type_, "False") for type_ in types)
        return [each.message or each.reason for each in found if each]

    if said := failing(_ETCD):
        return "The control plane's etcd is not healthy.", said[0]
    # A member that has just joined fails these for a moment.
    if not change.quiet:
        return None
    events = (e for e in change.snapshot.events if e.uid == plane.uid)
    messages = [c.message for c in plane.conditions] + [
        e.message for e in events
    ]
    if said := [*failing(_MEMBERS), *filter(_PREFLIGHT.search, messages)]:
        return "A member of the control plane is not healthy.", said[0]
    if (said := failing(_NOT_UP)) or not plane.ready:
        return "The control plane is not up.", " ".join(said[:1])
    return None
