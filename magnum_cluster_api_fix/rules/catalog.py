"""Every cause of ours, deepest first. The codes are a public interface.

``docs/reference/causes.md`` is generated from this. In a next step's commands,
``wording.step`` fills in the words in capitals.
"""

import dataclasses

from magnum_cluster_api_fix.model.names import NAMESPACE
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.verdict import Actor
from magnum_cluster_api_fix.model.verdict import Cause

_TENANT = Actor.TENANT
_OPERATOR = Actor.OPERATOR
_REPAIR = "`magnum-cluster-api-fix repair CLUSTER"
_ROTATE = (
    "From Magnum 21, the tenant of a living cluster "
    "[rotates it](../operators/credentials.md#a-tenant-rotates-it) instead."
)
# Until then ``repair`` leaves an object to its controller.
_AFTER_A_WAIT = "Once it has waited 30 minutes"
# For when no controller is going to finish.
_TAKE_OVER = (
    Flag.TEARDOWN,
    Flag.DELETE_SERVERS,
    Flag.DELETE_SERVER,
    Flag.OLDER_THAN,
)

REQUEST_EXPIRED = Cause(
    "request-lapsed",
    50,
    _TENANT,
    "Delete it again with `openstack coe KIND delete CLUSTER GROUP`.",
    "The request failed, or expired before it began. Shown only by the "
    "command.",
)
SERVICE_DOWN = Cause(
    "service-down",
    100,
    _OPERATOR,
    "Restore Magnum's access to that service.",
    "The named service timed out, failed or gave a malformed answer, or one "
    "of Nova's cells is down.",
    excuses=True,
)
CONTROLLER_DOWN = Cause(
    "controller-down",
    105,
    _OPERATOR,
    "Restore the controller managers of Cluster API and its providers.",
    "Kubernetes answers, but a webhook of Cluster API does not.",
    excuses=True,
)
FORBIDDEN = Cause(
    "forbidden",
    110,
    _OPERATOR,
    "Grant Magnum's service account that right.",
    "The named service forbids a call that the operation needs.",
    excuses=True,
)
UNVERIFIED = Cause(
    "servers-unverified",
    120,
    _OPERATOR,
    "Grant Magnum's service account that right, or set "
    "`verify_servers = false` to go without the check.",
    "The Cluster object is absent, and listing servers or OpenStackServers "
    "is forbidden.",
)
WRONG_CLUSTER = Cause(
    "kind-not-served",
    130,
    _OPERATOR,
    "Point Magnum at the right management cluster, or reinstall Cluster API.",
    "The management cluster does not serve a kind of Cluster API.",
    excuses=True,
)
LOCK_BUSY = Cause(
    "lock-busy",
    140,
    _OPERATOR,
    "Let that operation end, or stop the holder of the Lease `cluster-UUID`.",
    "Another operation has held the cluster's Lease for over two minutes.",
    excuses=True,
)
MOVING = Cause(
    "move-in-progress",
    200,
    _OPERATOR,
    "Finish or abandon the `clusterctl move`. If you abandon it, remove the "
    f"pause with {_REPAIR} --unpause`.",
    "An object has one of `clusterctl move`'s annotations.",
    excuses=True,
)
PAUSED = Cause(
    "paused",
    210,
    _OPERATOR,
    "Make sure that no move is under way, then remove the pause with "
    f"{_REPAIR} --unpause`.",
    "The Cluster or an object is paused. A move's pause looks like any other.",
    (Flag.UNPAUSE,),
    excuses=True,
)
RULE_FAILED = Cause(
    "rule-failed",
    290,
    _OPERATOR,
    "Read the error in the conductor's log. Fix or remove the rule if it is "
    "your site's, or else report the bug. Then restart the conductor.",
    "A rule has raised an error. Until it works, the operation can complete, "
    "but it does not fail, no machine is replaced, and `repair` overrides "
    "nothing.",
    excuses=True,
)
CLUSTER_MISSING = Cause(
    "cluster-missing",
    300,
    _OPERATOR,
    "Check that Magnum uses the right management cluster. Restore the "
    f"Cluster, or end a deletion with {_REPAIR} --teardown`.",
    "The Cluster object is absent, while its objects or servers are not. No "
    "controller here acts on them.",
    _TAKE_OVER,
    excuses=True,
)
OS_CLUSTER_MISSING = Cause(
    "openstack-cluster-missing",
    310,
    _OPERATOR,
    "Restore the OpenStackCluster, or end the deletion with "
    f"{_REPAIR} --teardown`.",
    "The OpenStackCluster went before the machines that need it.",
    _TAKE_OVER,
    is_evidence=True,
)
OWNER_MISSING = Cause(
    "owner-missing",
    320,
    _OPERATOR,
    f"Delete what is left with {_REPAIR} --delete-servers --older-than 0`. "
    "A node that is not drained needs `--skip-drain` too.",
    "An object's owner, or another object that it needs, went first.",
    _TAKE_OVER,
    is_evidence=True,
)
SECRET_MISSING = Cause(
    "secret-missing",
    400,
    _OPERATOR,
    f"Restore it with {_REPAIR} --credential FILE`.",
    f"The `STACK-cloud-config` Secret is gone. {_ROTATE}",
    (Flag.CREDENTIAL,),
    is_evidence=True,
)
CREDENTIAL_REFUSED = Cause(
    "credential-refused",
    410,
    _OPERATOR,
    f"Replace it with {_REPAIR} --credential FILE`. If the project is gone, "
    "use `--teardown`.",
    f"Keystone refuses the credential in that Secret. {_ROTATE}",
    (Flag.CREDENTIAL,),
    is_evidence=True,
)
CA_UNTRUSTED = Cause(
    "cloud-ca-untrusted",
    420,
    _OPERATOR,
    f"Give it the cloud's CA with {_REPAIR} --credential FILE`. FILE is a "
    "clouds.yaml that names the CA in its cacert.",
    "The cloud has a certificate from another CA than the `cacert` in that "
    "Secret, so the OpenStack provider cannot reach it.",
    (Flag.CREDENTIAL,),
    is_evidence=True,
)
CLASS_MISSING = Cause(
    "cluster-class-missing",
    500,
    _OPERATOR,
    "Restore the ClusterClass. The controller may then take some minutes.",
    "The ClusterClass is gone, so the topology cannot change. From Cluster "
    "API 1.10 the Cluster cannot be deleted either.",
    is_evidence=True,
)
REQUEST_REFUSED = Cause(
    "request-refused",
    510,
    _OPERATOR,
    "Fix the refusal, which the conductor logs; Magnum keeps trying.",
    "A webhook or a service refuses one of the driver's own changes.",
    is_evidence=True,
)
TOPOLOGY_FAILED = Cause(
    "topology-not-reconciled",
    520,
    _OPERATOR,
    "Fix what the Cluster's TopologyReconciled condition names.",
    "The topology controller fails before it comes to the node group.",
    is_evidence=True,
)
QUOTA_EXCEEDED = Cause(
    "quota-exceeded",
    550,
    _TENANT,
    "Delete what you do not need, or ask the operator for a higher quota.",
    "Nova, Neutron, Cinder or Octavia refuses a create for the project's "
    "quota.",
    is_evidence=True,
)
NO_CAPACITY = Cause(
    "no-capacity",
    560,
    _OPERATOR,
    "Add capacity for this flavor, zone and server group.",
    "A new server is in `ERROR`, because Nova found no host for it.",
    is_evidence=True,
)
CREATE_REFUSED = Cause(
    "create-refused",
    570,
    _TENANT,
    "Restore what is named, or ask for access to it. Or run `openstack coe "
    "KIND delete CLUSTER GROUP`, and create it again.",
    "An image, flavor, key pair, zone or network is gone, the cluster's API "
    "can have no address, or the cloud refuses a create for another reason. "
    "A resize or upgrade is taken back or corrected, and nothing is deleted.",
    is_evidence=True,
)
BOOTSTRAP_FAILED = Cause(
    "bootstrap-failed",
    580,
    _OPERATOR,
    "Restore the cluster's certificate Secrets if one is missing. Otherwise "
    "read the log of the kubeadm bootstrap controller.",
    "A new machine's bootstrap data cannot be made, so it gets no server.",
    is_evidence=True,
)
VOLUME_STUCK = Cause(
    "volume-stuck",
    590,
    _OPERATOR,
    "Fix the volume in Cinder, or reset it with "
    "`openstack volume set --state error ID`.",
    "A machine's boot volume stays in a state, such as `creating`, in which "
    "it can be neither used nor deleted.",
    (Flag.OLDER_THAN,),
    is_evidence=True,
)
NEVER_PROVISIONED = Cause(
    "never-provisioned",
    600,
    _OPERATOR,
    f"{_AFTER_A_WAIT}, release it with {_REPAIR}`, which first asks Nova for "
    "the server.",
    "A machine never had a server, and its controller reports an error.",
    _TAKE_OVER,
    is_evidence=True,
)
SERVER_LOCKED = Cause(
    "server-locked",
    700,
    _TENANT,
    "Unlock it with `openstack server unlock ID`.",
    "Nova refuses to delete a locked server.",
    is_evidence=True,
)
CLOUD_POLICY = Cause(
    "cloud-policy",
    710,
    _OPERATOR,
    "Change the policy. Or make a new application credential that has the "
    "role, and run "
    f"{_REPAIR} --credential FILE`.",
    "The cloud's policy refuses the cluster's credential. A credential cannot "
    "gain a role.",
    _TAKE_OVER,
    is_evidence=True,
)
SERVER_ERROR = Cause(
    "server-error",
    720,
    _OPERATOR,
    "Fix the fault in Nova, or delete the server with "
    f"{_REPAIR} --delete-servers`.",
    "A server is in `ERROR`.",
    _TAKE_OVER,
    is_evidence=True,
)
BALANCER_STUCK = Cause(
    "balancer-stuck",
    740,
    _OPERATOR,
    "Fail over or delete a load balancer that is in ERROR. Octavia does "
    "neither while it is PENDING: fix Octavia's worker, or set the status to "
    "ERROR first.",
    "The API's load balancer, or a Service's, is busy, in error, or does not "
    "go.",
    is_evidence=True,
)
PORT_IN_USE = Cause(
    "port-in-use",
    750,
    _TENANT,
    "Delete the port, or move it off the cluster's network, router and "
    "security groups.",
    "A port holds the cluster's network, router or a security group. It may "
    "be a dead machine's, which `repair` deletes.",
    (),
)
CLOUD_REFUSED = Cause(
    "cloud-refused",
    760,
    _OPERATOR,
    "Fix that error in the cloud.",
    "The cloud refuses for another reason, or accepts a deletion and does "
    "not end it.",
    _TAKE_OVER,
    is_evidence=True,
)
WORKLOAD_UNREACHABLE = Cause(
    "workload-unreachable",
    800,
    _OPERATOR,
    "Restore the cluster's Kubernetes API, or go without it with "
    f"{_REPAIR} --skip-drain`.",
    "The cluster's own Kubernetes API cannot be reached to drain a node.",
    (Flag.SKIP_DRAIN,),
)
PRE_DRAIN_HOOK = Cause(
    "pre-drain-hook",
    810,
    _OPERATOR,
    "Let the hook's owner finish, or remove the hook with "
    f"{_REPAIR} --lift-hook NAME`.",
    "The named pre-drain hook holds a Machine.",
    (Flag.LIFT_HOOK,),
)
DRAIN_BLOCKED = Cause(
    "drain-blocked",
    820,
    _TENANT,
    "Relax the PodDisruptionBudget or fix the webhook, make room for the "
    "pods elsewhere, or delete them.",
    "A budget, or a webhook or policy of the tenant's, refuses an eviction "
    "or the cordon. Up to Cluster API 1.8, also any drain that outlasts "
    "`stall_after`.",
)
DRAINING = Cause(
    "draining",
    830,
    _TENANT,
    "Wait for the pods to stop, or delete those that do not.",
    "Pods are being evicted.",
)
VOLUME_DETACH = Cause(
    "volume-detach",
    840,
    _TENANT,
    "Wait for the volumes to detach, or stop the pods that use them.",
    "Volumes are still attached to a node.",
)
PRE_TERMINATE_HOOK = dataclasses.replace(
    PRE_DRAIN_HOOK,
    code="pre-terminate-hook",
    rank=850,
    meaning="The named pre-terminate hook holds a Machine.",
)
NODE_DELETION = Cause(
    "node-deletion",
    860,
    _TENANT,
    "Delete the Node from the cluster, or remove what keeps it there.",
    "The server has gone, but not its Node object.",
)
ADD_ON_FAILED = Cause(
    "add-on-failed",
    865,
    _OPERATOR,
    "Fix what the ClusterResourceSet's condition ResourcesApplied names.",
    "Nodes do not become ready, and the cluster's network plugin or cloud "
    "controller cannot be applied.",
    is_evidence=True,
)
NODE_NOT_JOINED = Cause(
    "node-not-joined",
    870,
    _TENANT,
    "Read `openstack console log show ID`. Check the image, DNS, routes and "
    "the cloud controller.",
    "A new server has been `ACTIVE` for ten minutes and no Node has joined, "
    "or auto-healing keeps replacing such machines. A Node counts only when "
    "the cloud controller has set it up.",
    is_evidence=True,
)
CONTROL_PLANE_NOT_READY = Cause(
    "control-plane-not-ready",
    880,
    _OPERATOR,
    "Fix what the KubeadmControlPlane's conditions name. Until then, remove "
    "no master and no hook: etcd may need them.",
    "The control plane is not up or cannot be reached, a new master's etcd or "
    "API server does not run, or a check of a member holds the rollout or a "
    "master that is leaving.",
    is_evidence=True,
)
NODE_NOT_READY = Cause(
    "node-not-ready",
    885,
    _TENANT,
    "Check that its server runs, with `openstack server show ID`. Check the "
    "pods of the network plugin on that node.",
    "A Node has not been ready for five minutes, or auto-healing keeps "
    "replacing such machines.",
    is_evidence=True,
)
UNKNOWN_FINALIZER = Cause(
    "unknown-finalizer",
    900,
    _OPERATOR,
    "Restore the controller that owns the finalizer, or remove it with "
    f"{_REPAIR} --remove-finalizer NAME`.",
    "The named finalizer is not one of Cluster API's.",
    (Flag.REMOVE_FINALIZER,),
)
NO_OWNER = Cause(
    "no-owner",
    910,
    _OPERATOR,
    f"Delete it with {_REPAIR} --older-than 0`. If it has a server, add the "
    "flag that the plan names.",
    "Nothing owns an object, so nothing deletes it.",
    _TAKE_OVER,
)
SERVERS_REMAIN = Cause(
    "servers-remain",
    1000,
    _TENANT,
    "If the cluster was moved, ask the operator. Otherwise check each server: "
    "`openstack server show ID`. If it is your own, rename it and keep it out "
    "of the cluster's server groups. If not, delete it: "
    "`openstack server delete ID`.",
    "Nova has servers that match the deletion and belong to no object.",
)
FINISH_FAILED = Cause(
    "finish-failed",
    1100,
    _OPERATOR,
    "Fix the error that the conductor logs; Magnum keeps trying.",
    "A new cluster's nodes are ready, but Magnum's last step has an error "
    "each time. That step installs the autoscaler with Helm.",
    is_evidence=True,
)
REQUEST_LOST = Cause(
    "request-lost",
    5000,
    _TENANT,
    "Send it again: `openstack coe cluster resize CLUSTER COUNT --nodegroup "
    "GROUP`.",
    "Magnum's record has a node count that never reached Cluster API.",
    is_evidence=True,
)
ERROR_REPORTED = Cause(
    "error-reported",
    6000,
    _OPERATOR,
    "Read the error with `magnum-cluster-api-fix explain CLUSTER GROUP`, and "
    "fix what it names. The controller keeps trying.",
    "A waiting object, its set or its class reports an error that no other "
    "cause covers.",
    is_evidence=True,
)
OPERATION_FAILED = Cause(
    "operation-failed",
    6500,
    _TENANT,
    "Fix that, and send a resize or update again. Otherwise ask the operator "
    f"to run {_REPAIR} --reset-status`.",
    "Magnum failed a create or update when it was requested. Its reason says "
    "why.",
    (Flag.RESET_STATUS,),
)
NO_PROGRESS = Cause(
    "no-progress",
    7000,
    _OPERATOR,
    "Check that this controller runs, and read its log.",
    "It has stalled, and nothing says why. The deepest object and its "
    "controller are named.",
)
ROLLOUT_WAITING = Cause(
    "rollout-waiting",
    7500,
    _TENANT,
    "Wait until that is done.",
    "Workers wait for the control plane or another node group. If that one "
    "is blocked, its cause, actor and next step are given.",
)
NOTHING_LEFT = Cause(
    "nothing-left",
    8000,
    _OPERATOR,
    f"Wait for Magnum's next poll, or finish the record with {_REPAIR}`.",
    "Only Magnum's record is left. Shown only by the command.",
    (),
)
IN_PROGRESS = Cause(
    "in-progress",
    9000,
    _TENANT,
    "Wait. If nothing changes, ask the operator to run "
    "`magnum-cluster-api-fix explain CLUSTER`.",
    "None of the above, and it has not stalled.",
    (),
)

