"""The statuses and reasons of a cluster whose node groups are changing."""

from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
import dataclasses
from typing import Any

from magnum_cluster_api_fix.decide import status as decide_status
from magnum_cluster_api_fix.decide.change import api
from magnum_cluster_api_fix.decide.change import completion
from magnum_cluster_api_fix.decide.change import deadline
from magnum_cluster_api_fix.decide.change import remarks
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import IN_PROGRESS
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import Operation
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import judge
from magnum_cluster_api_fix.rules import wording


def _has_other_work(record: ClusterRecord) -> bool:
    """Say whether more than group deletions keeps a cluster in progress."""
    return record.changing and bool(
        record.changing_groups or not record.deleting_groups
    )


def with_last_step(verdict: Verdict, history: History) -> Verdict:
    """Add the cause of a new cluster whose last step keeps raising."""
    record = verdict.work.snapshot.record
    if verdict.work.group or not (record and record.lacks_address):
        return verdict
    if history.did(Stage.UPSTREAM):
        has_raised = bool(history.upstream.error)
    else:
        has_raised = record.stored.code == catalog.FINISH_FAILED.code
    if not has_raised:
        return verdict
    blocker = Blocker(
        catalog.FINISH_FAILED,
        "The nodes are ready, but Magnum has an error in its last step, "
        "which installs the autoscaler.",
        detail=history.upstream.error,
    )
    # Nothing else is wrong then, unless it stops the clock.
    excuses = [each for each in verdict.blockers if each.cause.excuses]
    return dataclasses.replace(verdict, blockers=(*excuses, blocker))


def of_poll(
    snapshot: Snapshot,
    record: ClusterRecord,
    history: History,
    verdicts: Sequence[Verdict],
) -> Iterator[Step]:
    """Yield the writes that follow from the poll, after the deletions' own."""
    before = history.began_with or record
    yield from decide_status.clear_posted_reasons(record, Stage.GROUP_REASONS)
    # By their group's UUID; the cluster's own has none.
    changes = {
        v.work.group.uuid if v.work.group else "": v
        for v in verdicts
        if isinstance(v.work, Change) and record.has_change(v.work.group)
    }
    failing = deadline.failing(
        [v for uuid, v in changes.items() if not (uuid and _is_complete(v))]
    )
    for group in record.groups:
        # One that a request has changed meanwhile is for the next poll.
        if group.uuid in changes and before.group(group.uuid) == group:
            fails = group.uuid in failing
            yield from _of_group(history, group, changes[group.uuid], fails)
    if record.is_open and before.status == record.status:
        waiting = [
            v
            for v in verdicts
            if isinstance(v.work, Deletion) and v.work.state in IN_PROGRESS
        ]
        fails = record.uuid in failing
        yield from _of_cluster(
            snapshot, record, history, changes, waiting, fails
        )
    elif (
        record.status == records.UPDATE_COMPLETE
        and record.reason
        and len(record.failed_groups) < len(before.failed_groups)
    ):
        # The reason of a complete cluster only names its failed groups.
        reason = wording.failed_groups(
            record.uuid, record.failed_groups, recently=False
        )
        why = "A group is no longer failed."
        yield from decide_status.write(
            record, record.status, reason, why, Stage.CLUSTER_REASON
        )


def _is_complete(verdict: Verdict) -> bool:
    change = verdict.work
    return isinstance(change, Change) and completion.is_complete(change)


def _of_group(
    history: History, group: GroupRecord, verdict: Verdict, fails: bool
) -> Iterator[Step]:
    change = verdict.work
    assert isinstance(change, Change)
    why = wording.for_operator(verdict.blockers[0])
    if completion.is_complete(change):
        why = "Its machines are ready, and no other is left."
        yield from decide_status.write(
            group, group.ended("COMPLETE"), _shortfall(change, group), why
        )
        return
    is_sure = not (history.lock_failure or judge.failed_rules(verdict))
    if is_sure and _lacks_entry(change.snapshot, group):
        reason = wording.no_entry(change)
        fails = bool(change.snapshot.policy.fail_after)
    else:
        fails = fails and group.changing
        reason = wording.waiting(verdict, has_failed=fails or group.followed)
    if fails:
        yield from decide_status.write(
            group, group.ended("FAILED"), reason, why, warns=True
        )
    elif reason != group.reason:
        age = records.changed_at(group.changed_at)
        yield from decide_status.write(
            group, group.status, reason, why, columns=age, warns=change.stalled
        )


