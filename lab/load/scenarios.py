"""Each scenario asserts outcomes only, and returns its figures as text."""

from lab.load import site as load_site

# isort: split
from collections.abc import Callable
import time

from lab import cluster as lab_cluster
from lab import processes
from lab.load.site import Site
from lab.magnum import rows
from lab.real_deployment import conductors
from lab.real_deployment import deletions
from lab.real_deployment import leftovers
from lab.real_deployment.conductors import PATCHED
from lab.real_deployment.conductors import UNPATCHED
from lab.real_deployment.deletions import Deletion
from lab.real_deployment.deletions import expect
from lab.scenario import Collection
from lab.scenario import Need

SCENARIOS = Collection(Need.REAL_CONDUCTORS)
scenario = SCENARIOS.add

_EIGHT_GROUPS = {f"pool-{number}": 2 for number in range(1, 9)}
_DEFAULT_GROUPS = [lab_cluster.MASTER, lab_cluster.WORKER]
_OTHER_OPERATIONS: dict[str, Callable[[lab_cluster.Cluster], None]] = {
    "create": lambda cluster: cluster.create_group("added", 2),
    "resize": lambda cluster: cluster.resize(lab_cluster.WORKER, 3),
    "upgrade": lambda cluster: cluster.upgrade(),
}


@scenario()
def groups(site: Site) -> str:
    """Delete 8 groups at once while a controller writes the Cluster."""
    site.conductors.run(PATCHED, PATCHED)
    cluster = site.lab.seed_cluster(groups={**_EIGHT_GROUPS, "kept": 2})
    kept = [s for g in (*_DEFAULT_GROUPS, "kept") for s in cluster.servers(g)]
    asked = [Deletion(cluster, name) for name in _EIGHT_GROUPS]
    with site.busy_controller(cluster):
        started = _ask_at_once(site, asked)
        deletions.expect_finished(asked)
        _expect_settled(cluster)
        seconds = time.monotonic() - started
    expect(sorted(cluster.groups()), [*_DEFAULT_GROUPS, "kept"])
    expect(cluster.servers(), sorted(kept, key=lambda server: server.name))
    expect(len(cluster.server_groups()), 3, "server groups")
    return f"8 groups gone in {seconds:.1f} s (target: 20 s)"


@scenario()
def notifications(site: Site) -> str:
    """Count the completion notifications of each kind of operation."""
    site.conductors.run(PATCHED, PATCHED)
    seed = site.lab.seed_cluster
    updated = [(seed(), ask) for ask in _OTHER_OPERATIONS.values()]
    shrunk = [seed(groups={"pool": 1}) for _ in range(3)]
    deleted = [seed() for _ in range(3)]
    asked = [Deletion(cluster, "pool") for cluster in shrunk]
    asked += map(Deletion, deleted)
    with site.requests.at_once():
        for cluster, ask in updated:
            ask(cluster)
        for deletion in asked:
            deletion.ask()
    deletions.expect_finished(asked)
    survivors = [cluster for cluster, _ in updated] + shrunk
    for cluster in survivors:
        _expect_settled(cluster)
    sent = site.completions()
    expected = {cluster: ["update success"] for cluster in survivors}
    expected |= {cluster: ["delete success"] for cluster in deleted}
    expect(
        {cluster.name: sent[cluster.uuid] for cluster in expected},
        {cluster.name: events for cluster, events in expected.items()},
    )
    return f"one notification for each of {len(expected)} operations"


@scenario()
def beside(site: Site) -> str:
    """Delete groups beside a create, a resize and an upgrade."""
    site.conductors.run(PATCHED, PATCHED)
    cases = [
        (site.lab.seed_cluster(groups={"before": 1, "after": 1}), operation)
        for operation in list(_OTHER_OPERATIONS) * 2
    ]
    asked = []
    with site.requests.at_once():
        for cluster, operation in cases:
            before, after = (Deletion(cluster, g) for g in ("before", "after"))
            before.ask()
            _OTHER_OPERATIONS[operation](cluster)
            after.ask()
            asked += [before, after]
    deletions.expect_finished(asked)
    for cluster, operation in cases:
        _expect_settled(cluster)
        # Upstream can call an update complete on a stale "Running" phase.
        site.lab.controllers.settle()
        _expect_carried_out(cluster, operation)
    # A late write of the other operation could still put an entry back.
    deletions.expect_finished(asked)
    return f"{len(asked)} deletions beside {len(cases)} other operations"


@scenario()
def clusters(site: Site) -> str:
    """Delete 50 clusters at once."""
    site.conductors.run(PATCHED, PATCHED)
    bystander = site.lab.seed_cluster()
    asked = [Deletion(site.lab.seed_cluster()) for _ in range(50)]
    started = _ask_at_once(site, asked)
    deletions.expect_finished(asked, timeout=600)
    seconds = time.monotonic() - started
    sent = site.completions()
    for deletion in asked:
        cluster = deletion.cluster
        expect(leftovers.of(site.lab, cluster), [], cluster.name)
        expect(sent[cluster.uuid], ["delete success"], cluster.name)
    expect(bystander.row().status, "CREATE_COMPLETE")
    expect(len(bystander.servers()), 2, "the bystander's servers")
    return f"50 clusters gone in {seconds:.1f} s"


