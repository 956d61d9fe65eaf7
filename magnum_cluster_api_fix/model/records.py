"""Magnum's records of a cluster and its groups, and what they ask for."""

from collections.abc import Mapping
import dataclasses
import datetime
import functools
from typing import Any

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import stamp

CREATE_IN_PROGRESS = "CREATE_IN_PROGRESS"
CREATE_FAILED = "CREATE_FAILED"
UPDATE_IN_PROGRESS = "UPDATE_IN_PROGRESS"
UPDATE_COMPLETE = "UPDATE_COMPLETE"
UPDATE_FAILED = "UPDATE_FAILED"
DELETE_IN_PROGRESS = "DELETE_IN_PROGRESS"
DELETE_COMPLETE = "DELETE_COMPLETE"
DELETE_FAILED = "DELETE_FAILED"

# A tenant can post is_default, but cannot delete, rename or repeat these.
DEFAULT_WORKERS = "default-worker"
DEFAULT_GROUPS = ("default-master", DEFAULT_WORKERS)


@dataclasses.dataclass(frozen=True)
class Record:
    uuid: str
    name: str
    status: str
    reason: str | None
    changed_at: datetime.datetime
    project_id: str = ""

    @functools.cached_property
    def stamped_at(self) -> datetime.datetime | None:
        # A tenant can post a new group's reason, but not its status.
        if self.status.startswith("CREATE_") and self.can_be_posted:
            return None
        return stamp.parse(self.reason)

    @functools.cached_property
    def stored(self) -> stamp.Reason:
        """The cause and the notes that its reason holds."""
        return stamp.read(self.own_reason)

    @property
    def own_reason(self) -> str | None:
        """The record's reason, unless a tenant has posted it."""
        return self.reason

    @property
    def can_be_posted(self) -> bool:
        return False

    @property
    def in_progress(self) -> bool:
        return self.status.endswith("_IN_PROGRESS")

    @property
    def says_deleting(self) -> bool:
        # Upstream can save DELETE_COMPLETE while servers still run.
        return self.status in (DELETE_IN_PROGRESS, DELETE_COMPLETE)

    @property
    def deleting(self) -> bool:
        return self.stamped_at is not None or self.says_deleting

    @property
    def delete_failed(self) -> bool:
        return self.status == DELETE_FAILED and not self.deleting

    @property
    def changing(self) -> bool:
        """Whether upstream is creating or updating the cluster or group."""
        return self.in_progress and not (self.deleting or self.says_deleting)

    @property
    def failed(self) -> bool:
        return self.status.endswith("_FAILED") and not self.deleting

    @property
    def followed(self) -> bool:
        """Whether the conductor failed the record, and may yet complete it."""
        return (
            self.status in (CREATE_FAILED, UPDATE_FAILED)
            and not self.deleting
            and stamp.Note.FOLLOWED in self.stored.notes
        )

    @property
    def is_open(self) -> bool:
        """Whether the record's create or update has yet to complete."""
        return self.changing or self.followed

    @property
    def failed_for_good(self) -> bool:
        """Whether Magnum's handler failed the record's create or update."""
        is_failed = self.status in (CREATE_FAILED, UPDATE_FAILED)
        return is_failed and not (self.deleting or self.followed)

    def ended(self, result: str) -> str:
        """Return the record's status with another end, such as FAILED."""
        return f"{self.status.partition('_')[0]}_{result}"


@dataclasses.dataclass(frozen=True)
class GroupRecord(Record):
    # One of the two that the cluster was created with.
    is_default: bool = False
    is_master: bool = False
    node_count: int = 0
    # Whether anything has written it since Magnum stored it.
    was_updated: bool = True

    def __str__(self) -> str:
        return f"node group {self.name}"

    @property
    def can_be_posted(self) -> bool:
        return not self.is_default

    @property
    def deleting(self) -> bool:
        """Whether this group alone is being deleted."""
        return not self.is_default and super().deleting

    @property
    def delete_failed(self) -> bool:
        return not self.is_default and super().delete_failed

    @property
    def own_reason(self) -> str | None:
        return None if self.has_posted_reason else self.reason

    @property
    def has_posted_reason(self) -> bool:
        """Whether its reason came with the tenant's request to create it."""
        is_new = self.status == CREATE_IN_PROGRESS and not self.was_updated
        if is_new and self.can_be_posted:
            return self.reason is not None
        return not self.stamped_at and stamp.parse(self.reason) is not None


@dataclasses.dataclass(frozen=True)
class Template:
    """What Magnum chooses a cluster's driver by."""

    # Server type, operating system and orchestration engine.
    cluster_type: tuple[str, str, str] = ("", "", "")
    driver: str = ""


@dataclasses.dataclass(frozen=True)
class TemplateRecord:
    uuid: str
    image: str
    kube_tag: str
    hidden: bool = False
    selects: Template = dataclasses.field(default_factory=Template)


@dataclasses.dataclass(frozen=True)
class Configuration:
    """What a failed upgrade or CA rotation may have changed in Magnum."""

    template: TemplateRecord
    # All that the cluster's project can use with this driver.
    templates: tuple[TemplateRecord, ...] = ()
    # Each of these two by the UUID of the record.
    images: Mapping[str, str] = dataclasses.field(default_factory=dict)
    labels: Mapping[str, Mapping[str, str]] = dataclasses.field(
        default_factory=dict
    )
    # By the UUID of each image that the Cluster runs; empty if it is deleted.
    # None where Glance was not asked, or did not answer.
    image_names: Mapping[str, str] | None = None
    # Whether Magnum's CA is the cluster's. None where either is unread.
    ca_matches: bool | None = None


