"""``list``: every unfinished or failed deletion."""

from typing import Any

from magnum_cluster_api_fix.cli import environment
from magnum_cluster_api_fix.cli import summary
from magnum_cluster_api_fix.driver import rows
from magnum_cluster_api_fix.driver.runtime import Runtime
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.observe import sources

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
)


def survey_all(runtime: Runtime) -> list[Verdict]:
    found = [v for row in rows.load_unfinished() for v in runtime.survey(row)]
    return sorted(found, key=summary.since)


def run(app: Any) -> tuple[list[dict[str, Any]], bool]:
    runtime = environment.magnum_runtime(app)
    verdicts = survey_all(
        runtime.reading(sources.WholeNamespace(runtime.kube))
    )
    environment.report_failures(
        app, [failure for v in verdicts for failure in summary.failures(v)]
    )
    table = [
        summary.row_fields(v) | summary.cause_fields(summary.blockers(v)[0])
        for v in verdicts
    ]
    return table, all(map(summary.is_well, verdicts))
