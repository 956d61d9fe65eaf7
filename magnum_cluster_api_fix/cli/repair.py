"""``repair``: show a plan, and carry it out if asked."""

import argparse
import dataclasses
from typing import Any

from magnum_cluster_api_fix.cli import console
from magnum_cluster_api_fix.cli import environment
from magnum_cluster_api_fix.cli import options
from magnum_cluster_api_fix.cli import outcome
from magnum_cluster_api_fix.cli import plan_view
from magnum_cluster_api_fix.cli import repair_run
from magnum_cluster_api_fix.cli import selection
from magnum_cluster_api_fix.cli import summary
from magnum_cluster_api_fix.cli import survey
from magnum_cluster_api_fix.cli.repair_run import Repair
from magnum_cluster_api_fix.clients import credentials
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.driver import runtime as runtimes
from magnum_cluster_api_fix.engine.audit import Auditor
from magnum_cluster_api_fix.engine.catch_up import CatchUp
from magnum_cluster_api_fix.engine.conductor import Conductor
from magnum_cluster_api_fix.engine.loop import Hooks
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.observe.observer import Depth
from magnum_cluster_api_fix.observe.observer import Targets
from magnum_cluster_api_fix.rules.causes import access

# Each is about one cluster's records, and takes no other flag.
_ALONE = (Flag.ABANDON, Flag.RESET_STATUS)
_NOT_FOR_ALL = (*_ALONE, Flag.CREDENTIAL, Flag.DELETE_SERVER)


def run(app: Any, arguments: argparse.Namespace) -> int:
    selection.validate(arguments)
    permissions = _permissions(arguments)
    _validate(arguments, permissions)
    is_json = arguments.format == "json"
    display = plan_view.Display(app, is_json=is_json)
    chosen, kube, cloud = _choose(app, arguments, permissions)
    auditor = environment.auditor(app, kube, arguments)
    catch_up = CatchUp(kube, cloud, display.say)
    hooks = Hooks(report=display.step, audit=auditor, catch_up=catch_up)
    if arguments.plan or not arguments.apply:
        repair_run.for_each(chosen, Repair.plan, go_on=arguments.all)
    found = plan_view.fingerprint({r.name: r.outcome.plan for r in chosen})
    if arguments.plan and plan_view.is_as_shown(app, arguments, found):
        for each in chosen:
            each.bind_to_its_plan()
    if arguments.apply:
        repair_run.for_each(
            chosen, lambda each: each.apply(hooks), go_on=arguments.all
        )
    if arguments.wait is not None:
        repair_run.follow(chosen, hooks, arguments.wait, display.say)
    for each in filter(lambda repair: repair.error, chosen):
        app.complain(f"Cluster {each.name} failed: {each.error}")
    left = [step for each in chosen for step in each.outcome.plan.steps]
    if arguments.apply or not is_json:
        is_taken = any(each.outcome.taken for each in chosen)
        display.section("Not done" if is_taken else "Plan", left)
    verdicts = [v for each in chosen for v in each.outcome.plan.verdicts]
    environment.report_failures(
        app, [failure for v in verdicts for failure in summary.failures(v)]
    )
    if is_json:
        console.print_json(
            app.stdout, _document(chosen, auditor, found, arguments)
        )
    else:
        _conclude(display, chosen, arguments)
        if not arguments.apply and any(r.outcome.plan.planned for r in chosen):
            display.how_to_apply(found)
    return outcome.exit_code(well=all(_is_well(r, arguments) for r in chosen))


def _is_well(repair: Repair, arguments: argparse.Namespace) -> bool:
    may_go_on = repair.is_handed_back or repair.needs_nothing
    return repair.is_finished or (may_go_on and arguments.wait is None)


def _causes(repair: Repair) -> list[dict[str, str]]:
    return [summary.cause_fields(v.blockers[0]) for v in repair.verdicts]


def _document(
    chosen: list[Repair],
    auditor: Auditor,
    found: str,
    arguments: argparse.Namespace,
) -> dict[str, Any]:
    steps = [step for each in chosen for step in each.steps]
    document = plan_view.document(
        steps, auditor, found, applied=arguments.apply
    ) | {
        "finished": all(each.is_finished for each in chosen),
        "causes": [cause for each in chosen for cause in _causes(each)],
    }
    if arguments.all:
        document["clusters"] = [
            {
                "cluster": each.name,
                "finished": each.is_finished,
                "steps": list(map(plan_view.fields, each.steps)),
                "causes": _causes(each),
                "error": each.error or None,
            }
            for each in chosen
        ]
    return document


def _conclude(
    display: plan_view.Display,
    chosen: list[Repair],
    arguments: argparse.Namespace,
) -> None:
    if not chosen:
        display.say("Nothing matches.")
    for repair in chosen:
        name = f"Cluster {repair.name}:" if arguments.all else ""
        if repair.is_finished and repair.steps:
            display.say(name, "Finished.")
        elif repair.is_finished:
            what = (
                "has failed" if arguments.reset_status else "is being deleted"
            )
            display.say(name, f"Nothing here {what}.")
        elif _is_well(repair, arguments):
            lead = "Done." if repair.steps else "Nothing needs a repair."
            display.say(name, lead, "The controllers do the rest.")
        else:
            for cause in _causes(repair):
                code = f"[{cause['cause']}]"
                display.say(name, ("Remains:", "bold"), code, cause["summary"])


