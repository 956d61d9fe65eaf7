"""The repair of any Kubernetes object and those below it, without Magnum."""

from magnum_cluster_api_fix.decide import cloud_resources
from magnum_cluster_api_fix.decide import deletion_state
from magnum_cluster_api_fix.decide import finalizers
from magnum_cluster_api_fix.decide import repair
from magnum_cluster_api_fix.decide import teardown
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.tree import Tree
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
    of_nova = map(snapshot.cloud.failures.get, deletion_state.NOVA_READS)
    return deletion_state.with_infrastructure(
        Deletion(
            snapshot,
            objects=objects,
            since=since,
            failures=deletion_state.unexcused(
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
    steps = [*repair.unblocking(verdict, deletion)]
    if repair.may_take_over(deletion):
        steps += teardown.servers(deletion, deletion.servers)
        holds_network = deletion.terminating(kinds.OS_CLUSTER)
        dead = cloud_resources.sort_out(
            snapshot,
            deletion_state.owner_of(deletion),
            teardown.dead_ports(deletion) if holds_network else {},
        )
        objects = finalizers.Objects(deletion, _runs_in_nova, None)
        more = [
            *cloud_resources.steps(dead, lambda _: ()),
            *objects.releases(),
        ]
        steps += repair.unless_handed_back(deletion, history, more)
    return Plan(tuple(steps), (verdict,))


def _runs_in_nova(obj: KubeObject) -> bool:
    if obj.provider_id:
        return bool(obj.server_id)
    named = [r for r in obj.references if r.group == kinds.INFRASTRUCTURE]
    if named:
        return all(ref.kind.startswith("OpenStack") for ref in named)
    return (
        obj.kind.name.startswith("OpenStack")
        or obj.kind in (kinds.BOOTSTRAP, *kinds.TREE)
        or obj.kind.name in ("Machine", "MachineSet")
    )
