"""Run servers as child processes that cannot outlive the lab."""

from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
import contextlib
import os
from pathlib import Path
import signal
import socket
import subprocess
import sys
import time
from typing import TypeVar

import fixtures

LOOPBACK = "127.0.0.1"
#: For a Go server: trade memory for processor time.
FEWER_COLLECTIONS = {"GOGC": "400"}

_T = TypeVar("_T")
_LAUNCHER = Path(__file__).with_name("launcher.py")
_handed_out: set[int] = set()


class ProcessError(Exception):
    """A server ended or did not get ready. The text ends with its log."""


def free_port() -> int:
    """Return a loopback port that is free and was not returned before."""
    for _ in range(100):
        with socket.socket() as probe:
            probe.bind((LOOPBACK, 0))
            port = probe.getsockname()[1]
        if port not in _handed_out:
            _handed_out.add(port)
            return port
    raise OSError("No free loopback port")


@contextlib.contextmanager
def closed_port() -> Iterator[int]:
    """Hold a loopback port without listening, so that it refuses everybody."""
    with socket.socket() as held:
        held.bind((LOOPBACK, 0))
        yield held.getsockname()[1]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((LOOPBACK, port)) == 0


def wait_until(
    check: Callable[[], _T],
    what: str,
    timeout: float = 60,
    interval: float = 0.05,
) -> _T:
    """Return the first true result of ``check``, or raise TimeoutError."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout:g} s for {what}")
        time.sleep(interval)
    return result


def tied_to_this_thread(argv: Sequence[str | Path]) -> list[str | Path]:
    """Wrap a command, so that it dies with the thread that starts it.

    Start it in a new session: its whole process group is killed.
    """
    return [sys.executable, "-I", "-S", _LAUNCHER, str(os.getpid()), *argv]


class Process(fixtures.Fixture):
    """A program in a process group of its own, writing to a log file.

    Linux kills the group when the *thread* that started it ends, so start
    it from the main thread.

    :param env: added to this process's environment.
    :param grace: seconds between SIGTERM and SIGKILL on stopping.
    """

    def __init__(
        self,
        argv: Sequence[str | Path],
        log: Path,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        grace: float = 0,
    ) -> None:
        super().__init__()
        self.argv = [str(argument) for argument in argv]
        self.log = log
        self.name = log.stem
        self._env = dict(env or {})
        self._cwd = cwd
        self._grace = grace

    def _setUp(self) -> None:
        self.start()
        self.addCleanup(self.stop)

    def start(self) -> None:
        """Start the program, or start it again after it ended."""
        with open(self.log, "ab") as log:
            self._child = subprocess.Popen(
                tied_to_this_thread(self.argv),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, **self._env},
                cwd=self._cwd,
                start_new_session=True,
            )

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    def check_running(self) -> None:
        if not self.running:
            raise self._error(f"Exit status {self._child.returncode}")

    def has_succeeded(self) -> bool:
        """Return False while the program runs, and raise if it failed."""
        if status := self._child.poll():
            raise self._error(f"Exit status {status}")
        return status == 0

    def tail(self, lines: int = 30) -> str:
        text = self.log.read_text(errors="replace")
        return "\n".join(text.splitlines()[-lines:])

    def wait_until(
        self, check: Callable[[], _T], what: str, timeout: float = 120
    ) -> _T:
        """Like :func:`wait_until`, but give up if the program ends."""

        def check_while_running() -> _T:
            self.check_running()
            return check()

        try:
            return wait_until(check_while_running, what, timeout)
        except TimeoutError as error:
            raise self._error(str(error)) from None

    def wait_for_port(self, port: int, timeout: float = 120) -> None:
        self.wait_until(lambda: is_listening(port), f"port {port}", timeout)

    def kill(self) -> None:
        """End the whole group at once, as a crash would."""
        self._signal(signal.SIGKILL)
        self._child.wait()

    def stop(self) -> None:
        if self._grace:
            self._signal(signal.SIGTERM)
            with contextlib.suppress(TimeoutError):
                wait_until(lambda: not self.running, "exit", self._grace)
        self.kill()

    def _signal(self, number: int) -> None:
        # Once reaped, the ID may be somebody else's.
        if self.running:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, number)

    def _error(self, problem: str) -> ProcessError:
        return ProcessError(
            f"{self.name}: {problem}. Its log ends:\n{self.tail()}"
        )
