"""What shows whether a failed cluster's records are still true."""

import dataclasses

from oslo_log import log as logging

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import database
from magnum_cluster_api_fix.decide import reset_status
from magnum_cluster_api_fix.engine.clusters import Clusters
from magnum_cluster_api_fix.model import kinds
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
    found = database.load_configuration(record)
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
        in_magnum = upstream.ca_certificate(record.uuid)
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
