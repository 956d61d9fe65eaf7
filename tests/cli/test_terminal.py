"""Output on a terminal of 80 columns, and in a pipe."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios

from tests.cli import base
from tests.cli import test_leftovers
from tests.functional.base import GROUP


def _read(descriptor):
    # Under eventlet only this wait lets the lab's servers answer meanwhile.
    select.select([descriptor], [], [])
    return os.read(descriptor, 4096)


class TerminalTest(test_leftovers.LeftoversTestCase):
    def on_terminal(self, *arguments):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        size = struct.pack("4H", 24, 80, 0, 0)
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, size)
        argv = [base.PROGRAM, "--config-file", self.lab.magnum.conf_path]
        shown = b""
        with subprocess.Popen(
            [*argv, *arguments],
            stdout=theirs,
            stderr=theirs,
            env={**os.environ, "TERM": "xterm"},
        ):
            os.close(theirs)
            # Linux raises once the other side has closed.
            with contextlib.suppress(OSError):
                while more := _read(ours):
                    shown += more
        return shown.decode().replace("\r\n", "\n")

    def test_table_is_as_in_a_pipe_after_a_line_of_progress(self):
        cluster = self.dropped(servers_run=True)
        piped = self.command("leftovers", code=1)
        for server in cluster.servers():
            self.assertRegex(
                piped.out, f"{server.id} .* {cluster.project} .* m1.small "
            )
        servers = len(cluster.servers())
        self.assertRegex(piped.out, rf"\n\| {cluster.project} +\| +{servers} ")
        self.assertNotIn("Reading", piped.out + piped.err)

        progress, _, rest = self.on_terminal("leftovers").rpartition("\x1b[K")
        self.assertIn("Reading ports...", progress)
        self.assertEqual(
            len((piped.out + piped.err).splitlines()), len(rest.splitlines())
        )
        for row in self.leftovers(code=1).json:
            self.assertIn(row["id"], rest)

    def test_tables_fit_and_keep_what_scripts_read(self):
        stuck, idle = self.seed(name="shop-" * 9), self.seed()
        for cluster in (stuck, idle):
            cluster.pause()
        stuck.delete()
        for cluster, *arguments in (
            (stuck, "list", "--all"),
            (stuck, "preview"),
            (idle, "check", "--clusters"),
        ):
            shown = self.on_terminal(*arguments).rpartition("\x1b[K")[2]
            self.assertLessEqual(max(map(len, shown.splitlines())), 80, shown)
            self.assertRegex(shown, f"(?s){cluster.uuid}.* paused ")
        chosen = self.on_terminal("list", "-c", "project", "-c", "cluster")
        self.assertIn(f"| {stuck.uuid} | {stuck.project}", chosen)

    def test_repair_that_hands_back_is_not_called_not_done(self):
        cluster, _ = self.draining()
        cluster.servers(GROUP)[0].hangs = True
        out = self.command(
            "repair", cluster.uuid, "--skip-drain", "--apply", code=0
        ).out
        self.assertIn("What remains", out)
        self.assertNotIn("Not done", out)
        self.assertIn("Done. The controllers do the rest.", out)
