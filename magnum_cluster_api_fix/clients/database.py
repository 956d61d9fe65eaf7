"""Reading Magnum's records, whichever driver they belong to."""

import datetime
import functools
from typing import Any

from magnum.db.sqlalchemy import models
import sqlalchemy

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model import referrers
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.referrers import Referrer

_CLUSTERS = models.Cluster.__table__.c
_GROUPS = models.NodeGroup.__table__.c
_TEMPLATES = models.ClusterTemplate.__table__.c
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
    *(_CLUSTERS[c] for c in (*_SHARED, "user_id", "stack_id", "keypair")),
    *(_CLUSTERS[c] for c in ("coe_version", "api_address", "create_timeout")),
    *(
        _TEMPLATES[c]
        for c in ("server_type", "cluster_distro", "coe", "driver")
    ),
]
_GROUP_COLUMNS = [
    _GROUPS[name]
    for name in (*_SHARED, "cluster_id", "is_default", "role", "node_count")
]


def load(uuid: str) -> ClusterRecord | None:
    return next(iter(_run(_by_uuid(), uuid=uuid)), None)


def load_all() -> list[ClusterRecord]:
    return _load(sqlalchemy.true())


def find(text: str) -> list[ClusterRecord]:
    """Find the clusters with this UUID, or else name or ``stack_id``."""
    found = _load(_CLUSTERS.uuid == text.lower()) or _load(
        (_CLUSTERS.name == text) | (_CLUSTERS.stack_id == text)
    )
    # MySQL compares without regard to case; an exact match goes first.
    return [
        each for each in found if text in (each.name, each.stack_id)
    ] or found


def load_unfinished(*, or_failed: bool = False) -> list[ClusterRecord]:
    """Load each cluster with an open operation or a failed deletion."""

    def is_unfinished(columns: Any) -> Any:
        status, is_failed = columns.status, columns.status.endswith("FAILED")
        if not or_failed:
            note = stamp.render_note(stamp.Note.FOLLOWED, "")
            is_failed &= columns.status_reason.contains(note)
        is_open = status.startswith("DELETE") | status.endswith("IN_PROGRESS")
        return is_open | is_failed

    with_groups = sqlalchemy.select(_GROUPS.cluster_id).where(
        is_unfinished(_GROUPS) | _GROUPS.status_reason.startswith(stamp.PREFIX)
    )
    return _load(is_unfinished(_CLUSTERS) | _CLUSTERS.uuid.in_(with_groups))


def load_configuration(record: ClusterRecord) -> records.Configuration | None:
    """Return a cluster's template, images and labels; None if it has gone."""
    with upstream.transaction(write=False) as session:
        cluster = (
            session.query(_CLUSTERS.cluster_template_id, _CLUSTERS.labels)
            .filter(_CLUSTERS.uuid == record.uuid)
            .first()
        )
        if cluster is None:
            return None
        groups = (
            session.query(_GROUPS.uuid, _GROUPS.image_id, _GROUPS.labels)
            .filter(_GROUPS.cluster_id == record.uuid)
            .all()
        )
        usable = (
            session.query(models.ClusterTemplate.__table__)
            .filter(
                (_TEMPLATES.project_id == record.project_id)
                | _TEMPLATES.public.is_(True)
                | (_TEMPLATES.uuid == cluster.cluster_template_id)
            )
            .all()
        )
    templates = {
        each.uuid: records.TemplateRecord(
            each.uuid,
            each.image_id or "",
            (each.labels or {}).get("kube_tag", ""),
            bool(each.hidden),
            _template(each),
        )
        for each in usable
    }
    if cluster.cluster_template_id not in templates:
        return None
    return records.Configuration(
        templates[cluster.cluster_template_id],
        tuple(templates.values()),
        {group.uuid: group.image_id or "" for group in groups},
        {group.uuid: group.labels or {} for group in groups}
        | {record.uuid: cluster.labels or {}},
    )


def load_referrers(project_id: str | None) -> list[Referrer]:
    """Load what clusters, groups and templates say of cloud resources.

    A cluster also speaks for its template, which may be another project's.
    """
    networks = ("fixed_network", "fixed_subnet", "labels")
    of_templates = [_TEMPLATES[c] for c in (*networks, "external_network_id")]
    of_clusters = [_CLUSTERS[c] for c in networks]
    cluster = (_CLUSTERS.uuid, _CLUSTERS.project_id)
    queries = (
        ("cluster {}", cluster, of_clusters, sqlalchemy.true()),
        (
            "the template of cluster {}",
            cluster,
            of_templates,
            _TEMPLATES.uuid == _CLUSTERS.cluster_template_id,
        ),
        (
            "a node group of cluster {}",
            cluster,
            [_GROUPS.labels],
            _GROUPS.cluster_id == _CLUSTERS.uuid,
        ),
        (
            "cluster template {}",
            (_TEMPLATES.uuid, _TEMPLATES.project_id),
            of_templates,
            sqlalchemy.true(),
        ),
    )
    found = []
    with upstream.transaction(write=False) as session:
        for title, (uuid, project), columns, joined in queries:
            query = sqlalchemy.select(uuid, project, *columns).where(joined)
            if project_id is not None:
                query = query.where(project == project_id)
            for its_uuid, its_project, *values in session.execute(query):
                found.append(
                    Referrer(
                        title.format(its_uuid),
                        its_uuid,
                        its_project or "",
                        frozenset(referrers.words_in(values)),
                    )
                )
    return found


def _template(found: Any) -> records.Template:
    cluster_type = (found.server_type, found.cluster_distro, found.coe)
    return records.Template(cluster_type, found.driver or "")


def _queries(condition: Any) -> tuple[Any, Any]:
    """Return the queries for some clusters, and for their groups."""
    tables = models.Cluster.__table__.outerjoin(
        models.ClusterTemplate.__table__,
        _TEMPLATES.uuid == _CLUSTERS.cluster_template_id,
    )
    clusters = sqlalchemy.select(*_CLUSTER_COLUMNS).select_from(tables)
    groups = sqlalchemy.select(*_GROUP_COLUMNS).order_by(_GROUPS.id)
    return (
        clusters.where(condition),
        groups.where(_GROUPS.cluster_id == _CLUSTERS.uuid).where(condition),
    )


@functools.cache
def _by_uuid() -> tuple[Any, Any]:
    """Each poll runs these, and building them costs more than that."""
    return _queries(_CLUSTERS.uuid == sqlalchemy.bindparam("uuid"))


def _load(condition: Any) -> list[ClusterRecord]:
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
            template=_template(each),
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
