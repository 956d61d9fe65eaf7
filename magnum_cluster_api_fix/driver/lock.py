"""The cluster's lock: the same Lease that upstream takes.

Upstream's implementation has no timeouts and never renews, so this one
only shares its Lease's name and fields.
"""

from collections.abc import Iterator
import contextlib
import datetime
from http import HTTPStatus
import math
import threading
import time
import uuid

from oslo_log import log as logging
import tenacity

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.kube import Json
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.model import kinds

LOG = logging.getLogger(__name__)

LEASE_SECONDS = 60
RENEWALS_PER_LEASE = 4
# Some of upstream's calls have no timeout. A holder that shows no progress
# for this long is no longer renewed, or it would block deletions for good.
LONGEST_SILENCE = 600
# Longer than a dead holder's Lease lasts, and than any ordinary work.
_LONG_HOLD = 2 * LEASE_SECONDS


class Busy(Exception):
    def __init__(self, cluster_uuid: str, *, for_long: bool = False) -> None:
        super().__init__(
            f"Another operation holds the lock of cluster {cluster_uuid}."
        )
        self.for_long = for_long


class Turns:
    """One thread at a time for each cluster, within this process."""

    def __init__(self) -> None:
        self._taken_at: dict[str, float] = {}
        self._freed = threading.Condition()

    @contextlib.contextmanager
    def take(self, key: str, wait: float = 0) -> Iterator[None]:
        def is_free() -> bool:
            held_for = time.monotonic() - self._taken_at.get(key, -math.inf)
            return held_for > LONGEST_SILENCE + LEASE_SECONDS

        with self._freed:
            if not self._freed.wait_for(is_free, wait):
                raise Busy(key)
            mine = self._taken_at[key] = time.monotonic()
        try:
            yield
        finally:
            with self._freed:
                if self._taken_at.get(key) == mine:
                    del self._taken_at[key]
                self._freed.notify_all()


class Places:
    """A bound on how many threads do something at once."""

    def __init__(self, count: int) -> None:
        self._free = threading.Semaphore(count)
        self._threads: set[object] = set()

    @property
    def demand(self) -> int:
        """How many threads hold a place or wait for one."""
        return len(self._threads)

    @contextlib.contextmanager
    def take(self) -> Iterator[None]:
        ticket = object()
        self._threads.add(ticket)
        # Threads that hang must not shut all others out for good.
        taken = self._free.acquire(timeout=LONGEST_SILENCE)
        try:
            yield
        finally:
            self._threads.remove(ticket)
            if taken:
                self._free.release()