def _shortfall(change: Change, group: GroupRecord) -> str | None:
    """Say so if an autoscaled group has fewer nodes than were asked for."""
    asked = (change.progress and change.progress.asked) or group.node_count
    if change.operation is Operation.UPGRADE or change.wanted >= asked:
        return None
    return wording.fewer_nodes(change, asked)


def _lacks_entry(snapshot: Snapshot, group: GroupRecord) -> bool:
    """Say whether a group has no topology entry, and so cannot complete."""
    if (
        not (snapshot.cluster_read and snapshot.cluster_is_live)
        or group.is_master
        or group.name in snapshot.topology.entries
    ):
        return False
    # A new group's record is saved before its create gets the lock.
    policy = snapshot.policy
    limit = min(policy.stall_after, policy.fail_after or policy.stall_after)
    is_young = snapshot.now - group.changed_at <= limit
    return not (group.status == records.CREATE_IN_PROGRESS and is_young)


def _of_cluster(
    snapshot: Snapshot,
    record: ClusterRecord,
    history: History,
    changes: Mapping[str, Verdict],
    waiting: Sequence[Verdict],
    fails: bool,
) -> Iterator[Step]:
    before = history.began_with or record
    columns: dict[str, Any] = {}
    if _is_last_step_due(snapshot, record):
        why, poll = "Its API is up.", (actions.PollUpstream(snapshot),)
        yield Step(Stage.UPSTREAM, Task.POLL, str(record), why, poll)
        columns = dict(history.upstream.columns)
    of_groups = [verdict for uuid, verdict in changes.items() if uuid]
    going_on = [
        v for v in of_groups if v.work.record and v.work.record.changing
    ]
    status, reason = record.status, None
    if record.followed and of_groups:
        reason = wording.of_groups(of_groups, has_failed=True)
    elif waiting or going_on:
        reason = wording.of_groups([*waiting, *going_on])
    elif not snapshot.cluster_read:
        if "" not in changes:
            return
        reason = wording.waiting(changes[""], has_failed=record.followed)
    elif not (record.deleting_groups or record.changing_groups):
        status, reason = _outcome(snapshot, before, record, of_groups)
        is_unfinished = record.lacks_address and not columns
        if is_unfinished and status.endswith("_COMPLETE"):
            status, reason = record.status, None
        if status == record.status and not reason and "" in changes:
            has_failed = record.followed or fails
            reason = wording.waiting(changes[""], has_failed=has_failed)
            status = record.ended("FAILED") if has_failed else status
    if status == record.status and record.followed:
        reason = wording.as_followed(reason or record.reason)
    is_over = status != record.status
    if is_over and status.endswith("_COMPLETE"):
        columns = _as_it_runs(snapshot, record) | columns
    yield from decide_status.write(
        record,
        status,
        remarks.with_shortfalls(reason, before, record) or None,
        "Nothing in it is in progress." if is_over else "It says what waits.",
        Stage.SETTLE if is_over else Stage.CLUSTER_REASON,
        columns,
        concludes=status if is_over else "",
        warns="" in changes and changes[""].work.stalled,
    )


def _is_last_step_due(snapshot: Snapshot, record: ClusterRecord) -> bool:
    """Say whether a new cluster can now get its address and autoscaler."""
    cluster = snapshot.cluster if snapshot.cluster_read else None
    if not (record.lacks_address and cluster):
        return False
    has_its_masters = not any(g.is_master and g.is_open for g in record.groups)
    return cluster.facts.serves or (has_its_masters and api.is_up(snapshot))


def _as_it_runs(snapshot: Snapshot, record: ClusterRecord) -> dict[str, Any]:
    """Return the columns that upstream sets when a cluster completes."""
    topology, columns = snapshot.topology, {}
    if api.is_up(snapshot):
        # Only the masters may run it, while a group's update has failed.
        runs_it = all(g.status != records.UPDATE_FAILED for g in record.groups)
        if runs_it and topology.version not in ("", record.coe_version):
            columns["coe_version"] = topology.version
        if topology.address and not record.has_address:
            columns["api_address"] = topology.address
    return columns


