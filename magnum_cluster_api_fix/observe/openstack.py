"""What OpenStack holds of one cluster, read one collection at a time."""

from collections.abc import Iterable
import dataclasses
import datetime
import threading

from oslo_log import log as logging

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.decide import inventory
from magnum_cluster_api_fix.decide import members
from magnum_cluster_api_fix.model import cloud as resources
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.observe.shared_cloud import SharedCloud

LOG = logging.getLogger(__name__)

# In the order of reading: which ports matter depends on the others.
OF_MACHINES = (Api.PORTS, Api.TRUNKS, Api.VOLUMES)
OF_CLUSTERS = (*inventory.INFRASTRUCTURE, *OF_MACHINES)

# For these, a service silently leaves out what the caller may not see.
_FILTERED = (Api.SERVER_GROUPS, *OF_CLUSTERS)
_KEEP_LIST_FOR = datetime.timedelta(minutes=5)
# A request's stamp is from another host's clock.
_CLOCK_MARGIN = datetime.timedelta(minutes=1)


class ServerGroups:
    """Nova lists only all projects' at once, which is slow, so that is shared.

    The list only tells IDs. Members are always read afresh.
    """

    def __init__(self) -> None:
        self._listing = threading.Lock()
        self._listed: list[Resource] = []
        self._listed_at: datetime.datetime | None = None
        self._lists = 0

    def named(
        self, cloud: Cloud, work: Work, names: dict[str, set[str]]
    ) -> list[Resource]:
        def own() -> list[Resource]:
            return [
                g
                for g in self._listed
                if g.project_id in names.get(g.name, ())
            ]

        now, lists = work.snapshot.now, self._lists
        if self._listed_at and now - self._listed_at < _KEEP_LIST_FOR:
            known = own()
            fresh = (cloud.get(Api.SERVER_GROUPS, each.id) for each in known)
            found = list(filter(None, fresh))
            # None is made for a group once its deletion was requested.
            if {each.name for each in found} == set(names) or (
                work.since and self._listed_at > work.since + _CLOCK_MARGIN
            ):
                return found
        with cloud.waiting(), self._listing:
            # The list that was under way may be too old; the next one is not.
            if self._lists <= lists + 1 or self._listed_at is None:
                self._listed = cloud.server_groups()
                self._listed_at, self._lists = now, self._lists + 1
            return own()


