"""What OpenStack holds of one cluster, read one collection at a time."""

from collections.abc import Callable
from collections.abc import Iterable
import dataclasses
import datetime
import threading

from oslo_log import log as logging

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.decide import inventory
from magnum_cluster_api_fix.decide import members
from magnum_cluster_api_fix.model import cloud as resources
from magnum_cluster_api_fix.model import kinds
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
from magnum_cluster_api_fix.observe import uses
from magnum_cluster_api_fix.observe.shared_cloud import SharedCloud

LOG = logging.getLogger(__name__)

# In the order of reading: which ports matter depends on the others.
# With each comes all that can use it.
_LAST = (Api.PORTS, Api.TRUNKS, Api.VOLUMES, Api.SNAPSHOTS)
OF_MACHINES = (Api.BALANCERS, Api.FLOATING_IPS, *_LAST)
COLLECTIONS = (*inventory.INFRASTRUCTURE, *_LAST)
OF_CLUSTERS = (*COLLECTIONS, Api.BALANCER_PARTS, Api.SECURITY_GROUP_RULES)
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

    def __init__(
        self,
        cloud: Cloud,
        region_of: Callable[[Snapshot], str],
        server_groups: dict[str, ServerGroups] | None = None,
    ) -> None:
        self._cloud, self._region_of = cloud, region_of
        # By region.
        self._server_groups = {} if server_groups is None else server_groups

    def shared(self, *, singly: int, by_id: bool) -> "Reader":
        cloud = SharedCloud(self._cloud, singly=singly, by_id=by_id)
        return Reader(cloud, self._region_of, self._server_groups)

    def _in_its_region(self, snapshot: Snapshot) -> tuple["Reader", Snapshot]:
        view = snapshot.cloud

        def built_in() -> str:
            nonlocal view
            region = view.region or self._region_of(snapshot)
            view = dataclasses.replace(view, region=region)
            return region

        cloud = self._cloud.of_cluster(built_in)
        reader = Reader(cloud, self._region_of, self._server_groups)
        return reader, dataclasses.replace(snapshot, cloud=view)

    def read(
        self,
        snapshot: Snapshot,
        apis: Iterable[Api],
        works: Iterable[Work] = (),
    ) -> Snapshot:
        """``works`` are those whose server groups are wanted."""
        for api in apis:
            try:
                skip_if_down(api, snapshot)
                regional, snapshot = self._in_its_region(snapshot)
                view = regional._with(snapshot, api, works)
            except errors.ServiceError as error:
                view = snapshot.cloud.failing(api, error.failure)
            snapshot = dataclasses.replace(snapshot, cloud=view)
        return snapshot

    def _with(
        self, snapshot: Snapshot, api: Api, works: Iterable[Work]
    ) -> resources.CloudView:
        view = snapshot.cloud
        if api is Api.SERVERS:
            view, listed = self._servers(snapshot)
        else:
            listed = self._list(snapshot, api, works)
        if api is Api.SERVER_GROUPS and view.knows(Api.SERVERS):
            view, renamed = self._members(view, listed)
            view = view.having(Api.SERVERS, [*view.of(Api.SERVERS), *renamed])
        elif api is Api.BALANCER_PARTS and view.knows(Api.BALANCERS):
            view = view.having(Api.BALANCERS, self._with_parts(snapshot))
        elif api is Api.PORTS and view.knows(Api.SERVERS):
            view = self._with_devices(snapshot, listed)
        view = view.having(api, listed)
        if api in _FILTERED and not self._cloud.sees(snapshot.project_id):
            # What was listed is there, but the list may not be all.
            blind = Failure(
                Call(Verb.LIST, api), Problem.FORBIDDEN, "no admin"
            )
            return dataclasses.replace(
                view, failures={**view.failures, api: blind}
            )
        return view

    def _with_parts(self, snapshot: Snapshot) -> tuple[Resource, ...]:
        """Return the load balancers, with the parts of the cluster's own."""
        listed, record = (
            snapshot.cloud.all(resources.Balancer),
            snapshot.record,
        )
        own = (
            inventory.workload_balancers(snapshot, record.uuid)
            if record
            else []
        )
        # The provider deletes the API's, unless a repair does.
        if snapshot.policy.strict:
            own += (b for b in listed if inventory.evidence(snapshot, b))
        read = {each.id: each for each in uses.with_parts(self._cloud, own)}
        return tuple(read.get(each.id, each) for each in listed)

    def _with_devices(
        self, snapshot: Snapshot, ports: list[Resource]
    ) -> resources.CloudView:
        """Ask Nova about unknown servers that hold the provider's ports."""
        view, names = snapshot.cloud, inventory.provider_names(snapshot)
        ids = {
            port.device_id
            for port in ports
            if isinstance(port, resources.Port)
            and port.provider_cluster in names
            and port.device_owner.startswith("compute:")
        } - {server.id for server in view.of(Api.SERVERS)}
        ids -= view.gone_server_ids | view.soft_deleted_ids
        return uses.servers_by_id(self._cloud, view, ids)[0]

    def _list(
        self, snapshot: Snapshot, api: Api, works: Iterable[Work]
    ) -> list[Resource]:
        cloud, record = self._cloud, snapshot.record
        if api is Api.BALANCER_PARTS:
            return []
        if api is Api.SECURITY_GROUP_RULES:
            own = [
                *inventory.infrastructure(snapshot),
                *inventory.services_groups(
                    snapshot, record.uuid if record else ""
                ),
            ]
            groups = (r for r in own if r.api is Api.SECURITY_GROUPS)
            return uses.rules_that_name(cloud, groups)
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
            listed_groups = self._server_groups.setdefault(
                cloud.region, ServerGroups()
            )
            by_id = {
                found.id: found
                for work in works
                if record
                for found in listed_groups.named(
                    cloud, work, members.server_group_names(record, work.group)
                )
            }
            return list(by_id.values())
        listed = cloud.find(api, project_id=snapshot.project_id)
        return (
            listed + self._holders(snapshot, listed)
            if api is Api.PORTS
            else listed
        )

    def _servers(
        self, snapshot: Snapshot
    ) -> tuple[resources.CloudView, list[Resource]]:
        if snapshot.record is None:
            found = self._servers_of_objects(snapshot)
        else:
            found = self._cloud.servers(
                f"{snapshot.stack}-", snapshot.project_id
            )
        # A renamed or soft-deleted server is found only by its ID.
        recorded = {obj.server_id for obj in snapshot.objects}
        view, more = uses.servers_by_id(
            self._cloud, snapshot.cloud, recorded - {s.id for s in found}
        )
        return view, found + more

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

    def _members(
        self, view: resources.CloudView, groups: list[Resource]
    ) -> tuple[resources.CloudView, list[Resource]]:
        """Ask Nova for the members that no name has led to."""
        ids = {
            member
            for group in groups
            if isinstance(group, resources.ServerGroup)
            for member in group.member_ids
        } - {server.id for server in view.of(Api.SERVERS)}
        return uses.servers_by_id(self._cloud, view, ids)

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
                regional, snapshot = self._in_its_region(snapshot)
                found += filter(
                    None, [regional._cloud.get(Api.SERVER_GROUPS, each)]
                )
        except errors.ServiceError as error:
            LOG.info("Cannot read a server group of %s: %s", record, error)
        view = dataclasses.replace(
            snapshot.cloud,
            found={**snapshot.cloud.found, Api.SERVER_GROUPS: tuple(found)},
        )
        snapshot = dataclasses.replace(snapshot, cloud=view)
        # Such a group is deleted at once, unless it has others' servers.
        if any(each.project_id != record.project_id for each in found):
            return self.read(snapshot, [Api.SERVERS])
        return snapshot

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


def region_in_secret(kube: Kube, snapshot: Snapshot) -> str:
    """Read the region with which the provider builds a cluster, if any."""
    names = {obj.credential_secret for obj in snapshot.objects} - {""}
    if snapshot.record is not None:
        names = {kinds.cloud_config_name(snapshot.stack or "")}
    regions = {
        capi.read_region(kube.get(kinds.SECRET, name, snapshot.namespace))
        for name in names
    }
    return regions.pop() if len(regions) == 1 else ""
