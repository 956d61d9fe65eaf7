"""What the scenarios of this folder share."""

from lab.scenario import Need

NEEDS = (Need.REAL_CONTROLLERS, Need.STAND_IN_CLOUD)
#: Each asks for a cluster of its own, and keeps the default options.
FIELDS = {
    "side": "core",
    "whole_cluster": True,
    "from_nothing": True,
    "real_time": True,
}
