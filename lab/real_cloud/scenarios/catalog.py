"""Every scenario on the real services, by name, in the order of a run."""

from lab.real_cloud.scenarios import causes
from lab.real_cloud.scenarios import contract
from lab.real_cloud.scenarios import leftovers
from lab.real_cloud.scenarios import ordinary
from lab.real_cloud.scenarios import reuse
from lab.real_cloud.scenarios import teardown

SCENARIOS = {
    scenario.name: scenario
    for module in (ordinary, causes, teardown, leftovers, reuse, contract)
    for scenario in module.SCENARIOS
}
