"""A step for each cloud resource, with the flags that its deletion needs."""

from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Mapping

from magnum_cluster_api_fix.decide.whose import cloud_resources
from magnum_cluster_api_fix.decide.whose import ownership
from magnum_cluster_api_fix.decide.whose import shapes
from magnum_cluster_api_fix.decide.whose.cloud_resources import Sorted
from magnum_cluster_api_fix.decide.whose.shapes import Hold
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.cloud import Evidence
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Need
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.permissions import need
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.snapshot import Snapshot


def with_interfaces(
    snapshot: Snapshot, claimed: Mapping[Resource, Evidence]
) -> dict[Resource, Evidence]:
    """Add the router's interfaces, which go with their network."""
    ports = ownership.interfaces(snapshot, claimed)
    return dict.fromkeys(ports, Evidence.DESCRIPTION) | dict(claimed)


def steps(
    found: Sorted, needs_of: Callable[[Resource], tuple[Need, ...]]
) -> Iterator[Step]:
    """Yield a step for each resource, to be taken once its users are gone."""

    def step(resource: Resource) -> Step:
        return Step(
            *(Stage.RESOURCES, Task.DELETE_RESOURCE, resource.title, ""),
            needs=needs_of(resource),
            holds_up=True,
            resource_ids=frozenset([resource.id]),
        )

    for resource, objection in found.held.items():
        leave = {
            Hold.KEEP: Step.kept,
            Hold.REFUSE: Step.refused,
            Hold.WAIT: Step.waiting,
        }[objection.hold]
        # No permission would help it, so none is asked for.
        silent = tuple(n for n in needs_of(resource) if not n.ask)
        yield leave(step(resource), objection.why).but(needs=silent)
    by_id = {each.id: each for each in found.cleared}
    for resource, deletion in found.cleared.items():
        # Only its subnet shows whose a network is, so they share a step.
        if resource.api is Api.SUBNETS:
            continue
        # It is deleted first, but only because these are deleted after it.
        companions = [
            other
            for other in map(by_id.__getitem__, sorted(found.users[resource]))
            if other.api is not resource.api
            and shapes.level(other) >= shapes.level(resource)
        ]
        together = [r for r in companions if r.api is Api.SUBNETS]
        users = found.users[resource].union(
            *(found.users[r] for r in companions)
        )
        first = [
            by_id[each]
            for each in sorted(users)
            if shapes.level(by_id[each]) < shapes.level(resource)
        ]
        needs = [*_own_needs(resource)]
        needs += (
            n for each in (resource, *companions) for n in needs_of(each)
        )
        evidence = cloud_resources.EVIDENCE[found.evidence[resource]]
        planned = step(resource).but(
            detail=f"{evidence} No change to it and no other use of it was "
            "found.",
            actions=(deletion, *map(found.cleared.__getitem__, together)),
            needs=tuple(dict.fromkeys(needs)),
            stays=tuple(
                f"subport {each}"
                for each in getattr(resource, "subport_ids", ())
                if each not in by_id
            ),
        )
        if first:
            planned = planned.waiting(f"Its {first[0].title} must go first.")
        yield planned


def _own_needs(resource: Resource) -> Iterator[Need]:
    """Yield the flag of whatever cannot be made again."""
    if cloud_resources.is_detached(resource):
        flag = Flag.DELETE_ADDRESSES
        why = "It is detached, so its owner may have kept it on purpose."
    elif isinstance(resource, cloud.Volume) and resource.claim_cluster:
        flag, why = Flag.DELETE_VOLUMES, "It holds users' data."
    elif resource.api is Api.CREDENTIALS:
        flag = Flag.DELETE_CREDENTIALS
        why = (
            "Its cluster may live in another region or another Magnum. If it "
            "does not, name that cluster."
        )
    else:
        return
    yield need(flag, ask=f"{why} To delete it, add {flag.value}.", keeps=True)
