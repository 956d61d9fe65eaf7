"""Deleting leftovers, once nothing shows that their cluster runs anywhere."""

from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
import dataclasses
import datetime
import functools
import itertools
from typing import cast

from magnum_cluster_api_fix.command.common import resource_steps
from magnum_cluster_api_fix.command.leftovers import left_over
from magnum_cluster_api_fix.command.leftovers import lost
from magnum_cluster_api_fix.command.leftovers import server_steps
from magnum_cluster_api_fix.command.leftovers.left_over import server_ids
from magnum_cluster_api_fix.decide.deletion import remains
from magnum_cluster_api_fix.decide.whose import cloud_resources
from magnum_cluster_api_fix.decide.whose import ownership
from magnum_cluster_api_fix.decide.whose import shapes
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import CAN_BE_LEFT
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
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.rules import text

# Each can show that a cluster still runs, or that a resource is in use.
_GUARDS = (*remains.NOVA_READS, *CAN_BE_LEFT)


@dataclasses.dataclass(frozen=True)
class _Cluster:
    names: set[str]
    # The cluster's leftovers that the scope asks for.
    found: Sequence[Claim]
    # Its leftovers in every project.
    everything: Sequence[Claim]

    def __str__(self) -> str:
        return f"cluster {' '.join(sorted(self.names))}"

    @property
    def stack(self) -> str | None:
        stacks = (n for n in self.names if not kinds.UUID.fullmatch(n))
        return min(stacks, default=None)

    @functools.cached_property
    def projects(self) -> set[str]:
        proven = (e for e in self.found if e.evidence is not Evidence.NAME)
        return {each.project_id for each in proven} - {""}

    def owner(self, whole: Snapshot, made: Iterable[Resource]) -> cloud.Owner:
        uuid = min(self.names - {self.stack}, default="")
        return dataclasses.replace(
            ownership.describe(whole, (), made),
            names=Names(whole.names.namespace, self.stack or "", uuid),
        )


class _Signs:
    """What may show that a cluster runs, indexed once for all clusters."""

    def __init__(self, snapshot: Snapshot) -> None:
        living = (snapshot.scope or Scope()).living
        self.clusters = {
            name: obj
            for obj in snapshot.of_kind(kinds.CLUSTER)
            for name in (obj.name, obj.labels.get(kinds.UUID_LABEL))
        }
        # By each start of their name. One without a name may be anybody's.
        self.servers: dict[str, list[Resource]] = {}
        for server in snapshot.cloud.of(Api.SERVERS):
            name = server.name
            starts = [name[:i] for i, each in enumerate(name) if each == "-"]
            for start in starts if name else [""]:
                self.servers.setdefault(start, []).append(server)
        # The last two hold one example each, by project.
        self.left_servers = {
            each.project_id: each.thing
            for each in snapshot.derived(left_over.everything)
            if isinstance(each.thing, cloud.Server)
            and each.cluster not in living
        }
        # Also by network, or by None for any.
        self.unknown_servers: dict[tuple[str, str | None], str] = {}
        for port in snapshot.cloud.of(Api.PORTS):
            if port.device_owner.startswith("compute:"):
                claim = ownership.owner_of(snapshot, port)
                if not (claim and claim.cluster in living):
                    for network in (None, port.network_id):
                        key = (port.project_id, network)
                        self.unknown_servers[key] = port.device_id


def decide(snapshot: Snapshot, history: History) -> Plan:
    scope = snapshot.scope or Scope()
    found = _by_cluster(left_over.find(snapshot))
    in_all_projects = _by_cluster(snapshot.derived(left_over.everything))
    deleted = {
        action.resource.name
        for step in history.did(Stage.SERVERS)
        for action in step.actions
        if isinstance(action, actions.DeleteResource)
    }
    steps: list[Step] = []
    done: set[str] = set()
    for name in sorted(found):
        if name in done:
            continue
        names = left_over.names_of(snapshot, name)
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
        record = next(filter(None, map(scope.living.get, sorted(names))), None)
        if why := next(_unproven(snapshot, cluster), ""):
            own: Iterable[Step] = [_refusal(cluster, why)]
        elif record is None:
            own = _of_dead(snapshot, scope, cluster)
        else:
            own = _of_living(snapshot, record, cluster, deleted)
        owner = min(names)
        steps += (step.but(owner=owner) for step in own)
    return Plan(tuple(steps))


