"""A real RabbitMQ, with its Erlang ports on loopback too."""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

import fixtures
import kombu

from lab import processes
from lab import programs

_CONFIG = """\
listeners.tcp.default = {host}:{port}
distribution.listener.interface = {host}
cluster_name = lab
deprecated_features.permit.transient_nonexcl_queues = true
disk_free_limit.absolute = 10MB
log.console = true
log.file = false
"""
_ERLANG_FLAGS = (
    "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} "
    # One scheduler that does not spin leaves the cores to Magnum.
    "+S 1 +sbwt none +sbwtdcpu none +sbwtdio none"
)


class RabbitMQ(fixtures.Fixture):
    """Set-up returns at once. Call :meth:`wait` before using ``url``."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder

    def _setUp(self) -> None:
        self._port = processes.free_port()
        self.url = f"rabbit://guest:guest@{processes.LOOPBACK}:{self._port}/"
        script = programs.find("rabbitmq-server")
        home = self._folder / "rabbitmq"
        home.mkdir()
        (home / "rabbitmq.conf").write_text(
            _CONFIG.format(host=processes.LOOPBACK, port=self._port)
        )
        (home / "plugins").write_text("[].\n")
        epmd_port = processes.free_port()
        env = {
            "ERL_AFLAGS": _ERLANG_FLAGS,
            "ERL_EPMD_ADDRESS": processes.LOOPBACK,
            "ERL_EPMD_PORT": str(epmd_port),
            "HOME": str(home),
            "PATH": f"{script.parent}{os.pathsep}{os.environ['PATH']}",
            "RABBITMQ_ADVANCED_CONFIG_FILE": str(home / "advanced.config"),
            "RABBITMQ_CONF_ENV_FILE": str(home / "rabbitmq-env.conf"),
            "RABBITMQ_CONFIG_FILE": str(home / "rabbitmq.conf"),
            "RABBITMQ_DIST_PORT": str(processes.free_port()),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(home / "plugins"),
            "RABBITMQ_LOG_BASE": str(home),
            "RABBITMQ_MNESIA_BASE": str(home / "data"),
            "RABBITMQ_NODENAME": "lab@localhost",
        }
        # Left to itself, Erlang starts epmd as a daemon that outlives it.
        epmd = processes.Process(
            [script.with_name("epmd")], self._folder / "epmd.log", env
        )
        self.useFixture(epmd).wait_for_port(epmd_port)
        self._server = self.useFixture(
            processes.Process(
                [script], self._folder / "rabbitmq.log", env, cwd=home
            )
        )

    def wait(self) -> None:
        self._server.wait_for_port(self._port)

    def consumers(self, queue: str) -> int:
        with self._connect() as connection:
            try:
                found = connection.channel().queue_declare(queue, passive=True)
            except connection.channel_errors:
                return 0
        return found.consumer_count

    def take(self, queue: str) -> list[Any]:
        """Remove and return the JSON messages that wait in a queue."""
        messages = []
        with self._connect() as connection:
            channel = connection.channel()
            # The queue appears with its first message.
            with contextlib.suppress(*connection.channel_errors):
                while message := channel.basic_get(queue, no_ack=True):
                    messages.append(json.loads(message.body))
        return messages

    def _connect(self) -> kombu.Connection:
        return kombu.Connection(processes.LOOPBACK, port=self._port)
