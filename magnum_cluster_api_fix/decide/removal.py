"""Which of a cluster's cloud resources may be deleted, and in which order."""

from collections.abc import Iterable
from collections.abc import Mapping
import dataclasses

from magnum_cluster_api_fix.decide import inventory
from magnum_cluster_api_fix.decide import shapes
from magnum_cluster_api_fix.decide.draft import Draft
from magnum_cluster_api_fix.decide.draft import Slot
from magnum_cluster_api_fix.decide.shapes import Hold
from magnum_cluster_api_fix.decide.shapes import Objection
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
ONLY_A_NAME = "Only its name ties it to this cluster."
_NETWORKING = (Api.ROUTERS, Api.SUBNETS, Api.NETWORKS)
_REASONS_SHOWN = 5


@dataclasses.dataclass(frozen=True)
class Sorted:
    """Some of a cluster's resources, sorted into what goes and what stays."""

    # In the order of deleting.
    cleared: Mapping[Resource, actions.DeleteResource]
    held: Mapping[Resource, Objection]

    @property
    def stays(self) -> tuple[str, ...]:
        return tuple(f"{r.title}: {o.why}" for r, o in self.held.items())


def sort_out(
    snapshot: Snapshot,
    owner: cloud.Owner,
    candidates: Iterable[Resource],
    going: Iterable[str] = (),
    more: Mapping[Resource, Objection] | None = None,
) -> Sorted:
    """Clear those against which nothing speaks once the others have gone.

    ``going``: the IDs of what is deleted anyway. ``more``: the caller's own
    objections.
    """
    own = {r.id: r for r in sorted(candidates, key=_order)}
    going = going if isinstance(going, set) else set(going)
    found = {
        r: shapes.objections(r, snapshot.cloud, owner) for r in own.values()
    }
    standing: dict[Resource, list[Objection]] = {r: [] for r in found}
    dependents: dict[str, list[tuple[Resource, Objection]]] = {}
    for resource, objections in found.items():
        for each in (*objections, *filter(None, [(more or {}).get(resource)])):
            if each.unless_gone in own:
                pair = resource, each
                dependents.setdefault(each.unless_gone, []).append(pair)
            elif each.unless_gone not in going:
                standing[resource].append(each)
    held = {r: _combined(of) for r, of in standing.items() if of}
    due = list(held)
    while due:
        cause = due.pop()
        for resource, objection in dependents.get(cause.id, ()):
            passed_on = _passed_on(cause, held[cause], resource, objection)
            if resource not in held or held[resource].hold < passed_on.hold:
                held[resource] = passed_on
                due.append(resource)

    def users(resource: Resource) -> frozenset[str]:
        return frozenset(each.unless_gone for each in found[resource])

    def clearance(resource: Resource) -> cloud.Clearance:
        later = (
            (other, users(other))
            for other in filter(None, map(own.get, sorted(users(resource))))
            if other.api is not resource.api
            and shapes.level(other) >= shapes.level(resource)
        )
        return cloud.Clearance(owner, users(resource), tuple(later))

    return Sorted(
        {
            r: actions.DeleteResource(r, clearance(r))
            for r in found
            if r not in held
        },
        {r: held[r] for r in found if r in held},
    )


def _order(resource: Resource) -> tuple[int, str]:
    return shapes.level(resource), resource.id


def _combined(objections: list[Objection]) -> Objection:
    hold = max(each.hold for each in objections)
    worst = [each for each in objections if each.hold is hold]
    reasons = list(dict.fromkeys(each.why for each in worst))
    why = " ".join(reasons[:_REASONS_SHOWN])
    if rest := len(reasons[_REASONS_SHOWN:]):
        why += f" There are {rest} more reasons."
    # A flag is offered only if it would be enough.
    return Objection(hold, why, lacks=worst[0].lacks * (len(objections) == 1))


def _passed_on(
    cause: Resource, why: Objection, resource: Resource, objection: Objection
) -> Objection:
    """Return the objection to a resource whose user, ``cause``, stays."""
    if why.hold is not Hold.KEEP:
        return Objection(Hold.WAIT, f"It cannot go without {cause.title}.")
    if _is_networking(cause) and _is_networking(resource):
        return Objection(Hold.KEEP, f"It belongs with {cause.title}.")
    return objection


def _is_networking(resource: Resource) -> bool:
    return resource.api in _NETWORKING or shapes.is_interface(resource)


