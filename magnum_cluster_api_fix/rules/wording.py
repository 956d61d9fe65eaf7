"""The text of ``status_reason``.

It holds no running time or counter, so an unchanged state is not rewritten.
"""

from collections.abc import Sequence
import datetime

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.rows import GroupRow
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Deletion
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.rules import text

LONGEST_REASON = 1000
STALLED = "This is taking longer than expected."

_LONGEST_CODE = 60
_LONGEST_STEP = 250
_LONGEST_LEFT = 400
_KINDS_IN_ORDER = (kinds.CLUSTER, *kinds.TREE)

NO_CLUSTER_OBJECT = (
    "The cluster's Cluster object is missing from the management cluster, or "
    "is being deleted there. Next step (operator): Restore it, or delete the "
    "cluster in Magnum."
)
NO_ENTRY = (
    "This node group is not in the cluster's topology. Next step (tenant): "
    "Delete it and create it again."
)


def requested(moment: datetime.datetime) -> str:
    return f"{stamp.render(moment)} Waiting for Magnum to carry it out."


def with_cluster(moment: datetime.datetime) -> str:
    """For a group of a cluster that is being deleted."""
    return (
        f"{stamp.render(moment)} The whole cluster is being deleted; its own "
        "status reason says what is left."
    )


def handed_over(moment: datetime.datetime) -> str:
    return f"{stamp.render(moment)} Only Magnum's own records are left."


def waiting(verdict: Verdict) -> str:
    deletion = verdict.deletion
    root, *others = verdict.blockers
    since = deletion.requested_at
    head = [
        stamp.render(since) if since else "",
        STALLED if deletion.stalled else "",
    ]
    step = text.shorten(text.scrub(root.cause.next_step), _LONGEST_STEP)
    tail = [left(deletion), f"Next step ({root.cause.actor.value}): {step}"]
    room = LONGEST_REASON - len(_join(*head, *tail)) - 1
    causes = text.shorten(describe(root), room)
    for blocker in others:
        longer = f"{causes} Also: {describe(blocker)}"
        if len(longer) <= room:
            causes = longer
    return _join(*head, causes, *tail)


def describe(blocker: Blocker) -> str:
    code = text.shorten(text.printable(blocker.cause.code), _LONGEST_CODE)
    return f"[{code}] {text.scrub(blocker.summary)}"


def left(deletion: Deletion) -> str:
    """Counts of all that is left, with names for the most telling kind."""
    found = {kind: deletion.of_kind(kind) for kind in _KINDS_IN_ORDER}
    by_interest = (*kinds.MACHINE_KINDS, *reversed(_KINDS_IN_ORDER))
    named = next((kind for kind in by_interest if found[kind]), None)
    parts = ["the topology entry"] if deletion.live and deletion.group else []
    for kind, objects in found.items():
        if objects:
            parts.append(text.count(len(objects), kind.name))
        if kind == named:
            parts[-1] += f" ({text.names(obj.name for obj in objects)})"
    if deletion.strays:
        parts.append(text.count(len(deletion.strays), "server"))
    if deletion.balancers:
        parts.append(text.count(len(deletion.balancers), "load balancer"))
    if not parts:
        return ""
    return text.shorten(f"Left: {', '.join(parts)}.", _LONGEST_LEFT)


def expired(deletion: Deletion) -> str:
    what = "node group" if deletion.group else "cluster"
    return (
        f"An old request to delete this {what} was never carried out. Its "
        "nodes may be in use, so nothing was deleted. Next step (tenant): "
        f"Delete the {what} again."
    )


def deleting_groups(verdicts: Sequence[Verdict]) -> str:
    """For the cluster: ``nodegroup list`` shows no reasons."""
    worst = min(verdicts, key=lambda verdict: verdict.blockers[0].cause.rank)
    lead = f"Deleting {_groups([v.deletion.row.name for v in verdicts])}."
    if len(verdicts) > 1:
        lead += f" For {text.names([worst.deletion.row.name])}:"
    tail = "See `openstack coe nodegroup show` for the next step."
    room = LONGEST_REASON - len(_join(lead, tail)) - 1
    return _join(lead, text.shorten(describe(worst.blockers[0]), room), tail)


def failed_groups(groups: Sequence[GroupRow], *, recently: bool) -> str | None:
    if not groups:
        return None
    lead = "Failed" if recently else "Still failed from an earlier operation"
    return (
        f"{lead}: {_groups([group.name for group in groups])}. See "
        "`openstack coe nodegroup show` for the reason."
    )


def unchecked(error: Exception) -> str:
    return (
        f"Magnum cannot tell the progress ({type(error).__name__}) and keeps "
        "trying. Next step (operator): See the conductor's log."
    )


def _groups(names: Sequence[str]) -> str:
    return f"node group{'s' if len(names) > 1 else ''} {text.names(names)}"


def _join(*parts: str) -> str:
    return " ".join(filter(None, parts))
