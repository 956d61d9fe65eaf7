"""Upstream's upgrade, which changes nothing if it is refused."""

from collections.abc import Callable
import copy
import dataclasses
import functools
from typing import Any

from magnum.common import exception
from oslo_log import log as logging

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.decide import status
from magnum_cluster_api_fix.decide.change import upgrade
from magnum_cluster_api_fix.decide.deletion import overtaken
from magnum_cluster_api_fix.driver import failures
from magnum_cluster_api_fix.driver import operations
from magnum_cluster_api_fix.driver import views
from magnum_cluster_api_fix.engine import lock
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.upstream import MagnumGroup

LOG = logging.getLogger(__name__)


def _refusal(why: str) -> Exception:
    """Return the one error after which Magnum's handler saves nothing."""
    error: Exception = exception.NotSupported(
        f"The upgrade was not started, and nothing was changed. {why}"
    )
    return error


@dataclasses.dataclass
class Upgrade:
    """One request to upgrade a cluster.

    Upstream upgrades the whole cluster, whichever group is named.
    """

    request: operations.HandlerCall
    template: Any

    def run(self, call: Callable[[views.ClusterView], None]) -> None:
        request, uuid = self.request, self.request.cluster.uuid
        request.conductor.correct(uuid, status.clear_posted_reasons)
        self._has_begun = False
        whole = dataclasses.replace(request, group=None)
        try:
            whole.guarded(functools.partial(self._under_the_lock, call))
        except exception.NotSupported:
            raise
        except Exception as error:
            is_outage = isinstance(error, errors.ServiceError | lock.Busy)
            if is_outage and not self._has_begun:
                raise _refusal(f"{error} Try again later.") from error
            if request.yield_to_deletion() is not None:
                raise
            LOG.exception("Cannot upgrade cluster %s.", uuid)
            raise failures.upgrade_failed() from error

    def _under_the_lock(
        self, call: Callable[[views.ClusterView], None], record: ClusterRecord
    ) -> None:
        before = self._observe(record)
        self._ask_the_webhooks(before)
        operations.forget_server_groups(record)
        cluster = self.request.cluster
        columns = {
            each.uuid: {
                "image_id": each.image_id,
                "labels": copy.copy(each.labels),
            }
            for each in cluster.nodegroups
        }
        view = views.ClusterView(cluster, self._groups_to_keep(before, record))
        self._has_begun = True
        try:
            call(view)
        except Exception as error:
            LOG.exception("The upgrade of %s has failed.", record)
            if upgrade.has_begun(before, self._observe(record)):
                # Only what follows the Cluster's write has failed.
                return
            restore = functools.partial(upgrade.restore, record, columns)
            self.request.conductor.correct(record.uuid, restore)
            why = "Magnum had an error. Try again, or contact the operator."
            is_plain = isinstance(error, exception.MagnumException)
            raise _refusal(str(error) if is_plain else why) from error
        self.request.conductor.replace_stuck(record.uuid, None)

    def _observe(self, record: ClusterRecord) -> Snapshot:
        conductor = self.request.conductor
        snapshot = conductor.observer.observe(record, conductor.policy(), [])
        for failure in snapshot.failures:
            raise errors.ServiceError.of(failure)
        return snapshot

    def _ask_the_webhooks(self, snapshot: Snapshot) -> None:
        version = (self.template.labels or {}).get("kube_tag")
        if not version:
            raise _refusal("That template needs the label kube_tag.")
        if snapshot.cluster is None:
            return
        kube = self.request.conductor.observer.source.kube
        patch = {"spec": {"topology": {"version": version}}}
        cluster = snapshot.cluster
        try:
            kube.try_admission(
                kinds.CLUSTER, cluster.name, cluster.namespace, patch
            )
        except errors.ServiceError as error:
            if not error.was_denied:
                raise
            LOG.info(
                "%s is refused %s: %s", cluster, version, error.failure.message
            )
            raise _refusal(upgrade.why_refused(snapshot, version)) from error

    def _groups_to_keep(
        self, snapshot: Snapshot, record: ClusterRecord
    ) -> list[MagnumGroup]:
        """Return the node groups to give to upstream's upgrade.

        Upstream rebuilds the topology from them, and drops all other groups.
        """
        uuids = overtaken.groups_to_upgrade(snapshot, record)
        groups = self.request.cluster.nodegroups
        kept = [group for group in groups if group.uuid in uuids]
        for group in kept:
            if (group.status or "").startswith("DELETE"):
                group.status = records.UPDATE_IN_PROGRESS
        return kept
