"""``list``: every unfinished or failed deletion."""

import dataclasses
from typing import Any

from magnum_cluster_api_fix.cli import environment
from magnum_cluster_api_fix.cli import summary
from magnum_cluster_api_fix.decide.plan import decide
from magnum_cluster_api_fix.engine.conductor import Conductor
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.observe import sources
from magnum_cluster_api_fix.observe.observer import Depth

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


def survey(conductor: Conductor, depth: Depth) -> list[Verdict]:
    """Oldest first, from one list of each kind."""
    source = sources.WholeNamespace(conductor.observer.source.kube)
    observer = dataclasses.replace(
        conductor.observer, source=source, depth=depth
    )
    policy = conductor.policy()
    verdicts: list[Verdict] = []
    for record in conductor.clusters.unfinished():
        snapshot = observer.observe(
            record, policy, record.deletions, fresh=False
        )
        plan = decide(snapshot, Permissions(), conductor.engine.judge)
        verdicts += map(summary.with_recorded, plan.verdicts)
    return sorted(verdicts, key=summary.since)


def run(app: Any) -> tuple[list[dict[str, Any]], bool]:
    verdicts = survey(environment.magnum_runtime(app).conductor, Depth.SURVEY)
    environment.report_failures(
        app, [failure for v in verdicts for failure in summary.failures(v)]
    )
    table = [
        summary.record_fields(v) | summary.cause_fields(v.blockers[0])
        for v in verdicts
    ]
    return table, all(map(summary.is_well, verdicts))
