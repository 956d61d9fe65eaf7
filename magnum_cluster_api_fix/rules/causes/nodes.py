"""Causes in a new machine: no bootstrap data, no Node, or one not ready."""

from collections.abc import Iterator
from collections.abc import Sequence

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.change import BOOT_TIME
from magnum_cluster_api_fix.model.change import NODE_TIME
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.model.work import QUIET_AFTER
from magnum_cluster_api_fix.model.work import Operation
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import control_plane

_LONGEST_NODE_MESSAGE = 80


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
    # They are applied only once the first master is up.
    if _is_initialized(change) is False:
        return
    if any(not_joined(change)) or any(not_ready(change)):
        for each in change.snapshot.supports:
            if error := each.facts.apply_error:
                yield Blocker(
                    catalog.ADD_ON_FAILED,
                    f"The add-ons of {text.names([each])} cannot be applied.",
                    (each,),
                    detail=str(error),
                )


def _is_initialized(change: Change) -> bool | None:
    cluster = change.snapshot.cluster
    return cluster.facts.control_plane_initialized if cluster else None


def _lacks_cloud_controller(change: Change) -> bool:
    """Say whether the first master serves the API, and still has no Node.

    Cluster API finds a Node by the ID that the cloud controller gives it.
    """
    cluster = change.snapshot.cluster
    return bool(
        change.has_control_plane
        and _is_initialized(change)
        and cluster
        and cluster.facts.api_answers
        and not any(m.node for m in change.of_kind(kinds.MACHINE))
    )


def not_joined(change: Change) -> Iterator[Blocker]:
    if control_plane.api_is_down(change.snapshot):
        return
    now, progress = change.snapshot.now, change.progress
    waiting = [machine for machine in change.booted if not machine.node]
    late = [
        m for m in waiting if now - (change.booted_at(m) or now) >= BOOT_TIME
    ]
    if late and change.operation is not Operation.MACHINE_DELETION:
        if _lacks_cloud_controller(change):
            yield Blocker(
                catalog.NO_CLOUD_CONTROLLER,
                "The first master runs, but the cloud controller has not set "
                "up its Node.",
                tuple(late),
            )
            return
        servers = text.count(len(late), "server")
        summary = f"{servers} got no Node in ten minutes."
        # The control plane neither adds nor removes a master meanwhile.
        if change.has_control_plane and all(map(change.is_outdated, late)):
            summary = f"{_names(late)}, of an earlier request, has no Node."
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
    if control_plane.api_is_down(change.snapshot):
        return
    now, progress = change.snapshot.now, change.progress
    ill = [m for m in change.pending if m.node and not m.facts.node_ready]
    late = [
        machine
        for machine in ill
        if now - (machine.facts.node_since or now) >= NODE_TIME
        or (change.stalled and change.quiet and machine not in change.booting)
    ]
    if late:
        said = min(late, key=str).facts.node_error
        verb = "is" if len(late) == 1 else "are"
        is_new = change.record and change.record.is_open
        nodes = text.count(len(late), "new Node" if is_new else "Node")
        summary = f"{nodes} {verb} not ready"
        summary += text.ending(_nodes_words(said.message if said else ""))
    elif progress and progress.replaced and progress.joined:
        late, summary = ill, "New Nodes join, and do not become ready."
    else:
        return
    command = ("openstack", "server", "show")
    yield _blocker(change, catalog.NODE_NOT_READY, summary, late, command)


def _nodes_words(message: str) -> str:
    """Return the start of what a Node says of itself."""
    words = text.scrub(message.removeprefix("* Node.Ready: "))
    return text.shorten(words, _LONGEST_NODE_MESSAGE)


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
    machines = sorted(machines, key=str)
    ids = (o.server_id for m in machines for o in (m, *change.below(m)))
    server_id = next(filter(None, ids), None)
    command = (*command, server_id) if server_id else ()
    return Blocker(cause, summary, tuple(machines), command=command)


def _names(machines: Sequence[KubeObject]) -> str:
    return text.first_name(machine.name for machine in machines)
