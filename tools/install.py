"""Install tox, and what an environment needs that this machine lacks."""

import contextlib
import functools
import os
import pathlib
import shutil
import subprocess
import sys
import threading

from tools import children
from tools import stacks

_WORK = stacks.ROOT / ".tox"
_TOOLS = _WORK / ".tools"
_REQUIREMENTS = ("py-rattler>=0.30", "tox>=4.71,<5", "tox-uv>=1.40", "uv")
# uv reads none of pip's settings.
_UV_NAMES = {
    "cert": "SSL_CERT_FILE",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "index-url": "UV_INDEX_URL",
    "proxy": "HTTPS_PROXY",
}

TOX = (_TOOLS / "bin" / "tox", "run")

_preparing = threading.Lock()


class InstallError(Exception):
    """A step of the set-up failed, and has printed why."""


def environment(name: str) -> pathlib.Path:
    """Bring an environment up to date and return its folder of programs."""
    prerequisites(name)
    programs = _WORK / name / "bin"
    description = stacks.load()[name].description
    if programs.exists():
        children.say(f"Updating the package in .tox/{name}")
    else:
        children.say(f"Installing .tox/{name}: {description}")
    _check(f"install .tox/{name}", *TOX, "-q", "--notest", "-e", name)
    return programs


def wheel(folder: pathlib.Path) -> pathlib.Path:
    """Build the package, by way of its source distribution."""
    _prepare_tools()
    build = ("uv", "build", "-q", "--python", _TOOLS / "bin" / "python")
    _check("build the package", *build, "-o", folder)
    (built,) = folder.glob("*.whl")
    return built


def servers_meanwhile() -> None:
    """Start fetching the lab's servers, which the first test would wait for.

    If that fails, the test tries again and reports it.
    """

    def fetch() -> None:
        python = _TOOLS / "bin" / "python"
        with contextlib.suppress(KeyboardInterrupt):
            children.run(
                *(python, "-m", "lab.programs", "kube-apiserver", "helm"),
                on_line=lambda line: None,
            )

    _prepare_tools()
    threading.Thread(target=fetch).start()


def prerequisites(name: str) -> None:
    """Put tox, uv, the environment's Python and a compiler on PATH."""
    with _preparing:
        _prepare_tools()
        if name in stacks.load():
            _prepare_stack(name)


@functools.cache
def _prepare_stack(name: str) -> None:
    version = stacks.load()[name].python
    if not _has_python(version):
        _prefer_python(version, _from_conda(f"python {version}.*"))
    # netifaces, which the oldest stack needs, has no wheel for its Python.
    if name == "oldest" and not shutil.which(os.environ.get("CC", "gcc")):
        _append_path(_from_conda("gcc"))
        os.environ["CC"] = "gcc"


@functools.cache
def _prepare_tools() -> None:
    _install_tools()
    _append_path(_TOOLS / "bin")
    _share_pip_settings()
    os.environ["UV_PYTHON_DOWNLOADS"] = "never"
    # uv compiles nothing, so each process would compile Magnum anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def _install_tools() -> None:
    record = _TOOLS / "requirements.txt"
    wanted = "\n".join(_REQUIREMENTS)
    python = _TOOLS / "bin" / "python"
    if python.exists() and record.exists() and record.read_text() == wanted:
        return
    children.say("Installing tox and uv into .tox/.tools")
    _check(
        "make a virtual environment (Debian and Ubuntu need python3-venv)",
        *(sys.executable, "-m", "venv", "--clear", _TOOLS),
    )
    pip = (python, "-m", "pip", "--disable-pip-version-check")
    _check("install tox", *pip, "install", "-q", *_REQUIREMENTS)
    record.write_text(wanted)


def _share_pip_settings() -> None:
    listing = _output(_TOOLS / "bin" / "python", "-m", "pip", "config", "list")
    # Sorted, pip's environment variables come before its files.
    for line in sorted(listing.splitlines()):
        key, _, value = line.partition("=")
        if variable := _UV_NAMES.get(key.rpartition(".")[2]):
            os.environ.setdefault(variable, value.strip("'"))


def _has_python(version: str) -> bool:
    """Is that Python here, with the headers to build an extension?"""
    found = _output("uv", "python", "find", "--system", version)
    if not found:
        return False
    script = "import sysconfig; print(sysconfig.get_path('include'))"
    return pathlib.Path(_output(found, "-c", script), "Python.h").exists()


def _prefer_python(version: str, programs: pathlib.Path) -> None:
    # Only the interpreter goes on PATH, not the programs that came with it.
    link = programs.parent / "only-python" / f"python{version}"
    if not link.is_symlink():
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(programs / link.name)
    os.environ["PATH"] = f"{link.parent}{os.pathsep}{os.environ['PATH']}"


def _from_conda(spec: str) -> pathlib.Path:
    prefix = _WORK / ".conda" / spec.rstrip(".*").replace(" ", "")
    complete = prefix / ".complete"
    if not complete.exists():
        children.say(f"Installing {prefix.name} from conda-forge")
        shutil.rmtree(prefix, ignore_errors=True)
        script = stacks.ROOT / "lab" / "conda_install.py"
        python = _TOOLS / "bin" / "python"
        _check(f"install {prefix.name}", python, "-I", script, prefix, spec)
        complete.touch()
    return prefix / "bin"


def _append_path(folder: pathlib.Path) -> None:
    if str(folder) not in os.get_exec_path():
        os.environ["PATH"] = os.pathsep.join(
            [*os.get_exec_path(), str(folder)]
        )


def _output(*command: str | pathlib.Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True)
    return "" if result.returncode else result.stdout.strip()


def _check(purpose: str, *command: str | pathlib.Path) -> None:
    if children.run(*command):
        raise InstallError(f"Could not {purpose}.")
