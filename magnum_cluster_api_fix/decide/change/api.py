"""Whether a cluster's own Kubernetes API is up."""

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.change import is_ready
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.snapshot import Snapshot


def is_up(snapshot: Snapshot) -> bool:
    """Say whether the cluster's own Kubernetes API serves.

    Cluster API can call it not ready because a master's Node is sick or has a
    full disk, though the API answers.
    """
    if snapshot.cluster is None:
        return False
    facts = snapshot.cluster.facts
    if facts.serves:
        return True
    if facts.api_unreachable or not facts.infrastructure_ready:
        return False
    masters = [
        machine
        for machine in snapshot.seen(kinds.MACHINE)
        if kinds.CONTROL_PLANE_LABEL in machine.labels
    ]
    sick = [master for master in masters if not is_ready(master)]
    if not (sick or any(each.facts.available is False for each in masters)):
        return False
    if len(sick) < len(masters) / 2:
        return True
    return facts.api_answers or _has_served_since(snapshot, sick)


def _has_served_since(snapshot: Snapshot, sick: list[KubeObject]) -> bool:
    """Say whether a Node has become ready since these masters fell sick.

    Up to Cluster API 1.8, nothing else shows that the API answers.
    """
    times = filter(None, (master.facts.node_since for master in sick))
    if (fell_sick_at := max(times, default=None)) is None:
        return False
    return any(
        (machine.facts.node_since or fell_sick_at) > fell_sick_at
        for machine in filter(is_ready, snapshot.seen(kinds.MACHINE))
    )
