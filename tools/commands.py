"""The subcommands of tools/run."""

import argparse
from collections.abc import Callable
from collections.abc import Sequence
import functools
import os
import pathlib
import sys
import tempfile
import time

from tools import children
from tools import install
from tools import results
from tools import stacks

Step = tuple[str, Callable[[], results.Tally]]

SMOKE = r"^tests\.functional\.test_smoke"
# The environments of a plain `tools/run test`, and their stestr filters.
DEFAULT_TESTS = {
    "lint": [],
    "oldest": [],
    "magnum20": [SMOKE],
    "middle": [r"^tests\.functional\.test_(group|cluster)"],
    "magnum22": [SMOKE],
    "newest": [],
}
# One stack whose conductor runs on eventlet, and one on native threads.
LOAD_STACKS = ("middle", "newest")


def demo(args: argparse.Namespace) -> int:
    scenario = [args.scenario] if args.scenario else []
    return _run_module("oldest", "lab.demo", *scenario, *args.arguments)


def bench(args: argparse.Namespace) -> int:
    return _run_module("newest", "lab.bench", *args.table, *args.arguments)


def acceptance(args: argparse.Namespace) -> int:
    return _run_module("newest", "lab.acceptance", *args.arguments)


def genconfig(args: argparse.Namespace) -> int:
    (stacks.ROOT / "etc").mkdir(exist_ok=True)
    return children.run(
        install.environment("newest") / "oslo-config-generator",
        "--namespace=magnum_cluster_api_fix",
        "--output-file=etc/cluster_api_fix.conf.sample",
    )


def load(args: argparse.Namespace) -> int:
    arguments = args.scenario + args.arguments
    return _run_steps(_load_steps(args.stack or LOAD_STACKS, arguments))


def test(args: argparse.Namespace) -> int:
    if args.env or args.arguments:
        names = args.env or ["oldest", "newest"]
        chosen, after = dict.fromkeys(names, args.arguments), []
    else:
        chosen, after = DEFAULT_TESTS, _load_steps(LOAD_STACKS, ["--quick"])
    steps: list[Step] = [
        (name, functools.partial(_run_tox, name, filters))
        for name, filters in chosen.items()
    ]
    return _run_steps(steps + after)


def _run_module(
    stack: str,
    module: str,
    *arguments: str,
    on_line: Callable[[str], None] | None = None,
) -> int:
    programs = install.environment(stack)
    path = os.environ["PATH"]
    os.environ["PATH"] = f"{programs}{os.pathsep}{path}"
    try:
        command = [programs / "python", "-u", "-m", module, *arguments]
        return children.run(*command, on_line=on_line)
    finally:
        os.environ["PATH"] = path


def _run_tox(name: str, filters: Sequence[str]) -> results.Tally:
    install.prerequisites(name)
    if name == "newest":
        # Its packaging tests install the other stacks.
        for other in stacks.load():
            install.prerequisites(other)
    with tempfile.TemporaryDirectory() as directory:
        report = pathlib.Path(directory, "result.json")
        status = children.run(
            *install.TOX, "-e", name, "--result-json", report, "--", *filters
        )
        return results.of_tox(report, name).given_exit(status)


def _load_steps(names: Sequence[str], arguments: Sequence[str]) -> list[Step]:
    return [
        (f"load on {name}", functools.partial(_run_load, name, arguments))
        for name in names
    ]


def _run_load(stack: str, arguments: Sequence[str]) -> results.Tally:
    tallies = []

    def on_line(line: str) -> None:
        if tally := results.of_line(line):
            tallies.append(tally)
        else:
            print(line, end="", flush=True)

    status = _run_module(stack, "lab.load", *arguments, on_line=on_line)
    return sum(tallies, results.Tally()).given_exit(status)


def _run_steps(steps: Sequence[Step]) -> int:
    """Run every step, whatever became of the others, and sum them up."""
    total = results.Tally()
    summary = []
    for title, step in steps:
        children.say(f"Running {title}")
        started = time.monotonic()
        try:
            tally = step()
        except install.InstallError as error:
            children.say(str(error))
            tally = results.Tally(failed=1)
        total += tally
        seconds = time.monotonic() - started
        summary.append(f"{title:<16}{seconds:5.0f} s   {tally}")
    print("", *summary, "", total, sep="\n")
    return 1 if total.failed else 0


def _environment(name: str) -> str:
    if name not in stacks.load():
        known = ", ".join(stacks.load())
        raise argparse.ArgumentTypeError(f"{name!r} is not one of {known}")
    return name


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tools/run",
        description="Each command first installs what it needs, without "
        "root, into .tox/ and your cache directory.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(run: Callable[..., int], text: str) -> argparse.ArgumentParser:
        command = commands.add_parser(
            run.__name__, help=text, description=text
        )
        command.set_defaults(run=run)
        return command

    command = add(demo, "show a stuck deletion, without and with the package")
    command.add_argument("scenario", nargs="?", metavar="SCENARIO")
    command = add(test, "run the linters and the tests")
    command.usage = "%(prog)s [ENV ...] [-- STESTR_FILTER ...]"
    command.add_argument(
        "env",
        nargs="*",
        metavar="ENV",
        type=_environment,
        help=f"run these in full: {', '.join(stacks.load())} "
        "(default: what CI runs; with a filter, oldest and newest)",
    )
    command = add(bench, "measure a poll's cost, without and with the package")
    command.add_argument(
        "table", nargs="*", metavar="TABLE", help="default: all"
    )
    command = add(load, "delete under load, with two real conductors")
    command.add_argument(
        "scenario", nargs="*", metavar="SCENARIO", help="default: all"
    )
    command.add_argument(
        "--stack",
        action="append",
        type=_environment,
        help=f"default: {' and '.join(LOAD_STACKS)}",
    )
    add(acceptance, "drive the whole stack with the openstack command")
    add(genconfig, "write etc/cluster_api_fix.conf.sample")
    return parser


def main() -> int:
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    args = _parser().parse_args(words[:split])
    args.arguments = words[split + 1 :]
    try:
        return args.run(args)
    except install.InstallError as error:
        children.say(str(error))
        return 1
    except KeyboardInterrupt:
        children.say("Interrupted")
        return 130
