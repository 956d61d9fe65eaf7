"""The Prometheus metrics of ``watch``."""

from collections.abc import Iterator
from collections.abc import Sequence
import time

from prometheus_client import core
from prometheus_client import registry

from magnum_cluster_api_fix.cli import summary
from magnum_cluster_api_fix.model.verdict import Verdict

_PREFIX = "magnum_cluster_api_fix"


class Metrics(registry.Collector):
    """Replaced whole after each round, so a scrape never sees half of one."""

    def __init__(self) -> None:
        self._ages: dict[tuple[str, str], list[float]] = {}
        self._finished_at = 0.0
        self.errors = 0

    def record(self, verdicts: Sequence[Verdict]) -> None:
        ages: dict[tuple[str, str], list[float]] = {}
        for verdict in verdicts:
            cause = verdict.blockers[0].cause.code
            kind = "nodegroup" if verdict.work.group else "cluster"
            seconds = summary.age(verdict).total_seconds()
            ages.setdefault((cause, kind), []).append(seconds)
        self._ages, self._finished_at = ages, time.time()

    def collect(self) -> Iterator[core.Metric]:
        labels = ["cause", "kind"]
        count = core.GaugeMetricFamily(
            f"{_PREFIX}_deletions", "Unfinished deletions.", labels=labels
        )
        oldest = core.GaugeMetricFamily(
            f"{_PREFIX}_oldest_deletion_age_seconds",
            "Age of the oldest unfinished deletion.",
            labels=labels,
        )
        for values, ages in sorted(self._ages.items()):
            count.add_metric(values, len(ages))
            oldest.add_metric(values, max(ages))
        yield count
        yield oldest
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
