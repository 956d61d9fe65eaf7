"""From the arguments of ``explain`` and ``repair`` to what they name."""

import argparse
from collections.abc import Callable
import contextlib
import dataclasses
import shlex
from typing import Any

from oslo_config import cfg

from magnum_cluster_api_fix import conf
from magnum_cluster_api_fix.cli import commands
from magnum_cluster_api_fix.cli.outcome import UsageError
from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import credentials
from magnum_cluster_api_fix.clients import database
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import kubeconfig
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.driver.runtime import Runtime
from magnum_cluster_api_fix.engine import apply
from magnum_cluster_api_fix.engine.clusters import Clusters
from magnum_cluster_api_fix.engine.loop import Engine
from magnum_cluster_api_fix.engine.subjects import Unrecorded
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.observe import family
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


def flag(name: str) -> str:
    return "CLUSTER" if name == "cluster" else f"--{name.replace('_', '-')}"


def validate(arguments: argparse.Namespace) -> None:
    if not (
        arguments.cluster
        or arguments.object
        or getattr(arguments, "all", False)
    ):
        raise UsageError("Name a CLUSTER, or give --object.")
    misplaced = _MAGNUM_ONLY if arguments.object else _OBJECT_ONLY
    for name in misplaced:
        if getattr(arguments, name, None):
            verb = "does not go" if arguments.object else "goes only"
            raise UsageError(f"{flag(name)} {verb} with --object.")
    if arguments.os_cloud and not (
        arguments.object or getattr(arguments, "credential", None)
    ):
        raise UsageError("--os-cloud goes only with --object or --credential.")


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
        raise UsageError(
            f"No cluster has the UUID, name or stack_id {wanted}."
        )
    ours = clusters.ours(found)
    if not ours:
        raise UsageError(
            f"Cluster {found[0].uuid} belongs to "
            f"{clusters.other_owner(found[0])}. This command handles only "
            "magnum-cluster-api's clusters."
        )
    # Also if the others are another driver's: one of those may be meant.
    if len(found) > 1:
        matches = ", ".join(
            f"{r.uuid} (project {r.project_id})" for r in found
        )
        raise UsageError(f"{wanted} is ambiguous; use a UUID: {matches}.")
    (record,) = ours
    if arguments.group is None:
        return record, None
    group = record.group(arguments.group.lower()) or next(
        (g for g in record.groups if g.name == arguments.group), None
    )
    if group is None:
        raise UsageError(
            f"Cluster {record.uuid} has no node group {arguments.group}; it "
            f"has: {', '.join(g.name for g in record.groups) or 'none'}."
        )
    return record, group


def clusters_of_server(runtime: Runtime, wanted: str) -> list[ClusterRecord]:
    """By its ID or name. A name proves nothing, so this is only to look."""
    name = wanted
    if kinds.UUID.fullmatch(server_id := wanted.lower()):
        # The UUID may as well be a cluster's that has gone.
        with contextlib.suppress(errors.ServiceError):
            server = runtime.cloud.get(Api.SERVERS, server_id)
            name = server.name if server else ""
            for raw in runtime.kube.list_all(kinds.OS_MACHINE):
                machine = capi.read_object(kinds.OS_MACHINE, raw)
                name = machine.name if machine.server_id == server_id else name
    return [r for r in database.load_all() if name.startswith(f"{r.stack}-")]


@dataclasses.dataclass(frozen=True)
class NamedObject:
    kube: Kube
    cloud: Cloud | None
    engine: Engine
    subject: Unrecorded


def named_object(arguments: argparse.Namespace) -> NamedObject:
    resource, _, name = arguments.object.partition("/")
    if not (resource and name):
        raise UsageError("--object takes KIND/NAME, such as cluster/NAME.")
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
        raise UsageError(f"This Kubernetes cluster does not serve {resource}.")
    namespace = arguments.namespace or config.namespace
    namespace = namespace if served.namespaced else ""
    raw = kube.get(served.kind, name, namespace)
    if raw is None:
        where = f" in namespace {namespace}" if namespace else ""
        raise UsageError(f"There is no {served.kind.name} {name}{where}.")
    engine = Engine(
        judge.Judge(judge.site_rules()),
        lambda: apply.Applier(kube, cloud, lambda: settings.helm_timeout),
    )
    found = family.Family(kube, cloud, capi.read_object(served.kind, raw))
    return NamedObject(kube, cloud, engine, Unrecorded(found.observe))


def _repeated(arguments: argparse.Namespace, *names: str) -> list[str]:
    given = ((name, getattr(arguments, name)) for name in names)
    return [word for n, value in given if value for word in (flag(n), value)]


def program(app: Any) -> list[str]:
    """The words that run the command again with the same configuration."""
    words = [commands.PROGRAM]
    for name in ("config_file", "config_dir"):
        for path in getattr(app.options, name):
            words += [flag(name), path]
    if app.options.audit_file:
        words += ["--audit-file", app.options.audit_file]
    return words


def object_words(arguments: argparse.Namespace) -> list[str]:
    names = ("object", "namespace", "kubeconfig", "context", "os_cloud")
    return _repeated(arguments, *names)


def record_words(
    record: ClusterRecord, group: GroupRecord | None
) -> list[str]:
    if group is None:
        return [record.uuid]
    # Any other name could read as an option, or not survive a terminal.
    is_plain = kinds.is_label_value(group.name)
    return [record.uuid, group.name if is_plain else group.uuid]


def shell(words: list[str]) -> str:
    return shlex.join(map(text.printable, words))
