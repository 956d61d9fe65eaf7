"""Start the real services, and stop them again."""

from collections.abc import Callable
from pathlib import Path

import fixtures
from magnum.common.x509 import operations as x509

from lab import processes
from lab import report
from lab.fake_cloud.keystone import PASSWORD
from lab.fake_cloud.keystone import SERVICE_PROJECT
from lab.real_cloud import account
from lab.real_cloud import cloud
from lab.real_cloud import config
from lab.real_cloud import furnish
from lab.real_cloud import install
from lab.real_cloud import schemas
from lab.real_cloud import site as sites
from lab.real_deployment import commands
from lab.real_deployment import keystone
from lab.real_deployment import mysql
from lab.real_deployment import rabbitmq

_INSIDE = Path(__file__).with_name("inside")
# Each API's module, its type in the catalog, and the path of its endpoint.
_APIS = {
    "placement": ("placement.wsgi.api", "placement", ""),
    "glance": ("glance.wsgi.api", "image", ""),
    "neutron": ("neutron.wsgi.api", "network", ""),
    "nova": ("nova.wsgi.osapi_compute", "compute", "/v2.1"),
    "cinder": ("cinder.wsgi.api", "block-storage", "/v3"),
    "octavia": ("octavia.wsgi.api", "load-balancer", ""),
}


class Services(fixtures.Fixture):
    """Set it up in the main thread, and then use :attr:`cloud`.

    :param folder: for the logs and the services' files. It must exist.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder

    def _setUp(self) -> None:
        self._venv = install.everything()
        self._programs: dict[str, processes.Process] = {}
        dump = schemas.dump(self._venv, self._folder)
        with report.timed("Starting MySQL, RabbitMQ and Keystone"):
            self._start_base(dump)
        with report.timed(
            "Starting the APIs of Placement, Glance, Neutron, Nova, Cinder "
            "and Octavia"
        ):
            self._start_apis()
        with report.timed("Starting the workers; adding networks and images"):
            self._start_workers()

    def check_running(self) -> None:
        for program in self._programs.values():
            program.check_running()

    def _start_base(self, dump: Path) -> None:
        folder = self._folder
        self._queue = self.useFixture(rabbitmq.RabbitMQ(folder))
        port = self.useFixture(mysql.MySQL(folder, dump)).port
        self._keystone = self.useFixture(
            keystone.Keystone(
                folder, self._venv, mysql.url(port, "keystone"), migrated=True
            )
        )
        self._site = site = sites.Site(folder, self._keystone.url, port)
        self.cloud = cloud.Cloud(site)
        site.flag("").mkdir()
        config.write(site, self._venv.path / "etc", self._queue.url)
        self._write_files()
        schemas.point_cells_at(site, self._queue.url)
        furnish.agents(site)
        self._queue.wait()

    def _write_files(self) -> None:
        # Nova's API reads this one as configuration too.
        paste = self._site.conf("nova").with_name("api-paste.ini")
        paste.symlink_to(self._venv.path / "etc/nova/api-paste.ini")
        made = x509.generate_ca_certificate(
            "octavia", encryption_password=PASSWORD
        )
        home = self._site.conf("octavia").parent
        (home / "ca.crt").write_bytes(made["certificate"])
        (home / "ca.key").write_bytes(made["private_key"])

    def _start_apis(self) -> None:
        ports = {service: processes.free_port() for service in _APIS}
        for service, (module, service_type, path) in _APIS.items():
            self.cloud.identity.user(
                SERVICE_PROJECT, "admin", "service", name=service
            )
            url = f"http://{processes.LOOPBACK}:{ports[service]}{path}"
            self._keystone.add_service(service_type, url)
            argv = [_INSIDE / "serve.py", module, processes.LOOPBACK]
            argv += [ports[service], self._site.flag(f"restart-{service}")]
            # The others look in the folder that their variable names.
            if service in ("cinder", "octavia"):
                argv.append(f"--config-file={self._site.conf(service)}")
            self._start(f"{service}-api", "python", *argv)
        for service, port in ports.items():
            api = self._programs[f"{service}-api"]
            api.wait_for_port(port, account.TIMEOUT)

    def _start_workers(self) -> None:
        self._start_worker("nova-conductor", "nova-scheduler")
        self._start_worker("cinder-scheduler", "cinder-volume")
        # Tokens from before have no catalog of the other services.
        self.cloud.admin.session.invalidate()
        octavia = self.cloud.identity.log_in("octavia", SERVICE_PROJECT)
        config.append(self._site, "octavia", furnish.for_octavia(octavia))
        self._start_worker("octavia-worker", "nova-compute")
        furnish.for_tenants(self.cloud.admin)
        hosts = "SELECT 1 FROM placement.inventories"
        self._wait(lambda: self._site.sql(hosts), "nova-compute")
        conf = f"--config-file={self._site.conf('nova')}"
        discover = ("cell_v2", "discover_hosts", "--strict")
        commands.run(
            [self._venv.program("nova-manage"), conf, *discover],
            self._folder / "nova-manage.log",
            schemas.VARIABLES,
        )
        for queue in ("scheduler", "octavia_provisioning_v2"):
            self._wait(lambda q=queue: self._queue.consumers(q), queue)
        self._wait(
            lambda: self.cloud.admin.cinder.list("scheduler-stats/get_pools"),
            "cinder-volume",
        )

    def _wait(self, check: Callable[[], object], what: str) -> None:
        def while_all_run() -> object:
            self.check_running()
            return check()

        account.wait(while_all_run, what)

    def _start_worker(self, *names: str) -> None:
        for name in names:
            conf = self._site.conf(name.partition("-")[0])
            self._start(name, name, f"--config-file={conf}")

    def _start(self, name: str, program: str, *arguments: object) -> None:
        service = name.partition("-")[0]
        home = self._site.conf(service).parent
        variables = {
            **schemas.VARIABLES,
            f"OS_{service.upper()}_CONFIG_DIR": str(home),
            "OS_NEUTRON_CONFIG_FILES": "neutron.conf",
            "ASGI_WORKERS": "1",
            "LAB_FLAGS": str(self._site.flag("")),
            "NO_PROXY": processes.LOOPBACK,
            "no_proxy": processes.LOOPBACK,
            "PYTHONPATH": str(_INSIDE),
            # Neutron leaves marker files there.
            "TMPDIR": str(home),
        }
        argv = [self._venv.program(program), *map(str, arguments)]
        log = self._folder / f"{name}.log"
        self._programs[name] = self.useFixture(
            processes.Process(argv, log, variables, cwd=home)
        )