def with_attachments(
    snapshot: Snapshot, proofs: Mapping[Resource, str], *, subports: bool
) -> dict[Resource, str]:
    """Add the trunks and router interfaces of these, and maybe subports."""
    ports = [each for each in proofs if isinstance(each, cloud.Port)]
    trunks = inventory.trunks_on(snapshot, ports)
    attached: dict[Resource, str] = {
        **dict.fromkeys(trunks, "Its parent is the provider's port."),
        **dict.fromkeys(
            inventory.subports(snapshot, trunks) if subports else (),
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
    owner: cloud.Owner,
    proofs: Mapping[Resource, str],
    going: set[str],
    more: Mapping[Resource, Objection] | None = None,
) -> bool:
    """Plan their deletion, and add the IDs of those that go to ``going``.

    Says whether each of them either goes, or stays for good.
    """
    own = {r: _objection_of_the_plan(draft, r) for r in proofs}
    more = dict(more or {}) | {r: why for r, why in own.items() if why}
    result = sort_out(snapshot, owner, proofs, going, more)
    for resource, objection in result.held.items():
        leave(draft, resource, objection)
    by_id = {each.id: each for each in result.cleared}
    parts = {each: _parts(snapshot, each, by_id) for each in result.cleared}
    with_another = {part for found in parts.values() for part in found}
    is_clear = all(o.hold is Hold.KEEP for o in result.held.values())
    for whole in result.cleared:
        if whole in with_another:
            continue
        todo = _actions(result, whole, parts[whole], by_id)
        proof = f"{proofs[whole]} It is unchanged, and nothing else uses it."
        left = inventory.subports(
            snapshot, [whole] if isinstance(whole, cloud.Trunk) else []
        )
        stays = tuple(port.title for port in left if port.id not in by_id)
        if draft.take(_slot(whole), proof, todo, stays=stays):
            going.update(each.id for each in (whole, *parts[whole]))
        else:
            is_clear = False
    return is_clear


def _slot(resource: Resource) -> Slot:
    level = shapes.level(resource)
    return Slot(Stage.RESOURCES, Task.DELETE_RESOURCE, resource.title, level)


def _objection_of_the_plan(
    draft: Draft, resource: Resource
) -> Objection | None:
    if isinstance(resource, cloud.FloatingIP) and not (
        resource.port_id or draft.permissions.allows(Flag.DELETE_ADDRESSES)
    ):
        return lacking(
            Flag.DELETE_ADDRESSES,
            "It is detached, so its owner may have kept it on purpose.",
        )
    if draft.was_tried(_slot(resource)):
        return Objection(Hold.WAIT, "It is still there after its step.")
    return None


def lacking(flag: Flag, why: str) -> Objection:
    why += f" To delete it, add {flag.value}."
    return Objection(Hold.KEEP, why, lacks=(Grant(flag),))


def leave(draft: Draft, resource: Resource, objection: Objection) -> None:
    """Say in the plan why a resource is not deleted."""
    if objection.hold is Hold.KEEP:
        draft.keep(resource.id, resource.title, objection.why, objection.lacks)
    elif objection.hold is Hold.REFUSE:
        draft.refuse(_slot(resource), objection.why)
    elif not draft.was_tried(_slot(resource)):
        draft.wait(_slot(resource), objection.why, *objection.lacks)


def _parts(
    snapshot: Snapshot, whole: Resource, cleared: Mapping[str, Resource]
) -> list[Resource]:
    """Return what shares its proof, and so must go in the same step."""
    ids: Iterable[str] = ()
    if isinstance(whole, cloud.Trunk):
        ids = whole.subport_ids
    elif whole.api is Api.NETWORKS:
        subnets = snapshot.cloud.where(Api.SUBNETS, "network_id", whole.id)
        ids = (subnet.id for subnet in subnets)
    return list(filter(None, map(cleared.get, ids)))


def _actions(
    result: Sorted,
    whole: Resource,
    parts: list[Resource],
    cleared: Mapping[str, Resource],
) -> list[Action]:
    marks: list[Action] = []
    deletions = [result.cleared[whole]]
    for part in parts:
        deletion = result.cleared[part]
        if isinstance(whole, cloud.Trunk):
            parent = cleared[whole.port_id]
            if part.description != parent.description:
                marks.append(actions.MarkSubport(part, parent))
            marked = dataclasses.replace(part, description=parent.description)
            deletion = dataclasses.replace(deletion, resource=marked)
        deletions.append(deletion)
    return [*marks, *deletions]
