"""Starts and steers the process that serves the clusters' API endpoints."""

from collections.abc import Callable
import sys
from typing import Any

import fixtures
import urllib3

from lab import processes
from lab import shared
from lab.kube import access

_SERVER = "lab.real_controllers.workload.endpoint_server"


class Endpoints(fixtures.Fixture):
    """:param shared_url: that of the API server behind all of them."""

    def __init__(self, shared_url: str) -> None:
        super().__init__()
        self._shared_url = shared_url

    def _setUp(self) -> None:
        keys, port = access.get(), processes.free_port()
        token = shared.folder() / "endpoints.token"
        token.write_text(keys.tokens[access.LAB])
        arguments = [str(port), self._shared_url, keys.ca, token]
        process = processes.Process(
            [sys.executable, "-m", _SERVER, *arguments],
            shared.folder() / "endpoints.log",
            # Or it logs that no certificate has the name of etcd's Pod.
            {"GRPC_VERBOSITY": "NONE"},
            cwd=shared.CHECKOUT,
        )
        self.useFixture(process).wait_for_port(port)
        self._pool = urllib3.HTTPConnectionPool(
            processes.LOOPBACK, port, timeout=60
        )
        self.addCleanup(self._pool.close)

    def create(self, stack_id: str, **details: object) -> None:
        """Make one with an empty etcd. See ``Endpoint`` for the details."""
        self._order(stack_id, "create", **details)

    def remove(self, stack_id: str) -> None:
        self._order(stack_id, "remove")

    def is_up(self, stack_id: str) -> bool:
        return self._order(stack_id, "is_up")

    def cut_off(self, stack_id: str) -> Callable[[], None]:
        """Refuse every connection. Return what ends that."""
        self._order(stack_id, "cut_off", is_cut_off=True)
        return lambda: self._order(stack_id, "cut_off", is_cut_off=False)

    def members(self, stack_id: str) -> dict[str, bool]:
        """Return whether each of etcd's members runs, by its Node's name."""
        return self._order(stack_id, "members")

    def add_member(self, stack_id: str, node: str) -> None:
        self._order(stack_id, "add_member", node=node)

    def run_member(self, stack_id: str, node: str, runs: bool) -> None:
        self._order(stack_id, "run_member", node=node, runs=runs)

    def _order(self, stack_id: str, order: str, **fields: object) -> Any:
        path = f"/{stack_id}/{order}"
        response = self._pool.request("POST", path, json=fields)
        if response.status != 200:
            raise processes.ProcessError(f"{path} failed: see endpoints.log.")
        return response.json()
