"""Keeping the lab's own HTTP clients from hanging under eventlet."""

import socket

from eventlet import patcher
from urllib3.util import wait


def steady_connection_pools() -> None:
    """Let urllib3 probe an idle connection without yielding.

    The green probe sleeps on a timer alone. A finalizer that yields, as
    oslo.db's and sherlock's do, can swallow that timer, and then it never
    wakes.
    """
    if not patcher.is_monkey_patched("select"):
        return
    select = patcher.original("select")

    def probe(
        sock: socket.socket,
        read: bool = False,
        write: bool = False,
        timeout: float | None = None,
    ) -> bool:
        if timeout != 0 or write:
            return wait.select_wait_for_socket(sock, read, write, timeout)
        poll = select.poll()
        poll.register(sock, select.POLLIN)
        return bool(poll.poll(0))

    wait.wait_for_socket = probe
