"""Requests to one OpenStack service, through openstacksdk's proxy for it.

The proxy's plain HTTP verbs are used, not its resource classes: those
differ between the supported SDK releases, take any 404 for "absent", and
cannot page server groups.
"""

from collections.abc import Callable
import contextlib
import dataclasses
import functools
from http import HTTPStatus
import re
from typing import Any
from urllib import parse

from keystoneauth1 import adapter
from keystoneauth1 import exceptions as ks_exceptions
from keystoneauth1 import session as ks_session
from openstack import connection
import requests

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.breaker import Breaker
from magnum_cluster_api_fix.model.calls import READS
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Service
from magnum_cluster_api_fix.model.calls import Verb

Json = dict[str, Any]
Waiting = Callable[[], contextlib.AbstractContextManager[object]]

SERVICE_TYPES = {
    Service.NOVA: "compute",
    Service.NEUTRON: "network",
    Service.OCTAVIA: "load-balancer",
    Service.CINDER: "block-storage",
}
_METHODS = {Verb.DELETE: "DELETE", Verb.UPDATE: "PUT"}
# Before 2026.1, Nova makes several queries for each server group in a list.
_SLOW_CALL = Call(Verb.LIST, Api.SERVER_GROUPS)
_SLOW_CALL_TIMEOUTS = 5
_LOG_IN = Call(Verb.CREATE, Api.TOKENS)
_NO_FILTER = {"all_tenants", "limit", "marker"}
_ID = re.compile(r"(?<=/)[0-9a-f-]{32,}")
_NO_ID = "00000000-0000-0000-0000-000000000000"


@dataclasses.dataclass(frozen=True)
class Endpoint:
    """How a service is chosen from the catalog, and how it is trusted."""

    region: str | None = None
    interface: str = "public"
    # None: as for Keystone.
    verify: bool | str | None = None
    cert: str | tuple[str, str] | None = None
    # Where the region and the interface are set, for an error's words.
    region_option: str = "region_name in clouds.yaml"
    interface_option: str = "interface in clouds.yaml"


def regions_in(catalog: Any) -> set[str | None]:
    """Return the regions in which the catalog has any service that we read."""
    return {
        endpoint.region_name
        for kind in SERVICE_TYPES.values()
        for found in catalog.get_endpoints_data(service_type=kind).values()
        for endpoint in found
    }


def not_in_catalog(call: Call, option: str) -> errors.ServiceError:
    """Return the error for an option whose value the catalog lacks."""
    summary = f"{option} is not in Keystone's catalog; correct that option"
    return errors.ServiceError(call, Problem.DOWN, summary)


def path_of(*segments: str) -> str:
    """Join segments into a path, quoted so that each stays one segment."""
    quoted = (parse.quote(s, safe="").replace(".", "%2E") for s in segments)
    return "/" + "/".join(quoted)


def identity_url(session: ks_session.Session) -> str:
    """Return the URL of the session's own Keystone, not of the catalog's."""
    auth: Any = session.auth
    # The configured URL may or may not end in the version.
    return f"{auth.auth_url.rstrip('/').removesuffix('/v3')}/v3"


def _log_in_error(error: Exception) -> errors.ServiceError:
    # Never "forbidden": that would be taken as policy, and excused.
    failed = functools.partial(errors.ServiceError, _LOG_IN, Problem.DOWN)
    if isinstance(error, ks_exceptions.HttpError):
        refused = isinstance(error, ks_exceptions.Unauthorized)
        # The error's own retry_after is text in older keystoneauth.
        pause = None if refused else errors.retry_after(error.response)
        return failed(f"HTTP {error.http_status}", retry_after=pause)
    if isinstance(error, ks_exceptions.DiscoveryFailure):
        # No retry: this error hides the answer, which may ask for a pause.
        return failed("version discovery failed")
    return errors.unreachable(_LOG_IN, error)


def _no_endpoint(call: Call) -> errors.ServiceError:
    summary = "the catalog has no such endpoint"
    return errors.ServiceError(call, Problem.DOWN, summary)


