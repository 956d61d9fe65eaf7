"""Logging in as the OpenStack provider does, with a cluster's own Secret."""

import contextlib
import dataclasses
import functools
import tempfile
from typing import Any

from keystoneauth1 import session as ks_session

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.command.check.idle import Fault
from magnum_cluster_api_fix.model.rotation import Login


@dataclasses.dataclass(frozen=True)
class Attempt:
    # None if Keystone refuses the credential.
    login: Login | None
    fault: Fault | None = None


def _root(url: str) -> str:
    return url.rstrip("/").removesuffix("/v3")


class ProviderLogin:
    """Tries clusters' Secrets, and contacts only Keystone's own endpoints.

    A tenant can write the address in a Secret. So that address only chooses
    among the endpoints that Magnum knows, and no redirect is followed.
    """

    def __init__(self, cloud: Cloud, cleanup: contextlib.ExitStack) -> None:
        self._cloud, self._cleanup = cloud, cleanup
        # Most clusters have the same CA, and so share a connection.
        self._session = functools.cache(self._new_session)

    def attempt(self, secret: Any, credential: tuple[str, str]) -> Attempt:
        settings = capi.read_settings(secret)
        address = _root(fields.text(settings, "auth", "auth_url"))
        fault = Fault.FOREIGN_ADDRESS
        if address in map(_root, self._cloud.identity_urls()):
            session = self._session(
                capi.read_data(secret, "cacert"),
                settings.get("verify") is not False,
            )
            via = (f"{address}/v3", session)
            try:
                return Attempt(self._cloud.log_in_with(*credential, via=via))
            except errors.ServiceError as error:
                if error.failure.summary != errors.TLS_FAILED:
                    raise
                fault = Fault.UNTRUSTED
        # The credential may have gone too.
        return Attempt(self._cloud.log_in_with(*credential), fault)

    def _new_session(self, ca: bytes, verifies: bool) -> ks_session.Session:
        verify: bool | str = verifies
        # Without a certificate there, the provider trusts its host's CAs.
        if verifies and b"-----BEGIN CERTIFICATE-----" in ca:
            file = self._cleanup.enter_context(
                tempfile.NamedTemporaryFile()  # noqa: SIM115
            )
            file.write(ca)
            file.flush()
            verify = file.name
        session = ks_session.Session(verify=verify, redirect=False)
        self._cleanup.callback(session.session.close)
        return session
