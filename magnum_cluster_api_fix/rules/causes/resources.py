"""Cloud resources that no controller is going to remove."""

from collections.abc import Iterator

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Deletion
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text


def servers_remain(deletion: Deletion) -> Iterator[Blocker]:
    if deletion.strays and not deletion.live:
        yield Blocker(
            catalog.SERVERS_REMAIN,
            f"Nova still has {text.count(len(deletion.strays), 'server')} "
            f"that Cluster API does not manage: "
            f"{text.names(deletion.strays)}.",
            servers=deletion.strays,
        )


def balancer_stuck(deletion: Deletion) -> Iterator[Blocker]:
    # Until the servers have gone they are left alone on purpose.
    if deletion.strays:
        return
    stuck = [
        f"{balancer.id} ({balancer.status})"
        for balancer in deletion.balancers
        if deletion.stalled
        or balancer.status in ("ERROR", "PENDING_CREATE", "PENDING_UPDATE")
    ]
    if stuck:
        yield Blocker(
            catalog.BALANCER_STUCK,
            f"Octavia has not deleted load balancer {text.names(stuck)}.",
        )


def port_in_use(deletion: Deletion) -> Iterator[Blocker]:
    view = deletion.snapshot.cloud
    waiting = deletion.terminating(kinds.OS_CLUSTER)
    if not (waiting and view) or deletion.of_kind(*kinds.MACHINE_KINDS):
        return
    swept = {balancer.vip_port_id for balancer in deletion.balancers}
    if ports := {port.id for port in view.blocking_ports} - swept:
        yield Blocker(
            catalog.PORT_IN_USE,
            f"Port {text.names(ports)} holds the cluster's network or one of "
            "its security groups.",
            tuple(waiting),
        )
