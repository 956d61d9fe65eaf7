"""How fresh the reads for a poll's plan must be, and whether it can wait."""

from magnum_cluster_api_fix.decide.change import retry
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.plan import Plan


def _writes(plan: Plan) -> list[Action]:
    return [action for step in plan.planned for action in step.actions]


def _reports(action: Action) -> bool:
    if isinstance(action, actions.SetStatus):
        # A request's stamp is what later polls delete on.
        old = action.record.status, stamp.parse(action.record.reason)
        return (action.status, stamp.parse(action.reason)) == old
    return isinstance(action, actions.SaveProgress)


def only_reports(plan: Plan) -> bool:
    """Say whether a plan writes only reasons and progress.

    The next poll corrects those, so a list that lags behind will do.
    """
    # A try's replacements are planned only once it has been counted.
    replaces = any(
        any(retry.steps(verdict))
        for verdict in plan.verdicts
        if isinstance(verdict.work, Change) and verdict.work.is_try_due
    )
    return not replaces and all(map(_reports, _writes(plan)))


def can_wait(plan: Plan) -> bool:
    """Say whether a plan only reports, tries again, or fails an operation.

    Those come due by the clock, and so for many clusters at once.
    """
    return all(
        _reports(action)
        or isinstance(action, actions.Notify)
        or (
            isinstance(action, actions.SetStatus)
            and action.status.endswith("_FAILED")
        )
        for action in _writes(plan)
    )