class Lease:
    def __init__(self, kube: Kube, cluster_uuid: str, holder: str) -> None:
        self._kube = kube
        self._cluster_uuid = cluster_uuid
        self._name = f"cluster-{cluster_uuid}"
        self._holder = holder
        self._stored: Json | None = None
        self._renewed_at = time.monotonic()
        self._progress_at = time.monotonic()
        self._lost = False
        self._released = threading.Event()
        self._writing = threading.Lock()

    def ensure(self) -> None:
        """Stop, if somebody else may have the lock by now."""
        expired = time.monotonic() - self._renewed_at > LEASE_SECONDS
        if self._stored is not None and (self._lost or expired):
            raise Busy(self._cluster_uuid)
        self._progress_at = time.monotonic()

    def acquire(self) -> None:
        self._renewed_at = self._progress_at = time.monotonic()
        try:
            # None: the namespace does not exist yet, so no cluster does.
            self._stored = self._kube.create(kinds.LEASE, self._body({}))
        except errors.ServiceError as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
            self._stored = self._take_over(or_expired=True)
        if self._stored is not None:
            threading.Thread(target=self._keep, daemon=True).start()

    def release(self) -> None:
        self._released.set()
        with self._writing:
            if self._stored is None or self._lost:
                return
            try:
                self._delete(self._stored)
            except errors.ServiceError as error:
                LOG.warning(
                    "Lease %s is left to expire: %s", self._name, error
                )

    def _delete(self, stored: Json) -> None:
        version = fields.text(stored, "metadata", "resourceVersion")
        try:
            self._kube.delete(
                kinds.LEASE, self._name, only_if={"resourceVersion": version}
            )
        except errors.ServiceError as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
            # A renewal may have been stored though its answer was lost.
            current = self._kube.get(kinds.LEASE, self._name)
            if current is None or not self._is_ours(current):
                return
            if current["metadata"] == stored["metadata"]:
                raise
            self._delete(current)

    def _keep(self) -> None:
        while not self._released.wait(LEASE_SECONDS / RENEWALS_PER_LEASE):
            with self._writing:
                if self._released.is_set():
                    return
                began = time.monotonic()
                if began - self._progress_at > LONGEST_SILENCE:
                    LOG.error(
                        "Giving up Lease %s: its work hangs.", self._name
                    )
                    self._lost = True
                    return
                try:
                    self._stored = self._take_over(or_expired=False)
                    self._renewed_at = began
                except Busy:
                    self._lost = True
                    return
                except errors.ServiceError as error:
                    LOG.warning("Cannot renew Lease %s: %s", self._name, error)

    def _take_over(self, *, or_expired: bool) -> Json:
        current = self._kube.get(kinds.LEASE, self._name)
        # Our own may be left from a release or an answer that was lost.
        ours = self._is_ours(current)
        stored = None
        if current and (ours or (or_expired and _has_expired(current))):
            try:
                stored = self._kube.replace(kinds.LEASE, self._body(current))
            except errors.ServiceError as error:
                if error.status != HTTPStatus.CONFLICT:
                    raise
                # A write whose answer was lost conflicts with its own retry.
                stored = self._kube.get(kinds.LEASE, self._name)
        if stored is None or not self._is_ours(stored):
            since = fields.moment(current, "spec", "acquireTime") or _now()
            held_for = (_now() - since).total_seconds()
            raise Busy(self._cluster_uuid, for_long=held_for > _LONG_HOLD)
        return stored

    def _is_ours(self, lease: Json | None) -> bool:
        return fields.text(lease, "spec", "holderIdentity") == self._holder

    def _body(self, current: Json) -> Json:
        now = _now().strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        acquired = fields.text(self._stored, "spec", "acquireTime") or now
        return {
            "apiVersion": f"{kinds.LEASE.group}/{kinds.LEASE.version}",
            "kind": kinds.LEASE.name,
            "metadata": current.get("metadata")
            or {"name": self._name, "namespace": kinds.NAMESPACE},
            "spec": {
                "holderIdentity": self._holder,
                "acquireTime": acquired,
                "renewTime": now,
                "leaseDurationSeconds": LEASE_SECONDS,
            },
        }


def _now() -> datetime.datetime:
    return datetime.datetime.now(datetime.timezone.utc)


def _has_expired(lease: Json) -> bool:
    renewed_at = fields.moment(lease, "spec", "renewTime")
    seconds = fields.at(lease, "spec", "leaseDurationSeconds")
    if not isinstance(seconds, int):
        seconds = LEASE_SECONDS
    return (
        renewed_at is None or (_now() - renewed_at).total_seconds() > seconds
    )


class Locks:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        # One identity will do, as this process's threads take turns.
        self._holder = str(uuid.uuid4())
        self._turns = Turns()

    @contextlib.contextmanager
    def hold(self, cluster_uuid: str, wait: float = 0) -> Iterator[Lease]:
        """Raises ``Busy``, or ``ServiceError`` if Kubernetes cannot say."""
        deadline = time.monotonic() + wait
        with self._turns.take(cluster_uuid, wait):
            lease = Lease(self._kube, cluster_uuid, self._holder)
            tenacity.Retrying(
                retry=tenacity.retry_if_exception_type(Busy),
                wait=tenacity.wait_random_exponential(multiplier=0.05, max=1),
                stop=tenacity.stop_after_delay(deadline - time.monotonic()),
                reraise=True,
            )(lease.acquire)
            try:
                yield lease
            finally:
                lease.release()
