"""Deleting leftovers, once nothing shows that their cluster runs anywhere."""

from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
import dataclasses
import datetime
from typing import cast

from magnum_cluster_api_fix.decide import cloud_resources
from magnum_cluster_api_fix.decide import deletion_state
from magnum_cluster_api_fix.decide import leftovers
from magnum_cluster_api_fix.decide import ownership
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import proofs
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.cloud import Evidence
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.leftovers import Claim
from magnum_cluster_api_fix.model.leftovers import Scope
from magnum_cluster_api_fix.model.names import Names
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.permissions import Need
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.rules import text

# Each can show that a cluster still runs, or that a resource is in use.
_GUARDS = (
    *deletion_state.NOVA_READS,
    *ownership.INFRASTRUCTURE,
    *(Api.PORTS, Api.TRUNKS, Api.VOLUMES, Api.SNAPSHOTS),
)


@dataclasses.dataclass(frozen=True)
class _Cluster:
    names: set[str]
    # Those that the scope asks for.
    found: Sequence[Claim]
    # In every project.
    everything: Sequence[Claim]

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


def decide(snapshot: Snapshot, history: History) -> Plan:
    scope = snapshot.scope or Scope()
    pairs = leftovers.links(snapshot, scope)
    everything = leftovers.everything(snapshot, scope)
    found = _by_cluster(leftovers.find(snapshot, scope))
    in_all_projects = _by_cluster(everything)
    servers = [
        each for each in everything if isinstance(each.thing, cloud.Server)
    ]
    steps: list[Step] = []
    done: set[str] = set()
    for name in sorted(found):
        if name in done:
            continue
        names = leftovers.names_of(name, pairs)
        done |= names
        cluster = _Cluster(
            names,
            [each for n in sorted(names) for each in found.get(n, ())],
            [
                each
                for n in sorted(names)
                for each in in_all_projects.get(n, ())
            ],
        )
        if why := next(_objections(snapshot, scope, cluster, servers), ""):
            own = [
                Step(Stage.RESOURCES, Task.VERIFY, str(cluster), "").refused(
                    why
                )
            ]
        else:
            own = list(_steps(snapshot, cluster))
        steps += (step.but(owner=min(names)) for step in own)
    return Plan(tuple(steps))


def _by_cluster(claims: Iterable[Claim]) -> dict[str, list[Claim]]:
    found: dict[str, list[Claim]] = {}
    for claim in claims:
        found.setdefault(claim.cluster, []).append(claim)
    return found


def _objections(
    snapshot: Snapshot, scope: Scope, cluster: _Cluster, others: list[Claim]
) -> Iterator[str]:
    view, names = snapshot.cloud, cluster.names
    if scope.living.keys() & names:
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
    snapshot: Snapshot, scope: Scope, cluster: _Cluster, others: list[Claim]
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
    networks = {balancer.vip_network_id for balancer in balancers}
    for project in sorted(projects):
        for port in snapshot.cloud.where(Api.PORTS, "project_id", project):
            claim = ownership.owner_of(snapshot, port)
            if (
                port.device_owner.startswith("compute:")
                and not (claim and claim.cluster in scope.living)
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


def _steps(whole: Snapshot, cluster: _Cluster) -> Iterator[Step]:
    uuid = min(cluster.names - {cluster.stack}, default="")
    snapshot = whole.but(
        names=Names(whole.names.namespace, cluster.stack or "", uuid),
        project_id=min(cluster.projects, default=""),
    )
    claimed = cloud_resources.with_interfaces(
        whole,
        {
            c.thing: c.evidence
            for c in cluster.found
            if isinstance(c.thing, Resource)
        },
    )
    owner = ownership.describe(snapshot, (), claimed)
    found = cloud_resources.sort_out(whole, owner, claimed)
    ages = [
        _old_enough(whole, r)
        for r in found.cleared
        if r.api is not Api.CREDENTIALS
    ]
    yield from cloud_resources.steps(
        found,
        # Keystone gives a credential no time, so it follows the others.
        lambda r: (
            tuple(ages)
            if r.api is Api.CREDENTIALS
            else (_old_enough(whole, r),)
        ),
    )
    objects = {
        c.thing.key: c
        for c in cluster.found
        if isinstance(c.thing, KubeObject)
    }
    users = {
        obj.credential_secret: obj
        for obj in whole.of_kind(*kinds.PROVIDER_KINDS)
        if obj.key not in objects
    }
    for claim in objects.values():
        obj = cast(KubeObject, claim.thing)
        why = cloud_resources.EVIDENCE[claim.evidence]
        step = Step(Stage.CLEAN_UP, Task.DELETE, str(obj), why)
        if claim.evidence is not Evidence.LABEL:
            yield step.kept(why)
        elif obj.kind in kinds.TREE:
            step = step.refused("It has a controller; use `repair --object`.")
            # A label may be all that ties the cluster's UUID to its stack_id.
            yield step.but(stage=Stage.RELEASE, holds_up=True)
        elif obj.kind == kinds.SECRET and obj.name in users:
            yield step.kept(f"It is in use: {users[obj.name]} names it.")
        else:
            proof = proofs.Labelled(whole, obj, claim.cluster)
            yield step.but(
                actions=(actions.DeleteObject(obj, proof),),
                needs=(_old_enough(whole, obj),),
            )


def _old_enough(snapshot: Snapshot, thing: Resource | KubeObject) -> Need:
    if thing.created_at is None:
        return Need(
            ask="Its age is unknown, and so counts as 0s",
            age=datetime.timedelta(),
        )
    age = max(snapshot.now - thing.created_at, datetime.timedelta())
    return Need(ask=f"It is {text.duration(age)} old", age=age)
