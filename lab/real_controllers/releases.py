"""The managers' programs and manifests, from paths that the user gives."""

from collections.abc import Iterator
import dataclasses
import os
from pathlib import Path
from typing import Any

import yaml

from lab import command_line

_DEFINITIONS = "config/crd/bases"
_WEBHOOKS = "config/webhook/manifests.yaml"
_METADATA = "metadata.yaml"
_TOPOLOGY = ("--feature-gates=ClusterTopology=true",)


@dataclasses.dataclass(frozen=True)
class Project:
    """One of the four managers."""

    name: str
    title: str
    program_variable: str
    source_variable: str
    #: Where its ``config`` is, below the source folder.
    folder: str = ""
    flags: tuple[str, ...] = ()
    #: The versions of Cluster API's contract that its kinds keep.
    contracts: tuple[str, ...] = ()


PROJECTS = (
    Project(
        "core",
        "Cluster API's core",
        "CAPI_MANAGER",
        "CAPI_SOURCE",
        flags=_TOPOLOGY,
    ),
    Project(
        "control-plane",
        "the kubeadm control plane provider",
        "KUBEADM_CONTROL_PLANE_MANAGER",
        "CAPI_SOURCE",
        folder="controlplane/kubeadm",
        flags=_TOPOLOGY,
        contracts=("v1beta1", "v1beta2"),
    ),
    Project(
        "bootstrap",
        "the kubeadm bootstrap provider",
        "KUBEADM_BOOTSTRAP_MANAGER",
        "CAPI_SOURCE",
        folder="bootstrap/kubeadm",
        contracts=("v1beta1", "v1beta2"),
    ),
    Project(
        "provider",
        "the OpenStack provider",
        "CAPO_MANAGER",
        "CAPO_SOURCE",
        contracts=("v1beta1",),
    ),
)


class Missing(command_line.Refused):
    """The text has a line for each path that is not set or not usable."""


@dataclasses.dataclass(frozen=True)
class Release:
    project: Project
    program: Path
    source: Path

    @property
    def series(self) -> str:
        """Return its release series, such as ``1.13``."""
        (metadata,) = _load(self.source / _METADATA)
        known = [(s["major"], s["minor"]) for s in metadata["releaseSeries"]]
        return "{}.{}".format(*max(known))

    def definitions(self) -> list[dict[str, Any]]:
        folder = self.source / self.project.folder / _DEFINITIONS
        files = sorted(folder.glob("*.yaml"))
        return [definition for file in files for definition in _load(file)]

    def webhooks(self) -> list[dict[str, Any]]:
        return _load(self.source / self.project.folder / _WEBHOOKS)


def find() -> dict[str, Release]:
    """Return each manager's release, by the name of its project."""
    problems = [line for project in PROJECTS for line in _problems(project)]
    if problems:
        raise Missing("\n".join(dict.fromkeys(problems)))
    return {
        project.name: Release(
            project,
            Path(os.environ[project.program_variable]).absolute(),
            Path(os.environ[project.source_variable]).absolute(),
        )
        for project in PROJECTS
    }


def _problems(project: Project) -> Iterator[str]:
    variable = project.program_variable
    program = os.environ.get(variable)
    if not program:
        yield f"Set {variable} to the manager program of {project.title}."
    elif not (Path(program).is_file() and os.access(program, os.X_OK)):
        yield f"{variable}: {program} is not an executable file."
    variable = project.source_variable
    source = os.environ.get(variable)
    if not source:
        yield f"Set {variable} to the source folder of the same release."
        return
    for part in (
        Path(project.folder, _DEFINITIONS),
        Path(project.folder, _WEBHOOKS),
        _METADATA,
    ):
        if not Path(source, part).exists():
            yield f"{variable}: {source} lacks {part}."


def _load(path: Path) -> list[dict[str, Any]]:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return list(filter(None, yaml.load_all(path.read_bytes(), loader)))
