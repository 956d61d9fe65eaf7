"""What the subcommands have in common: base classes and exit codes."""

import abc
import argparse
from collections.abc import Iterable
from collections.abc import Sequence
import sys
from typing import Any

from cliff import command
from cliff import lister

from magnum_cluster_api_fix.command.common.application import Application
from magnum_cluster_api_fix.rules import text

PROGRAM = Application.NAME

OK = 0
BLOCKED = 1
BAD_USAGE = 2
INTERRUPTED = 130

_FORMULA_STARTS = ("=", "+", "-", "@")

Row = dict[str, Any]


class UsageError(Exception):
    """Bad arguments or configuration, or a name that does not exist."""


def exit_code(*, well: bool) -> int:
    return OK if well else BLOCKED


class Command(command.Command):
    """A subcommand. ``take_action`` returns its exit code."""

    app: Application

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        self.add_arguments(parser)
        return parser

    def get_epilog(self) -> str:
        # cliff's reads every installed package's files, to name a plugin.
        return ""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Add the subcommand's own arguments, if it has any."""


class Table(Command, lister.Lister):
    """A subcommand that prints rows, in any of cliff's formats."""

    fields: Sequence[str]
    # The fields that fit a terminal. The other formats have every field.
    brief: Sequence[str] = ()

    @abc.abstractmethod
    def rows(self, arguments: argparse.Namespace) -> tuple[list[Row], bool]:
        """Return the rows, and whether all is well."""

    def take_action(
        self, arguments: argparse.Namespace
    ) -> tuple[Sequence[str], Iterable[Any]]:
        self.app.progress.show("Reading")
        rows, self._well = self.rows(arguments)
        self.app.progress.clear()
        self.shown = rows
        # On a terminal cliff would wrap the cells, and so split IDs.
        if self.app.stdout.isatty() and not arguments.fit_width:
            arguments.max_width = max(arguments.max_width, 0) or sys.maxsize
        columns = self.fields
        if arguments.formatter == "table" and not arguments.columns:
            columns = self.brief or columns
        style = arguments.formatter
        return columns, [[_cell(r[c], style) for c in columns] for r in rows]

    def summarize(
        self, arguments: argparse.Namespace, rows: list[Row]
    ) -> None:
        """Print a second table, unless a program reads the output."""
        if rows and arguments.formatter == "table" and not arguments.columns:
            cells = [[_cell(v, "table") for v in r.values()] for r in rows]
            self.formatter.emit_list(
                list(rows[0]), cells, self.app.stdout, arguments
            )

    def run(self, arguments: argparse.Namespace) -> int:
        try:
            super().run(arguments)
        except ValueError as error:
            if "column" not in str(error):
                raise
            raise UsageError(str(error)) from error
        return exit_code(well=self._well)


def _cell(value: object, style: str) -> object:
    if value is None and style == "table":
        return ""
    if not isinstance(value, str):
        return value
    shown = text.printable(value)
    # A spreadsheet would run such a cell as a formula.
    is_formula = style == "csv" and shown.startswith(_FORMULA_STARTS)
    return f"'{shown}" if is_formula else shown
