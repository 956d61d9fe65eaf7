"""The reads that the gate makes itself, just before a deletion."""

from collections.abc import Sequence
import dataclasses
import datetime
from typing import Any

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.model import cloud as resources
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.cloud import Balancer
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.kinds import Kind
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.reads import Unread
from magnum_cluster_api_fix.model.referrers import Referrers
from magnum_cluster_api_fix.observe import cache
from magnum_cluster_api_fix.observe import uses

# The filter for a field of the model, where it has another name.
_FILTERS = {
    (Api.PORTS, "security_group_ids"): "security_groups",
    (Api.SNAPSHOTS, "source_volume_id"): "volume_id",
    (Api.VOLUMES, "source_volume_id"): "source_volid",
    (Api.VOLUMES, "source_snapshot_id"): "snapshot_id",
}
# The services cannot filter by these, so the whole project is listed.
_UNFILTERED = (
    "forwards_to",
    "paired_addresses",
    "port_ids",
    "server_ids",
    "subport_ids",
)
# Without this cache, the deletion of each port would list all ports of its
# project.
_KEEP_PROJECTS_LIST_FOR = datetime.timedelta(seconds=2)


class Fresh:
    """Reads a thing as it is now. None means that it has gone."""

    def __init__(self, kube: Kube, cloud: Cloud | None) -> None:
        self._kube, self._cloud = kube, cloud
        self._lists = cache.Cache(_KEEP_PROJECTS_LIST_FOR)

    def object(
        self, kind: Kind, name: str, namespace: str
    ) -> KubeObject | None:
        raw = self._kube.get(kind, name, namespace)
        return capi.read_object(kind, raw) if raw else None

    def resource(self, planned: Resource) -> Resource | None:
        # Keystone never changes a credential.
        if planned.api is Api.CREDENTIALS:
            return planned
        cloud = self._region_of(planned)
        found = cloud.get(planned.api, planned.id)
        if isinstance(found, Balancer):
            (found,) = uses.with_parts(cloud, [found])
        return found

    def around(self, resource: Resource) -> resources.Lookup:
        """Return a ``Lookup`` that finds the users of a resource."""
        cloud = self._region_of(resource)
        return _Users(cloud, resource.project_id, self._lists)

    def referrers(self, project_id: str) -> Referrers:
        """Return what a project's records name. Only the command reads it."""
        raise TypeError(
            "The conductor deletes nothing that a record can name."
        )

    def _region_of(self, resource: Resource) -> Cloud:
        if self._cloud is None:
            raise Unread(resource.api, None)
        return self._cloud.in_region(resource.region)


@dataclasses.dataclass(frozen=True)
class _Users:
    cloud: Cloud
    project_id: str
    lists: cache.Cache

    def where(self, api: Api, field: str, value: str) -> Sequence[Any]:
        """Answer a ``Lookup`` by asking the cloud."""
        if not value:
            return ()
        try:
            uses.require_sight(self.cloud, api, self.project_id)
            if field in _UNFILTERED:
                return self._of_project(api).where(api, field, value)
            query = {_FILTERS.get((api, field), field): value}
            found = self.cloud.find(api, **query)
        except errors.ServiceError as error:
            if not error.forbidden:
                raise
            raise Unread(api, error.failure) from error
        # A service may ignore a filter.
        return resources.index(found, field).get(value, ())

    def _of_project(self, api: Api) -> resources.CloudView:
        def read() -> resources.CloudView:
            if api is Api.MEMBERS:
                found = uses.members_in(self.cloud, self.project_id)
            else:
                found = self.cloud.find(api, project_id=self.project_id)
            return resources.CloudView({}).having(api, found)

        if api is Api.FLOATING_IPS:
            return read()
        return self.lists.once((api, self.cloud.region, self.project_id), read)
