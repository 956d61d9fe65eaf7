"""What the command does in Magnum's place: certificates and notifications."""

from collections.abc import Iterator
from collections.abc import Mapping
import contextlib
import logging.handlers
import secrets
import sys
from typing import Any

from cryptography.hazmat.primitives import serialization
from magnum.common import cert_manager as stores
from magnum.common import rpc
from magnum.conductor import utils as conductor_utils
from magnum.conductor.handlers.common import cert_manager
from oslo_config import cfg
import oslo_messaging

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.writes import magnum
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb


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
    with _notifier():
        conductor_utils.notify_about_cluster_operation(
            context, action, outcome, cluster
        )


def notify_of(event_type: str, payload: Mapping[str, Any]) -> None:
    with _notifier():
        rpc.get_notifier().prepare(retry=1).info(
            upstream.admin_context(), event_type, dict(payload)
        )


@contextlib.contextmanager
def _notifier() -> Iterator[None]:
    """Connect if need be, and raise what oslo.messaging would only log."""
    logged = logging.handlers.BufferingHandler(sys.maxsize)
    logged.setLevel(logging.ERROR)
    logger = logging.getLogger("oslo_messaging.notify")
    logger.addHandler(logged)
    try:
        if rpc.NOTIFIER is None:
            rpc.set_defaults(control_exchange="magnum")
            rpc.init(cfg.CONF)
            # By default a notifier waits for its broker for ever.
            rpc.NOTIFIER = rpc.get_notifier().prepare(retry=1)
        yield
        failed = bool(logged.buffer)
    except oslo_messaging.MessagingException:
        failed = True
    finally:
        logger.removeHandler(logged)
    if failed:
        call = Call(Verb.CREATE, Api.NOTIFICATIONS)
        raise errors.ServiceError(call, Problem.DOWN, "it was not sent")
