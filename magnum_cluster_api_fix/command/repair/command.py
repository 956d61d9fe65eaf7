"""``repair``: show a plan, and carry it out if asked."""

import argparse
from typing import Any

from magnum_cluster_api_fix.command.common import base
from magnum_cluster_api_fix.command.common import environment
from magnum_cluster_api_fix.command.common import options
from magnum_cluster_api_fix.command.common import render
from magnum_cluster_api_fix.command.common import selection
from magnum_cluster_api_fix.command.common import summary
from magnum_cluster_api_fix.command.common.audit import Auditor
from magnum_cluster_api_fix.command.common.catch_up import CatchUp
from magnum_cluster_api_fix.command.repair import choice
from magnum_cluster_api_fix.command.repair import flags
from magnum_cluster_api_fix.command.repair import runs
from magnum_cluster_api_fix.engine.loop import Hooks
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Permissions

# Each is about one cluster's records, and takes no other flag.
_ALONE = (Flag.ABANDON, Flag.RESET_STATUS)
_NOT_FOR_ALL = (*_ALONE, Flag.CREDENTIAL, Flag.DELETE_SERVER)
_NOT_FOR_HAND_BACK = ("cause", "actor", "older_than", "wait")


class Repair(base.Command):
    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        flags.add_to(parser)

    def take_action(self, arguments: argparse.Namespace) -> int:
        selection.validate(arguments)
        permissions = options.permissions(arguments)
        _validate(arguments, permissions)
        display = render.Display(
            self.app,
            is_json=arguments.format == "json",
            is_full=arguments.full,
        )
        self.app.progress.show("Reading")
        chosen, kube, cloud = choice.choose(self.app, arguments, permissions)
        auditor = environment.auditor(self.app, kube, arguments)
        catch_up = CatchUp(kube, cloud, display.say)
        hooks = Hooks(report=display.taken, audit=auditor, catch_up=catch_up)
        if arguments.plan or not arguments.apply:
            planned = self.app.progress.each("Planning repair", chosen)
            runs.for_each(planned, runs.Run.plan, go_on=arguments.all)
        found = render.fingerprint({r.name: r.outcome.plan for r in chosen})
        if arguments.plan and render.is_as_shown(self.app, arguments, found):
            for each in chosen:
                each.bind_to_its_plan()
        try:
            if arguments.apply:
                runs.for_each(
                    self.app.progress.each("Applying repair", chosen),
                    lambda each: each.apply(hooks),
                    go_on=arguments.all,
                )
            if arguments.wait is not None:
                runs.follow(chosen, hooks, arguments.wait, display.say)
        finally:
            # What was done is printed also after an error or Ctrl-C.
            display.flush()
        self.app.progress.clear()
        for each in filter(lambda repair: repair.error, chosen):
            self.app.complain(f"Cluster {each.name} failed: {each.error}")
        display.steps_left(
            [r.outcome for r in chosen], applied=arguments.apply
        )
        verdicts = [v for each in chosen for v in each.outcome.plan.verdicts]
        environment.report_failures(self.app, summary.failures(*verdicts))
        if display.is_json:
            render.print_json(
                self.app.stdout, _document(chosen, auditor, found, arguments)
            )
        else:
            _conclude(display, chosen, arguments)
            if not arguments.apply and any(
                r.outcome.plan.planned for r in chosen
            ):
                display.how_to_apply(found)
        return base.exit_code(well=all(r.is_well(arguments) for r in chosen))


def _document(
    chosen: list[runs.Run],
    auditor: Auditor,
    found: str,
    arguments: argparse.Namespace,
) -> dict[str, Any]:
    steps = [step for each in chosen for step in each.steps]
    document = render.plan_document(
        steps, auditor, found, applied=arguments.apply
    ) | {
        "finished": all(each.is_finished for each in chosen),
        "causes": [cause for each in chosen for cause in each.causes],
    }
    if arguments.all:
        document["clusters"] = [
            {
                "cluster": each.name,
                "finished": each.is_finished,
                "steps": list(map(render.step_fields, each.steps)),
                "causes": each.causes,
                "error": each.error or None,
            }
            for each in chosen
        ]
    return document


def _conclude(
    display: render.Display,
    chosen: list[runs.Run],
    arguments: argparse.Namespace,
) -> None:
    if not chosen:
        display.say("Nothing matches.")
    for repair in chosen:
        name = f"Cluster {repair.name}:" if arguments.all else ""
        if repair.is_finished and repair.steps:
            display.say(name, "Finished.")
        elif repair.is_finished and arguments.hand_back:
            display.say(name, "Nothing here has to be handed back.")
        elif repair.is_finished:
            what = (
                "has failed" if arguments.reset_status else "is being deleted"
            )
            display.say(name, f"Nothing here {what}.")
        elif repair.is_well(arguments):
            lead = "Done." if repair.steps else "Nothing needs a repair."
            display.say(name, lead, "The controllers do the rest.")
        else:
            label = "Remains:" if arguments.apply else "Root cause:"
            for cause in repair.causes:
                code = f"[{cause['cause']}]"
                display.say(name, (label, "bold"), code, cause["summary"])


def _validate(arguments: argparse.Namespace, permissions: Permissions) -> None:
    granted = sorted(
        {g.flag for g in permissions.grants}, key=lambda f: f.value
    )
    given = [flag.value for flag in granted]
    if arguments.group:
        given.append("GROUP")
    for flag in (*_ALONE, Flag.HAND_BACK):
        if flag in granted and (
            others := [g for g in given if g != flag.value]
        ):
            raise base.UsageError(
                f"{flag.value} does not go with {others[0]}."
            )
    for name in _NOT_FOR_HAND_BACK if arguments.hand_back else ():
        if getattr(arguments, name) not in (None, []):
            raise base.UsageError(
                f"--hand-back does not go with {options.flag_of(name)}."
            )
    if arguments.all:
        others = [flag.value for flag in granted if flag in _NOT_FOR_ALL]
        if arguments.cluster:
            others.insert(0, "CLUSTER")
        if others:
            raise base.UsageError(f"--all does not go with {others[0]}.")
    elif arguments.project or arguments.cause or arguments.actor:
        raise base.UsageError("--project, --cause and --actor need --all.")
    options.require(arguments, "apply", "wait", "plan")
    options.require(arguments, "credential", "replace_nodes")
    options.require(arguments, "teardown", "delete_addresses")
