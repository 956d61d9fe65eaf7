"""A real MySQL server, which queues concurrent writers as SQLite does not."""

import os
from pathlib import Path

import fixtures
import pymysql

from lab import processes
from lab import programs
from lab.services import commands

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
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder

    def _setUp(self) -> None:
        self._port = processes.free_port()
        data = self._folder / "mysql"
        log = self._folder / "mysqld.log"
        mysqld = [programs.find("mysqld"), "--no-defaults", *_OPTIONS]
        mysqld.append(f"--datadir={data}")
        if os.geteuid() == 0:
            mysqld.append("--user=root")
        commands.run([*mysqld, "--initialize-insecure"], log)
        server = processes.Process(
            [
                *mysqld,
                f"--bind-address={processes.LOOPBACK}",
                f"--port={self._port}",
                # Relative to the data, as a socket's path must be short.
                "--socket=mysql.sock",
                "--mysqlx=OFF",
                "--max-connections=500",
            ],
            log,
        )
        self.useFixture(server).wait_for_port(self._port)

    def create_database(self, name: str) -> str:
        """Create a database as deployment tools do, and return its URL."""
        if not name.isidentifier():
            raise ValueError(f"{name!r} is no plain database name")
        with pymysql.connect(
            host=processes.LOOPBACK, port=self._port, user="root"
        ) as connection:
            connection.query(f"CREATE DATABASE {name} CHARACTER SET utf8mb3")
        address = f"{processes.LOOPBACK}:{self._port}"
        return f"mysql+pymysql://root@{address}/{name}?charset=utf8mb3"
