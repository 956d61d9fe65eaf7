"""``leftovers``: list them, or plan and apply their deletion."""

import argparse
from collections.abc import Iterator
import dataclasses
from typing import Any

from magnum_cluster_api_fix.clients import database
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.command.common import base
from magnum_cluster_api_fix.command.common import dry_run
from magnum_cluster_api_fix.command.common import environment
from magnum_cluster_api_fix.command.common import options
from magnum_cluster_api_fix.command.common import render
from magnum_cluster_api_fix.command.common import selection
from magnum_cluster_api_fix.command.common import summary
from magnum_cluster_api_fix.command.common.application import Application
from magnum_cluster_api_fix.command.common.catch_up import CatchUp
from magnum_cluster_api_fix.command.leftovers import left_over
from magnum_cluster_api_fix.command.leftovers import lost
from magnum_cluster_api_fix.command.leftovers import planner
from magnum_cluster_api_fix.command.leftovers.reads import Search
from magnum_cluster_api_fix.driver.runtime import Runtime
from magnum_cluster_api_fix.engine.loop import Hooks
from magnum_cluster_api_fix.engine.loop import Outcome
from magnum_cluster_api_fix.engine.loop import Subject
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.cloud import FloatingIP
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.cloud import Server
from magnum_cluster_api_fix.model.cloud import Volume
from magnum_cluster_api_fix.model.leftovers import Claim
from magnum_cluster_api_fix.model.leftovers import Entry
from magnum_cluster_api_fix.model.leftovers import Scope
from magnum_cluster_api_fix.model.names import STACK_PREFIX
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.rules import text

_COUNTED = ("servers", "floating IPs", "load balancers", "volumes")
_NOT_SEEN = (
    "Not searched: the volumes of claims from drivers before 0.30, which name "
    "no cluster; Manila's shares; Cinder's backups."
)


class Leftovers(base.Table):
    fields = (
        "cluster",
        "kind",
        "name",
        "id",
        "project",
        "evidence",
        "size",
        "age",
        "age_seconds",
        "address",
        "flavor",
    )
    brief = (*fields[:5], "address", "flavor", "size", "age")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.allow_abbrev = False
        parser.add_argument(
            "cluster",
            nargs="?",
            type=options.name,
            metavar="CLUSTER",
            help="A UUID or stack_id, which Magnum need not have any more.",
        )
        options.add_project(parser)
        for flag, meaning in (
            ("--delete", "Plan to delete those of CLUSTER."),
            ("--all", "With --delete: those of every cluster."),
            (
                "--delete-volumes",
                "Also delete the volumes and snapshots of CLUSTER's claims.",
            ),
            options.DELETE_ADDRESSES,
            (
                "--delete-credentials",
                "Also delete the application credential of CLUSTER.",
            ),
        ):
            parser.add_argument(flag, action="store_true", help=meaning)
        parser.add_argument(
            "--delete-server",
            type=options.name,
            action="append",
            default=[],
            metavar="ID",
            help="Also delete this server of CLUSTER; may be repeated.",
        )
        options.add_older_than(
            parser, "Delete nothing that is younger. Default: 30m."
        )
        options.add_apply(parser)

    def run(self, arguments: argparse.Namespace) -> int:
        if arguments.delete:
            return _delete(self.app, arguments)
        flags = ("delete_volumes", "delete_addresses", "delete_credentials")
        options.require(
            arguments, "delete", *flags, "delete_server", "apply", "plan"
        )
        code = super().run(arguments)
        self.summarize(arguments, _totals(self.shown))
        if arguments.formatter == "table":
            self.app.complain(_NOT_SEEN)
        return code

    def rows(
        self, arguments: argparse.Namespace
    ) -> tuple[list[base.Row], bool]:
        search = _search(
            self.app, environment.magnum_runtime(self.app), arguments
        )
        snapshot = search.observe()
        failures = _failures(snapshot)
        environment.report_failures(self.app, failures)
        rows = [_row(snapshot, each) for each in left_over.find(snapshot)]
        if arguments.older_than:
            least = arguments.older_than.total_seconds()
            rows = [
                r
                for r in rows
                if r["age_seconds"] is None or r["age_seconds"] >= least
            ]
        rows.sort(key=lambda row: [row[field] for field in self.fields[:4]])
        return rows, not (rows or failures)


