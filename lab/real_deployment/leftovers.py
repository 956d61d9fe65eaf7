"""What remains of a cluster that should be gone."""

from lab import cluster as lab_cluster
from lab import fixture
from lab.fake_cloud import state
from lab.fake_controllers import store


def of(lab: fixture.Lab, cluster: lab_cluster.Cluster) -> list[str]:
    """Name its rows, Kubernetes objects and cloud resources."""
    left = [f"row {cluster.name}"] if cluster.row() else []
    left += [f"row {name}" for name in cluster.groups()]
    for kind in sorted({*store.KINDS, "ConfigMap", "Lease", "Secret"}):
        left += [f"{kind} {name}" for name in cluster.names(kind)]
    tables = (
        lab.cloud.balancers,
        lab.cloud.credentials,
        lab.cloud.floating_ips,
        lab.cloud.networks,
        lab.cloud.ports,
        lab.cloud.security_groups,
        lab.cloud.server_groups,
        lab.cloud.servers,
        lab.cloud.volumes,
    )
    for record in (found for table in tables for found in state.where(table)):
        text = f"{record.name} {record.description}".strip()
        if cluster.stack_id in text or cluster.uuid in text:
            left.append(f"{type(record).__name__} {text}")
    return left
