"""The text of ``status_reason``.

It holds no running time or counter, so an unchanged state is not rewritten.
"""

from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
import datetime
import re
import shlex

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
from magnum_cluster_api_fix.rules import advice
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules import tries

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

FOLLOWED = stamp.render_note(stamp.Note.FOLLOWED, "It can still complete.")
_DOING = {
    Operation.DELETE: "Deleting",
    Operation.CREATE: "Creating",
    Operation.RESIZE: "Resizing",
    Operation.UPGRADE: "Upgrading",
    Operation.MACHINE_DELETION: "Deleting machines",
}
_LONGEST_CODE = 60
_LONGEST_STEP = 400
_SHORTEST_CAUSE = 250
_LONGEST_LEFT = 400
_KINDS_IN_ORDER = (kinds.CLUSTER, *kinds.TREE)

NO_CLUSTER = (
    "The cluster's Cluster object is missing from the management cluster, or "
    "is being deleted there."
)
_COMMAND = re.compile(r"`[^`]*`")
_ARGUMENT = re.compile(
    r" \b(CLUSTER|GROUP|KIND|COUNT|NAME|OBJECT|ID)\b|\bUUID\b"
)
_WITH_ID = re.compile(r" ID`")
_BETWEEN_SENTENCES = re.compile(r"(?<=\.) ")
_ASK_FOR_EXPLAIN = (
    "The operator finds the ID with `magnum-cluster-api-fix explain CLUSTER`."
)
_TIMED_OUT = "The cluster's create_timeout has passed."


def step(blocker: Blocker, work: Work) -> str:
    """Return a cause's next step, with the arguments of its commands."""
    values = _arguments(blocker, work)

    def fill(word: re.Match[str]) -> str:
        value = values.get(word[0].strip())
        if value is None:
            return word[0]
        return f" {value}".rstrip() if word[1] else value

    said = blocker.cause.next_step
    if "ID" not in values:
        said = _without_id(said)
    return _COMMAND.sub(lambda command: _ARGUMENT.sub(fill, command[0]), said)


def _without_id(next_step: str) -> str:
    """Leave out the sentences whose command needs a resource's ID.

    There is none while auto-healing replaces a machine, for example.
    """
    sentences = _BETWEEN_SENTENCES.split(next_step)
    kept = [each for each in sentences if not _WITH_ID.search(each)]
    return " ".join(kept) or _ASK_FOR_EXPLAIN


def _arguments(blocker: Blocker, work: Work) -> dict[str, str]:
    """Return the values for the capital words in a next step's commands.

    Each is an ID, or a name that no shell takes for anything else.
    """
    record, group, objects = work.snapshot.record, work.group, blocker.objects
    held_by = [hook for obj in objects for hook in obj.hooks]
    if blocker.cause.code == catalog.UNKNOWN_FINALIZER.code:
        held_by = [
            name for obj in objects for name in obj.third_party_finalizers
        ]
    values = {
        "ID": " ".join(_ids(blocker)),
        "NAME": next(
            (shlex.quote(n) for n in held_by if n in blocker.summary), ""
        ),
        "OBJECT": next(
            (f"{obj.kind.name.lower()}/{obj.name}" for obj in objects), ""
        ),
    }
    values = {name: value for name, value in values.items() if value}
    if record is not None:
        values |= {"CLUSTER": record.uuid, "GROUP": "", "KIND": "cluster"}
        values["UUID"] = record.uuid
    if group is not None:
        is_plain = kinds.is_label_value(group.name)
        values |= {
            "GROUP": group.name if is_plain else group.uuid,
            "KIND": "nodegroup",
            "COUNT": str(group.node_count),
        }
    # A default group can be deleted only with its cluster.
    if group and group.is_default and "KIND" in blocker.cause.next_step:
        values |= {"GROUP": "", "KIND": "cluster"}
    return values


def _ids(blocker: Blocker) -> list[str]:
    """Return the IDs of the cloud resources that a next step is about."""
    # Only ``server unlock`` is given several: most commands take one.
    most = 3 if blocker.cause.code == catalog.SERVER_LOCKED.code else 1
    for words in (
        blocker.command,
        [server.id for server in blocker.servers],
        # A cause can show before Nova has been read.
        [obj.server_id for obj in blocker.objects if obj.server_id],
    ):
        if found := [*dict.fromkeys(filter(kinds.UUID.fullmatch, words))]:
            return found[:most]
    return []