def after_last_group(
    snapshot: Snapshot, before: ClusterRecord, record: ClusterRecord
) -> tuple[Action, ...]:
    """Return the writes that end a cluster's update with its last deletion.

    If more goes on than deletions, its end is left to the conductor.
    """
    left = tuple(group for group in record.groups if not group.deleting)
    after = dataclasses.replace(record, groups=left)
    if not record.changing or _is_more_than_deletions(snapshot, before, after):
        return ()
    status, reason = _outcome(snapshot, before, after, ())
    ending = actions.SetStatus(record, status, reason)
    return ending, actions.Notify(record, status)


def _is_more_than_deletions(
    snapshot: Snapshot, before: ClusterRecord, after: ClusterRecord
) -> bool:
    """Say whether the cluster's update is more than deletions of groups.

    Such an update needs a ready Cluster to end. Deletions do not.
    """
    if not before.deleting_groups or _has_other_work(before):
        return True
    began = min(g.stamped_at or g.changed_at for g in before.deleting_groups)
    version = snapshot.topology.version
    return (
        after.status != records.UPDATE_IN_PROGRESS
        or bool(after.changing_groups)
        or bool(version and version != after.coe_version)
        or any(g.changed_at > began and not g.failed for g in after.groups)
    )


def _outcome(
    snapshot: Snapshot,
    before: ClusterRecord,
    after: ClusterRecord,
    followed: Sequence[Verdict],
) -> tuple[str, str | None]:
    """Return the cluster's status and reason, with no group in progress."""
    needs_cluster = _is_more_than_deletions(snapshot, before, after)
    recent = _failed_since_it_began(before, after)
    if recent := recent or _failed_as_a_whole(snapshot, after, followed):
        known = [v for v in followed if v.work.group in recent]
        if known:
            return after.ended("FAILED"), wording.of_groups(
                known, has_failed=True
            )
        return after.ended("FAILED"), wording.failed_groups(
            after.uuid, recent, recently=True
        )
    if snapshot.cluster is None or snapshot.cluster.terminating:
        # A restore or a move may bring it back for a create or resize.
        if needs_cluster and (after.followed or _has_other_work(before)):
            return after.status, None
        can_fail = snapshot.policy.fail_after
        status = records.UPDATE_FAILED if can_fail else after.status
        return status, wording.no_cluster_object()
    if needs_cluster and not api.is_up(snapshot):
        return after.status, None
    older = wording.failed_groups(
        after.uuid, after.failed_groups, recently=False
    )
    return after.ended("COMPLETE"), older


def _failed_as_a_whole(
    snapshot: Snapshot, record: ClusterRecord, followed: Sequence[Verdict]
) -> list[GroupRecord]:
    """Return the failed groups of the cluster's own create or upgrade.

    No other operation's end completes those.
    """
    joint = {
        verdict.work.uuid
        for verdict in followed
        if isinstance(verdict.work, Change) and verdict.work.is_joint
    }
    is_upgrade = snapshot.topology.version not in ("", record.coe_version)
    return [
        group
        for group in record.failed_groups
        if group.followed
        and (
            group.uuid in joint
            or (is_upgrade and group.status == records.UPDATE_FAILED)
            or (group.is_default and group.status == records.CREATE_FAILED)
        )
    ]


def _failed_since_it_began(
    before: ClusterRecord, after: ClusterRecord
) -> list[GroupRecord]:
    """Return the groups that have failed during the cluster's operation.

    No record says when that operation began, so the time of its oldest part is
    used.
    """
    if after.followed:
        return []
    active = (*before.deleting_groups, *before.changing_groups)
    began = min((g.stamped_at or g.changed_at for g in active), default=None)
    latest = max((group.changed_at for group in after.groups), default=None)
    failed_before = {group.uuid for group in before.failed_groups}
    return [
        group
        for group in after.failed_groups
        if group.uuid not in failed_before
        or (began is not None and group.changed_at > began)
        # A crash came between the group's write and the cluster's.
        or (group.followed and began is None and group.changed_at == latest)
        # The cluster is of no use without these, and a new one needs all.
        or (group.followed and group.is_master)
        or after.status == records.CREATE_IN_PROGRESS
    ]
