"""``explain``: an operation from its record down to each server."""

import argparse
import dataclasses
import functools
from typing import Any

from magnum_cluster_api_fix.cli import advice
from magnum_cluster_api_fix.cli import console
from magnum_cluster_api_fix.cli import environment
from magnum_cluster_api_fix.cli import outcome
from magnum_cluster_api_fix.cli import selection
from magnum_cluster_api_fix.cli import summary
from magnum_cluster_api_fix.cli import tree_drawing
from magnum_cluster_api_fix.cli import tree_view
from magnum_cluster_api_fix.engine.loop import Engine
from magnum_cluster_api_fix.engine.loop import Subject
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.tree import Tree
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.observe.observer import Depth
from magnum_cluster_api_fix.observe.observer import Targets
from magnum_cluster_api_fix.rules import wording

Report = dict[str, Any]


def run(app: Any, arguments: argparse.Namespace) -> int:
    selection.validate(arguments)
    engine, subject = _subject(app, arguments)
    plan = engine.plan(subject, Permissions())
    verdicts = list(map(summary.with_recorded, plan.verdicts))
    if not verdicts:
        named = arguments.object or arguments.cluster
        raise outcome.UsageError(f"{named} has just gone.")
    reports = [_report(verdict) for verdict in verdicts]
    commands = [
        advice.next_command(app, arguments, v, engine.judge)
        if v.blockers
        else []
        for v in verdicts
    ]
    if arguments.format == "json":
        for report, words in zip(reports, commands, strict=True):
            report["next_command"] = selection.shell(words) or None
        console.print_json(app.stdout, {"deletions": reports})
    else:
        _show(app, reports, commands, is_full=arguments.full)
    environment.report_failures(app, summary.failures(verdicts[0]))
    return outcome.exit_code(well=not any(r["blocked"] for r in reports))


def _subject(
    app: Any, arguments: argparse.Namespace
) -> tuple[Engine, Subject]:
    if arguments.object:
        named = selection.named_object(arguments)
        return named.engine, named.subject
    runtime = environment.magnum_runtime(app)
    conductor = runtime.conductor
    by_server = functools.partial(selection.clusters_of_server, runtime)
    record, group = selection.magnum_records(
        arguments, conductor.clusters, by_server
    )

    def targets(found: ClusterRecord) -> Targets:
        if group is not None and not found.deleting:
            return [g for g in found.groups if g.uuid == group.uuid]
        return found.operations or [None]

    subject = conductor.subject(record.uuid, Depth.FULL)
    return conductor.engine, dataclasses.replace(subject, targets=targets)


def _context(work: Work) -> list[KubeObject]:
    """The objects above its own, which are shown with them."""
    snapshot = work.snapshot
    above = list(filter(None, [snapshot.cluster]))
    if snapshot.record is None:
        target = next(o for o in work.objects if o.uid in snapshot.subjects)
        above += Tree(snapshot.objects).with_ancestors(target)
    return above


def _report(verdict: Verdict) -> Report:
    work = verdict.work
    root = verdict.blockers[0] if verdict.blockers else None
    fields = summary.record_fields(verdict)
    tree = tree_view.Builder(work, root, _context(work)).build()
    if work.record is not None:
        is_unmarked = root is not None and not any(map(_is_marked, tree))
        tree = [
            tree_view.node(
                "Magnum node group" if work.group else "Magnum cluster",
                work.record.name,
                id=work.record.uuid,
                state=work.record.status,
                **{
                    "terminating_seconds"
                    if summary.is_deletion(verdict)
                    else "age_seconds": fields["age_seconds"]
                },
                cause=root.cause.code if root and is_unmarked else None,
                children=tree,
            )
        ]
    return {
        "deleting": summary.is_deletion(verdict),
        "progress": wording.progress(work)
        if isinstance(work, Change)
        else None,
        "blocked": not summary.is_well(verdict),
        "causes": list(map(summary.cause_fields, verdict.blockers)),
        "tree": tree,
        **fields,
    }


def _is_marked(node: tree_view.Node) -> bool:
    return bool(node["cause"]) or any(map(_is_marked, node["children"]))


def _show(
    app: Any,
    reports: list[Report],
    commands: list[list[str]],
    *,
    is_full: bool,
) -> None:
    out = console.on(app.stdout)
    for report, words in zip(reports, commands, strict=True):
        if report is not reports[0]:
            out.print()
        for root in report["tree"]:
            out.print(tree_drawing.draw(root, is_full=is_full))
        out.print()
        if report["progress"] is not None:
            label = (f"{report['operation'].capitalize()}:", "bold")
            out.print(console.styled(label, report["progress"]))
        elif not report["deleting"]:
            out.print("Nothing here is being deleted.")
        for rank, cause in enumerate(report["causes"]):
            label = ("Also:", "bold") if rank else ("Root cause:", "bold red")
            out.print(
                console.styled(label, f"[{cause['cause']}]", cause["summary"])
            )
        for cause in report["causes"][:1]:
            label = (f"Next step ({cause['actor']}):", "bold")
            out.print(console.styled(label, cause["next_step"]))
            out.print(console.styled(("Next command:", "bold")))
            # What is pasted shows the plan, which ends with the line to apply.
            safe = words[:-1] if words[-1] == advice.APPLY else words
            out.print(f"  {selection.shell(safe)}", soft_wrap=True)
