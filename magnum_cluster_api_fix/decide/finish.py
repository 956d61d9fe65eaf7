"""Ending a deletion: the last clean-up, and then the record."""

import datetime

from magnum_cluster_api_fix.decide import clean_up
from magnum_cluster_api_fix.decide import deletions
from magnum_cluster_api_fix.decide import remains
from magnum_cluster_api_fix.decide.draft import Draft
from magnum_cluster_api_fix.decide.draft import Slot
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import OnFailure
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.work import STARTED
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import State
from magnum_cluster_api_fix.rules import wording

# How long Magnum is given to destroy the records that it was handed.
_HAND_OVER_AGAIN_AFTER = datetime.timedelta(minutes=1)


def plan(
    draft: Draft, deletion: Deletion, record: ClusterRecord, *, clearing: bool
) -> bool:
    """Say whether the record goes.

    ``clearing``: earlier steps of the plan leave no object and no server.
    """
    snapshot, repair = deletion.snapshot, draft.permissions.repair
    is_resumed = (
        repair
        or deletion.state is State.UNDER_WAY
        or deletions.can_resume(deletion)
    )
    is_active = deletion.state in STARTED and bool(
        deletion.group or is_resumed
    )
    swept = is_active and _sweep(draft, deletion, clearing=clearing)
    is_empty = clearing or remains.only_balancers_are_left(deletion)
    slot = Slot(Stage.FINISH, Task.FINISH, deletion)
    going = draft.deleted_ids()
    todo, stays = clean_up.at_the_end(deletion, record, going)
    if deletion.group is None and is_handed_over(deletion, record):
        draft.wait(slot, "Magnum is destroying its records.")
        return True
    is_over = remains.nothing_is_left(deletion) or (is_empty and swept)
    if is_active and is_over and not _teardown_is_unfinished(draft, deletion):
        left = {r.id: r.title for r in deletion.infrastructure} | draft.kept
        stays += tuple(title for i, title in left.items() if i not in going)
        proof = "No object is left"
        if snapshot.cloud.knows(Api.SERVERS):
            proof += ", and Nova has none of its servers"
        if draft.take(
            slot,
            f"{proof}.",
            [*todo, *_last_writes(deletion, record, repair=repair)],
            stays=stays,
            concludes="" if deletion.group else records.DELETE_COMPLETE,
            on_failure=OnFailure.SKIP_IF_FORBIDDEN,
        ):
            return True
    if deletion.state in (*STARTED, State.REQUESTED):
        why = wording.left(deletion) or "Not everything could be read."
        later = _load_balancers_later(deletion, going)
        last = destruction(record, deletion.group)
        if repair:
            last = _last_writes(deletion, record, repair=True)
        draft.wait(slot, why, actions=(*later, *todo, *last))
    return False


def _load_balancers_later(deletion: Deletion, going: set[str]) -> list[Action]:
    return [
        action
        for found in deletion.balancers
        if not (found.id in going or found.is_going)
        for action in clean_up.balancer(deletion, found)[0]
    ]


def _teardown_is_unfinished(draft: Draft, deletion: Deletion) -> bool:
    if not draft.permissions.allows(Flag.TEARDOWN):
        return False
    settled = draft.deleted_ids() | draft.kept.keys()
    return draft.is_held_up(Stage.RESOURCES) or any(
        each.id not in settled for each in deletion.infrastructure
    )


def _sweep(draft: Draft, deletion: Deletion, *, clearing: bool) -> bool:
    """Say whether the plan deletes all of the workload's load balancers."""
    if deletion.snapshot.cluster is None:
        is_time = remains.servers_are_gone(deletion)
    else:
        is_time = not deletion.of_kind(*kinds.MACHINE_KINDS)
    may_sweep = (clearing or is_time) and deletions.is_surely_not_moving(
        deletion
    )
    going = draft.deleted_ids()
    for balancer in deletion.balancers:
        if may_sweep and not balancer.busy and balancer.id not in going:
            todo, stays = clean_up.balancer(deletion, balancer)
            if todo and draft.take(
                Slot(Stage.CLEAN_UP, Task.DELETE_RESOURCE, balancer.title),
                "Its description names this cluster, whose machines are gone. "
                "It is unchanged, and nothing else uses it.",
                todo,
                stays=stays,
                on_failure=OnFailure.SKIP_IF_FORBIDDEN,
            ):
                going.add(balancer.id)
    return all(balancer.id in going for balancer in deletion.balancers)


def destruction(
    record: ClusterRecord, group: GroupRecord | None
) -> list[Action]:
    if group:
        return [actions.DestroyRecords((group,))]
    return [
        actions.Notify(record, records.DELETE_COMPLETE),
        actions.DeleteCertificates(record),
        actions.DestroyRecords((*record.groups, record)),
    ]


def _last_writes(
    deletion: Deletion, record: ClusterRecord, *, repair: bool
) -> list[Action]:
    complete, now = records.DELETE_COMPLETE, deletion.snapshot.now
    if group := deletion.group:
        reason = stamp.render(group.stamped_at) if group.stamped_at else None
        # The first write fails if the group has changed since it was read.
        mark = actions.SetStatus(group, complete, reason)
        return [mark, *destruction(record, deletion.group)]
    if repair:
        return destruction(record, deletion.group)
    # Magnum's poll destroys them. DELETE_COMPLETE is never saved on the
    # cluster, because nothing would poll it again after a crash.
    reason = stamp.render(record.requested_at or now)
    columns = {"updated_at": now.replace(tzinfo=None)}
    marks: list[Action] = [
        actions.SetStatus(record, records.DELETE_IN_PROGRESS, reason, columns)
    ]
    if record.stamp_group is not None:
        marks.append(
            actions.SetStatus(record.stamp_group, complete, reason, columns)
        )
    return marks


def is_handed_over(deletion: Deletion, record: ClusterRecord) -> bool:
    """The mark is a stamp with nothing after it."""
    holder = record.stamp_group
    return (
        record.stamped_at is not None
        and record.reason == stamp.render(record.stamped_at)
        and (holder is None or holder.status == records.DELETE_COMPLETE)
        and deletion.snapshot.now - record.changed_at < _HAND_OVER_AGAIN_AFTER
    )
