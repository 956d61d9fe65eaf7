"""Every scenario of the lab, in the order of a run."""

from lab import fixture  # noqa: F401

# isort: split
from collections.abc import Set

from lab.acceptance import adoption
from lab.acceptance import rotation
from lab.acceptance import story
from lab.load import scenarios as load
from lab.real_cloud.scenarios import causes as cloud_causes
from lab.real_cloud.scenarios import contract
from lab.real_cloud.scenarios import leftovers
from lab.real_cloud.scenarios import ordinary
from lab.real_cloud.scenarios import reuse
from lab.real_cloud.scenarios import teardown as cloud_teardown
from lab.real_controllers import real_cloud
from lab.real_controllers.scenarios import bad_images
from lab.real_controllers.scenarios import healthy
from lab.real_controllers.scenarios import outages
from lab.real_controllers.scenarios import refused_masters
from lab.scenario import Need
from lab.scenario import Scenario
from lab.scenarios import core
from lab.scenarios import creates
from lab.scenarios import network
from lab.scenarios import servers
from lab.scenarios import teardown
from lab.scenarios import updates
from lab.terraform import scenarios as terraform

_MODULES = (
    core,
    servers,
    network,
    teardown,
    creates,
    updates,
    bad_images,
    outages,
    refused_masters,
    healthy,
    ordinary,
    cloud_causes,
    cloud_teardown,
    leftovers,
    reuse,
    contract,
    real_cloud,
    load,
    story,
    rotation,
    adoption,
    terraform,
)
SCENARIOS = [one for module in _MODULES for one in module.SCENARIOS]


def runnable(offers: Set[Need]) -> dict[str, Scenario]:
    """Return, by name, the scenarios that need no more than this."""
    found: dict[str, Scenario] = {}
    for scenario in SCENARIOS:
        if scenario.needs <= offers:
            if scenario.name in found:
                raise ValueError(f"Two scenarios are named {scenario.name}")
            found[scenario.name] = scenario
    return found
