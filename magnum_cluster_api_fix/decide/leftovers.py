"""Which things in the whole cloud are left over, and of which cluster."""

from collections.abc import Iterable
from collections.abc import Iterator
import dataclasses
import re

from magnum_cluster_api_fix.decide import inventory
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.leftovers import Entry
from magnum_cluster_api_fix.model.leftovers import Evidence
from magnum_cluster_api_fix.model.leftovers import Leftover
from magnum_cluster_api_fix.model.leftovers import Scope
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.snapshot import Snapshot

_STACK = re.compile(rf"{kinds.STACK_ID.pattern}(?=-|$)")
_GENERATED = re.compile(r".+-[a-z0-9]{5}")
_PROVIDERS_NAME = re.compile(
    r"k8s-clusterapi-cluster-(.+)|k8s-cluster-(.+)-secgroup-[a-z]+"
)


def find(snapshot: Snapshot, scope: Scope) -> list[Leftover]:
    """Those that the scope asks for."""
    names = names_of(scope.cluster, links(snapshot, scope))
    found = [
        each
        for each in everything(snapshot, scope)
        if not scope.cluster or each.cluster in names
    ]
    if not scope.project_id:
        return found
    # An object has no project, and follows its cluster.
    pairs = links(snapshot, scope)
    clusters = {e.cluster for e in found if e.project_id == scope.project_id}
    clusters |= {
        r.stack
        for r in scope.records
        if r.project_id == scope.project_id and r.stack
    }
    clusters = {name for each in clusters for name in names_of(each, pairs)}
    return [
        each
        for each in found
        if each.project_id == scope.project_id
        or (not each.project_id and each.cluster in clusters)
    ]


def everything(snapshot: Snapshot, scope: Scope) -> list[Leftover]:
    by_cluster: dict[str, list[Resource | KubeObject]] = {}
    for thing in things(snapshot):
        if name := cluster_of(thing):
            by_cluster.setdefault(name, []).append(thing)
    for name, recorded in _only_recorded(snapshot):
        by_cluster.setdefault(name, []).append(recorded)
    living = {n: r for r in scope.records for n in (r.uuid, r.stack_id)}
    found: list[Leftover] = []
    for name, own in by_cluster.items():
        part = _part_of(snapshot, name, own)
        record = living.get(name)
        if record is None:
            found += filter(None, (_judged(part, name, each) for each in own))
        elif record.uuid in scope.ours and name == record.stack:
            part = dataclasses.replace(part, project_id=record.project_id)
            volumes = inventory.dead_volumes(part)
            unattached = (each for each in volumes if not each.server_ids)
            dead = (*inventory.dead_ports(part), *unattached)
            found += (
                Leftover(name, each, Evidence.DESCRIPTION) for each in dead
            )
    for record in scope.records:
        groups = {group.name for group in record.groups}
        found += (
            Leftover(record.stack or "", Entry(name), Evidence.LABEL)
            for name in scope.entries.get(record.stack or "", ())
            if name not in groups and record.uuid in scope.ours
        )
    return found


def things(snapshot: Snapshot) -> list[Resource | KubeObject]:
    return [*snapshot.objects, *snapshot.cloud.all(Resource)]


def _part_of(
    snapshot: Snapshot, name: str, own: Iterable[Resource | KubeObject]
) -> Snapshot:
    """As if one cluster had been observed, and had only these."""
    found: dict[Api, list[Resource]] = {
        api: [] for api in snapshot.cloud.found
    }
    objects = []
    for thing in own:
        if isinstance(thing, KubeObject):
            objects.append(thing)
        else:
            found[thing.api].append(thing)
    view = dataclasses.replace(
        snapshot.cloud, found={api: tuple(of) for api, of in found.items()}
    )
    return dataclasses.replace(
        snapshot, stack=name, objects=tuple(objects), cloud=view
    )


def _only_recorded(snapshot: Snapshot) -> Iterator[tuple[str, Resource]]:
    """What says nothing itself: an object records it, or it is a trunk."""
    owners = {
        made: obj.labels.get(kinds.CLUSTER_LABEL)
        for obj in snapshot.of_kind(kinds.OS_CLUSTER)
        for made in obj.infrastructure.made_ids
    }
    ports = {port.id: port for port in snapshot.cloud.of(Api.PORTS)}
    for resource in snapshot.cloud.all(Resource):
        name = owners.get(resource.id)
        if isinstance(resource, cloud.Trunk) and resource.port_id in ports:
            name = cluster_of(ports[resource.port_id])
        if name and not cluster_of(resource):
            yield name, resource


