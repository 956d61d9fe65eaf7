"""A Magnum conductor in this process, without the message queue."""

from lab.magnum import pristine

# isort: split
from collections.abc import Callable
from collections.abc import Iterator
import contextlib
import dataclasses
import os
import pathlib
import sys
import threading
import types
from typing import Any
from unittest import mock

import fixtures
import kubernetes.config
from magnum.common import config as magnum_config
from magnum.common import context
from magnum.common import rpc
from magnum.conductor.handlers import cluster_conductor
from magnum.conductor.handlers import nodegroup_conductor
from magnum.drivers.common import driver
from magnum.service import periodic
from magnum_cluster_api import utils as upstream_utils
from oslo_config import cfg
from oslo_log import log
from oslo_messaging.notify import _impl_test as test_notifier
from oslo_service import loopingcall

from lab import processes
from lab import programs
from lab import shared
from lab.fake_cloud import fixture as cloud_fixture
from lab.kube import access
from lab.kube import fixture as kube_fixture
from lab.magnum import config
from lab.magnum import database
from lab.magnum import logs
from lab.magnum import manifests

CONF = cfg.CONF
PLUGIN = "magnum_cluster_api_fix"

# Warnings about Magnum's and its libraries' code, which the lab cannot fix.
_NOISE = [
    {"action": "ignore", "module": "(magnum|magnum_cluster_api|openstack)[.]"},
    {"action": "ignore", "category": DeprecationWarning},
    {"action": "default", "module": "(lab|magnum_cluster_api_fix)[.]"},
]

_listing = threading.Lock()


@dataclasses.dataclass(frozen=True)
class Notification:
    action: str
    outcome: str
    cluster: str


class Job:
    """One cluster's part of a periodic task, on the row as it was listed."""

    def __init__(self, method: Callable[[], None]) -> None:
        self._method = method
        self.cluster = method.__self__.cluster

    def __call__(self) -> None:
        try:
            self._method()
        except loopingcall.LoopingCallDone:
            return


