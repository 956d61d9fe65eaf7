"""What ``repair --credential`` reads."""

import argparse
from collections.abc import Sequence

from magnum_cluster_api_fix.clients import database
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.command.common import clouds_yaml
from magnum_cluster_api_fix.driver import runtime as runtimes
from magnum_cluster_api_fix.engine.loop import Subject
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.names import NAMESPACE
from magnum_cluster_api_fix.model.names import Names
from magnum_cluster_api_fix.model.permissions import Offer
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.observe import management
from magnum_cluster_api_fix.observe import rotation


def offers(
    runtime: runtimes.Runtime,
    record: ClusterRecord,
    arguments: argparse.Namespace,
) -> Sequence[Offer]:
    """Log in with the entries of the operator's file."""
    return clouds_yaml.offers_in(
        arguments.credential,
        arguments.os_cloud,
        lambda: runtimes.settings().openstack_timeout,
        _of_other_clusters(runtime.kube, record),
    )


def with_reads(
    runtime: runtimes.Runtime, subject: Subject, offered: Sequence[Offer]
) -> Subject:
    """Add to each look the reads that a rotation makes too."""
    users = {offer.login.user_id for offer in offered if offer.login}
    return subject.but(
        observe=lambda: rotation.with_reads(
            runtime.kube, runtime.cloud, subject.observe(), users
        )
    )


def _of_other_clusters(kube: Kube, record: ClusterRecord) -> dict[str, str]:
    """Return the UUIDs of the project's other clusters, by credential ID.

    Clusters that are being deleted may share one, so they do not count for
    each other. Raises ``ServiceError`` if a Secret cannot be read.
    """
    found = {}
    for other in database.load_all():
        if other.project_id != record.project_id:
            continue
        if other.stack is None or other.stack == record.stack:
            continue
        if other.deleting and record.deleting:
            continue
        name = Names(NAMESPACE, other.stack, other.uuid).cloud_config
        secret = kube.get(kinds.SECRET, name, NAMESPACE)
        if credential := management.credential_in(secret):
            credential_id, _ = credential
            found[credential_id] = other.uuid
    return found
