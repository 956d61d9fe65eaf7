"""The audit file: one JSON object on each line, only ever appended to."""

from collections.abc import Mapping
import errno
import json
import os
import pathlib
import stat
from typing import Any

FORMAT_VERSION = 1
HOW_TO_CHOOSE = (
    "Name a file on lasting storage with --audit-file FILE before the "
    "subcommand, or with [cluster_api_fix] audit_file."
)

# Root must not follow a link that Magnum's user has made, or wait for a pipe.
_FLAGS = os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK


class Unwritable(Exception):
    def __init__(self, why: str) -> None:
        self.problem = f"No change is made without an audit record, and {why}."
        super().__init__(f"{self.problem} {HOW_TO_CHOOSE}")


def looks_writable(path: pathlib.Path) -> bool:
    """Say whether the permissions allow a write, and create nothing."""
    if os.path.lexists(path):
        is_file = stat.S_ISREG(path.lstat().st_mode)
        return is_file and os.access(path, os.R_OK | os.W_OK)
    folder = next(filter(os.path.exists, path.absolute().parents))
    return folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)


def create(path: pathlib.Path) -> None:
    """Create the file if it is missing. Raises ``OSError``."""
    _append(path, b"")


def append(path: pathlib.Path, entry: Mapping[str, Any]) -> None:
    """Append an entry, and wait until it is on the disk.

    Raises ``OSError``.
    """
    line = json.dumps({"version": FORMAT_VERSION, **entry})
    _append(path, f"{line}\n".encode())


def _append(path: pathlib.Path, data: bytes) -> None:
    # It is opened each time, so that it can be rotated while `watch` runs.
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(path, _FLAGS, 0o600)
    try:
        found = os.fstat(descriptor)
        if not stat.S_ISREG(found.st_mode):
            raise OSError(errno.EINVAL, "Not a regular file")
        # A full disk may have cut the last line short.
        size = found.st_size
        if size and os.pread(descriptor, 1, size - 1) != b"\n":
            data = b"\n" + data
        while data:
            data = data[os.write(descriptor, data) :]
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
    if not size:
        _sync_folder(path.parent)


def _sync_folder(folder: pathlib.Path) -> None:
    """Make a new file's name survive a crash of the host."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
