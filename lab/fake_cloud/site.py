"""What the services answer from: resources, accounts, catalog and policy."""

from collections.abc import Callable
from collections.abc import Mapping
from typing import Any

from lab.fake_cloud import identity
from lab.fake_cloud import keystone
from lab.fake_cloud import state

REGION = "RegionOne"


class Site(state.State):
    """A cloud without its HTTP server.

    :param paths: each service's path below ``url``, by its catalog type.
    :param external: a real Keystone to use instead of the stand-in.
    """

    def __init__(
        self,
        url: str,
        paths: Mapping[str, str],
        external: identity.Identity | None,
    ) -> None:
        self.url = url
        self.regions = [REGION]
        #: Those whose services hold nothing. The others all show the same.
        self.empty_regions: set[str] = set()
        self.forbidden: set[str] = set()
        #: Catalog types of the services that are down.
        self.down: set[str] = set()
        self._paths = dict(paths)
        self.keystone = keystone.Keystone(f"{url}/identity/v3", self._catalog)
        self.credentials = self.keystone.credentials
        self.identity: identity.Identity = external or self.keystone
        super().__init__(self.identity.project)

    def take_down(self, catalog_type: str) -> Callable[[], None]:
        """Make a service answer 503, to simulated controllers too.

        Returns what brings it back.
        """
        if catalog_type not in self.endpoints():
            raise ValueError(f"No such service: {catalog_type}")
        self.down.add(catalog_type)
        return lambda: self.down.discard(catalog_type)

    def remove_service(self, catalog_type: str) -> None:
        """Leave a service, such as ``load-balancer``, out of new catalogs."""
        if catalog_type not in self.endpoints():
            raise ValueError(f"No such service: {catalog_type}")
        del self._paths[catalog_type]

    def endpoints(
        self, region: str = REGION, interface: str = "public"
    ) -> dict[str, str]:
        """Return each service's URL by its type in the catalog."""
        is_default = (region, interface) == (REGION, "public")
        root = self.url if is_default else f"{self.url}/{region}~{interface}"
        return {
            catalog_type: root + path
            for catalog_type, path in self._paths.items()
        }

    def _catalog(self) -> list[dict[str, Any]]:
        entries: dict[str, list[dict[str, str]]] = {}
        for region in self.regions:
            for interface in ("public", "internal", "admin"):
                for name, url in self.endpoints(region, interface).items():
                    entries.setdefault(name, []).append(
                        {
                            "id": f"{name}-{region}-{interface}",
                            "interface": interface,
                            "region": region,
                            "region_id": region,
                            "url": url,
                        }
                    )
        return [
            {"id": name, "name": name, "type": name, "endpoints": endpoints}
            for name, endpoints in entries.items()
        ]
