"""The steps that a deleting Machine takes before and after its server."""

from collections.abc import Iterator
import dataclasses
import re

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.model.verdict import Deletion
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text

# The reasons of the Deleting condition.
_PRE_DRAIN = "WaitingForPreDrainHook"
_DRAIN = "DrainingNode"
_DETACH = "WaitingForVolumeDetach"
_PRE_TERMINATE = "WaitingForPreTerminateHook"
_NODE = "DeletingNode"
_ERROR = "InternalError"
# Last step first: one that timed out leaves its condition False.
_OLD_CONDITIONS = (
    ("PreTerminateDeleteHookSucceeded", _PRE_TERMINATE),
    ("VolumeDetachSucceeded", _DETACH),
    ("DrainingSucceeded", _DRAIN),
    ("PreDrainDeleteHookSucceeded", _PRE_DRAIN),
)
_UNREACHABLE = re.compile(
    r"connection refused|no route to host|i/o timeout|dial tcp|not reachable"
    r"|is unreachable|connection to the workload cluster is down"
    r"|TLS handshake timeout|Client\.Timeout",
    re.I,
)
_BUDGET = re.compile(r"disruption ?budget", re.I)


@dataclasses.dataclass(frozen=True)
class _Wait:
    machine: KubeObject
    step: str = ""
    message: str = ""
    failed: bool = False

    @property
    def node(self) -> str:
        return self.machine.node or self.machine.name


def _waits(deletion: Deletion, *steps: str) -> list[_Wait]:
    machines = sorted(deletion.terminating(kinds.MACHINE), key=str)
    waits = (_wait_of(deletion, machine) for machine in machines)
    return [wait for wait in waits if wait.step in steps]


def _wait_of(deletion: Deletion, machine: KubeObject) -> _Wait:
    new = machine.condition("Deleting", "True")
    if new and new.reason != _ERROR:
        # For an error, only the old condition has more than "see the logs".
        old = machine.condition("DrainingSucceeded", "False")
        if new.reason == _DRAIN and old and old.reason == "DrainingFailed":
            return _Wait(machine, _DRAIN, old.message, failed=True)
        return _Wait(machine, new.reason, new.message)
    node = machine.condition("NodeHealthy", "False")
    if node and node.reason == "DeletionFailed":
        return _Wait(machine, _NODE, node.message)
    for ref in machine.references:
        below = deletion.snapshot.resolve(ref)
        if deletion.snapshot.is_missing(ref) or (below and below.terminating):
            return _Wait(machine, "WaitingForInfrastructureDeletion")
    for type_, step in _OLD_CONDITIONS:
        if old := machine.condition(type_, "False"):
            failed = old.reason.endswith("Failed")
            return _Wait(machine, step, old.message, failed)
    return _Wait(machine, message=new.message if new else "")


def _cut_off(deletion: Deletion, wait: _Wait) -> bool:
    cluster = deletion.snapshot.cluster
    if cluster is None or cluster.terminating:
        return False
    probe = cluster.condition("RemoteConnectionProbe", "False")
    return bool(
        _UNREACHABLE.search(wait.message) or (probe and wait.machine.node)
    )


def _gist(message: str) -> str:
    """Its list without the heading, and a budget first, to survive a cut."""
    lines = message.splitlines()
    points = [line[2:] for line in lines if line.startswith("* ")] or lines
    return "; ".join(sorted(points, key=lambda x: not _BUDGET.search(x)))


def _blocker(cause: Cause, lead: str, waits: list[_Wait]) -> Iterator[Blocker]:
    if not waits:
        return
    summary = lead.format(text.names(wait.node for wait in waits))
    if message := _gist(waits[0].message):
        summary += f": {text.quote(message)}"
    yield Blocker(cause, f"{summary}.", tuple(w.machine for w in waits))


def workload_unreachable(deletion: Deletion) -> Iterator[Blocker]:
    waits = _waits(deletion, _DRAIN, _DETACH, "")
    yield from _blocker(
        catalog.WORKLOAD_UNREACHABLE,
        "The cluster's Kubernetes API cannot be reached to drain node {}",
        [wait for wait in waits if _cut_off(deletion, wait)],
    )


def drain(deletion: Deletion) -> Iterator[Blocker]:
    waits = [w for w in _waits(deletion, _DRAIN) if not _cut_off(deletion, w)]
    blocked = [w for w in waits if w.failed or _BUDGET.search(w.message)]
    yield from _blocker(
        catalog.DRAIN_BLOCKED, "Pods cannot be evicted from node {}", blocked
    )
    yield from _blocker(
        catalog.DRAINING,
        "Pods are being evicted from node {}",
        [wait for wait in waits if wait not in blocked],
    )


def volume_detach(deletion: Deletion) -> Iterator[Blocker]:
    yield from _blocker(
        catalog.VOLUME_DETACH,
        "Volumes are still attached to node {}",
        [w for w in _waits(deletion, _DETACH) if not _cut_off(deletion, w)],
    )


def node_deletion(deletion: Deletion) -> Iterator[Blocker]:
    yield from _blocker(
        catalog.NODE_DELETION,
        "The server has gone, but not Node {}",
        _waits(deletion, _NODE),
    )


def hooks(deletion: Deletion) -> Iterator[Blocker]:
    # A cluster's deletion skips the drain, and its hooks with it.
    early = (_PRE_DRAIN, "") if deletion.group else (_PRE_DRAIN,)
    for cause, prefix, steps in (
        (catalog.PRE_DRAIN_HOOK, kinds.PRE_DRAIN_HOOK, early),
        (
            catalog.PRE_TERMINATE_HOOK,
            kinds.PRE_TERMINATE_HOOK,
            (_PRE_TERMINATE, ""),
        ),
    ):
        held = [
            (wait.machine, hook)
            for wait in _waits(deletion, *steps)
            for hook in wait.machine.hooks(prefix)
            # The control plane lifts its own as a matter of course.
            if hook != kinds.CONTROL_PLANE_HOOK or deletion.stalled
        ]
        if held:
            yield Blocker(
                cause,
                f"Hook {text.names(hook for _, hook in held)} holds "
                f"{text.names(machine for machine, _ in held)}.",
                tuple(machine for machine, _ in held),
            )
