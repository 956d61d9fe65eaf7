"""Services that one run keeps up, and later runs attach to."""

from collections.abc import Iterator
import contextlib
import fcntl
from pathlib import Path
import time
from typing import IO
from typing import NoReturn

from lab import command_line
from lab import programs
from lab import report
from lab.real_cloud import cloud
from lab.real_cloud import services
from lab.real_cloud import site as sites


class Unavailable(command_line.Refused):
    """Services are kept already, or none are."""


def keep(folder: Path) -> NoReturn:
    """Start the services, and run them until interrupted."""
    record = _record()
    with open(record, "a") as file:
        # The lock ends with this process, so no stale record misleads.
        if not _try_lock(file, fcntl.LOCK_EX):
            raise Unavailable("Another run keeps the services already.")
        file.truncate(0)
        with services.Services(folder) as running:
            file.write(running.cloud.site.to_json())
            file.flush()
            report.say(
                f"Ready for `tools/run cloud -- --attach`. The logs are in "
                f"{folder}. Ctrl-C stops the services."
            )
            while True:
                running.check_running()
                time.sleep(1)


@contextlib.contextmanager
def attached() -> Iterator[cloud.Cloud]:
    """Use the kept services. Runs take turns, as each compares the cloud."""
    record = _record()
    with open(record.with_suffix(".lock"), "w") as turn:
        if not _try_lock(turn, fcntl.LOCK_EX):
            report.say("Waiting for another run that is attached")
            fcntl.flock(turn, fcntl.LOCK_EX)
        with open(record, "a") as file:
            is_kept = not _try_lock(file, fcntl.LOCK_SH)
        if not (is_kept and (text := record.read_text())):
            raise Unavailable(
                "No services are ready. Start them with "
                "`tools/run cloud -- --keep`, and wait until it says so."
            )
        yield cloud.Cloud(sites.Site.from_json(text))


def _record() -> Path:
    programs.cache_folder().mkdir(parents=True, exist_ok=True)
    return programs.cache_folder() / "kept-cloud.json"


def _try_lock(file: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
