"""What the command does in Magnum's place: certificates and notifications."""

from collections.abc import Mapping
import secrets
from typing import Any

from cryptography.hazmat.primitives import serialization
from magnum.common import cert_manager as stores
from magnum.conductor import utils as conductor_utils
from magnum.conductor.handlers.common import cert_manager

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.clients.writes import magnum
from magnum_cluster_api_fix.clients.writes import notifications
from magnum_cluster_api_fix.model import records


def delete_certificates(uuid: str) -> None:
    context = upstream.admin_context()
    cluster = upstream.magnum_cluster(context, uuid)
    upstream.delete_trust(context, cluster)
    cert_manager.delete_certificates_from_cluster(cluster, context=context)


def store_certificates(
    record: records.ClusterRecord, pairs: Mapping[str, tuple[bytes, bytes]]
) -> bool:
    """Store each column's certificate and key, and point the record to them.

    Say whether the record was still as it had been read.
    """
    context: Any = upstream.admin_context()
    # Magnum's database finds a tenant's certificates by their project.
    context.project_id, context.user_id = record.project_id, record.user_id
    columns = {}
    for column, (certificate, key) in pairs.items():
        passphrase = secrets.token_hex(16)
        columns[column] = stores.get_backend().CertManager.store_cert(
            certificate=certificate,
            private_key=_encrypted(key, passphrase),
            private_key_passphrase=passphrase,
            name=record.name or record.uuid,
            context=context,
        )
    return magnum.set_status(record, record.status, record.reason, columns)


def _encrypted(key: bytes, passphrase: str) -> bytes:
    return serialization.load_pem_private_key(key, None).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(passphrase.encode()),
    )


def notify(uuid: str, status: str) -> None:
    context = upstream.admin_context()
    cluster = upstream.magnum_cluster(context, uuid)
    cluster.status = status
    action, _, result = status.lower().partition("_")
    outcome = "success" if result == "complete" else "failure"
    with notifications.notifier():
        conductor_utils.notify_about_cluster_operation(
            context, action, outcome, cluster
        )
