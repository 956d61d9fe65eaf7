"""The text of ``status_reason``.

It holds no running time or counter, so an unchanged state is not rewritten.
"""

from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
import datetime

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.verdict import Actor
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import NOT_STARTED
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import Operation
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text

LONGEST_REASON = 1000
STALLED = stamp.STALLED

DRAIN_SKIPPED = stamp.render_note(
    stamp.Note.DRAIN_SKIPPED, "The operator has skipped a node's drain."
)
HOOK_REMOVED = stamp.render_note(
    stamp.Note.HOOK_REMOVED,
    "The operator has removed a machine's deletion hook.",
)
_NOTES = {
    stamp.Note.DRAIN_SKIPPED: DRAIN_SKIPPED,
    stamp.Note.HOOK_REMOVED: HOOK_REMOVED,
}

_DOING = {
    Operation.DELETE: "Deleting",
    Operation.CREATE: "Creating",
    Operation.RESIZE: "Resizing",
    Operation.UPGRADE: "Upgrading",
    Operation.MACHINE_DELETION: "Deleting machines",
}
_LONGEST_CODE = 60
_LONGEST_STEP = 250
_LONGEST_LEFT = 400
_KINDS_IN_ORDER = (kinds.CLUSTER, *kinds.TREE)

NO_CLUSTER = (
    "The cluster's Cluster object is missing from the management cluster, or "
    "is being deleted there."
)
NO_ENTRY = (
    "This node group is not in the cluster's topology. Next step (tenant): "
    "Delete it and create it again."
)


def next_step(cause: Cause) -> str:
    step = text.shorten(text.scrub(cause.next_step), _LONGEST_STEP)
    if cause.actor is Actor.OPERATOR:
        step += f" Contact the operator and quote the code {_code(cause)}."
    return f"Next step ({cause.actor.value}): {step}"


def no_cluster_object() -> str:
    cause = catalog.CLUSTER_MISSING
    return f"[{cause.code}] {NO_CLUSTER} {next_step(cause)}"


def requested(moment: datetime.datetime) -> str:
    return f"{stamp.render(moment)} Waiting for Magnum to carry it out."


def with_cluster(moment: datetime.datetime) -> str:
    """For a group of a cluster that is being deleted."""
    return (
        f"{stamp.render(moment)} The whole cluster is being deleted; its own "
        "status reason says what is left."
    )


def waiting(verdict: Verdict) -> str:
    work = verdict.work
    root, *others = verdict.blockers
    lead = f"{_DOING[work.operation]}."
    if work.operation is Operation.DELETE:
        lead = stamp.render(work.since) if work.since else ""
    head = [lead, STALLED if work.stalled else ""]
    # Nothing else remembers these once the machine has gone.
    stored = work.record.stored.notes if work.record else frozenset()
    notes = [said for note, said in _NOTES.items() if note in stored]
    tail = [left(work), next_step(root.cause), *notes]
    room = LONGEST_REASON - len(_join(*head, *tail)) - 1
    causes = text.shorten(describe(root), room)
    for blocker in others:
        longer = f"{causes} Also: {describe(blocker)}"
        if len(longer) <= room:
            causes = longer
    return _join(*head, causes, *tail)


def with_notes(reason: str | None, notes: Sequence[str]) -> str:
    """Add notes to the end of a reason, and keep those that it has."""
    old = stamp.read(reason)
    tail = _join(
        *(
            said
            for n, said in _NOTES.items()
            if n in old.notes or said in notes
        )
    )
    return _join(text.shorten(old.text, LONGEST_REASON - len(tail) - 1), tail)


def naming(
    cause: Cause,
    sentence: str,
    objects: Sequence[KubeObject],
    *others: Iterable[object],
) -> Iterator[Blocker]:
    """Yield a blocker if there are objects, with their names in its sentence.

    The objects' names replace ``{0}``, and those of the others ``{1}``.
    """
    if objects:
        names = map(text.names, (objects, *others))
        yield Blocker(cause, sentence.format(*names), tuple(objects))


def describe(blocker: Blocker) -> str:
    return f"[{_code(blocker.cause)}] {text.scrub(blocker.summary)}"


def for_operator(blocker: Blocker) -> str:
    """The summary, and what is kept from the tenant."""
    detail = text.shorten(text.redact(blocker.detail), LONGEST_REASON)
    return _join(text.redact(blocker.summary), detail and f"Details: {detail}")


