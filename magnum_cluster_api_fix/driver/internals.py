"""Reaching into upstream's driver: its locked methods, pool and cache."""

from collections.abc import Callable
import importlib
import inspect
import sys
from typing import Any

Method = Callable[..., Any]
# The parameters, after self, context and cluster, that the overrides use.
_LOCKED_METHODS = {
    "_create_cluster": (),
    "update_cluster_status": (),
    "update_cluster": (),
    "delete_cluster": (),
    "get_monitor": (),
    "create_nodegroup": ("nodegroup",),
    "update_nodegroup": ("nodegroup",),
    "delete_nodegroup": ("nodegroup",),
    "resize_cluster": (
        "resize_manager",
        "node_count",
        "nodes_to_remove",
        "nodegroup",
    ),
    "upgrade_cluster": ("cluster_template", "max_batch_size", "nodegroup"),
}
_PLAIN_METHODS = {
    "create_cluster": (),
    "update_nodegroups_status": (),
    "rotate_ca_certificate": (),
}


class UnknownShape(Exception):
    """The installed driver is not built the way that the overrides need."""


def unlocked_methods(base: type) -> dict[str, Method]:
    """Return upstream's methods without their lock.

    That lock is not re-entrant.
    """
    found: dict[str, Method] = {}
    # Magnum has this one from release 21.
    newer = {name: () for name in ["rotate_credential"] if hasattr(base, name)}
    for name, expected in (_LOCKED_METHODS | _PLAIN_METHODS | newer).items():
        method = getattr(base, name, None)
        if not inspect.isfunction(method):
            raise UnknownShape(f"BaseDriver has no method {name}")
        if name in _LOCKED_METHODS:
            method = inspect.getclosurevars(method).nonlocals.get("func")
            if not inspect.isfunction(method):
                raise UnknownShape(f"{name} does not take the cluster's lock")
        wanted = ["self", "context", "cluster", *expected]
        if list(inspect.signature(method).parameters)[: len(wanted)] != wanted:
            raise UnknownShape(f"{name} has other parameters")
        found[name] = method
    return found


class _PoolUnlessNative:
    """Stands in for ``eventlet.tpool``, which hangs on native threads."""

    def __init__(self, tpool: Any) -> None:
        self._tpool = tpool

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tpool, name)

    def Proxy(self, target: Any, *args: Any, **kwargs: Any) -> Any:
        if sys.modules["eventlet.patcher"].is_monkey_patched("thread"):
            return self._tpool.Proxy(target, *args, **kwargs)
        return target


def bypass_thread_pool() -> None:
    for name in ("driver", "monitor"):
        module: Any = sys.modules.get(f"magnum_cluster_api.{name}")
        if inspect.ismodule(getattr(module, "tpool", None)):
            module.tpool = _PoolUnlessNative(module.tpool)


def forget_server_group(project_id: str, name: str) -> None:
    """Drop a server group's ID from upstream's cache.

    Upstream keeps the ID after the server group has been deleted.
    """
    utils = importlib.import_module("magnum_cluster_api.utils")
    if cache := getattr(utils, "g_server_group_cache", None):
        cache.set(project_id, name, None)


def install_autoscaler(driver: Any, cluster: object) -> None:
    """Install a cluster's autoscaler, if it has one, as upstream does."""
    utils = importlib.import_module("magnum_cluster_api.utils")
    resources = importlib.import_module("magnum_cluster_api.resources")
    if utils.get_auto_scaling_enabled(cluster):
        resources.ClusterAutoscalerHelmRelease(driver.k8s_api, cluster).apply()
