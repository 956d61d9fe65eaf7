"""The ``magnum.drivers`` entry point.

Magnum loads every entry point before it looks a driver up. This one
provides no cluster type: loading it installs the overrides on upstream's
``BaseDriver``, which reaches every subclass and every existing cluster.
"""

import abc
import functools
import inspect
from typing import Any
from typing import NoReturn

from magnum.common import exception
from magnum.drivers.common import driver
from oslo_config import cfg
from oslo_log import log as logging

from magnum_cluster_api_fix import upstream

LOG = logging.getLogger(__name__)

NAME = "magnum_cluster_api_fix"


def activate() -> str | None:
    """Install the overrides once, and return why not if that fails."""
    try:
        if NAME in cfg.CONF.drivers.disabled_drivers:
            return f"[drivers] disabled_drivers names {NAME}"
        if not upstream.is_installed():
            _report_absence()
            return upstream.why_unusable()
        from magnum_cluster_api_fix.driver import install

        install.install()
    except Exception as error:
        # A raise here would break every driver of this Magnum.
        problem = f"{type(error).__name__}: {error}"
        _report(problem)
        return problem
    return None


@functools.cache
def _report(problem: str) -> None:
    LOG.error(
        "magnum-cluster-api-fix is not active and has changed nothing, as "
        "magnum-cluster-api is broken or of an unknown shape (%s).",
        problem,
    )


@functools.cache
def _report_absence() -> None:
    LOG.warning(
        "magnum-cluster-api-fix is not active, as magnum-cluster-api is not "
        "installed. Other drivers' clusters are left as they are."
    )


class Plugin(driver.Driver):  # type: ignore[misc]
    """A driver for no cluster type, which refuses a template that names it."""

    needs_trust = False

    def __init__(self) -> None:
        activate()

    @property
    def provides(self) -> list[dict[str, str]]:
        return []


def _refuse(*args: Any, **kwargs: Any) -> NoReturn:
    raise exception.ClusterDriverNotSupported(driver_name=NAME)


# Which methods a driver has differs between Magnum's releases.
for _name, _method in vars(driver.Driver).items():
    if inspect.isfunction(_method) and not _name.startswith("_"):
        setattr(Plugin, _name, _refuse)
abc.update_abstractmethods(Plugin)

activate()