def _code(cause: Cause) -> str:
    return text.shorten(text.printable(cause.code), _LONGEST_CODE)


def recorded(reason: str | None) -> Blocker | None:
    """Return the stored cause, if only the conductor's own call shows it."""
    stored = stamp.read(reason)
    for cause in catalog.OF_OWN_CALLS:
        if cause.code == stored.code:
            return Blocker(cause, f"The conductor reports: {stored.summary}")
    return None


def left(deletion: Work) -> str:
    """Counts of all that is left, with names for the most telling kind."""
    if isinstance(deletion, Change):
        return progress(deletion)
    if not isinstance(deletion, Deletion):
        return ""
    found = {kind: deletion.of_kind(kind) for kind in _KINDS_IN_ORDER}
    by_interest = (*kinds.MACHINE_KINDS, *reversed(_KINDS_IN_ORDER))
    named = next((kind for kind in by_interest if found[kind]), None)
    has_entry = deletion.group and deletion.state in NOT_STARTED
    parts = ["the topology entry"] if has_entry else []
    for kind, objects in found.items():
        if objects:
            parts.append(text.count(len(objects), kind.name))
        if kind == named:
            parts[-1] += f" ({text.names(obj.name for obj in objects)})"
    if deletion.strays:
        parts.append(text.count(len(deletion.strays), "server"))
    if deletion.balancers:
        parts.append(text.count(len(deletion.balancers), "load balancer"))
    if not parts:
        return ""
    return text.shorten(f"Left: {', '.join(parts)}.", _LONGEST_LEFT)


def progress(change: Change) -> str:
    if kinds.MACHINE not in change.snapshot.kinds_read:
        return ""
    ready = min(len(change.ready), change.wanted)
    parts = [f"{ready} of {text.count(change.wanted, 'machine')} ready."]
    for label, machines in (
        ("Not ready", change.pending),
        ("Leaving", change.terminating(kinds.MACHINE)),
    ):
        if machines:
            parts.append(f"{label}: {text.names(m.name for m in machines)}.")
    return text.shorten(_join(*parts), _LONGEST_LEFT)


def expired(deletion: Deletion) -> str:
    what = "node group" if deletion.group else "cluster"
    return (
        f"An old request to delete this {what} was never carried out. Its "
        "nodes may be in use, so nothing was deleted. Next step (tenant): "
        f"Delete the {what} again."
    )


def of_groups(verdicts: Sequence[Verdict]) -> str:
    """For the cluster: ``nodegroup list`` shows no reasons."""
    worst = min(
        verdicts, key=lambda v: (bool(v.awaited), v.blockers[0].cause.rank)
    )
    names: dict[Operation, list[str]] = {}
    for work in (verdict.work for verdict in verdicts):
        if work.group:
            names.setdefault(work.operation, []).append(work.group.name)
    lead = _join(*(f"{_DOING[op]} {_groups(of)}." for op, of in names.items()))
    if len(verdicts) > 1 and worst.work.group:
        lead += f" For {text.names([worst.work.group.name])}:"
    lead = text.shorten(lead, LONGEST_REASON // 2)
    tail = "See `openstack coe nodegroup show` for the next step."
    said = describe(worst.blockers[0])
    if worst.awaited and worst.blockers[1:]:
        said += f" Also: {describe(worst.blockers[1])}"
    if isinstance(worst.work, Change):
        said = _join(said, progress(worst.work))
    room = LONGEST_REASON - len(_join(lead, tail)) - 1
    return _join(lead, text.shorten(said, room), tail)


def failed_groups(
    groups: Sequence[GroupRecord], *, recently: bool
) -> str | None:
    if not groups:
        return None
    lead = "Failed" if recently else "Still failed from an earlier operation"
    return (
        f"{lead}: {_groups([group.name for group in groups])}. See "
        "`openstack coe nodegroup show` for the reason."
    )


def unchecked(error_name: str, verdicts: Iterable[Verdict] = ()) -> str | None:
    """For an error of upstream's poll, unless a blocker says more."""
    if any(v.blockers[0].cause not in catalog.PASSING for v in verdicts):
        return None
    return (
        f"Magnum cannot tell the progress ({error_name}) and keeps "
        "trying. Next step (operator): See the conductor's log. Contact the "
        "operator and quote this text."
    )


def _groups(names: Sequence[str]) -> str:
    return f"node group{'s' if len(names) > 1 else ''} {text.names(names)}"


def _join(*parts: str) -> str:
    return " ".join(filter(None, parts))
