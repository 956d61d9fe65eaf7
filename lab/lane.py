"""A lane: the servers of one ``tools/run`` command, as the runner sees it."""

import abc
import argparse
from collections.abc import Sequence
from collections.abc import Set
import contextlib
import time
import traceback

from lab import report
from lab.scenario import Need
from lab.scenario import Scenario


class Lane(abc.ABC):
    """A subclass's docstring is the description in its ``--help``."""

    #: It can run each scenario that needs no more than this.
    offers: Set[Need]

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options

    @staticmethod  # noqa: B027
    def add_options(parser: argparse.ArgumentParser) -> None:
        """Add the lane's own options."""

    def is_usual(self, scenario: Scenario) -> bool:
        """Say whether the scenario runs when none is named."""
        return True

    @abc.abstractmethod
    def start(self, stack: contextlib.ExitStack) -> None:
        """Start the servers, and put on the stack what stops them."""

    @abc.abstractmethod
    def play(self, scenario: Scenario) -> Sequence[str] | None:
        """Play a scenario. It fails if this raises or returns problems."""

    def play_all(self, scenarios: Sequence[Scenario]) -> int:
        """Play them one after another, and return how many passed."""
        return sum(map(self.attempt, scenarios))

    def attempt(self, scenario: Scenario) -> bool:
        """Play a scenario, report how it ends, and say whether it passed."""
        started = time.monotonic()
        try:
            problems = self.play(scenario) or []
        except Exception:
            problems = [traceback.format_exc()]
        verdict = "FAILED" if problems else "ok"
        seconds = time.monotonic() - started
        report.say(f"{verdict:6} {scenario.name} ({seconds:.0f} s)")
        for problem in problems:
            report.say(f"       {problem}")
        return not problems
