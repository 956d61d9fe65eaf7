"""What the controllers read and write during one pass."""

import abc
import collections
from collections.abc import Callable
import uuid

from lab.fake_controllers import meta
from lab.kube import client
from lab.kube import fixture as kube_fixture
from lab.kube import shortcut
from lab.kube.client import Object

#: Parents before children.
KINDS = (
    "ClusterClass",
    "ClusterResourceSet",
    "Cluster",
    "OpenStackCluster",
    "KubeadmControlPlane",
    "MachineDeployment",
    "MachineSet",
    "Machine",
    "MachineHealthCheck",
    "KubeadmConfig",
    "OpenStackMachine",
    "OpenStackServer",
    "Secret",
)
_BELOW_CLUSTER = KINDS[KINDS.index("Cluster") + 1 : KINDS.index("Secret")]
# Add-ons and Helm releases, which the simulated controllers never touch.
_OTHER_SECRETS = ("addons.cluster.x-k8s.io/resource-set", "helm.sh/release.v1")


class Store(abc.ABC):
    """Objects by name, owner and cluster."""

    def __init__(self, kube: kube_fixture.Kube) -> None:
        self.kube = kube
        self.changes = 0
        # These go past the API server, which is quicker.
        self._direct = () if kube.checks_objects else _BELOW_CLUSTER
        self._by_kind: dict[str, dict[str, Object]] = {k: {} for k in KINDS}
        self._by_uid: dict[str, Object] = {}
        self._by_owner = collections.defaultdict(list)
        self._by_stack = collections.defaultdict(list)

    def all(self, kind: str) -> list[Object]:
        return list(self._by_kind[kind].values())

    def get(self, kind: str, name: str | None) -> Object | None:
        return self._by_kind[kind].get(name or "")

    def of_cluster(self, stack: str, kind: str) -> list[Object]:
        return list(self._by_stack[stack, kind])

    def children(self, owner: Object, kind: str) -> list[Object]:
        return list(self._by_owner[owner["metadata"]["uid"], kind])

    def owner(self, obj: Object, kind: str) -> Object | None:
        for reference in meta.owners(obj):
            if reference["kind"] == kind:
                return self._by_uid.get(reference["uid"])
        return None

    def is_orphan(self, obj: Object) -> bool:
        """Whether it has owners, and every one is known to be gone."""
        references = meta.owners(obj)
        return bool(references) and all(
            r["kind"] in KINDS and r["uid"] not in self._by_uid
            for r in references
        )

    @abc.abstractmethod
    def create(self, kind: str, body: Object) -> Object: ...

    @abc.abstractmethod
    def patch(self, obj: Object, patch: Object) -> None: ...

    @abc.abstractmethod
    def patch_status(self, obj: Object, status: Object) -> None: ...

    @abc.abstractmethod
    def delete(self, obj: Object) -> None: ...

    def _new(self, kind: str, body: Object) -> Object:
        typed = {"apiVersion": self.kube.kinds[kind].api_version, "kind": kind}
        identity = {"uid": str(uuid.uuid4()), "generation": 1}
        return meta.merged(body | typed, {"metadata": identity})

    def _index(self, obj: Object) -> Object:
        kind = obj["kind"]
        self._by_kind[kind][meta.name(obj)] = obj
        self._by_uid[obj["metadata"]["uid"]] = obj
        self._by_stack[meta.stack(obj), kind].append(obj)
        for reference in meta.owners(obj):
            self._by_owner[reference["uid"], kind].append(obj)
        return obj


