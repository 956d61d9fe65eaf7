"""``explain``: an operation from its record down to each server."""

import argparse
from collections.abc import Callable
import functools

from magnum_cluster_api_fix.command.any_object import named as any_object_named
from magnum_cluster_api_fix.command.common import base
from magnum_cluster_api_fix.command.common import dry_run
from magnum_cluster_api_fix.command.common import environment
from magnum_cluster_api_fix.command.common import options
from magnum_cluster_api_fix.command.common import referrers
from magnum_cluster_api_fix.command.common import render
from magnum_cluster_api_fix.command.common import selection
from magnum_cluster_api_fix.command.common import summary
from magnum_cluster_api_fix.command.common.application import Application
from magnum_cluster_api_fix.command.repair import planner
from magnum_cluster_api_fix.command.report import screen
from magnum_cluster_api_fix.command.report import tree
from magnum_cluster_api_fix.engine.loop import Subject
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.plan import Decider
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.verdict import Actor
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.observe.observer import Depth
from magnum_cluster_api_fix.observe.observer import Targets
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import wording


class Explain(base.Command):
    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        options.add_subject(parser)
        options.add_object(parser)
        parser.add_argument(
            "--full",
            action="store_true",
            help="Show every operation and cause, and the whole tree.",
        )

    def take_action(self, arguments: argparse.Namespace) -> int:
        selection.validate(arguments)
        subject, repairing, unhealthy = _subject(self.app, arguments)
        verdicts = list(map(summary.with_recorded_cause, subject.verdicts()))
        if not verdicts:
            named = arguments.object or arguments.cluster
            raise base.UsageError(f"{named} has just gone.")
        if all(map(summary.is_well, verdicts)):
            verdicts = unhealthy() or verdicts
        reports = [_report(verdict) for verdict in verdicts]
        for report, verdict in zip(reports, verdicts, strict=True):
            words = _next_command(self.app, arguments, verdict, repairing)
            report["next_command"] = render.shell(words) or None
        if arguments.format == "json":
            render.print_json(self.app.stdout, {"deletions": reports})
        else:
            show = screen.show_all if arguments.full else screen.show_short
            operations = list(map(screen.Operation, verdicts, reports))
            show(render.terminal(self.app.stdout), operations)
        environment.report_failures(self.app, summary.failures(verdicts[0]))
        return base.exit_code(well=not any(r["blocked"] for r in reports))


def _subject(
    app: Application, arguments: argparse.Namespace
) -> tuple[Subject, Decider, Callable[[], list[Verdict]]]:
    """Return what to explain, and what would decide its repair.

    The third finds what keeps an idle cluster unhealthy.
    """
    if arguments.object:
        named = any_object_named.named_object(arguments)
        return named.subject, named.subject.decide, list
    runtime = environment.magnum_runtime(app, for_any_driver=True)
    conductor = runtime.conductor
    by_server = functools.partial(selection.clusters_of_server, runtime)
    record, group = selection.magnum_records(
        arguments, conductor.clusters, by_server
    )

    def targets(found: ClusterRecord) -> Targets:
        if group is not None and not found.deleting:
            return [g for g in found.groups if g.uuid == group.uuid]
        return [*found.operations, *found.refusals] or [None]

    subject = conductor.subject(record.uuid, Depth.FULL, select=targets)
    subject = referrers.added_to(subject, runtime.kube)
    is_idle = group is None and not record.operations
    health = conductor.health.of([record] if is_idle else [])
    repairing = functools.partial(planner.decide, conductor.judge)
    return subject, repairing, health.lasting


