"""Script: run the command, then print its CPU time and that of deciding."""

import sys
import time
from typing import Any
from unittest import mock

from magnum_cluster_api_fix.command import main
from magnum_cluster_api_fix.command.common import dry_run

_plan = dry_run.plan
_deciding: list[float] = []


def _timed(*arguments: Any) -> Any:
    began = time.process_time()
    found = _plan(*arguments)
    _deciding.append(time.process_time() - began)
    return found


if __name__ == "__main__":
    with mock.patch.object(dry_run, "plan", _timed):
        main.main()
    print(f"{time.process_time():.1f} {sum(_deciding):.1f}", file=sys.stderr)
