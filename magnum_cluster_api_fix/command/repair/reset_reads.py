"""What shows whether a failed cluster's records are still true."""

import dataclasses

from magnum.db.sqlalchemy import models
from oslo_log import log as logging

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import database
from magnum_cluster_api_fix.command.repair import reset_status
from magnum_cluster_api_fix.engine.clusters import Clusters
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.names import NAMESPACE
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import Configuration
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe.sources import Source

LOG = logging.getLogger(__name__)


def add(source: Source, clusters: Clusters, snapshot: Snapshot) -> Snapshot:
    """Add the cluster's configuration, if it has a failed status to reset."""
    record = snapshot.record
    if not (record and snapshot.cluster_read and snapshot.cluster_is_live):
        return snapshot
    if record.in_progress or not reset_status.is_needed(record):
        return snapshot
    found = _read(source, clusters, snapshot, record)
    return snapshot.but(configuration=Known(found)) if found else snapshot


def _read(
    source: Source,
    clusters: Clusters,
    snapshot: Snapshot,
    record: ClusterRecord,
) -> Configuration | None:
    found = load_configuration(record)
    if found is None:
        return None
    found = dataclasses.replace(found, ca_matches=_ca_matches(source, record))
    if not reset_status.doubts_template(snapshot, record, found):
        return found
    ours = tuple(
        each
        for each in found.templates
        if not clusters.other_owner(
            dataclasses.replace(record, template=each.selects)
        )
    )
    return dataclasses.replace(
        found, templates=ours, image_names=_image_names(snapshot)
    )


def _ca_matches(source: Source, record: ClusterRecord) -> bool | None:
    try:
        secret = source.get(kinds.SECRET, f"{record.stack}-ca", NAMESPACE)
        in_magnum = _ca_in_magnum(record.uuid)
    except Exception as error:
        # Each of Magnum's certificate stores has errors of its own.
        LOG.warning("Cannot read the CA of %s: %r", record, error)
        return None
    in_use = capi.read_data(secret, "tls.crt")
    return in_use.split() == in_magnum.split() if in_use else None


def _image_names(snapshot: Snapshot) -> dict[str, str] | None:
    running = set(snapshot.topology.images.values())
    try:
        name_of = upstream.image_names()
        return {uuid: name_of(uuid) for uuid in running if uuid}
    except Exception as error:
        # Magnum's releases use different clients for Glance.
        LOG.warning("Cannot read the cluster's images: %r", error)
        return None


def load_configuration(record: ClusterRecord) -> records.Configuration | None:
    """Return a cluster's template, images and labels; None if it has gone."""
    with upstream.transaction(write=False) as session:
        cluster = (
            session.query(
                database.CLUSTERS.cluster_template_id, database.CLUSTERS.labels
            )
            .filter(database.CLUSTERS.uuid == record.uuid)
            .first()
        )
        if cluster is None:
            return None
        groups = (
            session.query(
                database.GROUPS.uuid,
                database.GROUPS.image_id,
                database.GROUPS.labels,
            )
            .filter(database.GROUPS.cluster_id == record.uuid)
            .all()
        )
        usable = (
            session.query(models.ClusterTemplate.__table__)
            .filter(
                (database.TEMPLATES.project_id == record.project_id)
                | database.TEMPLATES.public.is_(True)
                | (database.TEMPLATES.uuid == cluster.cluster_template_id)
            )
            .all()
        )
    templates = {
        each.uuid: records.TemplateRecord(
            each.uuid,
            each.image_id or "",
            (each.labels or {}).get("kube_tag", ""),
            bool(each.hidden),
            database.template_of(each),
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


def _ca_in_magnum(uuid: str) -> bytes:
    """Return the CA with which Magnum signs a cluster's kubeconfigs."""
    from magnum.conductor.handlers.common import cert_manager

    context = upstream.admin_context()
    cluster = upstream.magnum_cluster(context, uuid)
    found = cert_manager.get_cluster_ca_certificate(cluster, context)
    pem = found.get_certificate()
    return pem.encode() if isinstance(pem, str) else bytes(pem)
