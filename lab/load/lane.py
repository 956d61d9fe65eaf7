"""The lane of ``tools/run load``."""

import argparse
import contextlib

from lab import report
from lab.lane import Lane
from lab.load import site
from lab.scenario import Need
from lab.scenario import Scenario

_QUICK = ("groups", "notifications", "beside")


class LoadLane(Lane):
    """Delete under load, with two real conductors."""

    offers = frozenset({Need.REAL_CONDUCTORS})

    @staticmethod
    def add_options(parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--quick", action="store_true", help="a few of them"
        )

    def is_usual(self, scenario: Scenario) -> bool:
        return scenario.name in _QUICK or not self.options.quick

    def start(self, stack: contextlib.ExitStack) -> None:
        report.say("Starting MySQL, RabbitMQ and Kubernetes")
        self._site = stack.enter_context(site.Site())

    def play(self, scenario: Scenario) -> None:
        report.say(f"{scenario.name}: {scenario.summary}")
        try:
            figures = scenario.act(self._site)
        finally:
            self._site.lab.kube.faults.clear()
        report.say(f"    {figures}")
