"""Every scenario on the real services, by name, in the order of a run."""

from lab.openstack.scenarios import causes
from lab.openstack.scenarios import contract
from lab.openstack.scenarios import leftovers
from lab.openstack.scenarios import ordinary
from lab.openstack.scenarios import reuse
from lab.openstack.scenarios import teardown

SCENARIOS = {
    scenario.name: scenario
    for module in (ordinary, causes, teardown, leftovers, reuse, contract)
    for scenario in module.SCENARIOS
}
