"""Tell the user how a run goes, and keep its logs if it fails."""

from collections.abc import Iterator
import contextlib
from pathlib import Path
import shutil
import tempfile
import time

from lab import shared


def say(text: str) -> None:
    print(text, flush=True)


@contextlib.contextmanager
def timed(title: str) -> Iterator[None]:
    say(title)
    started = time.monotonic()
    yield
    say(f"    ok in {time.monotonic() - started:.0f} s")


def keep_logs() -> None:
    kept = Path(tempfile.mkdtemp(prefix="magnum-lab-logs-"))
    for pattern in ("*.log", "*/audit.log"):
        for log in shared.folder().glob(pattern):
            shutil.copy(log, kept)
    say(f"The servers' logs are in {kept}")
