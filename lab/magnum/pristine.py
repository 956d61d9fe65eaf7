"""Upstream's driver as it is before the plugin changes it.

Import this first of all: it also sets the conductor's threading model.
"""

from collections.abc import Callable
import importlib.metadata
import sys
import warnings

# They warn at length about eventlet and pkg_resources.
with warnings.catch_warnings(record=True):
    import magnum.cmd  # noqa: F401
    from magnum_cluster_api import driver
    from magnum_cluster_api import monitor

from lab import green

green.steady_connection_pools()

if "magnum_cluster_api_fix.plugin" in sys.modules:
    raise ImportError("Import the lab before the plugin")

MAGNUM_VERSION, DRIVER_VERSION = (
    tuple(map(int, importlib.metadata.version(name).split(".")[:2]))
    for name in ("magnum", "magnum-cluster-api")
)


def capture() -> Callable[[], None]:
    """Return what puts upstream's driver back as it is now."""
    attributes = dict(vars(driver.BaseDriver))
    pools = {m: m.tpool for m in (driver, monitor) if hasattr(m, "tpool")}

    def put_back() -> None:
        current = dict(vars(driver.BaseDriver))
        for name in current.keys() - attributes.keys():
            delattr(driver.BaseDriver, name)
        for name, value in attributes.items():
            if current.get(name) is not value:
                setattr(driver.BaseDriver, name, value)
        for module, pool in pools.items():
            module.tpool = pool

    return put_back


restore = capture()
