"""Measurements over hundreds of clusters."""

from collections.abc import Callable
from collections.abc import Sequence
from concurrent import futures
import functools
import gc
import json
import statistics
import threading
import time

from lab import cluster as lab_cluster
from lab import fixture
from lab.bench import copies
from lab.bench import measures
from lab.bench.measures import GROUP
from lab.bench.measures import Table
from lab.magnum import command

Jobs = Callable[[], Sequence[Callable[[], object]]]

_STALLED = 200
_HEALTHY = 1000


def _budget(lab: fixture.Lab, cluster: lab_cluster.Cluster) -> None:
    cluster.hold("drain", GROUP)
    cluster.delete_group(GROUP)


def _stray_server(lab: fixture.Lab, cluster: lab_cluster.Cluster) -> None:
    lab.cloud.add_server(f"{cluster.stack_id}-{GROUP}-x7k2p", cluster.project)
    cluster.delete_group(GROUP)


def _locked_server(lab: fixture.Lab, cluster: lab_cluster.Cluster) -> None:
    cluster.servers(GROUP)[0].locked = True
    cluster.delete_group(GROUP)


def _foreign_port(lab: fixture.Lab, cluster: lab_cluster.Cluster) -> None:
    lab.cloud.add_port("own", cluster.project, network_id=cluster.network().id)
    cluster.delete()


def _blocked_resize(lab: fixture.Lab, cluster: lab_cluster.Cluster) -> None:
    cluster.hold("drain", GROUP)
    cluster.resize(GROUP, 0)


def _full_quota(lab: fixture.Lab, cluster: lab_cluster.Cluster) -> None:
    lab.cloud.server_quotas[cluster.project] = len(cluster.servers())
    cluster.create_group("more")


def _never_joins(lab: fixture.Lab, cluster: lab_cluster.Cluster) -> None:
    cluster.hold("join", lab_cluster.MASTER)
    cluster.upgrade()


def _paused(lab: fixture.Lab, cluster: lab_cluster.Cluster) -> None:
    cluster.pause()
    cluster.resize(GROUP, 2)


_TROUBLES = (
    *(_budget, _stray_server, _locked_server, _foreign_port),
    *(_blocked_resize, _full_quota, _never_joins, _paused),
)


def _add_stalled(lab: fixture.Lab) -> copies.Original:
    """Return a healthy cluster, to copy once the controllers may stop."""
    clusters = []
    for number, trouble in enumerate(_TROUBLES):
        cluster = lab.seed_cluster(groups={GROUP: 1}, project=f"own{number}")
        trouble(lab, cluster)
        clusters.append(cluster)
    healthy = lab.seed_cluster(workers=9, project="own-healthy")
    lab.run_for(minutes=60, every=20)
    originals = [copies.Original(lab, each) for each in (healthy, *clusters)]
    for original in originals[1:]:
        original.copy(_STALLED // len(_TROUBLES) - 1)
    return originals[0]


def run_together(listing: Jobs) -> None:
    """A thread for each cluster, as in Magnum, which only logs errors."""
    jobs = listing()
    with futures.ThreadPoolExecutor(len(jobs)) as pool:
        for job in jobs:
            pool.submit(job)


def _list(lab: fixture.Lab) -> None:
    argv = ["--config-file", str(lab.magnum.conf_path), "list", "--all"]
    done = command.run(lab.magnum, [*argv, "-f", "json"], {}, lambda: None)
    if len({row["cluster"] for row in json.loads(done.stdout)}) != _STALLED:
        raise RuntimeError(f"list did not show {_STALLED}: {done.stderr}")


def _once(lab: fixture.Lab, task: Callable[[], object]) -> measures.Cost:
    return measures.cost_of(lab, lambda check: task(), repeats=0, pause=1)


def rounds() -> Table:
    """200 stuck operations. A round is the mean over five minutes"""
    yield (
        *("Healthy clusters", "Task", "Kubernetes requests", "Cloud calls"),
        *("Most cloud calls", "Median seconds", "Most seconds", "More MiB"),
    )
    with measures.new_lab() as lab:
        healthy = _add_stalled(lab)
        for count in (1, _HEALTHY):
            healthy.copy(count - 1)
            lab.magnum.restart()
            gc.collect()
            yield count, "round", *_five_minutes_of_rounds(lab)
            cost = _once(lab, functools.partial(_list, lab))
            yield _row(count, "`list --all`", cost)
    # A lab of its own, because upstream's polls change the records.
    with measures.new_lab() as lab:
        _add_stalled(lab)
        lab.magnum.restart(plugin=False)
        cost = _once(
            lab, functools.partial(run_together, lab.magnum.status_jobs)
        )
        yield _row(1, "upstream's round", cost)


def _five_minutes_of_rounds(lab: fixture.Lab) -> tuple[object, ...]:
    one_round = functools.partial(run_together, lab.magnum.status_jobs)
    before = measures.resident_mib()
    # It writes the copies' reasons, which is not what is measured.
    one_round()
    costs = measures.over_five_minutes(lab, one_round)
    calls, times = [c.cloud_calls for c in costs], [c.seconds for c in costs]
    return (
        f"{statistics.mean(cost.requests for cost in costs):.1f}",
        *(f"{statistics.mean(calls):.1f}", max(calls)),
        *(f"{statistics.median(times):.1f}", f"{max(times):.1f}"),
        f"{measures.resident_mib() - before:.0f}",
    )


def _row(count: int, task: str, cost: measures.Cost) -> tuple[object, ...]:
    seconds = f"{cost.seconds:.1f}"
    return count, task, cost.requests, cost.cloud_calls, "", seconds, "", ""


def outages() -> Table:
    """A service hangs, and openstack_timeout is 30 s"""
    yield "Case", "Requests that hung", "Seconds"
    with measures.new_lab() as lab:
        _add_stalled(lab)
        lab.cloud.faults.inject("hang", path="/compute/")
        cost = _once(lab, functools.partial(_list, lab))
        yield "`list --all` of 200, Nova", _hung(lab), f"{cost.seconds:.1f}"
    with measures.new_lab() as lab:
        for _ in range(24):
            lab.seed_cluster(workers=0).delete()
        other = lab.seed_cluster(groups={GROUP: 1})
        other.delete_group(GROUP)
        lab.controllers.settle()
        lab.cloud.faults.clear_log()
        lab.cloud.faults.inject("hang", path="/loadbalancers")
        *waiting, last = lab.magnum.status_jobs()
        threads = [threading.Thread(target=job) for job in waiting]
        began = time.perf_counter()
        for thread in threads:
            thread.start()
        last()
        seconds = time.perf_counter() - began
        if other.group(GROUP) is not None:
            raise RuntimeError("The other cluster's poll did not finish")
        for thread in threads:
            thread.join()
        case = "Another cluster's poll behind 24 deletions, Octavia"
        yield case, _hung(lab), f"{seconds:.1f}"


def _hung(lab: fixture.Lab) -> int:
    return sum(each.fault == "hang" for each in lab.cloud.faults.requests)
