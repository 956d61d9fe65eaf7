"""Things that go wrong in a cloud. Each lasts for a ``with`` block."""

from collections.abc import Iterator
from collections.abc import Mapping
import contextlib

from lab.real_cloud import account
from lab.real_cloud import config
from lab.real_cloud import schemas
from lab.real_cloud import site as sites

Trouble = contextlib.AbstractContextManager[None]


class Troubles:
    """Those that restart an API take some seconds, and touch every project."""

    def __init__(self, site: sites.Site) -> None:
        self._site = site

    @contextlib.contextmanager
    def pending_load_balancer(
        self, balancer_id: str, status: str = "PENDING_UPDATE"
    ) -> Iterator[None]:
        """Give an ACTIVE load balancer another status, such as ERROR too."""
        change = (
            "UPDATE octavia.load_balancer SET provisioning_status = %s "
            "WHERE id = %s AND provisioning_status = %s"
        )
        self._site.sql(change, status, balancer_id, "ACTIVE")
        read = "SELECT provisioning_status FROM octavia.load_balancer"
        if self._site.sql(f"{read} WHERE id = %s", balancer_id) != [(status,)]:
            raise ValueError(f"{balancer_id} is no ACTIVE load balancer")
        try:
            yield
        finally:
            self._site.sql(change, "ACTIVE", balancer_id, status)

    @contextlib.contextmanager
    def stuck_volumes(
        self, project_id: str, status: str = "creating"
    ) -> Iterator[None]:
        """Keep a project's volumes in ``creating``, or in ``deleting``."""
        if status not in ("creating", "deleting"):
            raise ValueError(f"A volume cannot stick in {status!r}")
        flag = self._site.flag(f"{status}-{project_id}")
        flag.touch()
        try:
            yield
        finally:
            flag.unlink()

    @contextlib.contextmanager
    def cell_down(self) -> Iterator[None]:
        """Cut Nova's API off from the cell that has every running server."""

        def point_at(database: str) -> None:
            self._site.sql(
                "UPDATE nova_api.cell_mappings SET database_connection = %s "
                "WHERE name = 'cell1'",
                self._site.database_url(database),
            )
            self._restart("nova")

        try:
            point_at("nowhere")
            yield
        finally:
            point_at(schemas.CELLS["cell1"])

    def age_port(self, port_id: str, hours: int) -> None:
        """Make a port older, for good."""
        self._site.sql(
            "UPDATE neutron.standardattributes a JOIN neutron.ports p ON "
            "p.standard_attr_id = a.id SET a.created_at = a.created_at - "
            "INTERVAL %s HOUR WHERE p.id = %s",
            hours,
            port_id,
        )

    def soft_deletion(self) -> Trouble:
        """Make Nova keep deleted servers. They stay after the block, too."""
        options = {"DEFAULT": {"reclaim_instance_interval": 3600}}
        return self.options({"nova": options})

    def small_pages(self, size: int = 2) -> Trouble:
        """Limit each list of Nova, Neutron, Octavia and Cinder."""
        return self.options(
            {
                "cinder": {"DEFAULT": {"osapi_max_limit": size}},
                "neutron": {"DEFAULT": {"pagination_max_limit": size}},
                "nova": {"api": {"max_limit": size}},
                "octavia": {"api_settings": {"pagination_max_limit": size}},
            }
        )

    @contextlib.contextmanager
    def options(
        self, by_service: Mapping[str, config.Sections]
    ) -> Iterator[None]:
        """Run some services' APIs with other options."""
        before = {s: self._site.conf(s).read_text() for s in by_service}
        try:
            for service, sections in by_service.items():
                config.append(self._site, service, sections)
            self._restart(*by_service)
            yield
        finally:
            for service, text in before.items():
                self._site.conf(service).write_text(text)
            self._restart(*by_service)

    def _restart(self, *services: str) -> None:
        flags = [self._site.flag(f"restart-{name}") for name in services]
        for flag in flags:
            flag.touch()
        account.wait(
            lambda: not any(flag.exists() for flag in flags),
            f"the API of {', '.join(services)} to restart",
        )
