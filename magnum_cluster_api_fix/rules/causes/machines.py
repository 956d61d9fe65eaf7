"""Causes in a terminating object: a step, a hook, a finalizer, an owner."""

from collections.abc import Iterator
from collections.abc import Sequence
import re

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.objects import DeletionStep
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.objects import Reference
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import State
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import complaints
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules import wording
from magnum_cluster_api_fix.rules.causes import control_plane

# Each has a space, so that no name of a pod or a volume can match.
_UNREACHABLE = re.compile(
    r"connection refused|no route to host|i/o timeout|dial tcp|not reachable"
    r"|is unreachable|connection to the workload cluster is down"
    r"|TLS handshake timeout|Client\.Timeout exceeded",
    re.I,
)
_BUDGET = re.compile(r"[Dd]isruption budget|DisruptionBudget")
_PRE_TERMINATE = (DeletionStep.PRE_TERMINATE_HOOK, DeletionStep.UNKNOWN)
_REFUSED = "failed to evict Pod"
# The workload cluster's API has answered, whatever the webhook's own error.
_ADMISSION = re.compile(
    r"""(?:webhook|ValidatingAdmissionPolicy) ["']([\w.-]+)["']""", re.A
)
# The parts of Cluster API's messages that are known to be the tenant's own.
_TENANTS_OWN = re.compile(
    r"Pods? [\w.-]+/[\w.-]+(, [\w.-]+/[\w.-]+)*(, \.\.\. \(\d+ more\))?:"
    r'|error when evicting pods/"[\w.-]+" -n "[\w.-]+"'
    # The next sentence says more, where it is there.
    r"|[Cc]annot evict pod as it would violate the pod's disruption budget"
    r"(?!\. The disruption budget)\.?"
    r"|The disruption budget [\w.-]+ needs \d+ healthy pods and has \d+ "
    r"currently"
    r"|deletionTimestamp set, but still not removed from the Node"
    r"|failed to evict Pod"
    r"|PersistentVolume(Claim)?s[\w .]{0,100}: [\w./-]+(, [\w./-]+)*",
    re.A,
)
# A last operation is also where such a controller reports its progress.
_COMPLAINT = re.compile(
    r"fail|error|forbid|refus|cannot|denied|locked|\b[45]\d\d\b", re.I
)
_OURS = (kinds.CLUSTER, kinds.BOOTSTRAP, *kinds.TREE)


def _at(deletion: Deletion, *steps: DeletionStep) -> list[KubeObject]:
    """Return the terminating Machines that wait at one of these steps."""
    machines = sorted(deletion.terminating(kinds.MACHINE), key=str)
    return [m for m in machines if deletion.step_of(m) in steps]


def _is_cut_off(deletion: Deletion, machine: KubeObject) -> bool:
    """Say whether the cluster's API seems unreachable. This is no proof."""
    cluster, message = (
        deletion.snapshot.cluster,
        machine.facts.deleting.message,
    )
    if cluster is None or cluster.terminating or _ADMISSION.search(message):
        return False
    probe_failed = cluster.facts.api_unreachable and machine.node
    return bool(probe_failed or _UNREACHABLE.search(message))


def _gist(message: str) -> str:
    """Return the parts of a drain's message that a tenant may read.

    Disruption budgets come first, so that they are kept if the text is
    shortened.
    """
    lines = (
        " ".join(match[0] for match in _TENANTS_OWN.finditer(line))
        for line in message.splitlines()
    )
    points = sorted(filter(None, lines), key=lambda x: not _BUDGET.search(x))
    return "; ".join(points)


def _step_blocker(
    cause: Cause, lead: str, machines: list[KubeObject]
) -> Blocker:
    message = machines[0].facts.deleting.message
    summary = lead.format(text.first_name(m.node or m.name for m in machines))
    if gist := _gist(message):
        summary += f": {text.quote(gist)}"
    if admission := _ADMISSION.search(message):
        summary += (
            f". The cluster's own webhook or policy {admission[1]} refuses "
            "it, or does not answer"
        )
    detail = "" if gist and message.rstrip().endswith(gist) else message
    return Blocker(cause, f"{summary}.", tuple(machines), detail=detail)


