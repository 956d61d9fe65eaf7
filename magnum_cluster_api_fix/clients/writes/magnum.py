"""Writing Magnum's records.

Requests are stamped without the lock, and Magnum's handlers save statuses
without it too. So a status is written only if the record is still as it was
read, which Magnum's own ``save`` cannot do.
"""

from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Mapping
from typing import Any
from typing import TypeVar

from magnum.db.sqlalchemy import models
from oslo_db import api as oslo_db_api
import sqlalchemy

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.records import Record

F = TypeVar("F", bound=Callable[..., Any])

_retry_on_deadlock: Callable[[F], F] = oslo_db_api.wrap_db_retry(
    max_retries=5, retry_interval=0.1, retry_on_deadlock=True, jitter=True
)


def set_status(
    record: Record, status: str, reason: str | None, more: Mapping[str, Any]
) -> bool:
    """Set a status if the record is still as it was read, and say if so."""
    table = _table(record)
    unchanged = (
        (table.c.uuid == record.uuid)
        & (sqlalchemy.func.coalesce(table.c.status, "") == record.status)
        & (table.c.status_reason == record.reason)
    )
    values = {"status": status, "status_reason": reason, **more}
    return _execute(table.update().where(unchanged).values(values))


def stamp_request(marked: Iterable[Record], reason: str) -> None:
    values = {"status": records.DELETE_IN_PROGRESS, "status_reason": reason}
    _execute(
        *(_table(r).update().where(_is(r)).values(values) for r in marked)
    )


def destroy(doomed: Iterable[Record]) -> None:
    _execute(*(_table(r).delete().where(_is(r)) for r in doomed))


def _table(record: Record) -> Any:
    is_group = isinstance(record, records.GroupRecord)
    return (models.NodeGroup if is_group else models.Cluster).__table__


def _is(record: Record) -> Any:
    return _table(record).c.uuid == record.uuid


@_retry_on_deadlock
def _execute(*statements: Any) -> bool:
    """Run statements in one transaction, and say whether any matched."""
    with upstream.transaction(write=True) as session:
        matched = [session.execute(each).rowcount for each in statements]
    return any(matched)
