"""The OpenStack resources that a deletion reads and removes."""

from collections.abc import Callable
from collections.abc import Mapping
import functools
from typing import Any

from keystoneauth1 import exceptions as ks_exceptions
from keystoneauth1 import session as ks_session
from keystoneauth1.identity import v3

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.openstack_api import Endpoint
from magnum_cluster_api_fix.clients.openstack_api import Service
from magnum_cluster_api_fix.clients.openstack_api import path_of
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import snapshot
from magnum_cluster_api_fix.model.snapshot import Call

_GONE = ("DELETED", "SOFT_DELETED")
_SERVER_GROUP_PAGE = 1000


class Cloud:
    def __init__(
        self,
        open_session: Callable[[], ks_session.Session],
        endpoints: Mapping[str, Endpoint],
        timeout: Callable[[], float],
    ) -> None:
        self._open_session = functools.cache(open_session)
        self._timeout = timeout

        def service(name: str) -> Service:
            endpoint = endpoints.get(name, Endpoint())
            return Service(name, self._session, endpoint)

        self._nova = service(snapshot.NOVA)
        self._neutron = service(snapshot.NEUTRON)
        self._octavia = service(snapshot.OCTAVIA)
        self._cinder = service(snapshot.CINDER)
        self._keystone = service(snapshot.KEYSTONE)

    def _session(self) -> ks_session.Session:
        session = self._open_session()
        session.timeout = self._timeout()
        return session

    def project_id(self) -> str:
        """The project that this client's own token is for."""
        return str(errors.retrying(self._keystone.log_in).project_id or "")

    def servers(
        self,
        name_prefix: str = "",
        project_id: str | None = None,
        *,
        all_projects: bool = True,
    ) -> list[cloud.Server]:
        query: dict[str, Any] = {}
        if all_projects:
            query["all_tenants"] = 1
        if project_id:
            query["project_id"] = project_id
        if name_prefix:
            # Nova takes a regular expression, in its database's dialect.
            query["name"] = "^" + "".join(
                c if c == "-" or (c.isascii() and c.isalnum()) else "."
                for c in name_prefix
            )
        found = self._nova.list_all("servers", "/servers/detail", **query)
        # A server that does not show its name or project may be ours.
        return [
            server
            for server in map(_server, found)
            if server.status not in _GONE
            and (server.name or name_prefix).startswith(name_prefix)
            and (not project_id or server.project_id in (project_id, ""))
        ]

    def server(self, server_id: str) -> cloud.Server | None:
        body = self._nova.get("servers", path_of("servers", server_id))
        if body is None:
            return None
        server = _server(body.get("server"))
        if not server.id:
            raise errors.malformed(Call(snapshot.NOVA, "get", "servers"))
        return None if server.status in _GONE else server

    def delete_server(self, server_id: str) -> None:
        self._nova.delete("servers", path_of("servers", server_id))

    def server_groups(self) -> list[cloud.ServerGroup]:
        """Those of all projects: Nova can filter by neither it nor name."""
        found: dict[str, Any] = {}
        offset = 0
        while True:
            items, _ = self._nova.page(
                "server_groups",
                "/os-server-groups",
                {
                    "all_projects": True,
                    "limit": _SERVER_GROUP_PAGE,
                    "offset": offset,
                },
            )
            # A short page may be Nova's own limit, and not the end.
            if all(item["id"] in found for item in items):
                break
            found.update((item["id"], item) for item in items)
            offset += len(items)
        return [
            cloud.ServerGroup(
                item["id"],
                fields.text(item, "name"),
                fields.text(item, "project_id"),
                fields.texts(item, "members"),
            )
            for item in found.values()
        ]

    def delete_server_group(self, group_id: str) -> None:
        path = path_of("os-server-groups", group_id)
        self._nova.delete("server_groups", path)

    def balancers(self, **filters: str) -> list[cloud.Balancer]:
        if not self._octavia.installed():
            return []
        found = self._octavia.list_all(
            "loadbalancers", "/lbaas/loadbalancers", **filters
        )
        return [
            cloud.Balancer(
                *_resource(item),
                status=fields.text(item, "provisioning_status"),
                vip_port_id=fields.text(item, "vip_port_id"),
            )
            for item in found
            if item.get("provisioning_status") != "DELETED"
        ]

    def delete_balancer(self, balancer_id: str) -> None:
        path = path_of("lbaas", "loadbalancers", balancer_id)
        self._octavia.delete("loadbalancers", path, cascade=True)

    def floating_ips(self, **filters: str) -> list[cloud.FloatingIP]:
        found = self._neutron.list_all(
            "floatingips", "/floatingips", **filters
        )
        return [
            cloud.FloatingIP(*_resource(item), fields.text(item, "port_id"))
            for item in found
        ]

    def delete_floating_ip(self, ip_id: str) -> None:
        self._neutron.delete("floatingips", path_of("floatingips", ip_id))

    def ports(self, **filters: str) -> list[cloud.Port]:
        return [
            cloud.Port(
                *_resource(item),
                device_id=fields.text(item, "device_id"),
                device_owner=fields.text(item, "device_owner"),
                network_id=fields.text(item, "network_id"),
                security_group_ids=fields.texts(item, "security_groups"),
                trunk_id=fields.text(item, "trunk_details", "trunk_id"),
            )
            for item in self._neutron.list_all("ports", "/ports", **filters)
        ]

    def delete_port(self, port: cloud.Port) -> None:
        # Neutron keeps a port for as long as it is a trunk's parent.
        if port.trunk_id:
            self._neutron.delete("trunks", path_of("trunks", port.trunk_id))
        self._neutron.delete("ports", path_of("ports", port.id))

    def volumes(self, project_id: str) -> list[cloud.Resource]:
        if not self._cinder.installed():
            return []
        found = self._cinder.list_all(
            "volumes", "/volumes/detail", all_tenants=1, project_id=project_id
        )
        return [cloud.Resource(*_resource(item)) for item in found]

    def user_ids(self) -> list[str]:
        return [
            user["id"] for user in self._keystone.list_all("users", "/users")
        ]

    def credentials(
        self, user_id: str, **filters: str
    ) -> list[cloud.Resource]:
        key = "application_credentials"
        body = self._keystone.get(
            key, path_of("users", user_id, key), **filters
        )
        if body is None:
            return []  # The user has gone, and its credentials with it.
        if not isinstance(body.get(key), list) or not all(
            fields.text(item, "id") for item in body[key]
        ):
            raise errors.malformed(Call(snapshot.KEYSTONE, "list", key))
        return [cloud.Resource(*_resource(item)) for item in body[key]]

    def delete_credential(self, user_id: str, credential_id: str) -> None:
        key = "application_credentials"
        path = path_of("users", user_id, key, credential_id)
        self._keystone.delete(key, path)

    def refuses_credential(self, credential_id: str, secret: str) -> bool:
        """Try an application credential on the Keystone that we use."""
        call = Call(snapshot.KEYSTONE, "check", "the cluster's credential")
        try:
            session = self._session()
            auth: Any = session.auth
            # Magnum's own URL may or may not end in the version.
            root = auth.auth_url.rstrip("/").removesuffix("/v3")
            v3.ApplicationCredential(
                f"{root}/v3",
                application_credential_id=credential_id,
                application_credential_secret=secret,
            ).get_access(session)
        except (ks_exceptions.Unauthorized, ks_exceptions.NotFound):
            return True
        except Exception as error:
            raise errors.unreachable(call, error) from error
        return False


def _resource(item: Any) -> tuple[str, str, str, str]:
    return (
        fields.text(item, "id"),
        fields.text(item, "name"),
        fields.text(item, "project_id") or fields.text(item, "tenant_id"),
        fields.text(item, "description"),
    )


def _server(item: Any) -> cloud.Server:
    return cloud.Server(
        *_resource(item)[:3],
        status=fields.text(item, "status"),
        locked=fields.at(item, "locked") is True,
        fault=fields.text(item, "fault", "message"),
    )
