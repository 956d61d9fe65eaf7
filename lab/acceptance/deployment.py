"""A small cloud with real Keystone and Magnum, as its operator sees it."""

from lab import fixture

# isort: split
from collections.abc import Iterator
import contextlib
import subprocess

import fixtures

from lab import processes
from lab import report
from lab import shared
from lab.real_deployment import backend
from lab.real_deployment import conductors
from lab.real_deployment import keystone
from lab.real_deployment import venvs
from tools import stacks

PACKAGE = "magnum-cluster-api-fix"

_CLIENT = ("python-magnumclient", "python-openstackclient")
# Nothing is disabled: only pip decides whether the package is there.
_UPSTREAM_ALONE = conductors.Settings(env=conductors.UPSTREAM_WORKAROUND)


class Deployment(fixtures.Fixture):
    """Magnum runs from an environment of its own, at first upstream alone."""

    def _setUp(self) -> None:
        self._folder = shared.folder()
        with report.timed("Installing Keystone, Magnum and the client"):
            self._install()
        with report.timed("Starting MySQL, RabbitMQ and Keystone"):
            servers = self.useFixture(
                backend.Backend(self._folder, self._magnum.path / "bin")
            )
            self.keystone = self.useFixture(
                keystone.Keystone(
                    self._folder,
                    self.client_venv,
                    servers.mysql.create_database("keystone"),
                )
            )
        with report.timed("Starting Kubernetes and its garbage collector"):
            self._start_lab(servers)
        with report.timed("Starting magnum-api and two conductors"):
            self._start_magnum(servers)

    def install_package(self) -> None:
        self._magnum.pip("install", self._wheel)
        self._restart(conductors.PATCHED)

    def uninstall_package(self) -> None:
        self._magnum.pip("uninstall", "--yes", PACKAGE)
        self._restart(_UPSTREAM_ALONE)

    def configure(self, **options: object) -> None:
        """Set options of the package, and restart."""
        self._restart(conductors.Settings(conf={"cluster_api_fix": options}))

    def turn_off(self) -> None:
        """Keep the package installed, and restart without the plugin."""
        self._restart(conductors.UNPATCHED)

    @contextlib.contextmanager
    def api_without_the_package(self) -> Iterator[None]:
        """Run magnum-api from an environment that has upstream alone."""
        shared_api = self._api
        shared_api.kill()
        self._api = self._new_api(self._magnum_venv("api-venv"))
        try:
            self._api.wait_for_port(self.api_port)
            yield
        finally:
            self._api.kill()
            self._api = shared_api
            shared_api.start()
            shared_api.wait_for_port(self.api_port)

    def command(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Run the operator's command, as installed beside Magnum."""
        conf = self._folder / "conductor-1.conf"
        return subprocess.run(
            [self._magnum.program(PACKAGE), "--config-file", conf, *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            cwd=self._folder,
            timeout=300,
        )

    def conductor_log(self) -> str:
        logs = sorted(self._folder.glob("conductor-*.log"))
        return "".join(log.read_text(errors="replace") for log in logs)

    def _magnum_venv(self, name: str) -> venvs.Venv:
        stack = stacks.load()["newest"]
        return venvs.create(
            self._folder / name,
            [*stack.requirements, "PyMySQL"],
            stack.variables,
        )

    def _install(self) -> None:
        self._magnum = self._magnum_venv("magnum-venv")
        self.client_venv = venvs.create(
            self._folder / "keystone-venv", [*keystone.REQUIREMENTS, *_CLIENT]
        )
        self._wheel = venvs.build_wheel(self._folder)

    def _start_lab(self, servers: backend.Backend) -> None:
        self.api_port = processes.free_port()
        api = {
            "host": processes.LOOPBACK,
            "port": self.api_port,
            "workers": 4,
            "api_paste_config": self._magnum.path / "etc/magnum/api-paste.ini",
        }
        self.lab = self.useFixture(
            fixture.Lab(
                proxied=False,
                real_gc=True,
                identity=self.keystone,
                database_url=servers.database_url,
                transport_url=servers.rabbitmq.url,
                conf={"api": api},
            )
        )
        endpoints = self.lab.cloud.endpoints()
        del endpoints["identity"]
        endpoints["container-infra"] = (
            f"http://{processes.LOOPBACK}:{self.api_port}/v1"
        )
        for service_type, url in endpoints.items():
            self.keystone.add_service(service_type, url)
        self.lab.controllers.start(interval=0.5)

    def _start_magnum(self, servers: backend.Backend) -> None:
        self._conductors = self.useFixture(
            conductors.Conductors(
                self._folder,
                self._magnum.path / "bin",
                self.lab.magnum,
                servers.rabbitmq,
            )
        )
        self._api = self._new_api(self._magnum)
        self._restart(_UPSTREAM_ALONE)

    def _new_api(self, venv: venvs.Venv) -> processes.Process:
        conf = f"--config-file={self.lab.magnum.conf_path}"
        return self.useFixture(
            processes.Process(
                [venv.program("magnum-api"), conf],
                self._folder / "magnum-api.log",
                # With the checkout on its path, it would find the package.
                {"TMPDIR": str(self._folder), "PYTHONPATH": ""},
                cwd=self._folder,
            )
        )

    def _restart(self, settings: conductors.Settings) -> None:
        self._api.kill()
        self._conductors.stop()
        self._api.start()
        self._conductors.run(settings, settings)
        self._api.wait_for_port(self.api_port)
