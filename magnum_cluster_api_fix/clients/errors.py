"""The one error that leaves a client, and when it is worth a retry."""

from collections.abc import Callable
import contextlib
from http import HTTPStatus
import sys
from typing import Any
from typing import TypeVar

import requests
import tenacity

from magnum_cluster_api_fix.model.snapshot import Call
from magnum_cluster_api_fix.model.snapshot import Failure
from magnum_cluster_api_fix.model.snapshot import Problem

_ATTEMPTS = 3
# Connecting, the answer's head and its body.
_TIMEOUTS_PER_REQUEST = 3
_LONGEST_PAUSE = 10
_LONGEST_DETAIL = 2000
_REFUSALS = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.CONFLICT,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)
_BACKOFF = tenacity.wait_random_exponential(multiplier=0.1, max=1)

T = TypeVar("T")


class ServiceError(Exception):
    def __init__(
        self,
        call: Call,
        problem: Problem,
        detail: str,
        *,
        status: int | None = None,
        retry_after: float | None = None,
    ) -> None:
        """``retry_after`` is the least pause before a retry; None: none."""
        detail = detail[:_LONGEST_DETAIL]
        super().__init__(f"{call.service} could not {call}: {detail}")
        self.failure = Failure(call, problem, detail)
        self.status = status
        self.retry_after = retry_after

    @property
    def forbidden(self) -> bool:
        return self.failure.problem is Problem.FORBIDDEN

    @property
    def patch_was_stale(self) -> bool:
        """Kubernetes answers a JSON patch's failed test with 422."""
        return self.status in (
            HTTPStatus.CONFLICT,
            HTTPStatus.UNPROCESSABLE_ENTITY,
        )


def deadline(timeout: float) -> contextlib.AbstractContextManager[object]:
    """Under eventlet, a bound on a whole request.

    There a finalizer that yields, as oslo.db's does, can swallow the timer
    of a socket's own timeout, and the thread then sleeps for ever.
    """
    eventlet: Any = sys.modules.get("eventlet")
    if eventlet is None or not eventlet.patcher.is_monkey_patched("socket"):
        return contextlib.nullcontext()
    bound: contextlib.AbstractContextManager[object] = eventlet.Timeout(
        _TIMEOUTS_PER_REQUEST * timeout, TimeoutError()
    )
    return bound


def unreachable(call: Call, error: Exception) -> ServiceError:
    # The error's own text holds addresses, and differs from try to try.
    kind = type(error).__name__
    if "Timeout" in kind:
        return ServiceError(call, Problem.DOWN, "no answer in time")
    detail = "TLS failed" if "SSL" in kind else "the connection failed"
    return ServiceError(call, Problem.DOWN, detail, retry_after=0)


def malformed(call: Call) -> ServiceError:
    return ServiceError(
        call, Problem.DOWN, "the answer was malformed", retry_after=0
    )


def from_response(call: Call, response: requests.Response) -> ServiceError:
    status = response.status_code
    message = _message(json_object(response))
    if status in _REFUSALS or "admission webhook" in message:
        detail = message or f"HTTP {status}"
        return ServiceError(call, Problem.REFUSED, detail, status=status)
    if status == HTTPStatus.FORBIDDEN:
        return ServiceError(call, Problem.FORBIDDEN, "HTTP 403", status=status)
    detail = f"HTTP {status}"
    if "webhook" in message:
        detail = f"{detail}, {message}"
    passing = status >= 500 or status in (
        HTTPStatus.UNAUTHORIZED,
        HTTPStatus.TOO_MANY_REQUESTS,
    )
    return ServiceError(
        call,
        Problem.DOWN,
        detail,
        status=status,
        retry_after=retry_after(response) if passing else None,
    )


def json_object(response: requests.Response) -> dict[str, Any] | None:
    try:
        body = response.json()
    except ValueError:
        return None
    return body if isinstance(body, dict) else None


def _message(body: dict[str, Any] | None) -> str:
    """The text of an error body; OpenStack services nest it once."""
    for part in (body, *(body or {}).values()):
        if isinstance(part, dict):
            text = part.get("message") or part.get("faultstring")
            if isinstance(text, str):
                return text
    return ""


def retry_after(response: requests.Response | None) -> float:
    if response is None:
        return 0
    header = response.headers.get("Retry-After", "").strip()
    if not header:
        return 0
    # The other form is a date. Waiting for the next poll honours most.
    return int(header) if header.isdecimal() else _LONGEST_PAUSE + 1


def _worth_retrying(error: BaseException) -> bool:
    return (
        isinstance(error, ServiceError)
        and error.retry_after is not None
        and error.retry_after <= _LONGEST_PAUSE
    )


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    least = error.retry_after if isinstance(error, ServiceError) else None
    return (least or 0) + _BACKOFF(state)


def retrying(attempt: Callable[[], T]) -> T:
    """Retry briefly. A longer outage is the next poll's business."""
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(_worth_retrying),
        wait=_pause,
        stop=tenacity.stop_after_attempt(_ATTEMPTS),
        reraise=True,
    )(attempt)
