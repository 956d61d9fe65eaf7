"""Run scenarios on real Keystone, Nova, Neutron, Octavia and Cinder."""

from lab.openstack import fixture

# isort: split
import argparse
from collections.abc import Sequence
import contextlib
import signal
import sys

from lab import processes
from lab import programs
from lab import shared
from lab.openstack import kept
from lab.openstack import services
from lab.openstack import simulated
from lab.openstack.scenarios import catalog
from lab.scenarios import playing
from lab.scenarios.stage import Scenario
from lab.services import report


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/run cloud --", description=__doc__
    )
    parser.add_argument(
        "scenarios", nargs="*", metavar="SCENARIO", help="by default, all"
    )
    mode = parser.add_mutually_exclusive_group()
    for flag, text in (
        ("--list", "name the scenarios and stop"),
        ("--keep", "only start the services, and run them until Ctrl-C"),
        ("--attach", "use the services that another run keeps"),
    ):
        mode.add_argument(flag, action="store_true", help=text)
    arguments = parser.parse_args()
    if unknown := set(arguments.scenarios) - set(catalog.SCENARIOS):
        parser.error(f"no such scenario: {', '.join(sorted(unknown))}")
    if arguments.keep and arguments.scenarios:
        parser.error("--keep runs no scenario; run them with --attach")
    return arguments


def _run(chosen: Sequence[Scenario], attach: bool) -> int:
    """Return how many failed."""
    failed = 0
    with contextlib.ExitStack() as stack:
        if attach:
            cloud = stack.enter_context(kept.attached())
        else:
            started = services.Services(shared.folder())
            cloud = stack.enter_context(started).cloud
        for scenario in chosen:
            with fixture.OpenStackLab(cloud) as lab:
                if not playing.play(simulated.SimulatedStage(lab), scenario):
                    failed += 1
                    log = shared.folder() / f"magnum-{scenario.name}.log"
                    log.write_text(lab.magnum.logs.text)
    return failed


def main() -> int:
    arguments = _parse()
    if arguments.list:
        playing.list_all(catalog.SCENARIOS.values())
        return 0
    names = dict.fromkeys(arguments.scenarios or catalog.SCENARIOS)
    # A shell's background job, as --keep often is, starts deaf to SIGINT.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        if arguments.keep:
            kept.keep(shared.folder())
        failed = _run([catalog.SCENARIOS[n] for n in names], arguments.attach)
    except (kept.Unavailable, programs.InstallError) as error:
        print(error, file=sys.stderr)
        return 2
    except processes.ProcessError as error:
        print(error, file=sys.stderr)
        report.keep_logs()
        return 2
    except KeyboardInterrupt:
        return 130
    if failed:
        report.keep_logs()
    report.say(f"{len(names) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
