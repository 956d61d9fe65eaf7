"""The environments of tox.ini, for code that installs one without tox."""

import configparser
import dataclasses
import pathlib

ROOT = pathlib.Path(__file__).resolve().parent.parent


@dataclasses.dataclass(frozen=True)
class Stack:
    name: str
    description: str
    python: str
    requirements: tuple[str, ...]
    variables: dict[str, str]

    @property
    def pinned(self) -> bool:
        return any(line.startswith("magnum==") for line in self.requirements)


def load() -> dict[str, Stack]:
    """Return the environments with a Python of their own, oldest first."""
    ini = configparser.ConfigParser(interpolation=None)
    ini.read(ROOT / "tox.ini", encoding="utf-8")
    stacks = {}
    for title, section in ini.items():
        kind, _, name = title.partition(":")
        if kind != "testenv" or "base_python" not in section:
            continue
        settings = section.get("set_env", "").strip().splitlines()
        stacks[name] = Stack(
            name=name,
            description=section["description"],
            python=section["base_python"],
            requirements=tuple(section["deps"].strip().splitlines()),
            variables=dict(line.split(" = ", 1) for line in settings),
        )
    return stacks
