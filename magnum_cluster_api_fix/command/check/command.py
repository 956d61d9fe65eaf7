"""``check``: is the plugin active, and has it what it needs?"""

import argparse
from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Sequence
import functools
from importlib import metadata
import shutil

from oslo_config import cfg

from magnum_cluster_api_fix import conf
from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.clients import database
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.command.check import controllers
from magnum_cluster_api_fix.command.check import idle_clusters
from magnum_cluster_api_fix.command.check import logs
from magnum_cluster_api_fix.command.check import pilot
from magnum_cluster_api_fix.command.common import audit_file
from magnum_cluster_api_fix.command.common import base
from magnum_cluster_api_fix.command.common import environment
from magnum_cluster_api_fix.command.common import files
from magnum_cluster_api_fix.command.common import kubeconfig
from magnum_cluster_api_fix.command.common import narrow
from magnum_cluster_api_fix.command.common.application import Application
from magnum_cluster_api_fix.driver import runtime as runtimes
from magnum_cluster_api_fix.driver.runtime import Runtime
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.names import NAMESPACE
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import Driver
from magnum_cluster_api_fix.observe.sources import Source
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text

_OK, _WARNING, _FAILED = "ok", "warning", "failed"
_CLUSTERS_TRIED = 20
# The second is the provider's, for the oldest drivers.
_UPSTREAM_SPEAKS = ("v1beta1", "v1alpha7")
_NO_PROJECT = "0" * 32
# While the plugin is off, these can only warn.
_OF_THE_CONDUCTOR = ("logging", "driver rights")
# Nova refuses these to a caller who may not see them all.
_WHOLE_OR_REFUSED = ("servers", "cells")

Rights = dict[kinds.Kind, tuple[str, ...]]
# The result, the detail and the fix.
Finding = tuple[str, str, str]

_OF_OTHER_MANAGERS = (kinds.CONTROL_PLANE, kinds.BOOTSTRAP, kinds.OS_CLUSTER)
_NEEDED: Rights = {
    kinds.CLUSTER: ("get", "patch", "delete"),
    kinds.LEASE: ("get", "create", "update", "delete"),
    **dict.fromkeys(kinds.TREE, ("list",)),
}
_HELPFUL: Rights = {
    kinds.CLUSTER_CLASS: ("get",),
    kinds.MACHINE: ("patch", "delete"),
    kinds.DEPLOYMENT: ("patch",),
    kinds.BOOTSTRAP: ("list",),
    kinds.EVENT: ("list", "create"),
    kinds.SECRET: ("get", "list", "delete"),
    kinds.CONFIG_MAP: ("get", "delete"),
    kinds.RESOURCE_SET: ("get", "delete"),
}
_FOR_THE_COMMAND: Rights = {
    **dict.fromkeys(kinds.TREE, ("get", "patch", "delete")),
    kinds.BOOTSTRAP: ("get", "patch"),
    **dict.fromkeys(
        (kinds.CLUSTER, kinds.RESOURCE_SET, kinds.CONFIG_MAP), ("list",)
    ),
    kinds.SECRET: ("create", "patch"),
}


class Check(narrow.Table):
    fields: Sequence[str] = ("check", "result", "detail", "fix")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--clusters",
            action="store_true",
            help="List idle clusters whose next operation would hang.",
        )

    def rows(
        self, arguments: argparse.Namespace
    ) -> tuple[list[base.Row], bool]:
        if arguments.clusters:
            self.fields, self.brief = idle_clusters.FIELDS, idle_clusters.BRIEF
            found = idle_clusters.rows(environment.magnum_runtime(self.app))
            return found, not found
        environment.read_configuration(self.app)
        if why := upstream.why_unusable():
            # Each other check would only fail because of that.
            fix = environment.WITHOUT_THE_DRIVER
            row = ("plugin", _FAILED, f"{text.redact(why)}.", fix)
            return [dict(zip(self.fields, row, strict=True))], False
        try:
            kubeconfig.load()
        except files.TooLarge:
            raise
        except files.BadFile:
            pass  # The check "kubernetes" reports it.
        runtime = runtimes.build(kubeconfig.load, sees_all=True)
        table = []
        for name, check, fix in _checks(self.app, runtime):
            try:
                result, detail, fix = check()
            except Exception as error:
                # A check that cannot be made has failed, whatever the reason.
                result, detail = _FAILED, environment.diagnose(error)[0]
            if name in _OF_THE_CONDUCTOR and not upstream.plugin_is_on():
                result = _WARNING if result == _FAILED else result
            table.append(
                dict(
                    zip(self.fields, (name, result, detail, fix), strict=True)
                )
            )
        return table, all(row["result"] != _FAILED for row in table)


