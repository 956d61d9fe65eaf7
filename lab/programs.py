"""Find the servers and tools that the lab runs, or install them.

``python -m lab.programs NAME...`` installs ahead of time and prints paths.
"""

import argparse
from collections.abc import Callable
import dataclasses
import fcntl
import functools
import os
from pathlib import Path
import shutil
import subprocess
import sys

_INSTALL_TIMEOUT = 1200


@dataclasses.dataclass(frozen=True)
class _Bundle:
    """Packages from conda-forge that share one folder."""

    name: str
    specs: tuple[str, ...]
    # A system's MySQL or RabbitMQ is often a wrapper that wants root.
    use_installed: bool = True


_KUBERNETES = _Bundle("kubernetes-1.34", ("kubernetes-server 1.34.*", "etcd"))
_BUNDLES = {
    "etcd": _KUBERNETES,
    "kube-apiserver": _KUBERNETES,
    "kube-controller-manager": _KUBERNETES,
    "helm": _Bundle("helm", ("kubernetes-helm",)),
    "prometheus": _Bundle("prometheus", ("prometheus",)),
    "tofu": _Bundle("opentofu", ("opentofu",)),
    "mysqld": _Bundle("mysql", ("mysql-server",), use_installed=False),
    "rabbitmq-server": _Bundle(
        "rabbitmq", ("rabbitmq-server",), use_installed=False
    ),
}


class InstallError(Exception):
    """A program is not on this machine and could not be installed."""


def cache_folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base).absolute() / "magnum-cluster-api-fix"


def find(name: str) -> Path:
    """Return the path of a program, installing it if need be."""
    if name not in _BUNDLES:
        raise ValueError(f"{name!r} is not one of {', '.join(_BUNDLES)}")
    bundle = _BUNDLES[name]
    if bundle.use_installed:
        for variable in ("KUBEBUILDER_ASSETS", "PATH"):
            found = shutil.which(name, path=os.environ.get(variable, ""))
            if found:
                return Path(found).absolute()
    install = functools.partial(_install, bundle)
    return cached(bundle.name, install) / "bin" / name


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """Return a folder of the cache, which one process fills, once."""
    prefix = cache_folder() / name
    complete = prefix / ".complete"
    if complete.exists():
        return prefix
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with open(prefix.parent / f"{name}.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            _say(f"Waiting for another process to install {name}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            fill(prefix)
            complete.touch()
    return prefix


def _install(bundle: _Bundle, prefix: Path) -> None:
    wanted = ", ".join(bundle.specs)
    _say(f"Installing {wanted} from conda-forge into {prefix}")
    # rattler needs asyncio and real threads, which eventlet takes away.
    script = Path(__file__).with_name("conda_install.py")
    result = subprocess.run(
        [sys.executable, "-I", str(script), str(prefix), *bundle.specs],
        capture_output=True,
        text=True,
        timeout=_INSTALL_TIMEOUT,
    )
    if result.returncode:
        raise InstallError(
            f"Could not install {wanted} with py-rattler:\n"
            f"{result.stderr[-2000:]}"
        )


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m lab.programs")
    parser.add_argument("names", nargs="+", choices=list(_BUNDLES))
    try:
        for name in parser.parse_args().names:
            print(find(name))
    except InstallError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
