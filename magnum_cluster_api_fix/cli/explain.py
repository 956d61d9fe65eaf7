"""``explain``: a deletion from its row down to each server."""

import argparse
from collections.abc import Mapping
from collections.abc import Sequence
from typing import Any

from magnum_cluster_api_fix.cli import advice
from magnum_cluster_api_fix.cli import console
from magnum_cluster_api_fix.cli import environment
from magnum_cluster_api_fix.cli import outcome
from magnum_cluster_api_fix.cli import selection
from magnum_cluster_api_fix.cli import summary
from magnum_cluster_api_fix.cli import tree_view
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.model import remains
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.observe import family

Report = dict[str, Any]


def run(app: Any, arguments: argparse.Namespace) -> int:
    selection.validate(arguments)
    explain = _of_object if arguments.object else _of_cluster
    verdicts, reports = explain(app, arguments)
    if arguments.format == "json":
        console.print_json(app.stdout, {"deletions": reports})
    else:
        _show(app, reports)
    environment.report_failures(app, summary.failures(verdicts[0]))
    return outcome.exit_code(well=not any(r["blocked"] for r in reports))


def _of_cluster(
    app: Any, arguments: argparse.Namespace
) -> tuple[list[Verdict], list[Report]]:
    runtime = environment.magnum_runtime(app).reading()
    row, group = selection.magnum_rows(arguments)
    targets = remains.targets(row) or [None]
    if group is not None and not row.deleting:
        targets = [group]
    verdicts = runtime.verdicts(row, targets)
    reports = []
    for verdict in verdicts:
        deletion = verdict.deletion
        context = list(filter(None, [deletion.snapshot.cluster]))
        report = _report(app, arguments, verdict, context, {})
        report |= summary.row_fields(verdict)
        unmarked = report["causes"] and not any(
            map(_is_marked, report["tree"])
        )
        report["tree"] = [
            tree_view.node(
                "Magnum node group" if deletion.group else "Magnum cluster",
                deletion.row.name,
                id=deletion.row.uuid,
                state=deletion.row.status,
                terminating_seconds=report["age_seconds"],
                cause=report["causes"][0]["cause"] if unmarked else None,
                children=report["tree"],
            )
        ]
        reports.append(report)
    return verdicts, reports


def _of_object(
    app: Any, arguments: argparse.Namespace
) -> tuple[list[Verdict], list[Report]]:
    subject = selection.object_subject(arguments)
    found = subject.read()
    if found.target is None:
        raise outcome.UsageError(f"{arguments.object} has just gone.")
    verdict = subject.judge.judge(found.deletion)
    try:
        events = family.recent_events(subject.kube, found.target.namespace)
    except errors.ServiceError as error:
        environment.report_failures(app, [error.failure])
        events = {}
    cluster = found.deletion.snapshot.cluster
    context = [*found.ancestors, *filter(None, [cluster])]
    return [verdict], [_report(app, arguments, verdict, context, events)]


def _report(
    app: Any,
    arguments: argparse.Namespace,
    verdict: Verdict,
    context: Sequence[KubeObject],
    events: Mapping[str, list[str]],
) -> Report:
    deletion, blockers = verdict.deletion, summary.blockers(verdict)
    root = blockers[0] if blockers else None
    command = None
    if root is not None:
        repair = selection.repair_command(
            app, arguments, deletion.snapshot.row, deletion.group
        )
        command = selection.shell(advice.next_command(deletion, root, repair))
    return {
        "deleting": deletion.going,
        "blocked": not summary.is_well(verdict),
        "causes": list(map(summary.cause_fields, blockers)),
        "next_command": command,
        "tree": tree_view.Builder(deletion, root, context, events).build(),
    }


def _is_marked(node: tree_view.Node) -> bool:
    return bool(node["cause"]) or any(map(_is_marked, node["children"]))


def _show(app: Any, reports: list[Report]) -> None:
    out = console.on(app.stdout)
    for number, report in enumerate(reports):
        if number:
            out.print()
        for root in report["tree"]:
            out.print(tree_view.draw(root))
        out.print()
        if not report["deleting"]:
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
            # Unbroken, so that it can be copied.
            out.print(f"  {report['next_command']}", soft_wrap=True)