def _checks(
    app: Application, runtime: Runtime
) -> Iterator[tuple[str, Callable[[], Finding], str]]:
    """Yield each check's name, its function, and the fix if that raises."""
    yield "plugin", _plugin, "Reinstall the package into Magnum's environment."
    yield "releases", _releases, "Reinstall Magnum and its driver."
    yield "drivers", functools.partial(_drivers, runtime), "Reinstall them."
    yield "options", _options, "Fix Magnum's configuration."
    yield "logging", _logging, "Fix Magnum's logging options."
    yield "audit file", functools.partial(_audit_file, app), ""
    fix = "Fix [database] connection, or start the server."
    yield "database", functools.partial(_database, runtime), fix
    fix = "Fix what the other checks report."
    yield "projects", functools.partial(_projects, runtime), fix
    access = (
        "Run this as the conductor's user, with its Kubernetes credentials."
    )
    yield "kubernetes", functools.partial(_kinds, runtime), access
    yield "controllers", functools.partial(_controllers, runtime), access
    yield "clusters", functools.partial(_clusters, runtime), access
    yield "webhooks", functools.partial(_webhooks, runtime), access
    rights = functools.partial(_rights, runtime)
    yield "driver rights", lambda: rights(_NEEDED, _FAILED), access
    yield "clean-up rights", lambda: rights(_HELPFUL, _WARNING), access
    yield "command rights", lambda: rights(_FOR_THE_COMMAND, _WARNING), access
    # The region in which this Magnum builds clusters.
    cloud = runtime.cloud.of_cluster

    def find(api: Api, by: str = "project_id") -> Callable[[], object]:
        return lambda: cloud().find(api, **{by: _NO_PROJECT})

    reads: dict[str, Callable[[], object]] = {
        "servers": lambda: cloud().servers(project_id=_NO_PROJECT),
        "cells": lambda: cloud().check_cells(),
        "server groups": lambda: cloud().server_groups(),
        "load balancers": find(Api.BALANCERS),
        "floating IPs": find(Api.FLOATING_IPS),
        # With a project filter, Neutron creates that project's default group.
        "security groups": find(Api.SECURITY_GROUPS, by="name"),
        "ports": find(Api.PORTS),
        "volumes": find(Api.VOLUMES),
        "credentials": lambda: [
            runtime.cloud.credentials(each.user_id)
            for each in _ours(runtime)[:1]
        ],
    }
    for name, read in reads.items():
        fix = "Fix [keystone_auth] and the client sections, or the service."
        yield name, functools.partial(_cloud_read, runtime, name, read), fix
    yield "helm", _helm, ""


