"""The text of ``explain``: the answer first, and then where the cause lies."""

from collections.abc import Iterator
from collections.abc import Sequence
import dataclasses
import math
from typing import Any

from rich import console
from rich.text import Text

from magnum_cluster_api_fix.command.common import render
from magnum_cluster_api_fix.command.report import tree
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules import wording

_MOST_LINES = 30
_LEAST_FOR_PATH = 7
# The most lines for the cause, and for its next step.
_ANSWER_LINES = 7
_OTHERS_SHOWN = 3
_INDENT = "  "

Report = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Operation:
    verdict: Verdict
    # What ``-f json`` prints of it.
    report: Report


def show_all(out: console.Console, operations: Sequence[Operation]) -> None:
    """Print every operation with all its causes and its whole tree."""
    for number, operation in enumerate(_by_urgency(operations)):
        report = operation.report
        if number:
            out.print()
        if report["causes"]:
            cause = report["causes"][0]
            out.print(_root_cause(cause["cause"], cause["summary"]))
            out.print(_next_step(cause))
            _show_command(out, report["next_command"])
        if lines := [*_progress(report), *_other_causes(report)]:
            out.print(*lines, "", sep="\n")
        for root in report["tree"]:
            out.print(tree.draw(root))


def show_short(out: console.Console, operations: Sequence[Operation]) -> None:
    """Print the most urgent operation's answer and path on one screen."""
    first, *others = _by_urgency(operations)
    report = first.report
    # The last line is the hint.
    room = _MOST_LINES - 1
    details = ""
    if report["causes"]:
        details = text.redact(first.verdict.blockers[0].detail)
        room -= _show_answer(out, first)
    context = [part for x in _progress(report) for part in _cut(out, x, 2)]
    context += _some(out, list(map(_other_operation, others)), "operation")
    context += _some(out, _other_causes(report), "cause")
    if details:
        context += _cut(out, render.styled(("Details:", "bold"), details), 5)
    if context:
        context = [*context[: max(room - _LEAST_FOR_PATH - 1, 0)], Text()]
    # The details are the object's own error, which need not be said twice.
    path = _path(out, report["tree"], room - len(context), not details)
    hint = "--full shows all."
    if others:
        hint = f"Name a node group to explain it. {hint}"
    out.print(*context, *path, *_cut(out, Text(hint, "dim"), 1), sep="\n")


def _show_answer(out: console.Console, operation: Operation) -> int:
    """Print the cause, step and command. Return how many lines they take."""
    cause, blocker = (
        operation.report["causes"][0],
        operation.verdict.blockers[0],
    )
    summary = wording.for_operator(dataclasses.replace(blocker, detail=""))
    lines = [
        *_cut(out, _root_cause(cause["cause"], summary), _ANSWER_LINES),
        *_cut(out, _next_step(cause), _ANSWER_LINES),
    ]
    out.print(*lines, sep="\n")
    command = operation.report["next_command"]
    _show_command(out, command)
    # The terminal wraps the command. It has a title, and an empty line after.
    return len(lines) + math.ceil(len(_INDENT + command) / out.width) + 2


def _by_urgency(operations: Sequence[Operation]) -> list[Operation]:
    """Put first what is blocked, and does not only wait for another."""
    return sorted(
        operations,
        key=lambda o: (not o.report["blocked"], o.verdict.awaited is not None),
    )


def _root_cause(code: str, summary: str) -> Text:
    return render.styled(("Root cause:", "bold red"), f"[{code}]", summary)


def _next_step(cause: Report) -> Text:
    label = f"Next step ({cause['actor']}):"
    return render.styled((label, "bold"), cause["next_step"])


def _show_command(out: console.Console, command: str) -> None:
    out.print(render.styled(("Next command:", "bold")))
    # Unbroken, so that it can be copied.
    out.print(f"{_INDENT}{command}", soft_wrap=True)
    out.print()


def _progress(report: Report) -> list[Text]:
    if report["progress"] is not None:
        label = f"{report['operation'].capitalize()}:"
        return [render.styled((label, "bold"), report["progress"])]
    if report["deleting"] or report.get("operation") == "health":
        return []
    return [Text("Nothing here is being deleted.")]


def _other_causes(report: Report) -> list[Text]:
    return [
        render.styled(("Also:", "bold"), f"[{each['cause']}]", each["summary"])
        for each in report["causes"][1:]
    ]


def _other_operation(operation: Operation) -> Text:
    report = operation.report
    name = (
        f"node group {report['group']}" if report["group"] else "the cluster"
    )
    codes = (f"[{each['cause']}]" for each in report["causes"][:1])
    return render.styled(("Also:", "bold"), *codes, name, report["status"])


def _some(out: console.Console, lines: list[Text], noun: str) -> list[Text]:
    """Return the first few lines, each cut to one, and a count of the rest."""
    shown = [_cut(out, line, 1)[0] for line in lines[:_OTHERS_SHOWN]]
    if rest := len(lines) - len(shown):
        count = text.count(rest, f"more {noun}")
        shown.append(render.styled(("Also:", "bold"), f"{count}."))
    return shown


def _path(
    out: console.Console, roots: list[tree.Node], room: int, with_notes: bool
) -> list[Text]:
    """Return the nodes down to the cause. If room lacks, the top is cut."""
    if not roots:
        return []
    *above, end = tree.path_to_cause(roots)
    top = [
        x for node in above for x in _cut(out, tree.label(node), 2, _INDENT)
    ]
    bottom = _cut(out, tree.label(end), 2, _INDENT)
    for line in _about(end, roots, with_notes):
        bottom += _cut(out, line, 2, _INDENT * 2)
    # One line is for the title, and one for the dots.
    bottom = bottom[: max(room - 2, 1)]
    left = max(room - 1 - len(bottom), 1)
    if len(top) > left:
        top = [Text(f"{_INDENT}..."), *top[len(top) - left + 1 :]]
    return [render.styled(("Path:", "bold")), *top, *bottom]


def _about(
    end: tree.Node, roots: list[tree.Node], with_notes: bool
) -> Iterator[Text]:
    """Yield what is known of the last node of a path."""
    if end["cause"]:
        marked = [each["kind"] for each in tree.walk(roots) if each["cause"]]
        alike = marked.count(end["kind"]) - 1
        more = f"({alike} more like this)" if alike else ""
        yield render.styled(tree.mark(end), more)
    if end["terminating_seconds"] is not None and end["finalizers"]:
        yield render.styled("held by", ", ".join(end["finalizers"]))
    if with_notes:
        yield from map(render.styled, end["notes"][:2])
    servers = [n for n in tree.walk(end["children"]) if n["kind"] == "Server"]
    if len(servers) == 1:
        yield tree.label(servers[0])


def _cut(
    out: console.Console, line: Text, most: int, indent: str = ""
) -> list[Text]:
    """Wrap a line, and end it with dots if it needs more than ``most``."""
    width = out.width - len(indent)
    parts = list(line.wrap(out, width))
    for part in parts:
        part.rstrip()
    if len(parts) > most:
        parts[most - 1].truncate(width - len(" ..."))
        parts[most - 1].append(" ...")
    return [Text(indent) + part for part in parts[:most]]
