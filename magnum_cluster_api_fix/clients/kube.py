"""Requests to the Kubernetes API server."""

from collections.abc import Callable
from collections.abc import Mapping
from http import HTTPStatus
import json
from typing import Any
from urllib import parse

import pykube
import requests

from magnum_cluster_api_fix.clients import discovery
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.kinds import Kind
from magnum_cluster_api_fix.model.snapshot import KUBERNETES
from magnum_cluster_api_fix.model.snapshot import Call
from magnum_cluster_api_fix.model.snapshot import Problem

PAGE_SIZE = 500
# Magnum polls all clusters at once, each in a thread of its own.
_CONNECTIONS = 256
_JSON = "application/json"
_METADATA_LIST = "PartialObjectMetadataList"
_METADATA = f"{_JSON};as={_METADATA_LIST};g=meta.k8s.io;v=v1,{_JSON}"

Json = dict[str, Any]
Patch = list[Json]


class Kube:
    def __init__(
        self,
        load_config: Callable[[], pykube.KubeConfig],
        timeout: Callable[[], float],
    ) -> None:
        self._load_config = load_config
        self._timeout = timeout
        self._api: pykube.HTTPClient | None = None
        self.discovery = discovery.Discovery(self._discover)

    def get(
        self, kind: Kind, name: str, namespace: str = kinds.NAMESPACE
    ) -> Json | None:
        return self._on_object("get", "GET", kind, name, namespace)

    def list_all(
        self,
        kind: Kind,
        namespace: str = kinds.NAMESPACE,
        *,
        labels: str = "",
        fields: str = "",
        metadata_only: bool = False,
    ) -> list[Any]:
        call = Call(KUBERNETES, "list", kind.resource)
        path = self._path(call, kind, namespace)
        if path is None:
            return []
        query = {"labelSelector": labels, "fieldSelector": fields}
        accept = _METADATA if metadata_only else _JSON
        try:
            return self._pages(call, path, query, accept)
        except errors.ServiceError as error:
            if error.status != HTTPStatus.GONE:
                raise
        # The continue token expired; pages of two lists must not be mixed.
        return self._pages(call, path, query, accept)

    def create(
        self, kind: Kind, body: Json, namespace: str = kinds.NAMESPACE
    ) -> Json | None:
        """Create an object; None if its namespace does not exist."""
        call = Call(KUBERNETES, "create", kind.resource)
        path = self._path(call, kind, namespace) or ""
        return self._request(call, "POST", path, body=body, absent=namespace)

    def replace(self, kind: Kind, body: Json) -> Json | None:
        name, namespace = (body["metadata"][k] for k in ("name", "namespace"))
        return self._on_object("update", "PUT", kind, name, namespace, body)

    def patch(
        self,
        kind: Kind,
        name: str,
        patch: Patch | Json,
        namespace: str = kinds.NAMESPACE,
    ) -> Json | None:
        """Send a JSON patch (a list) or a merge patch."""
        return self._on_object("patch", "PATCH", kind, name, namespace, patch)

    def delete(
        self,
        kind: Kind,
        name: str,
        namespace: str = kinds.NAMESPACE,
        *,
        only_if: Mapping[str, str] | None = None,
    ) -> None:
        body = {"preconditions": dict(only_if)} if only_if else None
        self._on_object("delete", "DELETE", kind, name, namespace, body)

    def allows(self, verb: str, kind: Kind) -> bool:
        attributes = {
            "namespace": kinds.NAMESPACE,
            "verb": verb,
            "group": kind.group,
            "resource": kind.plural,
        }
        review = self._request(
            Call(KUBERNETES, "create", "selfsubjectaccessreviews"),
            "POST",
            "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
            body={"spec": {"resourceAttributes": attributes}},
        )
        status = (review or {}).get("status")
        return isinstance(status, dict) and status.get("allowed") is True

    def _on_object(
        self,
        verb: str,
        method: str,
        kind: Kind,
        name: str,
        namespace: str,
        body: Patch | Json | None = None,
    ) -> Json | None:
        call = Call(KUBERNETES, verb, kind.resource)
        path = self._path(call, kind, namespace)
        # These would address the collection, and no object bears them.
        if path is None or name in ("", ".", "..") or "/" in name:
            return None
        path = f"{path}/{parse.quote(name, safe='')}"
        return self._request(call, method, path, body=body, absent=name)

    def _pages(
        self, call: Call, path: str, query: Json, accept: str
    ) -> list[Any]:
        items: list[Any] = []
        token = ""
        while True:
            page = self._request(
                call,
                "GET",
                path,
                query={**query, "limit": PAGE_SIZE, "continue": token},
                accept=accept,
            )
            # Only this kind of list says "none" with a null.
            if page and page.get("kind") == _METADATA_LIST:
                page["items"] = page.get("items") or []
            if not page or not isinstance(page.get("items"), list):
                raise errors.malformed(call)
            items += page["items"]
            previous, token = token, _continue_token(call, page)
            if not token:
                return items
            if token == previous:
                raise errors.malformed(call)

    def _path(self, call: Call, kind: Kind, namespace: str) -> str | None:
        """The kind's collection; None if it is optional and not served."""
        version = kind.version or self.discovery.version_of(kind)
        if version is None:
            if kind.optional:
                return None
            raise errors.ServiceError(
                call, Problem.NOT_INSTALLED, f"{kind.resource} is not served"
            )
        path = discovery.api_path(kind.group, version)
        if namespace:
            path += f"/namespaces/{parse.quote(namespace, safe='')}"
        return f"{path}/{kind.plural}"

    def _discover(self, path: str) -> Json:
        call = Call(KUBERNETES, "get", "API discovery")
        return self._request(call, "GET", path) or {}

    def _request(
        self,
        call: Call,
        method: str,
        path: str,
        *,
        query: Json | None = None,
        body: Patch | Json | None = None,
        absent: str | None = None,
        accept: str = _JSON,
    ) -> Json | None:
        """The answer; None if the server says that ``absent`` is not there."""

        def attempt() -> Json | None:
            response = self._send(
                call, method, path, query or {}, body, accept
            )
            answer = errors.json_object(response)
            if response.ok:
                if answer is None:
                    raise errors.malformed(call)
                return answer
            if response.status_code == HTTPStatus.NOT_FOUND:
                if absent is not None and _not_found(answer) == absent:
                    return None
                # Any other 404 is about the path: a version has gone.
                self.discovery.forget()
            elif response.status_code == HTTPStatus.UNAUTHORIZED:
                # Service account tokens are rotated on disk.
                self._api = None
            raise errors.from_response(call, response)

        return errors.retrying(attempt)

    def _send(
        self,
        call: Call,
        method: str,
        path: str,
        query: Json,
        body: Patch | Json | None,
        accept: str,
    ) -> requests.Response:
        content_type = _JSON
        if method == "PATCH":
            style = "json" if isinstance(body, list) else "merge"
            content_type = f"application/{style}-patch+json"
        api = self._connect(call)
        try:
            with errors.deadline(self._timeout()):
                response: requests.Response = api.session.request(
                    method,
                    api.url.rstrip("/") + path,
                    params={
                        key: value for key, value in query.items() if value
                    },
                    data=None if body is None else json.dumps(body),
                    headers={"Content-Type": content_type, "Accept": accept},
                    timeout=self._timeout(),
                )
        except Exception as error:
            # pykube's authentication plug-ins raise more than requests does.
            raise errors.unreachable(call, error) from error
        return response

    def _connect(self, call: Call) -> pykube.HTTPClient:
        api = self._api
        if api is None:
            try:
                config = self._load_config()
                adapter = pykube.http.KubernetesHTTPAdapter(
                    config, pool_maxsize=_CONNECTIONS
                )
                api = pykube.HTTPClient(config, http_adapter=adapter)
            except Exception as error:
                # A parser's own message may quote a credential.
                raise errors.ServiceError(
                    call, Problem.DOWN, "no usable kubeconfig was found"
                ) from error
            self._api = api
        return api


def _continue_token(call: Call, page: Json) -> str:
    """An unreadable one must not pass for the end of the list."""
    metadata = page.get("metadata")
    if isinstance(metadata, dict | None):
        token = (metadata or {}).get("continue")
        if isinstance(token, str | None):
            return token or ""
    raise errors.malformed(call)


def _not_found(status: Json | None) -> object:
    details = (status or {}).get("details")
    return details.get("name") if isinstance(details, dict) else None
