"""Send a cluster's requests to the conductors, as magnum-api does."""

from collections.abc import Callable
from collections.abc import Iterator
from concurrent import futures
import contextlib
import functools
from typing import Any

from magnum.conductor import api

from lab.magnum import rows


class OverRPC:
    """Takes the place of Magnum's handlers in the lab."""

    def __init__(self) -> None:
        self._held: list[Callable[[], object]] | None = None

    def __getattr__(self, handler: str) -> Callable[..., None]:
        def request(context: rows.Context, *arguments: Any) -> None:
            method = getattr(api.API(context), f"{handler}_async")
            send = functools.partial(method, *arguments)
            if self._held is None:
                send()
            else:
                self._held.append(send)

        return request

    @contextlib.contextmanager
    def at_once(self) -> Iterator[None]:
        """Send the block's requests together, from rows read before any."""
        self._held = held = []
        try:
            yield
        finally:
            self._held = None
        # An upgrade waits for its answer, so each request gets a thread.
        with futures.ThreadPoolExecutor(len(held)) as pool:
            for sent in [pool.submit(send) for send in held]:
                sent.result()
