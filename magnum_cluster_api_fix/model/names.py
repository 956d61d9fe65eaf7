"""The names that upstream and the OpenStack provider give to things."""

import dataclasses
import re
import secrets

from magnum_cluster_api_fix.model import kinds

# Where upstream keeps every cluster's objects.
NAMESPACE = "magnum-system"
# What upstream gives a new cluster as its stack_id.
STACK_PREFIX = "kube-"
STACK_ID = re.compile(rf"{STACK_PREFIX}[a-z0-9]{{5}}")
MANAGED_GROUP = "Cluster API managed group"
# The provider's forms. Each takes one of ``Names.in_provider``.
NETWORK_FORM = "k8s-clusterapi-cluster-{}"
API_BALANCER_FORM = f"{NETWORK_FORM}-kubeapi"
SECURITY_GROUP_FORM = "k8s-cluster-{}-secgroup-[a-z]+"

_SECRETS = ("ca", "etcd", "proxy", "sa", "kubeconfig", "cloud-config")
_ROTATED = re.compile(r"-rotated-[0-9a-f]{8}$")


@dataclasses.dataclass(frozen=True)
class Names:
    """The names of one cluster.

    An empty part is not known, or is not the cluster's own.
    """

    namespace: str
    stack: str
    uuid: str

    @property
    def in_provider(self) -> tuple[str, ...]:
        """What the provider's releases call the cluster."""
        stack = self.stack
        return (stack, f"{self.namespace}-{stack}") if stack else ()

    @property
    def prefix(self) -> str:
        """How the names of its machines, servers and ports start."""
        return f"{self.stack}-" if self.stack else ""

    def secret(self, suffix: str) -> str:
        return f"{self.prefix}{suffix}"

    @property
    def cloud_config(self) -> str:
        """The Secret that holds its cloud credential."""
        return self.secret("cloud-config")

    @property
    def secrets(self) -> list[str]:
        return [self.secret(each) for each in _SECRETS if self.stack]

    @property
    def add_ons(self) -> list[tuple[kinds.Kind, str]]:
        """Its ClusterResourceSets, each followed by what it applies."""
        sets = [self.uuid]
        if self.stack:
            sets.append(self.secret("cloud-provider"))
        both = (kinds.RESOURCE_SET, kinds.SECRET)
        found = [(kind, name) for name in sets for kind in both]
        return [*found, (kinds.CONFIG_MAP, self.uuid)]


def lease(cluster_uuid: str) -> str:
    return f"cluster-{cluster_uuid}"


def credential_description(cluster_uuid: str) -> str:
    return f"Magnum cluster ({cluster_uuid})"


def rotated_credential(cluster_uuid: str) -> str:
    """Return a unique name for a cluster's new credential.

    Its user may also own the old credential, and Keystone refuses the same
    name twice.
    """
    return f"{cluster_uuid}-rotated-{secrets.token_hex(4)}"


def cluster_of_credential(name: str) -> str:
    """Return the UUID in a name that upstream or a rotation has given."""
    return _ROTATED.sub("", name)
