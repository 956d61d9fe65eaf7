"""Tell the user which scenarios there are, and how each one ends."""

from collections.abc import Iterable
import time
import traceback

from lab.scenarios import stage
from lab.services import report


def list_all(scenarios: Iterable[stage.Scenario]) -> None:
    for scenario in scenarios:
        report.say(f"{scenario.name:24} {scenario.summary}")


def play(own: stage.Stage, scenario: stage.Scenario) -> bool:
    """Return whether it passed."""
    started = time.monotonic()
    try:
        problems = own.play(scenario)
    except Exception:
        problems = [traceback.format_exc()]
    seconds = time.monotonic() - started
    verdict = "FAILED" if problems else "ok"
    report.say(f"{verdict:6} {scenario.name} ({seconds:.0f} s)")
    for problem in problems:
        report.say(f"       {problem}")
    return not problems
