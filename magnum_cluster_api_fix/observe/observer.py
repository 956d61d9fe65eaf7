"""Which reads a cluster's deletions call for, and in which order."""

from collections.abc import Sequence
import copy
import dataclasses
import datetime
import threading

from oslo_log import log as logging
from oslo_utils import timeutils

from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.model import remains
from magnum_cluster_api_fix.model.rows import ClusterRow
from magnum_cluster_api_fix.model.rows import GroupRow
from magnum_cluster_api_fix.model.snapshot import Call
from magnum_cluster_api_fix.model.snapshot import CloudView
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe import infrastructure
from magnum_cluster_api_fix.observe import management
from magnum_cluster_api_fix.observe.sources import Source

LOG = logging.getLogger(__name__)

_ASK_FOR_CAUSES_EVERY = datetime.timedelta(minutes=5)


def now() -> datetime.datetime:
    moment: datetime.datetime = timeutils.utcnow()
    return moment.replace(tzinfo=datetime.timezone.utc)


class Observer:
    def __init__(self, source: Source, cloud: Cloud) -> None:
        self._source = source
        self._cloud = cloud
        self._thorough = False
        self._warned: set[Call] = set()
        self._causes: dict[str, tuple[datetime.datetime, CloudView]] = {}
        self._causes_lock = threading.Lock()

    def through(self, source: Source, *, thorough: bool) -> "Observer":
        """One that shares this one's memory.

        ``thorough`` reads everything afresh, as an operator's command does.
        """
        other = copy.copy(self)
        other._source, other._thorough = source, thorough
        return other

    def glance(self, row: ClusterRow, policy: Policy) -> Snapshot:
        """Only the Cluster. Such a snapshot never shows anything gone."""
        blank = Snapshot(row, now(), policy)
        return management.read_cluster(self._source, blank)

    def observe(
        self,
        row: ClusterRow,
        policy: Policy,
        targets: Sequence[GroupRow | None],
    ) -> Snapshot:
        snapshot = self.glance(row, policy)
        # A failed deletion that never started has nothing more to show.
        targets = [
            deletion.group
            for deletion in (remains.of(snapshot, t) for t in targets)
            if self._thorough or deletion.asked_for or not deletion.live
        ]
        if not (snapshot.cluster_read and targets):
            return snapshot
        snapshot = management.read_tree(
            self._source, snapshot, targets, thorough=self._thorough
        )
        if snapshot.whole_cluster and all(
            remains.is_waived(snapshot, f) for f in snapshot.failures
        ):
            view = self._read_cloud(snapshot, targets)
            snapshot = dataclasses.replace(snapshot, cloud=view)
        self._warn_of_waivers(snapshot)
        return snapshot

    def _read_cloud(
        self, snapshot: Snapshot, targets: Sequence[GroupRow | None]
    ) -> CloudView:
        deletions = [remains.of(snapshot, group) for group in targets]
        thorough = self._thorough and snapshot.row.stack is not None
        view = CloudView()
        if thorough:
            view = infrastructure.causes(self._cloud, self._source, snapshot)
        elif any(d.stalled and d.objects for d in deletions):
            view = self._remembered_causes(snapshot)
        if thorough or any(map(remains.needs_servers, deletions)):
            view = infrastructure.with_servers(view, self._cloud, snapshot)
        if any(map(remains.needs_balancers, deletions)):
            view = infrastructure.with_balancers(view, self._cloud, snapshot)
        return view

    def _remembered_causes(self, snapshot: Snapshot) -> CloudView:
        """Old news, which explains a wait and never ends one."""
        with self._causes_lock:
            for uuid, (asked_at, _) in list(self._causes.items()):
                if snapshot.now - asked_at >= _ASK_FOR_CAUSES_EVERY:
                    del self._causes[uuid]
            entry = self._causes.get(snapshot.row.uuid)
        if entry is not None:
            return entry[1]
        view = infrastructure.causes(self._cloud, self._source, snapshot)
        view = infrastructure.with_servers(view, self._cloud, snapshot)
        view = dataclasses.replace(view, failures=())
        with self._causes_lock:
            self._causes[snapshot.row.uuid] = (snapshot.now, view)
        return view

    def _warn_of_waivers(self, snapshot: Snapshot) -> None:
        for failure in snapshot.all_failures:
            call = failure.call
            if call not in self._warned and remains.is_waived(
                snapshot, failure
            ):
                self._warned.add(call)
                LOG.warning(
                    "%s forbids Magnum to %s. Deletions are decided without "
                    "that, and may leave them behind.",
                    call.service,
                    call,
                )
