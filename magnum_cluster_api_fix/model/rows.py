"""Magnum's rows, and what they say was asked for."""

import dataclasses
import datetime
import functools

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import stamp

CREATE_IN_PROGRESS = "CREATE_IN_PROGRESS"
UPDATE_IN_PROGRESS = "UPDATE_IN_PROGRESS"
UPDATE_COMPLETE = "UPDATE_COMPLETE"
UPDATE_FAILED = "UPDATE_FAILED"
DELETE_IN_PROGRESS = "DELETE_IN_PROGRESS"
DELETE_COMPLETE = "DELETE_COMPLETE"
DELETE_FAILED = "DELETE_FAILED"


@dataclasses.dataclass(frozen=True)
class Row:
    uuid: str
    name: str
    status: str
    reason: str | None
    changed_at: datetime.datetime

    @functools.cached_property
    def stamped_at(self) -> datetime.datetime | None:
        return stamp.parse(self.reason)

    @property
    def in_progress(self) -> bool:
        return self.status.endswith("_IN_PROGRESS")

    @property
    def says_deleting(self) -> bool:
        # Upstream can save DELETE_COMPLETE while servers still run.
        return self.status in (DELETE_IN_PROGRESS, DELETE_COMPLETE)


@dataclasses.dataclass(frozen=True)
class GroupRow(Row):
    is_default: bool = False
    is_master: bool = False

    @property
    def deleting(self) -> bool:
        """Whether this group alone is being deleted."""
        if self.is_default:
            return False
        return self.stamped_at is not None or self.says_deleting

    @property
    def delete_failed(self) -> bool:
        return not self.is_default and (
            self.status == DELETE_FAILED and not self.deleting
        )

    @property
    def changing(self) -> bool:
        """Whether upstream is creating or updating this group."""
        return self.in_progress and not (self.deleting or self.says_deleting)

    @property
    def failed(self) -> bool:
        return self.status.endswith("_FAILED") and not self.deleting


@dataclasses.dataclass(frozen=True)
class ClusterRow(Row):
    project_id: str = ""
    user_id: str = ""
    stack_id: str | None = None
    groups: tuple[GroupRow, ...] = ()

    @property
    def stack(self) -> str | None:
        """The ``stack_id``, if Kubernetes objects can bear it."""
        if self.stack_id and kinds.is_label_value(self.stack_id):
            return self.stack_id
        return None

    @functools.cached_property
    def carrier(self) -> GroupRow | None:
        """The default group that holds, or would hold, the stamp.

        Magnum clears a cluster's own reason on delete.
        """
        return min(
            (group for group in self.groups if group.is_default),
            key=lambda group: (group.stamped_at is None, group.is_master),
            default=None,
        )

    @property
    def requested_at(self) -> datetime.datetime | None:
        if self.carrier is not None:
            return self.carrier.stamped_at
        return self.stamped_at if self.says_deleting else None

    @property
    def deleting(self) -> bool:
        return self.requested_at is not None or self.says_deleting

    @property
    def delete_failed(self) -> bool:
        return self.status == DELETE_FAILED and not self.deleting

    @property
    def deleting_groups(self) -> tuple[GroupRow, ...]:
        return tuple(group for group in self.groups if group.deleting)

    @property
    def unfinished_groups(self) -> tuple[GroupRow, ...]:
        """Groups whose deletion is under way or has failed."""
        return tuple(g for g in self.groups if g.deleting or g.delete_failed)

    @property
    def changing_groups(self) -> tuple[GroupRow, ...]:
        return tuple(group for group in self.groups if group.changing)

    @property
    def failed_groups(self) -> tuple[GroupRow, ...]:
        return tuple(group for group in self.groups if group.failed)

    def group(self, uuid: str) -> GroupRow | None:
        return next((g for g in self.groups if g.uuid == uuid), None)

    def server_group_name(self, group: GroupRow) -> str:
        if group.is_master:
            return self.stack_id or ""
        return f"{self.stack_id}-{group.name}"

    def server_group_names(self, group: GroupRow | None) -> frozenset[str]:
        """The server groups of one group, or of the whole cluster."""
        if self.stack is None:
            return frozenset()
        if group is not None:
            return frozenset({self.server_group_name(group)})
        return frozenset(
            {self.stack, *map(self.server_group_name, self.groups)}
        )
