"""The kinds that the lab serves, in each generation of Cluster API."""

import dataclasses

NAMESPACE = "magnum-system"
CAPI = "cluster.x-k8s.io"
INFRASTRUCTURE = f"infrastructure.{CAPI}"
RBAC = "rbac.authorization.k8s.io"


@dataclasses.dataclass(frozen=True)
class Kind:
    group: str
    version: str
    name: str
    plural: str
    namespaced: bool = True

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def resource(self) -> str:
        return f"{self.plural}.{self.group}"

    def path(self, namespace: str | None, name: str = "") -> str:
        parts = ["/apis" if self.group else "/api", self.api_version]
        if self.namespaced and namespace:
            parts += ["namespaces", namespace]
        return "/".join(filter(None, [*parts, self.plural, name]))


def _kinds(
    group: str, version: str, *names: str, namespaced: bool = True
) -> list[Kind]:
    plurals = [n.lower() + ("es" if n[-1] == "s" else "s") for n in names]
    return [
        Kind(group, version, name, plural, namespaced)
        for name, plural in zip(names, plurals, strict=True)
    ]


BUILT_IN = [
    *_kinds("", "v1", "ConfigMap", "Event", "Secret", "ServiceAccount"),
    *_kinds("", "v1", "Namespace", namespaced=False),
    *_kinds("apps", "v1", "Deployment"),
    *_kinds("coordination.k8s.io", "v1", "Lease"),
    *_kinds(RBAC, "v1", "Role", "RoleBinding"),
    *_kinds(RBAC, "v1", "ClusterRole", "ClusterRoleBinding", namespaced=False),
    *_kinds(
        "apiextensions.k8s.io",
        "v1",
        "CustomResourceDefinition",
        namespaced=False,
    ),
]


@dataclasses.dataclass(frozen=True)
class Generation:
    name: str
    capi_release: str
    capi_version: str
    capo_release: str
    capo_version: str

    @property
    def old(self) -> bool:
        """Before Cluster API 1.8 and the OpenStackServer kind."""
        return self.name == "old"

    @property
    def v1beta2(self) -> bool:
        return self.capi_version == "v1beta2"

    @property
    def kinds(self) -> list[Kind]:
        capi = self.capi_version
        servers = _kinds(INFRASTRUCTURE, "v1alpha1", "OpenStackServer")
        return [
            *_kinds(CAPI, capi, "Cluster", "ClusterClass", "MachinePool"),
            *_kinds(CAPI, capi, "MachineDeployment", "MachineSet", "Machine"),
            *_kinds(CAPI, capi, "MachineHealthCheck"),
            *_kinds(f"addons.{CAPI}", capi, "ClusterResourceSet"),
            *_kinds(
                f"bootstrap.{CAPI}",
                capi,
                "KubeadmConfig",
                "KubeadmConfigTemplate",
            ),
            *_kinds(
                f"controlplane.{CAPI}",
                capi,
                "KubeadmControlPlane",
                "KubeadmControlPlaneTemplate",
            ),
            *_kinds(
                INFRASTRUCTURE,
                self.capo_version,
                "OpenStackCluster",
                "OpenStackClusterTemplate",
                "OpenStackMachine",
                "OpenStackMachineTemplate",
            ),
            *([] if self.old else servers),
        ]


GENERATIONS = {
    generation.name: generation
    for generation in (
        Generation("old", "1.7.9", "v1beta1", "0.9.2", "v1alpha7"),
        Generation("new", "1.13.2", "v1beta1", "0.14.4", "v1beta1"),
        Generation("v1beta2", "1.13.2", "v1beta2", "0.14.4", "v1beta1"),
    )
}
