"""Which of a cluster's cloud resources may be deleted, and in which order."""

from collections.abc import Mapping
import dataclasses

from magnum_cluster_api_fix.decide.whose import shapes
from magnum_cluster_api_fix.decide.whose.shapes import Hold
from magnum_cluster_api_fix.decide.whose.shapes import Objection
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.cloud import Evidence
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.snapshot import Snapshot

EVIDENCE = {
    Evidence.RECORD: "An object of the cluster records it.",
    Evidence.DESCRIPTION: "Its maker's description ties it to this cluster.",
    Evidence.LABEL: "Its label names this cluster.",
    Evidence.NAME: "Only its name ties it to this cluster.",
}
_NETWORKING = (Api.ROUTERS, Api.SUBNETS, Api.NETWORKS)
_REASONS_SHOWN = 5


@dataclasses.dataclass(frozen=True)
class Sorted:
    """Some of a cluster's resources, sorted into what goes and what stays."""

    # In the order of deleting.
    cleared: Mapping[Resource, actions.DeleteResource]
    held: Mapping[Resource, Objection]
    evidence: Mapping[Resource, Evidence]
    # For each, the IDs of the resources that use it.
    users: Mapping[Resource, frozenset[str]]

    @property
    def stays(self) -> tuple[str, ...]:
        return tuple(f"{r.title}: {o.why}" for r, o in self.held.items())

    @property
    def kept_ids(self) -> set[str]:
        """The IDs of the resources that are, or may be, the tenant's now."""
        held = (r for r, why in self.held.items() if why.hold is Hold.KEEP)
        return {r.id for r in (*held, *filter(is_detached, self.cleared))}


def sort_out(
    snapshot: Snapshot,
    owner: cloud.Owner,
    claimed: Mapping[Resource, Evidence],
) -> Sorted:
    """Sort resources into those that may be deleted and those that stay.

    An objection does not count if it ends with the deletion of another of
    them.
    """
    own = {r.id: r for r in sorted(claimed, key=_order)}
    found = {
        r: [Objection(Hold.KEEP, EVIDENCE[Evidence.NAME])]
        if claimed[r] is Evidence.NAME
        else shapes.objections(r, snapshot.cloud, owner)
        for r in own.values()
    }
    for resource, objections in found.items():
        for witness in {each.shown_by for each in objections} & own.keys():
            why = f"Only it shows that {resource.title} may be a copy."
            found[own[witness]].append(Objection(Hold.KEEP, why))
    held: dict[Resource, Objection] = {}
    dependents: dict[str, list[tuple[Resource, Objection]]] = {}
    for resource, objections in found.items():
        if standing := [o for o in objections if o.unless_gone not in own]:
            held[resource] = _combined(standing)
        for each in objections:
            dependents.setdefault(each.unless_gone, []).append(
                (resource, each)
            )
    due = list(held)
    while due:
        cause = due.pop()
        for resource, objection in dependents.get(cause.id, ()):
            passed_on = _passed_on(cause, held[cause], resource, objection)
            if resource not in held or held[resource].hold < passed_on.hold:
                held[resource] = passed_on
                due.append(resource)

    return Sorted(
        {r: actions.DeleteResource(r) for r in found if r not in held},
        {r: held[r] for r in found if r in held},
        claimed,
        {r: frozenset(each.unless_gone for each in found[r]) for r in found},
    )


def _order(resource: Resource) -> tuple[int, str]:
    return shapes.level(resource), resource.id


def _combined(objections: list[Objection]) -> Objection:
    hold = max(each.hold for each in objections)
    reasons = list(dict.fromkeys(o.why for o in objections if o.hold is hold))
    why = " ".join(reasons[:_REASONS_SHOWN])
    if rest := len(reasons[_REASONS_SHOWN:]):
        why += f" There are {rest} more reasons."
    return Objection(hold, why)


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


def is_detached(resource: Resource) -> bool:
    return isinstance(resource, cloud.FloatingIP) and not resource.port_id
