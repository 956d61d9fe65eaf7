"""Putting the overrides on upstream's ``BaseDriver``. It does no I/O."""

import functools
import inspect
import threading
from typing import Any

from oslo_config import cfg
from oslo_log import log as logging

import magnum_cluster_api_fix
from magnum_cluster_api_fix import conf
from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.driver import failures
from magnum_cluster_api_fix.driver import handlers
from magnum_cluster_api_fix.driver import internals
from magnum_cluster_api_fix.driver import overrides
from magnum_cluster_api_fix.driver import runtime
from magnum_cluster_api_fix.driver.internals import Method

LOG = logging.getLogger(__name__)

_MARK = "magnum_cluster_api_fix"
# Magnum only logs the errors of these. The others' errors reach a tenant.
_PERIODIC = (
    "update_cluster_status",
    "update_nodegroups_status",
    "get_monitor",
)
_INSTALLING = threading.Lock()


def install() -> None:
    """Install all overrides, or raise and install none."""
    base = upstream.base_driver()
    with _INSTALLING:
        # Somebody else may since have wrapped some of them.
        if not any(hasattr(each, _MARK) for each in vars(base).values()):
            _override(base)
            _announce()
    # So that a bad option shows now, and not at the first deletion.
    runtime.settings()


def _override(base: type) -> None:
    unlocked = internals.unlocked_methods(base)
    conf.register_opts(cfg.CONF)
    ours = overrides.Overrides(unlocked)
    methods = {
        name: _as_method(getattr(ours, name), getattr(base, name), inner)
        for name, inner in unlocked.items()
    }
    handlers.install()
    internals.bypass_thread_pool()
    for name, method in methods.items():
        setattr(base, name, method)


def _as_method(override: Method, original: Method, inner: Method) -> Method:
    """Return the method that calls an override for a cluster of ours.

    Every other cluster is left to upstream, as without the package.
    """

    @functools.wraps(inner)
    def method(
        self: object,
        context: object,
        cluster: upstream.MagnumCluster,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        given = (self, context, cluster, *args)
        try:
            clusters = runtime.current().conductor.clusters
            if not clusters.is_left_to_upstream(
                cluster.uuid, cluster.project_id
            ):
                return override(*given, **kwargs)
        except Exception as error:
            if override.__name__ in _PERIODIC:
                raise
            bound = inspect.signature(override).bind(*given, **kwargs)
            group = bound.arguments.get("nodegroup")
            failures.handle(error, override.__name__, cluster, group)
            return None
        return original(*given, **kwargs)

    setattr(method, _MARK, True)
    return method


def _announce() -> None:
    found = upstream.releases()
    LOG.info(
        "magnum-cluster-api-fix %s is active on Magnum %s with "
        "magnum-cluster-api %s.",
        magnum_cluster_api_fix.__version__,
        found.magnum,
        found.driver,
    )
    if (projects := runtime.settings().projects) is not None:
        LOG.info(
            "It manages only the clusters of these projects: %s.",
            ", ".join(sorted(projects)) or "none",
        )
    if not found.tested:
        LOG.warning(
            "Magnum %s with magnum-cluster-api %s is not a tested pair of "
            "releases, though the driver's shape is known.",
            found.magnum,
            found.driver,
        )
