"""Each subcommand's arguments.

The work is imported only when a command runs: Magnum takes seconds to load.
"""

import argparse
from collections.abc import Iterable
from collections.abc import Sequence
import datetime
import importlib
import re
from typing import Any

from cliff import command
from cliff import lister

from magnum_cluster_api_fix.cli import outcome
from magnum_cluster_api_fix.rules import text

PROGRAM = "magnum-cluster-api-fix"

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_FORMULA_STARTS = ("=", "+", "-", "@")


def _duration(given: str) -> datetime.timedelta:
    match = re.fullmatch(r"0|([0-9]{1,6})([smhd])", given.strip().lower())
    if match is None:
        raise argparse.ArgumentTypeError(
            f"{given!r} is not a duration such as 0, 90s, 30m or 2d"
        )
    seconds = int(match[1]) * _UNITS[match[2]] if match[1] else 0
    return datetime.timedelta(seconds=seconds)


def _port(given: str) -> int:
    if not (given.isdecimal() and int(given) <= 65535):
        raise argparse.ArgumentTypeError(f"{given!r} is not a port")
    return int(given)


def _add_older_than(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--older-than",
        type=_duration,
        default="30m",
        metavar="AGE",
        help="Leave objects that have been terminating for less than this to "
        "their controllers: 0, 90s, 30m or 2d. Default: 30m.",
    )


def _work(name: str) -> Any:
    return importlib.import_module(f"{__package__}.{name}")


class _Table(lister.Lister):
    """A command whose module has ``FIELDS`` and ``run(app) -> rows, well``."""

    module: str
    # What fits a terminal. The other formats have every field.
    brief: Sequence[str] = ()

    def take_action(
        self, parsed_args: argparse.Namespace
    ) -> tuple[Sequence[str], Iterable[Any]]:
        work = _work(self.module)
        rows, self._well = work.run(self.app)
        columns = work.FIELDS
        if parsed_args.formatter == "table" and not parsed_args.columns:
            columns = self.brief or columns
        is_csv = parsed_args.formatter == "csv"
        return columns, [[_cell(r[c], is_csv) for c in columns] for r in rows]

    def run(self, parsed_args: argparse.Namespace) -> int:
        try:
            super().run(parsed_args)
        except ValueError as error:
            if "column" not in str(error):
                raise
            raise outcome.UsageError(str(error)) from error
        return outcome.exit_code(well=self._well)


def _cell(value: object, is_csv: bool) -> object:
    if not isinstance(value, str):
        return value
    shown = text.printable(value)
    # A spreadsheet would run it.
    return (
        f"'{shown}" if is_csv and shown.startswith(_FORMULA_STARTS) else shown
    )


class Check(_Table):
    """Check that the plugin is active and has what it needs."""

    module = "check"


class List(_Table):
    """List every unfinished or failed deletion, oldest first."""

    module = "listing"
    brief = ("cluster", "group", "project", "age", "cause")


class Leftovers(_Table):
    """Report what is left of clusters that Magnum no longer has."""

    module = "leftovers"
    brief = ("cluster", "kind", "name", "id")


class _OneSubject(command.Command):
    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.allow_abbrev = False
        parser.add_argument(
            "cluster",
            nargs="?",
            metavar="CLUSTER",
            help="A cluster's UUID, name or stack_id.",
        )
        parser.add_argument(
            "group",
            nargs="?",
            metavar="GROUP",
            help="A node group's name or UUID.",
        )
        parser.add_argument(
            "-f",
            "--format",
            choices=("text", "json"),
            default="text",
            help="Default: text.",
        )
        other = parser.add_argument_group(
            "any Kubernetes object, without Magnum"
        )
        other.add_argument(
            "--object",
            metavar="PLURAL.GROUP/NAME",
            help="In place of CLUSTER.",
        )
        other.add_argument("-n", "--namespace", help="Default: the context's.")
        other.add_argument(
            "--kubeconfig",
            metavar="FILE",
            help="Default: as kubectl finds it.",
        )
        other.add_argument("--context", help="Default: the current one.")
        other.add_argument(
            "--os-cloud",
            metavar="NAME",
            help="The clouds.yaml entry with which to ask Nova for servers.",
        )
        return parser


class Explain(_OneSubject):
    """Show a deletion down to its servers, with its cause and the way out."""

    def take_action(self, parsed_args: argparse.Namespace) -> int:
        return int(_work("explain").run(self.app, parsed_args))


class Repair(_OneSubject):
    """Plan the repair of a deletion, and with --apply carry it out."""

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.add_argument(
            "--apply",
            action="store_true",
            help="Carry out the plan, unprompted.",
        )
        _add_older_than(parser)
        risky = parser.add_argument_group("steps that are taken only if named")
        for flag, meaning in (
            ("--unpause", "Remove a pause. Never do so during a move."),
            (
                "--skip-drain",
                "Let Machines go without evicting their pods. If the cluster "
                "is unreachable, also without waiting for their volumes.",
            ),
            (
                "--delete-servers",
                "Delete the servers whose IDs terminating objects record.",
            ),
            (
                "--abandon",
                "Drop Magnum's records of a cluster that was moved away, and "
                "touch nothing else.",
            ),
            (
                "--infrastructure-gone",
                "With --object: your word that nothing runs behind it, where "
                "no cloud can be asked.",
            ),
        ):
            risky.add_argument(flag, action="store_true", help=meaning)
        for flag, metavar, meaning in (
            (
                "--lift-hook",
                "NAME",
                "Remove this pre-drain or pre-terminate hook",
            ),
            (
                "--remove-finalizer",
                "NAME",
                "Remove this finalizer of a third party",
            ),
            ("--delete-server", "ID", "Delete this server of the deletion"),
        ):
            risky.add_argument(
                flag,
                action="append",
                default=[],
                metavar=metavar,
                help=f"{meaning}; may be repeated.",
            )
        risky.add_argument(
            "--credential",
            metavar="FILE",
            help="Put this clouds.yaml's entry for the cluster's project into "
            "the cluster's Secret. --os-cloud chooses among several.",
        )
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> int:
        return int(_work("repair").run(self.app, parsed_args))


class Watch(command.Command):
    """Look after deletions that Magnum does not poll, and serve metrics."""

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.add_argument(
            "--interval",
            type=_duration,
            default="60s",
            metavar="TIME",
            help="The pause between rounds. Default: 60s.",
        )
        parser.add_argument(
            "--metrics-host",
            default="127.0.0.1",
            metavar="ADDRESS",
            help="Where to serve Prometheus metrics. Default: 127.0.0.1.",
        )
        parser.add_argument(
            "--metrics-port",
            type=_port,
            default=9811,
            metavar="PORT",
            help="Default: 9811. 0 serves none.",
        )
        parser.add_argument(
            "--repair",
            action="store_true",
            help="Apply the default steps of repair to every stuck deletion.",
        )
        _add_older_than(parser)
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> int:
        if not parsed_args.interval:
            raise outcome.UsageError("--interval must be at least 1s.")
        # This picks Magnum's threading model, so it must come first.
        importlib.import_module("magnum.cmd")
        return int(_work("watch").run(self.app, parsed_args))


ALL: dict[str, type[command.Command]] = {
    "check": Check,
    "list": List,
    "explain": Explain,
    "repair": Repair,
    "leftovers": Leftovers,
    "watch": Watch,
}
