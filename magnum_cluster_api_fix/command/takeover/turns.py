"""Whose turn it is in a stuck deletion: the controllers' or the repair's."""

from collections.abc import Iterator
from collections.abc import Sequence
from typing import Any

from magnum_cluster_api_fix.command.takeover import finalizers
from magnum_cluster_api_fix.command.takeover import unblock
from magnum_cluster_api_fix.decide.deletion import remains
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.permissions import need
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import STARTED
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import State
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules.causes import access
from magnum_cluster_api_fix.rules.judge import failed_rules

# After one of these, the controllers do the rest.
_UNBLOCKING = (
    Task.SET_CREDENTIAL,
    Task.UNPAUSE,
    Task.SKIP_DRAIN,
    Task.LIFT_HOOK,
)
# With one of these they cannot, whatever else has been cleared.
_BEYOND_THE_CONTROLLERS = (
    catalog.NO_OWNER,
    catalog.OS_CLUSTER_MISSING,
    catalog.OWNER_MISSING,
)


def refuse_if_incomplete(verdict: Verdict) -> list[Step]:
    """Return a refusal if a rule has failed for this operation."""
    step = Step(Stage.RELEASE, Task.VERIFY, "the causes of the wait", "")
    return [
        step.refused(f"{blocker.detail} Fix or remove that rule first.")
        for blocker in failed_rules(verdict)
    ]


def unblocking(verdict: Verdict, deletion: Deletion) -> Iterator[Step]:
    """Yield the steps of a deletion that need no proof from Nova."""
    for failure in _unread(deletion):
        step = Step(Stage.RELEASE, Task.VERIFY, str(failure.call), "")
        yield step.refused(access.in_words(failure))
    if deletion.snapshot.cluster_read and deletion.state in (
        *STARTED,
        State.REQUESTED,
    ):
        yield from unblock.steps(verdict)
        # An object that could not be read may show a move.
        snapshot = deletion.snapshot
        if snapshot.whole_cluster and not (
            snapshot.failures or _is_frozen(deletion)
        ):
            yield from finalizers.of_third_parties(deletion)


def _unread(deletion: Deletion) -> tuple[Any, ...]:
    snapshot = deletion.snapshot
    of_nova = map(snapshot.cloud.failures.get, remains.NOVA_READS)
    return remains.unexcused(snapshot, (*snapshot.failures, *of_nova))


def _is_frozen(deletion: Deletion) -> bool:
    return bool(deletion.paused_objects or deletion.moved_objects)


def may_take_over(deletion: Deletion) -> bool:
    """Say whether servers, objects and resources may be touched at all."""
    return (
        deletion.snapshot.cluster_read
        and deletion.state in STARTED
        and not (_unread(deletion) or _is_frozen(deletion))
    )


def unless_handed_back(
    verdict: Verdict,
    deletion: Deletion,
    history: History,
    steps: Sequence[Step],
) -> Iterator[Step]:
    """Leave to the controllers what this repair has just let them do."""
    snapshot = deletion.snapshot
    done = history.did(Stage.CREDENTIAL, Stage.UNBLOCK)
    is_unblocked = any(step.task in _UNBLOCKING for step in done)
    if any(b.cause in _BEYOND_THE_CONTROLLERS for b in verdict.blockers):
        is_unblocked = False
    # After its failures, the provider may wait minutes before it tries again.
    is_network_free = (
        history.did(Stage.RESOURCES)
        and deletion.terminating(kinds.OS_CLUSTER)
        and not (
            deletion.of_kind(*kinds.MACHINE_KINDS)
            or deletion.foreign_ports
            or snapshot.secret_missing
            or snapshot.cloud.credential_refused
        )
    )
    for step in steps:
        if not snapshot.cluster_absent and (
            is_unblocked or (is_network_free and step.stage is Stage.RELEASE)
        ):
            step = step.but(needs=(need(Flag.TEARDOWN), *step.needs))
        yield step
