"""Calls of our own that failed."""

from collections.abc import Iterator

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Service
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules import wording


def failed_calls(work: Work) -> Iterator[Blocker]:
    for failure in work.failures:
        yield blocker_for(failure, work.snapshot.cluster_absent)


def webhook_down(work: Work) -> Iterator[Blocker]:
    if kind := work.snapshot.webhook_down:
        yield blocker_for(Failure(Call(Verb.GET, kind), Problem.WEBHOOK_DOWN))


def in_words(failure: Failure) -> str:
    """For the operator."""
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
            summary = "Another operation has held the cluster's lock for long."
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
