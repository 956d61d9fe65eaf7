"""Real magnum-conductor processes."""

from collections.abc import Mapping
import dataclasses
from pathlib import Path

import fixtures

from lab import processes
from lab.magnum import config
from lab.magnum import fixture as magnum_fixture
from lab.magnum import pristine
from lab.real_deployment import rabbitmq

_TOPIC = "magnum-conductor"
#: Upstream alone hangs on native threads unless its thread pool is off.
UPSTREAM_WORKAROUND = (
    {"EVENTLET_THREADPOOL_SIZE": "0"}
    if pristine.MAGNUM_VERSION >= (23,)
    else {}
)


@dataclasses.dataclass(frozen=True)
class Settings:
    """How one conductor differs from the lab's magnum.conf."""

    plugin: bool = True
    conf: config.Sections = dataclasses.field(default_factory=dict)
    env: Mapping[str, str] = dataclasses.field(default_factory=dict)


PATCHED = Settings()
UNPATCHED = Settings(plugin=False, env=UPSTREAM_WORKAROUND)


class Conductors(fixtures.Fixture):
    """None runs at first. They log to ``conductor-N.log`` in ``folder``.

    :param programs: the folder that holds ``magnum-conductor``.
    """

    def __init__(
        self,
        folder: Path,
        programs: Path,
        magnum: magnum_fixture.Magnum,
        queue: rabbitmq.RabbitMQ,
    ) -> None:
        super().__init__()
        self._folder = folder
        self._programs = programs
        self._magnum = magnum
        self._queue = queue
        self._settings: tuple[Settings, ...] = ()
        self._running: list[processes.Process] = []

    def _setUp(self) -> None:
        self.addCleanup(self.kill)

    def run(self, *settings: Settings) -> None:
        """Have exactly these conductors, restarting only for a change."""
        if settings == self._settings:
            return
        self.stop()
        processes.wait_until(
            lambda: not self._queue.consumers(_TOPIC), "conductors to leave"
        )
        for number, one in enumerate(settings, 1):
            self._running.append(self._start(f"conductor-{number}", one))
        for process in self._running:
            process.wait_until(
                lambda: self._queue.consumers(_TOPIC) >= len(settings),
                "the conductors to listen",
            )
        self._settings = settings

    def stop(self) -> None:
        """End them as a service manager would: SIGTERM, then SIGKILL."""
        for process in self._running:
            process.stop()
        self._settings, self._running = (), []

    def kill(self) -> None:
        """End them all with SIGKILL."""
        for process in self._running:
            process.kill()
        self._settings, self._running = (), []

    def _start(self, name: str, settings: Settings) -> processes.Process:
        own = {
            "DEFAULT": {"host": name, "use_stderr": True},
            "conductor": {"workers": 1},
            "oslo_messaging_notifications": {"driver": "messagingv2"},
        }
        conf = self._folder / f"{name}.conf"
        conf.write_text(
            self._magnum.conf_text(own, settings.conf, plugin=settings.plugin)
        )
        process = processes.Process(
            [self._programs / "magnum-conductor", f"--config-file={conf}"],
            self._folder / f"{name}.log",
            # Upstream leaves a cache folder behind for each process.
            {"TMPDIR": str(self._folder), **settings.env},
            cwd=self._folder,
            grace=5,
        )
        process.start()
        return process
