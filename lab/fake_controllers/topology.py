"""The topology controller: from a Cluster's spec to its parts."""

import hashlib
import json
import re

from lab.fake_controllers import health_check
from lab.fake_controllers import meta
from lab.fake_controllers.layout import Condition
from lab.fake_controllers.world import World
from lab.kube import kinds
from lab.kube.client import Object

_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", re.ASCII)
_TIMEOUTS = ("nodeDrainTimeout", "nodeVolumeDetachTimeout")


class _Failed(Exception):
    pass


def reconcile(world: World, cluster: Object) -> list[Condition]:
    """Return the ``TopologyReconciled`` conditions."""
    topology = meta.dig(cluster, "spec", "topology")
    if not topology:
        return []
    try:
        _reconcile(world, cluster, topology)
    except _Failed as error:
        name, text = "TopologyReconciled", str(error)
        return [
            Condition(name, False, "TopologyReconcileFailed", text, "Error"),
            Condition(name, False, "ReconcileFailed", text, new=True),
        ]
    return [
        Condition("TopologyReconciled"),
        Condition("TopologyReconciled", True, "ReconcileSucceeded", new=True),
    ]


def class_name(cluster: Object) -> str:
    topology = cluster["spec"]["topology"]
    return topology.get("class") or topology["classRef"]["name"]


def _missing_template(name: str) -> str:
    kind, full = "OpenStackMachineTemplate", f"{kinds.NAMESPACE}/{name}"
    failed = f"failed to retrieve {kind} {full}"
    return (
        "error reading current state of the Cluster topology: "
        f"MachineDeployment {full} Infrastructure reference could not be "
        f"retrieved: {failed}: {failed}: "
        f'{kind}.{kinds.INFRASTRUCTURE} "{name}" not found'
    )


def _reconcile(world: World, cluster: Object, topology: Object) -> None:
    stack, name = meta.name(cluster), class_name(cluster)
    if not world.store.get("ClusterClass", name):
        where = "" if world.layout.old else f"{kinds.NAMESPACE}/"
        raise _Failed(
            f"failed to retrieve ClusterClass {where}{name}: "
            f'ClusterClass.cluster.x-k8s.io "{name}" not found'
        )
    if world.is_held("topology", cluster):
        raise _Failed(_missing_template(f"{stack}-default-worker"))
    variables = _values(topology.get("variables"))
    _part(
        world,
        cluster,
        "infrastructureRef",
        "OpenStackCluster",
        world.layout.identity(stack),
    )
    _control_plane(world, cluster, topology, variables)

    entries = meta.dig(topology, "workers", "machineDeployments") or []
    deployments = world.store.of_cluster(stack, "MachineDeployment")
    by_group = {meta.labels(d).get(meta.GROUP): d for d in deployments}
    for entry in entries:
        _deployment(
            world, cluster, entry, variables, by_group.get(entry["name"])
        )
    wanted = {None, *(entry["name"] for entry in entries)}
    for deployment in deployments:
        if meta.labels(deployment).get(meta.GROUP) not in wanted:
            world.store.delete(deployment)
            if check := world.store.get(
                health_check.KIND, meta.name(deployment)
            ):
                world.store.delete(check)


def _values(variables: list[Object] | None) -> Object:
    return {v["name"]: v.get("value") for v in variables or []}


def _shape(variables: Object, flavor: str, version: str) -> str:
    return json.dumps(
        {
            "flavor": variables.get(flavor) or "",
            "image": variables.get("imageUUID") or "",
            "server_group": variables.get("serverGroupId"),
            "boot_volume": meta.dig(variables, "bootVolume", "size"),
            "version": version,
        }
    )


def _template(world: World, prefix: str, shape: str) -> Object:
    suffix = hashlib.sha256(shape.encode()).hexdigest()[:5]
    name = (f"{prefix}-"[:58] + suffix).lower().replace("_", "-")
    return world.layout.reference("OpenStackMachineTemplate", name)


def _part(
    world: World,
    cluster: Object,
    field: str,
    kind: str,
    spec: Object,
    annotations: dict[str, str] | None = None,
) -> Object:
    """Return the object behind one of the Cluster's references."""
    stack = meta.name(cluster)
    if name := meta.dig(cluster, "spec", field, "name"):
        if found := world.store.get(kind, name):
            return found
        raise _Failed(
            "error reading current state of the Cluster topology: failed to "
            f'read {kind} {name}: {kind} "{name}" not found'
        )
    # An upgrade by PUT can drop the reference.
    part = next(iter(world.store.of_cluster(stack, kind)), None)
    if part is None:
        name = world.generate_name(f"{stack}-")
        labels = {meta.CLUSTER: stack}
        part = world.create(kind, name, cluster, labels, spec, annotations)
    reference = world.layout.reference(kind, meta.name(part))
    world.store.patch(cluster, {"spec": {field: reference}})
    return part


