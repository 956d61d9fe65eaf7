"""The measurements. Each yields the rows of one table."""

from collections.abc import Callable
from collections.abc import Iterator
from concurrent import futures
import dataclasses
import gc
import os
import statistics
import time
import tracemalloc

from lab import cluster as lab_cluster
from lab import fixture

Table = Iterator[tuple[object, ...]]

GROUP = "zz-draining"

_REPEATS = 15
_SIDES = (("upstream", False), ("package", True))


@dataclasses.dataclass(frozen=True)
class Cost:
    seconds: float
    requests: int
    leases: int
    cloud_calls: int
    db_writes: int


def new_lab() -> fixture.Lab:
    return fixture.Lab(proxied=False)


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
        # For the audit log to catch up, or for shared lists to expire.
        time.sleep(pause)
        lab.kube.audit.clear()
        lab.cloud.faults.clear_log()
        writes, began = lab.magnum.db_writes, time.perf_counter()
        task(False)
        times.append(time.perf_counter() - began)
    time.sleep(0.2)
    requests = lab.kube.audit.requests()
    return Cost(
        # The first run connects and discovers.
        statistics.median(times[1:]),
        len(requests),
        sum(resource == "leases" for _, resource in requests),
        len(lab.cloud.faults.requests),
        lab.magnum.db_writes - writes,
    )


def _both_sides(
    lab: fixture.Lab, label: str, task: Callable[[bool], object]
) -> Table:
    costs = {}
    for side, plugin in _SIDES:
        lab.magnum.restart(plugin)
        cost = costs[side] = cost_of(lab, task)
        ratio = cost.seconds / costs["upstream"].seconds
        yield (
            label,
            side,
            *dataclasses.astuple(cost)[1:],
            f"{cost.seconds * 1000:.0f}",
            f"{ratio:.2f}",
        )


def polls() -> Table:
    """One poll that finds no change"""
    yield (
        "Poll",
        "Driver",
        "Kubernetes requests",
        "Of them Lease",
        "Cloud calls",
        "Database writes",
        "ms",
        "Ratio",
    )
    for groups in (2, 50):
        with new_lab() as lab:
            draining(lab, groups)
            label = f"{groups} groups, one draining"
            yield from _both_sides(lab, label, lab.magnum.poll)
    with new_lab() as lab:
        cluster = lab.seed_cluster(groups={GROUP: 1})
        yield from _both_sides(lab, "health, idle", lab.magnum.poll_health)
        cluster.create_group("booting")
        yield from _both_sides(lab, "a group being created", lab.magnum.poll)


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


def fleet() -> Table:
    """One round over 200 deleting clusters, a thread each as in Magnum"""
    yield (
        "Driver",
        "Kubernetes requests",
        "Seconds",
        "Of them conductor CPU",
        "Polls that raised",
    )
    with new_lab() as lab:
        for _ in range(200):
            lab.seed_cluster(workers=0).delete()
            # Its first poll writes a reason, which is not what is measured.
            lab.magnum.status_jobs()[-1]()

        def one_round(check: bool) -> None:
            nonlocal cpu, raised
            cpu = time.process_time()
            jobs = lab.magnum.status_jobs()
            with futures.ThreadPoolExecutor(len(jobs)) as pool:
                polled = [pool.submit(job) for job in jobs]
            cpu = time.process_time() - cpu
            raised = sum(poll.exception() is not None for poll in polled)

        cpu, raised = 0.0, 0
        for side, plugin in reversed(_SIDES):
            lab.magnum.restart(plugin)
            cost = cost_of(lab, one_round, repeats=1, pause=5)
            yield (
                side,
                cost.requests,
                f"{cost.seconds:.1f}",
                f"{cpu:.1f}",
                raised,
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
                with open("/proc/self/statm") as statm:
                    pages = int(statm.read().split()[1])
                yield (
                    number,
                    f"{pages * os.sysconf('SC_PAGE_SIZE') / 2**20:.1f}",
                    len(gc.get_objects()),
                    len(os.listdir("/proc/self/task")),
                    len(os.listdir("/proc/self/fd")),
                )


ALL: dict[str, Callable[[], Table]] = {
    measure.__name__: measure for measure in (polls, size, fleet, endurance)
}