class Snapshot(Store):
    """One list of each kind. Writes show in the next snapshot only."""

    def __init__(self, kube: kube_fixture.Kube) -> None:
        super().__init__(kube)
        #: By UID: what this pass has put into etcd.
        self._written: dict[str, Object] = {}
        served = [kind for kind in reversed(KINDS) if kind in kube.kinds]
        for obj in kube.list_together(served):
            if obj.get("type") not in _OTHER_SECRETS:
                self._index(obj)

    def create(self, kind: str, body: Object) -> Object:
        self.changes += 1
        if kind not in self._direct:
            return self.kube.create(kind, body)
        made = self._new(kind, body)
        self.kube.store_together([made])
        return made

    def patch(self, obj: Object, patch: Object) -> None:
        if meta.merged(obj, patch) == obj:
            return
        self.changes += 1
        stored = self._stored(obj)
        if "finalizers" in patch.get("metadata", {}):
            # The list is replaced whole, so it must be the one we read.
            if stored is not obj:
                return
            version = obj["metadata"]["resourceVersion"]
            patch = meta.merged(
                patch, {"metadata": {"resourceVersion": version}}
            )
        if obj["kind"] not in self._direct or not self._replace(
            obj, shortcut.updated(stored, meta.merged(stored, patch))
        ):
            self._write(self.kube.patch, obj, patch)

    def patch_status(self, obj: Object, status: Object) -> None:
        before = obj.get("status")
        if status == before or meta.merged(before, status) == before:
            return
        self.changes += 1
        after = meta.merged(self._stored(obj), {"status": status})
        if not (self._direct and self._replace(obj, after)):
            self._write(self.kube.patch_status, obj, status)
        # A second write in this pass must not undo the first.
        obj["status"] = meta.merged(before, status)

    def delete(self, obj: Object) -> None:
        if meta.deleting(obj):
            return
        self.changes += 1
        if obj["kind"] not in self._direct or not self._replace(
            obj, shortcut.deleted(self._stored(obj))
        ):
            self.kube.delete(obj["kind"], meta.name(obj))

    def _stored(self, obj: Object) -> Object:
        return self._written.get(obj["metadata"]["uid"], obj)

    def _replace(self, obj: Object, after: Object | None) -> bool:
        """Return False if it has changed in a way that is not known here."""
        version = self.kube.store_instead(self._stored(obj), after)
        if version and after:
            newer = {"metadata": {"resourceVersion": version}}
            self._written[obj["metadata"]["uid"]] = meta.merged(after, newer)
        return bool(version)

    def _write(
        self, send: Callable[..., Object], obj: Object, patch: Object
    ) -> None:
        try:
            send(obj["kind"], meta.name(obj), patch)
        except client.ApiError as error:
            if error.status not in (404, 409):
                raise


class Draft(Store):
    """Objects in memory, whose writes show at once.

    Seeding lets the controllers finish here, then writes each object once.
    """

    def create(self, kind: str, body: Object) -> Object:
        self.changes += 1
        return self._index(self._new(kind, body))

    def delete(self, obj: Object) -> None:
        raise ValueError(f"Seeding cannot delete {meta.name(obj)}")

    def include(self, obj: Object) -> Object:
        """Add an object that exists already."""
        return self._index(obj)

    def patch(self, obj: Object, patch: Object) -> None:
        result = meta.merged(obj, patch)
        if result != obj:
            self.changes += 1
            obj.update(result)

    def patch_status(self, obj: Object, status: Object) -> None:
        if status != obj.get("status"):
            self.patch(obj, {"status": status})

    def write(self) -> None:
        """Create the new objects, and bring an included Cluster up to date."""
        direct = self._direct
        self.kube.store_together(o for kind in direct for o in self.all(kind))
        uids: dict[str, str] = {}
        for kind in KINDS:
            if kind in direct:
                continue
            for obj in self.all(kind):
                metadata = obj["metadata"]
                if "resourceVersion" in metadata:
                    if kind == "Cluster":
                        self._update_cluster(obj)
                    continue
                draft_uid = metadata.pop("uid")
                for reference in meta.owners(obj):
                    old = reference["uid"]
                    reference["uid"] = uids.get(old, old)
                made = self.kube.create(kind, obj)
                uids[draft_uid] = made["metadata"]["uid"]

    def _update_cluster(self, cluster: Object) -> None:
        spec = {k: v for k, v in cluster["spec"].items() if k != "topology"}
        metadata = {"finalizers": cluster["metadata"]["finalizers"]}
        name = meta.name(cluster)
        patched = self.kube.patch(
            "Cluster", name, {"metadata": metadata, "spec": spec}
        )
        seen = {"observedGeneration": patched["metadata"]["generation"]}
        self.kube.patch_status("Cluster", name, cluster["status"] | seen)
