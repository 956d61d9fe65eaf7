"""Every cause of ours, deepest first. The codes are a public interface."""

from magnum_cluster_api_fix.model.verdict import Actor
from magnum_cluster_api_fix.model.verdict import Cause

_TENANT = Actor.TENANT
_OPERATOR = Actor.OPERATOR
_REPAIR = "`magnum-cluster-api-fix repair`"

REQUEST_LAPSED = Cause(
    "request-lapsed", 50, _TENANT, "Delete it again through Magnum."
)
SERVICE_DOWN = Cause(
    "service-down",
    100,
    _OPERATOR,
    "Restore Magnum's access to that service.",
)
FORBIDDEN = Cause(
    "forbidden", 110, _OPERATOR, "Grant Magnum's service account that right."
)
UNVERIFIED = Cause(
    "servers-unverified",
    120,
    _OPERATOR,
    "Grant Magnum's service account that right, or set "
    "`verify_servers = false` to go without the check.",
)
WRONG_CLUSTER = Cause(
    "kind-not-served",
    130,
    _OPERATOR,
    "Point Magnum at the right management cluster, or reinstall Cluster API.",
)
LOCK_BUSY = Cause(
    "lock-busy",
    140,
    _OPERATOR,
    "Let that operation end, or stop the holder of the Lease `cluster-UUID`.",
)
MOVING = Cause(
    "move-in-progress",
    200,
    _OPERATOR,
    "Finish or abandon the `clusterctl move`, then lift the pause.",
)
PAUSED = Cause(
    "paused",
    210,
    _OPERATOR,
    "Make sure that no move is under way, then lift the pause with "
    "`magnum-cluster-api-fix repair --unpause`.",
)
CLUSTER_MISSING = Cause(
    "cluster-missing",
    300,
    _OPERATOR,
    f"Restore the Cluster, or release what is left with {_REPAIR}.",
)
OS_CLUSTER_MISSING = Cause(
    "openstack-cluster-missing",
    310,
    _OPERATOR,
    f"Restore the OpenStackCluster, or release its machines with {_REPAIR}.",
)
OWNER_MISSING = Cause(
    "owner-missing",
    320,
    _OPERATOR,
    f"Release what is left, leaf first, with {_REPAIR}.",
)
SECRET_MISSING = Cause(
    "secret-missing",
    400,
    _OPERATOR,
    "Restore it with `magnum-cluster-api-fix repair --credential FILE`.",
)
CREDENTIAL_REFUSED = Cause(
    "credential-refused",
    410,
    _OPERATOR,
    "Replace it with `magnum-cluster-api-fix repair --credential FILE`.",
)
CLASS_MISSING = Cause(
    "cluster-class-missing", 500, _OPERATOR, "Restore the ClusterClass."
)
REQUEST_REFUSED = Cause(
    "request-refused",
    510,
    _OPERATOR,
    "Mend what the refusal names; Magnum keeps trying.",
)
TOPOLOGY_FAILED = Cause(
    "topology-not-reconciled",
    520,
    _OPERATOR,
    "Mend what the Cluster's TopologyReconciled condition names.",
)
NEVER_PROVISIONED = Cause(
    "never-provisioned",
    600,
    _OPERATOR,
    f"Release it with {_REPAIR}, which first asks Nova for the server.",
)
SERVER_LOCKED = Cause(
    "server-locked",
    700,
    _TENANT,
    "Unlock it with `openstack server unlock`.",
)
CLOUD_POLICY = Cause(
    "cloud-policy",
    710,
    _OPERATOR,
    "Give the cluster's credential the role that the cloud's policy asks for.",
)
SERVER_ERROR = Cause(
    "server-error",
    720,
    _OPERATOR,
    "Mend the fault in Nova, or delete the server with "
    "`magnum-cluster-api-fix repair --delete-servers`.",
)
BALANCER_STUCK = Cause(
    "balancer-stuck",
    740,
    _OPERATOR,
    "Bring the load balancer out of that state in Octavia, or delete it.",
)
PORT_IN_USE = Cause(
    "port-in-use",
    750,
    _TENANT,
    "Delete the port, or move it off the cluster's network and security "
    "groups.",
)
CLOUD_REFUSED = Cause(
    "cloud-refused",
    760,
    _OPERATOR,
    "Mend what the refusal names; the controller keeps trying.",
)
WORKLOAD_UNREACHABLE = Cause(
    "workload-unreachable",
    800,
    _OPERATOR,
    "Restore the cluster's Kubernetes API, or go without it with "
    "`magnum-cluster-api-fix repair --skip-drain`.",
)
PRE_DRAIN_HOOK = Cause(
    "pre-drain-hook",
    810,
    _OPERATOR,
    "Let the hook's owner finish, or lift it with "
    "`magnum-cluster-api-fix repair --lift-hook NAME`.",
)
DRAIN_BLOCKED = Cause(
    "drain-blocked",
    820,
    _TENANT,
    "Relax the PodDisruptionBudget, make room for the pods elsewhere, or "
    "delete them.",
)
DRAINING = Cause(
    "draining",
    830,
    _TENANT,
    "Wait for the pods to stop, or delete those that do not.",
)
VOLUME_DETACH = Cause(
    "volume-detach",
    840,
    _TENANT,
    "Wait for the volumes to detach, or stop the pods that use them.",
)
PRE_TERMINATE_HOOK = Cause(
    "pre-terminate-hook", 850, _OPERATOR, PRE_DRAIN_HOOK.next_step
)
NODE_DELETION = Cause(
    "node-deletion",
    860,
    _TENANT,
    "Delete the Node from the cluster, or remove what keeps it there.",
)
UNKNOWN_FINALIZER = Cause(
    "unknown-finalizer",
    900,
    _OPERATOR,
    "Restore the controller that owns the finalizer, or release the object "
    f"with {_REPAIR}.",
)
NO_OWNER = Cause("no-owner", 910, _OPERATOR, f"Delete it with {_REPAIR}.")
SERVERS_REMAIN = Cause(
    "servers-remain",
    1000,
    _TENANT,
    "Delete each server, or if it is your own, rename it and keep it out of "
    "the cluster's server groups. If the cluster was moved, ask the operator.",
)
NOTHING_LEFT = Cause(
    "nothing-left",
    8000,
    _OPERATOR,
    f"Wait for Magnum's next poll, or finish the row with {_REPAIR}.",
)
IN_PROGRESS = Cause(
    "in-progress",
    9000,
    _TENANT,
    "Wait; if nothing changes, ask the operator to run "
    "`magnum-cluster-api-fix explain`.",
)

ALL = tuple(value for value in globals().values() if isinstance(value, Cause))
