"""Throw-away virtual environments, and the package's wheel to put in them."""

from collections.abc import Mapping
from collections.abc import Sequence
import dataclasses
from pathlib import Path
import sys

from lab.real_deployment import commands
from tools import stacks


@dataclasses.dataclass(frozen=True)
class Venv:
    path: Path

    def program(self, name: str) -> Path:
        return self.path / "bin" / name

    def pip(self, *arguments: str | Path) -> None:
        """Run the real pip, as an operator would."""
        commands.run(
            [self.program("python"), "-m", "pip", *arguments], self.log
        )

    @property
    def log(self) -> Path:
        return self.path.with_name(f"{self.path.name}-install.log")


def create(
    path: Path,
    requirements: Sequence[str] = (),
    variables: Mapping[str, str] | None = None,
    python: str = sys.executable,
) -> Venv:
    """Make an environment with pip and the requirements, quickly, with uv."""
    venv = Venv(path)
    commands.run(["uv", "venv", "--python", python, path], venv.log)
    # The project has the settings with which tox installs a stack.
    install = ("uv", "pip", "install", "--project", stacks.ROOT)
    commands.run(
        [*install, "--python", path, "pip", *requirements], venv.log, variables
    )
    return venv


def build_wheel(folder: Path) -> Path:
    """Build the checkout's wheel, by way of its source distribution."""
    dist = folder / "dist"
    commands.run(
        ["uv", "build", "--python", sys.executable, "-o", dist, stacks.ROOT],
        folder / "build.log",
    )
    (wheel,) = dist.glob("*.whl")
    return wheel
