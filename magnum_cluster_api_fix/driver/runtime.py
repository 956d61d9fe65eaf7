"""The clients and caches of one process."""

from collections.abc import Callable
import copy
import dataclasses
import datetime
import os
from typing import Any

from keystoneauth1 import session as ks_session
from magnum.common import keystone
from oslo_config import cfg
from oslo_log import log as logging
import pykube

from magnum_cluster_api_fix import conf
from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.clients.openstack_api import Endpoint
from magnum_cluster_api_fix.driver import lock
from magnum_cluster_api_fix.model import remains
from magnum_cluster_api_fix.model import snapshot
from magnum_cluster_api_fix.model.rows import ClusterRow
from magnum_cluster_api_fix.model.rows import GroupRow
from magnum_cluster_api_fix.model.snapshot import Failure
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.model.verdict import Deletion
from magnum_cluster_api_fix.model.verdict import Outcome
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.observe.observer import Observer
from magnum_cluster_api_fix.observe.sources import SharedLists
from magnum_cluster_api_fix.observe.sources import Source
from magnum_cluster_api_fix.rules import judge

LOG = logging.getLogger(__name__)

# Magnum polls all clusters at once. Unbounded, that slows the API server
# until reads time out and Cluster API's own controllers starve.
_DELETION_POLLS_AT_ONCE = 4
# Half of Magnum's period, so that each round lists anew.
_SHARE_LISTS_FOR = 5
_MOST_MESSAGES_REMEMBERED = 1000


class Runtime:
    """Building one does no I/O: clients connect at their first call."""

    def __init__(
        self,
        kubeconfig: Callable[
            [], pykube.KubeConfig
        ] = pykube.KubeConfig.from_env,
    ) -> None:
        conf.register_opts(cfg.CONF)
        self.kube = Kube(
            kubeconfig,
            lambda: self.settings.kubernetes_timeout,
        )
        self.cloud = Cloud(
            _service_session,
            _endpoints(),
            lambda: self.settings.openstack_timeout,
        )
        self.observer = Observer(Source(self.kube), self.cloud)
        self.judge = judge.Judge(judge.load_rules())
        self.locks = lock.Locks(self.kube)
        self.polls = lock.Turns()
        self.deletion_polls = lock.Places(_DELETION_POLLS_AT_ONCE)
        self.shared_lists = SharedLists(self.kube, _SHARE_LISTS_FOR)
        self._strict = False

    def reading(
        self,
        source: Source | None = None,
        *,
        thorough: bool = True,
        strict: bool = False,
    ) -> "Runtime":
        """The same clients and locks, with another way of reading."""
        other = copy.copy(self)
        other.observer = self.observer.through(
            source or Source(self.kube), thorough=thorough
        )
        other._strict = strict
        return other

    @property
    def settings(self) -> conf.Settings:
        return load_settings()

    @property
    def policy(self) -> Policy:
        settings = self.settings
        return Policy(
            wait_for_machines=settings.wait_for_machines or self._strict,
            verify_servers=settings.verify_servers or self._strict,
            resume_window=datetime.timedelta(seconds=settings.resume_window),
            stall_after=datetime.timedelta(seconds=settings.stall_after),
            strict=self._strict,
        )

    def survey(self, row: ClusterRow) -> list[Verdict]:
        """A verdict on each of the cluster's unfinished deletions."""
        return self.verdicts(row, remains.targets(row))

    def verdicts(
        self, row: ClusterRow, targets: list[GroupRow | None]
    ) -> list[Verdict]:
        if not targets:
            return []
        seen = self.observer.observe(row, self.policy, targets)
        return [self.judge.judge(remains.of(seen, group)) for group in targets]

    def held_up(self, deletion: Deletion, failure: Failure) -> Verdict:
        """The verdict once a step of our own has failed."""
        if failure not in deletion.failures:
            failures = (*deletion.failures, failure)
            deletion = dataclasses.replace(deletion, failures=failures)
        outcome = Outcome.WAIT if deletion.asked_for else Outcome.LEAVE
        return Verdict(deletion, outcome, self.judge.explain(deletion))


_LOGGED: set[str] = set()


def log_once(level: int, message: str) -> None:
    """For what every poll would otherwise say again."""
    if message not in _LOGGED:
        if len(_LOGGED) >= _MOST_MESSAGES_REMEMBERED:
            _LOGGED.clear()
        _LOGGED.add(message)
        LOG.log(level, "%s", message)


def load_settings() -> conf.Settings:
    settings = conf.load(cfg.CONF)
    for error in settings.errors:
        log_once(logging.ERROR, f"{error} Its default is used.")
    return settings


def _service_session() -> ks_session.Session:
    """Magnum's service user, so that every caller gets the same verdict."""
    session: ks_session.Session
    session = keystone.KeystoneClientV3(upstream.admin_context()).session
    return session


def _endpoints() -> dict[str, Endpoint]:
    def endpoint(client: str) -> Endpoint:
        def option(name: str) -> Any:
            return upstream.client_option(cfg.CONF, client, name)

        cert, key = option("cert_file"), option("key_file")
        return Endpoint(
            region=option("region_name"),
            interface=(option("endpoint_type") or "public").removesuffix(
                "URL"
            ),
            verify=False if option("insecure") else option("ca_file"),
            cert=(cert, key) if cert and key else cert,
        )

    nova = endpoint("nova")
    return {
        snapshot.NOVA: nova,
        snapshot.NEUTRON: endpoint("neutron"),
        snapshot.OCTAVIA: endpoint("octavia"),
        snapshot.CINDER: endpoint("cinder"),
        # Magnum has no such options for Keystone, which regions share.
        snapshot.KEYSTONE: Endpoint(interface=nova.interface),
    }


# By process: connections must not cross the conductor's fork.
_RUNTIMES: dict[int, Runtime] = {}


def current() -> Runtime:
    pid = os.getpid()
    return _RUNTIMES.get(pid) or _RUNTIMES.setdefault(pid, Runtime())


def reset() -> None:
    """Forget every client and cache, as a restart would."""
    _RUNTIMES.clear()
    _LOGGED.clear()
