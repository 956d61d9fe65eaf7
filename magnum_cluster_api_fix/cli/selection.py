"""Finding the clusters, objects and operations that arguments name."""

import argparse
from collections.abc import Callable
import contextlib
import dataclasses
import functools

from oslo_config import cfg

from magnum_cluster_api_fix import conf
from magnum_cluster_api_fix.cli import base
from magnum_cluster_api_fix.cli import environment
from magnum_cluster_api_fix.cli import options
from magnum_cluster_api_fix.cli import summary
from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import credentials
from magnum_cluster_api_fix.clients import database
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import kubeconfig
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.decide import any_object
from magnum_cluster_api_fix.decide import cluster
from magnum_cluster_api_fix.driver.runtime import Runtime
from magnum_cluster_api_fix.engine import apply
from magnum_cluster_api_fix.engine.clusters import Clusters
from magnum_cluster_api_fix.engine.conductor import Conductor
from magnum_cluster_api_fix.engine.loop import Engine
from magnum_cluster_api_fix.engine.loop import Subject
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.names import NAMESPACE
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.observe import any_object as family
from magnum_cluster_api_fix.observe import observer as observers
from magnum_cluster_api_fix.observe.observer import Depth
from magnum_cluster_api_fix.rules import judge
from magnum_cluster_api_fix.rules import text

_OBJECT_ONLY = ("namespace", "kubeconfig", "context", "infrastructure_gone")
_MAGNUM_ONLY = (
    "cluster",
    "abandon",
    "credential",
    "teardown",
    "reset_status",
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
    found = database.find(wanted) if text.printable(wanted) == wanted else []
    found = found or [r for r in database.load_all() if r.name == wanted]
    found = found or by_server(wanted)
    if not found:
        raise base.UsageError(
            f"No cluster has the UUID, name or stack_id {wanted}."
        )
    ours = clusters.ours(found)
    if not ours:
        raise base.UsageError(
            f"Cluster {found[0].uuid} belongs to "
            f"{clusters.other_owner(found[0])}. This command handles only "
            "magnum-cluster-api's clusters."
        )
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


@dataclasses.dataclass(frozen=True)
class NamedObject:
    kube: Kube
    cloud: Cloud | None
    engine: Engine
    subject: Subject


def named_object(arguments: argparse.Namespace) -> NamedObject:
    resource, _, name = arguments.object.partition("/")
    if not (resource and name):
        raise base.UsageError(
            "--object takes KIND/NAME, such as cluster/NAME."
        )
    defaults = cfg.ConfigOpts()
    conf.register_opts(defaults)
    settings = conf.load(defaults)
    config = kubeconfig.load(arguments.kubeconfig, arguments.context)
    kube = Kube(lambda: config, lambda: settings.kubernetes_timeout)
    cloud = None
    if entry := arguments.os_cloud or credentials.from_environment():
        cloud = credentials.named_cloud(
            entry, lambda: settings.openstack_timeout
        )
    served = family.find_kind(kube, resource)
    if served is None:
        raise base.UsageError(
            f"This Kubernetes cluster does not serve {resource}."
        )
    namespace = arguments.namespace or config.namespace
    namespace = namespace if served.namespaced else ""
    raw = kube.get(served.kind, name, namespace)
    if raw is None:
        where = f" in namespace {namespace}" if namespace else ""
        raise base.UsageError(f"There is no {served.kind.name} {name}{where}.")
    engine = environment.engine(
        apply.Clients(kube, cloud, lambda: settings.helm_timeout)
    )
    found = family.Family(kube, cloud, capi.read_object(served.kind, raw))
    decide = functools.partial(
        any_object.decide, judge.Judge(judge.site_rules())
    )
    return NamedObject(kube, cloud, engine, Subject(found.observe, decide))


@dataclasses.dataclass(frozen=True)
class Survey:
    # Oldest first.
    verdicts: list[Verdict]
    # Why stuck Machines in complete clusters could not be looked for.
    failures: list[Failure]


def survey(
    conductor: Conductor, depth: Depth, project: str | None = None
) -> Survey:
    """Judge every operation in the cloud, from shared reads."""
    records = conductor.clusters.unfinished(or_failed=True)
    failures = []
    try:
        stuck = _with_stuck_machines(conductor)
    except errors.ServiceError as error:
        stuck, failures = {}, [error.failure]
    if stuck:
        others = [r for r in database.load_all() if r.stack in stuck]
        everyone = (*conductor.clusters.ours(others), *records)
        records = list({record.uuid: record for record in everyone}.values())
    records = [r for r in records if project in (None, r.project_id)]
    observer = dataclasses.replace(conductor.observer, depth=depth)
    observer, policy = observer.for_many(records), conductor.policy()
    verdicts: list[Verdict] = []
    for record in records:
        targets = _targets(record, stuck.get(record.stack or "", set()))
        if targets:
            snapshot = observer.observe(record, policy, targets, fresh=False)
            found = cluster.verdicts(conductor.judge, snapshot, History())
            requested = filter(summary.is_requested, found)
            verdicts += (
                verdict
                for verdict in map(summary.with_recorded_cause, requested)
                if verdict.work.group in record.operations
                or not summary.is_well(verdict)
            )
    return Survey(sorted(verdicts, key=summary.since), failures)


def _with_stuck_machines(conductor: Conductor) -> dict[str, set[str]]:
    """Find the node groups whose Machines may be stuck, by ``stack_id``."""
    kube = conductor.observer.source.kube
    limit = observers.now() - conductor.policy().stall_after
    listed = kube.list_all(
        kinds.MACHINE, NAMESPACE, metadata_only=True, cached=True
    )
    machines = (capi.read_object(kinds.MACHINE, raw) for raw in listed)
    stuck = [m for m in machines if m.deleted_at and m.deleted_at < limit]
    # Upstream can call a group complete before its servers exist.
    stuck += (
        capi.read_object(kinds.DEPLOYMENT, raw)
        for raw in kube.list_all(kinds.DEPLOYMENT, NAMESPACE, cached=True)
        if capi.lacks_ready_replicas(raw)
    )
    found: dict[str, set[str]] = {}
    for obj in stuck:
        stack = obj.labels.get(kinds.CLUSTER_LABEL, "")
        group = obj.labels.get(kinds.GROUP_LABEL, kinds.CONTROL_PLANE_ENTRY)
        found.setdefault(stack, set()).add(group)
    return found


def _targets(
    record: ClusterRecord, stuck: set[str]
) -> list[GroupRecord | None]:
    targets = [*record.operations, *record.refusals]
    if None in targets:
        return targets
    return targets + [
        group
        for group in record.groups
        if group not in targets
        and (kinds.CONTROL_PLANE_ENTRY if group.is_master else group.name)
        in stuck
    ]


def matches(verdict: Verdict, arguments: argparse.Namespace) -> bool:
    """Apply ``--cause``, ``--actor`` and ``--older-than``."""
    cause = verdict.blockers[0].cause
    return (
        cause.code in (arguments.cause or [cause.code])
        and arguments.actor in (None, cause.actor.value)
        and (
            not arguments.older_than
            or summary.age(verdict) >= arguments.older_than
        )
    )