class Reader:
    """Each method returns the snapshot with more in its view of the cloud."""

    def __init__(self, cloud: Cloud, server_groups: ServerGroups) -> None:
        self._cloud = cloud
        self._server_groups = server_groups

    def shared(self, *, singly: int, by_id: bool) -> "Reader":
        cloud = SharedCloud(self._cloud, singly=singly, by_id=by_id)
        return Reader(cloud, self._server_groups)

    def read(
        self,
        snapshot: Snapshot,
        apis: Iterable[Api],
        works: Iterable[Work] = (),
    ) -> Snapshot:
        """``works`` are those whose server groups are wanted."""
        for api in apis:
            view = snapshot.cloud
            found = {k: v for k, v in view.found.items() if k is not api}
            failures = {k: v for k, v in view.failures.items() if k is not api}
            deleted = view.soft_deleted_ids
            try:
                skip_if_down(api, snapshot)
                listed = self._list(snapshot, api, works)
                if api is Api.SERVERS:
                    deleted = frozenset(
                        s.id for s in listed if s.status == "SOFT_DELETED"
                    )
                found[api] = tuple(
                    r for r in listed if "DELETED" not in r.status
                )
                if api is Api.SERVER_GROUPS and Api.SERVERS in found:
                    found[Api.SERVERS] += self._renamed(found)
                # What was listed is there, but the list may not be all.
                if api in _FILTERED and not self._cloud.sees(
                    snapshot.project_id
                ):
                    call = Call(Verb.LIST, api)
                    failures[api] = Failure(
                        call, Problem.FORBIDDEN, "no admin"
                    )
            except errors.ServiceError as error:
                failures[api] = error.failure
            view = dataclasses.replace(
                view, found=found, failures=failures, soft_deleted_ids=deleted
            )
            snapshot = dataclasses.replace(snapshot, cloud=view)
        return snapshot

    def _list(
        self, snapshot: Snapshot, api: Api, works: Iterable[Work]
    ) -> list[Resource]:
        cloud, record = self._cloud, snapshot.record
        if api is Api.SERVERS:
            return self._servers(snapshot)
        if api is Api.COMPUTE_SERVICES:
            cloud.check_cells()
            return []
        if api is Api.FLAVORS:
            # This word asks for public and private ones alike.
            return cloud.find(api, is_public="None")
        if api is Api.QUOTAS:
            return cloud.network_quotas(snapshot.project_id or "")
        if api is Api.CREDENTIALS:
            if record is None or not record.user_id:
                return []
            return cloud.credentials(record.user_id, name=record.uuid)
        if api is Api.SERVER_GROUPS:
            groups = {
                found.id: found
                for work in works
                if record
                for found in self._server_groups.named(
                    cloud, work, members.server_group_names(record, work.group)
                )
            }
            return list(groups.values())
        listed = cloud.find(api, project_id=snapshot.project_id)
        return (
            listed + self._holders(snapshot, listed)
            if api is Api.PORTS
            else listed
        )

    def _servers(self, snapshot: Snapshot) -> list[Resource]:
        if snapshot.record is None:
            found = self._servers_of_objects(snapshot)
        else:
            found = self._cloud.servers(
                f"{snapshot.stack}-", snapshot.project_id
            )
        # A renamed or soft-deleted server is found only by its ID.
        recorded = {obj.server_id for obj in snapshot.objects} - {""}
        for server_id in sorted(recorded - {server.id for server in found}):
            server = self._cloud.get(Api.SERVERS, server_id, or_deleted=True)
            found += filter(None, [server])
        return found

    def _servers_of_objects(self, snapshot: Snapshot) -> list[Resource]:
        machines = list(filter(tree.is_machine, snapshot.objects))
        names = {obj.name for obj in machines} | {
            ref.name
            for obj in machines
            for ref in obj.references
            if ref.kind.endswith("Machine")
        }
        if not names:
            return []
        first, last = min(names), max(names)
        shared = (a == b for a, b in zip(first, last, strict=False))
        prefix = first[: [*shared, False].index(False)]
        listed = self._cloud.servers(
            prefix, all_projects=self._cloud.sees(None)
        )
        return [s for s in listed if s.name in names or not s.name]

    def _renamed(
        self, found: dict[Api, tuple[Resource, ...]]
    ) -> tuple[Resource, ...]:
        ids = {
            member
            for group in found[Api.SERVER_GROUPS]
            if isinstance(group, resources.ServerGroup)
            for member in group.member_ids
        } - {server.id for server in found[Api.SERVERS]}
        servers = (self._cloud.get(Api.SERVERS, each) for each in sorted(ids))
        return tuple(filter(None, servers))

    def _holders(
        self, snapshot: Snapshot, own: list[Resource]
    ) -> list[Resource]:
        """Other projects' ports can use a network or group that is shared."""
        made = inventory.infrastructure(snapshot)
        found: dict[str, Resource] = {}
        for api, key in (
            (Api.NETWORKS, "network_id"),
            (Api.SECURITY_GROUPS, "security_groups"),
            (Api.ROUTERS, "device_id"),
        ):
            for resource in made if snapshot.project_id else ():
                if resource.api is api:
                    ports = self._cloud.find(Api.PORTS, **{key: resource.id})
                    found.update((port.id, port) for port in ports)
        known = {port.id for port in own}
        return [port for port in found.values() if port.id not in known]

    def recorded_server_groups(
        self,
        snapshot: Snapshot,
        record: ClusterRecord,
        groups: Iterable[GroupRecord],
    ) -> Snapshot:
        """Those that the topology names. A failure only leaves them out."""
        ids = snapshot.topology.server_group_ids
        found = list(snapshot.cloud.of(Api.SERVER_GROUPS))
        wanted = {ids.get(group.name) for group in groups}
        try:
            for each in sorted(filter(None, wanted - {g.id for g in found})):
                found += filter(
                    None, [self._cloud.get(Api.SERVER_GROUPS, each)]
                )
        except errors.ServiceError as error:
            LOG.info("Cannot read a server group of %s: %s", record, error)
        view = dataclasses.replace(
            snapshot.cloud,
            found={**snapshot.cloud.found, Api.SERVER_GROUPS: tuple(found)},
        )
        return dataclasses.replace(snapshot, cloud=view)

    def try_credential(
        self, snapshot: Snapshot, credential: tuple[str, str] | None
    ) -> Snapshot:
        refused, is_gone = None, False
        try:
            if credential is not None:
                refused = self._cloud.project_of(*credential) is None
            if refused is not False and snapshot.project_id:
                is_gone = self._cloud.project_is_gone(snapshot.project_id)
        except errors.ServiceError as error:
            LOG.debug("%s", error)
        view = dataclasses.replace(
            snapshot.cloud, credential_refused=refused, project_gone=is_gone
        )
        return dataclasses.replace(snapshot, cloud=view)


def skip_if_down(api: Api, snapshot: Snapshot) -> None:
    """Each further read would wait out a timeout of its own."""
    for other, failure in snapshot.cloud.failures.items():
        shares = failure.call.service is api.service or (
            failure.call.target is Api.TOKENS
        )
        if shares and other is not api and failure.problem is Problem.DOWN:
            raise errors.ServiceError.of(failure)
