"""An empty cloud for one test."""

import re
import urllib.parse

import fixtures

from lab import httpd
from lab import processes
from lab.fake_cloud import identity
from lab.fake_cloud import keystone_api
from lab.fake_cloud import neutron
from lab.fake_cloud import nova
from lab.fake_cloud import octavia
from lab.fake_cloud import routing
from lab.fake_cloud import site
from lab.fake_cloud import state
from lab.fake_cloud import storage

REGION = site.REGION

_SERVICES = {
    service.prefix: service
    for service in (
        keystone_api.service,
        nova.service,
        neutron.service,
        octavia.service,
        storage.glance,
        storage.cinder,
    )
}
_RULES = {"servers:all_tenants", "server_groups:all_projects"} | {
    route.rule for service in _SERVICES.values() for route in service.routes
}
_PATH = re.compile(r"((?:/[^/]+~[a-z]+)?/([^/]*))(.*)")


class Cloud(fixtures.Fixture, site.Site):
    """Serves its records from threads of this process.

    Paths start with ``/identity``, ``/compute``, ``/network``,
    ``/load-balancer``, ``/image`` or ``/volume``. Any endpoint but the
    public one of :data:`REGION` has ``/REGION~INTERFACE`` before that, so
    the request log shows which one a client chose.

    :param external: a real Keystone to use instead of the stand-in.
    """

    def __init__(self, external: identity.Identity | None = None) -> None:
        fixtures.Fixture.__init__(self)
        self._external = external

    def _setUp(self) -> None:
        server = _Server(self)
        server.start()
        self.addCleanup(server.stop)
        self.faults = server.faults
        url = f"http://{processes.LOOPBACK}:{server.port}"
        paths = {
            service.catalog_type: f"/{service.prefix}{service.endpoint}"
            for service in _SERVICES.values()
        }
        site.Site.__init__(self, url, paths, self._external)

    def forbid(self, *rules: str) -> None:
        """Answer 403 to everybody, until taken out of :attr:`forbidden`.

        A rule is a table and an action: ``servers:list``, ``ports:delete``,
        ``credentials:show``. There are also ``servers:all_tenants`` and
        ``server_groups:all_projects``.
        """
        if unknown := set(rules) - _RULES:
            raise ValueError(f"No such policy rule: {sorted(unknown)}")
        self.forbidden.update(rules)


class _Server(httpd.Server):
    def __init__(self, cloud: Cloud) -> None:
        super().__init__()
        self._cloud = cloud

    def answer(self, request: httpd.Request) -> httpd.Response:
        try:
            result = self._dispatch(request)
        except state.Refusal as refusal:
            return self.error(request, refusal.status, str(refusal))
        if isinstance(result, dict):
            return httpd.Response.json(result)
        return result or httpd.Response(204)

    def error(
        self, request: httpd.Request, status: int, message: str
    ) -> httpd.Response:
        service = _SERVICES.get(_PATH.match(request.path)[2])
        if service is None:
            return httpd.Response.text(message, status)
        accepted = request.headers.get("Accept", "")
        # Glance's errors are WebOb's, which gives JSON only when asked.
        if service.prefix == "image" and "json" not in accepted:
            page = httpd.Response.text(f"<html>{message}</html>", status)
            page.headers["Content-Type"] = "text/html; charset=UTF-8"
            return page
        return httpd.Response.json(service.error(status, message), status)

    def refuse_token(self, request: httpd.Request) -> httpd.Response:
        token_id = request.headers.get("X-Auth-Token", "")
        self._cloud.keystone.tokens.pop(token_id, None)
        return self.error(request, 401, keystone_api.UNAUTHORIZED)

    def _dispatch(
        self, request: httpd.Request
    ) -> httpd.Response | routing.Json | None:
        cloud = self._cloud
        root, prefix, path = _PATH.match(request.path).groups()
        for route in _SERVICES[prefix].routes if prefix in _SERVICES else []:
            match = route.pattern.fullmatch(path)
            if not match or route.method != request.method:
                continue
            if _SERVICES[prefix].catalog_type in cloud.down:
                return httpd.Response.text("Service Unavailable", 503)
            call = routing.Call(cloud, request, cloud.url + root, None)
            region = root[1:].partition("~")[0]
            if region in cloud.empty_regions and prefix != "identity":
                call.cloud = site.Site(cloud.url, {}, cloud.identity)
            if route.rule:
                token_id = request.headers.get("X-Auth-Token", "")
                call.token = cloud.identity.validate(token_id)
                if call.token is None:
                    raise state.Refusal(401, keystone_api.UNAUTHORIZED)
                call.enforce(route.rule)
            arguments = map(urllib.parse.unquote, match.groups())
            return route.handler(call, *arguments)
        raise state.Refusal(404, "The resource could not be found.")
