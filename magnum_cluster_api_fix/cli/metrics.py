"""The Prometheus metrics of ``watch``."""

from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
import time
from typing import Any

from prometheus_client import core
from prometheus_client import registry

from magnum_cluster_api_fix.cli import summary
from magnum_cluster_api_fix.model.verdict import Verdict

_PREFIX = "magnum_cluster_api_fix"


_BY_KIND = ("cause", "kind")
_BY_OPERATION = ("operation", "cause", "actor")
_BY_CLUSTER = (*_BY_OPERATION, "cluster", "cluster_name", "project", "group")

Row = dict[str, Any]


def _gauge(
    name: str,
    meaning: str,
    rows: Iterable[Row],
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


class Metrics(registry.Collector):
    """Replaced whole after each round, so a scrape never sees half of one."""

    def __init__(self) -> None:
        self._rows: list[Row] = []
        self._finished_at = 0.0
        self.errors = 0

    def record(self, verdicts: Sequence[Verdict]) -> None:
        self._rows = [
            summary.record_fields(verdict)
            | summary.cause_fields(verdict.blockers[0])
            | {
                "kind": "nodegroup" if verdict.work.group else "cluster",
                "is_deletion": summary.is_deletion(verdict),
                "is_well": summary.is_well(verdict),
            }
            for verdict in verdicts
        ]
        self._finished_at = time.time()

    def collect(self) -> Iterator[core.Metric]:
        rows = self._rows
        deletions = [row for row in rows if row["is_deletion"]]
        for noun, chosen, labels in (
            ("deletion", deletions, _BY_KIND),
            ("operation", rows, _BY_OPERATION),
        ):
            yield _gauge(
                f"{noun}s", f"Unfinished {noun}s.", chosen, labels, len
            )
            yield _gauge(
                f"oldest_{noun}_age_seconds",
                f"Age of the oldest unfinished {noun}.",
                *(chosen, labels, max),
            )
        # Healthy ones are left out, or every create would add a series.
        yield _gauge(
            "stuck_operation_age_seconds",
            "Age of each operation that is blocked or stalled.",
            *((row for row in rows if not row["is_well"]), _BY_CLUSTER, max),
        )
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
