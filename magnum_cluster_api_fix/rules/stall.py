"""The cause of a wait that nothing else explains."""

from collections.abc import Sequence

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.tree import Tree
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.rules import catalog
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
    kinds.INFRASTRUCTURE: ("the OpenStack provider's controller", "capo"),
}


def deepest(objects: Sequence[KubeObject]) -> list[KubeObject]:
    """Those of them that have none of the others below, all of one kind."""
    leaves = Tree(objects).leaves() or sorted(objects, key=str)
    # The OpenStackCluster waits for every machine, though it owns none.
    leaves.sort(key=lambda obj: obj.kind not in kinds.MACHINE_KINDS)
    return [obj for obj in leaves if obj.kind == leaves[0].kind]


def no_progress(stuck: Sequence[KubeObject]) -> Blocker:
    if not stuck:
        return Blocker(
            catalog.NO_PROGRESS,
            "Magnum's conductor has not got any further. Its log says why.",
        )
    first = stuck[0]
    summary = f"Nothing happens to {text.names(stuck)}"
    if first.terminating and first.finalizers:
        summary += f", held by finalizer {text.names(first.finalizers)}"
    if first.kind not in (kinds.CLUSTER, kinds.BOOTSTRAP, *kinds.TREE):
        summary += ". The log of that kind's controller should say why."
        return Blocker(catalog.NO_PROGRESS, summary, tuple(stuck))
    controller, name = _CONTROLLERS[first.kind.group]
    namespace, deployment = f"{name}-system", f"{name}-controller-manager"
    return Blocker(
        catalog.NO_PROGRESS,
        f"{summary}. It waits for {controller}, whose log is that of "
        f"Deployment {deployment}, by default in namespace {namespace}.",
        tuple(stuck),
        command=(
            *("kubectl", "--namespace", namespace),
            *("logs", f"deployment/{deployment}"),
        ),
    )
