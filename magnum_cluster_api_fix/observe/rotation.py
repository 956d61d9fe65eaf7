"""The reads before a cluster's credential is replaced."""

from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Mapping
from typing import Any

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import rotation
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.reads import Unknown
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe import management


def with_reads(
    kube: Kube,
    cloud: Cloud,
    snapshot: Snapshot,
    new_users: Iterable[str],
    default_settings: Callable[[], Mapping[str, Any]] = dict,
) -> Snapshot:
    """Add the cluster's Secret, a login with it, and the users' key pairs.

    ``default_settings`` are for a cluster whose Secret has gone.
    """
    record, names = snapshot.record, snapshot.names
    if record is None or snapshot.stack is None:
        return snapshot
    try:
        raw = kube.get(kinds.SECRET, names.cloud_config, names.namespace)
    except errors.ServiceError as error:
        return snapshot.but(secret=Unknown(error.failure))
    snapshot = snapshot.but(secret=Known(capi.read_cloud_config(raw)))
    current = management.credential_in(raw)
    reads = rotation.Reads(
        capi.read_settings(raw) or default_settings(),
        current[0] if current else "",
        _log_in(cloud, *current) if current else Known(None),
        {
            user: _has_key_pair(cloud, snapshot.region, user, record.key_pair)
            for user in new_users
            if record.key_pair
        },
    )
    return snapshot.but(rotation=reads)


def _log_in(
    cloud: Cloud, credential_id: str, secret: str
) -> Known[rotation.Login | None] | Unknown:
    try:
        return Known(cloud.log_in_with(credential_id, secret))
    except errors.ServiceError as error:
        return Unknown(error.failure)


def _has_key_pair(
    cloud: Cloud, region: str, user_id: str, name: str
) -> Known[bool] | Unknown:
    try:
        regional = cloud.of_cluster(lambda: region)
        return Known(regional.has_key_pair(user_id, name))
    except errors.ServiceError as error:
        return Unknown(error.failure)
