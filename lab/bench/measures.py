"""The measurements. Each yields the rows of one table."""

from collections.abc import Callable
from collections.abc import Iterator
import dataclasses
import datetime
import gc
import os
import statistics
import time
import tracemalloc
from typing import Any
from unittest import mock

import fixtures
from oslo_utils import timeutils
import psutil

from lab import cluster as lab_cluster
from lab import fixture
from magnum_cluster_api_fix.clients.kube import Kube

Table = Iterator[tuple[object, ...]]

GROUP = "zz-draining"

_REPEATS = 15
_PERIOD = 10
TIMES = ("Seconds", "CPU seconds", "Servers' CPU seconds")
COLUMNS = (
    *("Driver", "Kubernetes requests", "Of them Lease", "Cloud calls"),
    *("Database writes", "ms", "Ratio"),
)


@dataclasses.dataclass(frozen=True)
class Cost:
    seconds: float
    requests: int
    leases: int
    cloud_calls: int
    db_writes: int
    # Of this process, and of the API server and etcd.
    cpu: float
    servers_cpu: float

    def times(self) -> list[str]:
        found = (self.seconds, self.cpu, self.servers_cpu)
        return [f"{each:.2f}" for each in found]


def scaled(count: int) -> int:
    """Return a fleet's size, which ``BENCH_SCALE=0.2`` makes a fifth."""
    return round(count * float(os.environ.get("BENCH_SCALE", "1")))


def _clocks() -> tuple[float, float, float]:
    servers = (each.cpu_times() for each in psutil.Process().children())
    of_servers = sum(each.user + each.system for each in servers)
    return time.perf_counter(), time.process_time(), of_servers


class _Lab(fixture.Lab):
    def _setUp(self) -> None:
        super()._setUp()
        # The watch cache has to catch up with the wipe, and fill.
        time.sleep(2)


def new_lab() -> fixture.Lab:
    return _Lab(proxied=False)


def draining(
    lab: fixture.Lab, groups: int, machines: int = 1
) -> lab_cluster.Cluster:
    """Return a cluster whose last worker group drains.

    Last, because upstream's poll raises at that group and skips the rest.
    """
    names = [*(f"group-{n}" for n in range(groups - 2)), GROUP]
    cluster = lab.seed_cluster(
        groups=dict.fromkeys(names, machines), workers=machines
    )
    cluster.hold("drain", GROUP)
    cluster.delete_group(GROUP)
    lab.controllers.settle()
    lab.magnum.poll()
    return cluster


def cost_of(
    lab: fixture.Lab,
    task: Callable[[bool], object],
    repeats: int = _REPEATS,
    pause: float = 0.05,
) -> Cost:
    """The median time of a task, and what its last run asked for."""
    times = []
    for _ in range(repeats + 1):
        # For the audit log to catch up.
        time.sleep(pause)
        lab.kube.audit.clear()
        lab.cloud.faults.clear_log()
        writes, began = lab.magnum.db_writes, _clocks()
        task(False)
        times.append([b - a for a, b in zip(began, _clocks(), strict=True)])
    time.sleep(0.2)
    requests = lab.kube.audit.requests()
    # The first run connects and discovers.
    seconds, cpu, servers_cpu = map(
        statistics.median, zip(*times[1:] or times, strict=True)
    )
    return Cost(
        seconds,
        len(requests),
        sum(resource == "leases" for _, resource in requests),
        len(lab.cloud.faults.requests),
        lab.magnum.db_writes - writes,
        cpu,
        servers_cpu,
    )


def pass_time(lab: fixture.Lab, seconds: float) -> None:
    """Move the package's clock on, until the lab ends."""
    later = timeutils.utcnow() + datetime.timedelta(seconds=seconds)
    lab.useFixture(
        fixtures.MockPatchObject(timeutils, "utcnow", lambda: later)
    )


