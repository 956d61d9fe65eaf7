"""Shows stuck operations with upstream alone, and then with the package.

Every line that starts with a bar is read from the running Magnum.
"""

from lab import fixture

# isort: split
import argparse
from collections.abc import Sequence
import pathlib
import shlex
import subprocess
import sys
import sysconfig
import textwrap

from lab import cluster as lab_cluster
from lab import command_line
from lab.magnum import pristine
from lab.scenarios import incidents

DEFAULT = "missing-deployment"
NO_WORKERS = "no-workers"

_COMMAND = "magnum-cluster-api-fix"
_MOST_STEPS = 40


class Surprise(Exception):
    """What the demo is there to show did not happen."""


def heading(text: str) -> None:
    print(f"\n== {text}\n", flush=True)


def quote(text: str) -> None:
    wrapped = textwrap.fill(
        text,
        79,
        initial_indent="| ",
        subsequent_indent="|     ",
        break_on_hyphens=False,
    )
    print(wrapped, flush=True)


def status(incident: incidents.Incident) -> list[str]:
    cluster, name = incident.cluster, incident.group
    row = cluster.group(name) if name else cluster.row()
    what = f"node group {name}" if name else "cluster"
    if row is None:
        lines = [f"{what}: gone"]
    else:
        lines = [f"{what}: {row.status}: {row.status_reason or '(no reason)'}"]
    if name:
        lines.append(f"cluster: {cluster.row().status}")
    return [*lines, f"its servers in Nova: {len(cluster.servers(name))}"]


def show(incident: incidents.Incident) -> None:
    for line in status(incident):
        quote(line)
    print()


def is_finished(incident: incidents.Incident) -> bool:
    cluster, name = incident.cluster, incident.group
    if cluster.servers(name):
        return False
    if name is None:
        return cluster.row() is None
    return (
        not cluster.group(name) and cluster.row().status == "UPDATE_COMPLETE"
    )


def with_upstream_alone(scenario: str) -> None:
    versions = (pristine.MAGNUM_VERSION, pristine.DRIVER_VERSION)
    magnum, driver = (".".join(map(str, version)) for version in versions)
    heading(f"Upstream alone: Magnum {magnum}, magnum-cluster-api {driver}")
    with fixture.Lab(plugin=False) as lab:
        incident = incidents.SCENARIOS[scenario](lab)

        def poll() -> list[str]:
            errors = lab.magnum.poll(check=False)
            for error in errors:
                quote(f"Magnum's poll raised {type(error).__name__}: {error}")
            show(incident)
            return [type(error).__name__ for error in errors]

        raised = poll()
        if scenario != DEFAULT:
            return
        print("The nodes drain and go. Magnum polls again.\n")
        incident.lift()
        lab.controllers.settle()
        if "MachineDeploymentNotFound" not in raised + poll():
            raise Surprise("Upstream did not raise MachineDeploymentNotFound.")
        print("The package is installed, Magnum restarts, and polls once.\n")
        lab.magnum.restart(plugin=True)
        lab.magnum.poll()
        show(incident)
        if not is_finished(incident):
            raise Surprise("The stuck group did not finish by itself.")


def with_the_package(scenario: str) -> None:
    heading("The same deletion with the package")
    with fixture.Lab() as lab:
        incident = incidents.SCENARIOS[scenario](lab)
        lab.magnum.poll()
        show(incident)
        if scenario != DEFAULT:
            command(lab, "explain", incident.cluster.name, expect=1)
        print("The cause is removed. Nobody asks Magnum again.\n")
        incident.lift()
        for _ in range(_MOST_STEPS):
            before = status(incident)[0]
            lab.controllers.step()
            lab.magnum.poll()
            if status(incident)[0] != before:
                show(incident)
            if is_finished(incident):
                return
        raise Surprise("The deletion did not finish.")


def with_the_command() -> None:
    heading("A boot volume that Cinder refuses to delete")
    with fixture.Lab() as lab:
        incident = incidents.stuck_volume(lab)
        lab.magnum.poll()
        names = (incident.cluster.name, incidents.GROUP)
        command(lab, "explain", *names, expect=1)
        command(
            lab, "repair", *names, "--older-than", "0", "--apply", expect=0
        )
        show(incident)
        if not is_finished(incident):
            raise Surprise("The repair did not finish the deletion.")


def without_workers() -> None:
    heading("A new cluster with three workers, and a quota of one server")
    with fixture.Lab(plugin=False) as lab:
        print("Upstream alone.\n")
        _show_cluster(_over_quota(lab), "CREATE_COMPLETE")
    with fixture.Lab() as lab:
        print("With the package, after 21 minutes.\n")
        cluster = _over_quota(lab)
        lab.run_for(minutes=21, every=21)
        _show_cluster(cluster, "CREATE_FAILED")
        command(lab, "explain", cluster.name, lab_cluster.WORKER, expect=1)
        print("The quota is raised. Nobody asks Magnum again.\n")
        lab.cloud.server_quotas.clear()
        lab.run_for(minutes=10, every=10)
        _show_cluster(cluster, "CREATE_COMPLETE")


def _over_quota(lab: fixture.Lab) -> lab_cluster.Cluster:
    lab.cloud.server_quotas[lab.cloud.project] = 1
    return lab.create_cluster(workers=3)


def _show_cluster(cluster: lab_cluster.Cluster, expected: str) -> None:
    row, workers = cluster.row(), cluster.servers(lab_cluster.WORKER)
    quote(f"cluster: {row.status}: {row.status_reason or '(no reason)'}")
    quote(f"its workers in Nova: {len(workers)} of 3")
    print()
    if row.status != expected:
        raise Surprise(f"The cluster is {row.status}, not {expected}.")


def command(lab: fixture.Lab, *arguments: str, expect: int) -> None:
    print(f"$ {shlex.join([_COMMAND, *arguments])}", flush=True)
    program = pathlib.Path(sysconfig.get_path("scripts"), _COMMAND)
    conf = ["--config-file", str(lab.magnum.conf_path)]
    code = subprocess.run([program, *conf, *arguments], check=False).returncode
    print()
    if code != expect:
        raise Surprise(f"The command exited with {code}, not {expect}.")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="tools/run demo", description=__doc__
    )
    parser.add_argument(
        "scenario",
        nargs="?",
        default=DEFAULT,
        choices=[*incidents.SCENARIOS, NO_WORKERS],
    )
    scenario = parser.parse_args(argv).scenario
    print("Starting etcd, kube-apiserver and Magnum on loopback.", flush=True)
    try:
        if scenario == NO_WORKERS:
            without_workers()
            return 0
        with_upstream_alone(scenario)
        with_the_package(scenario)
        if scenario == DEFAULT:
            with_the_command()
    except Surprise as surprise:
        print(f"The demo failed: {surprise}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    command_line.main(main)
