"""Reading OpenStack's resources."""

import collections
from collections.abc import Callable
from collections.abc import Mapping
import contextlib
import dataclasses
import functools
from http import HTTPStatus
from typing import Any

from keystoneauth1 import exceptions as ks_exceptions
from keystoneauth1 import session as ks_session
from keystoneauth1.identity import v3

from magnum_cluster_api_fix.clients import cloud_http
from magnum_cluster_api_fix.clients import cloud_json
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients import trust
from magnum_cluster_api_fix.clients.breaker import Breaker
from magnum_cluster_api_fix.clients.cloud_http import Endpoint
from magnum_cluster_api_fix.clients.cloud_http import Waiting
from magnum_cluster_api_fix.clients.cloud_http import path_of
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Service
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.rotation import Login

_OPTIONAL = (Service.OCTAVIA, Service.CINDER)
_GONE = ("DELETED", "SOFT_DELETED")
# With their rules, a list of all projects' security groups would be slow.
_GROUP_FIELDS = "id name description project_id created_at shared"
_SERVER_GROUP_PAGE = 1000
_PAGE = 500


def _starts_with(prefix: str) -> str:
    """Return a pattern for the server names that start with a prefix.

    Nova takes a regular expression, in its database's dialect.
    """
    return "^" + "".join(
        c if c == "-" or (c.isascii() and c.isalnum()) else "." for c in prefix
    )


