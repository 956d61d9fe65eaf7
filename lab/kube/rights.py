"""What Magnum's Kubernetes user may do: everything, unless a test says."""

from collections.abc import Iterable
from collections.abc import Sequence
import uuid

import fixtures

from lab import processes
from lab.kube import access
from lab.kube import client
from lab.kube import kinds

VERBS = (
    "get",
    "list",
    "watch",
    "create",
    "update",
    "patch",
    "delete",
    "deletecollection",
)
# No wildcard for the verbs: it would match every marker.
_EVERYTHING = [
    {
        "apiGroups": ["*"],
        "resources": ["*"],
        "verbs": [*VERBS, "bind", "escalate"],
    }
]
_NAME = "lab-magnum"


class Rights(fixtures.Fixture):
    """Each method returns once the API server enforces the change."""

    def __init__(self, kube: client.Client) -> None:
        super().__init__()
        self._kube = kube
        self._forbidden: dict[str, set[str]] = {}
        self._bound: list[tuple[str, str, str]] = []
        self._changed = False

    def _setUp(self) -> None:
        if not self._kube.get("ClusterRoleBinding", _NAME):
            self._kube.create("ClusterRoleBinding", _binding("ClusterRole"))
            self.grant_only(_EVERYTHING)
            self._changed = False
        self.addCleanup(self.restore)

    def forbid(self, plural: str, verbs: Sequence[str] = VERBS) -> None:
        """Refuse verbs on one resource, on top of earlier refusals."""
        served = self._resources()
        if plural not in {name for _, name in served}:
            raise ValueError(f"No resource is called {plural!r}")
        self._forbidden.setdefault(plural, set()).update(verbs)
        rules = []
        for group, name in served:
            refused = self._forbidden.get(name.partition("/")[0], set())
            if allowed := [verb for verb in VERBS if verb not in refused]:
                rules.append(
                    {
                        "apiGroups": [group],
                        "resources": [name],
                        "verbs": allowed,
                    }
                )
        self.grant_only(rules)

    def grant_only(self, rules: list[client.Object]) -> None:
        """Replace Magnum's cluster-wide rights with these RBAC rules."""
        self._changed = True
        marker = _marker()
        role = {"metadata": {"name": _NAME}, "rules": [*rules, marker]}
        self._kube.apply("ClusterRole", role, manager="lab")
        self._wait_for(marker)

    def bind_only(self, manifests: Iterable[client.Object]) -> None:
        """Leave Magnum only the Roles and ClusterRoles among the manifests."""
        self.grant_only([])
        for manifest in manifests:
            kind = manifest["kind"]
            if kind not in ("Role", "ClusterRole"):
                continue
            namespace = manifest["metadata"].get("namespace", kinds.NAMESPACE)
            name = f"{_NAME}-{len(self._bound)}"
            marker = _marker()
            rules = [*manifest["rules"], marker]
            role = {"metadata": {"name": name}, "rules": rules}
            self._kube.create(kind, role, namespace)
            self._kube.create(
                f"{kind}Binding", _binding(kind, name), namespace
            )
            self._bound.append((kind, name, namespace))
            self._wait_for(marker, namespace)

    def restore(self) -> None:
        """Allow everything again."""
        for kind, name, namespace in self._bound:
            self._kube.delete(f"{kind}Binding", name, namespace)
            self._kube.delete(kind, name, namespace)
        self._bound.clear()
        self._forbidden.clear()
        if self._changed:
            self.grant_only(_EVERYTHING)
            self._changed = False

    def _resources(self) -> list[tuple[str, str]]:
        paths = [("", "/api/v1")] + [
            (group["name"], f"/apis/{version['groupVersion']}")
            for group in self._kube.request("GET", "/apis")["groups"]
            for version in group["versions"]
        ]
        return [
            (group, resource["name"])
            for group, path in paths
            for resource in self._kube.request("GET", path)["resources"]
        ]

    def _wait_for(self, marker: client.Object, namespace: str = "") -> None:
        """Wait for a role's new version, known by a right that is unique."""
        attributes = {
            "namespace": namespace,
            "verb": marker["verbs"][0],
            "group": "lab.invalid",
            "resource": "markers",
        }
        processes.wait_until(
            lambda: self._allows(attributes),
            "Magnum's rights to change",
            interval=0.005,
        )

    def _allows(self, attributes: dict[str, str]) -> bool:
        review = self._kube.request(
            "POST",
            "/apis/authorization.k8s.io/v1/subjectaccessreviews",
            {
                "spec": {
                    "user": access.MAGNUM,
                    "resourceAttributes": attributes,
                }
            },
        )
        return review["status"]["allowed"]


def _marker() -> client.Object:
    verbs = [uuid.uuid4().hex]
    return {
        "apiGroups": ["lab.invalid"],
        "resources": ["markers"],
        "verbs": verbs,
    }


def _binding(kind: str, name: str = _NAME) -> client.Object:
    return {
        "metadata": {"name": name},
        "roleRef": {"apiGroup": kinds.RBAC, "kind": kind, "name": name},
        "subjects": [{"kind": "User", "name": access.MAGNUM}],
    }
