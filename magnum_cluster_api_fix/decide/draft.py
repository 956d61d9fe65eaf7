"""A plan while it is being decided."""

from collections.abc import Iterable
import dataclasses
from typing import Any

from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.plan import key_of
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import Record


def same_time_as(record: Record) -> dict[str, Any]:
    """Only this column says when a create, resize or upgrade began."""
    return {"updated_at": record.changed_at.replace(tzinfo=None)}


@dataclasses.dataclass(frozen=True)
class Slot:
    """Where a step stands in the plan, and what it is called."""

    stage: Stage
    task: Task
    subject: object
    level: int = 0
    uses: tuple[Grant, ...] = ()


class Draft:
    def __init__(self, permissions: Permissions, history: History) -> None:
        self.permissions = permissions
        self.history = history
        # The UUID of the record that the next steps are for.
        self.owner = ""
        self._tried = {step.key for step in history.taken}
        self._steps: dict[tuple[Task, str], Step] = {}
        # By ID, the titles of the cloud resources that stay for good.
        self.kept: dict[str, str] = {}

    @property
    def steps(self) -> tuple[Step, ...]:
        ordered = sorted(
            self._steps.values(), key=lambda s: (s.stage, s.level)
        )
        return tuple(ordered)

    def take(
        self, slot: Slot, proof: str, todo: Iterable[Action], **more: Any
    ) -> bool:
        """Plan a step, and say whether later ones can count on it.

        They cannot if it has been tried already and is still needed.
        """
        is_allowed = slot.stage <= self.permissions.last_stage and (
            self.history.lock_failure is None or slot.stage is Stage.REASONS
        )
        if not is_allowed or self.was_tried(slot):
            return False
        todo = tuple(todo)
        if new := self._not_shown(todo):
            why = f"The plan that was shown does not {new}. Plan again."
            self.refuse(slot, why)
            return False
        self._add(slot, Result.PLANNED, proof, actions=todo, **more)
        return True

    def _not_shown(self, todo: Iterable[Action]) -> Action | None:
        shown = self.permissions.shown
        if shown is None:
            return None
        return next((a for a in todo if key_of(a) not in shown), None)

    def was_tried(self, slot: Slot) -> bool:
        return (slot.task, str(slot.subject)) in self._tried

    def keep(
        self, id_: str, title: str, why: str, lacks: tuple[Grant, ...] = ()
    ) -> None:
        self.kept[id_] = title
        slot = Slot(Stage.FINISH, Task.KEEP, title)
        self.wait(slot, why, *lacks, stays=(title,))

    def refuse(self, slot: Slot, why: str, *lacks: Grant) -> None:
        self._add(slot, Result.REFUSED, why, lacks=lacks)

    def wait(self, slot: Slot, why: str, *lacks: Grant, **more: Any) -> None:
        self._add(slot, Result.WAITING, why, lacks=lacks, **more)

    def _add(
        self, slot: Slot, result: Result, detail: str, **more: Any
    ) -> None:
        step = Step(
            *(slot.stage, slot.task, str(slot.subject), result, detail),
            level=slot.level,
            uses=slot.uses,
            owner=self.owner,
            **more,
        )
        self._steps[step.key] = step

    def set_status(
        self,
        record: Record,
        status: str,
        reason: str | None,
        why: str,
        stage: Stage = Stage.REASONS,
        columns: dict[str, Any] | None = None,
        concludes: str = "",
    ) -> None:
        """Plan to write it, unless the record says so already."""
        if columns or (status, reason) != (record.status, record.reason):
            write = actions.SetStatus(record, status, reason, columns or {})
            slot = Slot(stage, Task.SET_STATUS, record)
            self.take(slot, why, [write], concludes=concludes)

    def planned(self, task: Task | None = None) -> list[Step]:
        return [
            step
            for step in self.steps
            if step.result is Result.PLANNED and task in (None, step.task)
        ]

    def deleted_ids(self) -> set[str]:
        """Of the cloud resources that the planned steps delete."""
        return {
            action.resource.id
            for step in self.planned()
            for action in step.actions
            if isinstance(action, actions.DeleteResource)
        }

    def is_held_up(self, *stages: Stage) -> bool:
        """Whether a step for this owner is not taken, or has failed."""
        return any(
            step.owner == self.owner
            and step.stage in stages
            and step.result not in (Result.PLANNED, Result.DONE)
            for step in (*self.steps, *self.history.taken)
        )

    def extend(self, step: Step, *more: Action) -> None:
        if not self._not_shown(more):
            longer = dataclasses.replace(step, actions=(*step.actions, *more))
            self._steps[step.key] = longer

    def groups_after(self, record: ClusterRecord) -> ClusterRecord:
        """The cluster with its groups as the planned steps leave them."""
        groups = {group.uuid: group for group in record.groups}
        for action in (a for step in self.planned() for a in step.actions):
            if isinstance(action, actions.DestroyRecords):
                for each in action.records:
                    groups.pop(each.uuid, None)
            elif isinstance(action, actions.SetStatus) and (
                group := groups.get(action.record.uuid)
            ):
                groups[group.uuid] = dataclasses.replace(
                    group, status=action.status, reason=action.reason
                )
        return dataclasses.replace(record, groups=tuple(groups.values()))
