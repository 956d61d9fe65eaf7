"""The stand-in cloud, as the contract tests use the real one."""

from collections.abc import Iterator
import contextlib
import secrets

from lab.fake_cloud import fixture
from lab.fake_cloud import keystone
from lab.fake_cloud import records
from lab.fake_cloud import state
from lab.real_cloud import accounts
from lab.real_cloud.account import Account
from lab.real_cloud.account import Json


class Cloud:
    """The part of :class:`lab.real_cloud.cloud.Cloud` that needs no Magnum."""

    def __init__(self, served: fixture.Cloud) -> None:
        self._served = served
        self.identity = served.identity
        self.troubles = Troubles(served)
        self.admin = self._log_in("admin-admin", "admin")
        self.service_user = self._log_in(
            keystone.SERVICE_USER, keystone.SERVICE_PROJECT
        )

    def new_member(self, default_group: bool = True) -> Account:
        project = secrets.token_hex(16)
        if default_group:
            self._served.ensure_default_group(project)
        return self._log_in(f"{project}-member", project)

    def put_in_group(self, owner: Account, volume: Json) -> str:
        group_id = records.new_id()
        self._served.volumes[volume["id"]].group_id = group_id
        return group_id

    def _log_in(self, user: str, project: str) -> Account:
        return accounts.log_in(self.identity.url, user, project)


class Troubles:
    """As :class:`lab.real_cloud.troubles.Troubles`."""

    def __init__(self, served: fixture.Cloud) -> None:
        self._served = served

    @contextlib.contextmanager
    def pending_load_balancer(
        self, balancer_id: str, status: str = "PENDING_UPDATE"
    ) -> Iterator[None]:
        balancer = self._served.balancers[balancer_id]
        balancer.provisioning_status = status
        balancer.stuck = status == "PENDING_DELETE"
        try:
            yield
        finally:
            balancer.provisioning_status, balancer.stuck = "ACTIVE", False

    @contextlib.contextmanager
    def stuck_volumes(self, project_id: str) -> Iterator[None]:
        self._served.without_storage.add(project_id)
        try:
            yield
        finally:
            self._served.without_storage.remove(project_id)

    @contextlib.contextmanager
    def cell_down(self) -> Iterator[None]:
        restore = self._served.down_cell(*state.where(self._served.servers))
        try:
            yield
        finally:
            restore()

    @contextlib.contextmanager
    def soft_deletion(self) -> Iterator[None]:
        self._served.soft_delete = True
        try:
            yield
        finally:
            self._served.soft_delete = False
