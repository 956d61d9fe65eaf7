"""All that a controller has at hand during a pass."""

import base64
import collections
import dataclasses
import functools
import hashlib
from typing import Any

import yaml

from lab.fake_cloud import fixture as cloud_fixture
from lab.fake_controllers import meta
from lab.fake_controllers.layout import Condition
from lab.fake_controllers.layout import Layout
from lab.fake_controllers.store import Store
from lab.kube import kinds
from lab.kube.client import Object

_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"
_UNCONTROLLED = ("MachineDeployment", "MachineHealthCheck", "OpenStackServer")

#: What a test can hold up. See ``Controllers.hold``.
HOLDS = (
    "drain",
    "pod-finalizer",
    "eviction-webhook",
    "cordon-webhook",
    "volume-detach",
    "node-deletion",
    "unreachable",
    "boot",
    "join",
    "ready",
    "pressure",
    "etcd",
    "lookup",
    "topology",
)


@dataclasses.dataclass(frozen=True)
class Hold:
    what: str
    stack_id: str
    group: str | None


@dataclasses.dataclass
class World:
    store: Store
    layout: Layout
    cloud: cloud_fixture.Cloud
    holds: set[Hold]
    #: By the name of its Machine: whether the Node's kubelet is silent.
    broken_nodes: dict[str, bool]
    #: The names of Machines that get no Node.
    never_joining: set[str]
    names_used: collections.Counter[str]
    workload_kubeconfig: str
    _projects: dict[str, str | None] = dataclasses.field(default_factory=dict)

    def generate_name(self, prefix: str) -> str:
        """Name as Kubernetes does, but alike in every run."""
        prefix = prefix[:58]
        self.names_used[prefix] += 1
        seed = f"{prefix}{self.names_used[prefix]}".encode()
        digest = hashlib.sha256(seed).digest()[:5]
        return prefix + "".join(_ALPHABET[b % len(_ALPHABET)] for b in digest)

    def is_held(self, what: str, obj: Object) -> bool:
        return any(
            Hold(what, meta.stack(obj), group) in self.holds
            for group in (None, self.group_of(obj))
        )

    def group_of(self, obj: Object) -> str | None:
        """Return the name of the Magnum node group."""
        if obj["kind"] == "OpenStackServer":
            obj = self.store.owner(obj, "OpenStackMachine") or obj
        if meta.CONTROL_PLANE in meta.labels(obj):
            return "default-master"
        return meta.labels(obj).get(meta.GROUP)

    def referenced(self, obj: Object, field: str, kind: str) -> Object | None:
        return self.store.get(kind, meta.dig(obj, "spec", field, "name"))

    def openstack_cluster(self, cluster: Object) -> Object | None:
        return self.referenced(
            cluster, "infrastructureRef", "OpenStackCluster"
        )

    def control_plane(self, cluster: Object) -> Object | None:
        return self.referenced(
            cluster, "controlPlaneRef", "KubeadmControlPlane"
        )

    def has_stable_control_plane(self, cluster: Object) -> bool:
        """Whether it is up, and no upgrade of it is under way."""
        version = meta.dig(self.control_plane(cluster), "status", "version")
        wanted = meta.dig(cluster, "spec", "topology", "version")
        return bool(version) and wanted in (None, version)

    def project(self, obj: Object) -> str | None:
        """Log in with an object's identity Secret. None if that fails."""
        name = meta.dig(obj, "spec", "identityRef", "name")
        if name not in self._projects:
            secret = self.store.get("Secret", name)
            auth = _auth(meta.dig(secret, "data", "clouds.yaml") or "")
            self._projects[name] = (
                self.cloud.identity.project_of(auth) if auth else None
            )
        return self._projects[name]

    def create(
        self,
        kind: str,
        name: str,
        owner: Object,
        labels: dict[str, str],
        spec: Object,
        annotations: dict[str, str] | None = None,
    ) -> Object:
        is_controlled = kind not in _UNCONTROLLED
        metadata = {
            "name": name,
            "labels": labels,
            "annotations": annotations or {},
            # An OpenStackServer gets its own once its spec resolves.
            "finalizers": []
            if kind == "OpenStackServer"
            else self.layout.finalizers(kind),
            "ownerReferences": [meta.owner_reference(owner, is_controlled)],
        }
        return self.store.create(kind, {"metadata": metadata, "spec": spec})

    def claim(self, obj: Object) -> None:
        """Add the finalizers of an object's controller."""
        present = obj["metadata"].get("finalizers") or []
        wanted = self.layout.finalizers(obj["kind"])
        finalizers = list(dict.fromkeys([*present, *wanted]))
        self.store.patch(obj, {"metadata": {"finalizers": finalizers}})

    def release(self, obj: Object, only: str | None = None) -> None:
        """Remove the finalizers of an object's controller, and no others."""
        ours = [only] if only else self.layout.finalizers(obj["kind"])
        present = obj["metadata"].get("finalizers") or []
        left = [finalizer for finalizer in present if finalizer not in ours]
        self.store.patch(obj, {"metadata": {"finalizers": left}})

    def report(
        self,
        obj: Object,
        *conditions: Condition,
        v1beta1: Object | None = None,
        **fields: Any,
    ) -> None:
        """Set conditions and status fields, some for v1beta1 only."""
        if not self.layout.v1beta2:
            fields |= v1beta1 or {}
        if not obj["kind"].startswith("OpenStack"):
            fields["observedGeneration"] = obj["metadata"]["generation"]
            paused = Condition("Paused", False, "NotPaused", new=True)
            idle = Condition("Deleting", False, "NotDeleting", new=True)
            is_idle = not meta.deleting(obj) and obj["kind"] in meta.FINALIZERS
            conditions = (paused, *([idle] if is_idle else []), *conditions)
        status = meta.merged(obj.get("status"), fields)
        status = self.layout.with_conditions(obj, status, conditions)
        self.store.patch_status(obj, status)

    def set_conditions(
        self, obj: Object, *conditions: Condition, without: str = ""
    ) -> None:
        """Set conditions of an object that another controller looks after."""
        status = self.layout.with_conditions(
            obj, obj.get("status") or {}, conditions, without
        )
        self.store.patch_status(obj, status)

    def report_pause(self, obj: Object, message: str) -> None:
        paused = Condition("Paused", True, "Paused", message, new=True)
        before = obj.get("status") or {}
        status = self.layout.with_condition(obj, before, paused)
        if obj["kind"] == "Cluster" and not self.layout.old:
            for new in (False, True):
                idle = Condition(
                    "TopologyReconciled", False, "Paused", message, new=new
                )
                status = self.layout.with_condition(obj, status, idle)
        if status != before:
            self.store.patch_status(obj, status)

    def warn(self, obj: Object, reason: str, message: str) -> None:
        self.record(obj, "Warning", reason, message)

    def record(
        self, obj: Object, type: str, reason: str, message: str
    ) -> None:
        """Record an Event, once for each object and reason."""
        name = f"{meta.name(obj)}.{obj['kind']}-{reason}".lower()
        if self.store.kube.get("Event", name):
            return
        subject = meta.owner_reference(obj, controller=False)
        event = {
            "metadata": {"name": name},
            "involvedObject": {**subject, "namespace": kinds.NAMESPACE},
            "type": type,
            "reason": reason,
            "message": message,
            "lastTimestamp": meta.now(),
        }
        self.store.kube.create("Event", event)


@functools.lru_cache(maxsize=1024)
def _auth(encoded: str) -> dict[str, str] | None:
    try:
        clouds = yaml.safe_load(base64.b64decode(encoded))
    except (ValueError, yaml.YAMLError):
        return None
    return meta.dig(clouds, "clouds", "default", "auth")
