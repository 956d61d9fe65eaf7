"""The scenarios that run on the real managers, by name."""

from lab.real_cloud.scenarios import catalog as cloud_catalog
from lab.real_controllers import health
from lab.real_controllers import real_cloud
from lab.scenarios import catalog

#: On the stand-in cloud.
SCENARIOS = catalog.SCENARIOS | {one.name: one for one in health.SCENARIOS}
ON_REAL_CLOUD = {one.name: one for one in real_cloud.SCENARIOS}
#: With those of ``tools/run cloud``, which run here only if they are named.
ALL_ON_REAL_CLOUD = cloud_catalog.SCENARIOS | ON_REAL_CLOUD
