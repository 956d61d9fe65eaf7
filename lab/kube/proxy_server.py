"""Script: the proxy between Magnum and the API server.

It has a process of its own because the driver's Rust client can hold the
GIL while it waits. It also serves the Cluster webhook to the API server.

Arguments: PORT CA CERTIFICATE KEY
"""

import dataclasses
import http
import ssl
import sys
import urllib.parse

import urllib3

from lab import faults
from lab import httpd
from lab.kube import cluster_webhook

_PASSED_ON = ("Accept", "Authorization", "Content-Type", "User-Agent")
_PASSED_BACK = ("Content-Type", "Retry-After")
_REASONS = {410: "Expired", 422: "Invalid", 500: "InternalError"}


class ProxyServer(httpd.Server):
    def __init__(self, port: int, ca: str, certificate: str, key: str) -> None:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        super().__init__(port, tls)
        self._pools = urllib3.PoolManager(ca_certs=ca, maxsize=32, timeout=90)
        self._target = ""
        self._page_size: int | None = None

    def control(self, request: httpd.Request) -> httpd.Response | None:
        result = None
        match request.path:
            case "/lab/target":
                self._target = request.json()
            case "/lab/page-size":
                self._page_size = request.json()
            case "/lab/add":
                self.faults.add(faults.Fault(**request.json()))
            case "/lab/clear":
                self.faults.clear()
            case "/lab/clear-log":
                self.faults.clear_log()
            case "/lab/requests":
                result = [dataclasses.asdict(r) for r in self.faults.requests]
            case cluster_webhook.DEFAULT_PATH:
                result = cluster_webhook.default(request.json())
            case cluster_webhook.VALIDATE_PATH:
                result = cluster_webhook.validate(request.json())
            case _:
                return None
        return httpd.Response.json(result)

    def answer(self, request: httpd.Request) -> httpd.Response:
        query = request.query
        if self._page_size and "limit" in request.params:
            params = {**request.params, "limit": self._page_size}
            query = urllib.parse.urlencode(params)
        response = self._pools.urlopen(
            request.method,
            f"{self._target}{request.path}?{query}",
            body=request.body or None,
            headers={
                name: request.headers[name]
                for name in _PASSED_ON
                if name in request.headers
            },
            retries=False,
        )
        headers = {
            name: response.headers[name]
            for name in _PASSED_BACK
            if name in response.headers
        }
        return httpd.Response(response.status, response.data, headers)

    def error(
        self, request: httpd.Request, status: int, message: str
    ) -> httpd.Response:
        phrases = {s.value: s.phrase.replace(" ", "") for s in http.HTTPStatus}
        body = {
            "kind": "Status",
            "apiVersion": "v1",
            "metadata": {},
            "status": "Failure",
            "message": message,
            "reason": (phrases | _REASONS).get(status, ""),
            "code": status,
        }
        return httpd.Response.json(body, status)


if __name__ == "__main__":
    ProxyServer(int(sys.argv[1]), *sys.argv[2:]).serve()
