"""``repair``: show a plan, and carry it out if asked."""

import argparse
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Sequence
import contextlib
import dataclasses
import datetime
from typing import Any

import tenacity

from magnum_cluster_api_fix.cli import base
from magnum_cluster_api_fix.cli import environment
from magnum_cluster_api_fix.cli import options
from magnum_cluster_api_fix.cli import render
from magnum_cluster_api_fix.cli import selection
from magnum_cluster_api_fix.cli import summary
from magnum_cluster_api_fix.cli import supplied_credential
from magnum_cluster_api_fix.cli.main import Application
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.decide import dry_run
from magnum_cluster_api_fix.decide import repair as decide_repair
from magnum_cluster_api_fix.driver import runtime as runtimes
from magnum_cluster_api_fix.driver.runtime import Runtime
from magnum_cluster_api_fix.engine import lock
from magnum_cluster_api_fix.engine.audit import Auditor
from magnum_cluster_api_fix.engine.catch_up import CatchUp
from magnum_cluster_api_fix.engine.loop import Engine
from magnum_cluster_api_fix.engine.loop import Hooks
from magnum_cluster_api_fix.engine.loop import Outcome
from magnum_cluster_api_fix.engine.loop import Subject
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Offer
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.observe.observer import Depth
from magnum_cluster_api_fix.observe.observer import Targets
from magnum_cluster_api_fix.rules import wording
from magnum_cluster_api_fix.rules.causes import access

# Each is about one cluster's records, and takes no other flag.
_ALONE = (Flag.ABANDON, Flag.RESET_STATUS)
_NOT_FOR_ALL = (*_ALONE, Flag.CREDENTIAL, Flag.DELETE_SERVER)
_LOOK_EVERY = 5
_NEVER = datetime.timedelta(days=36500)


class Repair(base.Command):
    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        options.add_subject(parser)
        options.add_apply(parser)
        options.add_older_than(parser, options.LEAVE_YOUNG_OBJECTS)
        parser.add_argument(
            "--wait",
            nargs="?",
            type=options.duration,
            const="30m",
            metavar="DURATION",
            help="After --apply, follow it to its end. Default: 30m.",
        )
        parser.add_argument(
            "--all",
            action="store_true",
            help="In place of CLUSTER: all that list --all shows as stuck. "
            "--older-than and the next three choose among them.",
        )
        options.add_filters(parser)
        risky = parser.add_argument_group("steps that are taken only if named")
        for flag, meaning in (
            ("--retry", "Replace now the machines that never ran."),
            ("--unpause", "Remove a pause. Never do so during a move."),
            (
                "--skip-drain",
                "Let Machines go without evicting their pods. If the cluster "
                "is unreachable, also without waiting for their volumes.",
            ),
            (
                "--delete-servers",
                "Delete the servers whose IDs terminating objects record.",
            ),
            (
                "--teardown",
                "Do the OpenStack provider's work: delete the servers and "
                "all else that it made for this deletion.",
            ),
            options.DELETE_ADDRESSES,
            (
                "--replace-nodes",
                "With --credential: let Cluster API replace every node, if "
                "the nodes hold a copy of the old one.",
            ),
            (
                "--reset-status",
                "Set a failed cluster and its groups to UPDATE_COMPLETE, if "
                "the Cluster is ready and they match it.",
            ),
            (
                "--abandon",
                "Drop Magnum's records of a cluster that was moved away, and "
                "touch nothing else.",
            ),
            (
                "--infrastructure-gone",
                "With --object: your word that nothing runs behind it, where "
                "no cloud can be asked.",
            ),
        ):
            risky.add_argument(flag, action="store_true", help=meaning)
        for flag, metavar, meaning in (
            (
                "--lift-hook",
                "NAME",
                "Remove this pre-drain or pre-terminate hook",
            ),
            (
                "--remove-finalizer",
                "NAME",
                "Remove this finalizer of a third party",
            ),
            ("--delete-server", "ID", "Delete this server of the deletion"),
        ):
            risky.add_argument(
                flag,
                action="append",
                default=[],
                metavar=metavar,
                help=f"{meaning}; may be repeated.",
            )
        risky.add_argument(
            "--credential",
            metavar="FILE",
            help="Put this clouds.yaml's entry for the cluster's project into "
            "the cluster's Secret. --os-cloud chooses among several.",
        )

    def take_action(self, arguments: argparse.Namespace) -> int:
        selection.validate(arguments)
        permissions = options.permissions(arguments)
        _validate(arguments, permissions)
        display = render.Display(self.app, is_json=arguments.format == "json")
        self.app.progress.show("Reading")
        chosen, kube, cloud = _choose(self.app, arguments, permissions)
        auditor = environment.auditor(self.app, kube, arguments)
        catch_up = CatchUp(kube, cloud, display.say)
        hooks = Hooks(report=display.taken, audit=auditor, catch_up=catch_up)
        if arguments.plan or not arguments.apply:
            planned = self.app.progress.each("Planning repair", chosen)
            _for_each(planned, Run.plan, go_on=arguments.all)
        found = render.fingerprint({r.name: r.outcome.plan for r in chosen})
        if arguments.plan and render.is_as_shown(self.app, arguments, found):
            for each in chosen:
                each.bind_to_its_plan()
        if arguments.apply:
            _for_each(
                self.app.progress.each("Applying repair", chosen),
                lambda each: each.apply(hooks),
                go_on=arguments.all,
            )
        if arguments.wait is not None:
            _follow(chosen, hooks, arguments.wait, display.say)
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


