"""Putting together the clients and the engine of one process."""

from collections.abc import Callable
import dataclasses
import datetime
import functools
import os

from keystoneauth1 import session as ks_session
from magnum.common import keystone
from oslo_config import cfg
from oslo_log import log as logging
import pykube

from magnum_cluster_api_fix import conf
from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.cloud_http import Endpoint
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.engine import apply
from magnum_cluster_api_fix.engine import lock
from magnum_cluster_api_fix.engine.audit import ConductorAudit
from magnum_cluster_api_fix.engine.clusters import Clusters
from magnum_cluster_api_fix.engine.conductor import Conductor
from magnum_cluster_api_fix.engine.loop import Engine
from magnum_cluster_api_fix.engine.places import Places
from magnum_cluster_api_fix.model.calls import Service
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.observe import cache
from magnum_cluster_api_fix.observe import memory
from magnum_cluster_api_fix.observe import openstack
from magnum_cluster_api_fix.observe.observer import Observer
from magnum_cluster_api_fix.observe.sources import Source
from magnum_cluster_api_fix.rules import judge

# Magnum polls all clusters at once. Unbounded, that slows the API server
# until reads time out and Cluster API's own controllers starve.
_POLLS_AT_ONCE = 4


@dataclasses.dataclass(frozen=True)
class Runtime:
    kube: Kube
    cloud: Cloud
    conductor: Conductor
    clients: apply.Clients
    audit: ConductorAudit


def build(
    kubeconfig: Callable[[], pykube.KubeConfig] = pykube.KubeConfig.from_env,
    *,
    sees_all: bool = False,
) -> Runtime:
    """Build the clients and the conductor of a process.

    This does no I/O: clients connect at their first call. With ``sees_all``,
    as for the command, it also sees the clusters that are not managed.
    """
    conf.register_opts(cfg.CONF)
    places = Places(_POLLS_AT_ONCE)
    kube = Kube(kubeconfig, lambda: settings().kubernetes_timeout)
    cloud = Cloud(
        _service_session,
        {service: _endpoint(service.value.lower()) for service in Service},
        lambda: settings().openstack_timeout,
        places.step_aside,
    )
    clients = apply.Clients(kube, cloud, lambda: settings().helm_timeout)
    reader = openstack.Reader(
        cloud, functools.partial(openstack.region_in_secret, kube)
    )
    audit = ConductorAudit(kube)
    conductor = Conductor(
        Engine(functools.partial(apply.Applier, clients), audit),
        judge.Judge(judge.site_rules()),
        Clusters(upstream.installed_drivers, _managed, sees_all=sees_all),
        Observer(
            Source(kube, memory.for_parsed_objects()), reader, memory.new()
        ),
        _policy,
        lock.Locks(kube),
        places,
    )
    return Runtime(kube, cloud, conductor, clients, audit)


def settings() -> conf.Settings:
    loaded = conf.load(cfg.CONF)
    for error in loaded.errors:
        cache.log_once(logging.ERROR, f"{error.problem} {error.instead}")
    return loaded


def _managed() -> frozenset[str] | None:
    return settings().projects if upstream.plugin_is_on() else frozenset()


def _policy() -> Policy:
    loaded = settings()
    return Policy(
        loaded.wait_for_machines,
        loaded.verify_servers,
        datetime.timedelta(seconds=loaded.resume_window),
        datetime.timedelta(seconds=loaded.stall_after),
        loaded.drain_timeout,
        datetime.timedelta(seconds=loaded.fail_after),
        retry_for=datetime.timedelta(seconds=loaded.retry_for),
        can_resize_masters=upstream.can_resize_masters(),
        can_rotate=upstream.can_rotate_credentials(),
    )


def _service_session() -> ks_session.Session:
    """Return a session of Magnum's service user.

    With it, every caller gets the same verdict.
    """
    session: ks_session.Session
    session = keystone.KeystoneClientV3(upstream.admin_context()).session
    return session


def _endpoint(client: str) -> Endpoint:
    option = functools.partial(upstream.client_option, client)
    cert, key = option("cert_file"), option("key_file")
    return Endpoint(
        region=option("region_name"),
        interface=(option("endpoint_type") or "public").removesuffix("URL"),
        verify=False if option("insecure") else option("ca_file"),
        cert=(cert, key) if cert and key else cert,
        region_option=f"region_name in [{client}_client]",
        interface_option=f"endpoint_type in [{client}_client]",
    )


# By process: connections must not cross the conductor's fork.
_RUNTIMES: dict[int, Runtime] = {}


def current() -> Runtime:
    pid = os.getpid()
    return _RUNTIMES.get(pid) or _RUNTIMES.setdefault(pid, build())


def reset() -> None:
    """Forget every client and cache, as a restart would."""
    _RUNTIMES.clear()
    cache.SAID.clear()
