"""``repair --hand-back``: leaving a cluster's operations to upstream."""

from collections.abc import Iterator

from magnum_cluster_api_fix.command.common import stranded
from magnum_cluster_api_fix.decide import cluster
from magnum_cluster_api_fix.decide import status
from magnum_cluster_api_fix.decide.deletion import phases
from magnum_cluster_api_fix.decide.deletion import remains
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import progress
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.work import STARTED
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import State
from magnum_cluster_api_fix.rules import wording


def decide(snapshot: Snapshot, history: History) -> Plan:
    """Put the records into a state from which upstream goes on by itself."""
    record = snapshot.record
    if record is None:
        return Plan()
    steps: list[Step] = []
    for group in record.deletions:
        deletion = remains.of(snapshot, record, group)
        steps += cluster.owned_by(deletion.uuid, _unstarted(deletion, record))
    if not steps:
        rest = (*_records(snapshot, record), *_after_expiry(record, history))
        steps += cluster.owned_by(record.uuid, rest)
    return Plan(tuple(steps))


def _unstarted(deletion: Deletion, record: ClusterRecord) -> Iterator[Step]:
    """Start or fail a stamped deletion that Cluster API has not got.

    Upstream tells Cluster API only once, when it gets the request.
    """
    if deletion.since is None or deletion.state in STARTED:
        return
    step = Step(Stage.FINISH, Task.HAND_BACK, str(deletion), "")
    if deletion.state is State.UNKNOWN:
        yield step.refused("Its Cluster object cannot be read. Try again.")
        return
    yield from phases.start(deletion, record)
    yield from phases.expire(deletion, record)
    yield step.waiting("Cluster API has not been told of its deletion.")


def _after_expiry(record: ClusterRecord, history: History) -> Iterator[Step]:
    """Fail a cluster whose last operation has expired.

    Upstream would keep it in progress for ever.
    """
    if (
        any(step.task is Task.EXPIRE for step in history.did(Stage.REQUEST))
        and record.status == records.UPDATE_IN_PROGRESS
        and not any(g.deleting or g.is_open for g in record.groups)
    ):
        reason = wording.failed_groups(
            record.uuid, record.failed_groups, recently=True
        )
        why = "Its last operation has expired."
        failed = records.UPDATE_FAILED
        yield from status.write(record, failed, reason, why, Stage.SETTLE)


def _records(snapshot: Snapshot, record: ClusterRecord) -> Iterator[Step]:
    for each in stranded.in_cluster(record):
        yield Step(
            Stage.GROUP_REASONS,
            Task.HAND_BACK,
            str(each.record),
            f"Otherwise it {each.fate}.",
            (actions.SetStatus(each.record, each.status, each.reason),),
        )
    yield from status.pick_up(record)
    obj = snapshot.cluster if snapshot.cluster_read else None
    if obj is not None and progress.ANNOTATION in obj.annotations:
        yield Step(
            Stage.CLUSTER_REASON,
            Task.SAVE_PROGRESS,
            str(obj),
            "Nobody updates it any more.",
            (actions.SaveProgress(obj, None),),
        )
