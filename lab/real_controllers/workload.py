"""The workload clusters' API server, with simulated kubelets.

All clusters share the one server, each through a port of its own.
"""

from collections.abc import Callable
import contextlib
import json
import urllib.parse

import fixtures

from lab import processes
from lab.fake_controllers import meta
from lab.kube import access
from lab.kube import client
from lab.kube import kinds
from lab.kube import server
from lab.real_controllers import relay
from lab.real_controllers import servers

Undo = Callable[[], object]

_WEBHOOKS = "ValidatingWebhookConfiguration"
_KINDS = [
    kinds.Kind("", "v1", "Node", "nodes", namespaced=False),
    kinds.Kind("", "v1", "Pod", "pods"),
    kinds.Kind("policy", "v1", "PodDisruptionBudget", "poddisruptionbudgets"),
    kinds.Kind(
        "admissionregistration.k8s.io",
        "v1",
        _WEBHOOKS,
        f"{_WEBHOOKS.lower()}s",
        namespaced=False,
    ),
]
_READY = [{"type": "Ready", "status": "True"}]
_NO_PRESSURE = [
    {"type": f"{resource}Pressure", "status": "False"}
    for resource in ("Memory", "Disk", "PID")
]
_POD = "web-0"


class Workload(fixtures.Fixture):
    """Each Node's pod is in a namespace named after the Node."""

    def _setUp(self) -> None:
        api = server.get(servers.WORKLOAD)
        known = api.known_kinds() | {kind.name: kind for kind in _KINDS}
        self._kube = client.Client(api.url, known)
        self.addCleanup(self._kube.close)
        self._relays: dict[str, relay.Relay] = {}
        held = contextlib.ExitStack()
        self.addCleanup(held.close)
        self._closed_port = held.enter_context(processes.closed_port())

    def kubeconfig(self, stack_id: str) -> str:
        way_in = relay.Relay(urllib.parse.urlsplit(self._kube.url).port)
        way_in.open()
        self.addCleanup(way_in.close)
        self._relays[stack_id] = way_in
        url = f"https://{processes.LOOPBACK}:{way_in.port}"
        return access.get().kubeconfig(url, access.LAB)

    def join(self, name: str, provider_id: str, version: str) -> None:
        since = {"lastTransitionTime": meta.now()}
        status = {
            "conditions": [c | since for c in (*_READY, *_NO_PRESSURE)],
            "nodeInfo": {"kubeletVersion": version},
        }
        node = {"spec": {"providerID": provider_id}, "status": status}
        self._kube.create("Node", {"metadata": {"name": name}, **node})

    def stop_evicted_pods(self) -> None:
        for pod in self._kube.list("Pod", namespace=None):
            metadata = pod["metadata"]
            if metadata.get("deletionGracePeriodSeconds"):
                path = self._kube.kinds["Pod"].path(
                    metadata["namespace"], metadata["name"]
                )
                self._kube.request("DELETE", path, gracePeriodSeconds="0")

    def cut_off(self, stack_id: str) -> Undo:
        self._relays[stack_id].close()
        return self._relays[stack_id].open

    def add_budget(self, node: str) -> Undo:
        self._add_pod(node)
        budget = {
            "metadata": {"name": "web"},
            "spec": {"minAvailable": 2, "selector": {}},
            "status": {
                "observedGeneration": 1,
                "disruptionsAllowed": 0,
                "currentHealthy": 2,
                "desiredHealthy": 2,
                "expectedPods": 2,
            },
        }
        self._kube.create("PodDisruptionBudget", budget, node)
        return lambda: self._kube.delete("PodDisruptionBudget", "web", node)

    def add_pod_with_finalizer(self, node: str) -> Undo:
        self._add_pod(node, finalizers=["example.org/keep"])
        return lambda: self._kube.force_remove("Pod", _POD, node)

    def break_evictions(self, node: str) -> Undo:
        self._add_pod(node)
        test = f"request.namespace == {json.dumps(node)}"
        return self._add_dead_webhook(node, "CREATE", "pods/eviction", test)

    def break_cordons(self, node: str) -> Undo:
        test = (
            f"request.name == {json.dumps(node)} && "
            "has(object.spec.unschedulable)"
        )
        return self._add_dead_webhook(node, "UPDATE", "nodes", test)

    def attach_volume(self, node: str) -> Undo:
        volume = {
            "name": "kubernetes.io/csi/cinder.csi.openstack.org^pv1",
            "devicePath": "",
        }
        self._kube.patch_status("Node", node, {"volumesAttached": [volume]})
        return lambda: self._kube.patch_status(
            "Node", node, {"volumesAttached": None}
        )

    def _add_pod(self, node: str, **metadata: object) -> None:
        self._kube.create("Namespace", {"metadata": {"name": node}})
        pod = {
            "metadata": {"name": _POD, **metadata},
            "spec": {
                "nodeName": node,
                "containers": [{"name": "web", "image": "web"}],
            },
            "status": {"phase": "Running", "conditions": _READY},
        }
        self._kube.create("Pod", pod, node)

    def _add_dead_webhook(
        self, node: str, operation: str, resource: str, test: str
    ) -> Undo:
        """Add a tenant's webhook, on a port where nothing listens."""
        url = f"https://{processes.LOOPBACK}:{self._closed_port}/"
        rule = {
            "apiGroups": [""],
            "apiVersions": ["v1"],
            "operations": [operation],
            "resources": [resource],
        }
        hook = {
            "name": "policy.example.org",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"url": url},
            "rules": [rule],
            "matchConditions": [{"name": "node", "expression": test}],
        }
        body = {"metadata": {"name": node}, "webhooks": [hook]}
        self._kube.create(_WEBHOOKS, body)
        return lambda: self._kube.delete(_WEBHOOKS, node)
