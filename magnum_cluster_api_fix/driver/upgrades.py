"""Upstream's upgrade, which changes no record if it is refused."""

from collections.abc import Callable
import dataclasses
import functools
from typing import Any

from oslo_log import log as logging

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.decide import status
from magnum_cluster_api_fix.decide.change import upgrade
from magnum_cluster_api_fix.decide.deletion import overtaken
from magnum_cluster_api_fix.driver import failures
from magnum_cluster_api_fix.driver import ignored
from magnum_cluster_api_fix.driver import operations
from magnum_cluster_api_fix.driver import upstream_errors
from magnum_cluster_api_fix.driver import views
from magnum_cluster_api_fix.driver.upstream_errors import Refuse
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.stamp import Note
from magnum_cluster_api_fix.upstream import MagnumGroup

LOG = logging.getLogger(__name__)

_ADD_ONS = "The add-ons may already be set up for the new version."


@dataclasses.dataclass
class Upgrade:
    """One request to upgrade a cluster.

    Upstream upgrades the whole cluster, whichever group is named.
    """

    request: operations.HandlerCall
    template: Any
    max_batch_size: object

    def run(self, call: Callable[[views.ClusterView], None]) -> None:
        request, uuid = self.request, self.request.cluster.uuid
        request.conductor.correct(uuid, status.clear_posted_reasons)
        whole = dataclasses.replace(request, group=None)
        whole.guarded(functools.partial(self._under_the_lock, call))

    def _under_the_lock(
        self, call: Callable[[views.ClusterView], None], record: ClusterRecord
    ) -> None:
        request = self.request
        before = request.conductor.read(record, [])
        self._ask_the_webhooks(before)
        operations.forget_server_groups(record)
        groups = self._groups_to_keep(before, record)
        # Upstream saves each group first, and asks Cluster API last.
        saves = [group.save for group in groups]
        for group in groups:
            group.save = lambda: None
        master = next(group for group in groups if group.role == "master")
        view = views.ClusterView(
            request.cluster, groups, default_ng_master=master
        )
        try:
            call(view)
        except Exception as error:
            LOG.exception("The upgrade of %s has failed.", record)
            self._raise_unless_begun(error, before, record)
        with failures.only_logged(record.uuid):
            for save in saves:
                save()
            parts = ignored.of_upgrade(
                request.cluster,
                self.template,
                self.max_batch_size,
                request.group,
            )
            # What an earlier template has left out no longer matters.
            remarks = {Note.NOT_APPLIED: "", **ignored.remark(parts)}
            request.accept([group.uuid for group in groups], remarks)
            request.conductor.replace_stuck(record.uuid, None)

    def _raise_unless_begun(
        self, error: Exception, before: Snapshot, record: ClusterRecord
    ) -> None:
        """Raise, unless only what follows the Cluster's write has failed."""
        refusal = upstream_errors.refusal_for(error)
        refusal = dataclasses.replace(refusal, more=_ADD_ONS)
        try:
            after = self.request.conductor.read(record, [])
        except errors.ServiceError:
            unsure = dataclasses.replace(refusal, may_have_begun=True)
            raise Refuse(unsure) from error
        if not upgrade.has_begun(before, after):
            raise Refuse(refusal) from error

    def _ask_the_webhooks(self, snapshot: Snapshot) -> None:
        version = (self.template.labels or {}).get("kube_tag")
        if not version:
            raise Refuse(upgrade.NO_VERSION)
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
            if not (error.was_denied or error.forbidden):
                raise
            complaint = error.failure.message
            LOG.info("%s is refused %s: %s", cluster, version, complaint)
            if refusal := upgrade.why_refused(snapshot, version, complaint):
                raise Refuse(refusal) from error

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
