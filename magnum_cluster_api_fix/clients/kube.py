"""Requests to the Kubernetes API server."""

from collections.abc import Callable
import contextlib
import dataclasses
from http import HTTPStatus
import json
import os
from typing import Any
from typing import TypeVar
from urllib import parse

import pykube
import requests

from magnum_cluster_api_fix.clients import discovery
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.model.calls import READS
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.kinds import Kind

PAGE_SIZE = 500
# Magnum polls all clusters at once, each in a thread of its own.
_CONNECTIONS = 256
_JSON = "application/json"
_METADATA_LIST = "PartialObjectMetadataList"
_METADATA = f"{_JSON};as={_METADATA_LIST};g=meta.k8s.io;v=v1,{_JSON}"

Json = dict[str, Any]
Patch = list[Json]
T = TypeVar("T")

_METHODS = {
    Verb.GET: "GET",
    Verb.LIST: "GET",
    Verb.CREATE: "POST",
    Verb.UPDATE: "PUT",
    Verb.PATCH: "PATCH",
    Verb.DELETE: "DELETE",
}


class Kube:
    """Reads one API server. The namespace "" stands for none or all."""

    def __init__(
        self,
        load_config: Callable[[], pykube.KubeConfig],
        timeout: Callable[[], float],
        screen: Callable[..., None] | None = None,
    ) -> None:
        """Make a client, which connects at its first request.

        ``screen`` sees each response before its body is read.
        """
        self._load_config = load_config
        self._hooks = {"response": [screen] if screen else []}
        self._timeout = timeout
        self._api: pykube.HTTPClient | None = None
        self._file_state: object = None
        self.discovery = discovery.Discovery(self._discover)

    def get(self, kind: Kind, name: str, namespace: str) -> Json | None:
        return self._in_any_version(
            kind, lambda kind: self.on_object(Verb.GET, kind, name, namespace)
        )

    def list_all(
        self,
        kind: Kind,
        namespace: str,
        *,
        labels: str = "",
        fields: str = "",
        metadata_only: bool = False,
        cached: bool = False,
    ) -> list[Any]:
        """List a kind; if ``cached``, from a cache that may lag behind."""
        call = Call(Verb.LIST, kind)
        query: Json = {"labelSelector": labels, "fieldSelector": fields}
        query |= {"limit": PAGE_SIZE, "resourceVersion": "0" if cached else ""}
        accept = _METADATA if metadata_only else _JSON

        def read(kind: Kind) -> list[Any]:
            path = self.path(call, kind, namespace)
            if path is None:
                return []
            try:
                return self._pages(call, path, query, accept)
            except errors.ServiceError as error:
                if error.status != HTTPStatus.GONE:
                    raise
            # The continue token expired; two lists' pages must not be mixed.
            return self._pages(call, path, query, accept)

        return self._in_any_version(kind, read)

    def _in_any_version(self, kind: Kind, read: Callable[[Kind], T]) -> T:
        """Read in another API version if the conversion webhook is down.

        The stored version needs no conversion.
        """
        try:
            return read(kind)
        except errors.ServiceError as error:
            if error.failure.problem is not Problem.WEBHOOK_DOWN:
                raise
            for version in self.discovery.other_versions(kind):
                with contextlib.suppress(errors.ServiceError):
                    return read(dataclasses.replace(kind, version=version))
            raise

    def is_fallback(self, kind: Kind, raw: Json) -> bool:
        """Say whether an object was read in a version that is not the best."""
        version = str(raw.get("apiVersion") or "").rpartition("/")[2]
        best = kind.version or self.discovery.version_of(kind)
        return bool(version and best) and version != best

    def allows(self, verb: Verb, kind: Kind, namespace: str) -> bool:
        attributes = {
            "namespace": namespace,
            "verb": verb.value,
            "group": kind.group,
            "resource": kind.plural,
        }
        review = self.request(
            Call(Verb.CREATE, Api.ACCESS_REVIEWS),
            "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
            body={"spec": {"resourceAttributes": attributes}},
        )
        status = (review or {}).get("status")
        return isinstance(status, dict) and status.get("allowed") is True

    def try_admission(
        self, kind: Kind, name: str, namespace: str, patch: Json | None = None
    ) -> bool:
        """Let the webhooks judge a dry run on an object, if it exists."""
        return bool(
            self.on_object(
                Verb.PATCH, kind, name, namespace, patch or {}, dry_run=True
            )
        )

    def on_object(
        self,
        verb: Verb,
        kind: Kind,
        name: str,
        namespace: str,
        body: Patch | Json | None = None,
        *,
        dry_run: bool = False,
    ) -> Json | None:
        """Send a request about one object; None if it does not exist."""
        call = Call(verb, kind)
        path = self.path(call, kind, namespace)
        # These would address the collection, and no object has them.
        if path is None or name in ("", ".", "..") or "/" in name:
            return None
        path = f"{path}/{parse.quote(name, safe='')}"
        query = {"dryRun": "All"} if dry_run else {}
        return self.request(call, path, query=query, body=body, absent=name)

    def _pages(
        self, call: Call, path: str, query: Json, accept: str
    ) -> list[Any]:
        items: list[Any] = []
        token = ""
        while True:
            if token:
                # The token has the version, and may not come with another.
                query = {**query, "continue": token, "resourceVersion": ""}
            page = self.request(call, path, query=query, accept=accept)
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

    def path(self, call: Call, kind: Kind, namespace: str) -> str | None:
        """Return a kind's path; None if it is optional and not served."""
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
        return self.request(discovery.CALL, path) or {}

    def _may_write(self, call: Call) -> bool:
        return False

    def request(
        self,
        call: Call,
        path: str,
        *,
        query: Json | None = None,
        body: Patch | Json | None = None,
        absent: str | None = None,
        accept: str = _JSON,
    ) -> Json | None:
        """Return the answer; None for a 404 that names ``absent``."""
        changes_nothing = (
            call.verb in READS
            or call.target is Api.ACCESS_REVIEWS
            or "dryRun" in (query or {})
        )
        if not (changes_nothing or self._may_write(call)):
            raise TypeError(f"This client cannot {call}.")

        def attempt() -> Json | None:
            response = self._send(call, path, query or {}, body, accept)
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
        path: str,
        query: Json,
        body: Patch | Json | None,
        accept: str,
    ) -> requests.Response:
        content_type = _JSON
        if call.verb is Verb.PATCH:
            style = "json" if isinstance(body, list) else "merge"
            content_type = f"application/{style}-patch+json"
        api = self._connect(call)
        try:
            with errors.deadline(self._timeout()):
                response: requests.Response = api.session.request(
                    _METHODS[call.verb],
                    api.url.rstrip("/") + path,
                    params={
                        key: value for key, value in query.items() if value
                    },
                    data=None if body is None else json.dumps(body),
                    headers={"Content-Type": content_type, "Accept": accept},
                    timeout=self._timeout(),
                    hooks=self._hooks,
                )
        except Exception as error:
            # pykube's authentication plug-ins raise more than requests does.
            raise errors.unreachable(call, error) from error
        return response

    def _connect(self, call: Call) -> pykube.HTTPClient:
        api = self._api
        # Upstream reads its kubeconfig anew for every operation.
        if api is not None and _file_state(api.config) != self._file_state:
            api = None
            self.discovery.forget()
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
            self._api, self._file_state = api, _file_state(config)
        return api


def _file_state(config: pykube.KubeConfig) -> object:
    try:
        found = os.stat(config.filepath or "")
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns


def _continue_token(call: Call, page: Json) -> str:
    """Return the next page's token. A damaged one is an error, not the end."""
    metadata = page.get("metadata")
    if isinstance(metadata, dict | None):
        token = (metadata or {}).get("continue")
        if isinstance(token, str | None):
            return token or ""
    raise errors.malformed(call)


def _not_found(status: Json | None) -> object:
    details = (status or {}).get("details")
    return details.get("name") if isinstance(details, dict) else None
