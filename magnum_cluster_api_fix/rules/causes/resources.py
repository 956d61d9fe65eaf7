"""Cloud resources that stay, or that keep others from going."""

from collections.abc import Iterator
from collections.abc import Sequence
import dataclasses

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.cloud import Port
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.model.work import STARTED
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import complaints
from magnum_cluster_api_fix.rules import text

_BALANCER_IN_USE = dataclasses.replace(
    catalog.PORT_IN_USE,
    next_step="Move what still needs it, then delete it with "
    "`openstack loadbalancer delete --cascade ID`.",
)


def servers_remain(deletion: Deletion) -> Iterator[Blocker]:
    servers = deletion.strays
    if deletion.state not in STARTED or deletion.runs_elsewhere or not servers:
        return
    yield Blocker(
        catalog.SERVERS_REMAIN,
        f"Nova still has {text.count(len(servers), 'server')} that Cluster "
        f"API does not manage: {text.names(servers)}.",
        servers=servers,
        # A name proves nothing: it may be the tenant's own.
        command=("openstack", "server", "show", servers[0].id),
    )


def _complaining(
    deletion: Deletion, cause: Cause
) -> list[tuple[KubeObject, complaints.Complaint]]:
    waiting = sorted(deletion.terminating(*kinds.PROVIDER_KINDS), key=str)
    said = ((obj, complaints.about_deleting(deletion, obj)) for obj in waiting)
    return [(obj, c) for obj, c in said if c and c.cause is cause]


def balancers_in(
    stuck: Sequence[Resource], objects: Sequence[KubeObject], detail: str = ""
) -> Blocker:
    states = text.names(f"{each.id} ({each.status})" for each in stuck)
    return Blocker(
        catalog.BALANCER_STUCK,
        f"Octavia has not finished with load balancer {states}.",
        tuple(objects),
        detail=detail,
        command=("openstack", "loadbalancer", "show", stuck[0].id),
    )


def balancer_stuck(deletion: Deletion) -> Iterator[Blocker]:
    # Until the servers have gone, the Services' are left alone on purpose.
    stuck: list[Resource] = [
        balancer
        for balancer in deletion.balancers
        if not deletion.strays
        and (
            deletion.stalled
            or balancer.status in ("ERROR", "PENDING_CREATE", "PENDING_UPDATE")
        )
    ]
    said = _complaining(deletion, catalog.BALANCER_STUCK)
    # A control plane's machine first leaves the API's load balancer.
    waiting = [obj for obj, _ in said] or [
        obj
        for obj in deletion.terminating(kinds.OS_CLUSTER, kinds.OS_MACHINE)
        if obj.kind == kinds.OS_CLUSTER
        or kinds.CONTROL_PLANE_LABEL in obj.labels
    ]
    if said or (waiting and deletion.quiet):
        stuck += (
            each
            for each in deletion.infrastructure
            if each.api is Api.BALANCERS and each.status != "ACTIVE"
        )
    detail = said[0][1].message if said else ""
    if stuck:
        yield balancers_in(stuck, waiting, detail)
    elif said:
        yield Blocker(
            catalog.BALANCER_STUCK,
            "The load balancer of the cluster's API is busy or in error"
            + said[0][1].ending,
            tuple(waiting),
            detail=detail,
        )


def _holder(port: Port) -> str:
    if port.is_router_interface:
        return (
            f"{port.id} (router {port.device_id} on network {port.network_id})"
        )
    return port.id


def port_in_use(deletion: Deletion) -> Iterator[Blocker]:
    waiting = tuple(deletion.terminating(kinds.OS_CLUSTER))
    if not waiting or deletion.of_kind(*kinds.MACHINE_KINDS):
        return
    said = _complaining(deletion, catalog.PORT_IN_USE)
    kept = {b.vip_port_id: (b, why) for b, why in deletion.kept_balancers}
    for balancer, why in (
        kept[p.id] for p in deletion.foreign_ports if p.id in kept
    ):
        command = ("openstack", "loadbalancer", "show", balancer.id)
        yield Blocker(
            _BALANCER_IN_USE,
            f"Load balancer {balancer.id} holds the cluster's network. Magnum "
            "does not delete it, because it has been changed or has other "
            "users.",
            waiting,
            detail=why,
            command=command,
        )
    ports = [port for port in deletion.foreign_ports if port.id not in kept]
    if kept:
        ports = [p for p in ports if not p.name.startswith("octavia-lb-")]
    if ports:
        yield Blocker(
            catalog.PORT_IN_USE,
            f"Port {text.names(map(_holder, ports))} holds the cluster's "
            "network, router or one of its security groups.",
            waiting,
            command=("openstack", "port", "show", ports[0].id),
        )
    if deletion.dead_ports:
        yield Blocker(
            catalog.PORT_IN_USE,
            f"Port {text.names(deletion.dead_ports)} of a machine that has "
            "gone holds the cluster's network or a security group. The "
            "operator's `repair` deletes it.",
            waiting,
        )
    named = deletion.foreign_ports or deletion.dead_ports or deletion.balancers
    if said and not named:
        yield Blocker(
            catalog.PORT_IN_USE,
            "A port holds the cluster's network, router or one of its "
            f"security groups{said[0][1].ending}",
            waiting,
            detail=said[0][1].message,
        )
