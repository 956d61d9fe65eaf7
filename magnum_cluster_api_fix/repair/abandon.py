"""Dropping the rows of a cluster that now lives elsewhere."""

from magnum_cluster_api_fix.driver import rows
from magnum_cluster_api_fix.model.verdict import Deletion
from magnum_cluster_api_fix.repair.magnum_subject import MagnumSubject
from magnum_cluster_api_fix.repair.steps import Plan
from magnum_cluster_api_fix.repair.steps import Refusal
from magnum_cluster_api_fix.repair.steps import Stage
from magnum_cluster_api_fix.repair.steps import State


def plan_abandon(subject: MagnumSubject, plan: Plan) -> list[str]:
    """Plan to drop a moved cluster's rows, and list what stays."""

    def read() -> Deletion:
        row = rows.load(subject.uuid)
        if row is None:
            raise Refusal("Magnum no longer has it.")
        deletion = subject.runtime.verdicts(row, [None])[0].deletion
        if not deletion.snapshot.cluster_absent:
            raise Refusal(
                "Its Cluster object is still in this management cluster."
                if deletion.snapshot.cluster_read
                else "Kubernetes cannot say whether its Cluster has left."
            )
        return deletion

    def drop() -> None:
        row = read().snapshot.row
        rows.destroy([*row.groups, row])

    step = (Stage.ROW, "abandon", f"cluster {subject.uuid}")
    try:
        deletion = read()
    except Refusal as refusal:
        plan.leave(*step, State.REFUSED, str(refusal))
        return []
    plan.take(*step, "Its Cluster object has left this cluster.", drop)
    row, view = deletion.snapshot.row, deletion.snapshot.cloud
    return [
        *map(str, deletion.objects),
        *(f"server {s}" for s in (view.servers if view else None) or ()),
        *(
            f"server group {group.name} ({group.id})"
            for group in (view.server_groups if view else None) or ()
        ),
        *(f"load balancer {b.id}" for b in deletion.balancers),
        *(f"whatever could not be read: {f.call}" for f in deletion.failures),
        f"if still there: application credential {row.uuid}, Magnum's "
        f"certificates, and the Secrets, ClusterResourceSets and Helm release "
        f"named after {row.stack or row.uuid} or the cluster's UUID",
    ]
