"""A connection to a workload cluster's own API, which its tenant controls."""

import base64
from collections.abc import Iterator
import contextlib
import io
import pathlib
import tempfile
from typing import Any

import pykube
import requests
import yaml

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb

_TIMEOUT = 10
# Kubernetes stores no object of more than 1.5 MiB.
_LONGEST_ANSWER = 4 * 1024 * 1024


@contextlib.contextmanager
def connect(kube: Kube, stack: str, namespace: str) -> Iterator[Kube]:
    """Connect to a workload cluster with Cluster API's own kubeconfig."""
    secret = kube.get(kinds.SECRET, f"{stack}-kubeconfig", namespace)
    # pykube would leave the administrator's key in a file of its own.
    with tempfile.TemporaryDirectory() as folder:
        try:
            document = yaml.safe_load(capi.read_data(secret, "value"))
            cluster = document["clusters"][0]["cluster"]
            user = document["users"][0]["user"]
            for entry in (cluster, user):
                _move_to_files(entry, pathlib.Path(folder))
            # It would run a program in the control plane.
            for plugin in ("exec", "auth-provider"):
                user.pop(plugin, None)
            config = pykube.KubeConfig(document)
        except (yaml.YAMLError, ValueError, LookupError, TypeError):
            raise errors.ServiceError(
                Call(Verb.GET, kinds.SECRET),
                Problem.DOWN,
                f"Secret {stack}-kubeconfig is missing or malformed",
            ) from None
        yield Kube(lambda: config, lambda: _TIMEOUT, _screen)


def _move_to_files(entry: dict[str, Any], folder: pathlib.Path) -> None:
    for key in ("certificate-authority", "client-certificate", "client-key"):
        if f"{key}-data" in entry:
            data = base64.b64decode(entry.pop(f"{key}-data"))
            (folder / key).write_bytes(data)
            entry[key] = str(folder / key)


def _screen(response: requests.Response, **_: Any) -> None:
    """Refuse a redirect to another address, and an answer without an end."""
    body = io.BytesIO()
    with contextlib.closing(response.raw):
        if response.is_redirect:
            raise requests.TooManyRedirects()
        for chunk in response.raw.stream(decode_content=True):
            body.write(chunk)
            if body.tell() > _LONGEST_ANSWER:
                raise requests.RequestException("The answer is too long.")
    body.seek(0)
    response.raw = body
