"""What a tenant may be told of an error that a request has raised.

Only Magnum's complaints about the request, and the message in a cloud API's
own answer, are known to be the tenant's. Other errors are named by their kind.
"""

from http import HTTPStatus
import re
import traceback

from magnum.common import exception
from oslo_db import exception as db_exception
from oslo_utils import strutils
import pykube
import requests
import sqlalchemy

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.engine import lock
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.rules import refusals
from magnum_cluster_api_fix.rules.refusals import Refusal

DATABASE_ERRORS = (db_exception.DBError, sqlalchemy.exc.SQLAlchemyError)

# By the name of upstream's class. Most of these have no text.
_UPSTREAMS_OWN = {
    "MachineDeploymentNotFound": refusals.NO_ENTRY,
    "UnsupportedCNI": refusals.invalid(
        "The template's network_driver must be calico or cilium."
    ),
    "ClusterMasterCountEven": refusals.invalid(
        "The number of masters must be odd."
    ),
}
_CLOUD_CLIENTS = {
    "cinderclient",
    "glanceclient",
    "keystoneauth1",
    "keystoneclient",
    "neutronclient",
    "novaclient",
    "openstack",
}
_OVER_QUOTA = re.compile(r"quota exceeded|over a limit for", re.IGNORECASE)
# How upstream's Rust code writes an answer of Kubernetes.
_ANSWER_IN_RUST = re.compile(r"ApiError: .*\bcode: (\d{3})\b", re.DOTALL)
_CHANGE = Call(Verb.PATCH, kinds.CLUSTER)


class Refuse(exception.Invalid):  # type: ignore[misc]
    """Raised by our own checks of a request."""

    def __init__(self, refusal: Refusal) -> None:
        super().__init__("%(why)s", why=refusal.summary)
        self.refusal = refusal


def refusal_for(error: BaseException) -> Refusal:
    known = getattr(error, "refusal", None)
    if isinstance(known, Refusal):
        return known
    package = type(error).__module__.partition(".")[0]
    if package in _CLOUD_CLIENTS:
        return _of_the_cloud(error)
    if type(error).__name__ in _UPSTREAMS_OWN:
        return _UPSTREAMS_OWN[type(error).__name__]
    if isinstance(error, DATABASE_ERRORS):
        return refusals.DATABASE_DOWN
    if isinstance(error, lock.Busy):
        return refusals.LOCK_BUSY
    if is_plain(error) or _is_about_a_label(error):
        return refusals.quoting("Magnum has found a mistake", str(error))
    return _of_kubernetes(error) or refusals.UNKNOWN


def is_plain(error: BaseException) -> bool:
    """Say whether Magnum means this error's text for the caller."""
    return (
        isinstance(error, exception.MagnumException)
        and error.code < HTTPStatus.INTERNAL_SERVER_ERROR
    )


def _is_about_a_label(error: BaseException) -> bool:
    # Upstream reads the tenant's labels with that module.
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    raised_in = frames[-1].f_globals.get("__name__") if frames else None
    return isinstance(error, ValueError) and raised_in == strutils.__name__


def _of_the_cloud(error: BaseException) -> Refusal:
    # Each client has its own names for these two.
    statuses = (
        getattr(error, name, None)
        for name in ("status_code", "http_status", "code")
    )
    status = next((each for each in statuses if isinstance(each, int)), 0)
    response = getattr(error, "response", None)
    if isinstance(response, requests.Response):
        message = errors.message_in(errors.json_object(response))
    else:
        message = str(getattr(error, "message", ""))
    if not 400 <= status < 500 or status == HTTPStatus.TOO_MANY_REQUESTS:
        return refusals.CLOUD_DOWN
    if _OVER_QUOTA.search(message):
        return refusals.over_quota(message)
    return refusals.quoting(f"The cloud answered with HTTP {status}", message)


def _of_kubernetes(error: BaseException) -> Refusal | None:
    if isinstance(error, errors.ServiceError):
        return refusals.of_failure(error.failure)
    if isinstance(error, pykube.exceptions.ObjectDoesNotExist):
        return refusals.NO_CLUSTER
    if isinstance(error, pykube.exceptions.HTTPError):
        status = error.code
    elif answer := _ANSWER_IN_RUST.search(str(error)[-4000:]):
        status = int(answer[1])
    elif isinstance(error, requests.RequestException):
        if error.response is None:
            failed = errors.unreachable(_CHANGE, error)
            return refusals.of_failure(failed.failure)
        status = error.response.status_code
    else:
        return None
    if status == HTTPStatus.CONFLICT:
        return refusals.KEEPS_CHANGING
    failed = errors.from_answer(_CHANGE, status, str(error))
    return refusals.of_failure(failed.failure)
