"""Spreading the work that can wait over Magnum's rounds."""

import datetime
import threading
import zlib

from magnum_cluster_api_fix.observe import cache


class Postponed(Exception):
    """A poll is left to a later round, since this one has done its share."""


class Allowance:
    """Lets each round do only so much of one kind of work.

    Work that comes due together is then done in turn, and so no longer comes
    due together. No cluster waits for more than twice the ``patience``.
    """

    def __init__(self, per_round: float, patience: datetime.timedelta) -> None:
        self._per_round, self._patience = per_round, patience
        self._lock = threading.Lock()
        self._spent = 0.0
        # By cluster, when it was first turned away.
        self._waiting = cache.Cache(3 * patience)

    def begin_round(self) -> None:
        with self._lock:
            self._spent = 0

    def take(self, uuid: str, now: datetime.datetime, cost: float = 0) -> bool:
        """Say whether a cluster may do its work now, and if so count it."""
        with self._lock:
            since = self._waiting.get(uuid) or now
            fits = not self._spent or self._spent + cost <= self._per_round
            # Clusters that began to wait together must not give up together.
            share = zlib.crc32(uuid.encode()) / 2**32
            if not fits and now - since < self._patience * (1 + share):
                self._waiting.put(uuid, since)
                return False
            self._waiting.put(uuid, None)
            self._spent += cost
            return True

    def spend(self, cost: float) -> None:
        """Count a cost that shows only once the work is done."""
        with self._lock:
            self._spent += cost
