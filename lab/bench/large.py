"""Measurements of the poll of one large cluster."""

import os
import pathlib
import subprocess
import sys
import tempfile

from lab import cluster as lab_cluster
from lab import command_line
from lab import fixture
from lab import shared
from lab.bench import measures
from lab.bench.measures import Table

_PACKAGE = "magnum_cluster_api_fix"
_SCRIPT = pathlib.Path(__file__).with_name("timed_polls.py")


def upgrade() -> Table:
    """A steady poll of an upgrade, whose groups of ten wait for a master"""
    yield "Groups", "Driver", "Kubernetes requests", *measures.TIMES
    for groups in (10, 20, 40):
        with measures.new_lab() as lab:
            names = (f"group-{number}" for number in range(groups - 1))
            cluster = lab.seed_cluster(
                groups=dict.fromkeys(names, 10), workers=10
            )
            cluster.hold("join", lab_cluster.MASTER)
            cluster.upgrade()
            lab.run()
            for side, plugin in (("package", True), ("upstream", False)):
                lab.magnum.restart(plugin)
                cost = measures.cost_of(lab, lab.magnum.poll, repeats=3)
                yield groups, side, cost.requests, *cost.times()


def deleting() -> Table:
    """A poll of a deleting cluster. Each version runs in a new process"""
    yield "Machines", "Version", "Seconds", "CPU seconds"
    groups = measures.scaled(100)
    with measures.new_lab() as lab, tempfile.TemporaryDirectory() as folder:
        _export_first_version(folder)
        measures.draining(lab, groups, machines=10).delete()
        lab.magnum.poll()
        for version, path in (("this one", shared.CHECKOUT), ("0.1", folder)):
            yield groups * 10, version, *_polls(lab, str(path))
        lab.magnum.restart(plugin=False)
        cost = measures.cost_of(lab, lab.magnum.poll, repeats=3)
        yield groups * 10, "upstream", *cost.times()[:2]


def _export_first_version(folder: str) -> None:
    """Unpack the last state of version 0.1 from the repository's history."""

    def git(*words: str) -> bytes:
        argv = ["git", "-C", str(shared.CHECKOUT), *words]
        return subprocess.run(argv, check=True, stdout=subprocess.PIPE).stdout

    changes = git(
        "log", "--format=%H", '-S"0.1.0"', "--", f"{_PACKAGE}/__init__.py"
    ).split()
    if len(changes) != 2:
        raise command_line.Refused("This table needs the whole git history.")
    archive = git("archive", f"{changes[0].decode()}^", _PACKAGE)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)


def _polls(lab: fixture.Lab, path: str) -> list[str]:
    done = subprocess.run(
        [
            sys.executable,
            "-Wignore",
            _SCRIPT,
            "--config-file",
            lab.magnum.conf_path,
        ],
        env=os.environ | {"PYTHONPATH": path},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    loaded, *times = done.stdout.splitlines()[-1].rsplit(maxsplit=2)
    if not loaded.startswith(path):
        raise RuntimeError(f"The polls ran {loaded}")
    return times
