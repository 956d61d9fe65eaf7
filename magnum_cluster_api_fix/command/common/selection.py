"""Finding the clusters, objects and operations that arguments name."""

import argparse
from collections.abc import Callable
import contextlib

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import database
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.command.common import base
from magnum_cluster_api_fix.command.common import options
from magnum_cluster_api_fix.command.common import other_drivers
from magnum_cluster_api_fix.command.common import render
from magnum_cluster_api_fix.command.common import summary
from magnum_cluster_api_fix.driver.runtime import Runtime
from magnum_cluster_api_fix.engine.clusters import Clusters
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.names import NAMESPACE
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.rules import text

_OBJECT_ONLY = ("namespace", "kubeconfig", "context", "infrastructure_gone")
_MAGNUM_ONLY = (
    "cluster",
    "abandon",
    "credential",
    "teardown",
    "reset_status",
    "hand_back",
    "all",
)


def validate(arguments: argparse.Namespace) -> None:
    if not (
        arguments.cluster
        or arguments.object
        or getattr(arguments, "all", False)
    ):
        raise base.UsageError("Name a CLUSTER, or give --object.")
    misplaced = _MAGNUM_ONLY if arguments.object else _OBJECT_ONLY
    for name in misplaced:
        if getattr(arguments, name, None):
            verb = "does not go" if arguments.object else "goes only"
            raise base.UsageError(
                f"{options.flag_of(name)} {verb} with --object."
            )
    if arguments.os_cloud and not (
        arguments.object or getattr(arguments, "credential", None)
    ):
        raise base.UsageError(
            "--os-cloud goes only with --object or --credential."
        )


def magnum_records(
    arguments: argparse.Namespace,
    clusters: Clusters,
    by_server: Callable[[str], list[ClusterRecord]] = lambda wanted: [],
) -> tuple[ClusterRecord, GroupRecord | None]:
    wanted = arguments.cluster
    found = find(wanted) if text.printable(wanted) == wanted else []
    found = found or [r for r in database.load_all() if r.name == wanted]
    found = found or by_server(wanted)
    if not found:
        raise base.UsageError(
            f"No cluster has the UUID, name or stack_id {wanted}."
        )
    ours = clusters.ours(found)
    if not ours:
        raise _belongs_to_another(found[0], clusters)
    # Also if the others are another driver's: one of those may be meant.
    if len(found) > 1:
        matches = ", ".join(
            f"{r.uuid} (project {r.project_id})" for r in found
        )
        raise base.UsageError(f"{wanted} is ambiguous; use a UUID: {matches}.")
    (record,) = ours
    if arguments.group is None:
        return record, None
    group = record.group(arguments.group.lower()) or next(
        (g for g in record.groups if g.name == arguments.group), None
    )
    if group is None:
        raise base.UsageError(
            f"Cluster {record.uuid} has no node group {arguments.group}; it "
            f"has: {', '.join(g.name for g in record.groups) or 'none'}."
        )
    return record, group


def _belongs_to_another(
    record: ClusterRecord, clusters: Clusters
) -> base.UsageError:
    owner = clusters.other_owner(record) or ""
    advice = "This command handles only magnum-cluster-api's clusters."
    if words := other_drivers.explain_command(record, owner):
        advice = f"To see its objects, run: {render.shell(words)}"
    return base.UsageError(
        f"Cluster {record.uuid} belongs to {owner}. {advice}"
    )


def clusters_of_server(runtime: Runtime, wanted: str) -> list[ClusterRecord]:
    """Find clusters by the ID or name of a server.

    A name is no proof, so only ``explain`` uses this.
    """
    name = wanted
    if kinds.UUID.fullmatch(server_id := wanted.lower()):
        # The UUID may as well be a cluster's that has gone.
        with contextlib.suppress(errors.ServiceError):
            server = runtime.cloud.get(Api.SERVERS, server_id)
            name = server.name if server else ""
            for raw in runtime.kube.list_all(kinds.OS_MACHINE, NAMESPACE):
                machine = capi.read_object(kinds.OS_MACHINE, raw)
                name = machine.name if machine.server_id == server_id else name
    return [r for r in database.load_all() if name.startswith(f"{r.stack}-")]


def matches(verdict: Verdict, arguments: argparse.Namespace) -> bool:
    """Say whether ``--cause``, ``--actor`` and ``--older-than`` match."""
    cause = verdict.blockers[0].cause
    return (
        cause.code in (arguments.cause or [cause.code])
        and arguments.actor in (None, cause.actor.value)
        and (
            not arguments.older_than
            or summary.age(verdict) >= arguments.older_than
        )
    )


def find(text: str) -> list[ClusterRecord]:
    """Find the clusters with this UUID, or else name or ``stack_id``."""
    found = database.load_where(
        database.CLUSTERS.uuid == text.lower()
    ) or database.load_where(
        (database.CLUSTERS.name == text) | (database.CLUSTERS.stack_id == text)
    )
    # MySQL compares without regard to case; an exact match goes first.
    return [
        each for each in found if text in (each.name, each.stack_id)
    ] or found
