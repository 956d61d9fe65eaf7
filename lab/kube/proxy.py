"""Starts and steers the proxy that injects faults into Magnum's traffic."""

import dataclasses
import functools
import json
import sys
from typing import Any

import urllib3

from lab import faults
from lab import processes
from lab import shared
from lab.kube import access


class Proxy(faults.Faults):
    def __init__(self) -> None:
        keys = access.get()
        port = processes.free_port()
        self.url = f"https://{processes.LOOPBACK}:{port}"
        argv = [sys.executable, "-m", "lab.kube.proxy_server", str(port)]
        process = processes.Process(
            [*argv, keys.ca, keys.certificate, keys.key],
            shared.folder() / "proxy.log",
            cwd=shared.CHECKOUT,
        )
        shared.keep(process).wait_for_port(port)
        self._pool = urllib3.connection_from_url(
            self.url, ca_certs=str(keys.ca), timeout=60, maxsize=4
        )

    def start_over(self, target: str) -> None:
        self._call("target", target)
        self.limit_pages(None)
        self.clear()
        self.clear_log()

    def limit_pages(self, size: int | None) -> None:
        """Give this many items a page to every list that sets a limit."""
        self._call("page-size", size)

    def add(self, fault: faults.Fault) -> None:
        self._call("add", dataclasses.asdict(fault))

    def clear(self) -> None:
        self._call("clear")

    @property
    def requests(self) -> list[faults.Logged]:
        return [faults.Logged(**entry) for entry in self._call("requests")]

    def clear_log(self) -> None:
        self._call("clear-log")

    def _call(self, action: str, argument: Any = None) -> Any:
        body = json.dumps(argument).encode()
        response = self._pool.urlopen("POST", f"/lab/{action}", body)
        return json.loads(response.data)


@functools.cache
def get() -> Proxy:
    return Proxy()
