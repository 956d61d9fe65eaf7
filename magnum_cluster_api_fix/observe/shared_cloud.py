"""One list of each collection in the cloud, for many clusters."""

import collections
from collections.abc import Callable
from collections.abc import Hashable
import functools
from typing import Any
from typing import TypeVar

from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.names import STACK_PREFIX
from magnum_cluster_api_fix.observe import cache

T = TypeVar("T")


# By a filter's name, the values for which a resource passes it.
_FILTERS: dict[str, Callable[[Any], tuple[str, ...]]] = {
    "project_id": lambda each: (each.project_id,),
    "network_id": lambda port: (port.network_id,),
    "device_id": lambda port: (port.device_id,),
    "security_groups": lambda port: port.security_group_ids,
}


class SharedCloud(Cloud):
    """A cloud client that answers many clusters from shared lists.

    Its answers may be out of date, so no write may depend on them.
    """

    def __init__(self, cloud: Cloud, *, singly: int, by_id: bool) -> None:
        """Share a collection's list after its first ``singly`` reads.

        Without ``by_id``, a server that has been renamed is not found.
        """
        # The same connections, tokens and circuit breakers.
        vars(self).update(vars(cloud))
        self._cloud, self._singly, self._by_id = cloud, singly, by_id
        self._asked: collections.Counter[Api] = collections.Counter()
        self._once = cache.for_one_look().once

    def _shared(self, key: Hashable, read: Callable[[], T]) -> T:
        with self.waiting():
            return self._once(key, read)

    def _is_worth_sharing(self, api: Api) -> bool:
        self._asked[api] += 1
        return self._asked[api] > self._singly

    def find(self, api: Api, **query: Any) -> list[Resource]:
        narrow = functools.partial(self._cloud.find, api, **query)
        name, value = next(iter(query.items()), ("", None))
        if len(query) != 1 or name not in _FILTERS or not value:
            return self._shared((api, repr(query)), narrow)
        # Even a narrow read of security groups lists every project's.
        if not (self._is_worth_sharing(api) or api is Api.SECURITY_GROUPS):
            return narrow()

        def index() -> dict[str, list[Resource]]:
            by_value: dict[str, list[Resource]] = {}
            for each in self._once(api, lambda: self._cloud.find(api)):
                for key in _FILTERS[name](each):
                    by_value.setdefault(key, []).append(each)
            return by_value

        return list(self._shared((api, name), index).get(value, ()))

    def servers(
        self,
        name_prefix: str = "",
        project_id: str | None = None,
        *,
        all_projects: bool = True,
    ) -> list[Resource]:
        if not (
            name_prefix.startswith(STACK_PREFIX)
            and project_id
            and self._is_worth_sharing(Api.SERVERS)
        ):
            return self._cloud.servers(
                name_prefix, project_id, all_projects=all_projects
            )
        return [
            server
            for server in self._all_servers().values()
            if (server.name or name_prefix).startswith(name_prefix)
            and server.project_id in (project_id, "")
        ]

    def _all_servers(self) -> dict[str, Resource]:
        return self._shared(
            Api.SERVERS,
            lambda: {s.id: s for s in self._cloud.servers(STACK_PREFIX)},
        )

    def get(
        self, api: Api, resource_id: str, *, or_deleted: bool = False
    ) -> Resource | None:
        if self._asked[api] > self._singly and api is Api.SERVERS:
            found = self._all_servers().get(resource_id)
            if found or not self._by_id:
                return found
        # A poll would rather read many by ID than have Nova list them all.
        if api is Api.SERVER_GROUPS and not self._by_id:
            listed = self.server_groups()
            return next((g for g in listed if g.id == resource_id), None)
        return self._cloud.get(api, resource_id, or_deleted=or_deleted)

    def in_region(self, region: str) -> Cloud:
        regional = self._cloud.in_region(region)
        if regional is self._cloud:
            return self
        singly, by_id = self._singly, self._by_id
        return self._once(
            region, lambda: SharedCloud(regional, singly=singly, by_id=by_id)
        )

    def check_cells(self) -> None:
        self._shared(Api.COMPUTE_SERVICES, self._cloud.check_cells)

    def server_groups(self) -> list[Resource]:
        # A poll's caller keeps this list for decisions, so it must be new.
        if self._by_id:
            return self._cloud.server_groups()
        return self._shared(Api.SERVER_GROUPS, self._cloud.server_groups)

    def credentials(self, user_id: str) -> list[Resource]:
        read = functools.partial(self._cloud.credentials, user_id)
        return self._shared((Api.CREDENTIALS, user_id), read)
