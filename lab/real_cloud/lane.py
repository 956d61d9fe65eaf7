"""The lane of ``tools/run cloud``."""

import argparse
import contextlib

from lab import command_line
from lab import shared
from lab.lane import Lane
from lab.real_cloud import fixture
from lab.real_cloud import kept
from lab.real_cloud import services
from lab.real_cloud import simulated
from lab.scenario import Need
from lab.scenario import Scenario


class CloudLane(Lane):
    """Run scenarios on real Keystone, Nova, Neutron, Octavia and Cinder."""

    offers = frozenset({Need.REAL_CLOUD})

    @staticmethod
    def add_options(parser: argparse.ArgumentParser) -> None:
        mode = parser.add_mutually_exclusive_group()
        for flag, text in (
            ("--keep", "only start the services, and run them until Ctrl-C"),
            ("--attach", "use the services that another run keeps"),
        ):
            mode.add_argument(flag, action="store_true", help=text)

    def start(self, stack: contextlib.ExitStack) -> None:
        if self.options.keep and self.options.names:
            raise command_line.Refused(
                "--keep runs no scenario; run them with --attach."
            )
        if self.options.keep:
            kept.keep(shared.folder())
        elif self.options.attach:
            self._cloud = stack.enter_context(kept.attached())
        else:
            started = services.Services(shared.folder())
            self._cloud = stack.enter_context(started).cloud

    def play(self, scenario: Scenario) -> list[str]:
        with fixture.OpenStackLab(self._cloud) as lab:
            try:
                return simulated.SimulatedStage(lab).play(scenario)
            finally:
                log = shared.folder() / f"magnum-{scenario.name}.log"
                log.write_text(lab.magnum.logs.text)