def _plugin() -> Finding:
    from magnum_cluster_api_fix import plugin

    if not metadata.entry_points(group="magnum.drivers", name=plugin.NAME):
        return _FAILED, "Magnum has no such driver.", "Install with pip."
    if plugin.NAME in cfg.CONF.drivers.disabled_drivers:
        return (
            _WARNING,
            "It is turned off, so the conductors use magnum-cluster-api "
            "alone. This command still works.",
            f"To turn it on, take {plugin.NAME} out of [drivers] "
            "disabled_drivers, and restart the conductors.",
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
    problems = [each.problem for each in conf.load(cfg.CONF).errors]
    problems += pilot.unknown_options()
    if problems:
        return _FAILED, " ".join(problems), "Correct that, and restart."
    return _OK, "All are valid.", ""


def _projects(runtime: Runtime) -> Finding:
    try:
        unknown = pilot.unknown_projects(runtime)
    except errors.ServiceError as error:
        fix = "Compare the IDs with `openstack project list`."
        return _WARNING, environment.diagnose(error)[0], fix
    if unknown:
        return (
            _FAILED,
            f"No project has the ID {text.names(unknown)}.",
            f"[{conf.GROUP}] projects takes IDs, and not names: see "
            "`openstack project list`.",
        )
    if left := pilot.stranded_clusters(runtime):
        return (
            _WARNING,
            f"No conductor keeps what the reasons of {text.names(left)} "
            "promise.",
            f"Run `{base.PROGRAM} repair --all --hand-back`.",
        )
    clusters = _ours(runtime)
    managed = sum(record.is_managed for record in clusters)
    return (
        _OK,
        f"The conductors manage {managed} of "
        f"{text.count(len(clusters), 'cluster')}.",
        "",
    )


def _logging() -> Finding:
    if found := logs.logging_problem():
        return _FAILED, *found
    return _OK, "Its warnings reach Magnum's log.", ""


def _drivers(runtime: Runtime) -> Finding:
    shared = contested_templates(runtime.conductor.clusters.installed())
    if not shared:
        return (
            _OK,
            "No other driver claims magnum-cluster-api's templates.",
            "",
        )
    claims = (f"{os} by {' and '.join(names)}" for os, names in shared.items())
    return (
        _WARNING,
        f"Templates are claimed twice: {'; '.join(claims)}. A cluster counts "
        "as magnum-cluster-api's only if its stack_id has that driver's form.",
        "Name the driver in each template, or disable one of them.",
    )


def _ours(runtime: Runtime) -> list[ClusterRecord]:
    return runtime.conductor.clusters.ours(database.load_all())


def _database(runtime: Runtime) -> Finding:
    count = text.count(len(runtime.conductor.clusters.unfinished()), "cluster")
    return _OK, f"{count} with an unfinished operation.", ""


def _running(runtime: Runtime) -> list[ClusterRecord]:
    """Return the clusters that should have a Cluster object."""
    return [
        record
        for record in _ours(runtime)
        if record.stack
        and not record.status.startswith("DELETE")
        and record.status not in (records.CREATE_IN_PROGRESS, "CREATE_FAILED")
    ]


def _clusters(runtime: Runtime) -> Finding:
    expected = _running(runtime)
    try:
        listed = runtime.kube.list_all(
            kinds.CLUSTER, NAMESPACE, metadata_only=True
        )
        present = {fields.text(raw, "metadata", "name") for raw in listed}
    except errors.ServiceError as error:
        if not error.forbidden:
            raise
        # The driver itself may only get them.
        stacks = filter(None, (record.stack for record in expected))
        present = {
            s for s in stacks if runtime.kube.get(kinds.CLUSTER, s, NAMESPACE)
        }
    if missing := [
        each.uuid for each in expected if each.stack not in present
    ]:
        return (
            _WARNING,
            f"The management cluster has no Cluster for {len(missing)} of "
            f"{text.count(len(expected), 'cluster')}: {text.names(missing)}.",
            "Point Magnum at its management cluster, or restore them.",
        )
    return _OK, "Each running cluster is in the management cluster.", ""


def _webhooks(runtime: Runtime) -> Finding:
    stacks = [record.stack for record in _ours(runtime) if record.stack]
    try:
        kube = runtime.kube
        tried = (
            stack
            for stack in stacks[:_CLUSTERS_TRIED]
            if kube.try_admission(kinds.CLUSTER, stack, NAMESPACE)
        )
        if (stack := next(tried, None)) is None:
            return _OK, "There is no Cluster to try them on.", ""
        for kind in _OF_OTHER_MANAGERS:
            _try_manager(kube, kind, stack)
    except errors.ServiceError as error:
        if error.failure.problem is Problem.WEBHOOK_DOWN:
            cause = catalog.CONTROLLER_DOWN
            detail = f"[{cause.code}] {environment.diagnose(error)[0]}"
            return _FAILED, detail, cause.next_step
        if error.failure.problem is Problem.DOWN:
            raise
        return _WARNING, environment.diagnose(error)[0], "Fix that."
    return _OK, "Each manager admits a dry run on one of its objects.", ""


def _try_manager(kube: Kube, kind: kinds.Kind, stack: str) -> None:
    """Raise if the webhooks of this kind's manager do not answer."""
    try:
        for raw in Source(kube).of_cluster(kind, stack)[:1]:
            if kube.is_fallback(kind, raw):
                call = Call(Verb.LIST, kind)
                raise errors.ServiceError(call, Problem.WEBHOOK_DOWN, "")
            name = fields.text(raw, "metadata", "name")
            kube.try_admission(kind, name, NAMESPACE)
    except errors.ServiceError as error:
        # The checks of the rights report that.
        if not error.forbidden:
            raise


def _audit_file(app: Application) -> Finding:
    try:
        return _OK, f"Steps are recorded in {environment.audit_path(app)}.", ""
    except audit_file.Unwritable as error:
        return _WARNING, error.problem, audit_file.HOW_TO_CHOOSE


def _kinds(runtime: Runtime) -> Finding:
    kubeconfig.load()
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
    if newer := [n for n, v in versions.items() if v not in _UPSTREAM_SPEAKS]:
        return (
            _FAILED,
            f"It no longer serves {', '.join(newer)} as v1beta1, so "
            "magnum-cluster-api cannot create, resize or upgrade a cluster.",
            "Install releases of Cluster API and its providers that serve "
            "v1beta1.",
        )
    return _OK, f"Cluster API is served as {versions[kinds.CLUSTER.name]}.", ""


def _controllers(runtime: Runtime) -> Finding:
    found = controllers.releases(runtime.kube)
    said = [f"{name} {text.printable(found[name])}" for name in found]
    if not said:
        return _OK, "Their releases are not visible to Magnum.", ""
    return _OK, f"It runs {' and '.join(said)}.", ""


def _rights(runtime: Runtime, wanted: Rights, lacking: str) -> Finding:
    missing = [
        f"{verb} {kind.resource}"
        for kind, verbs in wanted.items()
        if kind.version or runtime.kube.discovery.version_of(kind)
        for verb in verbs
        if not runtime.kube.allows(Verb(verb), kind, NAMESPACE)
    ]
    if missing:
        return (
            lacking,
            f"Missing: {', '.join(missing)}.",
            f"Grant them in namespace {NAMESPACE}; see deploy/rbac.",
        )
    return _OK, "All are granted.", ""


def _cloud_read(
    runtime: Runtime, name: str, read: Callable[[], object]
) -> Finding:
    try:
        read()
    except errors.ServiceError as error:
        if not error.forbidden:
            raise
        fatal = name == "servers" and runtimes.settings().verify_servers
        fix = "Let Magnum's service user do that in every project"
        return (
            _FAILED if fatal else _WARNING,
            environment.diagnose(error)[0],
            f"{fix}, or set verify_servers = false." if fatal else f"{fix}.",
        )
    if name not in _WHOLE_OR_REFUSED and not runtime.cloud.sees(None):
        return (
            _WARNING,
            "Without the admin role, the list may leave out other projects' "
            f"{name} and give no error.",
            "Give Magnum's service user the admin role.",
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


def contested_templates(installed: Sequence[Driver]) -> dict[str, list[str]]:
    """Return the operating systems that upstream and another driver claim.

    Each comes with the names of its drivers.
    """
    claims: dict[tuple[str, str, str], list[Driver]] = {}
    for driver in installed:
        for cluster_type in driver.cluster_types or ():
            claims.setdefault(cluster_type, []).append(driver)
    return {
        cluster_type[1]: [driver.name for driver in drivers]
        for cluster_type, drivers in sorted(claims.items())
        if len({driver.is_upstream for driver in drivers}) > 1
    }
