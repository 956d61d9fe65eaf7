"""Upstream's create, resize and upgrade, kept from touching a deletion."""

from collections.abc import Callable
from collections.abc import Collection
from collections.abc import Mapping
import contextlib
import contextvars
import dataclasses
import functools
from http import HTTPStatus
from typing import Any

from oslo_log import log as logging
import pykube
import tenacity

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.decide import status
from magnum_cluster_api_fix.decide.change import request
from magnum_cluster_api_fix.decide.deletion import overtaken
from magnum_cluster_api_fix.driver import failures
from magnum_cluster_api_fix.driver import internals
from magnum_cluster_api_fix.driver import upstream_errors
from magnum_cluster_api_fix.engine import lock
from magnum_cluster_api_fix.engine.conductor import Conductor
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.stamp import Note
from magnum_cluster_api_fix.observe import observer
from magnum_cluster_api_fix.upstream import MagnumCluster
from magnum_cluster_api_fix.upstream import MagnumGroup
from magnum_cluster_api_fix.upstream import MagnumRecord

LOG = logging.getLogger(__name__)

_ATTEMPTS = 6

# The records as they were before the request that this thread is handling.
# Up to Magnum 22, a process's first request has none.
BEFORE: contextvars.ContextVar[ClusterRecord | None] = contextvars.ContextVar(
    "before", default=None
)


def mirror(target: MagnumRecord, record: records.Record) -> None:
    """Copy the stored status to Magnum's object, with nothing to save."""
    target.status, target.status_reason = record.status, record.reason
    target.obj_reset_changes(["status", "status_reason"])


def _read_again(group: MagnumGroup) -> None:
    """Bring Magnum's object up to date, but for this request's own changes.

    Upstream writes both the count and the range, and another request may have
    changed either while this one waited for the lock.
    """
    own = group.obj_get_changes()
    group.refresh()
    group.obj_reset_changes()
    for name, value in own.items():
        setattr(group, name, value)


def _is_conflict(error: BaseException) -> bool:
    return (
        isinstance(error, pykube.exceptions.HTTPError)
        and error.code == HTTPStatus.CONFLICT
    )


