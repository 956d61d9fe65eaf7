"""Every scenario on the real services, by name, in the order of a run."""

from lab.openstack.scenarios import contract
from lab.openstack.scenarios import ordinary

SCENARIOS = {
    scenario.name: scenario
    for module in (ordinary, contract)
    for scenario in module.SCENARIOS
}
