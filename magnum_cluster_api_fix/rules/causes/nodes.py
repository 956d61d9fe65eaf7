"""Causes in a new machine: no bootstrap data, no Node, or one not ready."""

from collections.abc import Iterator
from collections.abc import Sequence
import dataclasses
import datetime

from magnum_cluster_api_fix.model.change import BOOT_TIME
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.model.work import QUIET_AFTER
from magnum_cluster_api_fix.model.work import Operation
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text

# As long as upstream's health check waits.
_NOT_READY_FOR = datetime.timedelta(minutes=5)
_CORRECT = (
    " If the image is at fault, wait until the upgrade has failed. Then run "
    "`openstack coe cluster upgrade CLUSTER TEMPLATE` with the same version "
    "and a good image."
)


def bootstrap(change: Change) -> Iterator[Blocker]:
    stuck = [
        m for m in change.pending if m.facts.bootstrap_error and not m.node
    ]
    if stuck and (change.quiet or change.idle_for >= QUIET_AFTER):
        error = str(stuck[0].facts.bootstrap_error)
        ending = "."
        if "Certificates" in error:
            ending = ", because the cluster's certificates are not available."
        yield Blocker(
            catalog.BOOTSTRAP_FAILED,
            f"The bootstrap data of {_names(stuck)} cannot be made{ending}",
            tuple(stuck),
            detail=error,
        )


def add_ons(change: Change) -> Iterator[Blocker]:
    if any(not_joined(change)) or any(not_ready(change)):
        for each in change.snapshot.supports:
            if error := each.facts.apply_error:
                yield Blocker(
                    catalog.ADD_ON_FAILED,
                    f"The add-ons of {text.names([each])} cannot be applied.",
                    (each,),
                    detail=str(error),
                )


def not_joined(change: Change) -> Iterator[Blocker]:
    now, progress = change.snapshot.now, change.progress
    waiting = [machine for machine in change.booted if not machine.node]
    late = [
        m for m in waiting if now - (change.booted_at(m) or now) >= BOOT_TIME
    ]
    if late and change.operation is not Operation.MACHINE_DELETION:
        summary = (
            f"The server of {_names(late)} has been ACTIVE for ten minutes, "
            "and no Node has joined."
        )
    elif progress and progress.replaced and progress.unbuilt:
        yield Blocker(
            catalog.BUILT_TOO_SLOWLY,
            "Auto-healing replaces new machines before their servers have "
            f"started. It did so {text.count(progress.replaced, 'time')}.",
        )
        return
    elif progress and progress.replaced and not progress.joined:
        late, summary = waiting, "New servers start, and no Node joins."
    else:
        return
    command = ("openstack", "console", "log", "show")
    yield _blocker(change, catalog.NODE_NOT_JOINED, summary, late, command)


def not_ready(change: Change) -> Iterator[Blocker]:
    now, progress = change.snapshot.now, change.progress
    ill = [m for m in change.pending if m.node and not m.facts.node_ready]
    late = [
        machine
        for machine in ill
        if now - (machine.facts.node_since or now) >= _NOT_READY_FOR
        or (change.stalled and change.quiet)
    ]
    cluster = change.snapshot.cluster
    # Then nothing is known of any Node, and the control plane is the cause.
    if cluster and cluster.facts.api_unreachable:
        since = cluster.facts.api_unreachable_since or now
        if late or now - since >= _NOT_READY_FOR:
            yield Blocker(
                catalog.CONTROL_PLANE_NOT_READY,
                "The cluster's Kubernetes API cannot be reached.",
                (cluster,),
            )
        return
    if late:
        said = min(late, key=str).facts.node_error
        summary = f"The Node of {_names(late)} is not ready"
        summary += text.ending(said.message if said else "")
    elif progress and progress.replaced and progress.joined:
        late, summary = ill, "New Nodes join, and do not become ready."
    else:
        return
    command = ("openstack", "server", "show")
    yield _blocker(change, catalog.NODE_NOT_READY, summary, late, command)


def _blocker(
    change: Change,
    cause: Cause,
    summary: str,
    machines: Sequence[KubeObject],
    command: tuple[str, ...],
) -> Blocker:
    if change.progress and (times := change.progress.replaced):
        about = "about " if change.progress.estimated else ""
        summary += (
            f" Auto-healing has replaced a machine {about}"
            f"{text.count(times, 'time')}."
        )
    if change.operation is Operation.UPGRADE:
        cause = dataclasses.replace(
            cause, next_step=cause.next_step + _CORRECT
        )
    machines = sorted(machines, key=str)
    ids = (o.server_id for m in machines for o in (m, *change.below(m)))
    server_id = next(filter(None, ids), None)
    command = (*command, server_id) if server_id else ()
    return Blocker(cause, summary, tuple(machines), command=command)


def _names(machines: Sequence[KubeObject]) -> str:
    return text.names(machine.name for machine in machines)
