"""Printing text, JSON and plans to a terminal or a pipe."""

import argparse
from collections.abc import Mapping
from collections.abc import Sequence
import hashlib
import json
import shlex
from typing import Any
from typing import TextIO

from rich import console
from rich.text import Text

from magnum_cluster_api_fix.cli import base
from magnum_cluster_api_fix.cli.main import Application
from magnum_cluster_api_fix.engine.audit import Auditor
from magnum_cluster_api_fix.engine.loop import Outcome
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import access

_INDENT = "    "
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
    json.dump(document, stream, indent=2)
    stream.write("\n")


def shell(words: list[str]) -> str:
    return shlex.join(map(text.printable, words))


def changes(step: Step) -> list[str]:
    return list(map(text.printable, (*map(str, step.unskipped), *step.later)))


def detail(step: Step) -> str:
    return " ".join(_lines(step))


def _lines(step: Step) -> list[str]:
    """Return a step's proof and notes, each shortened by itself."""
    others = (each for each in step.stays if each != step.subject)
    parts = [step.detail]
    parts += (f"This stays: {each.removesuffix('.')}." for each in others)
    parts += (
        f"Did not {action}. {access.in_words(failure)}"
        for action, failure in step.skipped
    )
    return list(map(text.redact, parts))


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
        "changes": changes(step),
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

    def __init__(self, app: Application, *, is_json: bool) -> None:
        self._app, self.is_json = app, is_json
        # With JSON on standard output, progress still goes somewhere.
        self._out = terminal(app.stderr if is_json else app.stdout)

    def say(self, *parts: str | tuple[str, str]) -> None:
        self._out.print(styled(*parts))

    def step(self, step: Step) -> None:
        state = (f"{step.result.value}:", _COLOURS[step.result])
        self.say(state, (step.task.value, "bold"), step.subject)
        lines = _lines(step)
        if step.result in (Result.PLANNED, Result.DONE):
            lines += (f"- {change}" for change in changes(step))
        elif step.result is Result.WAITING:
            lines += (f"- later: {change}" for change in changes(step))
        width = self._out.width - len(_INDENT)
        for line in lines:
            for part in styled(line).wrap(self._out, width):
                self._out.print(_INDENT + part.plain.rstrip())

    def steps_left(
        self, outcomes: Sequence[Outcome], *, applied: bool
    ) -> None:
        """Print the plan, or after ``--apply`` what was not done."""
        left = [step for each in outcomes for step in each.plan.steps]
        # In a dry run the JSON has them all.
        if left and (applied or not self.is_json):
            is_taken = any(each.taken for each in outcomes)
            self.say(("Not done" if is_taken else "Plan", "bold underline"))
            for step in left:
                self.step(step)

    def how_to_apply(self, found: str) -> None:
        self.say("Nothing was changed. To carry this out:")
        earlier = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        earlier.add_argument("--plan")
        earlier.add_argument("--apply", action="store_true")
        _, rest = earlier.parse_known_args(self._app.words)
        words = [base.PROGRAM, *rest, "--plan", found, "--apply"]
        # Unbroken, so that it can be copied.
        self._out.print(f"  {shell(words)}", soft_wrap=True)
