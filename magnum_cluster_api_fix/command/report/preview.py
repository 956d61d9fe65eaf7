"""``preview``: what the conductors would do, resource by resource."""

import argparse
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
import dataclasses
import functools
from typing import Any

from magnum_cluster_api_fix.command.common import alike
from magnum_cluster_api_fix.command.common import base
from magnum_cluster_api_fix.command.common import dry_run
from magnum_cluster_api_fix.command.common import environment
from magnum_cluster_api_fix.command.common import narrow
from magnum_cluster_api_fix.command.common import options
from magnum_cluster_api_fix.command.common import render
from magnum_cluster_api_fix.command.common import selection
from magnum_cluster_api_fix.command.common import summary
from magnum_cluster_api_fix.decide import cluster
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.observe.observer import Depth

_NEXT = "next poll"


class Preview(narrow.Table):
    fields = (
        "cluster",
        "cluster_name",
        "project",
        "when",
        "action",
        "change",
        "proof",
    )
    brief = ("cluster_name", "cluster", "when", "change")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        options.add_filters(parser)
        options.add_older_than(
            parser, "Only clusters with an operation of at least this age."
        )

    def take_action(
        self, arguments: argparse.Namespace
    ) -> tuple[Sequence[str], Iterable[Any]]:
        self._clusters: list[base.Row] = []
        table = super().take_action(arguments)
        self.summarize(arguments, self._clusters)
        return table

    def rows(
        self, arguments: argparse.Namespace
    ) -> tuple[list[base.Row], bool]:
        conductor = environment.magnum_runtime(self.app).conductor
        found = [
            record
            for record in conductor.clusters.unfinished()
            if arguments.project in (None, record.project_id)
        ]
        found.sort(key=lambda record: (record.name, record.uuid))
        is_filtered = (
            arguments.cause or arguments.actor or arguments.older_than
        )
        observer = dataclasses.replace(conductor.observer, depth=Depth.FULL)
        observer = observer.for_many(found)
        rows: list[dict[str, Any]] = []
        failures: list[Failure] = []
        decide = functools.partial(cluster.decide, conductor.judge)
        for record in self.app.progress.each("Reading cluster", found):
            snapshot = observer.observe(
                record, conductor.policy(), record.operations
            )
            plan = dry_run.plan(decide, snapshot, Permissions())
            verdicts = [*map(summary.with_recorded_cause, plan.verdicts)]
            if not is_filtered or any(
                selection.matches(each, arguments) for each in verdicts
            ):
                own = [r for step in plan.steps for r in _rows(record, step)]
                rows += own
                self._clusters.append(_summary(record, verdicts, own))
            failures += summary.failures(*plan.verdicts)
            failures += (
                failure
                for failure in snapshot.cloud.failures.values()
                if failure.problem is Problem.DOWN
            )
        environment.report_failures(self.app, failures)
        return rows, not failures


def _summary(
    record: ClusterRecord, verdicts: list[Verdict], rows: list[base.Row]
) -> base.Row:
    operations = {each.work.operation.value for each in verdicts}
    causes = {each.blockers[0].cause.code for each in verdicts}
    soon = sum(row["when"] == _NEXT for row in rows)
    return {
        "cluster_name": record.name,
        "cluster": record.uuid,
        "operation": ", ".join(sorted(operations)),
        "cause": ", ".join(sorted(causes)),
        "changes at next poll": soon,
        "later": len(rows) - soon,
    }


def _rows(record: ClusterRecord, step: Step) -> Iterator[dict[str, Any]]:
    is_next = step.result is Result.PLANNED
    for change in alike.changes(step):
        yield {
            "cluster": record.uuid,
            "cluster_name": record.name,
            "project": record.project_id,
            "when": _NEXT if is_next else "once it can finish",
            "action": step.task.value,
            "change": change,
            "proof": render.detail(step),
        }
