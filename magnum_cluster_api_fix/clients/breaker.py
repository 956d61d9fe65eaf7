"""Pausing the requests to a service after they have timed out."""

from collections.abc import Callable
from collections.abc import Hashable
from collections.abc import Iterator
import contextlib
import datetime

from oslo_utils import timeutils

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.model.calls import Call

_PAUSE_IN_TIMEOUTS = 3
_TIMEOUTS_BEFORE_PROBE = 2


class Breaker:
    """A circuit breaker. It has no lock, so healthy calls run in parallel."""

    def __init__(self) -> None:
        self._pauses: dict[
            Hashable, tuple[datetime.datetime, datetime.datetime]
        ] = {}
        # What has timed out since the service last answered.
        self._unanswered: list[tuple[Call, Hashable]] = []

    @contextlib.contextmanager
    def guard(
        self,
        call: Call,
        timeout: float,
        scope: Hashable = None,
        answers: Callable[[], bool] = lambda: False,
    ) -> Iterator[None]:
        """Raise ``TimedOut`` at once while requests of this scope are paused.

        A timeout pauses only its own scope, such as a project. The scope
        None is the whole service. After several timeouts in a row the whole
        service is paused too, unless the probe ``answers`` succeeds.
        """
        if self._is_paused(None) or self._is_paused(scope):
            raise errors.TimedOut(call)
        try:
            yield
        except errors.TimedOut:
            self._pause(scope, timeout)
            self._unanswered.append((call, scope))
            if len(self._unanswered) >= _TIMEOUTS_BEFORE_PROBE:
                self._unanswered = []
                if not (self._is_paused(None) or answers()):
                    self._pause(None, timeout)
            raise
        self._unanswered = []

    def just_timed_out(self, call: Call) -> bool:
        """Say whether the call is paused in a scope, with no answer since."""
        return any(
            call == other and self._is_paused(scope)
            for other, scope in self._unanswered
        )

    def _is_paused(self, scope: Hashable) -> bool:
        pause = self._pauses.get(scope)
        # With both ends, a clock that is set back cannot prolong it.
        return pause is not None and pause[0] <= timeutils.utcnow() < pause[1]

    def _pause(self, scope: Hashable, timeout: float) -> None:
        for other in list(self._pauses):
            if not self._is_paused(other):
                self._pauses.pop(other, None)
        now = timeutils.utcnow()
        length = datetime.timedelta(seconds=_PAUSE_IN_TIMEOUTS * timeout)
        self._pauses[scope] = now, now + length
