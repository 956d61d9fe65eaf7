"""Reading and writing Magnum's rows.

Requests are stamped without the lock, and Magnum's handlers save statuses
without it too. So every other write names the row as it was judged and does
nothing if the row has changed since, which Magnum's ``save`` cannot do.
"""

from collections.abc import Callable
from collections.abc import Iterable
import dataclasses
import datetime
from typing import Any
from typing import TypeVar

from magnum.db.sqlalchemy import models
from oslo_db import api as oslo_db_api
import sqlalchemy

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.model import rows as model
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.rows import ClusterRow
from magnum_cluster_api_fix.model.rows import GroupRow
from magnum_cluster_api_fix.model.rows import Row

F = TypeVar("F", bound=Callable[..., Any])
R = TypeVar("R", bound=Row)

_CLUSTERS = models.Cluster.__table__.c
_GROUPS = models.NodeGroup.__table__.c
_SHARED = (
    "uuid",
    "name",
    "status",
    "status_reason",
    "created_at",
    "updated_at",
)
_CLUSTER_COLUMNS = [
    _CLUSTERS[name] for name in (*_SHARED, "project_id", "user_id", "stack_id")
]
_GROUP_COLUMNS = [
    _GROUPS[name] for name in (*_SHARED, "cluster_id", "is_default", "role")
]
_retry_on_deadlock: Callable[[F], F] = oslo_db_api.wrap_db_retry(
    max_retries=5, retry_interval=0.1, retry_on_deadlock=True, jitter=True
)


def load(uuid: str) -> ClusterRow | None:
    return next(iter(_load(_CLUSTERS.uuid == uuid)), None)


def load_all() -> list[ClusterRow]:
    return _load(sqlalchemy.true())


def find(text: str) -> list[ClusterRow]:
    """The clusters with this UUID, or else this name or ``stack_id``."""
    found = _load(_CLUSTERS.uuid == text.lower()) or _load(
        (_CLUSTERS.name == text) | (_CLUSTERS.stack_id == text)
    )
    # MySQL compares without regard to case; an exact match goes first.
    return [row for row in found if text in (row.name, row.stack_id)] or found


def load_unfinished() -> list[ClusterRow]:
    """Every cluster with a deletion in it, under way or failed."""
    deleting_groups = sqlalchemy.select(_GROUPS.cluster_id).where(
        _GROUPS.status.startswith("DELETE")
        | _GROUPS.status_reason.startswith(stamp.PREFIX)
    )
    return _load(
        _CLUSTERS.status.startswith("DELETE")
        | _CLUSTERS.uuid.in_(deleting_groups)
    )


def _load(condition: Any) -> list[ClusterRow]:
    with upstream.transaction(write=False) as session:
        clusters = session.query(*_CLUSTER_COLUMNS).filter(condition).all()
        groups = (
            session.query(*_GROUP_COLUMNS)
            .filter(_GROUPS.cluster_id == _CLUSTERS.uuid, condition)
            .order_by(_GROUPS.id)
            .all()
        )
    by_cluster: dict[str, list[GroupRow]] = {}
    for group in groups:
        by_cluster.setdefault(group.cluster_id, []).append(
            GroupRow(
                *_shared(group),
                is_default=bool(group.is_default),
                is_master=group.role == "master",
            )
        )
    return [
        ClusterRow(
            *_shared(cluster),
            project_id=cluster.project_id or "",
            user_id=cluster.user_id or "",
            stack_id=cluster.stack_id,
            groups=tuple(by_cluster.get(cluster.uuid, ())),
        )
        for cluster in clusters
    ]


def _shared(
    record: Any,
) -> tuple[str, str, str, str | None, datetime.datetime]:
    changed_at = (
        record.updated_at or record.created_at or datetime.datetime(1970, 1, 1)
    )
    return (
        record.uuid,
        record.name or "",
        record.status or "",
        record.status_reason,
        changed_at.replace(microsecond=0, tzinfo=datetime.timezone.utc),
    )


def change(row: R, status: str, reason: str | None, **more: Any) -> R | None:
    """The row as now stored; None if it had changed since it was read."""
    if (status, reason) != (row.status, row.reason) or more:
        table = _table(row)
        unchanged = (
            (table.c.uuid == row.uuid)
            & (sqlalchemy.func.coalesce(table.c.status, "") == row.status)
            & (table.c.status_reason == row.reason)
        )
        values = {"status": status, "status_reason": reason, **more}
        if not _execute(table.update().where(unchanged).values(values)):
            return None
    return dataclasses.replace(row, status=status, reason=reason)


def mark_deleting(reason: str, *uuids: tuple[type[Row], str]) -> bool:
    """Record a request on these rows, all or none, whatever they held."""
    values = {"status": model.DELETE_IN_PROGRESS, "status_reason": reason}
    tables = [(_TABLES[kind], uuid) for kind, uuid in uuids]
    return _execute(
        *(
            t.update().where(t.c.uuid == uuid).values(values)
            for t, uuid in tables
        )
    )


def destroy(rows: Iterable[Row]) -> None:
    tables = [(_table(row), row.uuid) for row in rows]
    _execute(*(t.delete().where(t.c.uuid == uuid) for t, uuid in tables))


_TABLES: dict[type[Row], Any] = {
    ClusterRow: models.Cluster.__table__,
    GroupRow: models.NodeGroup.__table__,
}


def _table(row: Row) -> Any:
    return _TABLES[type(row)]


@_retry_on_deadlock
def _execute(*statements: Any) -> bool:
    """Run them in one transaction, and say whether any matched a row."""
    with upstream.transaction(write=True) as session:
        matched = [session.execute(each).rowcount for each in statements]
    return any(matched)


def requeue(row: ClusterRow) -> ClusterRow:
    """Give the cluster the status that makes Magnum poll its deletions."""
    if row.deleting:
        status = model.DELETE_IN_PROGRESS
    elif not (row.in_progress or row.delete_failed) and any(
        group.stamped_at or group.in_progress for group in row.deleting_groups
    ):
        status = model.UPDATE_IN_PROGRESS
    else:
        return row
    return change(row, status, row.reason) or load(row.uuid) or row


def refresh(uuid: str) -> ClusterRow | None:
    """Load the rows, and undo what a handler did to a request's status."""
    row = load(uuid)
    return requeue(row) if row else None
