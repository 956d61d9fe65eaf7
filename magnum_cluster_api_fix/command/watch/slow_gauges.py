"""The gauges of ``watch`` that cost too much to read in every round."""

import collections
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Sequence
import dataclasses
import math
import time

from magnum_cluster_api_fix.command.check import idle_clusters
from magnum_cluster_api_fix.command.common import base
from magnum_cluster_api_fix.command.leftovers import command
from magnum_cluster_api_fix.driver.runtime import Runtime

_SECONDS_BETWEEN_READS = 15 * 60


@dataclasses.dataclass
class SlowGauge:
    """A gauge that counts what ``read`` returns, by its labels' values."""

    name: str
    meaning: str
    labels: Sequence[str]
    read: Callable[[Runtime], Iterable[base.Row]]

    def __post_init__(self) -> None:
        self.counts: dict[tuple[str, ...], int] = {}
        self._read_at = -math.inf

    def refresh(self, runtime: Runtime) -> None:
        """Read the gauge again if that is due.

        After an error it keeps its values, and stays due.
        """
        if time.monotonic() - self._read_at >= _SECONDS_BETWEEN_READS:
            self.counts = collections.Counter(
                tuple(row[label] or "" for label in self.labels)
                for row in self.read(runtime)
            )
            self._read_at = time.monotonic()


def new() -> list[SlowGauge]:
    """Return every slow gauge, not yet read."""
    return [
        SlowGauge(
            "lost_servers",
            "Servers that living clusters have lost track of.",
            ("cluster", "cluster_name", "project", "evidence"),
            command.lost_servers,
        ),
        SlowGauge(
            "idle_cluster_trouble",
            "What would hold up an idle cluster's next operation.",
            ("cause", "actor", "cluster", "cluster_name", "project"),
            idle_clusters.rows,
        ),
    ]