def over_minutes(
    lab: fixture.Lab, task: Callable[[], object], minutes: int
) -> list[Cost]:
    """What a task costs in each of Magnum's rounds."""
    costs = []
    for _ in range(minutes * 60 // _PERIOD):
        pass_time(lab, _PERIOD)
        costs.append(cost_of(lab, lambda check: task(), repeats=0))
    return costs


def resident_mib() -> float:
    with open("/proc/self/statm") as statm:
        pages = int(statm.read().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def both_sides(
    lab: fixture.Lab,
    label: str,
    task: Callable[[bool], object],
    repeats: int = _REPEATS,
) -> Table:
    costs = {}
    # The package goes first, because upstream's polls can end an operation.
    for side, plugin in (("package", True), ("upstream", False)):
        lab.magnum.restart(plugin)
        costs[side] = cost_of(lab, task, repeats)
    for side, cost in reversed(costs.items()):
        ratio = cost.seconds / costs["upstream"].seconds
        yield (
            label,
            side,
            *(cost.requests, cost.leases, cost.cloud_calls, cost.db_writes),
            f"{cost.seconds * 1000:.0f}",
            f"{ratio:.2f}",
        )


def polls() -> Table:
    """One poll that finds no change"""
    yield "Poll", *COLUMNS
    for groups in (2, 50):
        with new_lab() as lab:
            draining(lab, groups)
            label = f"{groups} groups, one draining"
            yield from both_sides(lab, label, lab.magnum.poll)
    with new_lab() as lab:
        lab.seed_cluster(groups={GROUP: 1})
        yield from both_sides(lab, "health, idle", lab.magnum.poll_health)
    with new_lab() as lab:
        cluster = lab.create_cluster(wait=False)
        cluster.hold("boot")
        lab.controllers.settle()
        yield from both_sides(lab, "a cluster being created", lab.magnum.poll)


def size() -> Table:
    """The package's poll as a cluster grows tenfold"""
    yield "Groups", "Machines", "Deleting", "Requests", "ms", "Peak MiB"
    for groups in (10, 100):
        with new_lab() as lab:
            cluster = draining(lab, groups, machines=10)
            for what in ("one group", "the cluster"):
                if what == "the cluster":
                    cluster.delete()
                cost = cost_of(lab, lab.magnum.poll, repeats=5)
                tracemalloc.start()
                lab.magnum.poll()
                peak = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
                yield (
                    groups,
                    groups * 10,
                    what,
                    cost.requests,
                    f"{cost.seconds * 1000:.0f}",
                    f"{peak / 2**20:.1f}",
                )


def drain() -> Table:
    """A drain in a cluster of 32 machines: a poll's mean over five minutes"""
    yield "Drain", "Kubernetes requests", "Objects listed", "Cloud calls"
    listed, list_all = [], Kube.list_all

    def counting(*args: Any, **kwargs: Any) -> list[Any]:
        found = list_all(*args, **kwargs)
        listed.extend(found)
        return found

    for label, minutes in (("young", 0), ("stalled", 60)):
        with new_lab() as lab, mock.patch.object(Kube, "list_all", counting):
            cluster = lab.seed_cluster(groups={GROUP: 1}, workers=30)
            cluster.hold("drain", GROUP)
            cluster.delete_group(GROUP)
            lab.controllers.settle()
            pass_time(lab, minutes * 60)
            lab.magnum.poll()
            listed.clear()
            costs = over_minutes(lab, lab.magnum.poll, 5)
            yield (
                label,
                f"{statistics.mean(c.requests for c in costs):.1f}",
                f"{len(listed) / len(costs):.1f}",
                f"{statistics.mean(c.cloud_calls for c in costs):.2f}",
            )


def endurance() -> Table:
    """The conductor over 1,000 polls with the package"""
    yield "Polls", "Resident MiB", "Python objects", "Threads", "Open files"
    with new_lab() as lab:
        draining(lab, 2)
        for number in range(1, 1001):
            lab.magnum.poll()
            if number in (100, 550, 1000):
                lab.magnum.logs.clear()
                gc.collect()
                yield (
                    number,
                    f"{resident_mib():.1f}",
                    len(gc.get_objects()),
                    len(os.listdir("/proc/self/task")),
                    len(os.listdir("/proc/self/fd")),
                )
