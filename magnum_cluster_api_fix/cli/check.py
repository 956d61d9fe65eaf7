"""``check``: is the plugin active, and has it what it needs?"""

from collections.abc import Callable
from collections.abc import Iterator
import functools
from importlib import metadata
import shutil
from typing import Any

from oslo_config import cfg

from magnum_cluster_api_fix import conf
from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.cli import environment
from magnum_cluster_api_fix.cli import log_settings
from magnum_cluster_api_fix.clients import credentials
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.driver import rows
from magnum_cluster_api_fix.driver.runtime import Runtime
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.rules import text

FIELDS = ("check", "result", "detail", "fix")

_OK, _WARNING, _FAILED = "ok", "warning", "failed"
_NO_PROJECT = "0" * 32

Rights = dict[kinds.Kind, tuple[str, ...]]
Finding = tuple[str, str, str]

_NEEDED: Rights = {
    kinds.CLUSTER: ("get", "patch", "delete"),
    kinds.LEASE: ("get", "create", "update", "delete"),
    **dict.fromkeys(kinds.TREE, ("list",)),
}
_HELPFUL: Rights = {
    kinds.CLUSTER_CLASS: ("get",),
    kinds.MACHINE: ("patch",),
    kinds.SECRET: ("get", "list", "delete"),
    kinds.CONFIG_MAP: ("delete",),
    kinds.RESOURCE_SET: ("delete",),
}
_FOR_THE_COMMAND: Rights = {
    **dict.fromkeys(kinds.TREE, ("get", "patch", "delete")),
    **dict.fromkeys(
        (
            kinds.CLUSTER,
            kinds.CLUSTER_CLASS,
            kinds.RESOURCE_SET,
            kinds.CONFIG_MAP,
        ),
        ("list",),
    ),
    kinds.SECRET: ("create", "patch"),
}


def run(app: Any) -> tuple[list[dict[str, Any]], bool]:
    environment.read_configuration(app)
    runtime = Runtime(functools.partial(credentials.kubeconfig, None, None))
    table = []
    for name, check, fix in _checks(runtime):
        try:
            result, detail, fix = check()
        except Exception as error:
            result, detail = _FAILED, environment.diagnose(error)[0]
        table.append(
            dict(zip(FIELDS, (name, result, detail, fix), strict=True))
        )
    return table, all(row["result"] != _FAILED for row in table)


def _checks(
    runtime: Runtime,
) -> Iterator[tuple[str, Callable[[], Finding], str]]:
    """Each with what to do if it cannot even be made."""
    yield "plugin", _plugin, "Reinstall the package into Magnum's environment."
    yield "releases", _releases, "Reinstall Magnum and its driver."
    yield "options", _options, "Mend Magnum's configuration."
    yield "logging", _logging, "Mend Magnum's logging options."
    yield (
        "database",
        _database,
        "Mend [database] connection, or start the server.",
    )
    access = (
        "Run this as the conductor's user, with its Kubernetes credentials."
    )
    yield "kubernetes", functools.partial(_kinds, runtime), access
    for name, rights, lacking in (
        ("driver rights", _NEEDED, _FAILED),
        ("clean-up rights", _HELPFUL, _WARNING),
        ("command rights", _FOR_THE_COMMAND, _WARNING),
    ):
        yield (
            name,
            functools.partial(_rights, runtime, rights, lacking),
            access,
        )
    cloud = runtime.cloud
    reads: dict[str, Callable[[], object]] = {
        "servers": lambda: cloud.servers(project_id=_NO_PROJECT),
        "server groups": cloud.server_groups,
        "load balancers": lambda: cloud.balancers(project_id=_NO_PROJECT),
        "floating IPs": lambda: cloud.floating_ips(project_id=_NO_PROJECT),
        "credentials": lambda: [
            cloud.credentials(row.user_id) for row in rows.load_all()[:1]
        ],
    }
    for name, read in reads.items():
        fatal = name == "servers" and runtime.settings.verify_servers
        yield (
            name,
            functools.partial(_cloud_read, read, fatal=fatal),
            "Mend [keystone_auth] and the client sections, or the service.",
        )
    yield "helm", _helm, ""


def _plugin() -> Finding:
    from magnum_cluster_api_fix import plugin

    if not metadata.entry_points(group="magnum.drivers", name=plugin.NAME):
        return _FAILED, "Magnum has no such driver.", "Install with pip."
    if plugin.NAME in cfg.CONF.drivers.disabled_drivers:
        return (
            _FAILED,
            "It is turned off.",
            f"Take {plugin.NAME} out of [drivers] disabled_drivers; restart.",
        )
    if problem := plugin.activate():
        return _FAILED, problem, "Install a supported magnum-cluster-api."
    return _OK, "A conductor started with this configuration loads it.", ""


def _releases() -> Finding:
    found = upstream.releases()
    detail = f"Magnum {found.magnum}, magnum-cluster-api {found.driver}"
    if found.tested:
        return _OK, f"{detail}.", ""
    tested = ", ".join("/".join(pair) for pair in upstream.TESTED_RELEASES)
    return _WARNING, f"{detail}: not a tested pair.", f"Tested: {tested}."


def _options() -> Finding:
    if problems := conf.load(cfg.CONF).errors:
        return _FAILED, " ".join(problems), "Correct the value, and restart."
    return _OK, "All are valid.", ""


def _logging() -> Finding:
    if found := log_settings.problem():
        return _FAILED, *found
    return _OK, "Its warnings reach Magnum's log.", ""


def _database() -> Finding:
    count = text.count(len(rows.load_unfinished()), "cluster")
    return _OK, f"{count} with an unfinished deletion.", ""


def _kinds(runtime: Runtime) -> Finding:
    credentials.kubeconfig(None, None)
    versions = {
        kind.name: runtime.kube.discovery.version_of(kind)
        for kind in (kinds.CLUSTER, *kinds.TREE)
        if not kind.optional
    }
    if missing := [name for name, version in versions.items() if not version]:
        return (
            _FAILED,
            f"It does not serve {', '.join(missing)}.",
            "Point Magnum at its management cluster.",
        )
    return _OK, f"Cluster API is served as {versions[kinds.CLUSTER.name]}.", ""


def _rights(runtime: Runtime, wanted: Rights, lacking: str) -> Finding:
    missing = [
        f"{verb} {kind.resource}"
        for kind, verbs in wanted.items()
        if kind.version or runtime.kube.discovery.version_of(kind)
        for verb in verbs
        if not runtime.kube.allows(verb, kind)
    ]
    if missing:
        return (
            lacking,
            f"Missing: {', '.join(missing)}.",
            f"Grant them in namespace {kinds.NAMESPACE}; see deploy/rbac.",
        )
    return _OK, "All are granted.", ""


def _cloud_read(read: Callable[[], object], *, fatal: bool) -> Finding:
    try:
        read()
    except errors.ServiceError as error:
        if not error.forbidden:
            raise
        fix = "Let Magnum's service user do that in every project"
        return (
            _FAILED if fatal else _WARNING,
            environment.diagnose(error)[0],
            f"{fix}, or set verify_servers = false." if fatal else f"{fix}.",
        )
    return _OK, "They can be read.", ""


def _helm() -> Finding:
    if shutil.which("helm"):
        return _OK, "It is on the PATH.", ""
    return (
        _WARNING,
        "It is not on the PATH, so autoscalers would stay behind.",
        "Install Helm for the conductor.",
    )