def _report(verdict: Verdict) -> screen.Report:
    work = verdict.work
    root = verdict.blockers[0] if verdict.blockers else None
    fields = summary.record_fields(verdict)
    nodes = tree.Builder(work, root).build()
    if work.record is not None:
        is_unmarked = not any(each["cause"] for each in tree.walk(nodes))
        is_deletion = summary.is_deletion(verdict)
        age = "terminating_seconds" if is_deletion else "age_seconds"
        top = tree.node(
            "Magnum node group" if work.group else "Magnum cluster",
            work.record.name,
            id=work.record.uuid,
            state=work.record.status,
            cause=root.cause.code if root and is_unmarked else None,
            children=nodes,
        )
        nodes = [top | {age: fields["age_seconds"]}]
    return {
        "deleting": summary.is_deletion(verdict),
        "progress": wording.progress(work)
        if isinstance(work, Change)
        else None,
        "blocked": not summary.is_well(verdict),
        "causes": [summary.cause_fields(verdict, b) for b in verdict.blockers],
        "tree": nodes,
        **fields,
    }


def _next_command(
    app: Application,
    arguments: argparse.Namespace,
    verdict: Verdict,
    repairing: Decider,
) -> list[str]:
    """Return the command that comes next, which is safe to paste.

    A ``repair`` only prints its plan, whose last line applies it.
    """
    if not verdict.blockers:
        return []
    program = _program(app)
    if verdict.awaited and verdict.blockers[1:]:
        return [*program, "explain", *_record_words(verdict.awaited.work)]
    work, blocker = verdict.work, verdict.blockers[0]
    cause, record = blocker.cause, work.snapshot.record
    if record and cause in (catalog.OPERATION_FAILED, catalog.UPDATE_REFUSED):
        return [*program, "repair", record.uuid, Flag.RESET_STATUS.value]
    # The conductor does not replace these by itself, or no longer does.
    if isinstance(work, Change) and work.is_refused and not work.retry_at:
        return [*program, "repair", *_record_words(work), Flag.RETRY.value]
    if blocker.command:
        return list(blocker.command)
    names = _record_words(work) or _object_words(arguments)
    coe = ["openstack", "coe", "nodegroup" if work.group else "cluster"]
    if record is not None:
        if cause is catalog.REQUEST_EXPIRED:
            return [*coe, "delete", *names]
        is_general = not (blocker.objects or cause in catalog.PASSING)
        if is_general and cause.actor is Actor.OPERATOR:
            return [*program, "check"]
        if cause in catalog.PASSING and not summary.is_deletion(verdict):
            return [*coe, "show", *names]
    if cause.remedy is not None and summary.is_requested(verdict):
        grants = dry_run.lacking(repairing, verdict)
        waits = [g for g in grants if g.flag is Flag.OLDER_THAN]
        others = [g for g in grants if g not in waits]
        return [*program, "repair", *_words(waits), *names, *_words(others)]
    if record is not None and cause.actor is Actor.TENANT:
        return [*coe, "show", *names]
    for obj in blocker.objects:
        target = f"{obj.kind.resource}/{obj.name}"
        kubectl = ["kubectl", "--namespace", obj.namespace]
        if cause is catalog.PAUSED and obj.spec_paused:
            patch = ["--type=merge", "--patch", '{"spec":{"paused":false}}']
            return [*kubectl, "patch", target, *patch]
        return [*kubectl, "describe", target]
    return [*program, "repair", *names]


def _words(grants: list[Grant]) -> list[str]:
    return [word for g in grants for word in (g.flag.value, g.value) if word]


def _program(app: Application) -> list[str]:
    """Return the words that run the command with the same configuration."""
    words = [base.PROGRAM]
    for name in ("config_file", "config_dir"):
        for path in getattr(app.options, name):
            words += [options.flag_of(name), path]
    if app.options.audit_file:
        words += ["--audit-file", app.options.audit_file]
    return words


def _object_words(arguments: argparse.Namespace) -> list[str]:
    names = ("object", "namespace", "kubeconfig", "context", "os_cloud")
    given = {options.flag_of(name): getattr(arguments, name) for name in names}
    return [word for pair in given.items() if pair[1] for word in pair]


def _record_words(work: Work) -> list[str]:
    record, group = work.snapshot.record, work.group
    if record is None:
        return []
    if group is None:
        return [record.uuid]
    # Any other name could read as an option, or not survive a terminal.
    is_plain = kinds.is_label_value(group.name)
    return [record.uuid, group.name if is_plain else group.uuid]