def cluster_of(thing: Resource | KubeObject) -> str | None:
    """The UUID or ``stack_id`` that it mentions, with or without proof."""
    if isinstance(thing, KubeObject):
        # Cluster API's objects go by the stack_id, as their resources do.
        labels = (kinds.UUID_LABEL, kinds.CLUSTER_LABEL)
        if thing.kind in kinds.TREE:
            labels = labels[::-1]
        if labelled := next(filter(None, map(thing.labels.get, labels)), None):
            return labelled
        # A Helm release's Secret names the release in a label.
        name = (
            thing.labels.get("name", "")
            if "owner" in thing.labels
            else thing.name
        )
        return _uuid(name) or _stack(name)
    if thing.api is Api.CREDENTIALS:
        return _uuid(thing.name)
    if thing.api is Api.SERVER_GROUPS:
        return _stack(thing.name)
    if thing.api is Api.SERVERS:
        return _stack_of_machine(thing.name)
    if isinstance(thing, cloud.Volume):
        if claim := thing.claim_cluster:
            return _uuid(claim) or _stack(claim)
        is_root = thing.name.endswith("-root")
        return _stack_of_machine(
            thing.machine
            or (thing.name.removesuffix("-root") if is_root else "")
        )
    named = _PROVIDERS_NAME.fullmatch(thing.name)
    name = thing.provider_cluster or (named and (named[1] or named[2])) or ""
    stack = name.removeprefix(f"{kinds.NAMESPACE}-")
    if stack != name or kinds.STACK_ID.fullmatch(name):
        return stack
    return _uuid(thing.workload_cluster or "")


def _uuid(text: str) -> str | None:
    return text if kinds.UUID.fullmatch(text) else None


def _stack(name: str) -> str | None:
    match = _STACK.match(name)
    return match[0] if match else None


def _stack_of_machine(name: str) -> str | None:
    stack = _stack(name)
    rest = name.removeprefix(stack or "")
    is_generated = _GENERATED.fullmatch(rest) or rest.startswith("-bastion")
    is_generated = is_generated or rest.endswith("-bastion")
    return stack if is_generated else None


def _judged(
    part: Snapshot, name: str, thing: Resource | KubeObject
) -> Leftover | None:
    """None for what the user supplied, or only looks like the provider's."""
    evidence: Evidence | None
    if isinstance(thing, KubeObject):
        labels = map(thing.labels.get, (kinds.UUID_LABEL, kinds.CLUSTER_LABEL))
        evidence = Evidence.LABEL if name in labels else Evidence.NAME
    elif thing.api in (Api.SERVERS, Api.SERVER_GROUPS):
        evidence = Evidence.NAME
    elif isinstance(thing, cloud.Volume):
        evidence = Evidence.DESCRIPTION if thing.machine else Evidence.NAME
        evidence = Evidence.LABEL if thing.claim_cluster else evidence
    elif thing.api is Api.CREDENTIALS:
        is_described = thing.description.startswith("Magnum cluster")
        evidence = Evidence.DESCRIPTION if is_described else Evidence.NAME
    elif thing.workload_cluster == name:
        evidence = Evidence.DESCRIPTION
    elif isinstance(thing, cloud.Trunk) and not thing.provider_cluster:
        parents = (
            p for p in inventory.provider_ports(part) if p.id == thing.port_id
        )
        evidence = Evidence.DESCRIPTION if any(parents) else None
    else:
        evidence = inventory.evidence(part, thing)
    return Leftover(name, thing, evidence) if evidence else None


def links(snapshot: Snapshot, scope: Scope) -> frozenset[tuple[str, str]]:
    """The pairs of a UUID and its ``stack_id`` that anything shows."""
    pairs = {(each.uuid, each.stack_id) for each in scope.records}
    for obj in snapshot.objects:
        stack = obj.labels.get(kinds.CLUSTER_LABEL) or _stack(obj.name)
        if obj.kind == kinds.CLUSTER:
            stack = obj.name
        pairs.add((obj.labels.get(kinds.UUID_LABEL, ""), stack))
    # Another cluster can run on the same network, but not on the same nodes.
    networks = {
        (subnet.network_id, subnet.project_id): cluster_of(subnet)
        for subnet in snapshot.cloud.all(cloud.Subnet)
    }
    for each in snapshot.cloud.all(cloud.Balancer):
        stack = networks.get((each.vip_network_id, each.project_id))
        if {_stack(member.name) for member in each.members} == {stack}:
            pairs.add((each.workload_cluster or "", stack))
    return scope.links | {(a, b) for a, b in pairs if a and b and _uuid(a)}


def names_of(name: str, pairs: Iterable[tuple[str, str]]) -> set[str]:
    return {name, *(each for pair in pairs if name in pair for each in pair)}