def next_step(verdict: Verdict) -> str:
    """Say who must do what about the root cause, and what Magnum does."""
    blocker = verdict.blockers[0]
    if verdict.awaited and verdict.blockers[1:]:
        return next_step(verdict.root)
    said = _next_step(blocker.cause, step(blocker, verdict.work))
    return _join(said, tries.next_try(verdict.work))


def _next_step(cause: Cause, said: str) -> str:
    said = text.shorten(text.scrub(said), _LONGEST_STEP)
    if cause.actor is Actor.OPERATOR:
        said += f" Contact the operator and quote the code {_code(cause)}."
    return f"Next step ({cause.actor.value}): {said}"


def no_cluster_object() -> str:
    cause = catalog.IN_A_CHANGE[catalog.CLUSTER_MISSING]
    return f"[{cause.code}] {NO_CLUSTER} {_next_step(cause, cause.next_step)}"


def no_entry(change: Change) -> str:
    cause = advice.in_a_change(catalog.NOT_IN_TOPOLOGY, change)
    said = _next_step(cause, step(Blocker(cause, ""), change))
    return f"This node group is not in the cluster's topology. {said}"


def requested(moment: datetime.datetime) -> str:
    return f"{stamp.render(moment)} Waiting for Magnum to carry it out."


def with_cluster(moment: datetime.datetime) -> str:
    """Return the reason for a group whose cluster is being deleted."""
    return (
        f"{stamp.render(moment)} The whole cluster is being deleted; its own "
        "status reason says what is left."
    )


def waiting(verdict: Verdict, *, has_failed: bool = False) -> str:
    work = verdict.work
    lead = ""
    if work.operation is Operation.DELETE and work.since:
        lead = stamp.render(work.since)
    if work.stalled and not has_failed:
        lead = _join(lead, STALLED)
    # Nothing else remembers these once the machine has gone.
    stored = work.record.stored.notes if work.record else frozenset()
    notes = [said for note, said in _NOTES.items() if note in stored]
    if has_failed:
        notes.append(FOLLOWED)
    state = _join(_state(verdict), _timeout(work) if has_failed else "")
    return _fitted(lead, verdict.blockers, state, next_step(verdict), *notes)


def _timeout(work: Work) -> str:
    """Say so if a failed create is past the limit that its user has set."""
    is_past = isinstance(work, Change) and work.is_past_timeout
    return _TIMED_OUT if is_past else ""


def _state(verdict: Verdict) -> str:
    """Count what is left, in short if a cause says more."""
    work = verdict.work
    if isinstance(work, Change):
        return _count(work)
    is_explained = verdict.blockers[0].cause is not catalog.IN_PROGRESS
    return left(work, in_short=is_explained)


def _fitted(
    lead: str, blockers: Sequence[Blocker], state: str, *tail: str
) -> str:
    """Join a reason, and shorten its causes and state to fit."""
    room = LONGEST_REASON - len(_join(lead, *tail)) - 2
    root = text.shorten(describe(blockers[0]), room)
    state = text.shorten(state, room - min(len(root), _SHORTEST_CAUSE))
    state = state if len(state) > len("...") else ""
    room -= len(state)
    causes = text.shorten(root, room)
    for blocker in blockers[1:]:
        longer = f"{causes} Also: {describe(blocker)}"
        if len(longer) <= room:
            causes = longer
    return _join(lead, causes, state, *tail)


def as_followed(reason: str | None) -> str:
    """Return a failed record's reason, with the note that it is followed."""
    if stamp.Note.FOLLOWED in stamp.read(reason).notes:
        return reason or ""
    room = LONGEST_REASON - len(FOLLOWED) - 1
    return _join(text.shorten(reason or "", room), FOLLOWED)


def for_health(verdict: Verdict) -> str:
    """Say why a node group that is complete lacks nodes."""
    group = verdict.work.group
    lead = (
        f"Node group {text.names([group.name])} lacks nodes." if group else ""
    )
    return _fitted(lead, verdict.blockers, _state(verdict), next_step(verdict))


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
        names = (text.first_name(objects), *map(text.names, others))
        yield Blocker(cause, sentence.format(*names), tuple(objects))


def describe(blocker: Blocker) -> str:
    return f"[{_code(blocker.cause)}] {text.scrub(blocker.summary)}"


def for_operator(blocker: Blocker) -> str:
    """Return a blocker's summary, with the detail that no tenant sees."""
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


