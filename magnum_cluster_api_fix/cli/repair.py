"""``repair``: show a plan, and carry it out if asked."""

import argparse
import dataclasses
from typing import Any

from magnum_cluster_api_fix.cli import console
from magnum_cluster_api_fix.cli import environment
from magnum_cluster_api_fix.cli import outcome
from magnum_cluster_api_fix.cli import plan_view
from magnum_cluster_api_fix.cli import selection
from magnum_cluster_api_fix.cli import summary
from magnum_cluster_api_fix.clients import credentials
from magnum_cluster_api_fix.driver import runtime as runtimes
from magnum_cluster_api_fix.engine.catch_up import CatchUp
from magnum_cluster_api_fix.engine.loop import Engine
from magnum_cluster_api_fix.engine.loop import Hooks
from magnum_cluster_api_fix.engine.loop import Outcome
from magnum_cluster_api_fix.engine.loop import Subject
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.observe.observer import Targets


def run(app: Any, arguments: argparse.Namespace) -> int:
    selection.validate(arguments)
    permissions = _permissions(arguments)
    is_json = arguments.format == "json"
    display = plan_view.Display(app, is_json=is_json)
    engine, subject, catch_up = _subject(app, arguments, display)
    if arguments.credential:
        offers = credentials.offers_in(
            arguments.credential,
            arguments.os_cloud,
            lambda: runtimes.settings().openstack_timeout,
        )
        permissions = dataclasses.replace(permissions, offers=offers)
    result = Outcome(plan=engine.plan(subject, permissions))
    if arguments.apply and result.plan.planned:
        hooks = Hooks(report=display.step, catch_up=catch_up)
        result = engine.run(subject, permissions, hooks)
    verdicts = list(filter(summary.is_requested, result.plan.verdicts))
    steps = [*result.taken, *result.plan.steps]
    is_finished = not verdicts and (
        result.taken[-1].result is Result.DONE if result.taken else not steps
    )
    is_handed_back = _is_handed_back(result)
    causes = [summary.cause_fields(v.blockers[0]) for v in verdicts]
    if arguments.apply or not is_json:
        display.section(
            "Not done" if result.taken else "Plan", result.plan.steps
        )
    for verdict in result.plan.verdicts[:1]:
        environment.report_failures(app, summary.failures(verdict))
    if is_json:
        document = {
            "applied": arguments.apply,
            "steps": list(map(plan_view.fields, steps)),
            "finished": is_finished,
            "causes": causes,
            "stays": plan_view.stays(steps),
        }
        console.print_json(app.stdout, document)
    elif is_finished:
        display.say("Finished." if steps else "Nothing here is being deleted.")
    elif is_handed_back:
        display.say("Done. The controllers do the rest.")
    else:
        for cause in causes:
            display.say(
                ("Remains:", "bold"), f"[{cause['cause']}]", cause["summary"]
            )
        if result.plan.planned and not arguments.apply:
            display.how_to_apply()
    return outcome.exit_code(well=is_finished or is_handed_back)


def _is_handed_back(result: Outcome) -> bool:
    """Whether every step was done, and the controllers have the rest."""
    return (
        any(step.stage is Stage.UNBLOCK for step in result.taken)
        and all(step.result is Result.DONE for step in result.taken)
        and all(step.result is Result.WAITING for step in result.plan.steps)
    )


def _permissions(arguments: argparse.Namespace) -> Permissions:
    grants = set()
    for flag in set(Flag) - {Flag.OLDER_THAN}:
        given = getattr(arguments, flag.value[2:].replace("-", "_"), None)
        if flag is Flag.DELETE_SERVER:
            given = [each.strip().lower() for each in given or ()]
        if isinstance(given, list):
            grants |= {Grant(flag, value) for value in given}
        elif given:
            grants.add(Grant(flag))
    others = sorted(g.flag.value for g in grants if g.flag is not Flag.ABANDON)
    if arguments.abandon and (others or arguments.group):
        other = others[0] if others else "GROUP"
        raise outcome.UsageError(f"--abandon does not go with {other}.")
    return Permissions(
        repair=True,
        attended=True,
        older_than=arguments.older_than,
        grants=frozenset(grants),
    )


def _subject(
    app: Any, arguments: argparse.Namespace, display: plan_view.Display
) -> tuple[Engine, Subject, CatchUp]:
    if arguments.object:
        named = selection.named_object(arguments)
        catch_up = CatchUp(named.kube, named.cloud, display.say)
        return named.engine, named.subject, catch_up
    runtime = environment.magnum_runtime(app)
    conductor = runtime.conductor
    record, group = selection.magnum_records(arguments, conductor.clusters)
    if group and record.deleting:
        raise outcome.UsageError(
            "The whole cluster is being deleted; leave out GROUP."
        )

    def targets(found: ClusterRecord) -> Targets:
        if arguments.abandon:
            return [None]
        if group is None:
            return found.deletions
        return [g for g in found.deletions if g and g.uuid == group.uuid]

    subject = conductor.for_repair(
        record.uuid, runtimes.settings().lock_timeout
    )
    catch_up = CatchUp(runtime.kube, runtime.cloud, display.say)
    return (
        conductor.engine,
        dataclasses.replace(subject, targets=targets),
        catch_up,
    )
