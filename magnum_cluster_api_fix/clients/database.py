"""Reading Magnum's records, whichever driver they belong to."""

import datetime
import functools
from typing import Any

from magnum.db.sqlalchemy import models
import sqlalchemy

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord

CLUSTERS = models.Cluster.__table__.c
GROUPS = models.NodeGroup.__table__.c
TEMPLATES = models.ClusterTemplate.__table__.c
_LONGEST_TIMEOUT = 10_000_000
_SHARED = (
    "uuid",
    "name",
    "status",
    "status_reason",
    "created_at",
    "updated_at",
    "project_id",
)
_CLUSTER_COLUMNS = [
    *(CLUSTERS[c] for c in (*_SHARED, "user_id", "stack_id", "keypair")),
    *(CLUSTERS[c] for c in ("coe_version", "api_address", "create_timeout")),
    *(
        TEMPLATES[c]
        for c in ("server_type", "cluster_distro", "coe", "driver")
    ),
]
_GROUP_COLUMNS = [
    GROUPS[name]
    for name in (*_SHARED, "cluster_id", "is_default", "role", "node_count")
]


def load(uuid: str) -> ClusterRecord | None:
    return next(iter(_run(_by_uuid(), uuid=uuid)), None)


def load_all() -> list[ClusterRecord]:
    return load_where(sqlalchemy.true())


def load_unfinished(*, or_failed: bool = False) -> list[ClusterRecord]:
    """Load each cluster with an open operation or a failed deletion."""

    def is_unfinished(columns: Any) -> Any:
        status, is_failed = columns.status, columns.status.endswith("FAILED")
        if not or_failed:
            note = stamp.render_note(stamp.Note.FOLLOWED, "")
            is_failed &= columns.status_reason.contains(note)
        is_open = status.startswith("DELETE") | status.endswith("IN_PROGRESS")
        return is_open | is_failed

    with_groups = sqlalchemy.select(GROUPS.cluster_id).where(
        is_unfinished(GROUPS) | GROUPS.status_reason.startswith(stamp.PREFIX)
    )
    return load_where(is_unfinished(CLUSTERS) | CLUSTERS.uuid.in_(with_groups))


def template_of(found: Any) -> records.Template:
    cluster_type = (found.server_type, found.cluster_distro, found.coe)
    return records.Template(cluster_type, found.driver or "")


def _queries(condition: Any) -> tuple[Any, Any]:
    """Return the queries for some clusters, and for their groups."""
    tables = models.Cluster.__table__.outerjoin(
        models.ClusterTemplate.__table__,
        TEMPLATES.uuid == CLUSTERS.cluster_template_id,
    )
    clusters = sqlalchemy.select(*_CLUSTER_COLUMNS).select_from(tables)
    groups = sqlalchemy.select(*_GROUP_COLUMNS).order_by(GROUPS.id)
    return (
        clusters.where(condition),
        groups.where(GROUPS.cluster_id == CLUSTERS.uuid).where(condition),
    )


@functools.cache
def _by_uuid() -> tuple[Any, Any]:
    """Return the queries for one cluster, built only once.

    Each poll runs them, and building them costs more than running them.
    """
    return _queries(CLUSTERS.uuid == sqlalchemy.bindparam("uuid"))


def load_where(condition: Any) -> list[ClusterRecord]:
    return _run(_queries(condition))


def _run(queries: tuple[Any, Any], **values: str) -> list[ClusterRecord]:
    with upstream.transaction(write=False) as session:
        clusters, groups = (
            session.execute(query, values).fetchall() for query in queries
        )
    by_cluster: dict[str, list[GroupRecord]] = {}
    for group in groups:
        by_cluster.setdefault(group.cluster_id, []).append(
            GroupRecord(
                *_shared(group),
                is_default=bool(group.is_default)
                and group.name in records.DEFAULT_GROUPS,
                is_master=group.role == "master",
                node_count=group.node_count or 0,
                was_updated=group.updated_at is not None,
            )
        )
    return [
        ClusterRecord(
            *_shared(each),
            user_id=each.user_id or "",
            stack_id=each.stack_id,
            coe_version=each.coe_version or "",
            has_address=bool(each.api_address),
            create_deadline=_create_deadline(each),
            template=template_of(each),
            groups=tuple(by_cluster.get(each.uuid, ())),
            key_pair=each.keypair or "",
        )
        for each in clusters
    ]


def _shared(
    found: Any,
) -> tuple[str, str, str, str | None, datetime.datetime, str]:
    changed_at = (
        found.updated_at or found.created_at or datetime.datetime(1970, 1, 1)
    )
    return (
        found.uuid,
        found.name or "",
        found.status or "",
        found.status_reason,
        changed_at.replace(microsecond=0, tzinfo=datetime.timezone.utc),
        found.project_id or "",
    )


def _create_deadline(cluster: Any) -> datetime.datetime | None:
    if not (cluster.created_at and (cluster.create_timeout or 0) > 0):
        return None
    began: datetime.datetime = cluster.created_at
    # A tenant can give more minutes than a date can hold.
    minutes = min(cluster.create_timeout, _LONGEST_TIMEOUT)
    return began.replace(tzinfo=datetime.timezone.utc) + datetime.timedelta(
        minutes=minutes
    )
