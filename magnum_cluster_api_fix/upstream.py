"""All that differs between releases of Magnum and of its Cluster API driver.

The driver is imported only inside functions: it may be absent or broken,
and that must not break this module's importers.
"""

from collections.abc import Callable
from collections.abc import Iterator
import contextlib
import dataclasses
import importlib
from importlib import metadata
import importlib.util
import threading
from typing import Any
from typing import Protocol
from typing import cast

from oslo_config import cfg
from oslo_context import context as oslo_context
from oslo_db.sqlalchemy import enginefacade
from oslo_log import log as logging

from magnum_cluster_api_fix.model.records import Driver

LOG = logging.getLogger(__name__)

PLUGIN = "magnum_cluster_api_fix"


class MagnumRecord(Protocol):
    """What the package uses of Magnum's Cluster and NodeGroup objects."""

    uuid: str
    status: str
    status_reason: str | None
    save: Callable[..., None]

    def obj_get_changes(self) -> dict[str, Any]: ...

    def obj_reset_changes(self, fields: list[str] | None = None) -> None: ...


class MagnumGroup(MagnumRecord, Protocol):
    name: str
    role: str
    node_count: int
    min_node_count: int
    max_node_count: int | None
    image_id: str
    labels: dict[str, str]

    def refresh(self) -> None: ...


class MagnumCluster(MagnumRecord, Protocol):
    project_id: str
    stack_id: str | None
    cluster_template_id: str
    health_status: str | None
    health_status_reason: dict[str, str] | None
    labels: dict[str, str]

    @property
    def default_ng_worker(self) -> MagnumGroup: ...

    @property
    def nodegroups(self) -> list[MagnumGroup]: ...


TESTED_RELEASES = (
    ("18.0.0", "0.21.0"),
    ("20.0.0", "0.24.2"),
    ("20.0.0", "0.30.0"),
    ("21.0.1", "0.38.2"),
    ("22.0.0", "0.36.6"),
    ("22.0.0", "0.38.2"),
    ("23.0.0", "0.38.2"),
)


@dataclasses.dataclass(frozen=True)
class Releases:
    magnum: str
    driver: str

    @property
    def tested(self) -> bool:
        return (self.magnum, self.driver) in TESTED_RELEASES


def releases() -> Releases:
    def version(distribution: str) -> str:
        try:
            return metadata.version(distribution)
        except metadata.PackageNotFoundError:
            return "unknown"

    return Releases(version("magnum"), version("magnum-cluster-api"))


def base_driver() -> type:
    module = importlib.import_module("magnum_cluster_api.driver")
    return cast(type, module.BaseDriver)


def is_installed() -> bool:
    return importlib.util.find_spec("magnum_cluster_api") is not None


def why_unusable() -> str:
    """Say why upstream's driver cannot be imported; empty if it can."""
    if not is_installed():
        return "magnum-cluster-api is not installed"
    try:
        base_driver()
    except Exception as error:
        # It is other people's code, which can raise anything.
        return f"magnum-cluster-api does not load ({error!r})"
    return ""


def installed_drivers() -> tuple[Driver, ...]:
    """Return the other installed drivers, in Magnum's order.

    In that order, the last claim to a cluster type wins.
    """
    found = metadata.entry_points(group="magnum.drivers")
    return tuple(_describe(each) for each in found if each.name != PLUGIN)


def _describe(entry: metadata.EntryPoint) -> Driver:
    if entry.name in cfg.CONF.drivers.disabled_drivers:
        return Driver(entry.name, entry.module == "magnum_cluster_api.driver")
    try:
        loaded = entry.load()
        is_upstream = is_installed() and issubclass(loaded, base_driver())
        # Upstream's constructor connects to Kubernetes.
        driver = object.__new__(loaded) if is_upstream else loaded()
        types = {
            (t["server_type"], t["os"], t["coe"]) for t in driver.provides
        }
    except Exception as error:
        # It is other people's code, which can raise anything.
        LOG.warning("Driver %s does not load: %r", entry.name, error)
        return Driver(entry.name)
    return Driver(entry.name, is_upstream, frozenset(types))


