"""Magnum's configuration and credentials, found the conductor's way."""

import argparse
import contextlib
import functools
import os
import pathlib
from typing import Any

from oslo_config import cfg
from oslo_config import iniparser
from oslo_db import exception as db_exception
from oslo_log import log as logging
import sqlalchemy

from magnum_cluster_api_fix import conf
from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.command.common import applier
from magnum_cluster_api_fix.command.common import audit_file
from magnum_cluster_api_fix.command.common import base
from magnum_cluster_api_fix.command.common import files
from magnum_cluster_api_fix.command.common import kubeconfig
from magnum_cluster_api_fix.command.common.application import Application
from magnum_cluster_api_fix.command.common.audit import Auditor
from magnum_cluster_api_fix.driver import runtime as runtimes
from magnum_cluster_api_fix.engine import apply
from magnum_cluster_api_fix.engine import lock
from magnum_cluster_api_fix.engine.loop import Engine
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import access

WITHOUT_THE_DRIVER = (
    "Run this in the environment of a conductor that has it. For another "
    "driver's cluster, use `explain CLUSTER` or --object."
)

_CLIENTS = ("nova", "neutron", "octavia", "cinder", "capi")
_oslo_parse: Any = cfg.ConfigParser.parse


def _parse_or_explain(parser: Any) -> None:
    """Let oslo.config parse a file that is within the size limit.

    Its own errors quote the line, which may hold a password.
    """
    path = parser.filename
    files.check_size(path)
    try:
        _oslo_parse(parser)
    except IsADirectoryError:
        raise files.BadFile(f"{path} is a folder, not a file.") from None
    except (UnicodeDecodeError, iniparser.ParseError) as error:
        raise files.BadFile(
            files.encoding_problem(path, error)
            or f"Line {parser.lineno} of {path} is not valid: "
            f"{getattr(error, 'msg', '')}."
        ) from None


def read_configuration(app: Application) -> None:
    import magnum.conf  # noqa: F401 - registers Magnum's options

    arguments = [f"--config-file={path}" for path in app.options.config_file]
    arguments += [f"--config-dir={path}" for path in app.options.config_dir]
    logging.register_options(cfg.CONF)
    conf.register_opts(cfg.CONF)
    with contextlib.ExitStack() as stack:
        parser: Any = cfg.ConfigParser
        stack.callback(setattr, parser, "parse", parser.parse)
        parser.parse = _parse_or_explain
        cfg.CONF(arguments, project="magnum", prog="magnum-conductor")
    if not (cfg.CONF.config_file or cfg.CONF.config_dirs):
        raise base.UsageError(
            "Magnum's configuration was not found; give --config-file."
        )
    where = cfg.CONF.get_location("connection", "database")
    # Magnum's default is an SQLite file, which connecting would create.
    is_set = where is not None and where.location.is_user_controlled
    if not (is_set and cfg.CONF.database.connection):
        raise base.UsageError(
            "Magnum's configuration does not set [database] connection."
        )
    files.check_size(
        cfg.CONF.log_config_append,
        *(
            upstream.client_option(client, f"{name}_file")
            for client in _CLIENTS
            for name in ("ca", "cert", "key")
        ),
        *(
            getattr(cfg.CONF.keystone_auth, f"{name}file", None)
            for name in ("ca", "cert", "key")
        ),
    )
    # A service would wait minutes for its database.
    cfg.CONF.set_override("max_retries", 0, group="database")


def magnum_runtime(
    app: Application, *, for_any_driver: bool = False
) -> runtimes.Runtime:
    """Return the runtime. Unless ``for_any_driver``, upstream has to load."""
    read_configuration(app)
    for error in conf.load(cfg.CONF).errors:
        raise base.UsageError(error.problem)
    why = upstream.why_unusable()
    if why and not for_any_driver:
        # An empty list would say that all is well.
        raise base.UsageError(f"{text.redact(why)}. {WITHOUT_THE_DRIVER}")
    if not why:
        # A bad file is bad configuration, and not an outage.
        kubeconfig.load()
    return runtimes.build(kubeconfig.load, sees_all=True)


def engine(clients: apply.Clients) -> Engine:
    """Return an engine that can make the command's writes too."""
    return Engine(functools.partial(applier.CommandApplier, clients))


def audit_path(app: Application, *, has_magnum: bool = True) -> pathlib.Path:
    """Choose the audit file without creating it, or raise ``Unwritable``."""
    chosen = app.options.audit_file
    if has_magnum and not chosen:
        chosen = conf.load(cfg.CONF).audit_file
    paths = [chosen] if chosen else _default_audit_files(has_magnum)
    for path in map(pathlib.Path, map(os.path.expanduser, paths)):
        if audit_file.looks_writable(path):
            return path
    raise audit_file.Unwritable(
        f"{' or '.join(paths)} is not a regular file that can be written"
        if paths
        else "no default folder is known to last here"
    )


def _default_audit_files(has_magnum: bool) -> list[str]:
    # A pod's own files, its home folder too, are deleted with the pod.
    in_pod = "KUBERNETES_SERVICE_HOST" in os.environ
    found = []
    if has_magnum and cfg.CONF.log_dir and not in_pod:
        found.append(f"{cfg.CONF.log_dir}/cluster-api-fix-audit.jsonl")
    state = os.environ.get("XDG_STATE_HOME", "")
    if not (os.path.isabs(state) or in_pod):
        state = os.path.expanduser("~/.local/state")
    if os.path.isabs(state):
        found.append(f"{state}/magnum-cluster-api-fix/audit.jsonl")
    return found


def open_audit_file(
    app: Application, *, has_magnum: bool = True
) -> pathlib.Path:
    """Create the audit file, so that a command without one does not start."""
    path = audit_path(app, has_magnum=has_magnum)
    try:
        audit_file.create(path)
    except OSError as error:
        raise audit_file.Unwritable(
            f"{path} cannot be written: {error.strerror}"
        ) from error
    return path


def auditor(
    app: Application, kube: Kube, arguments: argparse.Namespace
) -> Auditor:
    has_magnum = not getattr(arguments, "object", None)
    path = None
    if arguments.apply:
        path = open_audit_file(app, has_magnum=has_magnum)
    return Auditor(
        kube,
        path,
        app.words,
        arguments.reason,
        app.complain,
        with_magnum=has_magnum,
    )


def report_failures(app: Application, failures: list[Failure]) -> None:
    """Print one line for each service or right that is missing."""
    for line in dict.fromkeys(map(access.in_words, failures)):
        app.complain(line)


def diagnose(error: Exception) -> tuple[str, int]:
    """Return one line that names an error's cause, and the exit code."""
    if isinstance(
        error, base.UsageError | files.BadFile | audit_file.Unwritable
    ):
        return str(error), base.BAD_USAGE
    if isinstance(error, cfg.Error):
        return text.redact(str(error)), base.BAD_USAGE
    if isinstance(error, errors.ServiceError):
        return access.in_words(error.failure), base.BLOCKED
    if isinstance(error, lock.Busy):
        return str(error), base.BLOCKED
    if isinstance(error, sqlalchemy.exc.ArgumentError):
        return "[database] connection is not a usable URL.", base.BAD_USAGE
    first_line = text.redact(str(error).partition("\n")[0])
    if isinstance(
        error, db_exception.DBError | sqlalchemy.exc.SQLAlchemyError
    ):
        return (
            f"Magnum's database cannot be read: {first_line}",
            base.BLOCKED,
        )
    return (
        f"{type(error).__name__}: {first_line} (--debug shows where)",
        base.BLOCKED,
    )