@dataclasses.dataclass
class HandlerCall:
    """One call from Magnum's handler, for a cluster or one of its groups."""

    conductor: Conductor
    lock_timeout: float
    cluster: MagnumCluster
    group: MagnumGroup | None = None

    def change_group(self, operation: Callable[[ClusterRecord], None]) -> None:
        """Run a create, update or resize of a node group, under the lock."""

        def prepared(record: ClusterRecord) -> None:
            self.conductor.correct(record.uuid, overtaken.reopen)
            forget_server_groups(record)
            assert self.group is not None
            _read_again(self.group)
            operation(record)

        self.conductor.correct(self.cluster.uuid, status.clear_posted_reasons)
        self.guarded(prepared)

    def write_group(
        self, call: Callable[[], None], remarks: Mapping[Note, str]
    ) -> None:
        """Run upstream's create or update of a node group."""

        def operation(record: ClusterRecord) -> None:
            assert self.group is not None
            self.call_upstream(call, self.conductor.read(record, []))
            with failures.only_logged(record.uuid):
                self.accept([str(self.group.uuid)], remarks)

        self.change_group(operation)

    def make_cluster(self, call: Callable[[], None]) -> None:
        """Run the part of upstream's create that makes the Cluster."""
        self.guarded(
            lambda record: self._unless_it_took_effect(
                call, self.conductor.read(record, [])
            )
        )

    def call_upstream(
        self, call: Callable[[], None], before: Snapshot
    ) -> None:
        """Let upstream change a node group in the Cluster."""
        # Upstream's apply conflicts with any write of a controller, and a
        # deletion causes many. Each try reads the Cluster anew.
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_conflict),
            wait=tenacity.wait_random_exponential(multiplier=0.1, max=2),
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            reraise=True,
        )
        self._unless_it_took_effect(lambda: retrying(call), before)

    def _unless_it_took_effect(
        self, call: Callable[[], None], before: Snapshot
    ) -> None:
        """Call upstream, and raise its error unless the Cluster has changed.

        The answer to a write can be lost.
        """
        try:
            call()
        except Exception as error:
            record = before.record
            assert record is not None
            try:
                after = self.conductor.read(record, [])
            except errors.ServiceError:
                LOG.exception("A request on %s may have begun.", record)
                refusal = upstream_errors.refusal_for(error)
                unsure = dataclasses.replace(refusal, may_have_begun=True)
                raise upstream_errors.Refuse(unsure) from error
            if not request.has_taken_effect(before, after):
                raise
            LOG.exception("A request on %s has begun.", record)

    def accept(
        self,
        group_uuids: Collection[str],
        remarks: Mapping[Note, str],
        columns: Mapping[str, Any] | None = None,
    ) -> None:
        """Record that Cluster API has the request. The caller has the lock."""
        steps = functools.partial(
            request.accept, group_uuids, remarks, columns or {}
        )
        self.conductor.correct(self.cluster.uuid, steps)

    def create_cluster(self, call: Callable[[], None]) -> None:
        """Run upstream's whole create, and undo it if a deletion overtook it.

        Upstream does its early work without the lock.
        """
        record = self.yield_to_deletion()
        if record is None:
            return
        try:
            call()
        except Exception:
            if self.yield_to_deletion() is not None:
                raise
            LOG.info("A deletion overtook the creation of %s.", record)
        with failures.only_logged(record.uuid):
            if self.yield_to_deletion() is None:
                # The deletion's clean-up may have run before these were made.
                stack_id = self.cluster.stack_id
                made = dataclasses.replace(record, stack_id=stack_id)
                self.conductor.undo(made, overtaken.add_ons, self.lock_timeout)

    def guarded(self, operation: Callable[[ClusterRecord], None]) -> None:
        """Run an operation under the lock, unless a deletion overtook it."""
        uuid = self.cluster.uuid
        self._requeue_after_saves()
        if self.yield_to_deletion(unless_expired=True) is None:
            return
        try:
            self._under_the_lock(operation)
        except Exception:
            # Magnum would write the error over the stamp.
            if self.yield_to_deletion() is None:
                LOG.info(
                    "A deletion overtook a change of %s.", uuid, exc_info=True
                )
                return
            raise
        with failures.only_logged(uuid):
            self.yield_to_deletion()

    def _under_the_lock(
        self, operation: Callable[[ClusterRecord], None]
    ) -> None:
        locks, uuid = self.conductor.locks, self.cluster.uuid
        with (
            contextlib.ExitStack() as afterwards,
            locks.hold(uuid, self.lock_timeout) as lease,
        ):
            self._expire_old_requests()
            record = self.yield_to_deletion()
            if record is None:
                return
            try:
                operation(record)
            finally:
                # Also after an error, which may follow upstream's write.
                if not lease.is_still_held():
                    afterwards.callback(self._undo_if_deleted, record)

    def _undo_if_deleted(self, record: ClusterRecord) -> None:
        """Remove what a change made for records that have since gone.

        The change lost the lock, and the new holder may have ended a deletion.
        """
        LOG.warning("The lock of %s was lost during a change.", record)
        try:
            self.conductor.undo(record, overtaken.objects, self.lock_timeout)
        except (
            lock.Busy,
            errors.ServiceError,
            *failures.DATABASE_ERRORS,
        ) as error:
            LOG.error("Run `leftovers`: cannot check %s: %s", record, error)

    def _is_old(self, record: ClusterRecord) -> bool:
        limit = observer.now() - self.conductor.policy().resume_window
        stamps = [record.requested_at, *(g.stamped_at for g in record.groups)]
        return any(moment < limit for moment in filter(None, stamps))

    def _expire_old_requests(self) -> None:
        """Fail delete requests that have expired.

        Otherwise this change would carry them out.
        """
        record = self.conductor.clusters.load(self.cluster.uuid)
        if record and self._is_old(record):
            self.conductor.start_or_expire(record.uuid)

    def yield_to_deletion(
        self, *, unless_expired: bool = False
    ) -> ClusterRecord | None:
        """Put back the statuses that Magnum's handler took from a deletion.

        Return the records; None if the cluster or the group is going or gone.
        """
        record = self.conductor.correct(self.cluster.uuid)
        if record is None or (unless_expired and self._is_old(record)):
            return record
        if record.deleting:
            mirror(self.cluster, record)
        if self.group is not None:
            group = record.group(str(self.group.uuid))
            if group is None:
                return None
            if group.stamped_at:
                keep = functools.partial(overtaken.keep_deleting, group.uuid)
                after = self.conductor.correct(record.uuid, keep)
                mirror(
                    self.group, (after and after.group(group.uuid)) or group
                )
                return None
        return None if record.deleting else record

    def _requeue_after_saves(self) -> None:
        """Keep this request's handler from stranding a deletion.

        After a failure it saves the cluster as failed, and Magnum 18 to 21
        never look at such a cluster again. No driver method runs after that.
        """
        save = self.cluster.save

        def save_and_requeue(*args: Any, **kwargs: Any) -> None:
            save(*args, **kwargs)
            with failures.only_logged(self.cluster.uuid):
                self.conductor.correct(self.cluster.uuid)

        self.cluster.save = save_and_requeue


def forget_server_groups(record: ClusterRecord) -> None:
    # Any of them may have been recreated, through any conductor.
    for group in record.groups:
        if not group.is_default:
            name = record.server_group_name(group)
            internals.forget_server_group(record.project_id, name)
