"""The managers' programs and manifests, from paths that the user gives."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import yaml

from lab import command_line

_DEFINITIONS = "config/crd/bases"
_WEBHOOKS = "config/webhook/manifests.yaml"
_METADATA = "metadata.yaml"
_PROJECTS = {
    "CAPI": "Cluster API's core",
    "CAPO": "the OpenStack provider's",
}


class Missing(command_line.Refused):
    """The text has a line for each path that is not set or not usable."""


@dataclasses.dataclass(frozen=True)
class Release:
    program: Path
    source: Path

    @property
    def series(self) -> str:
        """Return its release series, such as ``1.13``."""
        (metadata,) = _load(self.source / _METADATA)
        known = [(s["major"], s["minor"]) for s in metadata["releaseSeries"]]
        return "{}.{}".format(*max(known))

    def definitions(self) -> list[dict[str, Any]]:
        files = sorted((self.source / _DEFINITIONS).glob("*.yaml"))
        return [definition for file in files for definition in _load(file)]

    def webhooks(self) -> list[dict[str, Any]]:
        return _load(self.source / _WEBHOOKS)


def find() -> tuple[Release, Release]:
    """Return the core's release and the provider's."""
    if problems := [p for prefix in _PROJECTS for p in _problems(prefix)]:
        raise Missing("\n".join(problems))
    core, provider = (
        Release(
            Path(os.environ[f"{prefix}_MANAGER"]).absolute(),
            Path(os.environ[f"{prefix}_SOURCE"]).absolute(),
        )
        for prefix in _PROJECTS
    )
    return core, provider


def _problems(prefix: str) -> list[str]:
    found, whose = [], _PROJECTS[prefix]
    program = os.environ.get(f"{prefix}_MANAGER")
    if not program:
        found.append(f"Set {prefix}_MANAGER to {whose} manager program.")
    elif not (Path(program).is_file() and os.access(program, os.X_OK)):
        found.append(f"{prefix}_MANAGER: {program} is not an executable file.")
    source = os.environ.get(f"{prefix}_SOURCE")
    if not source:
        found.append(
            f"Set {prefix}_SOURCE to {whose} source folder, of the same "
            "release."
        )
    elif lacking := [
        part
        for part in (_DEFINITIONS, _WEBHOOKS, _METADATA)
        if not Path(source, part).exists()
    ]:
        found.append(f"{prefix}_SOURCE: {source} lacks {', '.join(lacking)}.")
    return found


def _load(path: Path) -> list[dict[str, Any]]:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return list(filter(None, yaml.load_all(path.read_bytes(), loader)))
