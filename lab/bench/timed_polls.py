"""Script: print the package's path, and a poll's median time and CPU time."""

import magnum.cmd  # noqa: F401

# isort: split
import contextlib
import statistics
import sys
import time

from magnum import objects
from magnum.common import context
from magnum.common import service
from magnum.service import periodic
from oslo_service import loopingcall

import magnum_cluster_api_fix

_REPEATS = 7


def _poll() -> tuple[float, float]:
    admin = context.make_admin_context(all_tenants=True)
    began, cpu = time.perf_counter(), time.process_time()
    (cluster,) = objects.Cluster.list(admin)
    with contextlib.suppress(loopingcall.LoopingCallDone):
        periodic.ClusterUpdateJob(admin, cluster).update_status()
    return time.perf_counter() - began, time.process_time() - cpu


if __name__ == "__main__":
    service.prepare_service(sys.argv)
    # The first connects, and writes this version's reason.
    _, *polls = (_poll() for _ in range(_REPEATS + 1))
    medians = map(statistics.median, zip(*polls, strict=True))
    print(magnum_cluster_api_fix.__file__, *(f"{m:.2f}" for m in medians))
