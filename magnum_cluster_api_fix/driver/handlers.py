"""Changes to Magnum's own code, for what no driver's method can do."""

import functools
from typing import Any

from magnum import objects
from magnum.common import exception
from magnum.conductor.handlers import cluster_conductor
from magnum.service import periodic
from oslo_config import cfg
from oslo_log import log as logging

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.decide import upgrade
from magnum_cluster_api_fix.driver import runtime
from magnum_cluster_api_fix.model import records

LOG = logging.getLogger(__name__)


def install() -> None:
    if isinstance(periodic.objects, _Objects):
        return
    periodic.objects = _Objects()
    handler = cluster_conductor.Handler
    handler.cluster_upgrade = _allowing_corrections(handler.cluster_upgrade)


def _is_on() -> bool:
    return upstream.PLUGIN not in cfg.CONF.drivers.disabled_drivers


class _Clusters:
    """Magnum's Cluster class, as its periodic tasks see it."""

    def __getattr__(self, name: str) -> Any:
        return getattr(objects.Cluster, name)

    def list(self, context: object, **query: Any) -> list[Any]:
        """Give the status task the operations that the package follows."""
        found = list(objects.Cluster.list(context, **query))
        statuses = (query.get("filters") or {}).get("status") or [""]
        if _is_on() and all(
            each.endswith("_IN_PROGRESS") for each in statuses
        ):
            try:
                found += _followed(context, {each.uuid for each in found})
            except Exception:
                # Other drivers' clusters are in this list too.
                LOG.exception("Cannot list the operations that have failed.")
        return found


def _followed(context: object, listed: set[str]) -> "list[Any]":
    found = []
    for uuid in set(runtime.current().conductor.followed()) - listed:
        cluster = upstream.magnum_cluster(context, uuid)
        # With its own status, Magnum would notify of its end at every poll.
        cluster.status = records.UPDATE_IN_PROGRESS
        cluster.obj_reset_changes()
        found.append(cluster)
    return found


class _Objects:
    """The module ``magnum.objects``, as the periodic tasks see it."""

    Cluster = _Clusters()

    def __getattr__(self, name: str) -> Any:
        return getattr(objects, name)


def _allowing_corrections(handle: Any) -> Any:
    """Let a cluster whose machines never became ready take another image."""

    @functools.wraps(handle)
    def cluster_upgrade(
        self: object,
        context: object,
        cluster: Any,
        cluster_template: Any,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        if _is_on() and cluster.status == records.UPDATE_FAILED:
            _admit(cluster, cluster_template)
        return handle(
            self, context, cluster, cluster_template, *args, **kwargs
        )

    return cluster_upgrade


def _admit(cluster: Any, template: Any) -> None:
    conductor = runtime.current().conductor
    record = conductor.clusters.load(cluster.uuid)
    if record is None or not record.followed:
        return
    snapshot = conductor.observer.observe(record, conductor.policy(), [])
    if not snapshot.cluster_is_live:
        return
    version = (template.labels or {}).get("kube_tag", "")
    if why := upgrade.why_not_a_correction(snapshot, version):
        raise exception.NotSupported(why)
    # Only the handler's check sees this. It saves a status of its own.
    cluster.status = records.UPDATE_COMPLETE
    cluster.obj_reset_changes(["status"])
