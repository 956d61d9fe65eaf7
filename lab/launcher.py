"""Script: become a program whose process group dies with its parent.

Arguments: PARENT_PID PROGRAM ARGUMENT...
"""

import ctypes
import os
import signal
import sys

_PR_SET_PDEATHSIG = 1


def signal_on_death_of(parent: int, number: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(number))
    if os.getppid() != parent:
        os.kill(os.getpid(), number)


def kill_group_after(program: int) -> None:
    """PDEATHSIG is not inherited, so take the program's children along."""
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    signal_on_death_of(program, signal.SIGRTMIN)
    signal.sigwait({signal.SIGRTMIN})
    os.killpg(program, signal.SIGKILL)


def main() -> None:
    signal_on_death_of(int(sys.argv[1]), signal.SIGKILL)
    program = os.getpid()
    if os.fork() == 0:
        kill_group_after(program)
    # Python ignores these two, and exec would pass that on.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execvp(sys.argv[2], sys.argv[2:])


if __name__ == "__main__":
    main()
