"""Tables on a terminal that is too narrow for one line for each row.

A cluster's UUID takes half of 80 columns. So the cluster gets a line of its
own, and its rows stand below it.
"""

import argparse
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
import itertools
from typing import Any
from typing import TextIO

from cliff.formatters import table
from rich import cells

from magnum_cluster_api_fix.command.common import base
from magnum_cluster_api_fix.command.common import render

_HEADING = ("cluster", "cluster_name")
# Sentences, which get the whole width below their row.
_BELOW = {"summary": "", "next_step": "Next step: ", "fix": "Fix: "}
_LEFT_OUT = ("project",)
# These break before a code or a UUID does.
_NAMES = ("cluster_name", "group")
_GAP = "  "

Row = dict[str, str]


class Table(base.Table):
    """A table that fits a terminal, unless flags choose its layout."""

    def take_action(
        self, arguments: argparse.Namespace
    ) -> tuple[Sequence[str], Iterable[Any]]:
        is_default = arguments.formatter == "table" and not (
            arguments.columns or arguments.fit_width or arguments.max_width > 0
        )
        if is_default and self.app.stdout.isatty():
            self.formatter = _Formatter()
        return super().take_action(arguments)


class _Formatter(table.TableFormatter):
    def emit_list(
        self,
        column_names: Sequence[str],
        data: Iterable[Sequence[Any]],
        stdout: TextIO,
        parsed_args: argparse.Namespace,
    ) -> None:
        data, width = list(data), render.terminal(stdout).width
        rows = [
            dict(zip(column_names, map(str, r), strict=True)) for r in data
        ]
        # With its borders, each column takes three more.
        boxed = 1 + sum(_widest(rows, name) + 3 for name in column_names)
        if boxed <= width or not rows:
            super().emit_list(column_names, data, stdout, parsed_args)
        else:
            print(*lines(rows, width), "", sep="\n", file=stdout)


def lines(rows: Sequence[Row], width: int) -> Iterator[str]:
    """Lay the rows out within a width. Long cells wrap, and none is cut."""
    elsewhere = (*_HEADING, *_BELOW, *_LEFT_OUT)
    heading = [name for name in _HEADING if name in rows[0]]
    columns = [name for name in rows[0] if name not in elsewhere]
    indent = _GAP if heading else ""
    of_heading = _widths(rows, heading, width)
    of_columns = _widths(rows, columns, width - len(indent))
    last = None
    for row in ({n: n.upper() for n in (*heading, *columns)}, *rows):
        if last != (cluster := [row[name] for name in heading]):
            yield from _side_by_side(row, of_heading)
        last = cluster
        yield from (indent + each for each in _side_by_side(row, of_columns))
        for name, label in _BELOW.items():
            if row.get(name):
                margin = indent + _GAP
                below = render.wrapped(label + row[name], width - len(margin))
                yield from (margin + each for each in below)


def _widest(rows: Sequence[Row], name: str) -> int:
    return max(map(cells.cell_len, (name, *(row[name] for row in rows))))


def _widths(
    rows: Sequence[Row], names: list[str], room: int
) -> dict[str, int]:
    """Narrow the widest columns until all fit. Words break only last."""
    widths = {name: _widest(rows, name) for name in names}
    longest_word = {}
    for name in names:
        words = " ".join((name, *(row[name] for row in rows))).split()
        longest_word[name] = max(map(cells.cell_len, words))
    excess = sum(widths.values()) + len(_GAP) * (len(names) - 1) - room
    for _ in range(excess):
        with_spaces = [n for n in names if widths[n] > longest_word[n]]
        long_names = [n for n in names if n in _NAMES and widths[n] > len(n)]
        widest = max(
            with_spaces or long_names or names, key=widths.__getitem__
        )
        widths[widest] = max(widths[widest] - 1, 2)
    return widths


def _side_by_side(row: Row, widths: dict[str, int]) -> Iterator[str]:
    wrapped = (render.wrapped(row[name], w) for name, w in widths.items())
    for parts in itertools.zip_longest(*wrapped, fillvalue=""):
        padded = map(cells.set_cell_size, parts, widths.values())
        yield _GAP.join(padded).rstrip()
