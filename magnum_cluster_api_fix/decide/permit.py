"""The one filter between what could be done and what may be done."""

from collections.abc import Iterable
from collections.abc import Iterator

from magnum_cluster_api_fix.model.actions import key_of
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Need
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.rules import text

_WITHOUT_LOCK = (Stage.PICK_UP, Stage.GROUP_REASONS, Stage.CLUSTER_REASON)
_UNKNOWN_NAMES = {
    Flag.LIFT_HOOK: (Task.LIFT_HOOK, "No leaving Machine here has that hook."),
    Flag.REMOVE_FINALIZER: (
        Task.RELEASE,
        "No terminating object here has it as a third party's finalizer.",
    ),
    Flag.DELETE_SERVER: (
        Task.DELETE_SERVER,
        "It is not a server that this deletion is free to delete.",
    ),
}


def allow(possible: Plan, permissions: Permissions, history: History) -> Plan:
    """Return the steps that are allowed, and say why the others are not."""
    steps = [
        allowed
        for step in possible.steps
        if step.stage <= permissions.last_stage
        and (history.lock_failure is None or step.stage in _WITHOUT_LOCK)
        and (allowed := _allowed(step, permissions))
    ]
    steps.sort(key=lambda step: step.stage)
    tried = {step.key for step in history.taken}
    by_key: dict[object, Step] = {}
    for step in _not_held_up(steps):
        # Of two ways to the same end, that of the earlier stage counts.
        is_first = by_key.get(step.key, step).stage == step.stage
        if is_first and step.key not in tried:
            by_key[step.key] = step
    for step in history.left_behind:
        by_key.setdefault(step.key, step)
    unknown = _unknown_names((*possible.steps, *history.taken), permissions)
    return Plan((*unknown, *by_key.values()), possible.verdicts)


def _allowed(step: Step, permissions: Permissions) -> Step | None:
    lacking = [each for each in step.needs if not _is_met(each, permissions)]
    if not all(each.ask for each in lacking):
        return None
    if lacking:
        return _lacking(step, lacking[0], permissions)
    if step.result is not Result.PLANNED:
        return step
    for action in step.actions:
        shown = permissions.shown
        if shown is not None and key_of(action) not in shown:
            why = f"The plan that was shown does not {action}. Plan again."
            return step.refused(why)
    # A step without actions is there only to ask for a permission.
    return step if step.actions else None


def _is_met(need: Need, permissions: Permissions) -> bool:
    if need.alone and not permissions.grants.issubset(need.grants):
        return False
    return (
        not permissions.grants.isdisjoint(need.grants)
        or (need.or_attended and permissions.attended)
        or (need.age is not None and need.age >= permissions.older_than)
    )


def _lacking(step: Step, need: Need, permissions: Permissions) -> Step:
    if need.age is not None:
        least = text.duration(permissions.older_than)
        why = f"{need.ask}, less than --older-than {least}."
        return step.waiting(why).but(lacks=(Grant(Flag.OLDER_THAN, "0"),))
    if need.keeps:
        step = step.kept(need.ask)
    elif step.result is Result.PLANNED:
        step = step.refused(need.ask)
    else:
        step = step.but(detail=f"{step.detail} {need.ask}")
    return step.but(lacks=need.grants[:1])


def _not_held_up(steps: Iterable[Step]) -> Iterator[Step]:
    holders: dict[str, Step] = {}
    for step in steps:
        holder = holders.get(step.owner)
        if step.holds_up:
            holders.setdefault(step.owner, step)
        if holder is None or holder.stage == step.stage:
            yield step
        elif step.stage >= Stage.CLEAN_UP:
            is_planned = step.result is Result.PLANNED
            yield (
                step.waiting(f"First: {holder.subject}.").but(
                    later=step.actions
                )
                if is_planned
                else step
            )


def _unknown_names(
    steps: Iterable[Step], permissions: Permissions
) -> Iterator[Step]:
    if permissions.may_lack_names:
        return
    known = {g for step in steps for need in step.needs for g in need.grants}
    for grant in sorted(permissions.grants - known, key=str):
        if grant.flag in _UNKNOWN_NAMES:
            task, why = _UNKNOWN_NAMES[grant.flag]
            yield Step(Stage.UNBLOCK, task, grant.value, why).refused(why)
