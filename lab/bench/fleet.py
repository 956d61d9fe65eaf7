"""Measurements over hundreds of clusters."""

from collections.abc import Callable
from collections.abc import Sequence
from concurrent import futures
import dataclasses
import functools
import json
import statistics
import threading
import time

from magnum.drivers.common import driver

from lab import cluster as lab_cluster
from lab import fixture
from lab.bench import copies
from lab.bench import measures
from lab.bench.measures import GROUP
from lab.bench.measures import Table
from lab.magnum import command

Jobs = Callable[[], Sequence[Callable[[], object]]]

_STALLED = measures.scaled(200)
_HEALTHY = measures.scaled(1000)
# Long enough for each look at the cloud, and each try, to come round again.
_MINUTES = 11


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


def run_together(listing: Jobs, check: bool = False) -> None:
    """A thread for each cluster, as in Magnum, which only logs errors."""
    # Magnum fills its table of drivers without a lock.
    driver.Driver.get_drivers()
    jobs = listing()
    with futures.ThreadPoolExecutor(len(jobs)) as pool:
        started = [pool.submit(job) for job in jobs]
    for each in started if check else ():
        each.result()


def _list(lab: fixture.Lab) -> None:
    argv = ["--config-file", str(lab.magnum.conf_path), "list", "--all"]
    done = command.run(lab.magnum, [*argv, "-f", "json"], {}, lambda: None)
    if len({row["cluster"] for row in json.loads(done.stdout)}) != _STALLED:
        raise RuntimeError(f"list did not show {_STALLED}: {done.stderr}")


def _once(lab: fixture.Lab, task: Callable[[], object]) -> measures.Cost:
    return measures.cost_of(lab, lambda check: task(), repeats=0, pause=1)


def rounds() -> Table:
    """200 stuck operations among 1,000 idle clusters of ten machines"""
    yield "Task", "Kubernetes requests", "Cloud calls", *measures.TIMES
    with measures.new_lab() as lab:
        _add_stalled(lab).copy(_HEALTHY - 1)
        # It writes the copies' reasons, which is not what is measured.
        lab.magnum.poll()
        one_round = functools.partial(
            run_together, lab.magnum.status_jobs, check=True
        )
        lab.magnum.restart()
        yield _row("first round after a restart", _once(lab, one_round))
        costs = measures.over_minutes(lab, one_round, _MINUTES)
        for label, pick in (("median", statistics.median_low), ("most", max)):
            columns = zip(*map(dataclasses.astuple, costs), strict=True)
            cost = measures.Cost(*map(pick, columns))
            yield _row(f"later rounds, {label}", cost)
        yield _row("`list --all`", _once(lab, functools.partial(_list, lab)))
    # A lab of its own, because upstream's polls change the records.
    with measures.new_lab() as lab:
        _add_stalled(lab)
        lab.magnum.restart(plugin=False)
        cost = _once(
            lab, functools.partial(run_together, lab.magnum.status_jobs)
        )
        yield _row("upstream's round, without the idle clusters", cost)


def _row(task: str, cost: measures.Cost) -> tuple[object, ...]:
    return task, cost.requests, cost.cloud_calls, *cost.times()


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
