"""A proxy of magnum-api, which keeps two of Magnum's races from the provider.

Both happen without the package too, and would decide scenarios by chance.

1. magnum-api answers a write before a conductor has it. From 3.3.0 the
   provider reads the status at once, and takes the old one for the result.
2. Magnum destroys a cluster's node group records before the cluster's own.
   A read in between is refused, because the cluster has no master.
"""

from http import HTTPStatus
import time

import requests

from lab import httpd
from lab import processes

# In seconds. Before 3.3.0, the provider itself waited 30 or 60.
_TIME_FOR_THE_CONDUCTOR = 10
_TIMEOUT = 180

_HEADERS = ("Accept", "Content-Type", "OpenStack-API-Version", "X-Auth-Token")
_NO_MASTER = "Invalid input for field/attribute master_count"


class Proxy(httpd.Server):
    def __init__(self, magnum_port: int) -> None:
        super().__init__()
        self._magnum = f"http://{processes.LOOPBACK}:{magnum_port}"

    def answer(self, request: httpd.Request) -> httpd.Response:
        response = self._forward(request)
        if _is_write_for_a_conductor(request) and response.ok:
            time.sleep(_TIME_FOR_THE_CONDUCTOR)
        elif request.method == "GET" and _found_no_master(response):
            time.sleep(_TIME_FOR_THE_CONDUCTOR)
            response = self._forward(request)
        content_type = response.headers.get("Content-Type", "text/plain")
        return httpd.Response(
            response.status_code,
            response.content,
            {"Content-Type": content_type},
        )

    def error(
        self, request: httpd.Request, status: int, message: str
    ) -> httpd.Response:
        return httpd.Response.text(message, status)

    def _forward(self, request: httpd.Request) -> requests.Response:
        return requests.request(
            request.method,
            self._magnum + request.path,
            params=request.query,
            headers={name: request.headers[name] for name in _HEADERS},
            data=request.body,
            timeout=_TIMEOUT,
        )


def _is_write_for_a_conductor(request: httpd.Request) -> bool:
    return request.method != "GET" and request.path.startswith("/v1/clusters")


def _found_no_master(response: requests.Response) -> bool:
    is_refused = response.status_code == HTTPStatus.BAD_REQUEST
    return is_refused and _NO_MASTER in response.text