def left(deletion: Work, *, in_short: bool = False) -> str:
    """Count all that is left, and name the most telling kind's objects.

    ``in_short`` counts only that kind, and names nothing.
    """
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
        if objects and (kind == named or not in_short):
            parts.append(text.count(len(objects), kind.name))
        if kind == named and not in_short:
            parts[-1] += f" ({text.names(obj.name for obj in objects)})"
    if deletion.strays:
        parts.append(text.count(len(deletion.strays), "server"))
    if deletion.balancers:
        parts.append(text.count(len(deletion.balancers), "load balancer"))
    if not parts:
        return ""
    return text.shorten(f"Left: {', '.join(parts)}.", _LONGEST_LEFT)


def _count(change: Change) -> str:
    if kinds.MACHINE not in change.snapshot.kinds_read:
        return ""
    done = min(len(change.ready), change.wanted)
    # An upgrade's old machines are ready too, and serve meanwhile.
    state = "ready"
    if change.operation is Operation.UPGRADE:
        state = "upgraded"
    elif change.outdated:
        state = "replaced"
    return f"{done} of {text.count(change.wanted, 'machine')} {state}."


def progress(change: Change) -> str:
    """Count a change's machines, and name those that it waits for."""
    parts = [_count(change)]
    for label, machines in (
        ("Not ready", change.pending),
        ("Leaving", change.terminating(kinds.MACHINE)),
    ):
        if machines:
            parts.append(f"{label}: {text.names(m.name for m in machines)}.")
    return text.shorten(_join(*parts), _LONGEST_LEFT)


def expired(deletion: Deletion) -> str:
    what = "node group" if deletion.group else "cluster"
    cause = catalog.REQUEST_EXPIRED
    again = step(Blocker(cause, ""), deletion).replace("it", f"the {what}", 1)
    return (
        f"An old request to delete this {what} was never carried out. Its "
        "nodes may be in use, so nothing was deleted. "
        + _next_step(cause, again)
    )


def of_groups(verdicts: Sequence[Verdict], *, has_failed: bool = False) -> str:
    """Return the cluster's reason for the operations of its node groups.

    Horizon shows no node groups, so the cluster has to say it.
    """

    def rank(verdict: Verdict) -> tuple[int, bool]:
        return verdict.root.blockers[0].cause.rank, bool(verdict.awaited)

    worst = min(verdicts, key=rank).root
    state = _join(
        _doing(worst.work),
        *_also_doing(worst.work, verdicts),
        _timeout(worst.work) if has_failed else "",
    )
    return _fitted(
        "",
        worst.blockers[:1],
        state,
        next_step(worst),
        FOLLOWED if has_failed else "",
    )


def _doing(work: Work) -> str:
    """Name a node group's operation, and say how far it is."""
    count = _count(work) if isinstance(work, Change) else ""
    if work.group is None:
        return count
    name = _groups([work.group.name])
    doing = f"{_DOING[work.operation]} {name}"
    # Workers can wait for masters that have no operation.
    if isinstance(work, Change) and not work.group.is_open:
        doing = f"Waiting for {name}"
    return f"{doing}: {count}" if count else f"{doing}."


def _also_doing(worst: Work, verdicts: Sequence[Verdict]) -> Iterator[str]:
    """Name the other operations. A cluster's create or upgrade is one."""
    names: dict[Operation, list[str]] = {}
    for work in (verdict.work for verdict in verdicts):
        is_same = work.group == worst.group or all(
            isinstance(each, Change) and each.is_joint
            for each in (work, worst)
        )
        if work.group and not is_same:
            names.setdefault(work.operation, []).append(work.group.name)
    for operation, groups in names.items():
        yield f"Also {_DOING[operation].lower()} {_groups(groups)}."


def failed_groups(
    cluster_uuid: str, groups: Sequence[GroupRecord], *, recently: bool
) -> str | None:
    if not groups:
        return None
    lead = "Failed" if recently else "Still failed from an earlier operation"
    return (
        f"{lead}: {_groups([group.name for group in groups])}. See "
        f"`openstack coe nodegroup show {cluster_uuid} {groups[0].uuid}` for "
        "the reason."
    )


def fewer_nodes(change: Change, asked: int) -> str:
    """Return the reason of an autoscaled group that completes short."""
    name = text.names([change.group.name]) if change.group else ""
    return (
        f"Node group {name} has {text.count(change.wanted, 'node')}, not the "
        f"{asked} that you asked for, because the autoscaler decides its "
        "size; to keep more nodes, raise its min_node_count."
    )


def _groups(names: Sequence[str]) -> str:
    return f"node group{'s' if len(names) > 1 else ''} {text.names(names)}"


def _join(*parts: str) -> str:
    return " ".join(filter(None, parts))
