"""Kubeconfig files, read as kubectl reads them."""

import json
import os
import pathlib
import shutil
from typing import Any

import pykube

from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.command.common import files
from magnum_cluster_api_fix.command.common.files import BadFile

Documents = list[tuple[pathlib.Path, Any]]

_PATHS = (
    "certificate-authority",
    "client-certificate",
    "client-key",
    "tokenFile",
)
# pykube knows no later version, and their answers do not differ.
_EXEC_VERSION = "client.authentication.k8s.io/v1beta1"


def load(
    path: str | None = None, context: str | None = None
) -> pykube.KubeConfig:
    """Load a kubeconfig; without arguments, the one that a conductor uses."""
    if not (path or context):
        try:
            return pykube.KubeConfig.from_service_account()
        except (FileNotFoundError, KeyError):
            pass
    listed = (os.environ.get("KUBECONFIG") or "~/.kube/config").split(
        os.pathsep
    )
    paths = [
        pathlib.Path(p).expanduser() for p in ([path] if path else listed)
    ]
    paths = [
        p for p in paths if os.path.exists(p) and not p.is_dir()
    ] or paths[:1]
    documents = [(p, files.read_yaml(p)) for p in paths]
    name = _context_name(documents, context)
    chosen = _entry(documents, "context", name)
    cluster = _entry(documents, "cluster", fields.text(chosen, "cluster"))
    user = {}
    if user_name := fields.text(chosen, "user"):
        user = _for_pykube(_entry(documents, "user", user_name))
    document = {
        "contexts": [
            {"name": name, "context": chosen | {"cluster": "c", "user": "u"}}
        ],
        "clusters": [{"name": "c", "cluster": cluster}],
        "users": [{"name": "u", "user": user}],
    }
    try:
        config = pykube.KubeConfig(document, current_context=name)
        config.filepath = paths[0]
        config.cluster, config.user  # noqa: B018 - pykube parses lazily
    except Exception as error:
        raise BadFile(
            f"Context {name} in {paths[0]} is incomplete "
            f"({type(error).__name__})."
        ) from None
    return config


def _context_name(documents: Documents, wanted: str | None) -> str:
    current = (fields.text(d, "current-context") for _, d in documents)
    wanted = wanted or next(filter(None, current), None)
    known = {
        fields.text(entry, "name")
        for _, document in documents
        for entry in fields.items(document, "contexts")
    }
    if wanted is None and len(known) == 1:
        (wanted,) = known
    if wanted is None or wanted not in known:
        raise BadFile(
            f"{documents[0][0]} has no context {wanted or 'set as current'}; "
            "choose with --context from: "
            f"{', '.join(sorted(known)) or 'none'}."
        )
    return wanted


def _entry(documents: Documents, kind: str, name: str) -> dict[str, Any]:
    """Return the first entry of that name, with paths based on its file."""
    for file, document in documents:
        for entry in fields.items(document, f"{kind}s"):
            if fields.text(entry, "name") == name:
                return _with_absolute_paths(entry.get(kind), file.parent)
    where = " or ".join(str(file) for file, _ in documents)
    raise BadFile(f"There is no {kind} {name or 'named'} in {where}.")


def _with_absolute_paths(entry: Any, folder: pathlib.Path) -> dict[str, Any]:
    pairs = entry.items() if isinstance(entry, dict) else ()
    found = {key: value for key, value in pairs if value not in (None, "")}
    for key in _PATHS:
        if key in found and f"{key}-data" not in found:
            found[key] = str((folder / str(found[key])).absolute())
            files.check_size(found[key])
            files.read(pathlib.Path(found[key]))
    command = fields.text(found, "exec", "command")
    if os.sep in command:
        found["exec"] |= {"command": str((folder / command).absolute())}
    return found


def _for_pykube(user: dict[str, Any]) -> dict[str, Any]:
    if path := user.get("tokenFile"):
        token = files.read(pathlib.Path(path)).decode("utf-8-sig", "replace")
        return user | {"token": token.strip()}
    if "exec" not in user or "token" in user:
        return user
    plugin, command = user["exec"], fields.text(user, "exec", "command")
    if not shutil.which(command):
        raise BadFile(f"The kubeconfig's exec plugin {command} was not found.")
    request = {
        "apiVersion": fields.text(plugin, "apiVersion"),
        "kind": "ExecCredential",
        "spec": {"interactive": False},
    }
    info = {"name": "KUBERNETES_EXEC_INFO", "value": json.dumps(request)}
    variables = [*fields.items(plugin, "env"), info]
    return user | {
        "exec": plugin | {"apiVersion": _EXEC_VERSION, "env": variables}
    }
