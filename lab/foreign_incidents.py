"""Four incidents in the shapes in which they happened, without Magnum.

Each has a namespace of its own, where no controller acts.
"""

from collections.abc import Callable
import dataclasses

from lab import fixture
from lab.fake_controllers import layout
from lab.fake_controllers import meta
from lab.kube import kinds
from lab.kube.client import Object

REFUSAL = (
    "Cloud provider message - machine codes error: code = [Internal] message "
    "= [403 Forbidden: the instance is in the wrong state for this operation]"
)


@dataclasses.dataclass(frozen=True)
class Stuck:
    """The object that an operator would ask about."""

    #: PLURAL.GROUP/NAME
    target: str
    namespace: str
    #: The name that its server has, or would have had.
    server_name: str | None = None


class _Site:
    def __init__(self, lab: fixture.Lab, namespace: str) -> None:
        self._kube = lab.kube
        self._layout = lab.controllers.layout
        self.namespace = namespace
        lab.kube.ensure_namespace(namespace)

    def add(
        self,
        kind: str,
        name: str,
        finalizer: str,
        spec: Object,
        status: Object,
        owner: Object | None = None,
        **metadata: object,
    ) -> Object:
        metadata |= {"name": name, "finalizers": [finalizer]}
        if owner:
            metadata["ownerReferences"] = [meta.owner_reference(owner)]
        body = {"metadata": metadata, "spec": spec, "status": status}
        return self._kube.create(kind, body, self.namespace)

    def reference(self, api_version: str, kind: str, name: str) -> Object:
        if self._layout.v1beta2:
            group = api_version.partition("/")[0]
            return {"apiGroup": group, "kind": kind, "name": name}
        return {
            "apiVersion": api_version,
            "kind": kind,
            "name": name,
            "namespace": self.namespace,
        }

    def stuck(self, kind: str, name: str, server: str | None = None) -> Stuck:
        resource = self._kube.kinds[kind].resource
        return Stuck(f"{resource}/{name}", self.namespace, server)


def parent_gone(lab: fixture.Lab) -> Stuck:
    """Cluster API on AWS: the pool needs a control plane that went first."""
    site = _Site(lab, "rosa")
    planes, infrastructure = (
        f"controlplane.{kinds.CAPI}",
        kinds.INFRASTRUCTURE,
    )
    for group, kind in (
        (planes, "ROSAControlPlane"),
        (infrastructure, "ROSACluster"),
        (infrastructure, "ROSAMachinePool"),
    ):
        lab.kube.install_crd(group, "v1beta2", kind, f"{kind.lower()}s")
    api = f"{infrastructure}/v1beta2"
    labels = {meta.CLUSTER: "rosa"}
    cluster = site.add(
        "Cluster",
        "rosa",
        meta.FINALIZERS["Cluster"],
        {
            "controlPlaneRef": site.reference(
                f"{planes}/v1beta2", "ROSAControlPlane", "rosa-control-plane"
            ),
            "infrastructureRef": site.reference(api, "ROSACluster", "rosa"),
        },
        {"phase": "Deleting"},
    )
    machine = {
        "clusterName": "rosa",
        "bootstrap": {"dataSecretName": "unused"},
        "infrastructureRef": site.reference(api, "ROSAMachinePool", "workers"),
    }
    pool = site.add(
        "MachinePool",
        "workers",
        "machinepool.cluster.x-k8s.io",
        {"clusterName": "rosa", "template": {"spec": machine}},
        {"phase": "Deleting"},
        cluster,
        labels=labels,
    )
    site.add(
        "ROSAMachinePool",
        "workers",
        f"rosamachinepools.{infrastructure}",
        {"nodePoolName": "workers"},
        {"ready": True},
        pool,
        labels=labels,
    )
    lab.kube.delete("Cluster", "rosa", site.namespace)
    for kind in ("MachinePool", "ROSAMachinePool"):
        lab.kube.delete(kind, "workers", site.namespace)
    return site.stuck("Cluster", "rosa")


