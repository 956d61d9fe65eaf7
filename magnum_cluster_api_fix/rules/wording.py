"""The text of ``status_reason``.

It holds no running time or counter, so an unchanged state is not rewritten.
"""

from collections.abc import Sequence
import datetime
import re

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.verdict import Actor
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import NOT_STARTED
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text

LONGEST_REASON = 1000
STALLED = "This is taking longer than expected."

_LONGEST_CODE = 60
_LONGEST_STEP = 250
_LONGEST_LEFT = 400
_KINDS_IN_ORDER = (kinds.CLUSTER, *kinds.TREE)

NO_ENTRY = (
    "This node group is not in the cluster's topology. Next step (tenant): "
    "Delete it and create it again."
)


def next_step(cause: Cause) -> str:
    step = text.shorten(text.scrub(cause.next_step), _LONGEST_STEP)
    if cause.actor is Actor.OPERATOR:
        step += f" Contact the operator and quote the code {_code(cause)}."
    return f"Next step ({cause.actor.value}): {step}"


def no_cluster_object() -> str:
    cause = catalog.CLUSTER_MISSING
    return (
        f"[{cause.code}] The cluster's Cluster object is missing from the "
        f"management cluster, or is being deleted there. {next_step(cause)}"
    )


def requested(moment: datetime.datetime) -> str:
    return f"{stamp.render(moment)} Waiting for Magnum to carry it out."


def with_cluster(moment: datetime.datetime) -> str:
    """For a group of a cluster that is being deleted."""
    return (
        f"{stamp.render(moment)} The whole cluster is being deleted; its own "
        "status reason says what is left."
    )


def waiting(verdict: Verdict) -> str:
    deletion = verdict.work
    root, *others = verdict.blockers
    since = deletion.since
    head = [
        stamp.render(since) if since else "",
        STALLED if deletion.stalled else "",
    ]
    tail = [left(deletion), next_step(root.cause)]
    room = LONGEST_REASON - len(_join(*head, *tail)) - 1
    causes = text.shorten(describe(root), room)
    for blocker in others:
        longer = f"{causes} Also: {describe(blocker)}"
        if len(longer) <= room:
            causes = longer
    return _join(*head, causes, *tail)


def describe(blocker: Blocker) -> str:
    return f"[{_code(blocker.cause)}] {text.scrub(blocker.summary)}"


def for_operator(blocker: Blocker) -> str:
    """The summary, and what is kept from the tenant."""
    detail = text.shorten(text.redact(blocker.detail), LONGEST_REASON)
    return _join(text.redact(blocker.summary), detail and f"Details: {detail}")


def _code(cause: Cause) -> str:
    return text.shorten(text.printable(cause.code), _LONGEST_CODE)


def recorded(reason: str | None) -> Blocker | None:
    """For display: what the conductor says of a call that only it makes."""
    found = re.search(
        r"\[([a-z-]+)\] (.+?) (?:Also|Left|Next step)[: ]", reason or ""
    )
    for cause in catalog.OF_OWN_CALLS:
        if found and found[1] == cause.code:
            return Blocker(cause, f"The conductor reports: {found[2]}")
    return None


def left(deletion: Work) -> str:
    """Counts of all that is left, with names for the most telling kind."""
    if not isinstance(deletion, Deletion):
        return ""
    found = {kind: deletion.of_kind(kind) for kind in _KINDS_IN_ORDER}
    by_interest = (*kinds.MACHINE_KINDS, *reversed(_KINDS_IN_ORDER))
    named = next((kind for kind in by_interest if found[kind]), None)
    has_entry = deletion.group and deletion.state in NOT_STARTED
    parts = ["the topology entry"] if has_entry else []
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
    names = [v.work.group.name for v in verdicts if v.work.group]
    lead = f"Deleting {_groups(names)}."
    if len(verdicts) > 1 and worst.work.group:
        lead += f" For {text.names([worst.work.group.name])}:"
    tail = "See `openstack coe nodegroup show` for the next step."
    room = LONGEST_REASON - len(_join(lead, tail)) - 1
    return _join(lead, text.shorten(describe(worst.blockers[0]), room), tail)


def failed_groups(
    groups: Sequence[GroupRecord], *, recently: bool
) -> str | None:
    if not groups:
        return None
    lead = "Failed" if recently else "Still failed from an earlier operation"
    return (
        f"{lead}: {_groups([group.name for group in groups])}. See "
        "`openstack coe nodegroup show` for the reason."
    )


def unchecked(error_name: str) -> str:
    return (
        f"Magnum cannot tell the progress ({error_name}) and keeps "
        "trying. Next step (operator): See the conductor's log. Contact the "
        "operator and quote this text."
    )


def _groups(names: Sequence[str]) -> str:
    return f"node group{'s' if len(names) > 1 else ''} {text.names(names)}"


def _join(*parts: str) -> str:
    return " ".join(filter(None, parts))
