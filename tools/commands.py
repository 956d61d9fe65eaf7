"""The subcommands of tools/run."""

import argparse
from collections.abc import Callable
from collections.abc import Mapping
from collections.abc import Sequence
import functools
import os
import pathlib
import sys
import tempfile

from tools import children
from tools import install
from tools import lanes
from tools import results
from tools import stacks
from tools import steps

# One stack whose conductor runs on eventlet, and one on native threads.
LOAD_STACKS = ("magnum22", "newest")
_RUNNER = "lab.runner"
# The lanes of lab/runner.py that run on the newest stack.
_SCENARIO_LANES = {
    "acceptance": "drive the whole stack with the openstack command",
    "real": "run stuck scenarios on the real controllers",
    "cloud": "run scenarios on real OpenStack services",
    "terraform": "drive the whole stack with OpenTofu",
}


def demo(args: argparse.Namespace) -> int:
    # Each of upstream's faults shows on the releases that have it.
    code, last = 0, "no-workers"
    if args.scenario != last:
        scenario = [args.scenario] if args.scenario else []
        code = _run_module("oldest", "lab.demo", *scenario, *args.arguments)
    if code or args.arguments or args.scenario not in (None, last):
        return code
    return _run_module("newest", "lab.demo", last)


def bench(args: argparse.Namespace) -> int:
    return _run_module("newest", "lab.bench", *args.table, *args.arguments)


def scenarios(args: argparse.Namespace) -> int:
    return _run_module("newest", _RUNNER, args.command, *_for_runner(args))


def mutate(args: argparse.Namespace) -> int:
    return _run_module("mutate", "tools.mutate", *args.file)


def genconfig(args: argparse.Namespace) -> int:
    install.prerequisites("genconfig")
    return children.run(*install.TOX, "-q", "-e", "genconfig")


def load(args: argparse.Namespace) -> int:
    arguments = _for_runner(args)
    if args.list:
        return scenarios(args)
    return steps.run(alone=_load_steps(args.stack or LOAD_STACKS, arguments))


def test(args: argparse.Namespace) -> int:
    lane = _lane(args.env, args.arguments)
    if lane.tests.keys() - {"lint", "pep8"}:
        install.servers_meanwhile()
    with tempfile.TemporaryDirectory() as folder:
        # Once for all: two builds at a time would collide in the checkout.
        wheel = install.wheel(pathlib.Path(folder))
        run = functools.partial(_run_tox, wheel, lane.variables)
        together: list[steps.Step] = [
            (name, functools.partial(run, name, filters))
            for name, filters in lane.tests.items()
        ]
        alone: list[steps.Step] = []
        if lane.real_services:
            alone += _load_steps(LOAD_STACKS, [])
            alone += [
                ("acceptance", functools.partial(_run_once, "acceptance")),
                ("cloud", functools.partial(_run_once, "cloud")),
            ]
        return steps.run(together, alone)


def _for_runner(args: argparse.Namespace) -> list[str]:
    arguments = [*args.scenario, *args.arguments]
    if args.list:
        arguments.append("--list")
    return arguments


def _lane(names: list[str], filters: list[str]) -> lanes.Lane:
    if not names and not filters:
        return lanes.DEFAULT
    for name in lanes.NAMED.keys() & set(names):
        if filters or len(names) > 1:
            _parser().error(f"test {name} takes no ENV and no filter")
        return lanes.NAMED[name]
    return lanes.Lane(dict.fromkeys(names or ["newest", "oldest"], filters))


def _run_module(
    stack: str,
    module: str,
    *arguments: str,
    on_line: Callable[[str], None] | None = None,
) -> int:
    programs = install.environment(stack)
    return children.run(
        *(programs / "python", "-u", "-m", module, *arguments),
        on_line=on_line,
        variables={"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"},
    )


