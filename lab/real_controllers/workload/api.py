"""The API server that all workload clusters share, and tenants' troubles."""

from collections.abc import Callable
import contextlib
import json

import fixtures

from lab import processes
from lab.fake_controllers import meta
from lab.kube import client
from lab.kube import kinds
from lab.kube import server
from lab.real_controllers import servers
from lab.real_controllers.workload import names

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
_POD = "web-0"


class SharedApi(fixtures.Fixture):
    """Each Node's pod is in a namespace named after the Node."""

    def _setUp(self) -> None:
        api = server.get(servers.WORKLOAD)
        known = api.known_kinds() | {kind.name: kind for kind in _KINDS}
        self.client = client.Client(api.url, known)
        self.addCleanup(self.client.close)
        self._nodes_with_pod: set[str] = set()
        held = contextlib.ExitStack()
        self.addCleanup(held.close)
        self._closed_port = held.enter_context(processes.closed_port())

    def stop_evicted_pods(self) -> None:
        for node in list(self._nodes_with_pod):
            pod = self.client.get("Pod", _POD, node)
            if not pod:
                self._nodes_with_pod.discard(node)
            elif pod["metadata"].get("deletionGracePeriodSeconds"):
                path = self.client.kinds["Pod"].path(node, _POD)
                self.client.request("DELETE", path, gracePeriodSeconds="0")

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
        self.client.create("PodDisruptionBudget", budget, node)
        return lambda: self.client.delete("PodDisruptionBudget", "web", node)

    def add_pod_with_finalizer(self, node: str) -> Undo:
        self._add_pod(node, finalizers=["example.org/keep"])
        return lambda: self.client.force_remove("Pod", _POD, node)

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
        self.client.patch_status("Node", node, {"volumesAttached": [volume]})
        return lambda: self.client.patch_status(
            "Node", node, {"volumesAttached": None}
        )

    def _add_pod(self, node: str, **metadata: object) -> None:
        self.client.create("Namespace", {"metadata": {"name": node}})
        stack_id = meta.labels(self.client.get("Node", node))[names.CLUSTER]
        labels = {names.CLUSTER: stack_id}
        pod = {
            "metadata": {"name": _POD, "labels": labels, **metadata},
            "spec": {
                "nodeName": node,
                "containers": [{"name": "web", "image": "web"}],
            },
            "status": {"phase": "Running", "conditions": _READY},
        }
        self.client.create("Pod", pod, node)
        self._nodes_with_pod.add(node)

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
        self.client.create(_WEBHOOKS, body)
        return lambda: self.client.delete(_WEBHOOKS, node)
