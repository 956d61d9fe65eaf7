"""Run commands, and let them clean up when the user interrupts."""

from collections.abc import Callable
from collections.abc import Mapping
import os
import signal
import subprocess
import sys
import threading

from tools import stacks

_running: set[subprocess.Popen[str]] = set()
_interrupted = threading.Event()


def say(text: str) -> None:
    print(f"==> {text}", file=sys.stderr, flush=True)


def handle_signals() -> None:
    """Make Ctrl-C and SIGTERM end the commands, and then :func:`run`."""

    def interrupt(number: int, _frame: object) -> None:
        _interrupted.set()
        # The terminal sends Ctrl-C to the commands itself.
        if number != signal.SIGINT:
            for child in list(_running):
                child.send_signal(signal.SIGINT)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)


def run(
    *command: str | os.PathLike[str],
    on_line: Callable[[str], None] | None = None,
    variables: Mapping[str, str] | None = None,
) -> int:
    """Run in the checkout, from any thread, and return the exit status.

    An interruption is raised only once the command has ended, so that the
    servers which it started are gone by then.
    """
    _stop_if_interrupted()
    with subprocess.Popen(
        command,
        cwd=stacks.ROOT,
        env={**os.environ, **(variables or {})},
        stdout=subprocess.PIPE if on_line else None,
        stderr=subprocess.STDOUT if on_line else None,
        text=True,
        errors="replace",
    ) as child:
        _running.add(child)
        if on_line and child.stdout:
            for line in child.stdout:
                on_line(line)
    _running.discard(child)
    _stop_if_interrupted()
    return child.returncode


def _stop_if_interrupted() -> None:
    if _interrupted.is_set():
        raise KeyboardInterrupt
