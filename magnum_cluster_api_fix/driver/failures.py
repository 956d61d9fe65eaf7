"""Keeping errors from Magnum's handlers, which show their text to tenants.

A handler also saves that text as the status reason, over any stamp.
"""

from collections.abc import Iterator
import contextlib

from magnum.common import exception
from oslo_db import exception as db_exception
from oslo_log import log as logging
import sqlalchemy

from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.upstream import MagnumCluster
from magnum_cluster_api_fix.upstream import MagnumGroup

LOG = logging.getLogger(__name__)

DATABASE_ERRORS = (db_exception.DBError, sqlalchemy.exc.SQLAlchemyError)

_DELETIONS = ("delete_cluster", "delete_nodegroup")
_TRY_AGAIN = "Try again. If it fails again, contact the operator."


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
    if not is_database and (
        method not in _DELETIONS
        or isinstance(error, exception.MagnumException)
    ):
        raise error
    LOG.error("%s failed for %s.", method, cluster.uuid, exc_info=error)
    # The handler's own objects tell, since the database may not answer.
    if cluster.status == records.DELETE_IN_PROGRESS:
        return
    if group is not None and _is_stamped(group, method):
        if method != "upgrade_cluster":
            return
        raise upgrade_failed() from None
    what = "Magnum's database failed" if is_database else "Magnum had an error"
    raise exception.MagnumException(f"{what}. {_TRY_AGAIN}") from None


def upgrade_failed() -> Exception:
    """Return the one error that Magnum does not write on the named group."""
    error: Exception = exception.NotSupported(
        operation="Retrying this failed upgrade on a deleting group"
    )
    return error


def _is_stamped(group: MagnumGroup, method: str) -> bool:
    # A new group's reason is what the tenant has posted.
    if method == "create_nodegroup":
        return False
    return stamp.parse(group.status_reason) is not None
