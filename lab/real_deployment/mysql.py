"""A real MySQL server, which queues concurrent writers as SQLite does not."""

import os
from pathlib import Path
import shutil
import subprocess
from typing import Any

import fixtures
import pymysql

from lab import processes
from lab import programs
from lab.real_deployment import commands

# Small, and with no durability: the data ends with the run.
_OPTIONS = (
    "--innodb-buffer-pool-size=64M",
    "--innodb-doublewrite=OFF",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-flush-method=nosync",
    "--innodb-redo-log-capacity=16M",
    "--innodb-use-native-aio=OFF",
    "--performance-schema=OFF",
    "--skip-log-bin",
)


class MySQL(fixtures.Fixture):
    """:param dump: what :meth:`dump_and_stop` wrote, to start from."""

    def __init__(self, folder: Path, dump: Path | None = None) -> None:
        super().__init__()
        self._folder = folder
        self._data = folder / "mysql"
        self._dump = dump

    def _setUp(self) -> None:
        self.port = processes.free_port()
        log = self._folder / "mysqld.log"
        mysqld = [programs.find("mysqld"), "--no-defaults", *_OPTIONS]
        mysqld.append(f"--datadir={self._data}")
        if os.geteuid() == 0:
            mysqld.append("--user=root")
        if self._dump:
            shutil.copytree(self._dump, self._data)
        else:
            commands.run([*mysqld, "--initialize-insecure"], log)
        self._server = processes.Process(
            [
                *mysqld,
                f"--bind-address={processes.LOOPBACK}",
                f"--port={self.port}",
                # Relative to the data, as a socket's path must be short.
                "--socket=mysql.sock",
                "--mysqlx=OFF",
                "--max-connections=500",
            ],
            log,
        )
        self.useFixture(self._server).wait_for_port(self.port)

    def create_database(self, name: str) -> str:
        """Create a database as deployment tools do, and return its URL."""
        if not name.isidentifier():
            raise ValueError(f"{name!r} is no plain database name")
        execute(self.port, f"CREATE DATABASE {name} CHARACTER SET utf8mb3")
        return url(self.port, name)

    def dump_and_stop(self, target: Path) -> None:
        """Keep the data files, which load far sooner than SQL would."""
        execute(self.port, "SHUTDOWN")
        processes.wait_until(
            lambda: not self._server.running, "MySQL to stop", 300
        )
        shutil.move(self._data, target)


def version() -> str:
    """Return the server's version, on which its data files depend."""
    argv = [programs.find("mysqld"), "--no-defaults", "--version"]
    words = subprocess.check_output(argv, text=True).split()
    return words[words.index("Ver") + 1]


def url(port: int, database: str) -> str:
    address = f"{processes.LOOPBACK}:{port}"
    return f"mysql+pymysql://root@{address}/{database}?charset=utf8mb3"


def execute(port: int, sql: str, *values: object) -> list[tuple[Any, ...]]:
    """Run and commit one statement, and return its rows."""
    connection = pymysql.connect(
        host=processes.LOOPBACK, port=port, user="root", autocommit=True
    )
    with connection, connection.cursor() as cursor:
        cursor.execute(sql, values or None)
        return list(cursor.fetchall())
