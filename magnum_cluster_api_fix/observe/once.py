"""Reads that many threads need, and that are made only once."""

from collections.abc import Callable
from collections.abc import Hashable
import threading
from typing import Any
from typing import TypeVar

from magnum_cluster_api_fix.clients import errors

T = TypeVar("T")


class Once:
    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._results: dict[Hashable, Any] = {}

    def __call__(self, key: Hashable, read: Callable[[], T]) -> T:
        """A failure is kept too, or each caller would wait for its own."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                try:
                    self._results[key] = read()
                except errors.ServiceError as error:
                    self._results[key] = error
        result: T = self._results[key]
        if isinstance(result, errors.ServiceError):
            raise errors.ServiceError.of(result.failure)
        return result
