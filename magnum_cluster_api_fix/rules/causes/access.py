"""Causes that stop all work: a failed call, a pause, a broken topology."""

from collections.abc import Iterator
import re

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Service
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.objects import Report
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.work import QUIET_AFTER
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules import wording
from magnum_cluster_api_fix.rules.causes import control_plane

# Each create and upgrade, of any tenant, rewrites the shared ClusterClass.
_CLASS_REWRITTEN = re.compile(
    r"ClusterClassNotReconciled|ClusterClass\.status\.observedGeneration must"
)
# A healthy controller reports these for a moment: a new ClusterClass has yet
# to reach its cache, or another writer came first.
_USUALLY_BRIEF = re.compile(
    r"ClusterClass is not successfully reconciled"
    r"|failed to retrieve ClusterClass|the object has been modified"
)


def failed_calls(work: Work) -> Iterator[Blocker]:
    for failure in work.failures:
        yield blocker_for(failure, work.snapshot.cluster_absent)


def webhook_down(work: Work) -> Iterator[Blocker]:
    if kind := work.snapshot.webhook_down:
        yield blocker_for(Failure(Call(Verb.GET, kind), Problem.WEBHOOK_DOWN))


def in_words(failure: Failure) -> str:
    """Describe a failed call for the operator."""
    return wording.for_operator(blocker_for(failure))


def blocker_for(failure: Failure, cluster_absent: bool = False) -> Blocker:
    call, service = failure.call, failure.call.service
    name = service.value
    match failure.problem:
        case Problem.FORBIDDEN if cluster_absent and call.target in (
            Api.SERVERS,
            kinds.OS_SERVER,
        ):
            cause = catalog.UNVERIFIED
            summary = (
                f"{name} forbids Magnum to {call}, and without the Cluster "
                "object nothing else shows that the servers are gone."
            )
        case Problem.FORBIDDEN:
            cause = catalog.FORBIDDEN
            summary = f"{name} forbids Magnum to {call}."
        case Problem.IN_USE:
            cause = catalog.REQUEST_REFUSED
            summary = "It has been changed, or has other users."
        case Problem.BUSY:
            cause = catalog.LOCK_BUSY
            summary = "Another operation still holds the cluster's lock."
        case Problem.NOT_INSTALLED:
            cause = catalog.WRONG_CLUSTER
            summary = f"Magnum cannot {call}: {failure.summary}."
        case Problem.WEBHOOK_DOWN:
            cause = catalog.CONTROLLER_DOWN
            summary = (
                "A webhook of Cluster API does not answer, so its controller "
                "is down."
            )
        case Problem.REFUSED:
            of_octavia = service is Service.OCTAVIA
            cause = (
                catalog.BALANCER_STUCK
                if of_octavia
                else catalog.REQUEST_REFUSED
            )
            summary = f"{name} refused to {call} ({failure.summary})."
            if failure.message and service is not Service.KUBERNETES:
                quoted = text.quote(failure.message)
                return Blocker(cause, f"{name} refused to {call}: {quoted}.")
        case _:
            cause = catalog.SERVICE_DOWN
            summary = (
                f"{name} is unavailable: Magnum cannot {call} "
                f"({failure.summary})."
            )
    return Blocker(cause, summary, detail=failure.message)


def paused(work: Work) -> Iterator[Blocker]:
    found = work.paused_objects or [
        obj for obj in work.objects if obj.facts.paused and obj.terminating
    ]
    if found:
        summary = f"Cluster API is paused for {text.names(found)}."
        yield Blocker(
            catalog.PAUSED, summary + _cycle(work.snapshot), tuple(found)
        )


def _cycle(snapshot: Snapshot) -> str:
    """Say so if a move waits for infrastructure that its pause has stopped."""
    if snapshot.cluster is None or not snapshot.cluster.spec_paused:
        return ""
    for owner in snapshot.seen(kinds.OS_CLUSTER):
        frozen = [
            server
            for server in snapshot.seen(kinds.OS_SERVER)
            if server.ready is False
            and any(ref.points_to(owner) for ref in server.owners)
        ]
        if frozen and owner.ready is False:
            return (
                f" A move would wait for {text.names([owner])}, which waits "
                f"for {text.names(frozen)}, which the pause has frozen."
            )
    return ""


def moving(work: Work) -> Iterator[Blocker]:
    sentence = "A move to another management cluster has marked {}."
    return wording.naming(catalog.MOVING, sentence, work.moving_objects)


def topology_not_reconciled(work: Work) -> Iterator[Blocker]:
    snapshot = work.snapshot
    if snapshot.cluster is None or not work.needs_class:
        return
    error = snapshot.cluster.facts.topology_error
    if snapshot.class_missing:
        yield Blocker(
            catalog.CLASS_MISSING,
            f"ClusterClass {text.names([snapshot.topology.class_name])} is "
            "missing, so Cluster API does nothing to the cluster.",
            (snapshot.cluster,),
        )
    elif work.awaits_topology and error and _is_lasting(work, error):
        yield Blocker(
            catalog.TOPOLOGY_FAILED,
            "Cluster API fails to apply the cluster's topology.",
            (snapshot.cluster,),
            detail=str(error),
        )


def _is_lasting(work: Work, error: Report) -> bool:
    said = f"{error.reason} {error.message}"
    is_rewrite = bool(_CLASS_REWRITTEN.search(said))
    if not (is_rewrite or _USUALLY_BRIEF.search(said)):
        return True
    if _waits_for_machines(work) or (
        isinstance(work, Change) and control_plane.api_is_down(work.snapshot)
    ):
        return False
    if error.at is None:
        return work.quiet
    if work.snapshot.now - error.at >= QUIET_AFTER:
        return True
    # A young error may be one that comes again and again.
    return work.stalled and not is_rewrite


def _waits_for_machines(work: Work) -> bool:
    """Say whether a change has got past the topology controller for now."""
    return isinstance(work, Change) and bool(
        work.pending or work.leaving or work.awaited
    )
