"""The scenarios of ``tools/run real``, on the simulated controllers.

Both must give the same causes and ends, so a difference fails one of them.
"""

import unittest

from lab import catalog
from lab import fixture
from lab.scenario import Need
from lab.scenarios import simulated
from tests import base
from tests import lanes

SCENARIOS = catalog.runnable({Need.STAND_IN_CLOUD})
# One of each kind. All of them together take too long for every change.
USUAL = {
    "boot-volume-stuck",
    "budget-skipped",
    "class-missing-cluster",
    "cluster-gone",
    "create-bad-flavor",
    "create-cluster-quota",
    "create-no-host",
    "create-node-not-joined",
    "credential-revoked",
    "dead-machines-port",
    "deployment-gone",
    "eviction-webhook",
    "load-balancer-stays",
    "manager-down-group",
    "paused-machine",
    "pre-terminate-hook",
    "resize-budget",
    "resize-quota",
    "stale-lock",
    "teardown-credential-gone",
    "teardown-project-gone",
    "upgrade-budget",
    "upgrade-corrected",
    "upgrade-no-host",
}


@unittest.skipIf(
    fixture.DEFAULT_GENERATION == "old",
    "The scenarios expect what newer controllers report",
)
class ScenariosTest(base.LabTestCase):
    pass


def _test_for(scenario):
    def test(self):
        self.assertEqual([], simulated.SimulatedStage(self.lab).play(scenario))

    return test


for _name in SCENARIOS if lanes.EXHAUSTIVE else USUAL:
    _scenario = SCENARIOS[_name]
    setattr(
        ScenariosTest, f"test_{_scenario.act.__name__}", _test_for(_scenario)
    )
