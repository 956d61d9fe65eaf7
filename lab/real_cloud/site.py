"""Where running services are: all that another process needs to use them."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from lab.real_deployment import mysql

#: The one compute host, which is also every service's ``host``.
HOST = "lab"
#: In the environment, a site as JSON turns the contract tests to it.
VARIABLE = "LAB_OPENSTACK_SITE"


@dataclasses.dataclass(frozen=True)
class Site:
    #: Has each program's log, and a folder for each service.
    folder: Path
    keystone_url: str
    mysql_port: int

    def conf(self, service: str) -> Path:
        name = "glance-api" if service == "glance" else service
        return self.folder / service / f"{name}.conf"

    def flag(self, name: str) -> Path:
        """Return a file that a service watches for."""
        return self.folder / "flags" / name

    def database_url(self, name: str) -> str:
        return mysql.url(self.mysql_port, name)

    def sql(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        """Name tables with their database: ``neutron.ports``."""
        return mysql.execute(self.mysql_port, statement, *values)

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self), default=str)

    @classmethod
    def from_json(cls, text: str) -> "Site":
        fields = json.loads(text)
        return cls(**fields | {"folder": Path(fields["folder"])})