def _delete(app: Application, arguments: argparse.Namespace) -> int:
    if not (arguments.cluster or arguments.all):
        raise base.UsageError("--delete needs a CLUSTER, or --all.")
    if arguments.delete_credentials and not arguments.cluster:
        raise base.UsageError(
            "--delete-credentials needs a CLUSTER: nothing here shows that a "
            "credential's cluster does not live elsewhere."
        )
    if arguments.delete_volumes and not arguments.cluster:
        raise base.UsageError(
            "--delete-volumes needs a CLUSTER: nothing here shows that the "
            "cluster of a detached claim does not live elsewhere."
        )
    options.require(arguments, "cluster", "delete_server")
    options.require(arguments, "apply", "plan")
    if arguments.formatter not in ("table", "json"):
        raise base.UsageError("--delete prints text, or with -f json JSON.")
    runtime = environment.magnum_runtime(app)
    engine, search = (
        environment.engine(runtime.clients),
        _search(app, runtime, arguments),
    )
    display = render.Display(app, is_json=arguments.formatter == "json")
    auditor = environment.auditor(app, runtime.kube, arguments)
    permissions = options.permissions(arguments)
    seen: list[Snapshot] = []

    def look() -> Snapshot:
        seen[:] = [search.observe()]
        app.progress.show("Planning")
        return seen[0]

    subject, result = Subject(look, planner.decide), Outcome()
    if arguments.plan or not arguments.apply:
        result = Outcome(
            plan=dry_run.plan(subject.decide, look(), permissions)
        )
    found = render.fingerprint({"": result.plan})
    if arguments.plan and render.is_as_shown(app, arguments, found):
        shown = result.plan.action_keys
        permissions = dataclasses.replace(permissions, shown=shown)
    if arguments.apply:
        catch_up = CatchUp(runtime.kube, runtime.cloud, display.say)
        hooks = Hooks(report=display.taken, audit=auditor, catch_up=catch_up)
        result = engine.run(subject, permissions, hooks)
    app.progress.clear()
    failures = _failures(seen[0])
    steps = [*result.taken, *result.plan.steps]
    is_finished = not failures and all(
        step.result is Result.DONE or step.task is Task.KEEP for step in steps
    )
    display.steps_left([result], applied=arguments.apply)
    environment.report_failures(app, failures)
    if display.is_json:
        document = render.plan_document(
            steps, auditor, found, applied=arguments.apply
        )
        render.print_json(app.stdout, document | {"finished": is_finished})
    elif is_finished:
        display.say(
            "Finished." if result.taken else "There is nothing to delete."
        )
    elif result.plan.planned and not arguments.apply:
        display.how_to_apply(found)
    return base.exit_code(well=is_finished)


def _search(
    app: Application, runtime: Runtime, arguments: argparse.Namespace
) -> Search:
    cluster = (arguments.cluster or "").lower()
    if cluster and arguments.all:
        raise base.UsageError("--all does not go with CLUSTER.")
    clusters = runtime.conductor.clusters
    found = selection.find(cluster) if kinds.is_label_value(cluster) else []
    known = [each for each in found if cluster in (each.uuid, each.stack_id)]
    for record in known:
        if owner := clusters.other_owner(record):
            raise base.UsageError(f"Cluster {record.uuid} belongs to {owner}.")
    if cluster and not (
        known or kinds.UUID.fullmatch(cluster) or _is_stack_id(cluster)
    ):
        raise base.UsageError(f"{cluster} is neither a UUID nor a stack_id.")
    scope = Scope(cluster, arguments.project or "")
    return Search(
        runtime.kube,
        runtime.cloud,
        database.load_all,
        clusters.ours,
        scope,
        app.progress.show,
    )


def lost_servers(runtime: Runtime) -> Iterator[base.Row]:
    """Yield a row for each server that a living cluster has lost, or raise.

    A Machine that is left over counts for its server.
    """
    search = Search(
        runtime.kube,
        runtime.cloud,
        database.load_all,
        runtime.conductor.clusters.ours,
        Scope(),
    )
    snapshot = search.observe_servers()
    for failure in _failures(snapshot):
        raise errors.ServiceError.of(failure)
    for claim in left_over.find(snapshot):
        record = search.scope.living.get(claim.cluster)
        if record and lost.is_lost(snapshot, record, claim):
            yield {
                "cluster": record.uuid,
                "cluster_name": text.printable(record.name),
                "project": text.printable(record.project_id),
                "evidence": claim.evidence.value,
            }


def _is_stack_id(name: str) -> bool:
    return name.startswith(STACK_PREFIX) and kinds.is_label_value(name)


def _failures(snapshot: Snapshot) -> list[Failure]:
    """Return the failed reads, each once."""
    found = (*snapshot.failures, *snapshot.cloud.failures.values())
    return list(dict.fromkeys(found))


def _row(snapshot: Snapshot, leftover: Claim) -> dict[str, Any]:
    thing = leftover.thing
    if isinstance(thing, Entry):
        kind, id_, created_at = "topology entry", "", None
    elif isinstance(thing, Resource):
        kind, id_, created_at = thing.api.noun, thing.id, thing.created_at
    else:
        kind, id_, created_at = thing.kind.name, thing.uid, thing.created_at
    age = snapshot.now - created_at if created_at else None
    return {
        "cluster": leftover.cluster,
        "kind": kind,
        "name": thing.name,
        "id": id_,
        "project": leftover.project_id,
        "evidence": leftover.evidence.value,
        "size": thing.size if isinstance(thing, Volume) else None,
        "age": None if age is None else text.duration(age),
        "age_seconds": summary.seconds_since(created_at, snapshot.now),
        "address": _address(thing) or None,
        "flavor": thing.flavor if isinstance(thing, Server) else None,
    }


def _address(thing: object) -> str:
    if isinstance(thing, FloatingIP):
        return thing.name
    return " ".join(getattr(thing, "addresses", ()))


def _totals(rows: list[base.Row]) -> list[base.Row]:
    """Count by project. Kubernetes objects have none."""
    found: dict[str, base.Row] = {}
    for row in rows:
        total = found.setdefault(
            row["project"], dict.fromkeys((*_COUNTED, "others", "GiB"), 0)
        )
        plural = f"{row['kind']}s"
        total[plural if plural in _COUNTED else "others"] += 1
        total["GiB"] += row["size"] or 0
    return [
        {"project": project or "(none)", **found[project]}
        for project in sorted(found)
    ]
