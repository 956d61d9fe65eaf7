"""Run the steps of a test run, some side by side, and sum them up."""

from collections.abc import Callable
from collections.abc import Sequence
from concurrent import futures
import time

from tools import children
from tools import install
from tools import results

Step = tuple[str, Callable[[], results.Tally]]

# While one step installs, or waits for its last test, the other has work.
_AT_ONCE = 2


def run(together: Sequence[Step] = (), alone: Sequence[Step] = ()) -> int:
    """Run every step, whatever became of the others."""
    started = time.monotonic()
    with futures.ThreadPoolExecutor(_AT_ONCE) as pool:
        outcomes = list(pool.map(_run_one, together))
    outcomes += map(_run_one, alone)
    total = sum((tally for _, tally in outcomes), results.Tally())
    lines = [line for line, _ in outcomes]
    print("", *lines, _line("in all", started), "", total, sep="\n")
    return 1 if total.failed else 0


def _run_one(step: Step) -> tuple[str, results.Tally]:
    title, work = step
    started = time.monotonic()
    try:
        tally = work()
    except install.InstallError as error:
        children.say(str(error))
        tally = results.Tally(failed=1)
    return f"{_line(title, started)}   {tally}", tally


def _line(title: str, started: float) -> str:
    return f"{title:<16}{time.monotonic() - started:5.0f} s"
