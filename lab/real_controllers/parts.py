"""Splits a run into parts, and plays each on a lab in a process of its own.

The package's options are those of a whole process, and a scenario that runs
alone holds up all others on its lab.
"""

from collections.abc import Sequence
import contextlib
from pathlib import Path
import re
import sys
import time

from lab import processes
from lab import report
from lab import shared
from lab.scenario import Scenario

# The lines with which the runner ends. This process has its own.
_CLOSING = re.compile(r"\d+ passed, \d+ failed|The servers' logs are in .*")
_VERDICT = re.compile(r"(ok|FAILED) +(\S+) \(\d+ s\)")


def split(scenarios: Sequence[Scenario]) -> dict[str, list[Scenario]]:
    """Return the scenarios that can share a lab, by the name of the part."""
    parts: dict[str, list[Scenario]] = {}
    for scenario in scenarios:
        name = "real-time" if scenario.real_time else "hurried"
        if scenario.alone:
            name += "-alone"
        parts.setdefault(name, []).append(scenario)
    return parts


def play_apart(
    parts: dict[str, list[Scenario]], jobs: int, recordings: Path | None
) -> int:
    """Play all parts at once, and return how many scenarios passed."""
    with contextlib.ExitStack() as stack:
        runs = []
        for name, scenarios in parts.items():
            options = [f"--jobs={jobs}"]
            if recordings:
                options.append(f"--record={recordings.absolute() / name}")
            runs.append(_Run(name, scenarios, options, stack))
        going = runs
        while going:
            time.sleep(1)
            going = [run for run in going if run.pass_on_output()]
        for run in runs:
            run.finish()
        return sum(run.passed for run in runs)


class _Run:
    """One part's runner."""

    def __init__(
        self,
        name: str,
        scenarios: list[Scenario],
        options: list[str],
        stack: contextlib.ExitStack,
    ) -> None:
        self.passed = 0
        self._name = name
        self._awaited = [scenario.name for scenario in scenarios]
        self._folder = shared.folder() / name
        self._folder.mkdir()
        argv = [sys.executable, "-m", "lab.runner", "real", *options]
        self._process = stack.enter_context(
            processes.Process(
                [*argv, *self._awaited],
                shared.folder() / f"{name}.log",
                {"TMPDIR": str(self._folder)},
                cwd=shared.CHECKOUT,
            )
        )
        self._lines_seen = 0

    def pass_on_output(self) -> bool:
        """Print the new lines. Return whether more may come."""
        is_running = self._process.running
        *lines, _ = self._process.log.read_text().split("\n")
        for line in lines[self._lines_seen :]:
            if verdict := _VERDICT.fullmatch(line):
                self._awaited.remove(verdict[2])
                self.passed += verdict[1] == "ok"
            if not _CLOSING.fullmatch(line):
                report.say(line)
        self._lines_seen = len(lines)
        return is_running

    def finish(self) -> None:
        """Name what it did not play, and take over the logs that it kept."""
        for name in self._awaited:
            report.say(f"FAILED {name} (its lab ended first)")
        for log in self._folder.glob("magnum-lab-logs-*/*.log"):
            log.rename(shared.folder() / f"{self._name}.{log.name}")
