"""Requests to one OpenStack service, through openstacksdk's proxy for it.

The proxy's plain HTTP verbs are used, not its resource classes: those
differ between the supported SDK releases, take any 404 for "absent", and
cannot page server groups.
"""

from collections.abc import Callable
import dataclasses
from http import HTTPStatus
from typing import Any
from urllib import parse

from keystoneauth1 import exceptions as ks_exceptions
from keystoneauth1 import session as ks_session
from openstack import connection
import requests

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.model import snapshot
from magnum_cluster_api_fix.model.snapshot import Call
from magnum_cluster_api_fix.model.snapshot import Problem

Json = dict[str, Any]

_SERVICE_TYPES = {
    snapshot.NOVA: "compute",
    snapshot.NEUTRON: "network",
    snapshot.OCTAVIA: "load-balancer",
    snapshot.KEYSTONE: "identity",
    snapshot.CINDER: "block-storage",
}
# The first in which servers show their lock and server groups their project.
_MICROVERSIONS = {snapshot.NOVA: "2.13"}
_LOG_IN = Call(snapshot.KEYSTONE, "issue", "a token")


@dataclasses.dataclass(frozen=True)
class Endpoint:
    """How a service is chosen from the catalog, and how it is trusted."""

    region: str | None = None
    interface: str = "public"
    # None: as for Keystone.
    verify: bool | str | None = None
    cert: str | tuple[str, str] | None = None


def path_of(*segments: str) -> str:
    """A path in which each segment stays one segment."""
    quoted = (parse.quote(s, safe="").replace(".", "%2E") for s in segments)
    return "/" + "/".join(quoted)


class Service:
    def __init__(
        self,
        name: str,
        keystone: Callable[[], ks_session.Session],
        endpoint: Endpoint,
    ) -> None:
        self.name = name
        self._type = _SERVICE_TYPES[name]
        self._keystone = keystone
        self._endpoint = endpoint
        self._proxy: Any = None

    def installed(self) -> bool:
        """Whether the catalog has it in this region, on any interface."""
        access = errors.retrying(self.log_in)
        found = access.service_catalog.get_endpoints_data(
            service_type=self._type, region_name=self._endpoint.region
        )
        return any(found.values())

    def log_in(self) -> Any:
        try:
            session = self._keystone()
            auth: Any = session.auth
            with errors.deadline(session.timeout or 0):
                return auth.get_access(session)
        except ks_exceptions.HttpError as error:
            refused = isinstance(error, ks_exceptions.Unauthorized)
            # The error's own retry_after is text in older keystoneauth.
            pause = None if refused else errors.retry_after(error.response)
            # Never "forbidden": that would be taken as policy, and waived.
            raise errors.ServiceError(
                _LOG_IN,
                Problem.DOWN,
                f"HTTP {error.http_status}",
                retry_after=pause,
            ) from error
        except ks_exceptions.DiscoveryFailure as error:
            # It hides the answer, which may have asked for a pause.
            raise errors.ServiceError(
                _LOG_IN, Problem.DOWN, "version discovery failed"
            ) from error
        except Exception as error:
            raise errors.unreachable(_LOG_IN, error) from error

    def get(self, resource: str, path: str, **query: Any) -> Json | None:
        return self._request(Call(self.name, "get", resource), path, query)

    def delete(self, resource: str, path: str, **query: Any) -> None:
        self._request(Call(self.name, "delete", resource), path, query)

    def page(
        self, key: str, path: str, query: Json
    ) -> tuple[list[Json], Json]:
        """One page's items, each with an ID, and the page itself."""
        call = Call(self.name, "list", key)
        page = self._request(call, path, query) or {}
        found = page.get(key)
        if not isinstance(found, list) or not all(
            fields.text(item, "id") for item in found
        ):
            raise errors.malformed(call)
        return found, page

    def list_all(self, key: str, path: str, **query: Any) -> list[Json]:
        found: dict[str, Json] = {}
        while True:
            items, page = self.page(key, path, query)
            links = fields.items(page, f"{key}_links")
            more = any(fields.text(link, "rel") == "next" for link in links)
            if more and items and items[-1]["id"] in found:
                raise errors.malformed(Call(self.name, "list", key))
            found.update((item["id"], item) for item in items)
            if not (more and items):
                return [*found.values()]
            # The link's own host may be one that only a proxy can reach.
            query["marker"] = items[-1]["id"]

    def _request(self, call: Call, path: str, query: Json) -> Json | None:
        """The answer; None if the service itself says "not found"."""

        def attempt() -> Json | None:
            response = self._send(call, path, query)
            body = errors.json_object(response)
            if response.ok:
                if body is None and call.verb != "delete":
                    raise errors.malformed(call)
                return body
            if response.status_code == HTTPStatus.NOT_FOUND:
                if body is not None and call.verb != "list":
                    return None
                # The SDK guesses a base URL when version discovery fails.
                self._proxy = None
            elif response.status_code == HTTPStatus.UNAUTHORIZED:
                self._keystone().invalidate()
            raise errors.from_response(call, response)

        return errors.retrying(attempt)

    def _send(self, call: Call, path: str, query: Json) -> requests.Response:
        # Tokens come through Keystone's own session, which has its own CA.
        self.log_in()
        try:
            with errors.deadline(self._keystone().timeout or 0):
                response: requests.Response = self._connect().request(
                    path,
                    "DELETE" if call.verb == "delete" else "GET",
                    params=query,
                    microversion=_MICROVERSIONS.get(self.name),
                    raise_exc=False,
                    allow_reauth=False,
                    connect_retries=0,
                )
        except ks_exceptions.EndpointNotFound as error:
            raise errors.ServiceError(
                call, Problem.DOWN, "the catalog has no such endpoint"
            ) from error
        except Exception as error:
            raise errors.unreachable(call, error) from error
        return response

    def _connect(self) -> Any:
        proxy = self._proxy
        if proxy is None:
            keystone, endpoint = self._keystone(), self._endpoint
            verify = endpoint.verify
            session = ks_session.Session(
                auth=keystone.auth,
                verify=keystone.verify if verify is None else verify,
                cert=endpoint.cert or keystone.cert,
                timeout=keystone.timeout,
            )
            cloud = connection.Connection(
                session=session,
                region_name=endpoint.region,
                interface=endpoint.interface,
            )
            proxy = self._proxy = getattr(cloud, self._type.replace("-", "_"))
        return proxy