@dataclasses.dataclass
class Run:
    """The repair of one cluster or object, from its plan to its end."""

    engine: Engine
    subject: Subject
    permissions: Permissions
    # The cluster's UUID, if it has one.
    name: str = ""
    # If a deletion is among the operations, only deletions have to end.
    only_deletions: bool = False
    outcome: Outcome = dataclasses.field(default_factory=Outcome)
    # Why it could not be carried out at all.
    error: str = ""

    def plan(self) -> None:
        snapshot = self.subject.observe()
        plan = dry_run.plan(self.subject.decide, snapshot, self.permissions)
        self.outcome = Outcome(self.outcome.taken, plan)

    def apply(self, hooks: Hooks) -> None:
        self.plan()
        if self.outcome.plan.planned:
            more = self.engine.run(self.subject, self.permissions, hooks)
            self.outcome = Outcome(
                (*self.outcome.taken, *more.taken), more.plan
            )

    def bind_to_its_plan(self) -> None:
        shown = self.outcome.plan.action_keys
        self.permissions = dataclasses.replace(self.permissions, shown=shown)

    def leave_to_the_controllers(self) -> None:
        """From now on, only finish deletions that have nothing left."""
        kept = {g for g in self.permissions.grants if g.flag is Flag.TEARDOWN}
        self.permissions = Permissions(
            attended=True,
            older_than=_NEVER,
            grants=frozenset(kept),
            shown=self.permissions.shown,
        )

    @property
    def verdicts(self) -> list[Verdict]:
        counts = (
            summary.is_deletion
            if self.only_deletions
            else summary.is_requested
        )
        return list(filter(counts, self.outcome.plan.verdicts))

    @property
    def steps(self) -> list[Step]:
        return [*self.outcome.taken, *self.outcome.plan.steps]

    @property
    def is_finished(self) -> bool:
        if self.error or self.verdicts:
            return False
        taken = self.outcome.taken
        # A deletion can end while a copy of the credential is still old.
        if any(
            step.task is Task.SET_CREDENTIAL and step.result is not Result.DONE
            for step in self.steps
        ):
            return False
        return taken[-1].result is Result.DONE if taken else not self.steps

    @property
    def is_handed_back(self) -> bool:
        """Say whether every step was done, and the controllers do the rest."""
        taken, left = self.outcome.taken, self.outcome.plan.steps
        unblocking = {Stage.CREDENTIAL, Stage.UNBLOCK, Stage.RETRY}
        if not self.permissions.allows(Flag.TEARDOWN):
            # Then only dead machines' ports are deleted at this stage.
            unblocking.add(Stage.RESOURCES)
        return (
            not self.error
            and any(step.stage in unblocking for step in taken)
            and all(step.result is Result.DONE for step in taken)
            and all(step.result is Result.WAITING for step in left)
        )

    @property
    def needs_nothing(self) -> bool:
        """Say whether only healthy creates, resizes or upgrades go on."""
        return not (self.error or self.steps) and all(
            summary.is_well(v) and not summary.is_deletion(v)
            for v in self.verdicts
        )

    def is_well(self, arguments: argparse.Namespace) -> bool:
        """Say whether the command may exit with 0."""
        may_go_on = self.is_handed_back or self.needs_nothing
        return self.is_finished or (may_go_on and arguments.wait is None)

    @property
    def causes(self) -> list[dict[str, str]]:
        return [summary.cause_fields(v) for v in self.verdicts]