def _step_cause(
    deletion: Deletion, machine: KubeObject
) -> tuple[Cause, str] | None:
    """Return the cause of a Machine's wait, and a sentence for its node."""
    deleting = machine.facts.deleting
    match deletion.step_of(machine):
        case (
            DeletionStep.DRAIN
            | DeletionStep.VOLUME_DETACH
            | DeletionStep.UNKNOWN
        ) if _is_cut_off(deletion, machine):
            return catalog.WORKLOAD_UNREACHABLE, (
                "The cluster's Kubernetes API cannot be reached to drain "
                "node {}"
            )
        case DeletionStep.DRAIN if (
            deleting.failed
            or _BUDGET.search(deleting.message)
            or _REFUSED in deleting.message
        ):
            return catalog.DRAIN_BLOCKED, "Pods cannot be evicted from node {}"
        # Up to 1.8, Cluster API only logs an eviction that fails.
        case DeletionStep.DRAIN if deletion.stalled and not machine.new_style:
            return catalog.DRAIN_BLOCKED, (
                "The drain of node {} does not end, and Cluster API does not "
                "say why. The usual cause is a PodDisruptionBudget"
            )
        case DeletionStep.DRAIN:
            return catalog.DRAINING, "Pods are being evicted from node {}"
        case DeletionStep.VOLUME_DETACH:
            lead = "Volumes are still attached to node {}"
            return catalog.VOLUME_DETACH, lead
        case DeletionStep.NODE:
            lead = "The server has gone, but not Node {}"
            return catalog.NODE_DELETION, lead
    return None


def node_steps(deletion: Deletion) -> Iterator[Blocker]:
    """Name the nodes that wait for a drain, their volumes or deletion."""
    waiting: dict[tuple[Cause, str], list[KubeObject]] = {}
    for machine in _at(deletion, *DeletionStep):
        if found := _step_cause(deletion, machine):
            waiting.setdefault(found, []).append(machine)
    for (cause, lead), machines in waiting.items():
        yield _step_blocker(cause, lead, machines)


def _etcd_member(deletion: Deletion) -> Iterator[Blocker]:
    """Name the masters that the control plane cannot take out of etcd."""
    snapshot = deletion.snapshot
    if snapshot.cluster_is_going or snapshot.webhook_down:
        return
    held = [
        machine
        for machine in _at(deletion, *_PRE_TERMINATE)
        # The control plane lets all other hooks go first.
        if machine.hooks == [kinds.CONTROL_PLANE_HOOK]
    ]
    said = snapshot.derived(control_plane.etcd_errors)
    if held and (deletion.stalled or said):
        lead = "etcd is not healthy, so the" if said else "The"
        yield Blocker(
            catalog.CONTROL_PLANE_NOT_READY,
            f"{lead} control plane has not taken {text.names(held)} out of "
            "etcd. Its server must stay until then.",
            (*snapshot.seen(kinds.CONTROL_PLANE), *held),
            detail=" ".join(said),
        )


def hooks(deletion: Deletion) -> Iterator[Blocker]:
    # A cluster's deletion skips the drain, and its hooks with it.
    early = [DeletionStep.PRE_DRAIN_HOOK]
    if deletion.group:
        early.append(DeletionStep.UNKNOWN)
    yield from _etcd_member(deletion)
    # On a live Cluster, the control plane's hook is not to be lifted.
    is_own_hook_stuck = deletion.stalled and deletion.snapshot.cluster_is_going
    for cause, prefix, steps in (
        (catalog.PRE_DRAIN_HOOK, kinds.PRE_DRAIN_HOOK, early),
        (catalog.PRE_TERMINATE_HOOK, kinds.PRE_TERMINATE_HOOK, _PRE_TERMINATE),
    ):
        held = [
            (machine, hook)
            for machine in _at(deletion, *steps)
            for hook in machine.hooks
            if hook.startswith(prefix)
            and (hook != kinds.CONTROL_PLANE_HOOK or is_own_hook_stuck)
        ]
        yield from _held(cause, "Hook {1} holds {0}.", held)


def _held(
    cause: Cause, sentence: str, held: Sequence[tuple[KubeObject, object]]
) -> Iterator[Blocker]:
    """Name objects, and the things that hold them."""
    objects, holders = [obj for obj, _ in held], [by for _, by in held]
    return wording.naming(cause, sentence, objects, holders)


def cluster_missing(deletion: Deletion) -> Iterator[Blocker]:
    snapshot = deletion.snapshot
    if snapshot.cluster_absent and deletion.objects:
        yield from wording.naming(
            catalog.CLUSTER_MISSING,
            "Cluster {1} has gone, and without it no controller will delete "
            "{0}.",
            deletion.tree.leaves(),
            [snapshot.stack],
        )
    elif deletion.runs_elsewhere:
        yield Blocker(
            catalog.CLUSTER_MISSING,
            f"The management cluster has no Cluster {snapshot.stack}, but "
            "Nova has servers of it.",
        )