def _validate(arguments: argparse.Namespace, permissions: Permissions) -> None:
    flags = sorted({g.flag for g in permissions.grants}, key=lambda f: f.value)
    given = [flag.value for flag in flags] + ["GROUP"] * bool(arguments.group)
    for flag in _ALONE:
        if flag in flags and (others := [g for g in given if g != flag.value]):
            raise outcome.UsageError(
                f"{flag.value} does not go with {others[0]}."
            )
    if arguments.all:
        others = [flag.value for flag in flags if flag in _NOT_FOR_ALL]
        for other in ["CLUSTER"] * bool(arguments.cluster) + others:
            raise outcome.UsageError(f"--all does not go with {other}.")
    elif arguments.project or arguments.cause or arguments.actor:
        raise outcome.UsageError("--project, --cause and --actor need --all.")
    if arguments.wait is not None and not arguments.apply:
        raise outcome.UsageError("--wait needs --apply.")
    if arguments.plan and not arguments.apply:
        raise outcome.UsageError("--plan needs --apply.")
    if arguments.replace_nodes and not arguments.credential:
        raise outcome.UsageError("--replace-nodes needs --credential.")
    if arguments.delete_addresses and not arguments.teardown:
        raise outcome.UsageError("--delete-addresses needs --teardown.")


def _permissions(arguments: argparse.Namespace) -> Permissions:
    return Permissions(
        repair=True,
        attended=True,
        older_than=options.least_age(arguments),
        grants=options.grants(arguments),
    )


def _choose(
    app: Any, arguments: argparse.Namespace, permissions: Permissions
) -> tuple[list[Repair], Kube, Cloud | None]:
    if arguments.object:
        named = selection.named_object(arguments)
        repair = Repair(
            named.engine, named.subject, permissions, only_deletions=True
        )
        return [repair], named.kube, named.cloud
    runtime = environment.magnum_runtime(app)
    choose = _fleet if arguments.all else _one_cluster
    chosen = choose(runtime.conductor, arguments, permissions)
    return chosen, runtime.kube, runtime.cloud


def _one_cluster(
    conductor: Conductor,
    arguments: argparse.Namespace,
    permissions: Permissions,
) -> list[Repair]:
    record, group = selection.magnum_records(arguments, conductor.clusters)
    if group and record.deleting:
        raise outcome.UsageError(
            "The whole cluster is being deleted; leave out GROUP."
        )
    if arguments.credential:
        offers = credentials.offers_in(
            arguments.credential,
            arguments.os_cloud,
            lambda: runtimes.settings().openstack_timeout,
        )
        permissions = dataclasses.replace(permissions, offers=offers)
    targets: Targets = [group] if group else record.operations or [None]
    if any(map(permissions.allows, _ALONE)):
        targets = [None]
    return [_of(conductor, record, targets, permissions)]


def _fleet(
    conductor: Conductor,
    arguments: argparse.Namespace,
    permissions: Permissions,
) -> list[Repair]:
    found = survey.take(conductor, Depth.SURVEY, arguments.project)
    for failure in found.failures:
        raise errors.ServiceError.of(failure)
    targets: dict[ClusterRecord, list[GroupRecord | None]] = {}
    unknown: dict[ClusterRecord, str] = {}
    for verdict in found.verdicts:
        record = verdict.work.snapshot.record
        if not (record and survey.matches(verdict, arguments)):
            continue
        if summary.is_shown_stuck(verdict):
            targets.setdefault(record, []).append(verdict.work.group)
        elif failures := summary.failures(verdict):
            unknown[record] = access.in_words(failures[0])
    # A name that one cluster lacks may be another's.
    permissions = dataclasses.replace(permissions, may_lack_names=True)
    chosen = [_of(conductor, r, of, permissions) for r, of in targets.items()]
    for record in unknown.keys() - targets.keys():
        chosen.append(_of(conductor, record, [], permissions))
        chosen[-1].error = unknown[record]
    return chosen


def _of(
    conductor: Conductor,
    record: ClusterRecord,
    targets: Targets,
    permissions: Permissions,
) -> Repair:
    uuids = {(target or record).uuid for target in targets}

    def current(found: ClusterRecord) -> Targets:
        """The same ones, and none that has been requested since."""
        if found.uuid in uuids and found.deleting == record.deleting:
            return [*(g for g in found.groups if g.uuid in uuids), None]
        return (
            []
            if found.deleting
            else [g for g in found.groups if g.uuid in uuids]
        )

    subject = conductor.for_repair(
        record.uuid, runtimes.settings().lock_timeout
    )
    return Repair(
        conductor.engine,
        dataclasses.replace(subject, targets=current),
        permissions,
        record.uuid,
        only_deletions=any(target in record.deletions for target in targets),
    )
