"""The services' virtual environment, kept in the cache."""

import hashlib
from pathlib import Path
import shutil
import sys

from lab import processes
from lab import programs
from lab import report
from lab.real_deployment import keystone
from lab.real_deployment import venvs

REQUIREMENTS = (
    *keystone.REQUIREMENTS,
    "cinder==29.0.0",
    "glance==33.0.0",
    "neutron==29.0.0",
    "nova==34.0.0",
    "octavia==19.0.0",
    "openstack-placement==16.0.0",
    "cheroot",
)


def fingerprint(*more: object) -> str:
    """Name a folder of the cache, so that new releases get a new one."""
    text = repr((REQUIREMENTS, *more))
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def everything() -> venvs.Venv:
    """Install what is missing. Afterwards nothing needs the network."""
    for name in ("mysqld", "rabbitmq-server"):
        programs.find(name)
    # An environment works only as long as its Python is there.
    python = Path(sys.executable).resolve()
    name = f"openstack-{fingerprint(str(python))}"
    return venvs.Venv(programs.cached(name, _install) / "venv")


def _install(prefix: Path) -> None:
    if not shutil.which("uv"):
        raise programs.InstallError(
            "`uv` is not on PATH. Use tools/run, which installs it."
        )
    prefix.mkdir()
    python = str(Path(sys.executable).resolve())
    with report.timed(f"Installing OpenStack from PyPI into {prefix}"):
        try:
            venvs.create(prefix / "venv", REQUIREMENTS, python=python)
        except processes.ProcessError as error:
            raise programs.InstallError(
                f"Could not install the OpenStack services. {error}"
            ) from None