class Client:
    """A client that reads one OpenStack service."""

    can_write = False

    def __init__(
        self,
        service: Service,
        keystone: Callable[[], ks_session.Session],
        endpoint: Endpoint,
        timeout: Callable[[], float],
        waiting: Waiting,
    ) -> None:
        self._timeout, self._waiting = timeout, waiting
        self._type = SERVICE_TYPES.get(service)
        self._keystone = keystone
        self._endpoint = endpoint
        self._proxy: Any = None
        # Neither a slow list nor a slow log-in says that the service is down.
        self._breakers = {
            key: Breaker() for key in (None, _SLOW_CALL, _LOG_IN)
        }

    def installed(self, call: Call) -> bool:
        """Say whether the catalog has the service in this region.

        Raise if it may be there, and only an option is wrong.
        """
        with self._waiting():
            access = errors.retrying(self.log_in)
        return self._is_in(access.service_catalog, call)

    def _is_in(self, catalog: Any, call: Call) -> bool:
        def has(**where: str | None) -> bool:
            found = catalog.get_endpoints_data(self._type, **where)
            return any(found.values())

        endpoint = self._endpoint
        if has(region_name=endpoint.region, interface=endpoint.interface):
            return True
        if has(region_name=endpoint.region):
            raise not_in_catalog(call, endpoint.interface_option)
        regions = regions_in(catalog)
        if not regions:
            summary = "Keystone's catalog is empty"
            raise errors.ServiceError(call, Problem.DOWN, summary)
        # Where no region has the service, a wrong region hides nothing.
        if has() and endpoint.region not in regions:
            raise not_in_catalog(call, endpoint.region_option)
        return False

    def log_in(self) -> Any:
        """Return the token's description, and get a token if need be."""
        with self._breakers[_LOG_IN].guard(_LOG_IN, self._timeout()):
            try:
                session = self._keystone()
                auth: Any = session.auth
                with errors.deadline(session.timeout or 0):
                    return auth.get_access(session)
            except Exception as error:
                raise _log_in_error(error) from error

    def page(
        self, call: Call, key: str, path: str, query: Json
    ) -> tuple[list[Json], Json]:
        """Return one page's items, each with an ID, and the page itself."""
        page = self.request(call, path, query) or {}
        found = page.get(key)
        if not isinstance(found, list) or not all(
            fields.text(item, "id") for item in found
        ):
            raise errors.malformed(call)
        return found, page

    def list_all(
        self, call: Call, key: str, path: str, query: Json
    ) -> list[Json]:
        found: dict[str, Json] = {}
        while True:
            items, page = self.page(call, key, path, query)
            more = bool(fields.text(page, "links", "next")) or any(
                fields.text(link, "rel") == "next"
                for link in fields.items(page, f"{key}_links")
            )
            if more and items and items[-1]["id"] in found:
                raise errors.malformed(call)
            found.update((item["id"], item) for item in items)
            if page.get("truncated") is True and not more:
                raise errors.ServiceError(
                    call, Problem.DOWN, "the list is cut at list_limit"
                )
            if not (more and items):
                return [*found.values()]
            # The link's own host may be one that only a proxy can reach.
            query = {**query, "marker": items[-1]["id"]}

    def request(
        self,
        call: Call,
        path: str,
        query: Json | None = None,
        body: Json | None = None,
    ) -> Json | None:
        """Return the answer; None if the service itself says "not found"."""
        if not (call.verb in READS or self.can_write):
            raise TypeError(f"This client cannot {call}.")

        def attempt() -> Json | None:
            response = self._send(call, path, query or {}, body)
            answer = errors.json_object(response)
            if response.ok:
                if answer is None and call.verb is not Verb.DELETE:
                    raise errors.malformed(call)
                return answer
            if response.status_code == HTTPStatus.NOT_FOUND:
                if answer is not None and call.verb is not Verb.LIST:
                    return None
                # The SDK guesses a base URL when version discovery fails.
                self._proxy = None
            elif response.status_code == HTTPStatus.UNAUTHORIZED:
                self._keystone().invalidate()
            raise errors.from_response(call, response)

        with self._waiting():
            return errors.retrying(attempt)

    def _send(
        self, call: Call, path: str, query: Json, body: Json | None
    ) -> requests.Response:
        # Tokens come through Keystone's own session, which has its own CA.
        catalog = self.log_in().service_catalog
        is_unconnected = self._type is not None and self._proxy is None
        # The SDK's own error would not say which option is wrong.
        if is_unconnected and not self._is_in(catalog, call):
            raise _no_endpoint(call)
        timeout = self._timeout()
        if call == _SLOW_CALL:
            timeout *= _SLOW_CALL_TIMEOUTS
        breaker = self._breakers.get(call, self._breakers[None])
        # The list of all projects holds the one that has just timed out.
        is_whole_list = "limit" in query and query.keys() <= _NO_FILTER
        if is_whole_list and breaker.just_timed_out(call):
            raise errors.TimedOut(call)
        # One project's or resource's timeout says nothing of the others.
        scope = str(query.get("project_id") or (path, query))
        answers = functools.partial(self._answers, call, path)
        with breaker.guard(call, self._timeout(), scope, answers):
            return self._send_within(timeout, call, path, query, body)

    def _answers(self, call: Call, path: str) -> bool:
        """Probe the collection with a read that can match nothing."""
        read = Call(Verb.GET, call.target)
        path, query = _ID.sub(_NO_ID, path), {"name": _NO_ID, "limit": 1}
        try:
            self._send_within(self._timeout(), read, path, query, None)
        except errors.ServiceError:
            return False
        return True

    def _send_within(
        self,
        timeout: float,
        call: Call,
        path: str,
        query: Json,
        body: Json | None,
    ) -> requests.Response:
        target = call.target
        microversion = target.microversion if isinstance(target, Api) else None
        try:
            with errors.deadline(timeout):
                response: requests.Response = self._connect().request(
                    path,
                    _METHODS.get(call.verb, "GET"),
                    params=query,
                    json=body,
                    microversion=microversion,
                    timeout=timeout,
                    raise_exc=False,
                    allow_reauth=False,
                    connect_retries=0,
                )
        except ks_exceptions.EndpointNotFound as error:
            raise _no_endpoint(call) from error
        except Exception as error:
            raise errors.unreachable(call, error) from error
        return response

    def _connect(self) -> Any:
        keystone, endpoint = self._keystone(), self._endpoint
        if self._type is None:
            return adapter.Adapter(
                keystone, endpoint_override=identity_url(keystone)
            )
        proxy = self._proxy
        if proxy is None:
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
