"""What the deletion of a node group does. Callers hold the lock."""

from collections.abc import Sequence

from oslo_log import log as logging

from magnum_cluster_api_fix.clients import edits
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.driver import cleanup
from magnum_cluster_api_fix.driver import record
from magnum_cluster_api_fix.driver import rows
from magnum_cluster_api_fix.driver.runtime import Runtime
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import rows as model
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.snapshot import Failure
from magnum_cluster_api_fix.model.verdict import Deletion
from magnum_cluster_api_fix.model.verdict import Outcome
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.rules import wording

LOG = logging.getLogger(__name__)


def is_steady(runtime: Runtime, verdict: Verdict) -> bool:
    """Whether ``advance`` would write nothing."""
    return verdict.outcome is Outcome.LEAVE or (
        verdict.outcome is Outcome.WAIT
        and record.is_recorded(verdict)
        and not _without_drain_timeout(runtime, verdict.deletion)
    )


def start(runtime: Runtime, deletion: Deletion) -> None:
    cluster = deletion.snapshot.cluster
    if cluster is not None:
        edits.remove_entry(runtime.kube, cluster, deletion.row.name)
        LOG.info("Removed %s from its topology.", record.subject(deletion))


def advance(runtime: Runtime, verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Do and record what the verdicts call for; return how each stands."""
    verdicts = _start_all(runtime, verdicts)
    return [_conclude(runtime, verdict) for verdict in verdicts]


def _start_all(
    runtime: Runtime, verdicts: Sequence[Verdict]
) -> Sequence[Verdict]:
    starting = [v.deletion for v in verdicts if v.outcome is Outcome.START]
    failures: dict[str, Failure] = {}
    for deletion in starting:
        try:
            start(runtime, deletion)
        except errors.ServiceError as error:
            failures[deletion.row.uuid] = error.failure
    if len(failures) < len(starting):
        verdicts = runtime.verdicts(
            starting[0].snapshot.row, [v.deletion.group for v in verdicts]
        )
    return [
        runtime.held_up(verdict.deletion, failures[verdict.deletion.row.uuid])
        if verdict.deletion.row.uuid in failures
        else verdict
        for verdict in verdicts
    ]


def _conclude(runtime: Runtime, verdict: Verdict) -> Verdict:
    deletion = verdict.deletion
    try:
        if verdict.outcome is Outcome.FINISH:
            _finish(runtime, deletion)
        elif verdict.outcome is Outcome.EXPIRE:
            _expire(deletion)
        else:
            seconds = runtime.settings.drain_timeout
            for machine in _without_drain_timeout(runtime, deletion):
                edits.set_drain_timeout(runtime.kube, machine, seconds)
    except errors.ServiceError as error:
        verdict = runtime.held_up(deletion, error.failure)
    if verdict.is_waiting:
        record.waiting(verdict)
    return verdict


def _finish(runtime: Runtime, deletion: Deletion) -> None:
    cleanup.server_groups(runtime, deletion)
    row = deletion.row
    reason = stamp.render(row.stamped_at) if row.stamped_at else None
    if rows.change(row, model.DELETE_COMPLETE, reason):
        rows.destroy([row])
        LOG.info("Deleted %s.", record.subject(deletion))


def _expire(deletion: Deletion) -> None:
    reason = wording.expired(deletion)
    if rows.change(deletion.row, model.DELETE_FAILED, reason):
        LOG.warning("Not deleting %s: %s", record.subject(deletion), reason)


def _without_drain_timeout(
    runtime: Runtime, deletion: Deletion
) -> list[KubeObject]:
    seconds = runtime.settings.drain_timeout
    if not seconds or deletion.live or not deletion.asked_for:
        return []
    # Only terminating ones: a live MachineSet overwrites the others'.
    return [
        machine
        for machine in deletion.terminating(kinds.MACHINE)
        if not 0 < machine.drain_timeout <= seconds
    ]