def _by_cluster(claims: Iterable[Claim]) -> dict[str, list[Claim]]:
    found: dict[str, list[Claim]] = {}
    for claim in claims:
        found.setdefault(claim.cluster, []).append(claim)
    return found


def _refusal(cluster: _Cluster, why: str) -> Step:
    return Step(Stage.RESOURCES, Task.VERIFY, str(cluster), "").refused(why)


def _unproven(snapshot: Snapshot, cluster: _Cluster) -> Iterator[str]:
    for api in _GUARDS:
        if not snapshot.cloud.knows(api):
            yield f"The cloud's {api.noun}s cannot be read."
    for kind in (kinds.CLUSTER, *kinds.TREE, kinds.SECRET):
        if kind not in snapshot.kinds_read:
            yield f"The management cluster's {kind.plural} cannot be read."
    if len(cluster.projects) > 1:
        yield (
            f"Projects {text.names(cluster.projects)} all have things that "
            "name it, and it was in only one. Choose that with --project."
        )


def _of_living(
    snapshot: Snapshot,
    record: ClusterRecord,
    cluster: _Cluster,
    deleted: set[str],
) -> Iterator[Step]:
    """Delete only named servers, and then their ports and volumes."""
    yield from _server_steps(snapshot, record, cluster)
    freed, others = [], []
    for claim in cluster.found:
        thing = claim.thing
        is_lost = record.stack == claim.cluster and (
            lost.is_lost(snapshot, record, claim)
        )
        if is_lost and isinstance(thing, KubeObject):
            yield Step(Stage.RELEASE, Task.RELEASE, str(thing), "").refused(
                "Its node group has no record. Use `repair --object "
                f"machine/{thing.name} -n {thing.namespace}`."
            )
        elif isinstance(thing, cloud.Port | cloud.Volume) and (
            ownership.machine_of(thing) in deleted
        ):
            freed.append(claim)
            # A trunk has to go before its parent port.
            trunks = snapshot.cloud.matching(Api.TRUNKS, "port_id", thing.id)
            freed += (dataclasses.replace(claim, thing=t) for t in trunks)
        elif not is_lost:
            others.append(claim)
    yield from _steps(snapshot, dataclasses.replace(cluster, found=freed))
    if others:
        why = "Magnum still has it. Delete what it no longer needs by hand."
        yield _refusal(cluster, why)


def _of_dead(
    snapshot: Snapshot, scope: Scope, cluster: _Cluster
) -> Iterator[Step]:
    clusters = map(snapshot.derived(_Signs).clusters.get, cluster.names)
    if obj := next(filter(None, clusters), None):
        yield _refusal(cluster, f"{obj} exists, so it may still run.")
    elif why := next(_may_run(snapshot, scope, cluster), ""):
        yield from _server_steps(snapshot, None, cluster)
        yield _refusal(cluster, why)
    else:
        yield from _steps(snapshot, cluster)


def _server_steps(
    snapshot: Snapshot, record: ClusterRecord | None, cluster: _Cluster
) -> Iterator[Step]:
    owner = cluster.owner(snapshot, ())
    for claim in cluster.found:
        if isinstance(server := claim.thing, cloud.Server) and (
            record is None or claim.cluster == record.stack
        ):
            step = server_steps.step(
                snapshot, record, owner, server, claim.evidence
            )
            ages = [_old_enough(snapshot, server)] if step.actions else []
            yield step.but(needs=(*step.needs, *ages))


def _may_run(
    snapshot: Snapshot, scope: Scope, cluster: _Cluster
) -> Iterator[str]:
    for server in _servers(snapshot, cluster):
        yield (
            f"Its {server.title} exists, so it may run elsewhere. If it does "
            "not, name each of its servers with --delete-server ID."
        )
    for each in cluster.everything:
        if isinstance(each.thing, cloud.Volume) and (
            set(each.thing.server_ids) - snapshot.cloud.soft_deleted_ids
        ):
            yield f"Its {each.thing.title} is attached to a server."
    if cluster.stack is None:
        yield from _may_run_under_another_name(snapshot, scope, cluster)


