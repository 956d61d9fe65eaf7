"""Run scenarios of the catalogue: ``python -m lab.runner LANE [NAME ...]``."""

from lab import catalog

# isort: split
import argparse
from collections.abc import Sequence
import contextlib

from lab import command_line
from lab import report
from lab.acceptance import lane as acceptance
from lab.lane import Lane
from lab.load import lane as load
from lab.real_cloud import lane as real_cloud
from lab.real_controllers import lane as real_controllers
from lab.scenario import Scenario
from lab.terraform import lane as terraform

#: By the name of their command in ``tools/run``.
LANES: dict[str, type[Lane]] = {
    "acceptance": acceptance.AcceptanceLane,
    "cloud": real_cloud.CloudLane,
    "load": load.LoadLane,
    "real": real_controllers.ControllersLane,
    "terraform": terraform.TerraformLane,
}


def choose(lane: Lane, names: Sequence[str]) -> list[Scenario]:
    """Return the named scenarios, or the usual ones, in the order of a run."""
    runnable = catalog.runnable(lane.offers)
    if refused := [name for name in names if name not in runnable]:
        reasons = [_why_not(lane, name) for name in refused]
        raise command_line.Refused("\n".join(reasons))
    if names:
        return [one for one in runnable.values() if one.name in names]
    return [one for one in runnable.values() if lane.is_usual(one)]


def _why_not(lane: Lane, name: str) -> str:
    for scenario in catalog.SCENARIOS:
        if scenario.name == name:
            lacking = sorted(n.value for n in scenario.needs - lane.offers)
            return f"{name} needs {' and '.join(lacking)}."
    return f"No scenario is named {name}. See --list."


def _parse(argv: Sequence[str] | None) -> Lane:
    first = argparse.ArgumentParser(prog="python -m lab.runner")
    first.add_argument("lane", choices=LANES)
    first.add_argument("arguments", nargs=argparse.REMAINDER)
    given = first.parse_args(argv)
    kind = LANES[given.lane]
    parser = command_line.parser(given.lane, kind.__doc__, "scenario")
    kind.add_options(parser)
    return kind(parser.parse_intermixed_args(given.arguments))


def run(argv: Sequence[str] | None = None) -> int:
    """List or play the chosen scenarios, and return the exit status."""
    lane = _parse(argv)
    chosen = choose(lane, lane.options.names)
    if lane.options.list:
        command_line.show({one.name: one.summary for one in chosen})
        return 0
    with contextlib.ExitStack() as stack:
        lane.start(stack)
        passed = lane.play_all(chosen)
    if failed := len(chosen) - passed:
        report.keep_logs()
    report.say(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    command_line.main(run)
