"""An empty management cluster for one test."""

from collections.abc import Callable
from collections.abc import Iterable
import json

import fixtures

from lab import processes
from lab import programs
from lab import shared
from lab.kube import access
from lab.kube import audit
from lab.kube import client
from lab.kube import crds
from lab.kube import kinds
from lab.kube import proxy
from lab.kube import rights
from lab.kube import server
from lab.kube import shortcut


class Kube(fixtures.Fixture, client.Client):
    """The process's API server for a generation, wiped, and a client for it.

    :param proxied: False points Magnum straight at the API server, so that
        ``faults`` does nothing. The newest driver keeps the first address
        that it reads, so do not mix the two in one process.
    :param real_gc: run Kubernetes' own garbage collector.
    """

    def __init__(
        self, generation: str, proxied: bool = True, real_gc: bool = False
    ) -> None:
        fixtures.Fixture.__init__(self)
        self.generation = kinds.GENERATIONS[generation]
        self.real_gc = real_gc
        #: Whether real schemas or webhooks must see each write.
        self.checks_objects = crds.uses_real_schemas()
        self._proxied = proxied

    def _setUp(self) -> None:
        self._server = server.get(self.generation)
        self._server.wipe()
        client.Client.__init__(
            self, self._server.url, self._server.known_kinds()
        )
        self.addCleanup(self.close)
        self.rights = self.useFixture(rights.Rights(self))
        self.audit = audit.Audit(self._server.audit_log)
        self.faults = proxy.get()
        self.faults.start_over(self.url)
        self.addCleanup(self.faults.clear)

        self.kubeconfig = shared.folder() / "magnum.kubeconfig"
        self.admin_kubeconfig = shared.folder() / "admin.kubeconfig"
        magnum_url = self.faults.url if self._proxied else self.url
        for path, url, user in (
            (self.kubeconfig, magnum_url, access.MAGNUM),
            (self.admin_kubeconfig, self.url, access.LAB),
        ):
            path.touch(mode=0o600)
            path.write_text(access.get().kubeconfig(url, user))
        if self.real_gc:
            self._start_garbage_collector()

    def install_crd(
        self, group: str, version: str, kind: str, plural: str
    ) -> str:
        """Serve a foreign kind for this test, and return ``PLURAL.GROUP``.

        The client takes that as a kind; the kind's name too, if it is free.
        """
        foreign = kinds.Kind(group, version, kind, plural)
        self._server.install(foreign)
        self.kinds.setdefault(kind, foreign)
        self.kinds[foreign.resource] = foreign
        return foreign.resource

    def uninstall_crd(self, kind: str) -> None:
        """Stop serving a kind for this test. Its objects go too."""
        gone = self.kinds[kind]
        self._server.uninstall(gone)
        self.kinds = {k: v for k, v in self.kinds.items() if v != gone}

    def list_together(self, names: Iterable[str]) -> list[client.Object]:
        """Return the objects of several kinds in Magnum's namespace.

        It reads etcd once, which costs less than one list from the API server.
        """
        prefixes = list(map(self._prefix, names))
        found = []
        for entries in self._server.etcd.read(prefixes):
            for entry in entries:
                obj = json.loads(entry.value)
                obj["metadata"]["resourceVersion"] = entry.revision
                found.append(obj)
        return found

    def store_together(self, objects: Iterable[client.Object]) -> None:
        """Write new objects, status and UID included, straight into etcd.

        No schema checks them, and they have no ``managedFields``.
        """
        added = {
            "namespace": kinds.NAMESPACE,
            "creationTimestamp": shortcut.now(),
        }
        values = {}
        for obj in objects:
            # The API server leaves out what is empty.
            metadata = {k: v for k, v in obj["metadata"].items() if v} | added
            key = self._prefix(obj["kind"]) + metadata["name"]
            values[key] = json.dumps(obj | {"metadata": metadata}).encode()
        self._server.etcd.write(values)

    def store_instead(
        self, before: client.Object, after: client.Object | None
    ) -> str | None:
        """Replace an object straight in etcd, or remove it with None.

        Return its new version, or None if it is no longer as ``before``.
        """
        metadata, value = before["metadata"], None
        if after:
            stored = dict(after["metadata"])
            del stored["resourceVersion"]
            value = json.dumps(after | {"metadata": stored}).encode()
        key = self._prefix(before["kind"]) + metadata["name"]
        return self._server.etcd.replace(
            key, metadata["resourceVersion"], value
        )

    def rewrite_all(self, change: Callable[[str], str]) -> None:
        """Change the stored JSON of every object in Magnum's namespace."""
        names = [name for name, kind in self.kinds.items() if kind.namespaced]
        prefixes = list(dict.fromkeys(map(self._prefix, names)))
        self._server.etcd.write(
            {
                entry.key: changed
                for entries in self._server.etcd.read(prefixes)
                for entry in entries
                if (changed := change(entry.value.decode()).encode())
                != entry.value
            }
        )

    def ensure_namespace(self, name: str) -> None:
        self.apply("Namespace", {"metadata": {"name": name}}, manager="lab")

    def _prefix(self, name: str) -> str:
        kind = self.kinds[name]
        # Built-in kinds are stored without their group.
        group = "" if kind in kinds.BUILT_IN else f"{kind.group}/"
        return f"{group}{kind.plural}/{kinds.NAMESPACE}/"

    def _start_garbage_collector(self) -> None:
        argv = [
            programs.find("kube-controller-manager"),
            f"--kubeconfig={self.admin_kubeconfig}",
            "--controllers=garbagecollector",
            "--leader-elect=false",
            "--secure-port=0",
        ]
        log = shared.folder() / "kube-controller-manager.log"
        collector = self.useFixture(processes.Process(argv, log))
        absent_owner = {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "name": "absent",
            "uid": "absent",
        }
        metadata = {"name": "garbage", "ownerReferences": [absent_owner]}
        self.create("ConfigMap", {"metadata": metadata})
        collector.wait_until(
            lambda: not self.get("ConfigMap", "garbage"), "a first collection"
        )
