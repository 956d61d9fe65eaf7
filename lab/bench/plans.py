"""What the command's largest plans cost."""

import pathlib
import subprocess
import sys

from lab import fixture
from lab.bench import measures
from lab.fake_controllers import network as provider

_SCRIPT = pathlib.Path(__file__).with_name("timed_command.py")
_PORTS_OF_A_CLUSTER = 100


def plans() -> measures.Table:
    """A plan, printed by a new process. Start-up is included"""
    yield "Plan", "Size", "Planned steps", "CPU seconds", "Of them deciding"
    with measures.new_lab() as lab:
        for ports in (0, 2000, 20000):
            _add_dead_ports(lab, ports)
            cost = _cost(lab, ports, "leftovers", "--all", "--delete")
            yield "`leftovers --all --delete`", f"{ports:,} ports", *cost
    for machines in (100, 1000):
        with measures.new_lab() as lab:
            uuid = _emptied(lab, machines)
            cost = _cost(lab, machines, "repair", uuid, "--full")
            yield "`repair`", f"{machines:,} machines", *cost


def _add_dead_ports(lab: fixture.Lab, total: int) -> None:
    for number in range(len(lab.cloud.ports), total):
        stack = f"kube-{number // _PORTS_OF_A_CLUSTER:05}"
        described = provider.description(stack)
        lab.cloud.add_port(
            f"{stack}-blue-{number:05}-0", description=described
        )


def _emptied(lab: fixture.Lab, machines: int) -> str:
    """Return the UUID of a stuck deletion whose servers have gone."""
    cluster = lab.seed_cluster(workers=machines - 1)
    lab.controllers.take_down("provider")
    cluster.delete()
    lab.controllers.settle()
    for server in cluster.servers():
        lab.cloud.delete_server(server)
    return cluster.uuid


def _cost(lab: fixture.Lab, least: int, *words: str) -> tuple[str, ...]:
    options = ("--config-file", str(lab.magnum.conf_path))
    done = subprocess.run(
        [sys.executable, _SCRIPT, *options, *words, "--older-than", "0"],
        capture_output=True,
        text=True,
    )
    steps, said = done.stdout.count("\nplanned: "), done.stderr.splitlines()
    if steps < least or len(said) != 1:
        raise RuntimeError(f"{steps} steps were planned: {done.stderr}")
    return f"{steps:,}", *said[0].split()
