"""A cause's next step, as it fits a create, resize or upgrade.

Only a create that has not completed may be told to start again. Any other
cluster or node group can have workloads.
"""

import dataclasses

from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.model.work import Operation
from magnum_cluster_api_fix.rules import catalog

_UNFINISHED = (records.CREATE_IN_PROGRESS, records.CREATE_FAILED)
_RESTORE = "Restore what is named, or ask for access to it."
_UPGRADE = "`openstack coe cluster upgrade CLUSTER TEMPLATE`"
_GOOD_IMAGE = (
    f"If the image is bad, run {_UPGRADE} with the same version and a good "
    "image."
)
_IN_AN_UPGRADE = {
    catalog.NO_IMAGE_OR_FLAVOR: f"Restore what is named. Or run {_UPGRADE} "
    "with the same version and another image.",
    catalog.NODE_NOT_JOINED: "Read `openstack console log show ID`. "
    f"{_GOOD_IMAGE}",
    catalog.NODE_NOT_READY: "Check its network plugin. Read `openstack server "
    f"show ID`. {_GOOD_IMAGE}",
}
# For the causes whose own next step is to delete it and start again.
_WITHOUT_DELETING = {
    catalog.CREATE_REFUSED: _RESTORE,
    catalog.NO_IMAGE_OR_FLAVOR: _RESTORE,
    catalog.NO_ENDPOINT: "Ask the operator to check the cluster's "
    "OpenStackCluster.",
    catalog.CREATE_FAILED: catalog.OPERATION_FAILED.next_step,
    catalog.NOT_IN_TOPOLOGY: "Create another node group in its place.",
    catalog.NEVER_CREATED: "Ask the operator to restore the Cluster object.",
}


def in_a_change(cause: Cause, change: Change) -> Cause:
    """Return a cause with the next step for this operation."""
    if cause in catalog.IN_A_CHANGE:
        return catalog.IN_A_CHANGE[cause]
    next_step = None
    if change.operation is Operation.UPGRADE:
        next_step = _IN_AN_UPGRADE.get(cause)
    elif cause is catalog.CREATE_REFUSED:
        next_step = _take_back(change)
    if next_step is None and not _may_start_again(cause, change):
        next_step = _WITHOUT_DELETING.get(cause)
    if next_step is None:
        return cause
    return dataclasses.replace(cause, next_step=next_step)


def _may_start_again(cause: Cause, change: Change) -> bool:
    """Say whether deleting what the next step names loses no working node."""
    group = change.group
    is_clusters = cause in (catalog.NO_ENDPOINT, catalog.NEVER_CREATED)
    if group and not (group.is_default or is_clusters):
        return group.status in _UNFINISHED or cause is catalog.NOT_IN_TOPOLOGY
    # A default group can be deleted only with its cluster.
    return is_unfinished_cluster(change)


def is_unfinished_cluster(change: Change) -> bool:
    """Say whether a change is the create of a cluster that never completed."""
    record = change.snapshot.record
    is_create = change.operation is Operation.CREATE
    return bool(is_create and record and record.status in _UNFINISHED)


def _take_back(change: Change) -> str | None:
    """Return the step that takes back a resize which adds workers."""
    group = change.group
    if (
        change.operation is not Operation.RESIZE
        or not (group and group.is_open)
        or group.is_master
        or change.outdated
    ):
        return None
    size = len(change.machines) - len(change.pending)
    return (
        f"{_RESTORE} Or go back with `openstack coe cluster resize CLUSTER "
        f"{size} --nodegroup GROUP`."
    )
