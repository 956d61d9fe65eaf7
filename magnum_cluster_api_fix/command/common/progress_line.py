"""One line on a terminal that says what a long command is doing."""

from collections.abc import Iterator
from collections.abc import Sequence
import os
from typing import TextIO
from typing import TypeVar

T = TypeVar("T")

_ERASE = "\r\x1b[K"


class Line:
    """A line of progress, in which each text replaces the last.

    Clear it before any other output.
    """

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._is_shown = stream, False
        self.is_on = stream.isatty() and os.environ.get("TERM") != "dumb"

    def show(self, doing: str) -> None:
        if self.is_on:
            print(f"{_ERASE}{doing}...", end="", file=self._stream, flush=True)
            self._is_shown = True

    def each(self, doing: str, things: Sequence[T]) -> Iterator[T]:
        """Yield the things, and show how many have had their turn."""
        for number, thing in enumerate(things, 1):
            self.show(f"{doing} {number} of {len(things)}")
            yield thing

    def clear(self) -> None:
        if self._is_shown:
            print(_ERASE, end="", file=self._stream, flush=True)
            self._is_shown = False
