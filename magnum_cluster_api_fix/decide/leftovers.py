"""Which things in the whole cloud are left over, and of which cluster."""

from collections.abc import Iterable

from magnum_cluster_api_fix.decide import ownership
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.cloud import Evidence
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.leftovers import Claim
from magnum_cluster_api_fix.model.leftovers import Entry
from magnum_cluster_api_fix.model.leftovers import Scope
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.snapshot import Snapshot


def claims(snapshot: Snapshot) -> list[Claim]:
    """Return all that belongs to any cluster, living or not."""
    things: list[Resource | KubeObject] = [*snapshot.objects]
    things += snapshot.cloud.all(Resource)
    found = (ownership.owner_of(snapshot, thing) for thing in things)
    return list(filter(None, found))


def everything(snapshot: Snapshot, scope: Scope) -> list[Claim]:
    """Return all of the dead clusters, and what ours have lost track of."""
    is_read = snapshot.cloud.knows(Api.SERVERS) and (
        snapshot.kinds_read >= set(kinds.MACHINE_KINDS)
    )
    found = []
    for claim in snapshot.derived(claims):
        record = scope.living.get(claim.cluster)
        if record is None or (
            is_read
            and record.uuid in scope.ours
            and claim.project_id == record.project_id
            and ownership.is_of_dead_machine(
                snapshot, claim.thing, claim.evidence
            )
        ):
            found.append(claim)
    for record in scope.records:
        groups = {group.name for group in record.groups}
        found += (
            Claim(record.stack or "", Entry(name), Evidence.LABEL)
            for name in scope.entries.get(record.stack or "", ())
            if name not in groups and record.uuid in scope.ours
        )
    return found


def find(snapshot: Snapshot, scope: Scope) -> list[Claim]:
    """Return those that the scope asks for."""
    pairs = links(snapshot, scope)
    names = names_of(scope.cluster, pairs)
    found = [
        each
        for each in everything(snapshot, scope)
        if not scope.cluster or each.cluster in names
    ]
    if not scope.project_id:
        return found
    # An object has no project, and follows its cluster.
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


def links(snapshot: Snapshot, scope: Scope) -> frozenset[tuple[str, str]]:
    """Return the pairs of a UUID and its ``stack_id`` that anything shows."""
    pairs = {(each.uuid, each.stack_id) for each in scope.records}
    for obj in snapshot.objects:
        stack = obj.labels.get(kinds.CLUSTER_LABEL) or ownership.stack_in(
            obj.name
        )
        if obj.kind == kinds.CLUSTER:
            stack = obj.name
        pairs.add((obj.labels.get(kinds.UUID_LABEL, ""), stack))
    # Another cluster can run on the same network, but not on the same nodes.
    view = snapshot.cloud
    for each in view.of(Api.BALANCERS):
        nodes = {ownership.stack_in(member.name) for member in each.members}
        for subnet in view.matching(
            Api.SUBNETS, "network_id", each.vip_network_id
        ):
            claim = ownership.owner_of(snapshot, subnet)
            if (
                claim
                and nodes == {claim.cluster}
                and claim.project_id == each.project_id
            ):
                pairs.add((each.workload_cluster or "", claim.cluster))
    return scope.links | {
        (a, b) for a, b in pairs if b and kinds.UUID.fullmatch(a)
    }


def names_of(name: str, pairs: Iterable[tuple[str, str]]) -> set[str]:
    return {name, *(each for pair in pairs if name in pair for each in pair)}
