"""Every scenario, by name."""

from lab.scenarios import core
from lab.scenarios import creates
from lab.scenarios import network
from lab.scenarios import servers
from lab.scenarios import teardown
from lab.scenarios import updates

SCENARIOS = {
    scenario.name: scenario
    for module in (core, servers, network, teardown, creates, updates)
    for scenario in module.SCENARIOS
}
