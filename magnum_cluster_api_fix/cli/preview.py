"""``preview``: what the conductors would do, resource by resource."""

import argparse
from collections.abc import Iterator
import dataclasses
from typing import Any

from magnum_cluster_api_fix.cli import base
from magnum_cluster_api_fix.cli import environment
from magnum_cluster_api_fix.cli import render
from magnum_cluster_api_fix.cli import summary
from magnum_cluster_api_fix.decide import finish
from magnum_cluster_api_fix.decide import status
from magnum_cluster_api_fix.decide.plan import decide
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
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
        for stored in found:
            record = dataclasses.replace(
                stored, status=status.to_be_polled(stored)
            )
            snapshot = observer.observe(
                record, conductor.policy(), record.operations
            )
            # As if upstream's poll had found nothing new.
            polled = Step(
                Stage.UPSTREAM, Task.POLL, str(record), Result.DONE, ""
            )
            history = History(record, (polled,))
            plan = decide(
                snapshot, Permissions(), conductor.engine.judge, history
            )
            for step in (*filter(None, [status.pick_up(stored)]), *plan.steps):
                rows += _rows(record, step)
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
    todo = list(step.actions)
    # Magnum itself does these, on the conductor's word.
    if is_next and step.concludes == records.DELETE_COMPLETE:
        todo += finish.destruction(record, None)
    for action in todo:
        yield {
            "cluster": record.uuid,
            "cluster_name": record.name,
            "project": record.project_id,
            "when": "next poll" if is_next else "once it can finish",
            "action": step.task.value,
            "change": str(action),
            "proof": render.detail(step),
        }
