"""Refusing requests to rotate a cluster's certificates."""

from typing import Any
from typing import NoReturn

from magnum.common import exception
from magnum.conductor.handlers.common import cert_manager

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.driver import failures
from magnum_cluster_api_fix.model import kinds


def refuse_ca(context: object, cluster: Any) -> NoReturn:
    """Refuse, and drop the certificates that Magnum has already made.

    Its handler would save them, with a failed status, whatever is raised.
    """
    cluster.save = lambda *args, **kwargs: None
    with failures.only_logged(cluster.uuid):
        stored = upstream.magnum_cluster(context, cluster.uuid)
        columns = kinds.CERTIFICATES.values()
        # Only if all are new is it sure that none is the cluster's.
        if all(getattr(cluster, c) != getattr(stored, c) for c in columns):
            cert_manager.delete_certificates_from_cluster(
                cluster, context=context
            )
    raise exception.NotSupported(
        "This driver cannot rotate a cluster's CA, so nothing was changed; to "
        "get another CA, create a new cluster."
    )