def _may_run_under_another_name(
    snapshot: Snapshot, scope: Scope, cluster: _Cluster
) -> Iterator[str]:
    """Yield each sign that a cluster with an unknown ``stack_id`` may run.

    Servers do not show a cluster's UUID, so any server in its project may be
    its own.
    """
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
    signs, projects = snapshot.derived(_Signs), sorted(cluster.projects)
    for server in filter(None, map(signs.left_servers.get, projects)):
        yield f"Its project's {server.title} may be one of its own."
    # Members that nothing answers for show that its nodes have gone.
    if any(balancer.members for balancer in balancers):
        return
    networks = [balancer.vip_network_id for balancer in balancers]
    for key in itertools.product(
        projects, networks if scope.cluster else [None]
    ):
        if key in signs.unknown_servers:
            yield (
                f"Server {signs.unknown_servers[key]} of its project may be "
                "one of its own, so it may run elsewhere."
            )


def _servers(snapshot: Snapshot, cluster: _Cluster) -> list[Resource]:
    """Return the servers with a cluster's name, or that use its things.

    Those are its ports, server groups and objects.
    """
    ids = server_ids(each.thing for each in cluster.everything)
    view, named = snapshot.cloud, snapshot.derived(_Signs).servers
    return [
        *(s for n in (*sorted(cluster.names), "") for s in named.get(n, ())),
        *(s for i in sorted(ids) for s in view.matching(Api.SERVERS, "id", i)),
    ]


def _users_of_secrets(snapshot: Snapshot) -> dict[str, list[KubeObject]]:
    found: dict[str, list[KubeObject]] = {}
    for obj in snapshot.of_kind(*kinds.PROVIDER_KINDS):
        found.setdefault(obj.credential_secret, []).append(obj)
    return found


def _steps(whole: Snapshot, cluster: _Cluster) -> Iterator[Step]:
    claimed = resource_steps.with_interfaces(
        whole,
        {
            c.thing: c.evidence
            for c in cluster.found
            if isinstance(c.thing, Resource)
        },
    )
    owner = cluster.owner(whole, claimed)
    found = cloud_resources.sort_out(whole, owner, claimed)

    def ages(resource: Resource) -> tuple[Need, ...]:
        if resource.api is not Api.CREDENTIALS:
            return (_old_enough(whole, resource),)
        # Keystone gives a credential no time, so it follows the others.
        others = (r for r in found.cleared if r.api is not Api.CREDENTIALS)
        return tuple(_old_enough(whole, each) for each in others)

    yield from resource_steps.steps(_sparing_data(whole, found), ages)
    objects = {
        c.thing.key: c
        for c in cluster.found
        if isinstance(c.thing, KubeObject)
    }
    users = whole.derived(_users_of_secrets)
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
        elif obj.kind == kinds.SECRET and (
            others := [
                o for o in users.get(obj.name, ()) if o.key not in objects
            ]
        ):
            yield step.kept(f"It is in use: {others[-1]} names it.")
        else:
            yield step.but(
                actions=(actions.DeleteObject(obj),),
                needs=(_old_enough(whole, obj),),
            )


def _sparing_data(
    whole: Snapshot, found: cloud_resources.Sorted
) -> cloud_resources.Sorted:
    """Keep the claims' volumes and snapshots, unless a cluster was named."""
    if whole.scope and whole.scope.cluster:
        return found
    data: dict[Resource, shapes.Objection] = {
        each: shapes.Objection(
            shapes.Hold.KEEP,
            "It holds users' data. To delete it, name its cluster, "
            f"{each.claim_cluster}, and add --delete-volumes.",
        )
        for each in found.cleared
        if isinstance(each, cloud.Volume) and each.claim_cluster
    }
    return dataclasses.replace(
        found,
        cleared={
            r: each for r, each in found.cleared.items() if r not in data
        },
        held={**found.held, **data},
    )


def _old_enough(snapshot: Snapshot, thing: Resource | KubeObject) -> Need:
    if thing.created_at is None:
        return Need(
            ask="Its age is unknown, and so counts as 0s",
            age=datetime.timedelta(),
        )
    age = max(snapshot.now - thing.created_at, datetime.timedelta())
    return Need(ask=f"It is {text.duration(age)} old", age=age)
