"""Which things in the whole cloud are left over, and of which cluster."""

from collections.abc import Iterable
import re

from magnum_cluster_api_fix.command.leftovers import lost
from magnum_cluster_api_fix.decide.whose import ownership
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.cloud import Evidence
from magnum_cluster_api_fix.model.cloud import Port
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.cloud import ServerGroup
from magnum_cluster_api_fix.model.leftovers import Claim
from magnum_cluster_api_fix.model.leftovers import Entry
from magnum_cluster_api_fix.model.leftovers import Scope
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.snapshot import Snapshot


def claims(snapshot: Snapshot) -> list[Claim]:
    """Return a claim for each thing of any cluster, living or not."""
    things: list[Resource | KubeObject] = [*snapshot.objects]
    things += snapshot.cloud.all(Resource)
    found = (ownership.owner_of(snapshot, thing) for thing in things)
    return list(filter(None, found))


def everything(snapshot: Snapshot) -> list[Claim]:
    """Return what dead clusters have left, and living ones have lost."""
    scope = snapshot.scope or Scope()
    is_read = snapshot.cloud.knows(Api.SERVERS) and (
        snapshot.kinds_read >= set(kinds.MACHINE_KINDS)
    )
    foreign, found = _of_other_drivers(scope), []
    for claim in claims(snapshot):
        thing, record = claim.thing, scope.living.get(claim.cluster)
        if (claim.cluster, claim.project_id) in foreign or (
            isinstance(thing, Resource) and thing.id in scope.new_server_ids
        ):
            continue
        if record is None or (
            record.uuid in scope.ours
            and (
                lost.is_lost(snapshot, record, claim)
                or (
                    is_read
                    and claim.project_id == record.project_id
                    and ownership.is_of_dead_machine(
                        snapshot, thing, claim.evidence
                    )
                )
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


def _of_other_drivers(scope: Scope) -> set[tuple[str, str]]:
    """Return each false ``stack_id`` in other drivers' cluster names.

    Each comes with its project.

    They name servers after the cluster, which may be called ``kube-stage``.
    """
    return {
        (
            ownership.stack_in(re.sub("[^a-z0-9]+", "-", name.lower())),
            record.project_id,
        )
        for record in scope.records
        if record.uuid not in scope.ours
        for name in (record.name, record.stack_id or "")
    }


def find(snapshot: Snapshot) -> list[Claim]:
    """Return the leftovers that the snapshot's scope asks for."""
    scope = snapshot.scope or Scope()
    names = names_of(snapshot, scope.cluster)
    found = [
        each
        for each in snapshot.derived(everything)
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
    clusters = {name for each in clusters for name in names_of(snapshot, each)}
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
    for each in view.seen(Api.BALANCERS):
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


def names_of(snapshot: Snapshot, name: str) -> set[str]:
    """Return a cluster's UUID and ``stack_id``, as far as they are known."""
    return {name, *snapshot.derived(_linked).get(name, ())}


def _linked(snapshot: Snapshot) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for pair in links(snapshot, snapshot.scope or Scope()):
        for name in pair:
            found.setdefault(name, set()).update(pair)
    return found


def server_ids(things: Iterable[object]) -> set[str]:
    """Return the IDs that these ports, server groups and objects point to."""
    ids: set[str] = set()
    for thing in things:
        if isinstance(thing, Port):
            ids.add(thing.device_id)
        elif isinstance(thing, ServerGroup):
            ids.update(thing.member_ids)
        elif isinstance(thing, KubeObject):
            ids.add(thing.server_id)
    return ids
