"""etcd and kube-apiserver, started once for each generation."""

import functools
import http
import json
import os

import fixtures
import urllib3

from lab import processes
from lab import programs
from lab import shared
from lab.kube import access
from lab.kube import client
from lab.kube import cluster_webhook
from lab.kube import crds
from lab.kube import etcd
from lab.kube import kinds
from lab.kube import proxy

_CRD = "CustomResourceDefinition"
_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    # Only the arrival is sure to be on disk when the client has its answer.
    "omitStages": ["ResponseStarted", "ResponseComplete", "Panic"],
    "rules": [{"level": "Metadata", "users": [access.MAGNUM]}],
}
# Keys in etcd, below /registry/, of built-in objects that tests leave.
_LITTER = [
    "configmaps/",
    "deployments/",
    "events/",
    "poddisruptionbudgets/",
    "secrets/",
    "serviceaccounts/",
    "clusterroles/kube-",
    "clusterrolebindings/kube-",
    f"leases/{kinds.NAMESPACE}/",
    f"roles/{kinds.NAMESPACE}/",
    f"rolebindings/{kinds.NAMESPACE}/",
    f"services/specs/{kinds.NAMESPACE}/",
]


class ApiServer(fixtures.Fixture):
    def __init__(self, generation: kinds.Generation) -> None:
        super().__init__()
        self.generation = generation
        self.folder = shared.folder() / generation.name
        self.audit_log = self.folder / "audit.log"
        self._standard = {kind.name: kind for kind in generation.kinds}
        self._definitions = crds.for_generation(generation)
        self._installed: set[kinds.Kind] = set()

    def _setUp(self) -> None:
        self.folder.mkdir(exist_ok=True)
        self.etcd = self.useFixture(etcd.Etcd(self.folder))
        self._start_api_server()
        namespace = {"metadata": {"name": kinds.NAMESPACE}}
        self.client.create("Namespace", namespace)
        if "Cluster" in self._standard:
            webhooks = cluster_webhook.configurations(
                proxy.get().url, access.get().ca.read_bytes()
            )
            for path, webhook in webhooks.items():
                self.client.request("POST", path, webhook)
        self.install(*self._standard.values())

    def known_kinds(self) -> dict[str, kinds.Kind]:
        return {kind.name: kind for kind in kinds.BUILT_IN} | self._standard

    def install(self, *wanted: kinds.Kind) -> None:
        missing = [kind for kind in wanted if kind not in self._installed]
        for kind in missing:
            is_standard = self._standard.get(kind.name) == kind
            definition = (
                self._definitions[kind.name]
                if is_standard
                else crds.small(kind)
            )
            self.client.create(_CRD, {**definition, "status": None})
            self._installed.add(kind)
        for kind in missing:
            self._wait_until_served(kind)

    def uninstall(self, kind: kinds.Kind) -> None:
        self.etcd.erase([f"{kind.group}/{kind.plural}/"])
        self.client.delete(_CRD, kind.resource)
        self._installed.discard(kind)
        processes.wait_until(
            lambda: (
                not self._discovers(kind)
                and not self.client.get(_CRD, kind.resource)
            ),
            f"{kind.resource} to go",
        )

    def wipe(self) -> None:
        """Remove all that a test made, finalizers or not."""
        self.etcd.erase([*_LITTER, *{f"{k.group}/" for k in self._installed}])
        for kind in self._installed - set(self._standard.values()):
            self.uninstall(kind)
        self.install(*self._standard.values())

    def _wait_until_served(self, kind: kinds.Kind) -> None:
        processes.wait_until(lambda: self._discovers(kind), kind.resource)
        # The server delays each create by 2 s while a definition is new.
        status = self.client.get(_CRD, kind.resource)["status"]
        conditions = [
            {**condition, "lastTransitionTime": "2020-01-01T00:00:00Z"}
            for condition in status["conditions"]
        ]
        self.client.patch_status(
            _CRD, kind.resource, {"conditions": conditions}
        )
        processes.wait_until(lambda: self._lists(kind), kind.resource)

    def _lists(self, kind: kinds.Kind) -> bool:
        try:
            self.client.request("GET", kind.path(kinds.NAMESPACE))
        except client.ApiError as error:
            # With a newer etcd, it answers so until its watch cache is filled.
            if error.status != http.HTTPStatus.TOO_MANY_REQUESTS:
                raise
            return False
        return True

    def _discovers(self, kind: kinds.Kind) -> bool:
        try:
            found = self.client.request("GET", f"/apis/{kind.api_version}")
        except client.ApiError:
            return False
        return any(r["name"] == kind.plural for r in found["resources"])

    def _start_api_server(self) -> None:
        keys = access.get()
        port = processes.free_port()
        self.url = f"https://{processes.LOOPBACK}:{port}"
        policy = self.folder / "audit-policy.json"
        policy.write_text(json.dumps(_AUDIT_POLICY))
        argv = [
            programs.find("kube-apiserver"),
            f"--etcd-servers={self.etcd.url}",
            f"--bind-address={processes.LOOPBACK}",
            f"--advertise-address={processes.LOOPBACK}",
            f"--secure-port={port}",
            f"--tls-cert-file={keys.certificate}",
            f"--tls-private-key-file={keys.key}",
            f"--service-account-key-file={keys.key}",
            f"--service-account-signing-key-file={keys.key}",
            f"--service-account-issuer={self.url}",
            f"--token-auth-file={keys.token_file}",
            f"--audit-policy-file={policy}",
            f"--audit-log-path={self.audit_log}",
            "--audit-log-maxsize=100000",
            # For upstream's add-ons in a workload cluster. Nothing runs them.
            "--allow-privileged=true",
            "--authorization-mode=RBAC",
            "--disable-admission-plugins=ServiceAccount",
            "--enable-priority-and-fairness=false",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=127.1.0.0/16",
            # A cache would lag behind wipe(), and answer 429 while it fills.
            f"--watch-cache={os.environ.get('LAB_WATCH_CACHE', 'false')}",
            # Kube.list_together() reads objects from etcd.
            "--storage-media-type=application/json",
        ]
        log = self.folder / "kube-apiserver.log"
        server = self.useFixture(
            processes.Process(argv, log, processes.FEWER_COLLECTIONS)
        )
        self.client = client.Client(self.url, self.known_kinds())
        self.addCleanup(self.client.close)
        server.wait_for_port(port)
        server.wait_until(self._is_ready, "readiness")

    def _is_ready(self) -> bool:
        try:
            self.client.request("GET", "/readyz")
        except (client.ApiError, urllib3.exceptions.HTTPError):
            return False
        return True


@functools.cache
def get(generation: kinds.Generation) -> ApiServer:
    return shared.keep(ApiServer(generation))
