"""What is said when no rule applies: an error of any kind, or silence."""

from collections.abc import Sequence

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.tree import Tree
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import State
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import complaints
from magnum_cluster_api_fix.rules import text

# By API group: the controller, and what clusterctl calls its Deployment.
_CONTROLLERS = {
    kinds.CAPI: ("Cluster API's core controller", "capi"),
    kinds.CONTROL_PLANE.group: (
        "the kubeadm control plane's controller",
        "capi-kubeadm-control-plane",
    ),
    kinds.BOOTSTRAP.group: (
        "the kubeadm bootstrap controller",
        "capi-kubeadm-bootstrap",
    ),
    kinds.INFRASTRUCTURE_GROUP: (
        "Cluster API's OpenStack controller",
        "capo",
    ),
}


def of_deletion(deletion: Deletion) -> Blocker:
    objects = deletion.objects
    going = [obj for obj in objects if obj.terminating]
    if error := _error(deletion, _deepest(going) if going else objects[:1]):
        return error
    if deletion.stalled:
        if deletion.state is State.REQUESTED:
            return _no_progress([])
        if going:
            stuck = _deepest(going)
            return _no_progress(
                stuck, note=_left_in_the_cloud(deletion, stuck)
            )
        # Nothing has begun to delete even the topmost one.
        return _no_progress(objects[:1])
    summary = "Cluster API is deleting what is left."
    if deletion.state is State.REQUESTED:
        summary = "Magnum has yet to hand the request to Cluster API."
    elif deletion.balancers and not objects:
        summary = "Octavia is deleting the cluster's load balancers."
    return Blocker(catalog.IN_PROGRESS, summary)


def of_change(change: Change) -> Blocker:
    stuck = _deepest(_waiting(change))
    sets = change.of_kind(
        kinds.MACHINE_SET, kinds.DEPLOYMENT, kinds.CONTROL_PLANE
    )
    if error := _error(change, [*stuck, *sets[::-1]]):
        return error
    # No controller has anything to do while the machines boot.
    is_booting = change.booting and len(change.booting) == len(change.pending)
    if is_booting or not (change.stalled and change.quiet):
        summary = "Cluster API is at work."
        if change.snapshot.cluster is None:
            summary = "Magnum has yet to hand the request to Cluster API."
        return Blocker(catalog.IN_PROGRESS, summary)
    building = [
        server
        for obj in change.unprovided
        for server in change.servers_of(obj)
        if server.status == "BUILD"
    ]
    if building:
        name = text.first_name(building)
        summary = f"Nova is still building server {name}."
        return Blocker(
            catalog.STILL_BUILDING, summary, servers=tuple(building)
        )
    lacking = [m for m in change.pending if m.facts.lacks_bootstrap_data]
    if lacking and stuck and stuck[0].kind != kinds.OS_CLUSTER:
        return _no_progress(lacking, kinds.BOOTSTRAP.group)
    return _no_progress(stuck)


def _waiting(change: Change) -> Sequence[KubeObject]:
    for found in (
        [obj for obj in change.objects if obj.terminating],
        [obj for obj in change.unprovided if obj.kind == kinds.OS_CLUSTER],
        change.unprovided,
        change.pending,
        change.of_kind(kinds.CONTROL_PLANE, kinds.DEPLOYMENT),
    ):
        if found:
            return found
    cluster = change.snapshot.cluster
    return [cluster] if cluster else []


def _error(work: Work, waiting: Sequence[KubeObject]) -> Blocker | None:
    """Return the first error of these objects, or of the cluster's class."""
    if not (work.quiet and waiting):
        return None
    classes = (
        o for o in work.snapshot.supports if o.kind == kinds.CLUSTER_CLASS
    )
    for obj in (*waiting, *classes):
        if said := complaints.unexplained(work, obj):
            about = f" about {said.resource}" if said.resource else ""
            summary = (
                f"{text.names([obj])} reports an error{about}{said.ending}"
            )
            return Blocker(
                catalog.ERROR_REPORTED, summary, (obj,), detail=str(said)
            )
    return None


def _deepest(objects: Sequence[KubeObject]) -> list[KubeObject]:
    """Return the objects that have none of the others below, of one kind."""
    leaves = Tree(objects).leaves() or sorted(objects, key=str)
    # The OpenStackCluster waits for every machine, though it owns none.
    leaves.sort(key=lambda obj: obj.kind not in kinds.MACHINE_KINDS)
    return [obj for obj in leaves if obj.kind == leaves[0].kind]


def _left_in_the_cloud(deletion: Deletion, stuck: Sequence[KubeObject]) -> str:
    """Name what the provider has yet to delete, other than servers.

    It only logs some refusals, such as that of a volume.
    """
    view = deletion.snapshot.cloud
    left: list[Resource] = []
    for obj in stuck:
        if obj.kind == kinds.OS_CLUSTER:
            left += deletion.infrastructure
        elif view.knows(Api.SERVERS) and not deletion.servers_of(obj):
            left += view.matching(Api.VOLUMES, "machine", obj.name)
            for port_id in obj.infrastructure.made_ids:
                left += view.matching(Api.PORTS, "id", port_id)
    if not left:
        return ""
    named = text.names(f"{each.api.noun} {each.id}" for each in left)
    return f" The cloud still has its {named}."


def _no_progress(
    stuck: Sequence[KubeObject], group: str = "", note: str = ""
) -> Blocker:
    if not stuck:
        return Blocker(
            catalog.NO_PROGRESS,
            "Magnum's conductor has not got any further. Its log says why.",
        )
    first = stuck[0]
    summary = f"Nothing happens to {text.first_name(stuck)}"
    if first.terminating and first.finalizers:
        summary += f", held by finalizer {text.names(first.finalizers)}"
    if first.kind not in (kinds.CLUSTER, kinds.BOOTSTRAP, *kinds.TREE):
        summary += ". The log of that kind's controller should say why."
        return Blocker(catalog.NO_PROGRESS, summary, tuple(stuck))
    controller, name = _CONTROLLERS[group or first.kind.group]
    namespace, deployment = f"{name}-system", f"{name}-controller-manager"
    return Blocker(
        catalog.NO_PROGRESS,
        f"{summary}.{note} It waits for {controller} ({deployment}).",
        tuple(stuck),
        command=(
            *("kubectl", "--namespace", namespace),
            *("logs", f"deployment/{deployment}"),
        ),
    )
