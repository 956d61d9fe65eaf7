"""Deleting leftovers, once nothing shows that their cluster runs anywhere."""

from collections.abc import Iterator
from collections.abc import Sequence
import dataclasses

from magnum_cluster_api_fix.decide import inventory
from magnum_cluster_api_fix.decide import leftovers
from magnum_cluster_api_fix.decide import remains
from magnum_cluster_api_fix.decide import removal
from magnum_cluster_api_fix.decide.draft import Draft
from magnum_cluster_api_fix.decide.draft import Slot
from magnum_cluster_api_fix.decide.shapes import Hold
from magnum_cluster_api_fix.decide.shapes import Objection
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.leftovers import Evidence
from magnum_cluster_api_fix.model.leftovers import Leftover
from magnum_cluster_api_fix.model.leftovers import Scope
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.rules import text

# Each can show that a cluster still runs, or that a resource is in use.
_GUARDS = (
    *remains.NOVA_READS,
    *inventory.INFRASTRUCTURE,
    *(Api.PORTS, Api.TRUNKS, Api.VOLUMES, Api.SNAPSHOTS),
)


@dataclasses.dataclass(frozen=True)
class _Cluster:
    names: set[str]
    # Those that the scope asks for.
    found: Sequence[Leftover]
    # In every project.
    everything: Sequence[Leftover]

    def __str__(self) -> str:
        return f"cluster {' '.join(sorted(self.names))}"

    @property
    def stack(self) -> str | None:
        stacks = (n for n in self.names if not kinds.UUID.fullmatch(n))
        return min(stacks, default=None)

    @property
    def projects(self) -> set[str]:
        proven = (e for e in self.found if e.evidence is not Evidence.NAME)
        return {each.project_id for each in proven} - {""}


def plan(draft: Draft, snapshot: Snapshot, scope: Scope) -> None:
    pairs = leftovers.links(snapshot, scope)
    everything = leftovers.everything(snapshot, scope)
    found = leftovers.find(snapshot, scope)
    clusters: list[_Cluster] = []
    done: set[str] = set()
    for name in sorted({each.cluster for each in found}):
        if name not in done:
            names = leftovers.names_of(name, pairs)
            done |= names
            clusters.append(
                _Cluster(
                    names,
                    [each for each in found if each.cluster in names],
                    [each for each in everything if each.cluster in names],
                )
            )
    going: set[str] = set()
    # One that is known only by its UUID may hold another's network.
    for cluster in sorted(clusters, key=lambda each: bool(each.stack)):
        draft.owner = min(each.cluster for each in cluster.found)
        objections = _objections(snapshot, scope, cluster, everything)
        if why := next(objections, ""):
            draft.refuse(Slot(Stage.RESOURCES, Task.VERIFY, cluster), why)
        else:
            _plan_cluster(draft, snapshot, cluster, going)


def _objections(
    snapshot: Snapshot, scope: Scope, cluster: _Cluster, others: list[Leftover]
) -> Iterator[str]:
    view, names = snapshot.cloud, cluster.names
    if any({each.uuid, each.stack_id} & names for each in scope.records):
        yield "Magnum still has it. Delete what it no longer needs by hand."
    for api in _GUARDS:
        if not view.knows(api):
            yield f"The cloud's {api.noun}s cannot be read."
    for kind in (kinds.CLUSTER, *kinds.TREE, kinds.SECRET):
        if kind not in snapshot.kinds_read:
            yield f"The management cluster's {kind.plural} cannot be read."
    for obj in snapshot.of_kind(kinds.CLUSTER):
        if {obj.name, obj.labels.get(kinds.UUID_LABEL)} & names:
            yield f"{obj} exists, so it may still run."
    for server in _servers(snapshot, cluster):
        yield f"Its {server.title} exists, so it may run elsewhere."
    for each in cluster.everything:
        if isinstance(each.thing, cloud.Volume) and (
            set(each.thing.server_ids) - view.soft_deleted_ids
        ):
            yield f"Its {each.thing.title} is attached to a server."
    if len(cluster.projects) > 1:
        yield (
            f"Projects {text.names(cluster.projects)} all have things that "
            "name it, and it was in only one. Choose that with --project."
        )
    if cluster.stack is None:
        yield from _may_run_under_another_name(
            snapshot, scope, cluster, others
        )


def _may_run_under_another_name(
    snapshot: Snapshot, scope: Scope, cluster: _Cluster, others: list[Leftover]
) -> Iterator[str]:
    """Servers do not show a UUID, so any in its project may be its own."""
    balancers = [
        each.thing
        for each in cluster.everything
        if isinstance(each.thing, cloud.Balancer) and not each.thing.is_going
    ]
    for balancer in balancers:
        if balancer.parts is None:
            yield f"The members of its {balancer.title} cannot be read."
        for member in balancer.members:
            for port in member.ports:
                if port.device_id:
                    yield (
                        f"Its {balancer.title} has a member for which "
                        f"{port.title} answers, so it may run elsewhere."
                    )
    projects = cluster.projects
    for each in others:
        if (
            isinstance(each.thing, cloud.Server)
            and each.project_id in projects
        ):
            yield f"Its project's {each.thing.title} may be one of its own."
    # Members that nothing answers for show that its nodes have gone.
    if any(balancer.members for balancer in balancers):
        return
    known = {each.stack_id for each in scope.records}
    networks = {balancer.vip_network_id for balancer in balancers}
    for project in sorted(projects):
        for port in snapshot.cloud.where(Api.PORTS, "project_id", project):
            if (
                port.device_owner.startswith("compute:")
                and leftovers.cluster_of(port) not in known - {None}
                and (not scope.cluster or port.network_id in networks)
            ):
                yield (
                    f"Server {port.device_id} of its project may be one of "
                    "its own, so it may run elsewhere."
                )


