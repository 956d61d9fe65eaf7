"""What Magnum's periodic job does after a poll, for use outside of it."""

from magnum import objects
from magnum.common import rpc
from magnum.conductor import utils as conductor_utils
from magnum.conductor.handlers.common import cert_manager
from oslo_config import cfg
from oslo_log import log as logging

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.driver import operations
from magnum_cluster_api_fix.driver import rows
from magnum_cluster_api_fix.model import rows as model
from magnum_cluster_api_fix.model.rows import ClusterRow
from magnum_cluster_api_fix.upstream import Magnum

LOG = logging.getLogger(__name__)


def conclude(settled: ClusterRow) -> None:
    """Notify of a cluster's final status and, if it is deleted, destroy it."""
    context = upstream.admin_context()
    cluster = objects.Cluster.get_by_uuid(context, settled.uuid)
    operations.mirror(cluster, settled)
    _notify(context, cluster)
    if settled.status == model.DELETE_COMPLETE:
        upstream.delete_trust(context, cluster)
        cert_manager.delete_certificates_from_cluster(cluster, context=context)
        rows.destroy([*settled.groups, settled])


def _notify(context: Magnum, cluster: Magnum) -> None:
    action, _, result = cluster.status.lower().partition("_")
    outcome = "success" if result == "complete" else "failure"
    try:
        if not rpc.initialized():
            rpc.set_defaults(control_exchange="magnum")
            rpc.init(cfg.CONF)
            # By default a notifier waits for its broker for ever.
            rpc.NOTIFIER = rpc.NOTIFIER.prepare(retry=1)
        conductor_utils.notify_about_cluster_operation(
            context, action, outcome, cluster
        )
    except Exception as error:
        LOG.warning("Cannot send a notification: %s", type(error).__name__)