@scenario()
def crash(site: Site) -> str:
    """Kill a conductor that holds the lock of a group and a cluster delete."""
    lab = site.lab
    # With one conductor, the holder is known.
    site.conductors.run(PATCHED)
    shrunk, deleted = lab.seed_cluster(groups={"pool": 2}), lab.seed_cluster()
    asked = [Deletion(shrunk, "pool"), Deletion(deleted)]
    lab.kube.faults.inject("hang", method="PATCH|DELETE", path="/clusters/")
    for deletion in asked:
        deletion.ask()
    processes.wait_until(
        lambda: all(_hung(site, one.cluster) for one in asked),
        "both deletions to reach Kubernetes",
    )
    site.conductors.kill()
    started = time.monotonic()
    lab.kube.faults.clear()
    for deletion in asked:
        expect(len(deletion.cluster.names("Lease")), 1, "Leases left held")
    expect("pool" in shrunk.entries(), True, "the entry is still there")
    site.conductors.run(PATCHED, PATCHED)
    deletions.expect_finished(asked)
    _expect_settled(shrunk)
    expect(leftovers.of(lab, deleted), [])
    seconds = time.monotonic() - started
    return f"both finished {seconds:.0f} s after the kill (Lease: 60 s)"


@scenario()
def slow_poll(site: Site) -> str:
    """Hang one cluster's polls for several periods, and delete in another."""
    lab = site.lab
    # A poll then waits on its first request, so requests count polls.
    patient = conductors.Settings(
        conf={
            "cluster_api_fix": {"kubernetes_timeout": 300},
            "kubernetes": {"health_polling_interval": 3600},
        }
    )
    site.conductors.run(patient, patient)
    slow, other = (
        Deletion(lab.seed_cluster(groups={"pool": 1}), "pool")
        for _ in range(2)
    )
    lift = slow.cluster.hold("drain")
    slow.ask()
    processes.wait_until(
        lambda: "pool" not in slow.cluster.entries(), "the entry to go"
    )
    processes.wait_until(
        lambda: not slow.cluster.names("Lease"), "the request to end"
    )
    stack = slow.cluster.stack_id
    lab.kube.faults.inject("hang", path=stack, seconds=300)
    lab.kube.faults.inject("hang", query=stack, seconds=300)
    periods_over = time.monotonic() + 4 * load_site.PERIOD
    other.ask()
    deletions.expect_finished([other])
    time.sleep(max(0, periods_over - time.monotonic()))
    waiting = _hung(site, slow.cluster)
    expect(waiting in (1, 2), True, f"{waiting} polls wait in 2 conductors")
    lab.kube.faults.clear()
    lift()
    deletions.expect_finished([slow])
    return f"{waiting} polls waiting in 2 conductors after 4 periods"


# The last, since it leaves stuck clusters behind.
@scenario()
def rolling_upgrade(site: Site) -> str:
    """Compare one patched and one unpatched conductor with two unpatched."""
    mixed = _mixed_workload(site, PATCHED, UNPATCHED)
    alone = _mixed_workload(site, UNPATCHED, UNPATCHED)
    figures = ", ".join(f"{k} {mixed[k]} against {alone[k]}" for k in mixed)
    worse = [measure for measure in mixed if mixed[measure] > alone[measure]]
    expect(worse, [], figures)
    return f"mixed against unpatched: {figures}"


def _mixed_workload(
    site: Site, *settings: conductors.Settings
) -> dict[str, int]:
    """Return what went wrong in 6 lone deletions and 8 contending ones."""
    site.conductors.run(*settings)
    seed = site.lab.seed_cluster
    lone = [Deletion(seed(groups={"pool": 2}), "pool") for _ in range(3)]
    lone += [Deletion(seed()) for _ in range(3)]
    busy = seed(groups=_EIGHT_GROUPS)
    asked = lone + [Deletion(busy, name) for name in _EIGHT_GROUPS]
    with site.busy_controller(busy):
        _ask_at_once(site, asked)
        # Some never finish. Each round lets the controllers catch up, so
        # that the count does not depend on the speed of the machine.
        for _ in range(3):
            site.lab.controllers.settle()
            deletions.follow(asked, timeout=2 * load_site.PERIOD)
    return {
        "unfinished": sum(not one.finished for one in asked),
        "unfinished without contention": sum(not d.finished for d in lone),
        "lost or undone": sum(bool(one.harm) for one in asked),
    }


def _ask_at_once(site: Site, asked: list[Deletion]) -> float:
    """Return the time at which the requests left."""
    with site.requests.at_once():
        for deletion in asked:
            deletion.ask()
        return time.monotonic()


def _hung(site: Site, cluster: lab_cluster.Cluster) -> int:
    return sum(
        request.fault == "hang"
        and cluster.stack_id in request.path + request.query
        for request in site.lab.kube.faults.requests
    )


def _expect_settled(cluster: lab_cluster.Cluster) -> None:
    def status() -> str:
        return cluster.row().status

    processes.wait_until(
        lambda: status() in ("UPDATE_COMPLETE", "UPDATE_FAILED"),
        f"{cluster.name} to settle",
        timeout=180,
        interval=0.25,
    )
    expect(status(), "UPDATE_COMPLETE", cluster.row().status_reason)


def _expect_carried_out(cluster: lab_cluster.Cluster, operation: str) -> None:
    servers = {
        lab_cluster.MASTER: 1,
        lab_cluster.WORKER: 3 if operation == "resize" else 1,
        **({"added": 2} if operation == "create" else {}),
    }
    version = rows.NEXT_KUBE_TAG if operation == "upgrade" else rows.KUBE_TAG
    what = f"{operation} of {cluster.name}"
    found = {name: len(cluster.servers(name)) for name in cluster.groups()}
    expect(found, servers, what)
    expect({*cluster.entries()}, servers.keys() - {lab_cluster.MASTER}, what)
    expect(cluster.object()["spec"]["topology"]["version"], version, what)
