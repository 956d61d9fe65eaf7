"""A plan's steps as paragraphs, in which steps that are alike are summed up.

Only routine writes become counts. Each override, each refusal and each thing
that stays is still named.
"""

import collections
from collections.abc import Hashable
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
import dataclasses

from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import access

_ROUTINE = (
    Task.DELETE_SERVER,
    Task.DELETE_RESOURCE,
    Task.DELETE,
    Task.RELEASE,
    Task.CLEAN_UP,
    Task.FINISH,
)
# One step with up to this many writes is short enough as it is.
_FEW_WRITES = 4


@dataclasses.dataclass(frozen=True)
class Paragraph:
    result: Result
    task: Task
    subject: str
    # The proof, what stays, and what was skipped.
    notes: Sequence[str]
    items: Sequence[str]
    # Whether the items are counts, and so leave names out.
    is_summed: bool = False

    def __len__(self) -> int:
        return 1 + len(self.notes) + len(self.items)


def whole(step: Step) -> Paragraph:
    items = _with_tense(step, changes(step))
    return Paragraph(step.result, step.task, step.subject, notes(step), items)


def summed(steps: Iterable[Step]) -> list[Paragraph]:
    """Return one paragraph for each set of steps that are alike."""
    sets: dict[Hashable, list[Step]] = {}
    for step in steps:
        sets.setdefault(_likeness(step), []).append(step)
    return list(map(_paragraph, sets.values()))


def changes(step: Step) -> list[str]:
    """Describe a step's writes, also those that it would make later."""
    return [
        text.printable(words)
        for action in _writes(step)
        for words in actions.in_words(action)
    ]


def notes(step: Step) -> list[str]:
    """Return a step's proof, and then what it leaves behind."""
    return [step.detail, *_left_behind(step)]


def _writes(step: Step) -> tuple[Action, ...]:
    return (*step.unskipped, *step.later)


def _left_behind(step: Step) -> Iterator[str]:
    for each in step.stays:
        if each != step.subject:
            yield f"This stays: {each.removesuffix('.')}."
    for action, failure in step.skipped:
        yield f"Did not {action}. {access.in_words(failure)}"


def _with_tense(step: Step, writes: Iterable[str]) -> list[str]:
    if step.result is Result.WAITING:
        return [f"later: {each}" for each in writes]
    is_made = step.result in (Result.PLANNED, Result.DONE)
    return list(writes) if is_made else []


def _is_routine(step: Step) -> bool:
    """Say whether a step is only work that a controller would have done."""
    is_override = any(
        need.grants and Grant(Flag.TEARDOWN) not in need.grants
        for need in step.needs
    )
    # A resource that waits has a reason of its own, such as its state.
    is_stopped = step.result in (Result.REFUSED, Result.FAILED) or (
        step.result is Result.WAITING and step.task is Task.DELETE_RESOURCE
    )
    return step.task in _ROUTINE and not (is_override or is_stopped)


def _likeness(step: Step) -> Hashable:
    # Other steps share a paragraph only if its proof is true of each.
    proof = None if _is_routine(step) else step.detail
    return step.owner, step.result, step.task, step.lacks, proof


def _paragraph(steps: list[Step]) -> Paragraph:
    first, *others = steps
    is_routine = _is_routine(first)
    if not others and not (is_routine and len(changes(first)) > _FEW_WRITES):
        return whole(first)
    if is_routine:
        items = _with_tense(first, _counted(steps))
    else:
        writes = dict.fromkeys(c for step in steps for c in changes(step))
        items = _with_tense(first, writes)
        items = items or [f"also: {step.subject}" for step in others]
    left = dict.fromkeys(line for s in steps for line in _left_behind(s))
    more = f" and {len(others)} more" if others else ""
    return Paragraph(
        first.result,
        first.task,
        f"{first.subject}{more}",
        [first.detail, *left],
        items,
        is_summed=is_routine,
    )


def _counted(steps: list[Step]) -> list[str]:
    """Describe the writes with one line of counts for each verb."""
    counts: dict[str, collections.Counter[str]] = {}
    uncounted: list[str] = []
    for action in (each for step in steps for each in _writes(step)):
        countable = _verbs_and_nouns(action)
        if not countable:
            uncounted += actions.in_words(action)
        for verb, noun in countable:
            counts.setdefault(verb, collections.Counter())[noun] += 1
    lines = [
        f"{verb} {', '.join(text.count(n, noun) for noun, n in nouns.items())}"
        for verb, nouns in counts.items()
    ]
    return [*lines, *uncounted]


def _verbs_and_nouns(action: Action) -> list[tuple[str, str]]:
    match action:
        case actions.DeleteResource(resource, along):
            effects = [("let Nova delete", each.api.noun) for each in along]
            return [("delete", resource.api.noun), *effects]
        case actions.DeleteObject(obj):
            return [("delete", obj.kind.name)]
        case actions.DeleteAddOn(kind):
            return [("delete", kind.name)]
        case actions.UninstallAutoscaler():
            return [("delete", "Helm release")]
        case actions.RemoveFinalizers(obj):
            return [("remove the finalizers of", obj.kind.name)]
        case actions.MarkSubport():
            return [("name and describe", "subport")]
    return []
