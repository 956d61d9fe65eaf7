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
    done: set[str] = set()
    for name in sorted({each.cluster for each in found}):
        if name in done:
            continue
        names = leftovers.names_of(name, pairs)
        done |= names
        cluster = _Cluster(
            names,
            [each for each in found if each.cluster in names],
            [each for each in everything if each.cluster in names],
        )
        draft.owner = name
        objections = _objections(snapshot, scope, cluster, everything)
        if why := next(objections, ""):
            draft.refuse(Slot(Stage.RESOURCES, Task.VERIFY, cluster), why)
        else:
            _plan_cluster(draft, snapshot, scope, cluster)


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
        if isinstance(each.thing, cloud.Volume) and each.thing.attached:
            yield f"Its {each.thing.title} is attached to a server."
    if len(cluster.projects) > 1:
        yield (
            f"Projects {text.names(cluster.projects)} all have things that "
            "name it, and it was in only one. Choose that with --project."
        )
    # Servers show only a stack_id, and nothing says which is this one's.
    for each in () if cluster.stack else others:
        if (
            isinstance(each.thing, cloud.Server)
            and each.project_id in cluster.projects
        ):
            yield f"Its project's {each.thing.title} may be one of its own."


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
    draft: Draft, whole: Snapshot, scope: Scope, cluster: _Cluster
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
        if why := _why_it_stays(draft, snapshot, scope, cluster, each):
            title = thing.title if isinstance(thing, Resource) else str(thing)
            draft.wait(
                Slot(Stage.FINISH, Task.KEEP, title), why, stays=(title,)
            )
        elif isinstance(thing, Resource):
            proofs[thing] = removal.PROOFS[each.evidence]
    proofs = removal.with_attachments(snapshot, proofs)
    young = {each: _too_young(draft, snapshot, each) for each in proofs}
    # Keystone gives a credential no time, so it follows the others.
    first = next(filter(None, young.values()), "")
    young |= {each: first for each in proofs if each.api is Api.CREDENTIALS}
    is_clear = removal.plan(draft, snapshot, proofs, set(), young)
    for each in cluster.found:
        if (
            isinstance(each.thing, KubeObject)
            and each.evidence is Evidence.LABEL
        ):
            _plan_object(draft, snapshot, each.thing, is_clear=is_clear)


def _why_it_stays(
    draft: Draft,
    snapshot: Snapshot,
    scope: Scope,
    cluster: _Cluster,
    leftover: Leftover,
) -> str:
    thing, uuid = leftover.thing, leftover.cluster
    if leftover.evidence is Evidence.NAME:
        return "Only its name ties it to this cluster."
    if isinstance(thing, cloud.Volume) and thing.claim_cluster:
        if not draft.permissions.allows(Flag.DELETE_VOLUMES):
            return "It holds users' data. To delete it, add --delete-volumes."
    elif isinstance(thing, cloud.Credential):
        # With its own cluster named, the operator knows where that was.
        is_alone = len(cluster.everything) == 1 and not (
            scope.cluster
            or any(s.owner in cluster.names for s in draft.history.taken)
        )
        if is_alone and scope.has_other_regions:
            return "Its cluster may be in another region. Name that cluster."
    elif isinstance(thing, cloud.Balancer):
        if thing in inventory.workload_balancers(snapshot, uuid)[1]:
            return "Another cluster shares it."
    elif isinstance(thing, cloud.FloatingIP):
        return _why_address_stays(snapshot, thing, uuid)
    return ""


def _why_address_stays(
    snapshot: Snapshot, address: cloud.FloatingIP, uuid: str
) -> str:
    in_use = "It has been put to another use."
    if not address.workload_cluster:
        return in_use if inventory.is_spared(snapshot, address) else ""
    if not inventory.is_services_address(address, uuid):
        return "An Ingress's address cannot be told from the user's own."
    own = inventory.workload_balancers(snapshot, uuid)[0]
    ports = {"", *(balancer.vip_port_id for balancer in own)}
    return "" if address.port_id in ports else in_use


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
