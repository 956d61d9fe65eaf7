"""One repair: plan from a fresh look, act on one level, and look again."""

from collections.abc import Callable
import dataclasses

from oslo_log import log as logging
import tenacity

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.repair import objects
from magnum_cluster_api_fix.repair import servers
from magnum_cluster_api_fix.repair import unblock
from magnum_cluster_api_fix.repair.steps import Options
from magnum_cluster_api_fix.repair.steps import Plan
from magnum_cluster_api_fix.repair.steps import Refusal
from magnum_cluster_api_fix.repair.steps import Stage
from magnum_cluster_api_fix.repair.steps import State
from magnum_cluster_api_fix.repair.steps import Step
from magnum_cluster_api_fix.repair.subjects import Subject
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import access

LOG = logging.getLogger(__name__)

_GRACE = 2


def carry_out(step: Step) -> Step:
    state, detail = State.DONE, step.detail
    try:
        if step.run and (note := step.run()):
            detail = f"{detail} {note}"
    except Refusal as refusal:
        state, detail = refusal.state, str(refusal)
    except errors.ServiceError as error:
        state, detail = State.FAILED, access.blocker_for(error.failure).summary
    LOG.info(
        "Repair: %s %s: %s. %s",
        step.action,
        text.printable(step.subject),
        state.value,
        text.scrub(detail),
    )
    return dataclasses.replace(step, state=state, detail=detail, run=None)


class Repair:
    def __init__(self, subject: Subject, options: Options) -> None:
        self._subject = subject
        self._options = options
        self._servers = servers.Servers(subject, options)
        self.taken: list[Step] = []
        self._names_found: set[str] = set()
        # As of the latest look.
        self.verdicts: list[Verdict] = []

    def plan(self) -> list[Step]:
        """Read everything afresh, and change nothing."""
        self.verdicts = self._subject.look()
        plan = Plan(frozenset((s.action, s.subject) for s in self.taken))
        for verdict in self.verdicts:
            self._plan_deletion(plan, verdict)
        self._refuse_unknown_names(plan)
        return plan.steps

    def apply(
        self,
        report: Callable[[Step], None] = lambda step: None,
        stop: Callable[[], bool] = lambda: False,
    ) -> list[Step]:
        """Returns the steps taken, then those that remain."""
        with self._subject.hold():
            while due := _next_level(steps := self.plan()):
                for step in due:
                    if stop():
                        return self.taken
                    self._subject.ensure_held()
                    self.taken.append(carry_out(step))
                    report(self.taken[-1])
                if due[0].stage is not Stage.ROW:
                    self._servers.await_deletions()
                    self._let_controllers_work()
        return self.taken + steps

    def _plan_deletion(self, plan: Plan, verdict: Verdict) -> None:
        subject, options = self._subject, self._options
        deletion = verdict.deletion
        if not subject.plan_request(plan, verdict):
            return
        snapshot = deletion.snapshot
        if not unblock.plan_credential(
            plan, subject.kube, snapshot.row, options
        ):
            return
        free = unblock.plan_unpause(plan, subject.kube, deletion, options)
        lifted = unblock.plan_machine_steps(
            plan, subject.kube, verdict, options
        )
        self._names_found.update(
            name
            for name in options.lift_hooks
            for machine in deletion.terminating(kinds.MACHINE)
            for hook in unblock.hooks_of(machine)
            if unblock.names_hook(name, hook)
        )
        unread = tuple(
            f
            for f in snapshot.all_failures
            if f.call.resource != "loadbalancers"
        )
        for failure in unread:
            why = access.blocker_for(failure).summary
            plan.leave(
                Stage.RELEASE, "verify", failure.call, State.REFUSED, why
            )
        clear = False
        if free and not unread and not (deletion.unfinished and deletion.live):
            going = self._servers.plan(plan, deletion)
            self._names_found |= going
            planner = objects.ObjectPlanner(
                subject, options, verdict, going, lifted
            )
            clear = planner.plan(plan) and all(
                server.id in going for server in deletion.strays
            )
        subject.plan_row(plan, verdict, clear=clear)

    def _refuse_unknown_names(self, plan: Plan) -> None:
        for action, stage, names, why in (
            (
                "lift-hook",
                Stage.MACHINE_STEPS,
                self._options.lift_hooks,
                "No terminating Machine of this deletion has that hook.",
            ),
            (
                servers.ACTION,
                Stage.SERVERS,
                self._options.server_ids,
                "It is not a server that this deletion is free to delete.",
            ),
        ):
            for name in set(names) - self._names_found:
                plan.leave(stage, action, name, State.REFUSED, why)

    def _let_controllers_work(self) -> None:
        held = [
            obj
            for verdict in self.verdicts
            for obj in verdict.deletion.objects
            if obj.terminating
        ]

        def remain() -> bool:
            while held and not unblock.reread(self._subject.kube, held[-1]):
                held.pop()
            return bool(held)

        tenacity.Retrying(
            retry=tenacity.retry_if_result(bool),
            wait=tenacity.wait_fixed(0.2),
            stop=tenacity.stop_after_delay(_GRACE - 0.2),
            retry_error_callback=lambda state: None,
        )(remain)


def _next_level(steps: list[Step]) -> list[Step]:
    planned = [step for step in steps if step.state is State.PLANNED]
    return [
        step
        for step in planned
        if (step.stage, step.level) == (planned[0].stage, planned[0].level)
    ]
