"""Run a command, and let it clean up when the user interrupts."""

from collections.abc import Callable
import os
import signal
import subprocess
import sys

from tools import stacks


def say(text: str) -> None:
    print(f"==> {text}", file=sys.stderr, flush=True)


def run(
    *command: str | os.PathLike[str],
    on_line: Callable[[str], None] | None = None,
) -> int:
    """Run in the checkout and return the exit status.

    An interruption is raised only once the command has ended, so that the
    servers which it started are gone by then.
    """
    interrupted = False

    def interrupt(number: int, _frame: object) -> None:
        nonlocal interrupted
        interrupted = True
        # The terminal sends Ctrl-C to the command itself.
        if number != signal.SIGINT:
            child.send_signal(signal.SIGINT)

    child = subprocess.Popen(
        command,
        cwd=stacks.ROOT,
        stdout=subprocess.PIPE if on_line else None,
        text=True,
        errors="replace",
    )
    previous = {
        number: signal.signal(number, interrupt)
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        with child:
            if on_line and child.stdout:
                for line in child.stdout:
                    on_line(line)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if interrupted:
        raise KeyboardInterrupt
    return child.returncode
