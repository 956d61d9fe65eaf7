"""Prints the benchmark's tables, as Markdown."""

from lab import fixture  # noqa: F401

# isort: split
import os
import platform

from lab import command_line
from lab.bench import changes
from lab.bench import fleet
from lab.bench import health
from lab.bench import large
from lab.bench import measures
from lab.bench import plans

ALL = {
    measure.__name__: measure
    for measure in (
        *(measures.polls, measures.size, measures.drain, changes.changes),
        *(health.health, large.upgrade, large.deleting),
        *(fleet.rounds, fleet.outages, measures.endurance),
        plans.plans,
    )
}


def run() -> int:
    parser = command_line.parser("bench", __doc__, "table")
    arguments = parser.parse_args()
    names = list(dict.fromkeys(arguments.names or ALL))
    if unknown := [name for name in names if name not in ALL]:
        parser.error(f"not known: {', '.join(unknown)}. See --list.")
    if arguments.list:
        command_line.show({n: ALL[n].__doc__.splitlines()[0] for n in names})
        return 0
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
    command_line.main(run)