def _for_each(
    repairs: Iterable[Run], do: Callable[[Run], None], *, go_on: bool
) -> None:
    """Call ``do`` for each repair; if ``go_on``, store errors and continue."""
    for repair in repairs:
        try:
            if not repair.error:
                do(repair)
        except Exception as error:
            # One cluster's error must not stop the repair of the others.
            if not go_on:
                raise
            repair.error = environment.diagnose(error)[0]


def _follow(
    repairs: Sequence[Run],
    hooks: Hooks,
    limit: datetime.timedelta,
    tell: Callable[[str], None],
) -> None:
    """Wait until each operation has ended, and print each change."""
    told: dict[str, str] = {}

    def advance(repair: Run) -> None:
        with contextlib.suppress(lock.Busy):
            repair.apply(hooks)
        for verdict in repair.verdicts:
            name = str(verdict.work) if verdict.work.record else "it"
            code = verdict.blockers[0].cause.code
            state = f"[{code}] {wording.left(verdict.work)}"
            if told.get(name) != state:
                told[name] = state
                tell(f"Waiting for {name}: {state}")

    def unfinished() -> list[Run]:
        return [each for each in repairs if each.verdicts and not each.error]

    def look() -> list[Run]:
        _for_each(unfinished(), advance, go_on=len(repairs) > 1)
        return unfinished()

    for each in unfinished():
        each.leave_to_the_controllers()
    with contextlib.suppress(tenacity.RetryError):
        tenacity.Retrying(
            retry=tenacity.retry_if_result(bool),
            stop=tenacity.stop_after_delay(limit),
            wait=tenacity.wait_fixed(_LOOK_EVERY),
        )(look)


