"""Putting a wait on its row and in the log."""

from oslo_log import log as logging

from magnum_cluster_api_fix.driver import rows
from magnum_cluster_api_fix.model import rows as model
from magnum_cluster_api_fix.model.verdict import Deletion
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules import wording

LOG = logging.getLogger(__name__)


def subject(deletion: Deletion) -> str:
    cluster = f"cluster {deletion.snapshot.row.uuid}"
    if deletion.group is None:
        return cluster
    return f"node group {text.printable(deletion.group.name)} of {cluster}"


def is_recorded(verdict: Verdict) -> bool:
    row = verdict.deletion.row
    return (row.status, row.reason) == (
        model.DELETE_IN_PROGRESS,
        wording.waiting(verdict),
    )


def waiting(verdict: Verdict) -> None:
    deletion = verdict.deletion
    row, reason = deletion.row, wording.waiting(verdict)
    written = rows.change(row, model.DELETE_IN_PROGRESS, reason)
    if written is None or reason == row.reason:
        return
    # The row remembers, so that all conductors together warn once.
    warned = wording.STALLED in (row.reason or "")
    LOG.log(
        logging.WARNING if deletion.stalled and not warned else logging.INFO,
        "Deleting %s: %s",
        subject(deletion),
        reason,
    )