@dataclasses.dataclass(frozen=True)
class Driver:
    """An installed ``magnum.drivers`` entry point."""

    name: str
    is_upstream: bool = False
    # None where it is disabled or does not load.
    cluster_types: frozenset[tuple[str, str, str]] | None = None


@dataclasses.dataclass(frozen=True)
class ClusterRecord(Record):
    user_id: str = ""
    stack_id: str | None = None
    coe_version: str = ""
    has_address: bool = False
    # When the create_timeout of its request ends, if it has one.
    create_deadline: datetime.datetime | None = None
    template: Template = dataclasses.field(default_factory=Template)
    groups: tuple[GroupRecord, ...] = ()
    # The name of the key pair that its servers get, if any.
    key_pair: str = ""
    # Whether the conductors run the package for it. The command sees others.
    is_managed: bool = True

    def __str__(self) -> str:
        return f"cluster {self.uuid}"

    @property
    def stack(self) -> str | None:
        """The ``stack_id``, if Kubernetes objects can have it as a label."""
        if self.stack_id and kinds.is_label_value(self.stack_id):
            return self.stack_id
        return None

    @functools.cached_property
    def stamp_group(self) -> GroupRecord | None:
        """The default group that holds, or would hold, the cluster's stamp.

        Magnum clears a cluster's own reason on delete.
        """
        return min(
            (group for group in self.groups if group.is_default),
            key=lambda group: (group.stamped_at is None, group.is_master),
            default=None,
        )

    @property
    def requested_at(self) -> datetime.datetime | None:
        if self.stamp_group is not None:
            return self.stamp_group.stamped_at
        return self.stamped_at if self.says_deleting else None

    @property
    def deleting(self) -> bool:
        return self.requested_at is not None or self.says_deleting

    @property
    def deleting_groups(self) -> tuple[GroupRecord, ...]:
        return tuple(group for group in self.groups if group.deleting)

    @property
    def changing_groups(self) -> tuple[GroupRecord, ...]:
        return tuple(group for group in self.groups if group.changing)

    @property
    def failed_groups(self) -> tuple[GroupRecord, ...]:
        return tuple(group for group in self.groups if group.failed)

    @property
    def lacks_address(self) -> bool:
        """Whether upstream's last step of a create has yet to be done."""
        # A later request turns an unfinished create into an update. That
        # step also saves the version.
        is_turned = self.status.startswith("UPDATE") and not self.coe_version
        is_create = self.status.startswith("CREATE") or is_turned
        return is_create and not self.has_address

    @property
    def upgrade_is_open(self) -> bool:
        """Whether the masters' record shows an update that did not complete.

        Upstream marks every node group before it asks Cluster API.
        """
        return any(
            group.is_master
            and group.status in (UPDATE_IN_PROGRESS, UPDATE_FAILED)
            for group in self.groups
        )

    @functools.cached_property
    def deletions(self) -> list[GroupRecord | None]:
        """The groups whose deletion is under way or has failed.

        None stands for the whole cluster.
        """
        if self.deleting:
            return [None]
        groups = [g for g in self.groups if g.deleting or g.delete_failed]
        return [*groups, *([None] if self.delete_failed else [])]

    @functools.cached_property
    def changes(self) -> list[GroupRecord | None]:
        """The groups that are being created or updated.

        None stands for the whole cluster.
        """
        # After a refused create, the groups stay in progress for good.
        is_refused = self.status == CREATE_FAILED and not self.followed
        if self.deleting or is_refused:
            return []
        groups = [group for group in self.groups if group.is_open]
        if self.deleting_groups or any(g.changing for g in groups):
            return list(groups)
        is_open = self.changing or (self.followed and not groups)
        return [*groups, *([None] if is_open else [])]

    @property
    def refusals(self) -> list[GroupRecord | None]:
        """The creates and updates that have failed and are not followed."""
        groups = [group for group in self.groups if group.failed_for_good]
        if self.deleting or groups or self.changes:
            return [] if self.deleting else list(groups)
        return [None] if self.failed_for_good else []

    @property
    def operations(self) -> list[GroupRecord | None]:
        return [*self.deletions, *self.changes]

    def has_deletion(self, group: GroupRecord | None) -> bool:
        return group in self._deletions

    def has_change(self, group: GroupRecord | None) -> bool:
        return group in self._changes

    @functools.cached_property
    def _deletions(self) -> frozenset[GroupRecord | None]:
        return frozenset(self.deletions)

    @functools.cached_property
    def _changes(self) -> frozenset[GroupRecord | None]:
        return frozenset(self.changes)

    def group(self, uuid: str) -> GroupRecord | None:
        return self._groups.get(uuid)

    @functools.cached_property
    def _groups(self) -> dict[str, GroupRecord]:
        return {group.uuid: group for group in self.groups}

    def server_group_name(self, group: GroupRecord) -> str:
        if group.is_master:
            return self.stack_id or ""
        return f"{self.stack_id}-{group.name}"


def changed_at(moment: datetime.datetime) -> dict[str, Any]:
    """Return the column that sets when a record last changed.

    Nothing else in a record says when an operation began.
    """
    return {"updated_at": moment.replace(tzinfo=None)}
