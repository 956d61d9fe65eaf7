"""Upstream's poll of a new cluster, kept from saving anything."""

from collections.abc import Callable

from oslo_log import log as logging

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.driver import internals
from magnum_cluster_api_fix.driver import views
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.plan import UpstreamPoll
from magnum_cluster_api_fix.model.snapshot import Snapshot

LOG = logging.getLogger(__name__)

_COLUMNS = ("api_address", "coe_version")


def run(
    driver: object,
    poll: Callable[[views.PollView], object],
    snapshot: Snapshot,
) -> UpstreamPoll:
    """Let upstream find the API's address, and install the autoscaler."""
    context = upstream.admin_context()
    cluster = upstream.magnum_cluster(context, snapshot.names.uuid)
    # Any other status shows that a delete has overtaken this poll.
    if not cluster.status.startswith(("CREATE", "UPDATE")):
        return UpstreamPoll()
    masters = [each for each in cluster.nodegroups if each.role == "master"]
    for each in (cluster, *masters):
        each.save = lambda: None
    # Upstream's poll does nothing for a cluster that has failed.
    cluster.status = records.CREATE_IN_PROGRESS
    cluster.obj_reset_changes()
    try:
        if snapshot.cluster and not snapshot.cluster.facts.serves:
            return _without_its_poll(driver, cluster, snapshot)
        poll(views.PollView(cluster, [], default_ng_master=masters[0]))
    except Exception as error:
        # It is other people's code, which can raise anything.
        LOG.exception("Cannot poll %s.", snapshot.record)
        return UpstreamPoll(error=type(error).__name__)
    found = cluster.obj_get_changes()
    return UpstreamPoll(
        {name: found[name] for name in _COLUMNS if name in found}
    )


def _without_its_poll(
    driver: object, cluster: upstream.MagnumCluster, snapshot: Snapshot
) -> UpstreamPoll:
    """Take the last step for a cluster whose API is up, and not called ready.

    From Cluster API 1.11, a new master's full disk is enough for that.
    Upstream's poll would wait for ever.
    """
    topology = snapshot.topology
    if not topology.address:
        return UpstreamPoll()
    internals.install_autoscaler(driver, cluster)
    return UpstreamPoll(
        {"api_address": topology.address, "coe_version": topology.version}
    )
