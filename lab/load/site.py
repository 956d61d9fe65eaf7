"""The deployment that the scenarios share."""

from lab import fixture

# isort: split
import collections
from collections.abc import Iterator
from concurrent import futures
import contextlib
import json
from pathlib import Path
import sys
import threading
import time

import fixtures
from magnum.common import rpc

from lab import cluster
from lab import shared
from lab.load import requests
from lab.real_deployment import backend
from lab.real_deployment import conductors

#: Magnum's fixed time between two polls, in seconds.
PERIOD = 10


class Site(fixtures.Fixture):
    """A lab whose requests go to real conductors. The controllers run."""

    def _setUp(self) -> None:
        folder, programs = shared.folder(), Path(sys.executable).parent
        # The lab's API server has no watch cache, so each list decodes the
        # whole namespace. Under the real schemas, that is all one measures.
        self.useFixture(fixtures.EnvironmentVariable("LAB_SCHEMAS", "own"))
        servers = self.useFixture(backend.Backend(folder, programs))
        self._queue = servers.rabbitmq
        self.lab = self.useFixture(
            fixture.Lab(
                plugin=False,
                database_url=servers.database_url,
                transport_url=self._queue.url,
            )
        )
        self.addCleanup(rpc.cleanup)
        self.requests = requests.OverRPC()
        self.lab.magnum.clusters = self.lab.magnum.groups = self.requests
        self.conductors = self.useFixture(
            conductors.Conductors(
                folder, programs, self.lab.magnum, self._queue
            )
        )
        self.lab.controllers.start(interval=0.25)

    def completions(self) -> dict[str, list[str]]:
        """Return notifications such as "delete success", by cluster UUID.

        Each is returned once. Polls that are under way get time to end.
        """
        time.sleep(PERIOD + 1)
        found = collections.defaultdict(list)
        for envelope in self._queue.take("notifications.info") + (
            self._queue.take("notifications.error")
        ):
            event = json.loads(envelope["oslo.message"])["payload"]
            if event["outcome"] != "pending":
                text = f"{event['action']} {event['outcome']}"
                found[event["target"]["id"]].append(text)
        return found

    @contextlib.contextmanager
    def busy_controller(self, target: cluster.Cluster) -> Iterator[None]:
        """Write the Cluster object about twenty times a second."""
        done = threading.Event()

        def write() -> None:
            while not done.wait(0.05):
                self.lab.kube.annotate(
                    "Cluster", target.stack_id, "lab/seen", str(time.time())
                )

        with futures.ThreadPoolExecutor(1) as pool:
            writer = pool.submit(write)
            try:
                yield
            finally:
                done.set()
            writer.result()
