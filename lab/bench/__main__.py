"""Prints the benchmark's tables, as Markdown."""

from lab import fixture  # noqa: F401

# isort: split
import os
import platform

from lab import runner
from lab.bench import changes
from lab.bench import fleet
from lab.bench import measures
from lab.bench import plans

ALL = {
    measure.__name__: measure
    for measure in (
        *(measures.polls, measures.size, measures.drain, changes.changes),
        *(fleet.rounds, fleet.outages, measures.endurance),
        plans.plans,
    )
}


def run() -> int:
    parser = runner.parser("bench", __doc__, "table")
    names = runner.choose(parser, parser.parse_args(), ALL)
    # The same figures with or without the real schemas at hand.
    os.environ.setdefault("LAB_SCHEMAS", "own")
    # As in production.
    os.environ["LAB_WATCH_CACHE"] = "true"
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}")
    for name in names:
        measure = ALL[name]
        print(f"\n{measure.__doc__}\n", flush=True)
        for number, row in enumerate(measure()):
            print(f"| {' | '.join(map(str, row))} |", flush=True)
            if number == 0:
                print("|" + "---|" * len(row), flush=True)
    return 0


if __name__ == "__main__":
    runner.main(run)
