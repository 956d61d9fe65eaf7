"""Move into a network namespace that has only loopback.

The managers' webhook ports listen on every address, and no flag changes that.
"""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
from typing import NoReturn

from lab.command_line import Refused

# Names the namespace that was left.
_LEFT = "LAB_LEFT_NAMESPACE"
_UNSHARE = ("unshare", "--user", "--map-root-user", "--net")
_SIOCGIFFLAGS, _SIOCSIFFLAGS, _IFF_UP = 0x8913, 0x8914, 1
_IFREQ = struct.Struct("16sH22x")


def is_entered() -> bool:
    return os.environ.get(_LEFT, _current()) != _current()


def check() -> None:
    """Raise Refused if this machine gives no such namespace."""
    if not shutil.which(_UNSHARE[0]):
        raise Refused("`unshare`, from util-linux, is not on PATH.")
    trial = subprocess.run([*_UNSHARE, "true"], capture_output=True, text=True)
    if trial.returncode:
        raise Refused(
            "This machine refuses to make a network namespace, and without "
            "one the managers would listen beyond loopback: "
            f"{trial.stderr.strip()}"
        )


def enter(arguments: list[str]) -> NoReturn:
    """Replace this process with Python, run in a new namespace."""
    environment = {**os.environ, _LEFT: _current()}
    argv = [*_UNSHARE, sys.executable, *arguments]
    os.execvpe(argv[0], argv, environment)


def start_loopback() -> None:
    """Bring loopback up, and make sure that nothing else is."""
    with socket.socket() as handle:

        def flags(request: int, name: str, value: int = 0) -> int:
            packed = _IFREQ.pack(name.encode(), value)
            return _IFREQ.unpack(fcntl.ioctl(handle, request, packed))[1]

        for _, name in socket.if_nameindex():
            if name != "lo" and flags(_SIOCGIFFLAGS, name) & _IFF_UP:
                raise Refused(f"Interface {name} is up in the namespace.")
        flags(_SIOCSIFFLAGS, "lo", flags(_SIOCGIFFLAGS, "lo") | _IFF_UP)


def _current() -> str:
    return os.readlink("/proc/self/ns/net")
