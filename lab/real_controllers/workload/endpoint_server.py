"""The process that serves every cluster's endpoint, and takes orders.

It is not the lab's process, because the driver's Rust code calls these
endpoints from there, and Magnum's polls would hold up every call.

Usage: python -m MODULE PORT SHARED_URL SHARED_CA TOKEN_FILE
"""

from pathlib import Path
import ssl
import sys
from typing import Any

import aiohttp
from aiohttp import web

from lab import processes
from lab.real_controllers.workload import endpoint


class Orders:
    """``POST /STACK/ORDER`` calls that method, with the body's fields."""

    def __init__(self, shared: aiohttp.ClientSession) -> None:
        self._shared = shared
        self._endpoints: dict[str, endpoint.Endpoint] = {}

    async def take(self, request: web.Request) -> web.Response:
        order = getattr(self, request.match_info["order"])
        stack_id = request.match_info["stack_id"]
        result = await order(stack_id, **await request.json())
        if stack_id in self._endpoints:
            await self._endpoints[stack_id].open_or_close()
        return web.json_response(result)

    async def create(self, stack_id: str, **details: Any) -> None:
        await self.remove(stack_id)
        made = endpoint.Endpoint(self._shared, stack_id, **details)
        await made.start()
        self._endpoints[stack_id] = made

    async def remove(self, stack_id: str) -> None:
        if stack_id in self._endpoints:
            await self._endpoints.pop(stack_id).stop()

    async def is_up(self, stack_id: str) -> bool:
        return stack_id in self._endpoints and self._endpoints[stack_id].is_up

    async def cut_off(self, stack_id: str, is_cut_off: bool) -> None:
        if stack_id in self._endpoints:
            self._endpoints[stack_id].is_cut_off = is_cut_off

    async def members(self, stack_id: str) -> dict[str, bool]:
        if stack_id not in self._endpoints:
            return {}
        members = self._endpoints[stack_id].etcd.members
        return {node: member.runs for node, member in members.items()}

    async def add_member(self, stack_id: str, node: str) -> None:
        self._endpoints[stack_id].etcd.add(node)

    async def run_member(self, stack_id: str, node: str, runs: bool) -> None:
        # KubeadmControlPlane may have removed it.
        if node in await self.members(stack_id):
            self._endpoints[stack_id].etcd.members[node].runs = runs


async def _application(url: str, ca: str, token_file: str) -> web.Application:
    shared = aiohttp.ClientSession(
        url,
        connector=aiohttp.TCPConnector(
            ssl=ssl.create_default_context(cafile=ca), limit=0
        ),
        headers={"Authorization": f"Bearer {Path(token_file).read_text()}"},
        skip_auto_headers=["Accept-Encoding", "Content-Type"],
        # A watch lasts for minutes.
        timeout=aiohttp.ClientTimeout(total=None),
    )
    application = web.Application()
    application.router.add_post("/{stack_id}/{order}", Orders(shared).take)
    return application


if __name__ == "__main__":
    web.run_app(
        _application(*sys.argv[2:]),
        host=processes.LOOPBACK,
        port=int(sys.argv[1]),
    )
