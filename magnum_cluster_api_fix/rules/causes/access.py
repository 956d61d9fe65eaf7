"""Calls of our own that failed."""

from collections.abc import Iterator

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import snapshot as snapshots
from magnum_cluster_api_fix.model.snapshot import Failure
from magnum_cluster_api_fix.model.snapshot import Problem
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Deletion
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text


def failed_calls(deletion: Deletion) -> Iterator[Blocker]:
    for failure in deletion.failures:
        yield blocker_for(failure, deletion.snapshot.cluster_absent)


def blocker_for(failure: Failure, cluster_absent: bool = False) -> Blocker:
    call, detail = failure.call, failure.detail
    if failure.problem is Problem.FORBIDDEN:
        summary = f"{call.service} forbids Magnum to {call}"
        if cluster_absent and call.resource in (
            "servers",
            kinds.OS_SERVER.resource,
        ):
            return Blocker(
                catalog.UNVERIFIED,
                f"{summary}, and without the Cluster object nothing else "
                "shows that the servers are gone.",
            )
        return Blocker(catalog.FORBIDDEN, f"{summary}.")
    if failure.problem is Problem.BUSY:
        return Blocker(
            catalog.LOCK_BUSY,
            "Another operation has held the cluster's lock for minutes.",
        )
    if failure.problem is Problem.NOT_INSTALLED:
        return Blocker(
            catalog.WRONG_CLUSTER,
            f"The management cluster does not serve {call.resource}.",
        )
    if failure.problem is Problem.REFUSED:
        of_balancer = call.service == snapshots.OCTAVIA
        return Blocker(
            catalog.BALANCER_STUCK if of_balancer else catalog.REQUEST_REFUSED,
            f"{call.service} refuses to {call}: {text.quote(detail)}.",
        )
    return Blocker(
        catalog.SERVICE_DOWN,
        f"{call.service} is unavailable: Magnum cannot {call} "
        f"({text.shorten(text.scrub(detail), 200)}).",
    )
