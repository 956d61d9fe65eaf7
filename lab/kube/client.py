"""A small Kubernetes client for tests: plain dicts, kinds by name."""

from __future__ import annotations

import copy
import json
from typing import Any
import urllib.parse

import urllib3

from lab.kube import access
from lab.kube import kinds
from lab.kube.kinds import NAMESPACE

Object = dict[str, Any]

UPSTREAM_MANAGER = "atmosphere-operator"


class ApiError(Exception):
    def __init__(self, status: int, text: str) -> None:
        super().__init__(f"{status}: {text}")
        self.status = status


class Client:
    """Acts as the lab's own user: all rights, no faults, not counted.

    :param known: kinds by name, and by ``PLURAL.GROUP`` for foreign ones.
    """

    def __init__(self, url: str, known: dict[str, kinds.Kind]) -> None:
        self.url = url
        self.kinds = known
        self._token = access.get().tokens[access.LAB]
        self._pool = urllib3.connection_from_url(
            url,
            ca_certs=str(access.get().ca),
            maxsize=16,
            timeout=60,
            retries=False,
        )

    def close(self) -> None:
        self._pool.close()

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        content_type: str = "application/json",
        **params: str,
    ) -> Any:
        query = urllib.parse.urlencode({k: v for k, v in params.items() if v})
        response = self._pool.urlopen(
            method,
            f"{path}?{query}",
            body=None if body is None else json.dumps(body).encode(),
            headers={
                "Authorization": f"Bearer {self._token}",
                "Content-Type": content_type,
                "User-Agent": "lab",
            },
        )
        if response.status >= 400:
            raise ApiError(response.status, response.data.decode())
        is_json = "json" in response.headers.get("Content-Type", "")
        return json.loads(response.data) if is_json else response.data

    def get(
        self, kind: str, name: str, namespace: str = NAMESPACE
    ) -> Object | None:
        return self._unless_absent("GET", self._path(kind, name, namespace))

    def list(
        self,
        kind: str,
        labels: dict[str, str] | None = None,
        namespace: str | None = NAMESPACE,
        fields: str = "",
    ) -> list[Object]:
        known = self.kinds[kind]
        selector = ",".join(f"{k}={v}" for k, v in (labels or {}).items())
        items = self.request(
            "GET",
            known.path(namespace),
            labelSelector=selector,
            fieldSelector=fields,
        )["items"]
        return [self._typed(kind, item) for item in items]

    def names(
        self, kind: str, labels: dict[str, str] | None = None
    ) -> list[str]:
        return [item["metadata"]["name"] for item in self.list(kind, labels)]

    def create(
        self, kind: str, body: Object, namespace: str = NAMESPACE
    ) -> Object:
        """Create an object, with its status if it has one.

        ``body`` may be an earlier read, as in a restore from backup.
        """
        body = self._typed(kind, copy.deepcopy(body))
        for field in ("resourceVersion", "managedFields"):
            body["metadata"].pop(field, None)
        status = body.pop("status", None)
        namespace = body["metadata"].get("namespace", namespace)
        made = self.request("POST", self.kinds[kind].path(namespace), body)
        if not status:
            return made
        name = made["metadata"]["name"]
        return self.patch_status(kind, name, status, namespace)

    def apply(
        self,
        kind: str,
        body: Object,
        manager: str = UPSTREAM_MANAGER,
        namespace: str = NAMESPACE,
    ) -> Object:
        """Server-side apply, by force."""
        return self.request(
            "PATCH",
            self._path(kind, body["metadata"]["name"], namespace),
            self._typed(kind, body),
            "application/apply-patch+yaml",
            fieldManager=manager,
            force="true",
        )

    def patch(
        self,
        kind: str,
        name: str,
        patch: Object | list[Object],
        namespace: str = NAMESPACE,
    ) -> Object:
        """Send a dict as a merge patch, or a list as a JSON patch."""
        style = "json" if isinstance(patch, list) else "merge"
        path = self._path(kind, name, namespace)
        return self.request(
            "PATCH", path, patch, f"application/{style}-patch+json"
        )

    def patch_status(
        self, kind: str, name: str, status: Object, namespace: str = NAMESPACE
    ) -> Object:
        return self.request(
            "PATCH",
            self._path(kind, name, namespace) + "/status",
            {"status": status},
            "application/merge-patch+json",
        )

    def annotate(
        self,
        kind: str,
        name: str,
        key: str,
        value: str | None = "",
        namespace: str = NAMESPACE,
    ) -> Object:
        """Set an annotation, or remove it with a value of None."""
        patch = {"metadata": {"annotations": {key: value}}}
        return self.patch(kind, name, patch, namespace)

    def delete(self, kind: str, name: str, namespace: str = NAMESPACE) -> None:
        self._unless_absent("DELETE", self._path(kind, name, namespace))

    def force_remove(
        self, kind: str, name: str, namespace: str = NAMESPACE
    ) -> None:
        """Delete an object and strip its finalizers."""
        self.delete(kind, name, namespace)
        self._unless_absent(
            "PATCH",
            self._path(kind, name, namespace),
            {"metadata": {"finalizers": None}},
            "application/merge-patch+json",
        )

    def _path(self, kind: str, name: str, namespace: str) -> str:
        if not name:
            raise ValueError("An empty name would mean the whole collection")
        quoted = urllib.parse.quote(name, safe="")
        return self.kinds[kind].path(namespace, quoted)

    def _typed(self, kind: str, body: Object) -> Object:
        known = self.kinds[kind]
        return {**body, "apiVersion": known.api_version, "kind": known.name}

    def _unless_absent(self, *request: Any) -> Object | None:
        try:
            return self.request(*request)
        except ApiError as error:
            if error.status != 404:
                raise
            return None
