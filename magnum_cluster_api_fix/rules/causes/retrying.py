"""The cause of a change while a refused machine gets another try."""

from collections.abc import Iterator
import dataclasses

from magnum_cluster_api_fix.model.change import BOOT_TIME
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.work import QUIET_AFTER
from magnum_cluster_api_fix.rules import catalog

# They are no evidence, because this try may succeed.
_REFUSALS = {
    cause.code: dataclasses.replace(
        cause,
        next_step="Wait for the result of this try.",
        remedy=None,
        is_evidence=False,
    )
    for cause in (
        catalog.QUOTA_EXCEEDED,
        catalog.NO_CAPACITY,
        catalog.CREATE_REFUSED,
        catalog.VOLUME_STUCK,
        catalog.CLOUD_POLICY,
        catalog.SERVER_ERROR,
        catalog.CLOUD_REFUSED,
    )
}


def last_cause(change: Change) -> Iterator[Blocker]:
    """Keep the stored cause until a new server has started.

    Otherwise each try would start an alert's wait anew.
    """
    cause = _REFUSALS.get(change.record.stored.code) if change.record else None
    if cause and _is_trying(change):
        yield Blocker(cause, "The last try has failed, and a new one runs.")


def _is_trying(change: Change) -> bool:
    if not (change.progress and change.progress.tries) or change.booted:
        return False
    # A try that hangs has a cause of its own.
    if change.leaving and change.leaving.since:
        return change.snapshot.now - change.leaving.since < QUIET_AFTER
    return change.silent_for < BOOT_TIME
