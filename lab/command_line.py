"""What the runner, the benchmark and the demo share as programs."""

import argparse
from collections.abc import Callable
from collections.abc import Mapping
import signal
import sys
from typing import NoReturn

from lab import processes
from lab import programs
from lab import report


class Refused(Exception):
    """A run cannot start. The text is all that the user needs."""


def parser(
    command: str, description: str | None, noun: str
) -> argparse.ArgumentParser:
    """Return a parser for the names to run, and ``--list``."""
    made = argparse.ArgumentParser(
        prog=f"tools/run {command} --", description=description
    )
    made.add_argument(
        "names", nargs="*", metavar=noun.upper(), help="by default, all"
    )
    made.add_argument(
        "--list", action="store_true", help=f"name the {noun}s and stop"
    )
    return made


def show(summaries: Mapping[str, str]) -> None:
    """Print the answer to ``--list``."""
    for name, summary in summaries.items():
        report.say(f"{name:26} {summary}")


def main(run: Callable[[], int]) -> NoReturn:
    """Exit with the status of ``run``, or with 2 if it cannot start."""
    # A shell's background job starts deaf to SIGINT.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        sys.exit(run())
    except (programs.InstallError, Refused) as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    except processes.ProcessError as error:
        print(error, file=sys.stderr)
        report.keep_logs()
        sys.exit(2)
    except Exception:
        report.keep_logs()
        raise
    except KeyboardInterrupt:
        sys.exit(130)
