"""Run the operator's command in this process, as if it had its own.

Starting Python and importing Magnum takes seconds; the command itself
mostly takes a fraction of one.
"""

from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
import contextlib
import gc
import io
import logging
import os
import subprocess
import time
from unittest import mock
import warnings

from lab.magnum import database
from lab.magnum import fixture


class _SkippingClock:
    """Stands in for the ``time`` module: a sleep only moves the clock."""

    def __init__(self, meanwhile: Callable[[], object]) -> None:
        self._meanwhile = meanwhile
        self._skipped = 0.0

    def monotonic(self) -> float:
        return time.monotonic() + self._skipped

    def sleep(self, seconds: float) -> None:
        self._skipped += seconds
        self._meanwhile()


def run(
    magnum: fixture.Magnum,
    argv: Sequence[str],
    environment: Mapping[str, str],
    meanwhile: Callable[[], object],
) -> subprocess.CompletedProcess[str]:
    """Run the command, with ``environment`` added to this process's.

    :param meanwhile: called in place of each pause between retries.
    """
    from magnum_cluster_api_fix.command import main

    out, err = _stream("strict"), _stream("backslashreplace")
    with contextlib.ExitStack() as stack:
        stack.enter_context(magnum.set_aside())
        if not _reads_only(argv, str(magnum.conf_path)):
            stack.enter_context(database.set_aside())
        stack.enter_context(mock.patch.dict(os.environ, environment))
        stack.callback(gc.set_threshold, *gc.get_threshold())
        stack.enter_context(_new_logging())
        stack.enter_context(warnings.catch_warnings())
        stack.enter_context(contextlib.redirect_stdout(out))
        stack.enter_context(contextlib.redirect_stderr(err))
        clock = _SkippingClock(meanwhile)
        stack.enter_context(mock.patch("tenacity.time", clock))
        stack.enter_context(mock.patch("tenacity.nap.time", clock))
        try:
            code = main.main(argv)
        except SystemExit as stop:
            code = stop.code or 0
    return subprocess.CompletedProcess(argv, code, _text(out), _text(err))


def _reads_only(argv: Sequence[str], conf_path: str) -> bool:
    """Whether the lab's file is the command's whole configuration."""
    flags = [word for word in argv if word.startswith("--config-")]
    return flags == ["--config-file"] and conf_path in argv


@contextlib.contextmanager
def _new_logging() -> Iterator[None]:
    root, ours = logging.getLogger(), logging.getLogger(fixture.PLUGIN)
    before = [(log, log.handlers, log.level) for log in (root, ours)]
    root.handlers, ours.handlers = [], []
    root.setLevel(logging.WARNING)
    try:
        yield
    finally:
        for log, handlers, level in before:
            for added in log.handlers:
                added.close()
            log.handlers = handlers
            log.setLevel(level)


def _stream(errors: str) -> io.TextIOWrapper:
    """Encode like a pipe, so that text which cannot be printed fails here."""
    return io.TextIOWrapper(io.BytesIO(), "utf-8", errors)


def _text(stream: io.TextIOWrapper) -> str:
    stream.seek(0)
    return stream.read()
