"""One cluster's API endpoint, in front of the API server that all share.

The cluster sees only its own Nodes and Pods, and has its own kubeadm-config
and etcd. Everything else is passed on as it is.
"""

import contextlib
import json
import re
import ssl
import tempfile

import aiohttp
from aiohttp import web
import grpc

from lab import processes
from lab.real_controllers.workload import certificates
from lab.real_controllers.workload import etcd
from lab.real_controllers.workload import names
from lab.real_controllers.workload import port_forward

_SYSTEM = f"/api/v1/namespaces/{names.SYSTEM}"
_KUBEADM_CONFIG = f"{_SYSTEM}/configmaps/kubeadm-config"
_PORT_FORWARD = re.compile(
    rf"{_SYSTEM}/pods/(etcd|kube-apiserver)-(.+)/portforward"
)
_OWN_LISTS = re.compile(r"/api/v1/(nodes|(namespaces/[^/]+/)?pods)")
_CONTENT = "Content-Type"


class Endpoint:
    """It listens only while etcd has its quorum and nobody has cut it off.

    :param shared: a client of the shared API server.
    :param configuration: kubeadm's ClusterConfiguration, in YAML.
    """

    def __init__(
        self,
        shared: aiohttp.ClientSession,
        stack_id: str,
        host: str,
        port: int,
        ca: str,
        ca_key: str,
        configuration: str,
    ) -> None:
        self.etcd = etcd.Etcd()
        self.is_cut_off = False
        self.address = (host, port)
        self._shared = shared
        self._stack_id = stack_id
        self._runner: web.ServerRunner | None = None
        config_map = {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "kubeadm-config", "namespace": names.SYSTEM},
            "data": {"ClusterConfiguration": configuration},
        }
        # Kept as it was sent, since the managers write it in protobuf.
        self._config = ("application/json", json.dumps(config_map).encode())

        key, certificate = certificates.issue(host, ca, ca_key)
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.verify_mode = ssl.CERT_REQUIRED
        self._tls.load_verify_locations(cadata=ca)
        with tempfile.NamedTemporaryFile() as chain:
            chain.write(key + certificate)
            chain.flush()
            self._tls.load_cert_chain(chain.name)
        self._grpc = grpc.aio.server(handlers=self.etcd.services())
        self._etcd_port = self._grpc.add_secure_port(
            f"{processes.LOOPBACK}:0",
            grpc.ssl_server_credentials([(key, certificate)]),
        )

    @property
    def is_up(self) -> bool:
        return self._runner is not None

    async def start(self) -> None:
        await self._grpc.start()

    async def stop(self) -> None:
        await self._close()
        await self._grpc.stop(grace=None)

    async def open_or_close(self) -> None:
        if self.is_cut_off or not self.etcd.has_quorum():
            await self._close()
        elif not self._runner:
            server = web.Server(self._answer, handler_cancellation=True)
            # Or it would wait for the watches. With 0 it waits for ever.
            self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
            await self._runner.setup()
            await web.TCPSite(
                self._runner, *self.address, ssl_context=self._tls
            ).start()

    async def _close(self) -> None:
        runner, self._runner = self._runner, None
        if runner:
            await runner.cleanup()

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        if pod := _PORT_FORWARD.fullmatch(request.path):
            target = self._port_of(*pod.groups())
            return await port_forward.serve(request, target)
        if request.path == _KUBEADM_CONFIG:
            if request.method == "PUT":
                self._config = (request.content_type, await request.read())
            content_type, body = self._config
            return web.Response(body=body, content_type=content_type)
        return await self._pass_on(request)

    def _port_of(self, component: str, node: str) -> tuple[str, int] | None:
        if not self.etcd.runs_on(node):
            return None
        if component == "etcd":
            return processes.LOOPBACK, self._etcd_port
        return self.address

    async def _pass_on(self, request: web.BaseRequest) -> web.StreamResponse:
        url = request.rel_url
        if request.method == "GET" and _OWN_LISTS.fullmatch(request.path):
            selectors = [
                *filter(None, url.query.getall("labelSelector", [])),
                f"{names.CLUSTER}={self._stack_id}",
            ]
            url = url.update_query(labelSelector=",".join(selectors))
        headers = {
            name: request.headers[name]
            for name in ("Accept", _CONTENT, "User-Agent")
            if name in request.headers
        }
        async with self._shared.request(
            request.method,
            url,
            headers=headers,
            data=await request.content.read() or None,
        ) as answer:
            response = web.StreamResponse(status=answer.status)
            for name in (_CONTENT, "Retry-After"):
                if name in answer.headers:
                    response.headers[name] = answer.headers[name]
            with contextlib.suppress(ConnectionError):
                await response.prepare(request)
                async for chunk in answer.content.iter_any():
                    await response.write(chunk)
            return response
