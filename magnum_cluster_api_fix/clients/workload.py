"""A workload cluster's own API, and what holds a credential there."""

import base64
from collections.abc import Iterator
from collections.abc import Sequence
import contextlib
import json
import pathlib
import tempfile
from typing import Any

import pykube
import yaml

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb

_TIMEOUT = 10
_NODE_FILE = "/etc/kubernetes/cloud.conf"
# In a pod's spec, the fields whose ``name`` is that of a Secret.
_SECRET_REFERENCES = ("secret", "secretRef", "secretKeyRef")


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
        yield Kube(lambda: config, lambda: _TIMEOUT)


def _move_to_files(entry: dict[str, Any], folder: pathlib.Path) -> None:
    for key in ("certificate-authority", "client-certificate", "client-key"):
        if f"{key}-data" in entry:
            data = base64.b64decode(entry.pop(f"{key}-data"))
            (folder / key).write_bytes(data)
            entry[key] = str(folder / key)


def text_of(raw: Any) -> str:
    """Return all values of a Secret or ConfigMap, decoded."""
    data = fields.text_map(raw, "data")
    if fields.text(raw, "kind") != kinds.SECRET.name:
        return " ".join(data.values())
    return " ".join(
        capi.read_data(raw, k).decode(errors="ignore") for k in data
    )


def reads_node_file(pod: Any) -> bool:
    return (
        _may_run(pod)
        and _NODE_FILE in json.dumps(fields.at(pod, "spec"))
        and _secrets_of(fields.at(pod, "spec")).isdisjoint(
            kinds.WORKLOAD_SECRETS
        )
    )


def to_restart(pods: Sequence[Any], secrets: Sequence[Any]) -> tuple[str, ...]:
    """Name what runs each pod that may have read a credential of before."""
    by_name = {fields.text(s, "metadata", "name"): s for s in secrets}
    found = {
        _runner(pod)
        for pod in filter(_may_run, pods)
        for name in _secrets_of(fields.at(pod, "spec"))
        if name in kinds.WORKLOAD_SECRETS
        and not _is_younger(pod, by_name.get(name))
    }
    return tuple(sorted(found))


def _may_run(pod: Any) -> bool:
    return fields.text(pod, "status", "phase") not in ("Succeeded", "Failed")


def _secrets_of(spec: Any) -> set[str]:
    """Return the Secrets that a pod's volumes and variables name."""
    if isinstance(spec, list):
        return {name for each in spec for name in _secrets_of(each)}
    if not isinstance(spec, dict):
        return set()
    named = {fields.text(spec, key, "name") for key in _SECRET_REFERENCES}
    named.add(fields.text(spec, "secretName"))
    return named | _secrets_of(list(spec.values()))


def _is_younger(pod: Any, secret: Any) -> bool:
    """Compare with the Secret's last write, by the API server's own clock."""
    born = fields.moment(pod, "metadata", "creationTimestamp")
    managers = fields.items(secret, "metadata", "managedFields")
    writes = [fields.moment(each, "time") for each in managers]
    return bool(born and writes and all(at and at < born for at in writes))


def _runner(pod: Any) -> str:
    metadata = fields.at(pod, "metadata")
    template = fields.text(metadata, "labels", "pod-template-hash")
    for owner in fields.items(metadata, "ownerReferences"):
        kind, name = fields.text(owner, "kind"), fields.text(owner, "name")
        if kind == "ReplicaSet" and name.endswith(f"-{template}"):
            kind, name = "Deployment", name.removesuffix(f"-{template}")
        if kind in ("DaemonSet", "Deployment", "StatefulSet") and (
            kinds.is_label_value(name)
        ):
            return f"{kind.lower()}/{name}"
    return f"pod/{fields.text(metadata, 'name')}"