ALL = tuple(value for value in globals().values() if isinstance(value, Cause))

# These end by themselves.
PASSING = (IN_PROGRESS, DRAINING, ROLLOUT_WAITING, NOTHING_LEFT)
# Only the conductor that made the call knows of these.
OF_OWN_CALLS = (
    SERVICE_DOWN,
    CONTROLLER_DOWN,
    FORBIDDEN,
    LOCK_BUSY,
    REQUEST_REFUSED,
    BALANCER_STUCK,
)

# The same code as CREDENTIAL_REFUSED, with the one way out that is left.
PROJECT_GONE = dataclasses.replace(
    CREDENTIAL_REFUSED,
    next_step="No credential can be made without the project. Delete the "
    f"cluster, then use {_REPAIR} --teardown`.",
    remedy=_TAKE_OVER,
)

UPDATE_REFUSED = dataclasses.replace(
    REQUEST_REFUSED,
    next_step=f"Correct the records with {_REPAIR} --reset-status`.",
)

CREATE_FAILED = dataclasses.replace(
    OPERATION_FAILED,
    next_step="Fix that. Then delete it with `openstack coe KIND delete "
    "CLUSTER GROUP`, and create it again.",
    remedy=None,
)
NOT_IN_TOPOLOGY = dataclasses.replace(
    CREATE_FAILED,
    next_step="Delete it with `openstack coe KIND delete CLUSTER GROUP`, and "
    "create it again.",
)
STILL_BUILDING = dataclasses.replace(
    NO_PROGRESS,
    next_step="Wait, as bare metal can take an hour. Otherwise check "
    "`openstack server event list ID`, and Nova's log on its host.",
)
BUILT_TOO_SLOWLY = dataclasses.replace(
    NODE_NOT_JOINED,
    actor=_OPERATOR,
    next_step="Find out in Nova and Cinder why a new server takes more than "
    "ten minutes to start.",
)
NO_CLOUD_CONTROLLER = dataclasses.replace(
    NODE_NOT_JOINED,
    actor=_OPERATOR,
    next_step="Read the log of the cluster's pod "
    "openstack-cloud-controller-manager. It needs its image, and access to "
    "Keystone and Nova.",
)
API_UNREACHABLE = dataclasses.replace(
    CONTROL_PLANE_NOT_READY,
    next_step="Check that the masters' servers run, and that the management "
    "cluster can reach the API's address.",
)
NEVER_CREATED = dataclasses.replace(
    CLUSTER_MISSING,
    actor=_TENANT,
    next_step="Delete it with `openstack coe cluster delete CLUSTER`, and "
    "create it again.",
    remedy=None,
    excuses=False,
    is_evidence=True,
)
# Upstream looks both up at each resize, so not even a smaller one is taken.
NO_IMAGE_OR_FLAVOR = dataclasses.replace(
    CREATE_REFUSED,
    next_step="Restore what is named, or ask for access to it. Or run "
    "`openstack coe KIND delete CLUSTER GROUP`, and create it again with "
    "another.",
)
NO_ENDPOINT = dataclasses.replace(
    CREATE_REFUSED,
    next_step="Delete it with `openstack coe cluster delete CLUSTER`. Create "
    "it again with --master-lb-enabled, or without the label "
    "master_lb_floating_ip_enabled=false.",
)
# A volume in ``error`` goes with its machine, so a new machine may succeed.
VOLUME_FAILED = dataclasses.replace(
    VOLUME_STUCK,
    next_step="Fix the fault in Cinder, so that a new volume can be made.",
    remedy=None,
)
_ONE_OBJECT = (
    f"`magnum-cluster-api-fix repair --object OBJECT -n {NAMESPACE} "
    "--os-cloud CLOUD"
)
_CLOUD = "CLOUD is an administrator's entry in clouds.yaml."
# Outside a deletion, ``repair CLUSTER`` deletes and releases nothing.
IN_A_CHANGE = {
    cause: dataclasses.replace(cause, next_step=next_step, remedy=None)
    for cause, next_step in {
        CLUSTER_MISSING: "Check that Magnum uses the right management "
        "cluster, and restore the Cluster.",
        OS_CLUSTER_MISSING: "Restore the OpenStackCluster.",
        CREDENTIAL_REFUSED: f"Replace it with {_REPAIR} --credential FILE`.",
        PROJECT_GONE: "Move the workloads to another cluster. Without the "
        "project, this one can get no credential and no server.",
        OWNER_MISSING: "Restore the object that went first, from a backup of "
        "the management cluster.",
        NEVER_PROVISIONED: f"{_AFTER_A_WAIT}, release it with {_ONE_OBJECT}`. "
        f"{_CLOUD}",
        UNKNOWN_FINALIZER: "Restore the controller that owns the finalizer, "
        f"or remove it with {_ONE_OBJECT} --remove-finalizer NAME`. {_CLOUD}",
        SERVER_ERROR: "Fix the fault in Nova. If the machine is leaving, then "
        "run `openstack server delete ID`.",
        CLOUD_REFUSED: CLOUD_REFUSED.next_step,
        VOLUME_STUCK: "Reset it with `openstack volume set --state error ID`, "
        "so that its machine can be replaced or deleted.",
    }.items()
}
