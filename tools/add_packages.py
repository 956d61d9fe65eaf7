"""Add packages to this environment, holding every installed one in place.

Usage: python -m tools.add_packages REQUIREMENTS_FILE [PACKAGE...]
"""

import importlib.metadata
import os
import subprocess
import sys
import sysconfig
import tempfile


def main(requirements: str, *packages: str) -> int:
    installed = importlib.metadata.distributions(
        path=[sysconfig.get_path("purelib")]
    )
    # The stack is of its day; the test tools are the same on every stack.
    os.environ.pop("UV_EXCLUDE_NEWER", None)
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as pins:
        pins.writelines(f"{one.name}=={one.version}\n" for one in installed)
        pins.flush()
        command = ["uv", "pip", "install", "--python", sys.executable]
        return subprocess.call(
            [*command, "-q", "-c", pins.name, "-r", requirements, *packages]
        )


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
