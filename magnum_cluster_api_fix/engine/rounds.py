"""Telling Magnum's rounds of polls apart, so that each shares its reads."""

from collections.abc import Iterator
import contextlib
import datetime
import threading
import time

from magnum_cluster_api_fix.decide import status
from magnum_cluster_api_fix.engine.clusters import Clusters
from magnum_cluster_api_fix.engine.places import Places
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.observe import observer as observers
from magnum_cluster_api_fix.observe.allowance import Allowance
from magnum_cluster_api_fix.observe.allowance import Postponed
from magnum_cluster_api_fix.observe.observer import Observer

# Magnum's period is ten seconds.
_LONGEST_ROUND = 20
# What one round spends on work that can wait.
_CALLS_FOR_LOOKS = 10
_TRIES = 2
_SECONDS_FOR_FULL_READS = 2


class Rounds:
    """Gives the polls of one round an observer that shares its reads.

    A round is over when it is too old, or when a cluster comes for the second
    time.
    """

    def __init__(
        self, clusters: Clusters, observer: Observer, places: Places
    ) -> None:
        self._clusters, self._places = clusters, places
        self._alone = self._shared = observer.lagging()
        self._lock = threading.RLock()
        self._due: set[str] = set()
        self._served: set[str] = set()
        self._began = float("-inf")
        patience = datetime.timedelta(minutes=5)
        self._looks = Allowance(_CALLS_FOR_LOOKS, patience)
        self._tries = Allowance(_TRIES, patience / 2)
        self._full_reads = Allowance(_SECONDS_FOR_FULL_READS, patience)
        self._one_at_a_time = threading.Lock()

    def begin(self) -> list[ClusterRecord]:
        """Begin a round, and return the clusters to poll.

        Some of them have a status that is not in progress.
        """
        with self._lock:
            due = list(filter(status.is_polled, self._clusters.unfinished()))
            for each in (self._looks, self._tries, self._full_reads):
                each.begin_round()
            self._shared = self._alone.for_round(due, self._looks, self._tries)
            self._due = {record.uuid for record in due}
            self._served, self._began = set(), time.monotonic()
            return due

    def observer_for(self, uuid: str) -> Observer:
        """Return the observer for a cluster's look before the lock.

        Its reads may be out of date, so at worst a change waits one round.
        """
        with self._lock:
            age = time.monotonic() - self._began
            if uuid in self._served or age > _LONGEST_ROUND:
                self.begin()
            self._served.add(uuid)
            return self._shared if uuid in self._due else self._alone

    @contextlib.contextmanager
    def turn_to_read(self, uuid: str) -> Iterator[None]:
        """Wait for a turn to read a cluster in full, or raise ``Postponed``.

        To answer such a read, an API server with an older etcd goes through
        the machines of all clusters.
        """
        with self._places.step_aside():
            has_turn = self._one_at_a_time.acquire(timeout=_LONGEST_ROUND)
        try:
            if not has_turn:
                # The one before it hangs, which must not hold it up for good.
                self._full_reads.spend(_LONGEST_ROUND)
            if not self._full_reads.take(uuid, observers.now()):
                raise Postponed
            began = time.monotonic()
            yield
            self._full_reads.spend(time.monotonic() - began)
        finally:
            if has_turn:
                self._one_at_a_time.release()
