"""``list``: unfinished and failed operations."""

import argparse
from collections.abc import Sequence

from magnum_cluster_api_fix.command.common import base
from magnum_cluster_api_fix.command.common import environment
from magnum_cluster_api_fix.command.common import fleet
from magnum_cluster_api_fix.command.common import narrow
from magnum_cluster_api_fix.command.common import options
from magnum_cluster_api_fix.command.common import selection
from magnum_cluster_api_fix.command.common import summary
from magnum_cluster_api_fix.observe.observer import Depth
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text


class List(narrow.Table):
    fields = (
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
    brief: Sequence[str] = (
        "cluster",
        "cluster_name",
        "group",
        "project",
        "age",
        "cause",
        "actor",
    )

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--all",
            action="store_true",
            help="Also creates, resizes and upgrades, failed or not, "
            "stuck Machines, and clusters that stay unhealthy.",
        )
        options.add_filters(parser)
        options.add_older_than(parser, "Only those of at least this age.")

    def rows(
        self, arguments: argparse.Namespace
    ) -> tuple[list[base.Row], bool]:
        if arguments.all:
            self.brief = (*self.brief[:3], "operation", *self.brief[3:])
        conductor = environment.magnum_runtime(self.app).conductor
        known = [cause.code for cause in catalog.ALL]
        found = fleet.survey(conductor, Depth.SURVEY, arguments.project)
        if arguments.all:
            of_health = fleet.health(conductor, arguments.project)
            found = fleet.with_unhealthy(found, of_health)
        known += (verdict.blockers[0].cause.code for verdict in found.verdicts)
        for code in set(arguments.cause) - set(known):
            self.app.complain(
                f"Nothing has the cause {code}, and it is not one of ours."
            )
        matching = [
            v for v in found.verdicts if selection.matches(v, arguments)
        ]
        shown = [
            v for v in matching if arguments.all or summary.is_deletion(v)
        ]
        failures = summary.failures(*shown)
        unlisted = found.failures if arguments.all else []
        environment.report_failures(self.app, failures or unlisted)
        others = [v for v in matching if not summary.is_deletion(v)]
        stuck = sum(not summary.is_well(verdict) for verdict in others)
        if stuck and not arguments.all:
            count = text.count(stuck, "other operation")
            verb = "is" if stuck == 1 else "are"
            self.app.complain(f"{count} {verb} stuck; see list --all.")
        table = [summary.row(verdict) for verdict in shown]
        return table, not unlisted and all(map(summary.is_well, shown))
