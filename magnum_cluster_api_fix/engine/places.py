"""A bound on how many polls work at once."""

from collections.abc import Iterator
import contextlib
import threading

from magnum_cluster_api_fix.engine import lock


class Places:
    def __init__(self, count: int) -> None:
        self._free = threading.Semaphore(count)
        # By thread, whether it has a place now.
        self._holds: dict[int, bool] = {}

    def _acquire(self) -> None:
        # Threads that hang must not shut all others out for good.
        taken = self._free.acquire(timeout=lock.LONGEST_SILENCE)
        self._holds[threading.get_ident()] = taken

    @contextlib.contextmanager
    def take(self) -> Iterator[None]:
        self._holds[threading.get_ident()] = False
        try:
            self._acquire()
            yield
        finally:
            if self._holds.pop(threading.get_ident()):
                self._free.release()

    @contextlib.contextmanager
    def step_aside(self) -> Iterator[None]:
        """Give up this thread's place while it waits for a service.

        One cluster's wait must not take another cluster's turn.
        """
        if not self._holds.get(threading.get_ident()):
            yield
            return
        self._holds[threading.get_ident()] = False
        self._free.release()
        try:
            yield
        finally:
            self._acquire()
