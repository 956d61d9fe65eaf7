"""``watch``: a daemon for the operations that Magnum does not poll."""

import argparse
import atexit
from collections.abc import Iterator
import contextlib
from logging import config as logging_config
import socket
from typing import Any

from oslo_config import cfg
from oslo_log import log as logging
from oslo_service import loopingcall
from oslo_service import service
import prometheus_client

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.command.common import base
from magnum_cluster_api_fix.command.common import dry_run
from magnum_cluster_api_fix.command.common import environment
from magnum_cluster_api_fix.command.common import fleet
from magnum_cluster_api_fix.command.common import options
from magnum_cluster_api_fix.command.common.audit import Auditor
from magnum_cluster_api_fix.command.common.catch_up import CatchUp
from magnum_cluster_api_fix.command.repair import choice
from magnum_cluster_api_fix.command.watch import metrics
from magnum_cluster_api_fix.driver import runtime as runtimes
from magnum_cluster_api_fix.engine import lock
from magnum_cluster_api_fix.engine.loop import Hooks
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.observe.observer import Depth

LOG = logging.getLogger(__name__)


class Watch(base.Command):
    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--interval",
            type=options.duration,
            default="60s",
            metavar="TIME",
            help="The pause between rounds. Default: 60s.",
        )
        parser.add_argument(
            "--metrics-host",
            default="127.0.0.1",
            metavar="ADDRESS",
            help="Where to serve Prometheus metrics. Default: 127.0.0.1.",
        )
        parser.add_argument(
            "--metrics-port",
            type=options.port,
            default=9811,
            metavar="PORT",
            help="Default: 9811. 0 serves none.",
        )
        parser.add_argument(
            "--repair",
            action="store_true",
            help="Apply the default steps of repair to every stuck deletion.",
        )
        parser.add_argument(
            "--read-only",
            action="store_true",
            help="Serve metrics, and write nothing.",
        )
        options.add_older_than(parser, options.LEAVE_YOUNG_OBJECTS)
        options.add_reason(parser)

    def take_action(self, arguments: argparse.Namespace) -> int:
        if not arguments.interval:
            raise base.UsageError("--interval must be at least 1s.")
        if arguments.repair and arguments.read_only:
            raise base.UsageError("--read-only does not go with --repair.")
        # Drop logging's list of handlers. Under eventlet on Python 3.13, a
        # handler that is freed while it is listed prints a traceback.
        atexit.register(logging_config.dictConfig, {"version": 1})
        runtime = environment.magnum_runtime(self.app)
        path = (
            None
            if arguments.read_only
            else environment.open_audit_file(self.app)
        )
        # The conductor's log file is the conductor's.
        for option in ("log_file", "log_dir"):
            cfg.CONF.set_override(option, None)
        logging.setup(cfg.CONF, "magnum")
        if arguments.metrics_port:
            _check_address(arguments.metrics_host, arguments.metrics_port)
        auditor = Auditor(
            runtime.kube,
            path,
            self.app.words,
            arguments.reason,
            lambda line: LOG.error("%s", line),
        )
        launcher = service.ServiceLauncher(cfg.CONF, restart_method="mutate")
        launcher.launch_service(Watcher(runtime, arguments, auditor))
        LOG.info(
            "Watching operations; repairs are %s.",
            "on" if arguments.repair else "off",
        )
        if not (arguments.read_only or upstream.plugin_is_on()):
            LOG.warning("The plugin is turned off, so nothing is written.")
        launcher.wait()
        return base.OK


def _check_address(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        # Without listening, so that no client takes this for the server.
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, port))
    except OSError as error:
        raise base.UsageError(
            f"Cannot serve metrics on {host} port {port}: {error.strerror}."
        ) from error


class Watcher(service.ServiceBase):  # type: ignore[misc]
    def __init__(
        self,
        runtime: runtimes.Runtime,
        arguments: argparse.Namespace,
        auditor: Auditor,
    ) -> None:
        self._auditor = auditor
        self._runtime, self._conductor = runtime, runtime.conductor
        self._arguments = arguments
        self._metrics = metrics.Metrics()
        self._stopping = False
        self._hooks = Hooks(
            audit=auditor,
            catch_up=CatchUp(runtime.kube, None),
            should_stop=lambda: self._stopping,
        )
        self._timer: Any = None

    def start(self) -> None:
        # Here, because one of oslo.service's backends forks first.
        if self._timer is None and self._arguments.metrics_port:
            registry = prometheus_client.CollectorRegistry()
            registry.register(self._metrics)
            prometheus_client.start_http_server(
                self._arguments.metrics_port,
                self._arguments.metrics_host,
                registry,
            )
        self._stopping = False
        self._timer = loopingcall.DynamicLoopingCall(self._round)
        self._timer.start(initial_delay=0)

    def stop(self, graceful: bool = True) -> None:
        """Stop after the current step, so that its lock is released."""
        self._stopping = True
        if self._timer is not None:
            self._timer.stop()
        self.wait()

    def wait(self) -> None:
        if self._timer is not None:
            self._timer.wait()

    def reset(self) -> None:
        """Do nothing on SIGHUP: no cache has to be dropped."""

    def _round(self) -> float:
        """Run one round, and return the seconds until the next."""
        with self._counting_errors("A round"):
            self._auditor.try_again()
            # Other projects' clusters are only measured.
            records = [
                record
                for record in self._conductor.clusters.unfinished()
                if record.is_managed
            ]
            if not self._arguments.read_only:
                for record in records:
                    if self._stopping:
                        return 0
                    with self._counting_errors(f"Cluster {record.uuid}"):
                        self._look_after(record)
            if not self._stopping:
                for gauge in self._metrics.slow:
                    with self._counting_errors(f"The gauge {gauge.name}"):
                        gauge.refresh(self._runtime)
            self._metrics.record(
                fleet.survey(self._conductor, Depth.POLL).verdicts,
                fleet.health(self._conductor).lasting(),
            )
        return float(self._arguments.interval.total_seconds())

    def _look_after(self, record: ClusterRecord) -> None:
        conductor, uuid = self._conductor, record.uuid
        conductor.revive(uuid, self._hooks)
        if self._arguments.repair and record.deletions:
            subject = choice.subject_of(
                self._runtime, uuid, lambda r: r.deletions
            )
            allowed = Permissions(
                older_than=options.least_age(self._arguments)
            )
            if dry_run.plan(
                subject.decide, subject.observe(), allowed
            ).planned:
                engine = environment.engine(self._runtime.clients)
                with contextlib.suppress(lock.Busy):
                    engine.run(subject, allowed, self._hooks)

    @contextlib.contextmanager
    def _counting_errors(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # One cluster's or round's trouble must not end the daemon.
            self._metrics.errors += 1
            LOG.error("%s failed: %s", what, environment.diagnose(error)[0])