def _document(
    chosen: list[Run],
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
    chosen: list[Run],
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
        elif repair.is_well(arguments):
            lead = "Done." if repair.steps else "Nothing needs a repair."
            display.say(name, lead, "The controllers do the rest.")
        else:
            for cause in repair.causes:
                code = f"[{cause['cause']}]"
                display.say(name, ("Remains:", "bold"), code, cause["summary"])


def _validate(arguments: argparse.Namespace, permissions: Permissions) -> None:
    flags = sorted({g.flag for g in permissions.grants}, key=lambda f: f.value)
    given = [flag.value for flag in flags] + ["GROUP"] * bool(arguments.group)
    for flag in _ALONE:
        if flag in flags and (others := [g for g in given if g != flag.value]):
            raise base.UsageError(
                f"{flag.value} does not go with {others[0]}."
            )
    if arguments.all:
        others = [flag.value for flag in flags if flag in _NOT_FOR_ALL]
        for other in ["CLUSTER"] * bool(arguments.cluster) + others:
            raise base.UsageError(f"--all does not go with {other}.")
    elif arguments.project or arguments.cause or arguments.actor:
        raise base.UsageError("--project, --cause and --actor need --all.")
    options.require(arguments, "apply", "wait", "plan")
    options.require(arguments, "credential", "replace_nodes")
    options.require(arguments, "teardown", "delete_addresses")


def _choose(
    app: Application, arguments: argparse.Namespace, permissions: Permissions
) -> tuple[list[Run], Kube, Cloud | None]:
    if arguments.object:
        named = selection.named_object(arguments)
        repair = Run(
            named.engine, named.subject, permissions, only_deletions=True
        )
        return [repair], named.kube, named.cloud
    runtime = environment.magnum_runtime(app)
    if arguments.all:
        chosen = _fleet(runtime, arguments, permissions)
    else:
        chosen = _one_cluster(runtime, arguments, permissions)
    return chosen, runtime.kube, runtime.cloud


def _one_cluster(
    runtime: runtimes.Runtime,
    arguments: argparse.Namespace,
    permissions: Permissions,
) -> list[Run]:
    conductor = runtime.conductor
    record, group = selection.magnum_records(arguments, conductor.clusters)
    if group and record.deleting:
        raise base.UsageError(
            "The whole cluster is being deleted; leave out GROUP."
        )
    offers: Sequence[Offer] = ()
    if arguments.credential:
        offers = supplied_credential.offers(runtime, record, arguments)
    targets: Targets = [group] if group else record.operations or [None]
    run = _run_for(runtime, record, targets, permissions, offers)
    wait = runtimes.settings().lock_timeout
    if offers:
        run.subject = supplied_credential.with_reads(
            runtime, run.subject, offers
        )
    elif arguments.reset_status:
        run.subject = conductor.for_reset(record.uuid, wait)
    elif arguments.abandon:
        whole = runtime.conductor.for_repair(
            record.uuid, wait, lambda _: [None]
        )
        run.subject = whole.but(decide=decide_repair.abandon)
    return [run]


def _fleet(
    runtime: Runtime,
    arguments: argparse.Namespace,
    permissions: Permissions,
) -> list[Run]:
    found = selection.survey(
        runtime.conductor, Depth.SURVEY, arguments.project
    )
    for failure in found.failures:
        raise errors.ServiceError.of(failure)
    targets: dict[ClusterRecord, list[GroupRecord | None]] = {}
    unknown: dict[ClusterRecord, str] = {}
    for verdict in found.verdicts:
        record = verdict.work.snapshot.record
        if not (record and selection.matches(verdict, arguments)):
            continue
        if summary.is_shown_stuck(verdict):
            targets.setdefault(record, []).append(verdict.work.group)
        elif failures := summary.failures(verdict):
            unknown[record] = access.in_words(failures[0])
    # A name that one cluster lacks may be another's.
    permissions = dataclasses.replace(permissions, may_lack_names=True)
    chosen = [
        _run_for(runtime, r, of, permissions) for r, of in targets.items()
    ]
    for record in unknown.keys() - targets.keys():
        chosen.append(_run_for(runtime, record, [], permissions))
        chosen[-1].error = unknown[record]
    return chosen


def _run_for(
    runtime: Runtime,
    record: ClusterRecord,
    targets: Targets,
    permissions: Permissions,
    offers: Sequence[Offer] = (),
) -> Run:
    uuids = {(target or record).uuid for target in targets}

    def current(found: ClusterRecord) -> Targets:
        """Return the same targets, and none that was requested since."""
        groups = [g for g in found.groups if g.uuid in uuids]
        if found.uuid in uuids and found.deleting == record.deleting:
            return [*groups, None]
        return [] if found.deleting else groups

    subject = runtime.conductor.for_repair(
        record.uuid, runtimes.settings().lock_timeout, current, offers
    )
    return Run(
        environment.engine(runtime.clients),
        subject,
        permissions,
        record.uuid,
        only_deletions=any(target in record.deletions for target in targets),
    )