def _servers(snapshot: Snapshot, cluster: _Cluster) -> list[Resource]:
    """By name, or by what uses its ports, server groups and objects."""
    ids: set[str] = set()
    for thing in (each.thing for each in cluster.everything):
        if isinstance(thing, cloud.Port):
            ids.add(thing.device_id)
        elif isinstance(thing, cloud.ServerGroup):
            ids.update(thing.member_ids)
        elif isinstance(thing, KubeObject):
            ids.add(thing.server_id)
    prefixes = tuple(f"{name}-" for name in cluster.names)
    return [
        server
        for server in snapshot.cloud.of(Api.SERVERS)
        if server.id in ids
        or not server.name
        or server.name.startswith(prefixes)
    ]


def _plan_cluster(
    draft: Draft, whole: Snapshot, cluster: _Cluster, going: set[str]
) -> None:
    things = [each.thing for each in cluster.found]
    objects = tuple(each for each in things if isinstance(each, KubeObject))
    snapshot = dataclasses.replace(
        whole,
        stack=cluster.stack,
        project_id=min(cluster.projects, default=""),
        objects=objects,
    )
    proofs: dict[Resource, str] = {}
    for each in cluster.found:
        thing = each.thing
        if each.evidence is Evidence.NAME:
            title = thing.title if isinstance(thing, Resource) else str(thing)
            draft.keep(title, title, removal.ONLY_A_NAME)
        elif isinstance(thing, Resource):
            proofs[thing] = removal.PROOFS[each.evidence]
    proofs = removal.with_attachments(snapshot, proofs, subports=False)
    young = {each: _too_young(draft, snapshot, each) for each in proofs}
    # Keystone gives a credential no time, so it follows the others.
    first = next(filter(None, young.values()), "")
    young |= {each: first for each in proofs if each.api is Api.CREDENTIALS}
    more = {
        each: Objection(Hold.WAIT, why, lacks=(Grant(Flag.OLDER_THAN, "0"),))
        for each, why in young.items()
        if why
    } | {each: why for each in proofs if (why := _lacks_flag(draft, each))}
    owner = inventory.owner(snapshot, (), proofs)
    is_clear = removal.plan(draft, snapshot, owner, proofs, going, more)
    needed = {
        o.credential_secret: o for o in whole.objects if o not in objects
    }
    for each in cluster.found:
        obj = each.thing
        if not (
            isinstance(obj, KubeObject) and each.evidence is Evidence.LABEL
        ):
            continue
        if obj.kind == kinds.SECRET and (user := needed.get(obj.name)):
            draft.keep(obj.uid, str(obj), f"It is in use: {user} names it.")
        else:
            _plan_object(draft, snapshot, obj, is_clear=is_clear)


def _lacks_flag(draft: Draft, resource: Resource) -> Objection | None:
    if isinstance(resource, cloud.Volume) and resource.claim_cluster:
        flag, why = Flag.DELETE_VOLUMES, "It holds users' data."
    elif resource.api is Api.CREDENTIALS:
        flag = Flag.DELETE_CREDENTIALS
        why = (
            "Its cluster may live in another region or another Magnum. If it "
            "does not, name that cluster."
        )
    else:
        return None
    return (
        None if draft.permissions.allows(flag) else removal.lacking(flag, why)
    )


def _too_young(
    draft: Draft, snapshot: Snapshot, thing: Resource | KubeObject
) -> str:
    least = draft.permissions.older_than
    if not least:
        return ""
    if thing.created_at is None:
        is_timeless = isinstance(thing, cloud.Credential)
        return "" if is_timeless else "Its age is unknown; add --older-than 0."
    age = snapshot.now - thing.created_at
    if age >= least:
        return ""
    return (
        f"It is {text.duration(age)} old, less than --older-than "
        f"{text.duration(least)}."
    )


def _plan_object(
    draft: Draft, snapshot: Snapshot, obj: KubeObject, *, is_clear: bool
) -> None:
    slot = Slot(Stage.CLEAN_UP, Task.DELETE, obj)
    if obj.kind in kinds.TREE:
        draft.refuse(slot, "It has a controller; use `repair --object`.")
    elif not is_clear or snapshot.of_kind(*kinds.TREE):
        # Its label may be all that ties the cluster's UUID to its stack_id.
        draft.wait(slot, "The cluster's other leftovers must go first.")
    elif why := _too_young(draft, snapshot, obj):
        draft.wait(slot, why, Grant(Flag.OLDER_THAN, "0"))
    else:
        proof = removal.PROOFS[Evidence.LABEL]
        draft.take(slot, proof, [actions.DeleteObject(obj)])
