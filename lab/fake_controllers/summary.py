"""Conditions that sum other conditions up, worded as Cluster API does."""

from collections.abc import Mapping
from collections.abc import Sequence

from lab.fake_controllers.layout import Condition

_MOST_NAMED = 3


def of_parts(type: str, parts: Sequence[Condition]) -> Condition:
    """Sum up conditions of one object, as a Machine's ``Ready`` does."""
    lines = [
        _item(part.type, part.message or part.reason)
        for part in parts
        if not part.status
    ]
    return _worst(type, "Ready", parts, lines)


def of_machines(
    type: str, word: str, parts: Mapping[str, Condition]
) -> Condition:
    """Sum up one condition of several Machines, given by their names.

    :param word: the reason if all is well, such as ``UpToDate``.
    """
    if not parts:
        return Condition(type, True, "NoReplicas", new=True)
    by_message: dict[str, list[str]] = {}
    for name, part in parts.items():
        if not part.status:
            by_message.setdefault(part.message, []).append(name)
    lines = [_item(machines(n), text) for text, n in by_message.items()]
    return _worst(type, word, list(parts.values()), lines[:_MOST_NAMED])


def machines(names: Sequence[str]) -> str:
    shown = sorted(names)[:_MOST_NAMED]
    if more := len(names) - len(shown):
        shown.append(f"... ({more} more)")
    return f"Machine{'s' * (len(names) > 1)} {', '.join(shown)}"


def _worst(
    type: str, word: str, parts: Sequence[Condition], lines: Sequence[str]
) -> Condition:
    statuses, text = {part.status for part in parts}, "\n".join(lines)
    if False in statuses:
        return Condition(type, False, f"Not{word}", text, new=True)
    if None in statuses:
        return Condition(type, None, f"{word}Unknown", text, new=True)
    return Condition(type, True, word, new=True)


def _item(title: str, text: str) -> str:
    if not text.startswith("* "):
        if "\n" not in text:
            return f"* {title}: {text}"
        text = "* " + text.replace("\n", "\n  ")
    return f"* {title}:\n  " + text.replace("\n", "\n  ")
