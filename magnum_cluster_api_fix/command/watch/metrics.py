"""The Prometheus metrics of ``watch``."""

from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
import time

from prometheus_client import core
from prometheus_client import registry

from magnum_cluster_api_fix.command.common import base
from magnum_cluster_api_fix.command.common import summary
from magnum_cluster_api_fix.command.watch import slow_gauges
from magnum_cluster_api_fix.model.verdict import Verdict

_PREFIX = "magnum_cluster_api_fix"


_BY_OPERATION = ("operation", "cause", "actor")


_BY_CLUSTER = (*_BY_OPERATION, "cluster", "cluster_name", "project", "group")
_OF_HEALTH = ("cause", "actor", "cluster", "cluster_name", "project")


class Metrics(registry.Collector):
    """The Prometheus metrics, replaced whole after each round."""

    def __init__(self) -> None:
        self._rows: list[base.Row] = []
        self._unhealthy: list[base.Row] = []
        self._finished_at = 0.0
        self.errors = 0
        self.slow = slow_gauges.new()

    def record(
        self, verdicts: Sequence[Verdict], unhealthy: Sequence[Verdict]
    ) -> None:
        self._rows = [
            summary.row(verdict) | {"is_well": summary.is_well(verdict)}
            for verdict in verdicts
        ]
        self._unhealthy = list(map(summary.row, unhealthy))
        self._finished_at = time.time()

    def collect(self) -> Iterator[core.Metric]:
        rows = self._rows
        yield _gauge(
            "operations", "Unfinished operations.", rows, _BY_OPERATION, len
        )
        yield _gauge(
            "oldest_operation_age_seconds",
            "Age of the oldest unfinished operation.",
            rows,
            _BY_OPERATION,
            max,
        )
        # Healthy ones are left out, or every create would add a series.
        yield _gauge(
            "stuck_operation_age_seconds",
            "Age of each operation that is blocked or stalled.",
            [row for row in rows if not row["is_well"]],
            _BY_CLUSTER,
            max,
        )
        yield _gauge(
            "unhealthy_cluster_age_seconds",
            "For how long each cluster that stays unhealthy has been so.",
            self._unhealthy,
            _OF_HEALTH,
            max,
        )
        for slow in self.slow:
            gauge = core.GaugeMetricFamily(
                f"{_PREFIX}_{slow.name}", slow.meaning, labels=slow.labels
            )
            for values, count in sorted(slow.counts.items()):
                gauge.add_metric(values, count)
            yield gauge
        yield core.GaugeMetricFamily(
            f"{_PREFIX}_last_round_timestamp_seconds",
            "When the latest whole round ended.",
            self._finished_at,
        )
        yield core.CounterMetricFamily(
            f"{_PREFIX}_errors",
            "Rounds and clusters that failed.",
            self.errors,
        )


def _gauge(
    name: str,
    meaning: str,
    rows: Iterable[base.Row],
    labels: Sequence[str],
    of_ages: Callable[[list[int]], float],
) -> core.Metric:
    ages: dict[tuple[str, ...], list[int]] = {}
    for row in rows:
        values = tuple(row[label] or "" for label in labels)
        ages.setdefault(values, []).append(row["age_seconds"])
    gauge = core.GaugeMetricFamily(f"{_PREFIX}_{name}", meaning, labels=labels)
    for values, found in sorted(ages.items()):
        gauge.add_metric(values, of_ages(found))
    return gauge
