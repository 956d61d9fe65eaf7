"""OpenStack credentials that an operator supplies."""

import base64
from collections.abc import Callable
from collections.abc import Mapping
import os
import pathlib
from typing import Any

from keystoneauth1 import session as ks_session
from openstack.config import loader

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.cloud import login_of
from magnum_cluster_api_fix.clients.cloud_http import Endpoint
from magnum_cluster_api_fix.command.common import files
from magnum_cluster_api_fix.command.common.files import BadFile
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import names
from magnum_cluster_api_fix.model import rotation
from magnum_cluster_api_fix.model.calls import Service
from magnum_cluster_api_fix.model.permissions import Offer

_APPLICATION_CREDENTIAL = {
    "auth_url",
    "application_credential_id",
    "application_credential_secret",
}
# With one of these an entry holds more than an application credential.
_OTHER_SECRETS = ("password", "token", "passcode", "client_secret", "key")
_FILE_KEYS = ("cacert", "cert", "key")


def offers_in(
    path: str,
    only: str | None,
    timeout: Callable[[], float],
    in_use: Mapping[str, str],
) -> tuple[Offer, ...]:
    """Log in with each entry of a ``clouds.yaml``, or only with one.

    ``in_use`` has the UUIDs of clusters, by the ID of their credential.
    """
    clouds = fields.at(files.read_yaml(pathlib.Path(path)), "clouds")
    entries = {
        str(name): entry
        for name, entry in (clouds.items() if isinstance(clouds, dict) else ())
        if isinstance(fields.at(entry, "auth"), dict)
        and only in (None, str(name))
    }
    if not entries:
        named = f" {only}" if only else ""
        raise BadFile(f"{path} has no entry{named} with auth under clouds.")
    return tuple(_offer(*entry, timeout, in_use) for entry in entries.items())


def _offer(
    name: str,
    entry: dict[str, Any],
    timeout: Callable[[], float],
    in_use: Mapping[str, str],
) -> Offer:
    files.check_size(*map(entry.get, _FILE_KEYS))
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
        return Offer(name, {}, None, error.failure.summary)
    has_more = any(key in (entry | entry["auth"]) for key in _OTHER_SECRETS)
    used = {}
    if access.application_credential_id:
        used = access.application_credential
    return Offer(
        name,
        _secret_data(entry),
        login_of(access),
        is_application_credential=is_application and not has_more,
        unrestricted=used.get("restricted") is False,
        clusters=_clusters_of(used, in_use),
    )


def _clusters_of(credential: Any, in_use: Mapping[str, str]) -> frozenset[str]:
    """Return the clusters that a credential is named after, or serves."""
    found = set()
    named = names.cluster_of_credential(fields.text(credential, "name"))
    if kinds.UUID.fullmatch(named):
        found.add(named)
    if served := in_use.get(fields.text(credential, "id")):
        found.add(served)
    return frozenset(found)


def _secret_data(entry: dict[str, Any]) -> dict[str, str]:
    """Return the entry as the OpenStack provider expects it in a Secret."""
    default = {key: value for key, value in entry.items() if key != "cacert"}
    data = rotation.secret_data(default)
    if path := fields.text(entry, "cacert"):
        authorities = files.read(pathlib.Path(path))
        data["cacert"] = base64.b64encode(authorities).decode()
    return data


def from_environment() -> str | None:
    """Name the cloud that the openstack command uses without --os-cloud."""
    has_openrc = "OS_AUTH_URL" in os.environ
    return os.environ.get("OS_CLOUD") or ("envvars" if has_openrc else None)


def named_cloud(name: str, timeout: Callable[[], float]) -> Cloud:
    """Open an entry of the ``clouds.yaml`` that the openstack command uses."""
    # Horizon's clouds.yaml leaves the password to the environment.
    password = os.environ.get("OS_PASSWORD")
    files.check_size(
        os.environ.get("OS_CLIENT_CONFIG_FILE"),
        os.environ.get("OS_CLIENT_SECURE_FILE"),
        *(*loader.CONFIG_FILES, *loader.SECURE_FILES, *loader.VENDOR_FILES),
    )
    try:
        config = loader.OpenStackConfig(load_envvars=True)
        known = set(config.get_cloud_names()) - {"defaults"}
        auth = fields.at(config.cloud_config, "clouds", name, "auth")
        lacks = fields.at(auth, "username") and not fields.at(auth, "password")
        more: dict[str, Any] = (
            {"password": password} if password and lacks else {}
        )
        region = config.get_one(name, **more) if name in known else None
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
    files.check_size(*map(region.config.get, _FILE_KEYS))
    interface = region.get_interface() or "public"
    endpoint = Endpoint(
        region.get_region_name() or None,
        interface if isinstance(interface, str) else interface[0],
    )
    return Cloud(region.get_session, dict.fromkeys(Service, endpoint), timeout)
