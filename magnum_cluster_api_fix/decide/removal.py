"""Deleting a cluster's cloud resources, each after all that use it."""

from collections.abc import Iterable
from collections.abc import Mapping

from magnum_cluster_api_fix.decide import inventory
from magnum_cluster_api_fix.decide.draft import Draft
from magnum_cluster_api_fix.decide.draft import Slot
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.leftovers import Evidence
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.snapshot import Snapshot

PROOFS = {
    Evidence.RECORD: "The OpenStackCluster records it as its own.",
    Evidence.DESCRIPTION: "Its maker's description names this cluster.",
    Evidence.LABEL: "Its label names this cluster.",
}

_LEVELS = {
    **dict.fromkeys((Api.TRUNKS, Api.FLOATING_IPS, Api.SNAPSHOTS), 0),
    **dict.fromkeys((Api.BALANCERS, Api.VOLUMES), 1),
    Api.PORTS: 2,
    # Level 3 is a router's interfaces.
    Api.ROUTERS: 4,
    Api.SUBNETS: 5,
    **dict.fromkeys((Api.NETWORKS, Api.SECURITY_GROUPS, Api.CREDENTIALS), 6),
}
_NETWORKING = (Api.ROUTERS, Api.SUBNETS, Api.NETWORKS)


def _is_interface(resource: Resource) -> bool:
    return isinstance(resource, cloud.Port) and resource.is_router_interface


def _level(resource: Resource) -> int:
    return 3 if _is_interface(resource) else _LEVELS[resource.api]


def with_attachments(
    snapshot: Snapshot, proofs: Mapping[Resource, str]
) -> dict[Resource, str]:
    """Add the trunks, subports and router interfaces that go with these."""
    ports = [each for each in proofs if isinstance(each, cloud.Port)]
    trunks = inventory.trunks_on(snapshot, ports)
    attached: dict[Resource, str] = {
        **dict.fromkeys(trunks, "Its parent is the provider's port."),
        **dict.fromkeys(
            inventory.subports(snapshot, trunks),
            "It is a subport on the provider's port.",
        ),
        **dict.fromkeys(
            inventory.interfaces(snapshot, proofs),
            "It joins the provider's network to its router.",
        ),
    }
    return attached | dict(proofs)


def plan(
    draft: Draft,
    snapshot: Snapshot,
    proofs: Mapping[Resource, str],
    going: set[str],
    too_young: Mapping[Resource, str] | None = None,
) -> bool:
    """Say whether all of them go. Their IDs are added to ``going``."""
    parts = {each: _parts(each, proofs) for each in proofs}
    with_another = {part for found in parts.values() for part in found}
    holders = inventory.foreign_ports(snapshot, proofs)
    others = [
        *(p for p in holders if any(_holds_networking(p, r) for r in proofs)),
        *(
            subnet
            for subnet in snapshot.cloud.all(cloud.Subnet)
            if subnet not in proofs
            and any(subnet.network_id == each.id for each in proofs)
        ),
    ]
    left: list[Resource] = []
    for resource in sorted(
        proofs.keys() - with_another, key=lambda r: (_level(r), r.id)
    ):
        together = (resource, *parts[resource])
        slot = Slot(
            Stage.RESOURCES,
            Task.DELETE_RESOURCE,
            resource.title,
            _level(resource),
        )
        users = others if _is_networking(resource) else []
        if resource.api is Api.SECURITY_GROUPS:
            users = [p for p in holders if inventory.holds(p, resource)]
        if why := _objection(snapshot, resource, users, proofs):
            draft.refuse(slot, why)
        elif why := next(
            filter(None, map((too_young or {}).get, together)), ""
        ):
            draft.wait(slot, why, Grant(Flag.OLDER_THAN, "0"))
        elif first := next(
            (r for r in left if _must_precede(r, resource)), None
        ):
            draft.wait(slot, f"Its {first.title} must go first.")
        elif draft.take(slot, proofs[resource], _actions(together, proofs)):
            going.update(each.id for each in together)
            continue
        left += together
    return not left


def _parts(whole: Resource, own: Iterable[Resource]) -> list[Resource]:
    """What shares its proof, and so must go in the same step."""
    if isinstance(whole, cloud.Trunk):
        return [each for each in own if each.id in whole.subport_ids]
    if whole.api is Api.NETWORKS:
        subnets = (each for each in own if isinstance(each, cloud.Subnet))
        return [each for each in subnets if each.network_id == whole.id]
    return []


def _actions(
    together: tuple[Resource, ...], own: Iterable[Resource]
) -> list[Action]:
    whole, *parts = together
    marks: list[Action] = [
        actions.MarkSubport(port, parent)
        for parent in (own if parts else ())
        if isinstance(whole, cloud.Trunk) and parent.id == whole.port_id
        for port in parts
        if port.description != parent.description
    ]
    return [*marks, *map(actions.DeleteResource, together)]


def _is_networking(resource: Resource) -> bool:
    return resource.api in _NETWORKING or _is_interface(resource)


def _holds_networking(port: cloud.Port, resource: Resource) -> bool:
    return resource.api in _NETWORKING and inventory.holds(port, resource)


def _objection(
    snapshot: Snapshot,
    resource: Resource,
    users: Iterable[Resource],
    own: Mapping[Resource, str],
) -> str:
    if titles := [each.title for each in users]:
        return (
            f"It is in use by {', '.join(titles)}, which is not the cluster's."
        )
    if isinstance(resource, cloud.Balancer) and (
        resource.busy and not resource.is_going
    ):
        return f"Octavia does not delete one that is in {resource.status}."
    if isinstance(resource, cloud.Volume):
        # Cinder would refuse; a snapshot is the user's data.
        for snap in snapshot.cloud.all(cloud.Volume):
            if snap.source_id == resource.id and snap not in own:
                return f"It has {snap.title}, which is not being deleted."
    return ""


def _must_precede(first: Resource, then: Resource) -> bool:
    if isinstance(first, cloud.Volume):
        return first.source_id == then.id
    if isinstance(first, cloud.FloatingIP) and isinstance(
        then, cloud.Balancer
    ):
        return first.port_id == then.vip_port_id
    if isinstance(first, cloud.Trunk) and then.api is Api.PORTS:
        return then.id in (first.port_id, *first.subport_ids)
    if then.api is Api.SECURITY_GROUPS:
        return first.api is Api.BALANCERS or (
            isinstance(first, cloud.Port) and inventory.holds(first, then)
        )
    return _is_networking(then) and _level(first) < _level(then)
