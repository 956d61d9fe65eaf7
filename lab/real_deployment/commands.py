"""Run a set-up command to its end."""

from collections.abc import Mapping
from collections.abc import Sequence
import os
from pathlib import Path
import subprocess

from lab import processes

_TIMEOUT = 900


def run(
    argv: Sequence[str | Path],
    log: Path,
    env: Mapping[str, str] | None = None,
) -> None:
    """Append the output to ``log``, and raise with its end on a failure."""
    with open(log, "ab") as output:
        status = subprocess.call(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env={**os.environ, **(env or {})},
            cwd=log.parent,
            timeout=_TIMEOUT,
        )
    if status:
        raise processes.ProcessError(
            f"{Path(argv[0]).name}: Exit status {status}. Its log ends:\n"
            f"{log.read_text(errors='replace')[-3000:]}"
        )
