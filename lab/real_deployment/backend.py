"""The database and the message queue of a Magnum deployment."""

from pathlib import Path

import fixtures

from lab.real_deployment import commands
from lab.real_deployment import mysql
from lab.real_deployment import rabbitmq


class Backend(fixtures.Fixture):
    """:param programs: the folder that holds ``magnum-db-manage``."""

    def __init__(self, folder: Path, programs: Path) -> None:
        super().__init__()
        self._folder = folder
        self._programs = programs

    def _setUp(self) -> None:
        self.rabbitmq = self.useFixture(rabbitmq.RabbitMQ(self._folder))
        self.mysql = self.useFixture(mysql.MySQL(self._folder))
        self.database_url = self.mysql.create_database("magnum")
        conf = self._folder / "migrations.conf"
        conf.write_text(f"[database]\nconnection = {self.database_url}\n")
        manage = self._programs / "magnum-db-manage"
        commands.run(
            [manage, f"--config-file={conf}", "upgrade"],
            self._folder / "migrations.log",
        )
        self.rabbitmq.wait()