def _run_tox(
    wheel: pathlib.Path,
    variables: Mapping[str, str],
    name: str,
    filters: Sequence[str],
) -> results.Tally:
    def on_line(line: str) -> None:
        print(f"{name:<9}| {line}", end="", flush=True)

    install.prerequisites(name)
    if name == "newest":
        # Its packaging tests install the other stacks.
        for other in stacks.load():
            install.prerequisites(other)
    report = wheel.with_name(f"{name}.json")
    status = children.run(
        *(*install.TOX, "-e", name, "--installpkg", wheel),
        *("--result-json", report, "--", *filters),
        on_line=on_line,
        variables=variables if name == "newest" else {},
    )
    return results.of_tox(report, name).given_exit(status)


def _run_once(lane: str) -> results.Tally:
    status = _run_module("newest", _RUNNER, lane)
    return results.Tally(failed=1) if status else results.Tally(passed=1)


def _load_steps(
    names: Sequence[str], arguments: Sequence[str]
) -> list[steps.Step]:
    return [
        (f"load on {name}", functools.partial(_run_load, name, arguments))
        for name in names
    ]


def _run_load(stack: str, arguments: Sequence[str]) -> results.Tally:
    children.say(f"Running the load scenarios on {stack}")
    tallies = []

    def on_line(line: str) -> None:
        if tally := results.of_line(line):
            tallies.append(tally)
        else:
            print(line, end="", flush=True)

    status = _run_module(stack, _RUNNER, "load", *arguments, on_line=on_line)
    return sum(tallies, results.Tally()).given_exit(status)


def _environment(name: str) -> str:
    if name not in stacks.load():
        known = ", ".join(stacks.load())
        raise argparse.ArgumentTypeError(f"{name!r} is not one of {known}")
    return name


def _lane_or_environment(name: str) -> str:
    return name if name in lanes.NAMED else _environment(name)


def _take_scenarios(command: argparse.ArgumentParser) -> None:
    command.epilog = "Put `-- --help` at the end for more options."
    command.add_argument(
        "scenario", nargs="*", metavar="SCENARIO", help="default: all"
    )
    command.add_argument(
        "--list", action="store_true", help="name the scenarios and stop"
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tools/run",
        description="Each command first installs what it needs, without "
        "root, into .tox/ and your cache directory.",
    )
    commands = parser.add_subparsers(
        dest="command", required=True, metavar="COMMAND"
    )

    def add(
        run: Callable[..., int], text: str, name: str = ""
    ) -> argparse.ArgumentParser:
        command = commands.add_parser(
            name or run.__name__, help=text, description=text
        )
        command.set_defaults(run=run)
        return command

    command = add(demo, "show stuck operations, without and with the package")
    command.add_argument("scenario", nargs="?", metavar="SCENARIO")
    command = add(test, "run the linters and the tests")
    command.usage = (
        "%(prog)s [quick | long | ci | all | ENV ...] [-- FILTER ...]"
    )
    command.add_argument(
        "env",
        nargs="*",
        metavar="ENV",
        type=_lane_or_environment,
        help="quick: a minute's worth; long: the slower tests; "
        "ci: the default and long in one run; "
        f"all: everything, slowly; or in full: {', '.join(stacks.load())} "
        "(default: the main tests; with a filter, newest and oldest)",
    )
    command = add(bench, "measure a poll's cost, without and with the package")
    command.add_argument(
        "table", nargs="*", metavar="TABLE", help="default: all"
    )
    command = add(load, "delete under load, with two real conductors")
    _take_scenarios(command)
    command.add_argument(
        "--stack",
        action="append",
        type=_environment,
        help=f"default: {' and '.join(LOAD_STACKS)}",
    )
    for name, text in _SCENARIO_LANES.items():
        _take_scenarios(add(scenarios, text, name))
    command = add(mutate, "test the tests of the gate and the shapes")
    command.add_argument(
        "file", nargs="*", metavar="FILE", help="gate or shapes; default: both"
    )
    add(genconfig, "write the sample configuration and the table of causes")
    return parser


def main() -> int:
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    args = _parser().parse_args(words[:split])
    args.arguments = words[split + 1 :]
    children.handle_signals()
    try:
        return args.run(args)
    except install.InstallError as error:
        children.say(str(error))
        return 1
    except KeyboardInterrupt:
        children.say("Interrupted")
        return 130
