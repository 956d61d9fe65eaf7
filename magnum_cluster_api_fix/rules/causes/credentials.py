"""What is wrong with a cluster's credential, and who can replace it."""

import dataclasses

from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Actor
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.rules import catalog

_ROTATE = (
    "give it a new credential with `openstack coe credential rotate CLUSTER`."
)
_BY_A_MEMBER = f"As a member of the project, {_ROTATE} You become its owner."
_BY_THE_OWNER = (
    f"As the cluster's owner (its user_id), {_ROTATE} If that user has left, "
    "contact the operator."
)
# Magnum also takes the call for a cluster that is complete.
_ROTATES_IN = (records.UPDATE_IN_PROGRESS, records.UPDATE_FAILED)


def trouble(snapshot: Snapshot, *, is_refused: bool) -> Blocker | None:
    if snapshot.cloud.project_gone:
        summary = "The cluster's project has gone, and its credential with it."
        return Blocker(catalog.PROJECT_GONE, summary)
    if snapshot.secret_missing:
        cause = catalog.SECRET_MISSING
        summary = (
            f"Secret {snapshot.names.cloud_config}, which holds the cluster's "
            "cloud credential, is missing."
        )
    elif is_refused:
        cause = catalog.CREDENTIAL_REFUSED
        summary = (
            "Keystone refuses the cluster's application credential: it, its "
            "user or its roles have gone."
        )
    else:
        return None
    if not _can_rotate(snapshot):
        return Blocker(cause, summary)
    # Only Keystone's own refusal lets another member take the cluster over.
    step = _BY_A_MEMBER if snapshot.cloud.credential_refused else _BY_THE_OWNER
    return Blocker(
        dataclasses.replace(cause, actor=Actor.TENANT, next_step=step),
        summary,
        command=(
            "openstack",
            "coe",
            "credential",
            "rotate",
            snapshot.names.uuid,
        ),
    )


def _can_rotate(snapshot: Snapshot) -> bool:
    record, cluster = snapshot.record, snapshot.cluster
    return bool(
        snapshot.policy.can_rotate
        and snapshot.cluster_is_live
        and not (cluster and cluster.spec_paused)
        and record
        and not record.deleting
        and (
            record.status in _ROTATES_IN or record.status.endswith("_COMPLETE")
        )
    )