class Magnum(fixtures.Fixture):
    """Real handlers, periodic jobs, driver loader and database.

    :param conf: more sections for magnum.conf.
    """

    def __init__(
        self,
        kube: kube_fixture.Kube,
        cloud: cloud_fixture.Cloud,
        plugin: bool = True,
        database_url: str | None = None,
        transport_url: str = "fake:/",
        conf: config.Sections | None = None,
    ) -> None:
        super().__init__()
        self.plugin = plugin
        self.database_url = database_url or database.default_url()
        self.transport_url = transport_url
        self.conf_path = shared.folder() / "magnum.conf"
        self._kube = kube
        self._cloud = cloud
        self._conf = {k: dict(v) for k, v in (conf or {}).items()}

    def _setUp(self) -> None:
        self.logs = self.useFixture(logs.Logs())
        self.useFixture(fixtures.WarningsFilter(_NOISE))
        self.useFixture(manifests.CompiledYaml())
        self._point_at_the_lab()
        self.restart(self.plugin)
        self.addCleanup(_reset_plugin)
        self.database = self.useFixture(database.Database(self.database_url))
        self.clear_notifications()
        self.clusters = cluster_conductor.Handler()
        self.groups = nodegroup_conductor.Handler()

    def restart(self, plugin: bool = True) -> None:
        """Forget all that a conductor keeps in memory."""
        self.plugin = plugin
        pristine.restore()
        driver.Driver.definitions = None
        if cache := getattr(upstream_utils, "g_server_group_cache", None):
            cache._cache.clear()
        self._load_configuration()

    @contextlib.contextmanager
    def set_aside(self) -> Iterator[None]:
        """Lend this process to a program that reads its own configuration.

        The plugin's caches are empty afterwards. What the program notifies
        and writes does not count as the conductor's.
        """
        put_driver_back = pristine.capture()
        definitions = driver.Driver.definitions
        sent, written = len(test_notifier.NOTIFICATIONS), self.db_writes
        pristine.restore()
        driver.Driver.definitions = None
        CONF.reset()
        _reset_plugin()
        try:
            yield
        finally:
            self._read_configuration()
            put_driver_back()
            driver.Driver.definitions = definitions
            del test_notifier.NOTIFICATIONS[sent:]
            del self.database.writes[written:]

    def configure(
        self, section: str = "cluster_api_fix", /, **options: object
    ) -> None:
        """Set options in magnum.conf, and make the plugin read them anew."""
        self._conf.setdefault(section, {}).update(options)
        self._load_configuration()

    def drop_caches(self) -> None:
        """Make the plugin forget what it has read."""
        _reset_plugin()

    def conf_text(self, *extra: config.Sections, plugin: bool = True) -> str:
        """Return this lab's magnum.conf, for a conductor of your own."""
        in_process = self.transport_url.startswith("fake:")
        ours = {
            "drivers": {"disabled_drivers": None if plugin else PLUGIN},
            # Or each cloud-config Secret would hold all the public CAs.
            "capi_client": {"ca_file": access.get().ca},
            "database": {"sqlite_synchronous": False},
            "oslo_messaging_notifications": {
                "driver": "test" if in_process else None
            },
        }
        return config.render(
            self.database_url,
            self.transport_url,
            self._cloud.identity.url,
            shared.folder(),
            ours,
            self._conf,
            *extra,
        )

    def admin_context(self) -> context.RequestContext:
        """Return the context of the periodic tasks."""
        return context.make_admin_context(all_tenants=True)

    def context(
        self, project: str | None = None, admin: bool = False
    ) -> context.RequestContext:
        """Return the context of an API request from a project's user."""
        identity = self._cloud.identity
        token = identity.login(project or identity.project, admin)
        return context.make_context(
            auth_token=token.id,
            auth_token_info=token.body,
            auth_url=identity.url,
            user_id=token.user_id,
            user_name=token.user_id,
            project_id=token.project_id,
            roles=token.roles,
            is_admin=admin,
            all_tenants=admin,
        )

    def status_jobs(self) -> list[Job]:
        """Let the status task list its clusters, and return the jobs unrun."""
        return _jobs_of("sync_cluster_status")

    def health_jobs(self) -> list[Job]:
        return _jobs_of("sync_cluster_health_status")

    def poll(self, check: bool = True) -> list[Exception]:
        """Run one round of the status task.

        Magnum only logs a job's exception. Here the first is raised once
        the round is over, or with ``check=False`` all are returned.
        """
        return _run(self.status_jobs(), check)

    def poll_health(self, check: bool = True) -> list[Exception]:
        """Run one round of the health task, like :meth:`poll`."""
        return _run(self.health_jobs(), check)

    @property
    def notifications(self) -> list[Notification]:
        """Such as ``("delete", "success", UUID)``, oldest first."""
        events = _payloads("magnum.cluster.")
        return [
            Notification(e["action"], e["outcome"], e["target"]["id"])
            for e in events
        ]

    @property
    def audit_notifications(self) -> list[dict[str, Any]]:
        return _payloads("magnum.cluster_api_fix.audit")

    def clear_notifications(self) -> None:
        test_notifier.reset()

    @property
    def db_writes(self) -> int:
        return len(self.database.writes)

    def _point_at_the_lab(self) -> None:
        """Set the environment, so that subprocesses get it too."""
        kubeconfig = str(self._kube.kubeconfig)
        helm = str(programs.find("helm").parent)
        path = os.environ.get("PATH", "").split(os.pathsep)
        state = self.useFixture(fixtures.TempDir()).path
        self.audit_file = pathlib.Path(
            state, "magnum-cluster-api-fix", "audit.jsonl"
        )
        variables = {
            "XDG_STATE_HOME": state,
            "KUBECONFIG": kubeconfig,
            "KUBERNETES_SERVICE_HOST": None,
            "KUBERNETES_SERVICE_PORT": None,
            "KUBECACHEDIR": str(shared.folder() / "kube-cache"),
            "PATH": os.pathsep.join(dict.fromkeys([helm, *path])),
            "NO_PROXY": processes.LOOPBACK,
            "no_proxy": processes.LOOPBACK,
        }
        for name, value in variables.items():
            self.useFixture(fixtures.EnvironmentVariable(name, value))
        # The lock's client read KUBECONFIG when it was imported.
        for module in (kubernetes.config, kubernetes.config.kube_config):
            self.useFixture(
                fixtures.MockPatchObject(
                    module, "KUBE_CONFIG_DEFAULT_LOCATION", kubeconfig
                )
            )

    def _load_configuration(self) -> None:
        self.conf_path.write_text(self.conf_text(plugin=self.plugin))
        self._read_configuration()

    def _read_configuration(self) -> None:
        CONF.reset()
        log.register_options(CONF)
        CONF(
            [],
            project="magnum",
            default_config_files=[str(self.conf_path)],
            default_config_dirs=[],
        )
        magnum_config.set_config_defaults()
        rpc.set_defaults(control_exchange="magnum")
        rpc.init(CONF)
        _reset_plugin()


def _payloads(event_type: str) -> list[dict[str, Any]]:
    return [
        sent[1]["payload"]
        for sent in test_notifier.NOTIFICATIONS
        if sent[1]["event_type"].startswith(event_type)
    ]


def _reset_plugin() -> None:
    if runtime := sys.modules.get(f"{PLUGIN}.driver.runtime"):
        runtime.reset()


def _jobs_of(task: str) -> list[Job]:
    """Run Magnum's task, keeping the jobs that it would start in threads."""
    jobs = []

    def keep(f: Callable[[], None]) -> Any:
        jobs.append(Job(f))
        return types.SimpleNamespace(start=lambda *args, **kwargs: None)

    patch = mock.patch.object(loopingcall, "FixedIntervalLoopingCall", keep)
    with _listing, patch:
        getattr(periodic.MagnumPeriodicTasks(CONF), task)(None)
    return jobs


def _run(jobs: list[Job], check: bool) -> list[Exception]:
    errors = []
    for job in jobs:
        try:
            job()
        except Exception as error:
            errors.append(error)
    if errors and check:
        raise errors[0]
    return errors
