"""Changes to Magnum's own code, for what no driver's method can do."""

from collections.abc import Sequence
from typing import Any

from magnum import objects
from magnum.conductor import monitors
from magnum.drivers.common import driver
from magnum.service import periodic
from oslo_log import log as logging

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.driver import admission
from magnum_cluster_api_fix.driver import runtime
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.records import ClusterRecord

LOG = logging.getLogger(__name__)


def install() -> None:
    if isinstance(periodic.objects, _Overlay):
        return
    clusters = _Overlay(objects.Cluster, list=_list_clusters)
    drivers = _Overlay(driver.Driver, get_driver_for_cluster=_ROUND.driver_for)
    periodic.objects = _Overlay(objects, Cluster=clusters)
    periodic.driver = _Overlay(driver, Driver=drivers)
    periodic.monitors = _Overlay(monitors, create_monitor=_monitor_for)
    admission.install()


class _Round:
    """What one round of a periodic task knows of the package's clusters."""

    def __init__(self, *, shares_drivers: bool) -> None:
        self._shares_drivers = shares_drivers
        self.begin([])

    def begin(self, polled: Sequence[ClusterRecord]) -> None:
        self.templates = {record.uuid: record.template for record in polled}
        self.drivers: dict[records.Template | None, Any] = {}

    def driver_for(self, context: object, cluster: Any) -> Any:
        """Return a cluster's driver, with one look-up for alike templates.

        Magnum's own query takes half of a poll's time.
        """
        template, known = self.templates.get(cluster.uuid), self.drivers
        if template in known:
            if self._shares_drivers:
                return known[template]
            return type(known[template])()
        found = driver.Driver.get_driver_for_cluster(context, cluster)
        if template is not None:
            known[template] = found
        return found


_ROUND = _Round(shares_drivers=False)
# A monitor uses none of the clients that a driver makes for itself.
_HEALTH_ROUND = _Round(shares_drivers=True)


def _list_clusters(context: object, **query: Any) -> list[Any]:
    """Begin a round, and give the status task the followed operations."""
    found = list(objects.Cluster.list(context, **query))
    statuses = (query.get("filters") or {}).get("status") or [""]
    if not all(each.endswith("_IN_PROGRESS") for each in statuses):
        _begin_health_round()
        return found
    polled = []
    try:
        if upstream.plugin_is_on():
            polled = runtime.current().conductor.rounds.begin()
            found += _followed(context, polled, found)
    except Exception:
        # Other drivers' clusters are in this list too.
        LOG.exception("Cannot list the operations that have failed.")
    _ROUND.begin(polled)
    return found


def _followed(
    context: object, polled: Sequence[ClusterRecord], listed: Sequence[Any]
) -> list[Any]:
    uuids = {record.uuid for record in polled if not record.in_progress}
    found = []
    for uuid in uuids - {each.uuid for each in listed}:
        cluster = upstream.magnum_cluster(context, uuid)
        # With its own status, Magnum would notify of its end at every poll.
        cluster.status = records.UPDATE_IN_PROGRESS
        cluster.obj_reset_changes()
        found.append(cluster)
    return found


def _begin_health_round() -> None:
    judged: list[ClusterRecord] = []
    try:
        if upstream.plugin_is_on():
            judged += (
                runtime.current().conductor.health.begin().records.values()
            )
    except Exception:
        # Other drivers' clusters are in the task's list too.
        LOG.exception("Cannot begin a round of health checks.")
    _HEALTH_ROUND.begin(judged)


def _monitor_for(context: object, cluster: Any) -> Any:
    if cluster.uuid not in _HEALTH_ROUND.templates:
        return monitors.create_monitor(context, cluster)
    found = _HEALTH_ROUND.driver_for(context, cluster)
    return found.get_monitor(context, cluster)


class _Overlay:
    """A module or class with some names replaced, for one importer."""

    def __init__(self, original: object, **replaced: object) -> None:
        vars(self).update(replaced, _original=original)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self)["_original"], name)
