"""Telling Magnum's rounds of polls apart, so that each shares its reads."""

import threading
import time

from magnum_cluster_api_fix.decide import status
from magnum_cluster_api_fix.engine.clusters import Clusters
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.observe.observer import Observer

# Magnum's period is ten seconds.
_LONGEST_ROUND = 20


class Rounds:
    """Gives the polls of one round an observer that shares its reads.

    A round is over when it is too old, or when a cluster comes for the second
    time.
    """

    def __init__(self, clusters: Clusters, observer: Observer) -> None:
        self._clusters, self._alone = clusters, observer
        self._lock = threading.RLock()
        self._shared = observer
        self._due: set[str] = set()
        self._served: set[str] = set()
        self._began = float("-inf")

    def begin(self) -> list[ClusterRecord]:
        """Begin a round, and return the clusters to poll.

        Some of them have a status that is not in progress.
        """
        with self._lock:
            due = list(filter(status.is_polled, self._clusters.unfinished()))
            self._shared = self._alone.for_many(due)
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
