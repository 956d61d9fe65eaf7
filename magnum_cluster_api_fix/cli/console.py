"""Writing to a terminal or a pipe."""

import json
from typing import Any
from typing import TextIO

from rich import console
from rich.text import Text

from magnum_cluster_api_fix.rules import text


def on(stream: TextIO) -> console.Console:
    """Rich itself honours ``NO_COLOR`` and leaves pipes plain."""
    return console.Console(
        file=stream, markup=False, emoji=False, highlight=False
    )


def styled(*parts: str | tuple[str, str]) -> Text:
    """Parts joined by spaces. Whatever they hold stays text."""
    pairs = (part if isinstance(part, tuple) else (part, "") for part in parts)
    return Text(" ").join(
        Text(text.printable(content), style)
        for content, style in pairs
        if content
    )


def print_json(stream: TextIO, document: dict[str, Any]) -> None:
    json.dump(document, stream, indent=2)
    stream.write("\n")
