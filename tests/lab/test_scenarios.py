"""The scenarios of ``tools/run real``, on the simulated controllers.

Both must give the same causes and ends, so a difference fails one of them.
"""

import unittest

from lab import fixture
from lab.scenarios import catalog
from lab.scenarios import simulated
from tests import base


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


for _scenario in catalog.SCENARIOS.values():
    setattr(
        ScenariosTest, f"test_{_scenario.act.__name__}", _test_for(_scenario)
    )
