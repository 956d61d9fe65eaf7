"""``watch``: a daemon for the deletions that Magnum does not poll."""

import argparse
import contextlib
import socket
import threading
from typing import Any

from oslo_config import cfg
from oslo_log import log as logging
from oslo_service import service
import prometheus_client

from magnum_cluster_api_fix.cli import environment
from magnum_cluster_api_fix.cli import listing
from magnum_cluster_api_fix.cli import metrics
from magnum_cluster_api_fix.cli import outcome
from magnum_cluster_api_fix.driver import lock
from magnum_cluster_api_fix.driver import poll
from magnum_cluster_api_fix.driver import rows
from magnum_cluster_api_fix.driver.runtime import Runtime
from magnum_cluster_api_fix.model.rows import ClusterRow
from magnum_cluster_api_fix.observe import sources
from magnum_cluster_api_fix.repair import procedure
from magnum_cluster_api_fix.repair.magnum_subject import MagnumSubject
from magnum_cluster_api_fix.repair.steps import Options
from magnum_cluster_api_fix.repair.steps import State

LOG = logging.getLogger(__name__)


class Watcher(service.ServiceBase):  # type: ignore[misc]
    def __init__(
        self,
        runtime: Runtime,
        arguments: argparse.Namespace,
    ) -> None:
        self._runtime = runtime
        self._arguments = arguments
        self._metrics = metrics.Metrics()
        self._everything = sources.WholeNamespace(runtime.kube)
        self._surveyor = runtime.reading(self._everything, thorough=False)
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        # Here, because one of oslo.service's backends forks first.
        if self._thread is None and self._arguments.metrics_port:
            registry = prometheus_client.CollectorRegistry()
            registry.register(self._metrics)
            prometheus_client.start_http_server(
                self._arguments.metrics_port,
                self._arguments.metrics_host,
                registry,
            )
        self._stopping.clear()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self, graceful: bool = True) -> None:
        """The step in hand is finished, so that its lock is released."""
        self._stopping.set()
        self.wait()

    def wait(self) -> None:
        if self._thread is not None:
            self._thread.join()

    def reset(self) -> None:
        """Nothing is cached that a SIGHUP would have to drop."""

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._round()
            except Exception as error:
                self._failed("A round", error)
            self._stopping.wait(self._arguments.interval.total_seconds())

    def _round(self) -> None:
        for row in rows.load_unfinished():
            if self._stopping.is_set():
                return
            try:
                poll.revive(self._runtime, row.uuid)
                if self._arguments.repair:
                    self._repair(row)
            except Exception as error:
                self._failed(f"Cluster {row.uuid}", error)
        self._metrics.record(listing.survey_all(self._surveyor))
        self._everything.forget()

    def _repair(self, row: ClusterRow) -> None:
        options = Options(older_than=self._arguments.older_than)
        repair = procedure.Repair(MagnumSubject(self._runtime, row), options)
        if any(step.state is State.PLANNED for step in repair.plan()):
            with contextlib.suppress(lock.Busy):
                repair.apply(stop=self._stopping.is_set)

    def _failed(self, what: str, error: Exception) -> None:
        self._everything.forget()
        self._metrics.errors += 1
        LOG.error("%s failed: %s", what, environment.diagnose(error)[0])


def run(app: Any, arguments: argparse.Namespace) -> int:
    runtime = environment.magnum_runtime(app)
    # The conductor's log file is the conductor's.
    for option in ("log_file", "log_dir"):
        cfg.CONF.set_override(option, None)
    logging.setup(cfg.CONF, "magnum")
    if arguments.metrics_port:
        _check_address(arguments.metrics_host, arguments.metrics_port)
    launcher = service.ServiceLauncher(cfg.CONF, restart_method="mutate")
    launcher.launch_service(Watcher(runtime, arguments))
    LOG.info(
        "Watching deletions; repairs are %s.",
        "on" if arguments.repair else "off",
    )
    launcher.wait()
    return outcome.OK


def _check_address(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise outcome.UsageError(
            f"Cannot serve metrics on {host} port {port}: {error.strerror}."
        ) from error
