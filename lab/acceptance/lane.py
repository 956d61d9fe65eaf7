"""The lane of ``tools/run acceptance``."""

import contextlib

from lab.acceptance import deployment
from lab.lane import Lane
from lab.scenario import Need
from lab.scenario import Scenario


class AcceptanceLane(Lane):
    """Drive the whole stack with the openstack command."""

    offers = frozenset({Need.OPENSTACK_CLIENT})

    def start(self, stack: contextlib.ExitStack) -> None:
        self._site = stack.enter_context(deployment.Deployment())

    def play(self, scenario: Scenario) -> None:
        scenario.act(self._site)