def admin_context() -> object:
    """Return a context with Magnum's own identity.

    The log goes on using the caller's context.
    """
    from magnum.common import context

    current = oslo_context.get_current()
    admin = context.make_admin_context(all_tenants=True)
    if current is not None:
        current.update_store()
    return admin


@contextlib.contextmanager
def transaction(*, write: bool) -> Iterator[Any]:
    """Open a transaction on Magnum's own database engine."""
    from magnum.db.sqlalchemy import api

    if hasattr(api, "get_session"):
        with api.get_session() as session, session.begin():
            yield session
    else:
        facade = enginefacade.writer if write else enginefacade.reader
        with facade.using(threading.local()) as session:
            yield session


def magnum_cluster(context: object, uuid: str) -> MagnumCluster:
    from magnum import objects

    cluster: MagnumCluster = objects.Cluster.get_by_uuid(context, uuid)
    return cluster


def image_names(timeout: float | None = None) -> Callable[[str], str]:
    """Return a function that looks up an image's name in Glance.

    The name is empty if the image has been deleted.
    """
    from magnum.common import clients

    cloud = clients.OpenStackClients(admin_context())

    def name_of(uuid: str) -> str:
        session = cloud.keystone().session
        session.timeout = timeout or session.timeout
        glance = cloud.glance()
        # Newer releases return openstacksdk's proxy, not glanceclient.
        get = getattr(glance, "get_image", None) or glance.images.get
        try:
            return str(get(uuid)["name"] or uuid)
        except Exception as error:
            codes = (getattr(error, a, None) for a in ("status_code", "code"))
            if 404 in codes:
                return ""
            raise

    return name_of


def health_names_servers() -> bool:
    """Say whether ``health_status_reason`` names servers, and not Machines.

    Upstream changed that with the monitor that it wrote in Rust.
    """
    module = importlib.import_module("magnum_cluster_api.monitor")
    return hasattr(module, "RustMonitor")


def plugin_is_on() -> bool:
    return PLUGIN not in cfg.CONF.drivers.disabled_drivers


def can_rotate_credentials() -> bool:
    """Say whether Magnum has the call, and this package serves it."""
    from magnum.drivers.common import driver

    return plugin_is_on() and hasattr(driver.Driver, "rotate_credential")


def can_resize_masters() -> bool:
    """Say whether Magnum asks its driver about that, and upstream agrees."""
    from magnum.drivers.common import driver

    check = "validate_master_resize"
    return hasattr(driver.Driver, check) and check in vars(base_driver())


def cloud_settings(context: object) -> dict[str, Any]:
    """Return a new cluster's entry of ``clouds.yaml``, less its credential."""
    from magnum.common import clients

    cloud = clients.OpenStackClients(context)
    interface = client_option("capi", "endpoint_type").removesuffix("URL")
    url = cloud.url_for(service_type="identity", interface=interface)
    return {
        "region_name": cloud.cinder_region_name(),
        "endpoint_type": interface,
        "identity_api_version": 3,
        "verify": not client_option("capi", "insecure"),
        "auth": {"auth_url": url},
    }


def delete_trust(context: object, cluster: MagnumCluster) -> None:
    """Delete a cluster's trust, if this release of Magnum makes trusts."""
    module = "magnum.conductor.handlers.common.trust_manager"
    if importlib.util.find_spec(module) is not None:
        from magnum.common import clients

        importlib.import_module(module).delete_trustee_and_trust(
            clients.OpenStackClients(context), context, cluster
        )


def client_option(client: str, name: str) -> Any:
    """Return an option of ``[CLIENT_client]``; None if empty or unknown.

    Deployment tools write ``ca_file =``, and requests takes an empty CA for
    "do not verify".
    """
    group = getattr(cfg.CONF, f"{client}_client", None)
    return getattr(group, name, None) or None
