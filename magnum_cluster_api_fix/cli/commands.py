"""Each subcommand's arguments.

The work is imported only when a command runs: Magnum takes seconds to load.
"""

import argparse
from collections.abc import Iterable
from collections.abc import Sequence
import importlib
from typing import Any

from cliff import command
from cliff import lister

from magnum_cluster_api_fix.cli import options
from magnum_cluster_api_fix.cli import outcome
from magnum_cluster_api_fix.rules import text

PROGRAM = "magnum-cluster-api-fix"

_FORMULA_STARTS = ("=", "+", "-", "@")
_LEAVE_THE_YOUNG = (
    "Leave objects that have been terminating for less than this to their "
    "controllers: 0, 90s, 1h30m or 2d. Default: 30m."
)


_DELETE_ADDRESSES = (
    "--delete-addresses",
    "Also release its floating IPs that are attached to nothing.",
)


def _work(name: str) -> Any:
    return importlib.import_module(f"{__package__}.{name}")


class _Table(lister.Lister):
    """A command whose module has ``FIELDS``, and a ``run`` for rows, well."""

    module: str
    # What fits a terminal. The other formats have every field.
    brief: Sequence[str] = ()

    def take_action(
        self, parsed_args: argparse.Namespace
    ) -> tuple[Sequence[str], Iterable[Any]]:
        work = _work(self.module)
        rows, self._well = work.run(self.app, parsed_args)
        columns = work.FIELDS
        if parsed_args.formatter == "table" and not parsed_args.columns:
            columns = self.brief or columns
        style = parsed_args.formatter
        return columns, [[_cell(r[c], style) for c in columns] for r in rows]

    def run(self, parsed_args: argparse.Namespace) -> int:
        try:
            super().run(parsed_args)
        except ValueError as error:
            if "column" not in str(error):
                raise
            raise outcome.UsageError(str(error)) from error
        return outcome.exit_code(well=self._well)


def _cell(value: object, style: str) -> object:
    if value is None and style == "table":
        return ""
    if not isinstance(value, str):
        return value
    shown = text.printable(value)
    # A spreadsheet would run it.
    is_formula = style == "csv" and shown.startswith(_FORMULA_STARTS)
    return f"'{shown}" if is_formula else shown


class Check(_Table):
    """Check that the plugin is active and has what it needs."""

    module = "check"


class List(_Table):
    """List every unfinished or failed deletion, oldest first."""

    module = "listing"
    brief: Sequence[str] = (
        "cluster",
        "cluster_name",
        "group",
        "project",
        "age",
        "cause",
        "actor",
    )

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.add_argument(
            "--all",
            action="store_true",
            help="Also creates, resizes, upgrades and stuck Machines.",
        )
        options.add_filters(parser)
        options.add_older_than(parser, "Only those of at least this age.")
        return parser

    def run(self, parsed_args: argparse.Namespace) -> int:
        if parsed_args.all:
            self.brief = (*self.brief[:3], "operation", *self.brief[3:])
        return super().run(parsed_args)


class Preview(_Table):
    """Print what the conductors would do next, and change nothing."""

    module = "preview"
    brief = ("cluster", "when", "change")


class Leftovers(_Table):
    """Report or delete what is left of clusters that Magnum no longer has."""

    module = "leftovers"
    brief = ("cluster", "kind", "name", "id", "size", "age")

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.allow_abbrev = False
        parser.add_argument(
            "cluster",
            nargs="?",
            type=options.name,
            metavar="CLUSTER",
            help="A UUID or stack_id, which Magnum need not have any more.",
        )
        options.add_project(parser)
        for flag, meaning in (
            ("--delete", "Plan to delete those of CLUSTER."),
            ("--all", "With --delete: those of every cluster."),
            (
                "--delete-volumes",
                "Also delete the volumes and snapshots of persistent claims.",
            ),
            _DELETE_ADDRESSES,
            (
                "--delete-credentials",
                "Also delete the application credential of CLUSTER.",
            ),
        ):
            parser.add_argument(flag, action="store_true", help=meaning)
        options.add_older_than(
            parser, "Delete nothing that is younger. Default: 30m."
        )
        options.add_apply(parser)
        return parser

    def run(self, parsed_args: argparse.Namespace) -> int:
        if parsed_args.delete:
            return int(_work("leftovers").delete(self.app, parsed_args))
        for name, value in vars(parsed_args).items():
            if value and name.startswith(("apply", "plan", "delete_")):
                flag = name.replace("_", "-")
                raise outcome.UsageError(f"--{flag} needs --delete.")
        return super().run(parsed_args)


class _OneSubject(command.Command):
    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.allow_abbrev = False
        parser.add_argument(
            "cluster",
            nargs="?",
            metavar="CLUSTER",
            help="A cluster's UUID, name or stack_id. For explain, also a "
            "server's ID or name.",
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
            metavar="KIND/NAME",
            help="In place of CLUSTER. KIND is as for kubectl.",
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
            help="The clouds.yaml entry with which to ask the cloud. "
            "Default: OS_CLOUD, or a sourced openrc.",
        )
        return parser


class Explain(_OneSubject):
    """Show an operation down to its servers, its cause and the way out."""

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.add_argument(
            "--full",
            action="store_true",
            help="Also show machines that are alike.",
        )
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> int:
        return int(_work("explain").run(self.app, parsed_args))


class Repair(_OneSubject):
    """Plan the repair of an operation, and with --apply carry it out."""

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        options.add_apply(parser)
        options.add_older_than(parser, _LEAVE_THE_YOUNG)
        parser.add_argument(
            "--wait",
            nargs="?",
            type=options.duration,
            const="30m",
            metavar="DURATION",
            help="After --apply, follow it to its end. Default: 30m.",
        )
        parser.add_argument(
            "--all",
            action="store_true",
            help="In place of CLUSTER: all that list --all shows as stuck. "
            "--older-than and the next three choose among them.",
        )
        options.add_filters(parser)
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
                "--teardown",
                "Do the OpenStack provider's work: delete the servers and "
                "all else that it made for this deletion.",
            ),
            _DELETE_ADDRESSES,
            (
                "--replace-nodes",
                "With --credential: let Cluster API replace every node, if "
                "the nodes hold a copy of the old one.",
            ),
            (
                "--reset-status",
                "Set a failed cluster and its groups to UPDATE_COMPLETE, if "
                "the Cluster is ready and they match it.",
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
    """Look after operations that Magnum does not poll, and serve metrics."""

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.add_argument(
            "--interval",
            type=options.duration,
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
            type=options.port,
            default=9811,
            metavar="PORT",
            help="Default: 9811. 0 serves none.",
        )
        parser.add_argument(
            "--repair",
            action="store_true",
            help="Apply the default steps of repair to every stuck deletion.",
        )
        parser.add_argument(
            "--read-only",
            action="store_true",
            help="Serve metrics, and write nothing.",
        )
        options.add_older_than(parser, _LEAVE_THE_YOUNG)
        options.add_reason(parser)
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> int:
        if not parsed_args.interval:
            raise outcome.UsageError("--interval must be at least 1s.")
        if parsed_args.repair and parsed_args.read_only:
            raise outcome.UsageError("--read-only does not go with --repair.")
        # This picks Magnum's threading model, so it must come first.
        importlib.import_module("magnum.cmd")
        return int(_work("watch").run(self.app, parsed_args))


ALL: dict[str, type[command.Command]] = {
    "check": Check,
    "list": List,
    "explain": Explain,
    "repair": Repair,
    "leftovers": Leftovers,
    "preview": Preview,
    "watch": Watch,
}
