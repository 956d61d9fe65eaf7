"""The Kubernetes kinds, labels and annotations that the package knows."""

import dataclasses
import re

CLUSTER_LABEL = "cluster.x-k8s.io/cluster-name"
GROUP_LABEL = "topology.cluster.x-k8s.io/deployment-name"
CONTROL_PLANE_LABEL = "cluster.x-k8s.io/control-plane"
UUID_LABEL = "cluster-uuid"
OWNER_LABELS = (UUID_LABEL, CLUSTER_LABEL)

PAUSED = "cluster.x-k8s.io/paused"
# A set that has too many Machines removes those with this annotation first.
DELETE_FIRST = "cluster.x-k8s.io/delete-machine"
BLOCK_MOVE = "clusterctl.cluster.x-k8s.io/block-move"
DELETE_FOR_MOVE = "clusterctl.cluster.x-k8s.io/delete-for-move"
PRE_DRAIN_HOOK = "pre-drain.delete.hook.machine.cluster.x-k8s.io"
PRE_TERMINATE_HOOK = "pre-terminate.delete.hook.machine.cluster.x-k8s.io"
CONTROL_PLANE_HOOK = f"{PRE_TERMINATE_HOOK}/kcp-cleanup"
EXCLUDE_DRAIN = "machine.cluster.x-k8s.io/exclude-node-draining"
EXCLUDE_VOLUME_WAIT = (
    "machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach"
)

# In the topology of older releases: a cloud.conf, for a file on each node.
CLOUD_CONF_VARIABLE = "cloudControllerManagerConfig"
# In the workload cluster: the Secrets that hold a copy of its credential.
WORKLOAD_NAMESPACE = "kube-system"
WORKLOAD_SECRETS = ("cloud-config", "csi-manila-secrets")
# Magnum's column for each certificate, by the suffix of its Secret's name.
CERTIFICATES = {
    "ca": "ca_cert_ref",
    "etcd": "etcd_ca_cert_ref",
    "proxy": "front_proxy_ca_cert_ref",
    "sa": "magnum_cert_ref",
}

# Stands for the control plane among a topology's entries.
CONTROL_PLANE_ENTRY = ""

CAPI = "cluster.x-k8s.io"
INFRASTRUCTURE_GROUP = "infrastructure.cluster.x-k8s.io"


@dataclasses.dataclass(frozen=True)
class Kind:
    group: str
    name: str
    plural: str
    # Empty where discovery decides.
    version: str = dataclasses.field(default="", compare=False)
    # Not being installed means "there are none", not "wrong cluster".
    optional: bool = dataclasses.field(default=False, compare=False)

    @property
    def resource(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural


CLUSTER = Kind(CAPI, "Cluster", "clusters")
CLUSTER_CLASS = Kind(CAPI, "ClusterClass", "clusterclasses")
DEPLOYMENT = Kind(CAPI, "MachineDeployment", "machinedeployments")
MACHINE_SET = Kind(CAPI, "MachineSet", "machinesets")
MACHINE = Kind(CAPI, "Machine", "machines")
CONTROL_PLANE = Kind(
    f"controlplane.{CAPI}",
    "KubeadmControlPlane",
    "kubeadmcontrolplanes",
    optional=True,
)
BOOTSTRAP = Kind(
    f"bootstrap.{CAPI}", "KubeadmConfig", "kubeadmconfigs", optional=True
)
RESOURCE_SET = Kind(
    f"addons.{CAPI}",
    "ClusterResourceSet",
    "clusterresourcesets",
    optional=True,
)
OS_CLUSTER = Kind(
    INFRASTRUCTURE_GROUP, "OpenStackCluster", "openstackclusters"
)
OS_MACHINE = Kind(
    INFRASTRUCTURE_GROUP, "OpenStackMachine", "openstackmachines"
)
OS_SERVER = Kind(
    INFRASTRUCTURE_GROUP, "OpenStackServer", "openstackservers", optional=True
)
SECRET = Kind("", "Secret", "secrets", version="v1")
CONFIG_MAP = Kind("", "ConfigMap", "configmaps", version="v1")
EVENT = Kind("", "Event", "events", version="v1")
LEASE = Kind("coordination.k8s.io", "Lease", "leases", version="v1")

_DAEMON_SET = Kind("apps", "DaemonSet", "daemonsets", version="v1")
_POD_DEPLOYMENT = Kind("apps", "Deployment", "deployments", version="v1")
# In the workload cluster: upstream's add-ons that read the credential only
# when they start. Manila's plugins get it anew with each request.
WORKLOAD_ADD_ONS = (
    (_DAEMON_SET, "openstack-cloud-controller-manager"),
    (_POD_DEPLOYMENT, "openstack-cinder-csi-controllerplugin"),
    (_DAEMON_SET, "openstack-cinder-csi-nodeplugin"),
    # Their names before the driver's release 0.30.
    (_POD_DEPLOYMENT, "csi-cinder-controllerplugin"),
    (_DAEMON_SET, "csi-cinder-nodeplugin"),
)

# Parents come first: a child made by a parent that has since gone is then
# still seen.
TREE = (
    DEPLOYMENT,
    CONTROL_PLANE,
    MACHINE_SET,
    MACHINE,
    OS_CLUSTER,
    OS_MACHINE,
    OS_SERVER,
)
# Each of these stands for one server.
MACHINE_KINDS = (MACHINE, OS_MACHINE, OS_SERVER)
# Their controller needs the cluster's cloud credential.
PROVIDER_KINDS = (OS_CLUSTER, OS_MACHINE, OS_SERVER)

KNOWN_FINALIZERS = frozenset(
    {
        "cluster.cluster.x-k8s.io",
        "machinedeployment.topology.cluster.x-k8s.io",
        "cluster.x-k8s.io/machinedeployment",
        "machineset.topology.cluster.x-k8s.io",
        "cluster.x-k8s.io/machineset",
        "machine.cluster.x-k8s.io",
        "machinepool.cluster.x-k8s.io",
        "kubeadm.controlplane.cluster.x-k8s.io",
        "openstackcluster.infrastructure.cluster.x-k8s.io",
        "openstackmachine.infrastructure.cluster.x-k8s.io",
        "openstackserver.infrastructure.cluster.x-k8s.io",
        "foregroundDeletion",
        "orphan",
    }
)

_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def is_label_value(text: str) -> bool:
    """Say whether a text can go into a selector and stay one value."""
    return _LABEL_VALUE.fullmatch(text) is not None
