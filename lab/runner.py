"""What the lab's runners share: choosing, reporting, and the exit status."""

import argparse
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Mapping
from collections.abc import Sequence
import signal
import sys
import time
import traceback
from typing import NoReturn

from lab import processes
from lab import programs
from lab.real_deployment import report


def parser(
    command: str, description: str | None, noun: str = "scenario"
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


def choose(
    parser: argparse.ArgumentParser,
    arguments: argparse.Namespace,
    known: Mapping[str, Callable[..., object]],
    usual: Iterable[str] | None = None,
) -> list[str]:
    """Return the names to run, or list them and exit.

    :param known: functions, whose docstrings say what they do.
    :param usual: what runs if nothing is named, if not all.
    """
    if unknown := sorted(set(arguments.names) - set(known)):
        parser.error(f"not known: {', '.join(unknown)}. See --list.")
    names = list(dict.fromkeys(arguments.names or usual or known))
    if arguments.list:
        for name in names:
            report.say(f"{name:24} {known[name].__doc__.splitlines()[0]}")
        parser.exit()
    return names


def attempt(name: str, work: Callable[[], Sequence[str] | None]) -> bool:
    """Report how one thing ends. It fails if it raises or returns problems."""
    started = time.monotonic()
    try:
        problems = work() or []
    except Exception:
        problems = [traceback.format_exc()]
    verdict = "FAILED" if problems else "ok"
    report.say(f"{verdict:6} {name} ({time.monotonic() - started:.0f} s)")
    for problem in problems:
        report.say(f"       {problem}")
    return not problems


def conclude(passed: int, total: int) -> int:
    """Print the closing line, and return the exit status."""
    if failed := total - passed:
        report.keep_logs()
    report.say(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


def main(run: Callable[[], int], *refusals: type[Exception]) -> NoReturn:
    """Exit with the status of ``run``, or with 2 if it cannot start.

    :param refusals: errors whose text is all that the user needs.
    """
    # A shell's background job starts deaf to SIGINT.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        sys.exit(run())
    except (programs.InstallError, *refusals) as error:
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
