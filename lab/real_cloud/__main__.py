"""Run scenarios on real Keystone, Nova, Neutron, Octavia and Cinder."""

from lab.real_cloud import fixture

# isort: split
from collections.abc import Sequence
import contextlib

from lab import runner
from lab import shared
from lab.real_cloud import kept
from lab.real_cloud import services
from lab.real_cloud import simulated
from lab.real_cloud.scenarios import catalog
from lab.scenarios import playing
from lab.scenarios.stage import Scenario


def _run(chosen: Sequence[Scenario], attach: bool) -> int:
    """Return how many passed."""
    passed = 0
    with contextlib.ExitStack() as stack:
        if attach:
            cloud = stack.enter_context(kept.attached())
        else:
            started = services.Services(shared.folder())
            cloud = stack.enter_context(started).cloud
        for scenario in chosen:
            with fixture.OpenStackLab(cloud) as lab:
                if playing.play(simulated.SimulatedStage(lab), scenario):
                    passed += 1
                else:
                    log = shared.folder() / f"magnum-{scenario.name}.log"
                    log.write_text(lab.magnum.logs.text)
    return passed


def run() -> int:
    parser = runner.parser("cloud", __doc__)
    mode = parser.add_mutually_exclusive_group()
    for flag, text in (
        ("--keep", "only start the services, and run them until Ctrl-C"),
        ("--attach", "use the services that another run keeps"),
    ):
        mode.add_argument(flag, action="store_true", help=text)
    arguments = parser.parse_args()
    if arguments.keep and arguments.names:
        parser.error("--keep runs no scenario; run them with --attach")
    chosen = playing.choose(parser, arguments, catalog.SCENARIOS)
    if arguments.keep:
        kept.keep(shared.folder())
    return runner.conclude(_run(chosen, arguments.attach), len(chosen))


if __name__ == "__main__":
    runner.main(run, kept.Unavailable)