class Cloud:
    """Reads Nova, Neutron, Octavia, Cinder and Keystone in one region."""

    def __init__(
        self,
        open_session: Callable[[], ks_session.Session],
        endpoints: Mapping[Service, Endpoint],
        timeout: Callable[[], float],
        waiting: Waiting = contextlib.nullcontext,
        region: str = "",
    ) -> None:
        """Make a client for each service.

        ``waiting`` surrounds each wait for the cloud.
        """
        self.waiting, self.region = waiting, region
        self._regional: dict[str, Cloud] = {}
        self._endpoints = {
            api.service: endpoints.get(api.service, Endpoint())
            for api in Api
            if api.path
        }
        self._open_session = functools.cache(open_session)
        self._timeout = timeout
        self._trying_credentials: dict[str | None, Breaker] = (
            collections.defaultdict(Breaker)
        )
        self.clients = {
            service: cloud_http.Client(
                service, self._session, endpoint, timeout, waiting
            )
            for service, endpoint in self._endpoints.items()
        }

    def _session(self) -> ks_session.Session:
        session = self._open_session()
        session.timeout = self._timeout()
        return session

    def log_in(self) -> Any:
        """Return Keystone's description of this client's own token."""
        with self.waiting():
            return errors.retrying(self.clients[Service.KEYSTONE].log_in)

    def sees(self, project_id: str | None) -> bool:
        """Say whether lists show a project; with None, every project.

        Most services just leave out what a caller may not see.
        """
        access = self.log_in()
        return "admin" in map(str.lower, access.role_names) or (
            project_id is not None and access.project_id == project_id
        )

    def of_cluster(
        self, built_in: Callable[[], str] = str, known: str = ""
    ) -> "Cloud":
        """Return the region in which a cluster was built, or raise.

        ``known`` is the region in its Secret, if that has been read already.
        Otherwise ``built_in`` reads it, but only among several regions. Where
        neither knows, the configuration has to name exactly one.
        """
        call = Call(Verb.LIST, Api.SERVERS)
        regions = cloud_http.regions_in(self.log_in().service_catalog)
        own = known
        if not own and len(regions) > 1:
            own = built_in()
        if own and own not in regions:
            option = "region_name in the cluster's Secret"
            raise cloud_http.not_in_catalog(call, option)
        if len(regions) <= 1:
            return self
        if own:
            return self.in_region(own)
        named = set()
        for each in self._endpoints.values():
            if not each.region:
                continue
            if each.region not in regions:
                raise cloud_http.not_in_catalog(call, each.region_option)
            named.add(each.region)
        if len(named) != 1:
            raise errors.ServiceError(
                call,
                Problem.DOWN,
                "the cloud has several regions, and the cluster's is unknown",
                "Set the same region_name in [nova_client], [neutron_client], "
                "[octavia_client] and [cinder_client], or in clouds.yaml.",
            )
        return self.in_region(*named)

    def in_region(self, region: str) -> "Cloud":
        """Return the same cloud, with every service read in that region."""
        if not region or all(
            each.region == region for each in self._endpoints.values()
        ):
            return self
        if region not in self._regional:
            endpoints = {
                service: dataclasses.replace(endpoint, region=region)
                for service, endpoint in self._endpoints.items()
            }
            self._regional[region] = Cloud(
                self._open_session,
                endpoints,
                self._timeout,
                self.waiting,
                region,
            )
        return self._regional[region]

    def find(self, api: Api, **query: Any) -> list[Resource]:
        """List a collection. A query's value may be a list of choices."""
        client, call = self.clients[api.service], Call(Verb.LIST, api)
        if api.service in _OPTIONAL and not client.installed(call):
            return []
        path, key = api.path, api.key
        if api.has_detail_list:
            path, query = f"{path}/detail", {"all_tenants": 1} | query
        query = {name: v for name, v in query.items() if v is not None}
        project_id = None
        if api is Api.SECURITY_GROUPS:
            # Neutron would create a default group in the filter's project.
            project_id = query.pop("project_id", None)
            query["fields"] = _GROUP_FIELDS.split()
        # The whole cloud in one answer could outlast the timeout.
        if "project_id" not in query and api.service is not Service.KEYSTONE:
            query["limit"] = _PAGE
        try:
            items = client.list_all(call, key, path, query)
        except errors.ServiceError as error:
            if api is Api.TRUNKS and self._lacks_trunks(error):
                return []
            raise
        found = (cloud_json.read(api, item, self.region) for item in items)
        return [
            each
            for each in found
            if each.status not in _GONE
            and project_id in (None, each.project_id)
        ]

    def _lacks_trunks(self, error: errors.ServiceError) -> bool:
        """Say whether Neutron has no trunk extension.

        A 404 alone does not show that, because a proxy can send one too.
        """
        if error.status != HTTPStatus.NOT_FOUND:
            return False
        call = Call(Verb.LIST, Api.TRUNKS)
        body = self.clients[Service.NEUTRON].request(call, "/extensions")
        found = fields.items(body, "extensions")
        aliases = {fields.text(each, "alias") for each in found}
        return bool(aliases) and "trunk" not in aliases

    def balancer_parts(self, balancer_id: str) -> list[Resource]:
        """List a load balancer's listeners, pools and members."""
        api, client = Api.BALANCER_PARTS, self.clients[Service.OCTAVIA]

        def listed(role: str, *above: str, **query: str) -> list[Resource]:
            path = path_of("lbaas", *above, f"{role}s")
            items = client.list_all(
                Call(Verb.LIST, api), f"{role}s", path, query
            )
            found = (cloud_json.read(api, i | {"role": role}) for i in items)
            return [each for each in found if each.status not in _GONE]

        pools = listed("pool", loadbalancer_id=balancer_id)
        return [
            *listed("listener", loadbalancer_id=balancer_id),
            *pools,
            *(m for pool in pools for m in listed("member", "pools", pool.id)),
        ]

    def get(
        self, api: Api, resource_id: str, *, or_deleted: bool = False
    ) -> Resource | None:
        path, key = api.path, api.key
        call = Call(Verb.GET, api)
        client = self.clients[api.service]
        body = client.request(call, path + path_of(resource_id))
        if body is None:
            return None
        found = cloud_json.read(
            api, body.get(key.removesuffix("s")), self.region
        )
        if not found.id:
            raise errors.malformed(call)
        return found if or_deleted or found.status not in _GONE else None

    def servers(
        self,
        name_prefix: str = "",
        project_id: str | None = None,
        *,
        all_projects: bool = True,
    ) -> list[Resource]:
        found = self.find(
            Api.SERVERS,
            all_tenants=1 if all_projects else None,
            project_id=project_id or None,
            name=_starts_with(name_prefix) if name_prefix else None,
        )
        # A server that does not show its name or project may be ours.
        return [
            server
            for server in found
            if (server.name or name_prefix).startswith(name_prefix)
            and (not project_id or server.project_id in (project_id, ""))
        ]

    def deleted_server_ids(self, prefix: str, project_id: str) -> set[str]:
        """Return the IDs of the servers that Nova lists as deleted.

        Nova lists them only until it archives them.
        """
        query = {"all_tenants": 1, "project_id": project_id, "deleted": "true"}
        listed = self.clients[Service.NOVA].list_all(
            *(Call(Verb.LIST, Api.SERVERS), "servers", "/servers/detail"),
            query | {"name": _starts_with(prefix)},
        )
        # The list also has soft-deleted servers and, for a caller who is no
        # administrator, living ones.
        return {s["id"] for s in listed if s.get("status") == "DELETED"}

    def check_cells(self) -> None:
        """Raise if a cell is down: Nova's lists then skip its servers."""
        call = Call(Verb.LIST, Api.COMPUTE_SERVICES)
        try:
            body = self.clients[Service.NOVA].request(
                call, "/os-services", {"binary": "nova-compute"}
            )
        except errors.ServiceError as error:
            # This Nova is too old to tell.
            if error.status in (
                HTTPStatus.NOT_FOUND,
                HTTPStatus.NOT_ACCEPTABLE,
            ):
                return
            raise
        services = (body or {}).get("services")
        if not isinstance(services, list):
            raise errors.malformed(call)
        if any(fields.text(each, "status") == "UNKNOWN" for each in services):
            raise errors.ServiceError(
                Call(Verb.LIST, Api.SERVERS), Problem.DOWN, "a cell is down"
            )

    def server_groups(self) -> list[Resource]:
        """List every project's server groups, which Nova cannot filter."""
        api = Api.SERVER_GROUPS
        path, key = api.path, api.key
        found: dict[str, Resource] = {}
        offset = 0
        while True:
            query = {
                "all_projects": True,
                "limit": _SERVER_GROUP_PAGE,
                "offset": offset,
            }
            items, _ = self.clients[api.service].page(
                Call(Verb.LIST, api), key, path, query
            )
            # A short page may be Nova's own limit, and not the end.
            if all(item["id"] in found for item in items):
                return list(found.values())
            found.update(
                (i["id"], cloud_json.read(api, i, self.region)) for i in items
            )
            offset += len(items)

    def credentials(self, user_id: str) -> list[Resource]:
        key = "application_credentials"
        call = Call(Verb.LIST, Api.CREDENTIALS)
        try:
            items = self.clients[Service.KEYSTONE].list_all(
                call, key, path_of("users", user_id, key), {}
            )
        except errors.ServiceError as error:
            # With a message, it is Keystone that says that the user has gone.
            if error.status == HTTPStatus.NOT_FOUND and error.failure.message:
                return []
            raise
        return [
            cloud_json.read(Api.CREDENTIALS, item | {"user_id": user_id})
            for item in items
        ]

    def has_key_pair(self, user_id: str, name: str) -> bool:
        found = self.clients[Service.NOVA].request(
            Call(Verb.GET, Api.KEY_PAIRS),
            path_of("os-keypairs", name),
            {"user_id": user_id},
        )
        return found is not None

    def network_quotas(self, project_id: str) -> list[Resource]:
        """Read a project's quotas, which Neutron's refusals do not quote."""
        body = self.clients[Service.NEUTRON].request(
            Call(Verb.GET, Api.QUOTAS),
            path_of("quotas", project_id, "details"),
        )
        return cloud_json.read_quotas(fields.at(body, "quota"))

    def compute_quotas(self, project_id: str) -> list[Resource]:
        body = self.clients[Service.NOVA].request(
            Call(Verb.LIST, Api.LIMITS), "/limits", {"tenant_id": project_id}
        )
        return cloud_json.read_limits(fields.at(body, "limits", "absolute"))

    def project_is_gone(self, project_id: str) -> bool:
        try:
            # As a list, so that a 404 comes with its message.
            self.clients[Service.KEYSTONE].request(
                Call(Verb.LIST, Api.PROJECTS), path_of("projects", project_id)
            )
        except errors.ServiceError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            return project_id in error.failure.message
        return False

    def is_untrusted(self, url: str, authorities: str) -> bool:
        """Say whether none of these CAs has signed Keystone's certificate.

        A tenant can write the URL, so only Keystone's own hosts are contacted.
        """
        own = {trust.origin(each) for each in self.identity_urls()}
        if trust.origin(url) not in own:
            return False
        with self.waiting():
            return trust.is_untrusted(url, authorities, self._timeout())

    def project_of(self, credential_id: str, secret: str) -> str | None:
        """Return an application credential's project; None if refused."""
        login = self.log_in_with(credential_id, secret)
        return login.project_id if login else None

    def identity_urls(self) -> set[str]:
        """Return Keystone's own URLs: this client's, and the catalog's."""
        catalog = self.log_in().service_catalog
        listed = catalog.get_endpoints_data(service_type="identity")
        urls = {each.url for found in listed.values() for each in found}
        return urls | {cloud_http.identity_url(self._session())}

    def log_in_with(
        self,
        credential_id: str,
        secret: str,
        via: tuple[str, ks_session.Session] | None = None,
    ) -> Login | None:
        """Try an application credential; None if Keystone itself refuses it.

        It goes to this client's own Keystone, whatever a Secret may name.
        ``via`` gives another of ``identity_urls``, and the session for it.
        """
        call = Call(Verb.CREATE, Api.TOKENS)
        timeout = self._timeout()
        # An endpoint that hangs must not pause the logins at another.
        breaker = self._trying_credentials[via[0] if via else None]
        with breaker.guard(call, timeout, credential_id):
            try:
                own = self._session()
                url, session = via or (cloud_http.identity_url(own), own)
                session.timeout = timeout
                with self.waiting(), errors.deadline(timeout):
                    access = v3.ApplicationCredential(
                        url,
                        application_credential_id=credential_id,
                        application_credential_secret=secret,
                    ).get_access(session)
            except (
                ks_exceptions.Unauthorized,
                ks_exceptions.NotFound,
            ) as error:
                if _is_keystones_refusal(error.response):
                    return None
                summary = f"HTTP {error.http_status}"
                raise errors.ServiceError(
                    call, Problem.DOWN, summary
                ) from error
            except (ks_exceptions.ClientException, TimeoutError) as error:
                raise errors.unreachable(call, error) from error
        return login_of(access)


def login_of(access: Any) -> Login:
    """Return who a token is for, from keystoneauth's description of it."""
    return Login(
        str(access.user_id or ""),
        str(access.project_id or ""),
        frozenset(role.lower() for role in access.role_names),
    )


def _is_keystones_refusal(response: Any) -> bool:
    """Tell Keystone's refusal of a login from a proxy's 401 or 404."""
    error = fields.at(errors.json_object(response), "error")
    if fields.at(error, "code") != response.status_code:
        return False
    if response.status_code == HTTPStatus.NOT_FOUND:
        # The credential or its project has gone, and not the path.
        return fields.text(error, "message").startswith("Could not find ")
    return bool(response.status_code == HTTPStatus.UNAUTHORIZED)