def paused_bastion(lab: fixture.Lab) -> Stuck:
    """A move waits for a bastion that its own pause froze. None deletes."""
    site = _Site(lab, "moving")
    shape = lab.controllers.layout
    if shape.old:
        lab.kube.install_crd(
            kinds.INFRASTRUCTURE,
            "v1alpha1",
            "OpenStackServer",
            "openstackservers",
        )
    api = lab.kube.kinds["OpenStackCluster"].api_version
    labels = {meta.CLUSTER: "edge"}
    reference = site.reference(api, "OpenStackCluster", "edge")
    cluster = site.add(
        "Cluster",
        "edge",
        meta.FINALIZERS["Cluster"],
        {"paused": True, "infrastructureRef": reference},
        {"phase": "Provisioning"},
    )
    machine = {"flavor": "m1.small", "image": {"filter": {"name": "ubuntu"}}}
    bastion = (
        {"instance": {"flavor": "m1.small"}}
        if shape.old
        else {"spec": machine}
    )
    infrastructure = site.add(
        "OpenStackCluster",
        "edge",
        meta.FINALIZERS["OpenStackCluster"],
        {**shape.identity("edge"), "bastion": {"enabled": True, **bastion}},
        {"ready": False},
        cluster,
        labels=labels,
    )
    site.add(
        "OpenStackServer",
        "edge-bastion",
        meta.FINALIZERS["OpenStackServer"],
        {**shape.identity("edge"), **machine, "ports": [{}], "sshKeyName": ""},
        {"ready": False},
        labels=labels,
        ownerReferences=[
            meta.owner_reference(infrastructure, controller=False)
        ],
    )
    paused = layout.Condition(
        "Paused", message="Cluster spec.paused is set to true", new=True
    )
    status = shape.with_condition(cluster, {}, paused)
    lab.kube.patch_status("Cluster", "edge", status, site.namespace)
    return site.stuck("Cluster", "edge", "edge-bastion")


def never_provisioned(lab: fixture.Lab) -> Stuck:
    """OKD: a Machine with a spec that its controller cannot parse."""
    site = _Site(lab, "openshift-machine-api")
    group, name = "machine.openshift.io", "okd-worker-0-x7k2p"
    kind = lab.kube.install_crd(group, "v1beta1", "Machine", "machines")
    lab.kube.install_crd(group, "v1beta1", "MachineSet", "machinesets")
    long_gone = {
        "apiVersion": f"{group}/v1beta1",
        "kind": "MachineSet",
        "metadata": {
            "name": "okd-worker-0",
            "uid": "0b1e6c1c-52d5-4a0e-9d0c-6f3f4b6a7c11",
        },
    }
    # The controller wants a list of ports.
    value = {"flavor": "m1.small", "ports": {"networkID": "storage"}}
    site.add(
        kind,
        name,
        f"machine.{group}",
        {"providerSpec": {"value": value}},
        {"phase": "Deleting"},
        long_gone,
    )
    lab.kube.delete(kind, name, site.namespace)
    return site.stuck(kind, name, name)


def cloud_refuses(lab: fixture.Lab) -> Stuck:
    """Gardener: the cloud will not delete a busy server, which lives on."""
    site = _Site(lab, "shoot--garden--app")
    group, name = "machine.sapcloud.io", "app-worker-z1-5d9c7-m4xqz"
    kind = lab.kube.install_crd(group, "v1alpha1", "Machine", "machines")
    server = lab.cloud.add_server(name, refuse_delete=True)
    site.add(
        kind,
        name,
        f"{group}/machine-controller-manager",
        {"providerID": f"openstack:///RegionOne/{server.id}"},
        {
            "currentStatus": {"phase": "Terminating"},
            "lastOperation": {
                "type": "Delete",
                "state": "Failed",
                "description": REFUSAL,
                "lastUpdateTime": meta.now(),
            },
        },
    )
    lab.kube.delete(kind, name, site.namespace)
    return site.stuck(kind, name, name)


SCENARIOS: dict[str, Callable[[fixture.Lab], Stuck]] = {
    "parent-gone": parent_gone,
    "paused-bastion": paused_bastion,
    "never-provisioned": never_provisioned,
    "cloud-refuses": cloud_refuses,
}
