"""Count what passed and failed, from the reports of tox and stestr."""

import dataclasses
import json
import pathlib
import re


@dataclasses.dataclass(frozen=True)
class Tally:
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.passed + other.passed,
            self.failed + other.failed,
            self.skipped + other.skipped,
        )

    def __str__(self) -> str:
        skipped = f", {self.skipped} skipped" if self.skipped else ""
        return f"{self.passed} passed, {self.failed} failed{skipped}"

    def given_exit(self, status: int) -> "Tally":
        """Count a crash, or a run of nothing, as one failure."""
        if not self.failed and (status or not self.passed):
            return dataclasses.replace(self, failed=1)
        return self


def of_tox(report: pathlib.Path, name: str) -> Tally:
    """Count each test of stestr, and any other command as one."""
    if not report.exists():
        return Tally()
    environment = json.loads(report.read_text())["testenvs"].get(name, {})
    return sum(map(_of_command, environment.get("test", [])), Tally())


def of_line(line: str) -> Tally | None:
    """Read the closing line of a runner that counts for itself."""
    match = re.fullmatch(r"(\d+) passed, (\d+) failed", line.strip())
    return Tally(*map(int, match.groups())) if match else None


def _of_command(outcome: dict) -> Tally:
    if not outcome["run_id"].startswith("commands["):
        return Tally()
    if pathlib.Path(outcome["command"][0]).name != "stestr":
        return Tally(failed=1) if outcome["retcode"] else Tally(passed=1)
    totals = dict(
        re.findall(r"^ - ([A-Za-z ]+): (\d+)\s*$", outcome["output"], re.M)
    )

    def total(*labels: str) -> int:
        return sum(int(totals.get(label, 0)) for label in labels)

    return Tally(
        passed=total("Passed"),
        failed=total("Failed", "Unexpected Success"),
        skipped=total("Skipped", "Expected Fail"),
    )
