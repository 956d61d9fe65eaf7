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
from magnum_cluster_api_fix.command.common import stranded
from magnum_cluster_api_fix.command.common import summary
from magnum_cluster_api_fix.decide import cluster
from magnum_cluster_api_fix.decide.change import retry
from magnum_cluster_api_fix.decide.whose import drivers
from magnum_cluster_api_fix.driver import runtime as runtimes
from magnum_cluster_api_fix.engine.conductor import Conductor
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.observe.observer import Depth
from magnum_cluster_api_fix.rules import text

_NEXT = "next poll"
_STRANDED = "stranded"
_AT_A_TRY = "at the next try"


class Preview(narrow.Table):
    fields = (
        "cluster",
        "cluster_name",
        "project",
        "when",
        "action",
        "change",
        "proof",
        "next_step",
    )
    brief: Sequence[str] = ("cluster_name", "cluster", "when", "change")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--turn-off",
            action="store_true",
            help="List what turning the plugin off would strand, with the "
            "way out. With --project, what leaving that project out would.",
        )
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
        is_filtered = _is_filtered(arguments)
        if arguments.turn_off and is_filtered:
            raise base.UsageError("--turn-off takes only --project.")
        conductor = environment.magnum_runtime(self.app).conductor
        everyone = _chosen(conductor.clusters.all(), arguments)
        if arguments.turn_off:
            self.brief = ("cluster_name", "cluster", "change", "next_step")
            return self._stranded(everyone, arguments), True
        projects = runtimes.settings().projects
        # While the plugin is off, this shows what turning it on would do.
        listed = [
            dataclasses.replace(record, is_managed=True)
            for record in _chosen(conductor.clusters.unfinished(), arguments)
            if drivers.is_listed(record.project_id, projects)
        ]
        rows, is_well = self._polls(conductor, listed, arguments)
        if not is_filtered:
            left_out = [record for record in everyone if not record.is_managed]
            rows += self._stranded(left_out, arguments)
        return rows, is_well

    def _stranded(
        self, found: list[ClusterRecord], arguments: argparse.Namespace
    ) -> list[base.Row]:
        """Return a row for each stranded record, and print the way out."""
        rows = [row for record in found for row in _stranded_rows(record)]
        if rows:
            count = text.count(len({r["cluster"] for r in rows}), "cluster")
            words = [base.PROGRAM, "repair", "--all", "--hand-back", "--apply"]
            if arguments.project:
                words += ["--project", arguments.project]
            self.app.complain(
                f"Without the plugin, the operations of {count} are stranded. "
                f"Once no conductor manages them, run: {render.shell(words)}"
            )
        return rows

    def _polls(
        self,
        conductor: Conductor,
        found: list[ClusterRecord],
        arguments: argparse.Namespace,
    ) -> tuple[list[base.Row], bool]:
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
            if not _is_filtered(arguments) or any(
                selection.matches(each, arguments) for each in verdicts
            ):
                own = [r for step in plan.steps for r in _rows(record, step)]
                for verdict in plan.verdicts:
                    for step in retry.coming(verdict):
                        own += _rows(record, step, _AT_A_TRY)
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


def _is_filtered(arguments: argparse.Namespace) -> bool:
    return bool(arguments.cause or arguments.actor or arguments.older_than)


def _chosen(
    found: list[ClusterRecord], arguments: argparse.Namespace
) -> list[ClusterRecord]:
    chosen = [r for r in found if arguments.project in (None, r.project_id)]
    return sorted(chosen, key=lambda record: (record.name, record.uuid))


def _stranded_rows(record: ClusterRecord) -> Iterator[base.Row]:
    command = f"{base.PROGRAM} repair {record.uuid} --hand-back --apply"
    for each in stranded.in_cluster(record):
        name = "the cluster" if each.record is record else each.record
        yield {
            "cluster": record.uuid,
            "cluster_name": record.name,
            "project": record.project_id,
            "when": _STRANDED,
            "action": Task.HAND_BACK.value,
            "change": f"{name} {each.fate}",
            "proof": each.record.reason,
            "next_step": command,
        }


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


def _rows(
    record: ClusterRecord, step: Step, when: str = _NEXT
) -> Iterator[dict[str, Any]]:
    is_next = step.result is Result.PLANNED
    for change in alike.changes(step):
        yield {
            "cluster": record.uuid,
            "cluster_name": record.name,
            "project": record.project_id,
            "when": when if is_next else "once it can finish",
            "action": step.task.value,
            "change": change,
            "proof": render.detail(step),
            "next_step": None,
        }
