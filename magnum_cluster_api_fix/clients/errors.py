"""The one error that leaves a client, and when it is worth a retry."""

from collections.abc import Callable
import contextlib
from http import HTTPStatus
import re
import sys
from typing import Any
from typing import TypeVar

import requests
import tenacity

from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.calls import Problem

TLS_FAILED = "TLS failed"

_ATTEMPTS = 3
# Connecting, the answer's head and its body.
_TIMEOUTS_PER_REQUEST = 3
_LONGEST_PAUSE = 10
_LONGEST_MESSAGE = 2000
_REFUSALS = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.CONFLICT,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)
_BACKOFF = tenacity.wait_random_exponential(multiplier=0.1, max=1)
_CLUSTER_API_WEBHOOK = re.compile(
    r"conversion webhook for \S*cluster\.x-k8s\.io/"
    r'|failed calling webhook "\S*cluster\.x-k8s\.io"'
)

T = TypeVar("T")


class ServiceError(Exception):
    def __init__(
        self,
        call: Call,
        problem: Problem,
        summary: str,
        message: str = "",
        *,
        status: int | None = None,
        retry_after: float | None = None,
    ) -> None:
        """Describe a failed call.

        ``retry_after`` is the least pause before a retry. None means that a
        retry is of no use.
        """
        # Magnum shows an exception's text to the tenant.
        super().__init__(f"{call.service.value} could not {call}: {summary}")
        self.failure = Failure(
            call, problem, summary, message[:_LONGEST_MESSAGE]
        )
        self.status = status
        self.retry_after = retry_after

    @classmethod
    def of(cls, failure: Failure) -> "ServiceError":
        call, problem = failure.call, failure.problem
        return cls(call, problem, failure.summary, failure.message)

    @property
    def forbidden(self) -> bool:
        return self.failure.problem is Problem.FORBIDDEN

    @property
    def was_denied(self) -> bool:
        """Say whether Kubernetes has judged a change, and found it wrong."""
        is_admission = "denied" in self.failure.message
        return self.failure.problem is Problem.REFUSED or (
            self.forbidden and is_admission
        )

    @property
    def version_was_stale(self) -> bool:
        """Say whether a write failed because the object had changed.

        A failed test in a JSON patch gives 422, and so may a webhook.
        """
        return "webhook" not in self.failure.message and self.status in (
            HTTPStatus.CONFLICT,
            HTTPStatus.UNPROCESSABLE_ENTITY,
        )


class TimedOut(ServiceError):
    def __init__(self, call: Call) -> None:
        super().__init__(call, Problem.DOWN, "no answer in time")


def deadline(timeout: float) -> contextlib.AbstractContextManager[object]:
    """Limit the time of a whole request, under eventlet.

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
        return TimedOut(call)
    # Under eventlet there are two copies of subprocess's error class.
    if status := getattr(error, "returncode", None):
        summary = f"the kubeconfig's exec plugin exited with {status}"
        return ServiceError(call, Problem.DOWN, summary)
    summary = TLS_FAILED if "SSL" in kind else "the connection failed"
    return ServiceError(call, Problem.DOWN, summary, retry_after=0)


def malformed(call: Call) -> ServiceError:
    return ServiceError(
        call, Problem.DOWN, "the answer was malformed", retry_after=0
    )


def from_response(call: Call, response: requests.Response) -> ServiceError:
    message = message_in(json_object(response))
    return from_answer(
        call, response.status_code, message, retry_after(response)
    )


def from_answer(
    call: Call, status: int, message: str, least_pause: float = 0
) -> ServiceError:
    summary, pause = f"HTTP {status}", None
    if _CLUSTER_API_WEBHOOK.search(message):
        problem = Problem.WEBHOOK_DOWN
    elif "admission webhook" in message or "calling webhook" in message:
        problem, summary = Problem.REFUSED, "a webhook does not admit it"
    elif status in _REFUSALS:
        problem = Problem.REFUSED
    elif status == HTTPStatus.FORBIDDEN:
        problem = Problem.FORBIDDEN
    else:
        problem = Problem.DOWN
        if status >= 500 or status in (
            HTTPStatus.UNAUTHORIZED,
            HTTPStatus.TOO_MANY_REQUESTS,
        ):
            pause = least_pause
    return ServiceError(
        call, problem, summary, message, status=status, retry_after=pause
    )


def json_object(response: requests.Response) -> dict[str, Any] | None:
    try:
        body = response.json()
    except ValueError:
        return None
    return body if isinstance(body, dict) else None


def message_in(body: dict[str, Any] | None) -> str:
    """Return the text of an error body; OpenStack services nest it once."""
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
    """Retry briefly. After a longer outage, the next poll tries again."""
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(_worth_retrying),
        wait=_pause,
        stop=tenacity.stop_after_attempt(_ATTEMPTS),
        reraise=True,
    )(attempt)
