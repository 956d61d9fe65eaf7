"""Nothing that the lab starts outlives it."""

from pathlib import Path
import sys

import fixtures
import testtools

from lab import processes
from lab import shared

# Starts a shell, which starts a server, and then waits to be killed.
OWNER = """
import pathlib, sys, time
from lab import processes
script = '"$0" -m http.server --bind 127.0.0.1 "$1" & wait'
argv = ["sh", "-c", script, sys.executable, sys.argv[1]]
processes.Process(argv, pathlib.Path(sys.argv[2])).setUp()
time.sleep(600)
"""


class ProcessTest(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.log = Path(self.useFixture(fixtures.TempDir()).path) / "a.log"

    def test_grandchildren_die_with_a_killed_lab(self):
        port = processes.free_port()
        argv = [sys.executable, "-c", OWNER, port, self.log]
        owner = self.useFixture(
            processes.Process(argv, self.log, cwd=shared.CHECKOUT)
        )
        owner.wait_for_port(port)
        owner.kill()
        processes.wait_until(
            lambda: not processes.is_listening(port), "the server to die"
        )

    def test_an_early_exit_shows_the_log(self):
        argv = ["sh", "-c", "echo no such flag; exit 3"]
        process = self.useFixture(processes.Process(argv, self.log))
        error = self.assertRaises(
            processes.ProcessError, process.wait_until, bool, "nothing"
        )
        self.assertEqual(
            "a: Exit status 3. Its log ends:\nno such flag", str(error)
        )
