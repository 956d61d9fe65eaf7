"""Every scenario, by name."""

from lab.scenarios import core
from lab.scenarios import creates
from lab.scenarios import network
from lab.scenarios import servers

SCENARIOS = {
    scenario.name: scenario
    for module in (core, servers, network, creates)
    for scenario in module.SCENARIOS
}
