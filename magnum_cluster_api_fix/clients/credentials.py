"""Credentials from files that an operator supplies.

No error quotes a file's content.
"""

import base64
from collections.abc import Callable
import os
import pathlib
from typing import Any

from keystoneauth1 import session as ks_session
from openstack.config import loader
import pykube
import yaml

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.openstack_api import Endpoint
from magnum_cluster_api_fix.model.calls import Service
from magnum_cluster_api_fix.model.permissions import Offer

_APPLICATION_CREDENTIAL = {
    "auth_url",
    "application_credential_id",
    "application_credential_secret",
}
# With one of these an entry holds more than an application credential.
_OTHER_SECRETS = ("password", "token", "passcode", "client_secret", "key")


class BadFile(Exception):
    pass


def _read(path: pathlib.Path) -> bytes:
    try:
        return path.expanduser().read_bytes()
    except OSError as error:
        raise BadFile(f"Cannot read {path}: {error.strerror}.") from error


def _read_yaml(path: pathlib.Path) -> Any:
    try:
        # From bytes, the parser honours a byte-order mark.
        return yaml.safe_load(_read(path))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" (line {mark.line + 1})" if mark else ""
        raise BadFile(f"{path} is not valid YAML{where}.") from None


def kubeconfig(path: str | None, context: str | None) -> pykube.KubeConfig:
    """Without a path or a context, the one that the conductor would use."""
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
    paths = [p for p in paths if p.is_file()] or paths[:1]
    documents = [(p, _read_yaml(p)) for p in paths]
    wanted = context or next(
        filter(
            None, (fields.text(d, "current-context") for _, d in documents)
        ),
        None,
    )
    known = {
        fields.text(entry, "name"): (file, document)
        for file, document in reversed(documents)
        for entry in fields.items(document, "contexts")
    }
    if wanted is None and len(known) == 1:
        (wanted,) = known
    if wanted is None or wanted not in known:
        raise BadFile(
            f"{paths[0]} has no context {wanted or 'set as current'}; choose "
            f"with --context from: {', '.join(sorted(known)) or 'none'}."
        )
    file, document = known[wanted]
    try:
        config = pykube.KubeConfig(document, current_context=wanted)
        config.filepath = file
        config.cluster, config.user  # noqa: B018 - pykube parses lazily
    except Exception as error:
        raise BadFile(
            f"Context {wanted} in {file} is incomplete "
            f"({type(error).__name__})."
        ) from None
    return config


def offers_in(
    path: str, only: str | None, timeout: Callable[[], float]
) -> tuple[Offer, ...]:
    """Log in with each entry of a ``clouds.yaml``, or only with one."""
    clouds = fields.at(_read_yaml(pathlib.Path(path)), "clouds")
    entries = {
        str(name): entry
        for name, entry in (clouds.items() if isinstance(clouds, dict) else ())
        if isinstance(fields.at(entry, "auth"), dict)
        and only in (None, str(name))
    }
    if not entries:
        named = f" {only}" if only else ""
        raise BadFile(f"{path} has no entry{named} with auth under clouds.")
    return tuple(_offer(*entry, timeout) for entry in entries.items())


def _offer(
    name: str, entry: dict[str, Any], timeout: Callable[[], float]
) -> Offer:
    is_application = set(entry["auth"]) >= _APPLICATION_CREDENTIAL

    def open_session() -> ks_session.Session:
        config = loader.OpenStackConfig(
            load_yaml_config=False, load_envvars=False
        )
        # Upstream's own entries leave the type to be guessed.
        guess: dict[str, Any] = (
            {"auth_type": "v3applicationcredential"}
            if "application_credential_secret" in entry["auth"]
            else {}
        )
        return config.get_one(**(guess | entry)).get_session()

    try:
        access = Cloud(open_session, {}, timeout).log_in()
    except errors.ServiceError as error:
        return Offer(name, {}, problem=error.failure.summary)
    return Offer(
        name,
        _secret_data(entry),
        is_application
        and not any(key in (entry | entry["auth"]) for key in _OTHER_SECRETS),
        str(access.project_id or ""),
        frozenset(role.lower() for role in access.role_names),
        fields.at(
            access._data, "token", "application_credential", "restricted"
        )
        is False,
    )


def _secret_data(entry: dict[str, Any]) -> dict[str, str]:
    """The entry as the OpenStack provider expects it in a Secret."""
    default = {key: value for key, value in entry.items() if key != "cacert"}
    files = {
        "clouds.yaml": yaml.safe_dump(
            {"clouds": {"default": default}}
        ).encode()
    }
    if path := fields.text(entry, "cacert"):
        files["cacert"] = _read(pathlib.Path(path))
    return {k: base64.b64encode(v).decode() for k, v in files.items()}


def named_cloud(name: str, timeout: Callable[[], float]) -> Cloud:
    """An entry of the ``clouds.yaml`` that the openstack command finds."""
    try:
        config = loader.OpenStackConfig(load_envvars=True)
        known = set(config.get_cloud_names()) - {"defaults"}
        region = config.get_one(name) if name in known else None
    except Exception as error:
        raise BadFile(
            f"Cannot load cloud {name} from clouds.yaml "
            f"({type(error).__name__})."
        ) from None
    if region is None:
        raise BadFile(
            f"clouds.yaml has no cloud {name}; it has: "
            f"{', '.join(sorted(known)) or 'none'}."
        )
    interface = region.get_interface() or "public"
    endpoint = Endpoint(
        region.get_region_name() or None,
        interface if isinstance(interface, str) else interface[0],
    )
    return Cloud(region.get_session, dict.fromkeys(Service, endpoint), timeout)
