"""Keeping errors from Magnum's handlers, which show their text to tenants.

A handler also saves that text as the status reason, over any stamp.
"""

from collections.abc import Iterator
import contextlib

from magnum.common import exception
from oslo_log import log as logging

from magnum_cluster_api_fix.driver import upstream_errors
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.rules import refusals
from magnum_cluster_api_fix.upstream import MagnumCluster
from magnum_cluster_api_fix.upstream import MagnumGroup

LOG = logging.getLogger(__name__)

DATABASE_ERRORS = upstream_errors.DATABASE_ERRORS

_DELETIONS = ("delete_cluster", "delete_nodegroup")
_ROTATIONS = ("rotate_ca_certificate", "rotate_credential")
_CREATES = ("create_cluster", "_create_cluster")
_TRY_AGAIN = "so try again, and contact the operator if it fails again"


@contextlib.contextmanager
def only_logged(cluster_uuid: str) -> Iterator[None]:
    """Log an error in work that follows a request which has taken effect."""
    try:
        yield
    except Exception:
        LOG.exception("Cannot follow up a request on %s.", cluster_uuid)


def handle(
    error: Exception,
    method: str,
    cluster: MagnumCluster,
    group: MagnumGroup | None,
) -> None:
    """Raise what the handler may show, or nothing if a deletion has begun."""
    is_database = isinstance(error, DATABASE_ERRORS)
    is_magnums = isinstance(error, exception.MagnumException)
    if method in (*_DELETIONS, *_ROTATIONS) and is_magnums:
        raise error
    if not upstream_errors.is_plain(error):
        LOG.error("%s failed for %s.", method, cluster.uuid, exc_info=error)
    if method == "upgrade_cluster":
        raise upgrade_error(upstream_errors.refusal_for(error)) from None
    # The handler's own objects tell, since the database may not answer.
    is_deleting = cluster.status == records.DELETE_IN_PROGRESS or (
        group is not None and _is_stamped(group, method)
    )
    if is_deleting and (is_database or method in _DELETIONS):
        return
    if method in (*_DELETIONS, *_ROTATIONS):
        what = "'s database failed" if is_database else " had an error"
        said = f"Magnum{what}, {_TRY_AGAIN}."
        raise exception.MagnumException(said) from None
    refusal = upstream_errors.refusal_for(error)
    shown = error if is_magnums else exception.MagnumException()
    # That attribute is the text of Magnum's errors.
    reason = refused(refusal, method, cluster, group).as_reason()
    vars(shown).update(message=reason, refusal=refusal)
    raise shown from None


def refused(
    refusal: refusals.Refusal,
    method: str,
    cluster: MagnumCluster,
    group: MagnumGroup | None,
) -> refusals.Refused:
    """Put a refusal in the words for the driver's method that it ended."""
    if method in _CREATES:
        return refusals.of_new_cluster(refusal, cluster.uuid)
    if group is None:
        return refusals.of_group(refusal, records.DEFAULT_WORKERS)
    if method == "create_nodegroup":
        return refusals.of_new_group(refusal, cluster.uuid, str(group.uuid))
    return refusals.of_group(refusal, group.name)


def upgrade_error(refusal: refusals.Refusal) -> Exception:
    """Return the one error after which Magnum's handler saves nothing."""
    said = refusals.of_upgrade(refusal).as_error()
    error: Exception = exception.NotSupported("%(said)s", said=said)
    return error


def _is_stamped(group: MagnumGroup, method: str) -> bool:
    # A new group's reason is what the tenant has posted.
    if method == "create_nodegroup":
        return False
    return stamp.parse(group.status_reason) is not None
