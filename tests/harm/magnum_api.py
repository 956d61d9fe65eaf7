"""Magnum's real API on loopback, in front of the lab's conductor."""

import importlib

import fixtures
from magnum.api import app
from magnum.common import rpc_service
from magnum.conductor.handlers import ca_conductor
from magnum.objects import base as objects_base
import requests
import webob

from lab import httpd
from lab import processes


class _Server(httpd.Server):
    def __init__(self, identity):
        super().__init__()
        self._identity = identity
        self._app = app.setup_app()

    def answer(self, request):
        # What keystonemiddleware makes of a token.
        token = self._identity.validate(request.headers["X-Auth-Token"])
        headers = {
            **request.headers,
            "X-User-Id": token.user_id,
            "X-User-Domain-Id": "default",
            "X-Project-Id": token.project_id,
            "X-Roles": ",".join(token.roles),
        }
        answer = webob.Request.blank(
            request.path,
            {"keystone.token_info": token.body},
            method=request.method,
            headers=headers,
            body=request.body,
        ).get_response(self._app)
        return httpd.Response(answer.status_int, answer.body)

    def error(self, request, status, message):
        return httpd.Response.text(message, status)


class Api(fixtures.Fixture):
    """A request returns once the conductor has dealt with it."""

    def __init__(self, lab):
        super().__init__()
        self._lab = lab

    def _setUp(self):
        #: What the conductor raised, which it would only log.
        self.errors = []

        def cast(client, method, **arguments):
            try:
                self._conduct(client._context, method, arguments)
            except Exception as error:
                self.errors.append(error)

        def call(client, method, **arguments):
            return self._conduct(client._context, method, arguments)

        for name, stand_in in (("_cast", cast), ("_call", call)):
            self.useFixture(
                fixtures.MockPatchObject(rpc_service.API, name, stand_in)
            )
        self._server = _Server(self._lab.cloud.identity)
        self._server.start()
        self.addCleanup(self._server.stop)

    def _conduct(self, context, method, arguments):
        magnum = self._lab.magnum
        handler = magnum.groups if "nodegroup" in method else magnum.clusters
        if "credential" in method:
            # Only Magnum 21 and later have it.
            module = "magnum.conductor.handlers.credential_conductor"
            handler = importlib.import_module(module).Handler()
        if "certificate" in method:
            handler = ca_conductor.Handler()
        wire = objects_base.MagnumObjectSerializer()
        copies = {
            name: wire.deserialize_entity(
                context, wire.serialize_entity(context, value)
            )
            for name, value in arguments.items()
        }
        return getattr(handler, method)(context, **copies)

    def send(self, method, path, body=None, version="1.10"):
        """Send a request as a member of the tenant's project."""
        identity = self._lab.cloud.identity
        return requests.request(
            method,
            f"http://{processes.LOOPBACK}:{self._server.port}/v1/{path}",
            json=body,
            headers={
                "X-Auth-Token": identity.login(identity.project).id,
                "Accept": "application/json",
                "OpenStack-API-Version": f"container-infra {version}",
            },
            timeout=120,
        )
