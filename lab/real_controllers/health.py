"""The core manager's health checks, in real time."""

import time

from lab import cluster as lab_cluster
from lab import report
from lab.scenario import Collection
from lab.scenario import Need
from lab.scenarios.stage import Failed
from lab.scenarios.stage import Stage

SCENARIOS = Collection(Need.REAL_CONTROLLERS, Need.STAND_IN_CLOUD, side="core")
scenario = SCENARIOS.add

_WORKER = lab_cluster.WORKER


@scenario(whole_cluster=True, from_nothing=True, alone=True, real_time=True)
def worker_never_joins(stage: Stage) -> None:
    """A health check replaces an upgrade's new worker, after ten minutes."""
    stage.request_cluster()
    stage.wait_until_complete()
    cluster = stage.cluster
    (old,) = cluster.servers(_WORKER)
    cluster.hold("join", _WORKER)
    cluster.upgrade()
    started = time.monotonic()
    last_said = None

    def new_workers() -> set[str]:
        """Return the new servers' names, and check that no harm is done."""
        nonlocal last_said
        names = {server.name for server in cluster.servers(_WORKER)}
        row, group = cluster.row(), cluster.group(_WORKER)
        if old.name not in names or not (row and group):
            raise Failed("The only working node, or a record, has gone.")
        if names != {old.name} and row.status.endswith("_COMPLETE"):
            raise Failed(f"{row.status}, but the new worker has no Node.")
        said = f"{group.status}: {group.status_reason}"
        if said != last_said:
            report.say(f"{time.monotonic() - started:6.0f} s  {said}")
            last_said = said
        return names - {old.name}

    stage.wait(new_workers, "the new worker's server")
    (first,) = new_workers()
    stage.wait(lambda: new_workers() - {first}, "the replacement")
    stage.wait(lambda: first not in new_workers(), "the first one to go")
    if "MachineMarkedUnhealthy" not in _events(stage, first):
        raise Failed(f"It was not a health check that replaced {first}.")
    if left := [one for one in stage.inventory() if first in one]:
        raise Failed(f"The replaced machine left {', '.join(left)}.")
    stage.settle()
    stage.wait(new_workers, "the second new worker's server")
    stage.expect("node-not-joined", "replaced")
    stage.delete()


def _events(stage: Stage, name: str) -> set[str]:
    return {
        event["reason"]
        for event in stage.lab.kube.list("Event")
        if event["involvedObject"].get("name") == name
    }
