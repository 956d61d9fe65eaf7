"""Causes in the control plane, and in the managers that make machines."""

from collections.abc import Iterator
import datetime
import re

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.objects import Event
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.work import QUIET_AFTER
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text

_WEBHOOK = re.compile(r'failed calling webhook "\S*cluster\.x-k8s\.io"')
# It quotes the masters' pods.
_PREFLIGHT_EVENT = "ControlPlaneUnhealthy"
# How long a new master's pods may take to start, once its Node is ready.
_PODS_START_IN = datetime.timedelta(minutes=5)


def api_is_down(snapshot: Snapshot) -> bool:
    """Say whether a control plane that has been up cannot be reached.

    Then nothing is known of its etcd, or of any Node.
    """
    facts = snapshot.cluster.facts if snapshot.cluster else None
    return bool(
        facts
        and facts.api_unreachable
        and facts.control_plane_initialized is not False
    )


def api_down(change: Change) -> Iterator[Blocker]:
    snapshot, cluster = change.snapshot, change.snapshot.cluster
    if not (cluster and api_is_down(snapshot)) or change.awaited:
        return
    # A drain that waits for the API has a cause of its own.
    if any(machine.node for machine in change.terminating(kinds.MACHINE)):
        return
    since = cluster.facts.api_unreachable_since
    # In a new cluster, the probe has failed since before its first master.
    has_lasted = change.quiet
    if since and snapshot.record and snapshot.record.has_address:
        has_lasted = snapshot.now - since >= QUIET_AFTER
    if has_lasted:
        yield Blocker(
            catalog.API_UNREACHABLE,
            "The cluster's Kubernetes API cannot be reached.",
            (cluster,),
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
    if api_is_down(snapshot):
        return []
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


def not_ready(change: Change) -> Iterator[Blocker]:
    snapshot = change.snapshot
    if not change.has_control_plane or api_is_down(snapshot):
        return
    # A manager that is down leaves its conditions out of date.
    if snapshot.webhook_down or any(manager_down(change)):
        return
    cause = catalog.CONTROL_PLANE_NOT_READY
    if sick := [m for m in change.pending if _pods_fail(change, m)]:
        name = text.first_name(machine.name for machine in sick)
        summary = f"The etcd or API server of master {name} does not run."
        detail = str(sick[0].facts.pod_error)
        yield Blocker(cause, summary, tuple(sick), detail=detail)
        return
    is_busy = change.unprovided or any(not m.node for m in change.machines)
    if is_busy or change.leaving:
        return
    for plane in change.of_kind(kinds.CONTROL_PLANE):
        if trouble := _trouble(change, plane):
            summary, detail = trouble
            yield Blocker(cause, summary, (plane,), detail=detail)


def _pods_fail(change: Change, master: KubeObject) -> bool:
    """Say whether a master's Node is ready, and its etcd or API is not."""
    facts, now = master.facts, change.snapshot.now
    if not (facts.node_ready and facts.pod_error):
        return False
    since = max(
        filter(None, (facts.node_since, facts.pod_error.at)), default=now
    )
    return facts.pod_crashes or now - since >= _PODS_START_IN


def _trouble(change: Change, plane: KubeObject) -> tuple[str, str] | None:
    """Return what is wrong, in our words and in the controller's."""
    facts = plane.facts
    if change.machines and (said := change.snapshot.derived(etcd_errors)):
        if any(obj.facts.etcd_error for obj in (plane, *change.machines)):
            return "The control plane's etcd is not healthy.", said[0]
        return "Cluster API cannot reach the control plane's etcd.", said[0]
    # A member that has just joined fails these for a moment.
    if not change.quiet:
        return None
    unhealthy = "A member of the control plane is not healthy."
    if facts.member_error:
        return unhealthy, str(facts.member_error)
    # The rest only follows from a Node that is not ready, which has its rule.
    if any(not machine.facts.node_ready for machine in change.pending):
        return None
    if facts.scaling_block:
        return unhealthy, str(facts.scaling_block)
    for event in _recent_events(change, plane):
        if event.reason == _PREFLIGHT_EVENT:
            return unhealthy, event.message
    if facts.startup_error or plane.ready is False:
        return "The control plane is not up.", str(facts.startup_error or "")
    return None
