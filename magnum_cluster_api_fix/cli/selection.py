"""From the arguments of ``explain`` and ``repair`` to what they name."""

import argparse
import shlex
from typing import Any

from oslo_config import cfg

from magnum_cluster_api_fix import conf
from magnum_cluster_api_fix.cli import commands
from magnum_cluster_api_fix.cli.outcome import UsageError
from magnum_cluster_api_fix.clients import credentials
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.driver import rows
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.rows import ClusterRow
from magnum_cluster_api_fix.model.rows import GroupRow
from magnum_cluster_api_fix.observe import family
from magnum_cluster_api_fix.repair.subjects import ObjectSubject
from magnum_cluster_api_fix.rules import text

_OBJECT_ONLY = ("namespace", "kubeconfig", "context", "infrastructure_gone")
_MAGNUM_ONLY = ("cluster", "abandon", "credential")


def flag(name: str) -> str:
    return "CLUSTER" if name == "cluster" else f"--{name.replace('_', '-')}"


def validate(arguments: argparse.Namespace) -> None:
    if not (arguments.cluster or arguments.object):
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


def magnum_rows(
    arguments: argparse.Namespace,
) -> tuple[ClusterRow, GroupRow | None]:
    wanted = arguments.cluster
    found = rows.find(wanted) if text.printable(wanted) == wanted else []
    found = found or [row for row in rows.load_all() if row.name == wanted]
    if not found:
        raise UsageError(
            f"No cluster has the UUID, name or stack_id {wanted}."
        )
    if len(found) > 1:
        matches = ", ".join(
            f"{r.uuid} (project {r.project_id})" for r in found
        )
        raise UsageError(f"{wanted} is ambiguous; use a UUID: {matches}.")
    (row,) = found
    if arguments.group is None:
        return row, None
    group = row.group(arguments.group.lower()) or next(
        (g for g in row.groups if g.name == arguments.group), None
    )
    if group is None:
        raise UsageError(
            f"Cluster {row.uuid} has no node group {arguments.group}; it has: "
            f"{', '.join(g.name for g in row.groups) or 'none'}."
        )
    return row, group


def object_subject(arguments: argparse.Namespace) -> ObjectSubject:
    resource, _, name = arguments.object.partition("/")
    if not (resource and name):
        raise UsageError("--object takes PLURAL.GROUP/NAME.")
    defaults = cfg.ConfigOpts()
    conf.register_opts(defaults)
    settings = conf.load(defaults)
    config = credentials.kubeconfig(arguments.kubeconfig, arguments.context)
    kube = Kube(lambda: config, lambda: settings.kubernetes_timeout)
    cloud = None
    if arguments.os_cloud:
        cloud = credentials.named_cloud(
            arguments.os_cloud, lambda: settings.openstack_timeout
        )
    served = family.find_kind(kube, resource)
    if served is None:
        raise UsageError(f"This Kubernetes cluster does not serve {resource}.")
    namespace = arguments.namespace or config.namespace
    namespace = namespace if served.namespaced else ""
    if kube.get(served.kind, name, namespace) is None:
        where = f" in namespace {namespace}" if namespace else ""
        raise UsageError(f"There is no {served.kind.name} {name}{where}.")
    return ObjectSubject(kube, cloud, served.kind, name, namespace)


def _repeated(arguments: argparse.Namespace, *names: str) -> list[str]:
    given = ((name, getattr(arguments, name)) for name in names)
    return [word for n, value in given if value for word in (flag(n), value)]


def repair_command(
    app: Any,
    arguments: argparse.Namespace,
    row: ClusterRow,
    group: GroupRow | None,
) -> list[str]:
    """The words that would repair what these arguments explain."""
    if arguments.object:
        return [
            commands.PROGRAM,
            "repair",
            *_repeated(
                arguments,
                "object",
                "namespace",
                "kubeconfig",
                "context",
                "os_cloud",
            ),
        ]
    words = [commands.PROGRAM]
    for name in ("config_file", "config_dir"):
        for path in getattr(app.options, name):
            words += [flag(name), path]
    return [*words, "repair", *row_words(row, group)]


def row_words(row: ClusterRow, group: GroupRow | None) -> list[str]:
    if group is None:
        return [row.uuid]
    # Any other name could read as an option, or not survive a terminal.
    return [
        row.uuid,
        group.name if kinds.is_label_value(group.name) else group.uuid,
    ]


def shell(words: list[str]) -> str:
    return shlex.join(map(text.printable, words))
