"""``preview``: what the conductors would do, resource by resource."""

import argparse
from collections.abc import Iterator
import dataclasses
import functools
from typing import Any

from magnum_cluster_api_fix.cli import base
from magnum_cluster_api_fix.cli import environment
from magnum_cluster_api_fix.cli import render
from magnum_cluster_api_fix.cli import summary
from magnum_cluster_api_fix.decide import cluster
from magnum_cluster_api_fix.decide import dry_run
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.observe.observer import Depth


class Preview(base.Table):
    fields = (
        "cluster",
        "cluster_name",
        "project",
        "when",
        "action",
        "change",
        "proof",
    )
    brief = ("cluster", "when", "change")

    def rows(
        self, arguments: argparse.Namespace
    ) -> tuple[list[base.Row], bool]:
        conductor = environment.magnum_runtime(self.app).conductor
        found = conductor.clusters.unfinished()
        observer = dataclasses.replace(conductor.observer, depth=Depth.FULL)
        observer = observer.for_many(found)
        rows: list[dict[str, Any]] = []
        failures: list[Failure] = []
        decide = functools.partial(cluster.decide, conductor.judge)
        for record in found:
            snapshot = observer.observe(
                record, conductor.policy(), record.operations
            )
            plan = dry_run.plan(decide, snapshot, Permissions())
            rows += (row for step in plan.steps for row in _rows(record, step))
            failures += summary.failures(*plan.verdicts)
            failures += (
                failure
                for failure in snapshot.cloud.failures.values()
                if failure.problem is Problem.DOWN
            )
        environment.report_failures(self.app, failures)
        return rows, not failures


def _rows(record: ClusterRecord, step: Step) -> Iterator[dict[str, Any]]:
    is_next = step.result is Result.PLANNED
    for change in (*map(str, step.actions), *step.later):
        yield {
            "cluster": record.uuid,
            "cluster_name": record.name,
            "project": record.project_id,
            "when": "next poll" if is_next else "once it can finish",
            "action": step.task.value,
            "change": change,
            "proof": render.detail(step),
        }
