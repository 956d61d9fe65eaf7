"""Leaving a service alone for a while after it has timed out."""

from collections.abc import Iterator
import contextlib
import datetime

from oslo_utils import timeutils

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.model.calls import Call

_PAUSE_IN_TIMEOUTS = 3


class Breaker:
    """It holds no lock, so calls to a healthy service run side by side."""

    def __init__(self) -> None:
        self._open: tuple[datetime.datetime, datetime.datetime] | None = None

    @contextlib.contextmanager
    def guard(self, call: Call, timeout: float) -> Iterator[None]:
        pause = self._open
        # With both ends, a clock that is set back cannot prolong it.
        if pause and pause[0] <= timeutils.utcnow() < pause[1]:
            raise errors.TimedOut(call)
        try:
            yield
        except errors.TimedOut:
            now = timeutils.utcnow()
            length = datetime.timedelta(seconds=_PAUSE_IN_TIMEOUTS * timeout)
            self._open = now, now + length
            raise
