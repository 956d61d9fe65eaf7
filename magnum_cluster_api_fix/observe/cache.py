"""The one way in which a process remembers what it has read or said."""

from collections.abc import Callable
from collections.abc import Hashable
import datetime
import threading
from typing import Any
from typing import TypeVar

import cachetools
from oslo_log import log as logging
from oslo_utils import timeutils

from magnum_cluster_api_fix.clients import errors

LOG = logging.getLogger(__name__)

T = TypeVar("T")


class Cache:
    """Keeps each value for a while. Threads can share it."""

    def __init__(
        self, keep_for: datetime.timedelta, size: int = 100_000
    ) -> None:
        self._entries: Any = cachetools.TTLCache(
            size,
            keep_for.total_seconds(),
            timer=lambda: timeutils.utcnow_ts(microsecond=True),
        )
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            return self._entries.get(key)

    def put(self, key: Hashable, value: object) -> None:
        with self._lock:
            self._entries[key] = value

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()

    def is_new(self, key: Hashable) -> bool:
        """Say whether this is the first call with that key."""
        mark = object()
        with self._lock:
            return self._entries.setdefault(key, mark) is mark

    def once(self, key: Hashable, read: Callable[[], T]) -> T:
        """Return what ``read`` gave, and call it only for the first caller.

        A failure is kept too, or each caller would wait for its own.
        """
        with self._lock:
            reading, results = self._entries.setdefault(
                key, (threading.Lock(), [])
            )
        with reading:
            if not results:
                try:
                    results.append(read())
                except errors.ServiceError as error:
                    results.append(error)
        result: T = results[0]
        if isinstance(result, errors.ServiceError):
            raise errors.ServiceError.of(result.failure)
        return result


def for_one_look() -> Cache:
    """Return a cache for the reads of one round or command, dropped after."""
    return Cache(datetime.timedelta(days=1))


# What this process has logged lately.
SAID = Cache(datetime.timedelta(days=30), size=10_000)


def log_once(level: int, message: str) -> None:
    """Log a message, unless this process has lately done so at that level."""
    if SAID.is_new((level, message)):
        LOG.log(level, "%s", message)
