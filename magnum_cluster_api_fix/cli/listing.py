"""``list``: unfinished and failed operations."""

import argparse
from typing import Any

from magnum_cluster_api_fix.cli import environment
from magnum_cluster_api_fix.cli import summary
from magnum_cluster_api_fix.cli import survey
from magnum_cluster_api_fix.observe.observer import Depth
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text

FIELDS = (
    "cluster",
    "cluster_name",
    "group",
    "project",
    "status",
    "since",
    "age",
    "age_seconds",
    "cause",
    "summary",
    "actor",
    "next_step",
    "operation",
)


def run(
    app: Any, arguments: argparse.Namespace
) -> tuple[list[dict[str, Any]], bool]:
    conductor = environment.magnum_runtime(app).conductor
    known = [cause.code for cause in catalog.ALL]
    found = survey.take(conductor, Depth.SURVEY, arguments.project)
    known += (verdict.blockers[0].cause.code for verdict in found.verdicts)
    for code in set(arguments.cause) - set(known):
        app.complain(
            f"Nothing has the cause {code}, and it is not one of ours."
        )
    matching = [v for v in found.verdicts if survey.matches(v, arguments)]
    shown = [v for v in matching if arguments.all or summary.is_deletion(v)]
    failures = [failure for v in shown for failure in summary.failures(v)]
    unlisted = found.failures if arguments.all else []
    environment.report_failures(app, failures or unlisted)
    others = [
        v for v in matching if not (arguments.all or summary.is_deletion(v))
    ]
    if stuck := sum(not summary.is_well(verdict) for verdict in others):
        count = text.count(stuck, "other operation")
        verb = "is" if stuck == 1 else "are"
        app.complain(f"{count} {verb} stuck; see list --all.")
    table = [
        summary.record_fields(v) | summary.cause_fields(v.blockers[0])
        for v in shown
    ]
    return table, not unlisted and all(map(summary.is_well, shown))
