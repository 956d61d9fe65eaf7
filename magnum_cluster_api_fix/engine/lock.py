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
from magnum_cluster_api_fix.clients.writes import kubernetes
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import names
from magnum_cluster_api_fix.model.names import NAMESPACE

LOG = logging.getLogger(__name__)

LEASE_SECONDS = 60
RENEWALS_PER_LEASE = 4
# Some of upstream's calls have no timeout. A holder that shows no progress
# for this long is no longer renewed, or it would block deletions for good.
LONGEST_SILENCE = 600
# Longer than a dead holder's Lease lasts, and than any ordinary work.
_LONG_HOLD = 2 * LEASE_SECONDS
# No host whose clock is off by this much can use Keystone's tokens.
_BEYOND_ANY_SKEW = datetime.timedelta(days=1)


class Busy(Exception):
    def __init__(self, cluster_uuid: str, *, for_long: bool = False) -> None:
        super().__init__(
            f"Another operation holds the lock of cluster {cluster_uuid}."
        )
        self.for_long = for_long


class Turns:
    """Lets one thread of this process at a time work on each cluster."""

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


class Expiry:
    """Judges other holders' Leases by how long we see them unchanged.

    Their own times are from their hosts' clocks, which may differ from ours.
    """

    def __init__(self) -> None:
        self._seen: dict[str, tuple[object, float]] = {}

    def has_passed(self, name: str, lease: Json) -> bool:
        renewed_at = fields.moment(lease, "spec", "renewTime")
        if renewed_at is None or _now() - renewed_at > _BEYOND_ANY_SKEW:
            return True
        state = lease["spec"]
        if name not in self._seen or self._seen[name][0] != state:
            self._seen[name] = state, time.monotonic()
        seconds = state.get("leaseDurationSeconds")
        if not isinstance(seconds, int):
            seconds = LEASE_SECONDS
        return time.monotonic() - self._seen[name][1] > seconds

    def forget(self, name: str) -> None:
        self._seen.pop(name, None)


class Lease:
    def __init__(
        self,
        kube: kubernetes.Writer,
        cluster_uuid: str,
        holder: str,
        expiry: Expiry,
    ) -> None:
        self._expiry = expiry
        self._kube = kube
        self._cluster_uuid = cluster_uuid
        self._name = names.lease(cluster_uuid)
        self._holder = holder
        self._stored: Json | None = None
        self._renewed_at = time.monotonic()
        self._progress_at = time.monotonic()
        self._lost = False
        self._released = threading.Event()
        self._writing = threading.Lock()

    def ensure(self) -> None:
        """Raise ``Busy`` if somebody else may have the lock by now."""
        expired = time.monotonic() - self._renewed_at > LEASE_SECONDS
        if self._stored is not None and (self._lost or expired):
            raise Busy(self._cluster_uuid)
        self._progress_at = time.monotonic()

    def is_still_held(self) -> bool:
        """Ask Kubernetes whether the Lease is still ours.

        An unpatched conductor trusts its own clock, and so may have taken the
        Lease early.
        """
        try:
            self.ensure()
            return self._stored is None or self._is_ours(
                self._kube.get(kinds.LEASE, self._name, NAMESPACE)
            )
        except (Busy, errors.ServiceError):
            return False

    def acquire(self) -> None:
        self._renewed_at = self._progress_at = time.monotonic()
        try:
            # None: the namespace does not exist yet, so no cluster does.
            self._stored = kubernetes.create(
                self._kube, kinds.LEASE, self._body({}), NAMESPACE
            )
        except errors.ServiceError as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
            self._stored = self._take_over(or_expired=True)
        self._expiry.forget(self._name)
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
            kubernetes.delete(
                self._kube,
                kinds.LEASE,
                self._name,
                NAMESPACE,
                resourceVersion=version,
            )
        except errors.ServiceError as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
            # A renewal may have been stored though its answer was lost.
            current = self._kube.get(kinds.LEASE, self._name, NAMESPACE)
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
        current = self._kube.get(kinds.LEASE, self._name, NAMESPACE)
        # Our own may be left from a release or an answer that was lost.
        ours = self._is_ours(current)
        stored = None
        if current and (
            ours
            or (or_expired and self._expiry.has_passed(self._name, current))
        ):
            try:
                stored = kubernetes.replace(
                    self._kube,
                    kinds.LEASE,
                    self._body(current),
                    NAMESPACE,
                )
            except errors.ServiceError as error:
                if error.status != HTTPStatus.CONFLICT:
                    raise
                # A write whose answer was lost conflicts with its own retry.
                stored = self._kube.get(kinds.LEASE, self._name, NAMESPACE)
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
            or {"name": self._name, "namespace": NAMESPACE},
            "spec": {
                "holderIdentity": self._holder,
                "acquireTime": acquired,
                "renewTime": now,
                "leaseDurationSeconds": LEASE_SECONDS,
            },
        }


def _now() -> datetime.datetime:
    return datetime.datetime.now(datetime.timezone.utc)


class Locks:
    def __init__(self, kube: Kube) -> None:
        self._kube = kubernetes.Writer(kube, only=kinds.LEASE)
        # One identity will do, as this process's threads take turns.
        self._holder = str(uuid.uuid4())
        self._turns = Turns()
        self._expiry = Expiry()

    @contextlib.contextmanager
    def hold(self, cluster_uuid: str, wait: float = 0) -> Iterator[Lease]:
        """Hold the cluster's lock, and wait up to ``wait`` seconds for it.

        Raises ``Busy``, or ``ServiceError`` if Kubernetes cannot say who holds
        it.
        """
        deadline = time.monotonic() + wait
        with self._turns.take(cluster_uuid, wait):
            lease = Lease(self._kube, cluster_uuid, self._holder, self._expiry)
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
