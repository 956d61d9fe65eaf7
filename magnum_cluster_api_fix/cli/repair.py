"""``repair``: show a plan, and carry it out if asked."""

import argparse
from collections.abc import Callable
from typing import Any

from magnum_cluster_api_fix.cli import console
from magnum_cluster_api_fix.cli import environment
from magnum_cluster_api_fix.cli import outcome
from magnum_cluster_api_fix.cli import selection
from magnum_cluster_api_fix.cli import summary
from magnum_cluster_api_fix.clients import credentials
from magnum_cluster_api_fix.repair import abandon
from magnum_cluster_api_fix.repair import procedure
from magnum_cluster_api_fix.repair.magnum_subject import MagnumSubject
from magnum_cluster_api_fix.repair.steps import Options
from magnum_cluster_api_fix.repair.steps import Plan
from magnum_cluster_api_fix.repair.steps import State
from magnum_cluster_api_fix.repair.steps import Step
from magnum_cluster_api_fix.repair.subjects import Subject
from magnum_cluster_api_fix.rules import text

_RISKY = (
    "unpause",
    "skip_drain",
    "lift_hook",
    "delete_servers",
    "delete_server",
    "credential",
)
_INDENT = "    "
_COLOURS = {
    State.PLANNED: "cyan",
    State.WAITING: "yellow",
    State.REFUSED: "red",
    State.DONE: "green",
    State.FAILED: "bold red",
}


class _Display:
    def __init__(self, app: Any, is_json: bool) -> None:
        # With JSON on standard output, progress still goes somewhere.
        self.out = console.on(app.stderr if is_json else app.stdout)

    def step(self, step: Step) -> None:
        state = (f"{step.state.value}:", _COLOURS[step.state])
        self.out.print(
            console.styled(state, (step.action, "bold"), step.subject)
        )
        detail = console.styled(text.scrub(step.detail))
        for line in detail.wrap(self.out, self.out.width - len(_INDENT)):
            self.out.print(_INDENT + line.plain.rstrip())

    def section(self, title: str, steps: list[Step]) -> None:
        if steps:
            self.out.print(console.styled((title, "bold underline")))
        for step in steps:
            self.step(step)

    def applying(self, work: Callable[[], list[Step]]) -> list[Step]:
        self.out.print(console.styled(("Applying", "bold underline")))
        with self.out.status("Working"):
            return work()


def run(app: Any, arguments: argparse.Namespace) -> int:
    selection.validate(arguments)
    named = [name for name in _RISKY if getattr(arguments, name)]
    if arguments.abandon and (named or arguments.group):
        other = selection.flag(named[0]) if named else "GROUP"
        raise outcome.UsageError(f"--abandon does not go with {other}.")
    is_json = arguments.format == "json"
    display = _Display(app, is_json)
    work = _abandon if arguments.abandon else _repair
    steps, result = work(app, arguments, display)
    if is_json:
        fields = [
            {
                "action": step.action,
                "subject": text.printable(step.subject),
                "state": step.state.value,
                "detail": text.scrub(step.detail),
            }
            for step in steps
        ]
        document = {"applied": arguments.apply, "steps": fields, **result}
        console.print_json(app.stdout, document)
    else:
        _conclude(display, arguments, steps, result)
    return outcome.exit_code(well=result["finished"])


def _magnum_subject(app: Any, arguments: argparse.Namespace) -> MagnumSubject:
    runtime = environment.magnum_runtime(app)
    row, group = selection.magnum_rows(arguments)
    if group and row.deleting:
        raise outcome.UsageError(
            "The whole cluster is being deleted; leave out GROUP."
        )
    return MagnumSubject(runtime, row, group.uuid if group else None)


def _repair(
    app: Any, arguments: argparse.Namespace, display: _Display
) -> tuple[list[Step], dict[str, Any]]:
    subject: Subject
    offered: tuple[credentials.Credential, ...] = ()
    if arguments.object:
        subject = selection.object_subject(arguments)
    else:
        subject = _magnum_subject(app, arguments)
        seconds = subject.runtime.settings.openstack_timeout
        if arguments.credential:
            offered = credentials.credentials_in(
                arguments.credential, arguments.os_cloud, lambda: seconds
            )
    options = Options(
        older_than=arguments.older_than,
        unpause=arguments.unpause,
        skip_drain=arguments.skip_drain,
        lift_hooks=tuple(arguments.lift_hook),
        delete_servers=arguments.delete_servers,
        server_ids=tuple(
            given.strip().lower() for given in arguments.delete_server
        ),
        credentials=offered,
        infrastructure_gone=arguments.infrastructure_gone,
    )
    repair = procedure.Repair(subject, options)
    steps = repair.plan()
    if arguments.apply or arguments.format == "text":
        display.section("Plan", steps)
    if arguments.apply and any(step.state is State.PLANNED for step in steps):
        shown: list[Step] = []

        def report(step: Step) -> None:
            shown.append(step)
            display.step(step)

        steps = display.applying(lambda: repair.apply(report))
        display.section("Not done", steps[len(shown) :])
    for verdict in repair.verdicts[:1]:
        environment.report_failures(app, summary.failures(verdict))
    return steps, {
        "finished": not repair.verdicts and (bool(repair.taken) or not steps),
        "causes": [
            summary.cause_fields(blocker)
            for verdict in repair.verdicts
            for blocker in summary.blockers(verdict)[:1]
        ],
        "stays": [],
    }


def _abandon(
    app: Any, arguments: argparse.Namespace, display: _Display
) -> tuple[list[Step], dict[str, Any]]:
    subject = _magnum_subject(app, arguments)
    plan = Plan(frozenset())
    stays = abandon.plan_abandon(subject, plan)
    (step,) = plan.steps
    if arguments.apply or arguments.format == "text":
        display.section("Plan", [step])
    if arguments.apply and step.state is State.PLANNED:
        with subject.hold():
            (step,) = display.applying(lambda: [procedure.carry_out(step)])
        display.step(step)
    return [step], {
        "finished": step.state is State.DONE,
        "causes": [],
        "stays": list(map(text.printable, stays)),
    }


def _conclude(
    display: _Display,
    arguments: argparse.Namespace,
    steps: list[Step],
    result: dict[str, Any],
) -> None:
    out = display.out
    for item in result["stays"]:
        out.print(console.styled(("Stays:", "bold"), item))
    for cause in result["causes"]:
        label = ("Remains:", "bold")
        out.print(
            console.styled(label, f"[{cause['cause']}]", cause["summary"])
        )
    if result["finished"]:
        out.print("Finished." if steps else "Nothing here is being deleted.")
    elif not arguments.apply and any(s.state is State.PLANNED for s in steps):
        out.print("Nothing was changed. Add --apply to carry this out.")
