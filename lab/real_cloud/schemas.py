"""The services' migrated databases, kept in the cache."""

import contextlib
import functools
from pathlib import Path

from lab import processes
from lab import programs
from lab import report
from lab.real_cloud import config
from lab.real_cloud import install
from lab.real_cloud import site as sites
from lab.real_deployment import mysql
from lab.real_deployment import venvs

#: The database of each of Nova's cells, by the cell's name.
CELLS = {"cell0": "nova_cell0", "cell1": "nova"}
#: For every program of the services.
VARIABLES = {
    "OS_CINDER_DISABLE_EVENTLET_PATCHING": "true",
    "OS_NOVA_DISABLE_EVENTLET_PATCHING": "true",
    # uv compiles nothing, so each start would compile the services anew.
    "PYTHONDONTWRITEBYTECODE": "",
}

_MIGRATIONS = {
    "neutron": ("neutron-db-manage upgrade heads",),
    "nova": (
        "nova-manage api_db sync",
        "nova-manage cell_v2 map_cell0",
        "nova-manage cell_v2 create_cell --name cell1",
        "nova-manage db sync",
    ),
    "octavia": ("octavia-db-manage upgrade head",),
    "cinder": ("cinder-manage db sync",),
    "keystone": ("keystone-manage db_sync",),
    "glance": ("glance-manage db_sync",),
    "placement": ("placement-manage db sync",),
}
_TIMEOUT = 3600


def dump(venv: venvs.Venv, logs: Path) -> Path:
    """Return MySQL's data files, after running the migrations if need be."""
    key = install.fingerprint(mysql.version(), _MIGRATIONS)
    fill = functools.partial(_migrate, venv, logs)
    return programs.cached(f"openstack-databases-{key}", fill) / "mysql"


def point_cells_at(site: sites.Site, transport_url: str) -> None:
    """The dump has the ports of the run that made it."""
    for cell, database in CELLS.items():
        site.sql(
            "UPDATE nova_api.cell_mappings SET database_connection = %s, "
            "transport_url = %s WHERE name = %s",
            site.database_url(database),
            "none:///" if cell == "cell0" else transport_url,
            cell,
        )


def _migrate(venv: venvs.Venv, logs: Path, prefix: Path) -> None:
    scratch = logs / "migrations"
    scratch.mkdir()
    title = "Migrating the databases, which later starts will not repeat"
    with report.timed(title), mysql.MySQL(scratch) as server:
        for name in (*_MIGRATIONS, "nova_api", "nova_cell0"):
            server.create_database(name)
        site = sites.Site(scratch, "", server.port)
        config.write(site, venv.path / "etc", "fake:/")
        site.conf("keystone").parent.mkdir()
        database = {"connection": site.database_url("keystone")}
        config.append(site, "keystone", {"database": database})
        _run_side_by_side(venv, site, logs)
        prefix.mkdir()
        server.dump_and_stop(prefix / "mysql")


def _run_side_by_side(venv: venvs.Venv, site: sites.Site, logs: Path) -> None:
    to_do = {service: list(lines) for service, lines in _MIGRATIONS.items()}
    with contextlib.ExitStack() as stack:

        def start_next(service: str) -> processes.Process:
            program, *arguments = to_do[service].pop(0).split()
            conf = f"--config-file={site.conf(service)}"
            argv = [venv.program(program), conf, *arguments]
            log = logs / f"{service}-migrations.log"
            return stack.enter_context(processes.Process(argv, log, VARIABLES))

        running = {service: start_next(service) for service in to_do}

        def are_done() -> bool:
            for service in [s for s in running if running[s].has_succeeded()]:
                if to_do[service]:
                    running[service] = start_next(service)
                else:
                    del running[service]
                    report.say(f"    {service}")
            return not running

        processes.wait_until(are_done, "the migrations", _TIMEOUT, 0.2)
