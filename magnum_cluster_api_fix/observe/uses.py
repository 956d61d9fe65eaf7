"""Reads that show what uses a cloud resource."""

from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
import dataclasses
import datetime
import functools
from typing import Any

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.decide import shapes
from magnum_cluster_api_fix.model import cloud as resources
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.cloud import Balancer
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.observe import cache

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
# Or deleting a project's ports would list them all for each one.
_KEEP_PROJECTS_LIST_FOR = datetime.timedelta(seconds=2)
# Few enough for a proxy's limit on the length of a URL.
_IDS_IN_A_QUERY = 50


def require_sight(cloud: Cloud, api: Api, project_id: str | None) -> None:
    """Raise unless an empty list would mean that there is nothing."""
    if not cloud.sees(project_id):
        call = Call(Verb.LIST, api)
        raise errors.ServiceError(call, Problem.FORBIDDEN, "no admin role")


def with_parts(cloud: Cloud, balancers: Iterable[Balancer]) -> list[Balancer]:
    """Add listeners, pools and members, and the ports behind the members."""

    @functools.cache
    def ports(**query: str) -> dict[str, list[Resource]]:
        found = cloud.find(Api.PORTS, **query)
        by_address = resources.index(found, "addresses")
        for address, more in resources.index(
            found, "paired_addresses"
        ).items():
            by_address.setdefault(address, []).extend(more)
        return by_address

    @functools.cache
    def subnet(subnet_id: str) -> Any:
        return cloud.get(Api.SUBNETS, subnet_id) if subnet_id else None

    def located(part: Any, balancer: Balancer) -> Any:
        if not part.address:
            return part
        require_sight(cloud, Api.PORTS, balancer.project_id)
        home = subnet(part.subnet_id or balancer.vip_subnet_id)
        # Private addresses repeat, so only a routed one is sought widely.
        if home and home.contains(part.address):
            found = ports(network_id=home.network_id).get(part.address, ())
            return dataclasses.replace(part, ports=tuple(found))
        found = ports(project_id=balancer.project_id).get(part.address, ())
        return dataclasses.replace(part, ports=tuple(found), is_routed=True)

    return [
        dataclasses.replace(
            each,
            parts=tuple(
                located(part, each)
                for part in (
                    [] if each.is_going else cloud.balancer_parts(each.id)
                )
            ),
        )
        for each in balancers
    ]


def members_in(cloud: Cloud, project_id: str) -> list[Resource]:
    """List the members of all of a project's load balancers."""
    listed = cloud.find(Api.BALANCERS, project_id=project_id)
    balancers = (each for each in listed if isinstance(each, Balancer))
    found: list[Resource] = []
    for each in with_parts(cloud, balancers):
        frame = tuple(p for p in each.parts or () if p.role != "member")
        balancer = dataclasses.replace(each, parts=frame)
        found += (
            resources.Member(
                Api.MEMBERS,
                member.id,
                member.name,
                project_id,
                balancer=balancer,
                port_ids=tuple(port.id for port in member.ports),
            )
            for member in each.members
        )
    return found


def rules_that_name(
    cloud: Cloud, groups: Iterable[Resource]
) -> list[Resource]:
    """List every project's rules that have these as their remote group."""
    ids = sorted(group.id for group in groups)
    return [
        rule
        for start in range(0, len(ids), _IDS_IN_A_QUERY)
        for rule in cloud.find(
            Api.SECURITY_GROUP_RULES,
            remote_group_id=ids[start : start + _IDS_IN_A_QUERY],
        )
    ]


def servers_by_id(
    cloud: Cloud,
    view: resources.CloudView,
    ids: Iterable[str],
    deleted: Iterable[str] = (),
) -> tuple[resources.CloudView, list[Resource]]:
    """Note which of these have gone, and return those that have not."""
    asked = set(ids) - {""}
    answers = (
        cloud.get(Api.SERVERS, each, or_deleted=True)
        for each in sorted(asked.difference(deleted))
    )
    found = [s for s in answers if s and s.status != "DELETED"]
    soft = {s.id for s in found if s.status == "SOFT_DELETED"}
    view = dataclasses.replace(
        view,
        soft_deleted_ids=(view.soft_deleted_ids - asked) | soft,
        gone_server_ids=view.gone_server_ids | (asked - {s.id for s in found}),
    )
    return view, [server for server in found if server.id not in soft]


class LastCheck:
    """Reads a resource and its users again, just before it is deleted."""

    def __init__(self, cloud: Cloud) -> None:
        self._default = self._cloud = cloud
        self._project_id = ""
        self._lists = cache.Cache(_KEEP_PROJECTS_LIST_FOR)

    def __call__(
        self, planned: Resource, clearance: resources.Clearance
    ) -> tuple[Resource | None, list[str]]:
        """Return it as it is now, or None, and why it must not be deleted."""
        self._cloud = self._default.in_region(planned.region)
        self._project_id = planned.project_id
        fresh = self._read(planned)
        if fresh is None or fresh.is_going:
            return fresh, []
        reasons = [
            *self._reasons(planned, fresh, clearance.going_ids, clearance)
        ]
        for companion, going_ids in clearance.companions:
            if now := self._read(companion):
                found = self._reasons(companion, now, going_ids, clearance)
                reasons += (f"Its {now.title}: {why}" for why in found)
        return fresh, reasons

    def _read(self, planned: Resource) -> Resource | None:
        # Keystone never changes a credential.
        if planned.api is Api.CREDENTIALS:
            return planned
        fresh = self._cloud.get(planned.api, planned.id)
        if isinstance(fresh, Balancer):
            (fresh,) = with_parts(self._cloud, [fresh])
        return fresh

    def _reasons(
        self,
        planned: Resource,
        fresh: Resource,
        going_ids: frozenset[str],
        clearance: resources.Clearance,
    ) -> Iterator[str]:
        for field in ("project_id", "description", "port_id", "claim_cluster"):
            if getattr(fresh, field, "") != getattr(planned, field, ""):
                yield f"Its {field} has changed since the plan was made."
        for each in shapes.objections(fresh, self, clearance.owner):
            if not each.unless_gone or each.unless_gone not in going_ids:
                yield each.why

    def where(self, api: Api, field: str, value: str) -> Sequence[Any]:
        """Answer a ``Lookup`` by asking the cloud."""
        if not value:
            return ()
        try:
            require_sight(self._cloud, api, self._project_id)
            if field in _UNFILTERED:
                return self._of_project(api).where(api, field, value)
            query = {_FILTERS.get((api, field), field): value}
            found = self._cloud.find(api, **query)
        except errors.ServiceError as error:
            if not error.forbidden:
                raise
            raise resources.Unread(api, error.failure) from error
        # A service may ignore a filter.
        return resources.index(found, field).get(value, ())

    def _of_project(self, api: Api) -> resources.CloudView:
        def read() -> resources.CloudView:
            if api is Api.MEMBERS:
                found = members_in(self._cloud, self._project_id)
            else:
                found = self._cloud.find(api, project_id=self._project_id)
            return resources.CloudView({}).having(api, found)

        if api is Api.FLOATING_IPS:
            return read()
        return self._lists.once(
            (api, self._cloud.region, self._project_id), read
        )
