"""The steps that a deleting Machine takes before and after its server."""

from collections.abc import Iterator
import dataclasses
import re

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import rollout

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
# Each has a space, so that no name of a pod or a volume can match.
_UNREACHABLE = re.compile(
    r"connection refused|no route to host|i/o timeout|dial tcp|not reachable"
    r"|is unreachable|connection to the workload cluster is down"
    r"|TLS handshake timeout|Client\.Timeout exceeded",
    re.I,
)
_BUDGET = re.compile(r"disruption ?budget", re.I)
_REFUSED = "failed to evict Pod"
# The workload cluster's API has answered, whatever the webhook's own error.
_ADMISSION = re.compile(
    r"""(?:webhook|ValidatingAdmissionPolicy) ["']([\w.-]+)["']""", re.A
)
# The parts of Cluster API's messages that are known to be the tenant's own.
_TENANTS_OWN = re.compile(
    r"Pods? [\w.-]+/[\w.-]+(, [\w.-]+/[\w.-]+)*(, \.\.\. \(\d+ more\))?:"
    r'|error when evicting pods/"[\w.-]+" -n "[\w.-]+"'
    r"|[Cc]annot evict pod as it would violate the pod's disruption budget\.?"
    r"|The disruption budget [\w.-]+ needs \d+ healthy pods and has \d+ "
    r"currently"
    r"|deletionTimestamp set, but still not removed from the Node"
    r"|failed to evict Pod"
    r"|PersistentVolume(Claim)?s[\w .]*: [\w./-]+(, [\w./-]+)*",
    re.A,
)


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
    if _ADMISSION.search(wait.message):
        return False
    probe = cluster.condition("RemoteConnectionProbe", "False")
    return bool(
        _UNREACHABLE.search(wait.message) or (probe and wait.machine.node)
    )


def _gist(message: str) -> str:
    """What the tenant may read of it, a budget first, to survive a cut."""
    lines = (
        " ".join(match[0] for match in _TENANTS_OWN.finditer(line))
        for line in message.splitlines()
    )
    points = sorted(filter(None, lines), key=lambda x: not _BUDGET.search(x))
    return "; ".join(points)


def _blocker(cause: Cause, lead: str, waits: list[_Wait]) -> Iterator[Blocker]:
    if not waits:
        return
    message = waits[0].message
    summary = lead.format(text.names(wait.node for wait in waits))
    if gist := _gist(message):
        summary += f": {text.quote(gist)}"
    if admission := _ADMISSION.search(message):
        summary += (
            f". The cluster's own webhook or policy {admission[1]} refuses "
            "it, or does not answer"
        )
    machines = tuple(wait.machine for wait in waits)
    is_all_shown = gist and message.rstrip().endswith(gist)
    yield Blocker(
        cause, f"{summary}.", machines, detail="" if is_all_shown else message
    )


def workload_unreachable(deletion: Deletion) -> Iterator[Blocker]:
    waits = _waits(deletion, _DRAIN, _DETACH, "")
    yield from _blocker(
        catalog.WORKLOAD_UNREACHABLE,
        "The cluster's Kubernetes API cannot be reached to drain node {}",
        [wait for wait in waits if _cut_off(deletion, wait)],
    )


def drain(deletion: Deletion) -> Iterator[Blocker]:
    waits = [w for w in _waits(deletion, _DRAIN) if not _cut_off(deletion, w)]
    blocked = [
        w
        for w in waits
        if w.failed or _BUDGET.search(w.message) or _REFUSED in w.message
    ]
    yield from _blocker(
        catalog.DRAIN_BLOCKED, "Pods cannot be evicted from node {}", blocked
    )
    # Up to 1.8, Cluster API only logs an eviction that fails.
    silent = [
        w
        for w in waits
        if deletion.stalled and not w.machine.new_style and w not in blocked
    ]
    yield from _blocker(
        catalog.DRAIN_BLOCKED,
        "The drain of node {} does not end, and Cluster API does not say "
        "why. The usual cause is a PodDisruptionBudget",
        silent,
    )
    yield from _blocker(
        catalog.DRAINING,
        "Pods are being evicted from node {}",
        [wait for wait in waits if wait not in blocked + silent],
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


def _etcd_member(deletion: Deletion) -> Iterator[Blocker]:
    """Name the masters that the control plane cannot take out of etcd."""
    snapshot = deletion.snapshot
    if snapshot.cluster_is_going or snapshot.webhook_down:
        return
    held = [
        wait.machine
        for wait in _waits(deletion, _PRE_TERMINATE, "")
        # The control plane lets all other hooks go first.
        if wait.machine.hooks == [kinds.CONTROL_PLANE_HOOK]
    ]
    said = rollout.etcd_errors(snapshot)
    if held and (deletion.stalled or said):
        lead = "etcd is not healthy, so the" if said else "The"
        yield Blocker(
            catalog.CONTROL_PLANE_NOT_READY,
            f"{lead} control plane has not taken {text.names(held)} out of "
            "etcd. Its server must stay until then.",
            (*snapshot.of_kind(kinds.CONTROL_PLANE), *held),
            detail=" ".join(said),
        )


def hooks(deletion: Deletion) -> Iterator[Blocker]:
    # A cluster's deletion skips the drain, and its hooks with it.
    early = (_PRE_DRAIN, "") if deletion.group else (_PRE_DRAIN,)
    yield from _etcd_member(deletion)
    # On a live Cluster, the control plane's hook is not to be lifted.
    is_own_hook_stuck = deletion.stalled and deletion.snapshot.cluster_is_going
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
            for hook in wait.machine.hooks
            if hook.startswith(prefix)
            and (hook != kinds.CONTROL_PLANE_HOOK or is_own_hook_stuck)
        ]
        if held:
            yield Blocker(
                cause,
                f"Hook {text.names(hook for _, hook in held)} holds "
                f"{text.names(machine for machine, _ in held)}.",
                tuple(machine for machine, _ in held),
            )