def _control_plane(
    world: World, cluster: Object, topology: Object, variables: Object
) -> None:
    version = topology["version"]
    shape = _shape(variables, "controlPlaneFlavor", version)
    template = {
        "infrastructureRef": _template(world, meta.name(cluster), shape)
    }
    spec = {
        "replicas": meta.dig(topology, "controlPlane", "replicas") or 1,
        "version": version,
        "kubeadmConfigSpec": {"format": "cloud-config"},
        "machineTemplate": {"spec": template}
        if world.layout.v1beta2
        else template,
    }
    annotations = {meta.SHAPE: shape}
    plane = _part(
        world,
        cluster,
        "controlPlaneRef",
        "KubeadmControlPlane",
        spec,
        annotations,
    )
    world.store.patch(
        plane, {"metadata": {"annotations": annotations}, "spec": spec}
    )
    entry = topology.get("controlPlane")
    _health_check(world, cluster, entry, plane, {meta.CONTROL_PLANE: ""})


def _health_check(
    world: World,
    cluster: Object,
    entry: Object | None,
    target: Object,
    labels: dict[str, str],
) -> None:
    """Give a MachineDeployment or control plane one, unless it is off."""
    stack, name = meta.name(cluster), meta.name(target)
    is_off = world.layout.healing(False).items() <= (entry or {}).items()
    check = world.store.get(health_check.KIND, name)
    if check and is_off:
        world.store.delete(check)
    elif not (check or is_off):
        owned = {meta.OWNED: ""}
        world.create(
            health_check.KIND,
            name,
            cluster,
            {meta.CLUSTER: stack} | owned,
            health_check.new_spec(world.layout, stack, labels | owned),
        )


def _deployment(
    world: World,
    cluster: Object,
    entry: Object,
    variables: Object,
    deployment: Object | None,
) -> None:
    stack, group = meta.name(cluster), entry["name"]
    if not _LABEL_VALUE.fullmatch(group):
        raise _Failed(
            "failed to create MachineDeployment: metadata.labels: Invalid "
            f"value: {json.dumps(group)}"
        )
    if deployment and meta.deleting(deployment):
        return
    version = cluster["spec"]["topology"]["version"]
    running = meta.dig(deployment, "spec", "template", "spec", "version")
    # Nothing of it changes until the control plane has been upgraded.
    if running not in (None, version) and not world.has_stable_control_plane(
        cluster
    ):
        return
    overrides = _values(meta.dig(entry, "variables", "overrides"))
    shape = _shape(variables | overrides, "flavor", version)
    labels = {meta.CLUSTER: stack, meta.GROUP: group, meta.OWNED: ""}
    machine = {
        "clusterName": stack,
        "version": version,
        "bootstrap": {"dataSecretName": f"{stack}-bootstrap"},
        "infrastructureRef": _template(world, f"{stack}-{group}", shape),
    }
    for field in _TIMEOUTS:
        if seconds := world.layout.read_timeout(entry, field):
            machine = meta.merged(
                machine, world.layout.timeout(field, seconds)
            )
    metadata = {
        "labels": {**(meta.dig(entry, "metadata", "labels") or {}), **labels}
    }
    if annotations := meta.dig(entry, "metadata", "annotations"):
        metadata["annotations"] = annotations
    spec = {
        "clusterName": stack,
        "selector": {"matchLabels": labels},
        "template": {"metadata": metadata, "spec": machine},
    }
    # Without a count, the autoscaler decides.
    if entry.get("replicas") is not None:
        spec["replicas"] = entry["replicas"]
    ours = {meta.SHAPE: shape}
    if deployment:
        patch = {"metadata": {"annotations": ours}, "spec": spec}
        world.store.patch(deployment, patch)
    else:
        prefix = f"{stack}-{group}-".lower().replace("_", "-")
        name = world.generate_name(prefix)
        spec = {"replicas": _first_count(entry), **spec}
        deployment = world.create(
            "MachineDeployment", name, cluster, labels, spec, ours
        )
    _health_check(world, cluster, entry, deployment, {meta.GROUP: group})


def _first_count(entry: Object) -> int:
    """Return what the MachineDeployment's webhook gives one with no count."""
    annotations = meta.dig(entry, "metadata", "annotations") or {}
    if meta.MIN_SIZE in annotations and meta.MAX_SIZE in annotations:
        return int(annotations[meta.MIN_SIZE])
    return 1
