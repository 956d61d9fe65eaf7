"""Reads that show what uses a cloud resource."""

from collections.abc import Iterable
import dataclasses
import functools
from typing import Any

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.model import cloud as resources
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.cloud import Balancer
from magnum_cluster_api_fix.model.cloud import Resource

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
    """Ask Nova for these servers, and note in the view which have gone.

    Return that view, and the servers that exist.
    """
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
