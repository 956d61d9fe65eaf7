"""The repair of any Kubernetes object and those below it, without Magnum."""

from magnum_cluster_api_fix.command.common import resource_steps
from magnum_cluster_api_fix.command.takeover import finalizers
from magnum_cluster_api_fix.command.takeover import teardown
from magnum_cluster_api_fix.command.takeover import turns
from magnum_cluster_api_fix.decide.deletion import remains
from magnum_cluster_api_fix.decide.whose import cloud_resources
from magnum_cluster_api_fix.decide.whose import ownership
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.tree import Tree
from magnum_cluster_api_fix.model.tree import is_machine
from magnum_cluster_api_fix.model.tree import runs_in_nova
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import State
from magnum_cluster_api_fix.rules.judge import Judge


def deletion_of(snapshot: Snapshot) -> Deletion | None:
    """Return the object that was named with all below it, if it is there."""
    target = next(
        (o for o in snapshot.objects if o.uid in snapshot.subjects), None
    )
    if target is None:
        return None
    objects = tuple(Tree(snapshot.objects).with_descendants(target))
    since = min(filter(None, (o.deleted_at for o in objects)), default=None)
    of_nova = map(snapshot.cloud.failures.get, remains.NOVA_READS)
    return remains.with_infrastructure(
        Deletion(
            snapshot,
            objects=objects,
            since=since,
            failures=remains.unexcused(
                snapshot, (*snapshot.failures, *of_nova)
            ),
            state=State.UNDER_WAY if since else State.NOT_REQUESTED,
        )
    )


def decide(judge: Judge, snapshot: Snapshot, history: History) -> Plan:
    deletion = deletion_of(snapshot)
    if deletion is None:
        return Plan()
    verdict = judge.deletion(deletion)
    if refusals := turns.refuse_if_incomplete(verdict):
        return Plan(tuple(refusals), (verdict,))
    steps = [*turns.unblocking(verdict, deletion)]
    if turns.may_take_over(deletion):
        steps += teardown.servers(deletion, deletion.servers)
        holds_network = deletion.terminating(kinds.OS_CLUSTER)
        dead = cloud_resources.sort_out(
            snapshot,
            remains.owner_of(deletion),
            teardown.dead_ports(deletion) if holds_network else {},
        )
        objects = finalizers.Objects(deletion, runs_in_nova, None)
        more = [
            *resource_steps.steps(dead, lambda _: ()),
            *(_with_namesakes(snapshot, each) for each in objects.releases()),
        ]
        steps += turns.unless_handed_back(verdict, deletion, history, more)
    return Plan(tuple(steps), (verdict,))


def _with_namesakes(snapshot: Snapshot, step: Step) -> Step:
    """Add to a machine's release the ports and volumes with its name.

    They are only reported as staying, because a name proves nothing.
    """
    release = step.actions[-1] if step.actions else None
    if not (
        isinstance(release, actions.RemoveFinalizers)
        and is_machine(release.obj)
        and runs_in_nova(release.obj)
    ):
        return step
    name = release.obj.name
    found = snapshot.derived(_by_machine_name).get(name, ())
    stays = [each.title for each in found if each.id not in step.resource_ids]
    stays += (
        f"the {api.noun}s, if any, of {name}"
        for api in (Api.PORTS, Api.VOLUMES)
        if not snapshot.cloud.knows(api)
    )
    return step.but(stays=tuple(dict.fromkeys((*step.stays, *stays))))


def _by_machine_name(snapshot: Snapshot) -> dict[str, list[Resource]]:
    found: dict[str, list[Resource]] = {}
    view = snapshot.cloud
    for each in (*view.seen(Api.PORTS), *view.seen(Api.VOLUMES)):
        # Gardener adds no suffix to the machine's name.
        for name in {each.name, ownership.machine_of(each)}:
            found.setdefault(name, []).append(each)
    return found
