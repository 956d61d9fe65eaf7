"""Printing text, JSON and plans to a terminal or a pipe."""

import argparse
from collections.abc import Iterable
from collections.abc import Mapping
from collections.abc import Sequence
import functools
import hashlib
import io
import json
import shlex
import textwrap
from typing import Any
from typing import TextIO

from rich import cells
from rich import console
from rich.style import Style
from rich.text import Text

from magnum_cluster_api_fix.command.common import alike
from magnum_cluster_api_fix.command.common import base
from magnum_cluster_api_fix.command.common.application import Application
from magnum_cluster_api_fix.command.common.audit import Auditor
from magnum_cluster_api_fix.engine.loop import Outcome
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.rules import text

_INDENT = "    "
# A plan of up to this many lines is not summed up.
_SHORT_PLAN = 24
# Most steps of a long plan have the same proof.
_redact = functools.lru_cache(text.redact)
_COLOURS = {
    Result.PLANNED: "cyan",
    Result.WAITING: "yellow",
    Result.REFUSED: "red",
    Result.DONE: "green",
    Result.FAILED: "bold red",
}


def terminal(stream: TextIO) -> console.Console:
    """Return a console. Rich honours ``NO_COLOR`` and leaves pipes plain."""
    return console.Console(
        file=stream, markup=False, emoji=False, highlight=False
    )


def styled(*parts: str | tuple[str, str]) -> Text:
    """Join the parts with spaces, and treat nothing in them as markup."""
    pairs = (part if isinstance(part, tuple) else (part, "") for part in parts)
    return Text(" ").join(
        Text(text.printable(content), style)
        for content, style in pairs
        if content
    )


def print_json(stream: TextIO, document: dict[str, Any]) -> None:
    print(json.dumps(document, indent=2), file=stream)


def shell(words: list[str]) -> str:
    return shlex.join(map(text.printable, words))


def wrapped(line: str, width: int) -> list[str]:
    """Wrap a line at spaces, by the width of its characters on a terminal."""
    if cells.cell_len(line) <= width:
        return [line]
    parts = Text(line).wrap(_measuring(), width)
    return [part.plain.rstrip() for part in parts]


@functools.cache
def _measuring() -> console.Console:
    return terminal(io.StringIO())


def detail(step: Step) -> str:
    return " ".join(map(_redact, alike.notes(step)))


def fingerprint(plans: Mapping[str, Plan]) -> str:
    """Digest the writes that these plans list, each by its cluster."""
    keys = sorted((of, k) for of, p in plans.items() for k in p.action_keys)
    return hashlib.sha256(json.dumps(keys).encode()).hexdigest()[:16]


def is_as_shown(
    app: Application, arguments: argparse.Namespace, found: str
) -> bool:
    """Say whether ``--plan`` names the plan. If not, this is a dry run."""
    if arguments.plan != found:
        app.complain("The plan has changed since it was shown. Read it again.")
        arguments.apply, arguments.wait = False, None
    return bool(arguments.apply)


def step_fields(step: Step) -> dict[str, Any]:
    return {
        "action": step.task.value,
        "subject": text.printable(step.subject),
        "state": step.result.value,
        "detail": detail(step),
        "changes": alike.changes(step),
    }


def plan_document(
    steps: Sequence[Step], auditor: Auditor, found: str, *, applied: bool
) -> dict[str, Any]:
    stays = (text.printable(each) for step in steps for each in step.stays)
    return {
        "applied": applied,
        "fingerprint": None if applied else found,
        "steps": list(map(step_fields, steps)),
        "stays": list(dict.fromkeys(stays)),
        "unrecorded": list(auditor.failures.values()),
    }


class Display:
    """Prints the steps of a plan, and its progress."""

    def __init__(
        self, app: Application, *, is_json: bool, is_full: bool = True
    ) -> None:
        self._app, self.is_json, self._is_full = app, is_json, is_full
        # With JSON on standard output, progress still goes somewhere.
        self._stream = app.stderr if is_json else app.stdout
        out = terminal(self._stream)
        self._has_colour = bool(out.color_system) and not out.no_color
        self._width = out.width if self._stream.isatty() else None
        self._taken = 0
        # Steps that were taken, and wait for others like them.
        self._unprinted: list[Step] = []

    def _write(self, *lines: str) -> None:
        # Not through rich, which takes seconds for a long plan.
        self._app.progress.clear()
        self._stream.write("\n".join((*lines, "")))
        self._stream.flush()

    def _line(self, *parts: str | tuple[str, str]) -> str:
        words = []
        for part in parts:
            content, style = part if isinstance(part, tuple) else (part, "")
            content = text.printable(content)
            if style and self._has_colour:
                content = Style.parse(style).render(content)
            words.append(content)
        return " ".join(filter(None, words))

    def _wrapped(self, line: str, bullet: str = "") -> list[str]:
        """Indent a line and, on a terminal, wrap it at spaces."""
        if self._width is None:
            return [_INDENT + bullet + line] if line else []
        return textwrap.wrap(
            line,
            self._width,
            initial_indent=_INDENT + bullet,
            subsequent_indent=_INDENT + " " * len(bullet),
            break_long_words=False,
            break_on_hyphens=False,
        )

    def say(self, *parts: str | tuple[str, str]) -> None:
        self.flush()
        self._write(self._line(*parts))

    def _show(self, paragraphs: Iterable[alike.Paragraph]) -> None:
        for each in paragraphs:
            state = (f"{each.result.value}:", _COLOURS[each.result])
            task = (each.task.value, "bold")
            lines = [self._line(state, task, each.subject)]
            for note in each.notes:
                lines += self._wrapped(_redact(note))
            for item in map(text.printable, each.items):
                if each.is_summed:
                    lines += self._wrapped(item, "- ")
                else:
                    lines.append(f"{_INDENT}- {item}")
            self._write(*lines)

    def taken(self, step: Step) -> None:
        """Count a step that has just been taken, and print it or keep it."""
        if self._is_full:
            self._show([alike.whole(step)])
        else:
            if self._unprinted and self._unprinted[-1].task is not step.task:
                self.flush()
            self._unprinted.append(step)
        self._taken += 1
        self._app.progress.show(f"{text.count(self._taken, 'step')} taken")

    def flush(self) -> None:
        """Print the steps that were kept to be summed up."""
        steps, self._unprinted = self._unprinted, []
        self._show(alike.summed(steps))

    def steps_left(
        self, outcomes: Sequence[Outcome], *, applied: bool
    ) -> None:
        """Print the plan, or after ``--apply`` what was not done."""
        left = [step for each in outcomes for step in each.plan.steps]
        # In a dry run the JSON has them all.
        if left and (applied or not self.is_json):
            title = "Plan"
            if any(each.taken for each in outcomes):
                waits = all(step.result is Result.WAITING for step in left)
                title = "What remains" if waits else "Not done"
            self.say((title, "bold underline"))
            paragraphs = list(map(alike.whole, left))
            if not self._is_full and sum(map(len, paragraphs)) > _SHORT_PLAN:
                paragraphs = alike.summed(left)
            self._show(paragraphs)
            if any(each.is_summed for each in paragraphs):
                self.say(
                    "Steps that are alike are summed up. --full lists all."
                )

    def how_to_apply(self, found: str) -> None:
        self.say("Nothing was changed. To carry this out:")
        earlier = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        earlier.add_argument("--plan")
        earlier.add_argument("--apply", action="store_true")
        _, rest = earlier.parse_known_args(self._app.words)
        words = [base.PROGRAM, *rest, "--plan", found, "--apply"]
        # Unbroken, so that it can be copied.
        self._write(f"  {shell(words)}")