def openstack_cluster_missing(deletion: Deletion) -> Iterator[Blocker]:
    snapshot = deletion.snapshot
    is_read = kinds.OS_CLUSTER in snapshot.kinds_read
    if is_read and not snapshot.of_kind(kinds.OS_CLUSTER):
        yield from wording.naming(
            catalog.OS_CLUSTER_MISSING,
            "The OpenStackCluster has gone, and without it no controller "
            "will delete {}.",
            deletion.terminating(kinds.OS_MACHINE),
        )


def owner_missing(deletion: Deletion) -> Iterator[Blocker]:
    lost = [
        (obj, owner)
        for obj in deletion.of_kind(kinds.MACHINE, kinds.OS_MACHINE)
        for owner in _needed_and_missing(deletion.snapshot, obj)
    ]
    if not lost:
        # From 1.9, a MachineSet's controller needs its MachineDeployment too.
        lost = [
            (obj, owner)
            for obj in deletion.terminating(kinds.MACHINE_SET)
            if obj.new_style
            for owner in _needed_and_missing(deletion.snapshot, obj)
        ]
    sentence = "{0} cannot be deleted, because {1} went first."
    return _held(catalog.OWNER_MISSING, sentence, lost)


def _needed_and_missing(
    snapshot: Snapshot, obj: KubeObject
) -> list[Reference]:
    owners = list(obj.owners)
    if obj.kind == kinds.MACHINE:
        # Before 1.9, a Machine outlived its owners as a matter of course.
        if not (obj.new_style or kinds.CONTROL_PLANE_HOOK in obj.annotations):
            return []
        for parent in filter(None, map(snapshot.resolve, obj.owners)):
            owners += parent.owners
    return [owner for owner in owners if snapshot.is_missing(owner)]


def no_owner(deletion: Deletion) -> Iterator[Blocker]:
    below = (kinds.MACHINE_SET, *kinds.MACHINE_KINDS)
    found = [
        obj
        for obj in deletion.of_kind(*below)
        if not obj.owners
        # An OpenStackMachine's controller waits for an owner even then.
        and (not obj.terminating or obj.kind == kinds.OS_MACHINE)
    ]
    if deletion.record and deletion.state is State.UNDER_WAY:
        sentence = "Nothing owns {}, so nothing will delete it."
        yield from wording.naming(catalog.NO_OWNER, sentence, found)


def unknown_finalizer(deletion: Deletion) -> Iterator[Blocker]:
    held = [
        (obj, finalizer)
        for obj in deletion.objects
        if obj.terminating
        for finalizer in obj.third_party_finalizers
    ]
    return _held(catalog.UNKNOWN_FINALIZER, "Finalizer {1} holds {0}.", held)


def reference_missing(deletion: Deletion) -> Iterator[Blocker]:
    """Name another provider's objects that lack a part of their Cluster."""
    snapshot = deletion.snapshot
    if snapshot.cluster is None:
        return
    gone = list(filter(snapshot.is_missing, snapshot.cluster.references))
    leaves = [
        obj
        for obj in deletion.tree.leaves()
        if obj.terminating and obj.kind not in _OURS
    ]
    if gone:
        sentence = "{0} cannot be deleted, because {1} went first."
        yield from wording.naming(
            catalog.OWNER_MISSING, sentence, leaves, gone
        )


def other_machines(deletion: Deletion) -> Iterator[Blocker]:
    """Name the stuck machines of controllers that Magnum does not use."""
    for obj in deletion.objects:
        if obj.kind in _OURS or not (obj.terminating and tree.is_machine(obj)):
            continue
        servers = tuple(deletion.servers_of(obj))
        said = [*obj.errors, *obj.facts.messages]
        complaint = next(filter(_COMPLAINT.search, said), "")
        if not (obj.provider_id or obj.server_id or servers):
            yield Blocker(
                catalog.NEVER_PROVISIONED,
                f"{text.names([obj])} never had a server.",
                (obj,),
                detail=complaint,
            )
        elif complaint:
            yield Blocker(
                complaints.Complaint(complaint).cause,
                f"The cloud refused to delete {text.names([obj.name])}.",
                (obj,),
                servers,
                complaint,
            )
