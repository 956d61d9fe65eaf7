"""What OpenStack holds of one cluster, read one collection at a time."""

from collections.abc import Callable
from collections.abc import Iterable
import contextlib
import copy
import dataclasses
import datetime
import threading
from typing import Any

from oslo_log import log as logging

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.decide.whose import members
from magnum_cluster_api_fix.decide.whose import ownership
from magnum_cluster_api_fix.model import cloud as resources
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.calls import CAN_BE_LEFT
from magnum_cluster_api_fix.model.calls import INFRASTRUCTURE
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.names import cluster_of_credential
from magnum_cluster_api_fix.model.reads import Unknown
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.observe import cache
from magnum_cluster_api_fix.observe import uses
from magnum_cluster_api_fix.observe.shared_cloud import SharedCloud

LOG = logging.getLogger(__name__)

_SERVERS_ASKED_SINGLY = 10
# What a full look reads: each kind comes with all that can use it.
FOR_A_GROUP = (
    Api.BALANCERS,
    Api.FLOATING_IPS,
    *(api for api in CAN_BE_LEFT if api not in INFRASTRUCTURE),
)
FOR_A_CLUSTER = (*CAN_BE_LEFT, Api.BALANCER_PARTS, Api.SECURITY_GROUP_RULES)
# For these, a service silently leaves out what the caller may not see.
_FILTERED = (Api.SERVER_GROUPS, *FOR_A_CLUSTER)
_KEEP_LIST_FOR = datetime.timedelta(minutes=5)
# A request's stamp is from another host's clock.
_CLOCK_MARGIN = datetime.timedelta(minutes=1)
_ONE_LIST_AT_A_TIME = threading.Lock()


@dataclasses.dataclass(frozen=True)
class _Listed:
    began_at: datetime.datetime
    groups: list[Resource]


def _server_groups(
    cloud: Cloud, lists: cache.Cache, work: Work, names: dict[str, set[str]]
) -> list[Resource]:
    """Find server groups by name. Members are always read afresh.

    Nova lists only all projects' at once, which is slow. So the list is
    shared, and supplies only IDs.
    """

    def named(listed: _Listed) -> list[Resource]:
        return [
            g for g in listed.groups if g.project_id in names.get(g.name, ())
        ]

    def list_all() -> _Listed:
        # A caller that comes from now on needs a list that begins later.
        lists.put((cloud.region, "next"), object())
        listed = _Listed(work.snapshot.now, cloud.server_groups())
        lists.put(cloud.region, listed)
        return listed

    if kept := lists.get(cloud.region):
        fresh = (cloud.get(Api.SERVER_GROUPS, each.id) for each in named(kept))
        found = list(filter(None, fresh))
        # None is made for a group once its deletion was requested.
        if {each.name for each in found} == set(names) or (
            work.since and kept.began_at > work.since + _CLOCK_MARGIN
        ):
            return found
    key = cloud.region, "list", lists.get((cloud.region, "next"))
    with cloud.waiting(), _ONE_LIST_AT_A_TIME:
        return named(lists.once(key, list_all))


class Reader:
    """Reads the cloud, and returns a snapshot with the answers added."""

    def __init__(
        self,
        cloud: Cloud,
        region_of: Callable[[Snapshot], str],
        lists: cache.Cache | None = None,
    ) -> None:
        self._cloud, self._region_of = cloud, region_of
        self._reads_all_parts = False
        self._lists = lists or cache.Cache(_KEEP_LIST_FOR, size=100)

    def shared(self, *, singly: int, by_id: bool) -> "Reader":
        cloud = SharedCloud(self._cloud, singly=singly, by_id=by_id)
        return Reader(cloud, self._region_of, self._lists)

    def with_all_parts(self) -> "Reader":
        """Return a reader that reads the API's load balancer's parts too."""
        reader = copy.copy(self)
        reader._reads_all_parts = True
        return reader

    def _in_its_region(self, snapshot: Snapshot) -> tuple["Reader", Snapshot]:
        view = snapshot.cloud

        def built_in() -> str:
            nonlocal view
            region = view.region or self._region_of(snapshot)
            view = dataclasses.replace(view, region=region)
            return region

        cloud = self._cloud.of_cluster(built_in, snapshot.region)
        reader = copy.copy(self)
        reader._cloud = cloud
        return reader, dataclasses.replace(snapshot, cloud=view)

    def read(
        self,
        snapshot: Snapshot,
        apis: Iterable[Api],
        works: Iterable[Work] = (),
    ) -> Snapshot:
        """Add these collections to the snapshot, or why they are unknown.

        ``works`` are the operations whose server groups are wanted.
        """
        for api in apis:
            try:
                skip_if_down(api, snapshot)
                regional, snapshot = self._in_its_region(snapshot)
                view = regional._with(snapshot, api, works)
            except errors.ServiceError as error:
                view = snapshot.cloud.failing(api, error.failure)
            view = view.but(remembered=view.remembered - {api})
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
            return view.failing(api, blind, listed)
        return view

    def _with_parts(self, snapshot: Snapshot) -> tuple[Resource, ...]:
        """Return the load balancers, with the parts of the cluster's own."""
        # A poll leaves the API's load balancer to the provider, so it does not
        # read that one's parts.
        own = [
            each
            for each in ownership.own(snapshot, Api.BALANCERS)
            if each.workload_cluster or self._reads_all_parts
        ]
        read = {each.id: each for each in uses.with_parts(self._cloud, own)}
        return tuple(
            read.get(each.id, each)
            for each in snapshot.cloud.of(Api.BALANCERS)
        )

    def _with_devices(
        self, snapshot: Snapshot, ports: list[Resource]
    ) -> resources.CloudView:
        """Ask Nova about unknown servers that hold the provider's ports."""
        view, names = snapshot.cloud, snapshot.own_names.in_provider
        ids = {
            port.device_id
            for port in ports
            if isinstance(port, resources.Port)
            and port.provider_cluster in names
            and port.device_owner.startswith("compute:")
        } - {server.id for server in view.seen(Api.SERVERS)}
        ids -= view.gone_server_ids | view.soft_deleted_ids
        return uses.servers_by_id(self._cloud, view, ids)[0]

    def _list(
        self, snapshot: Snapshot, api: Api, works: Iterable[Work]
    ) -> list[Resource]:
        cloud, record = self._cloud, snapshot.record
        if api is Api.BALANCER_PARTS:
            return []
        if api is Api.SECURITY_GROUP_RULES:
            groups = ownership.own(snapshot, Api.SECURITY_GROUPS)
            return uses.rules_that_name(cloud, groups)
        if api is Api.COMPUTE_SERVICES:
            cloud.check_cells()
            return []
        if api is Api.FLAVORS:
            # This word asks for public and private ones alike.
            return cloud.find(api, is_public="None")
        if api is Api.QUOTAS:
            return cloud.network_quotas(snapshot.project_id or "")
        if api is Api.LIMITS:
            # They only save a try, so no failure of this is a cause.
            with contextlib.suppress(errors.ServiceError):
                return cloud.compute_quotas(snapshot.project_id or "")
            return []
        if api is Api.CREDENTIALS:
            users = snapshot.credential_users if record else ()
            return [
                each
                for user in users
                for each in cloud.credentials(user)
                if cluster_of_credential(each.name) == snapshot.names.uuid
            ]
        if api is Api.SERVER_GROUPS:
            by_id = {
                found.id: found
                for work in works
                if record
                for found in _server_groups(
                    cloud,
                    self._lists,
                    work,
                    members.server_group_names(record, work.group),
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
        unlisted = recorded - {server.id for server in found}
        view, more = uses.servers_by_id(
            self._cloud,
            snapshot.cloud,
            unlisted,
            self._listed_as_deleted(snapshot, unlisted),
        )
        # For a cluster, Nova either lists all projects or refuses.
        sees = view.sees_project or snapshot.record is not None
        return view.but(sees_project=sees), found + more

    def _listed_as_deleted(
        self, snapshot: Snapshot, ids: set[str]
    ) -> set[str]:
        """Return the IDs of the cluster's servers that Nova has deleted.

        The list is read only if it spares asking for many servers one by one.
        """
        record = snapshot.record
        if len(ids) > _SERVERS_ASKED_SINGLY and record and record.project_id:
            # Each is then asked for, and that says what is wrong.
            with contextlib.suppress(errors.ServiceError):
                return self._cloud.deleted_server_ids(
                    f"{snapshot.stack}-", record.project_id
                )
        return set()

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
        } - {server.id for server in view.seen(Api.SERVERS)}
        return uses.servers_by_id(self._cloud, view, ids)

    def _holders(
        self, snapshot: Snapshot, own: list[Resource]
    ) -> list[Resource]:
        """Return other projects' ports that use the cluster's resources.

        Those can use a network or security group that is shared.
        """
        if not snapshot.project_id:
            return []
        made = ownership.infrastructure(snapshot)
        found: dict[str, Resource] = {}
        for api, key in (
            (Api.NETWORKS, "network_id"),
            (Api.SECURITY_GROUPS, "security_groups"),
            (Api.ROUTERS, "device_id"),
        ):
            for resource in made:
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
        """Add the server groups that the topology names for these groups.

        A failed read only leaves them out.
        """
        ids = snapshot.topology.server_group_ids
        found = list(snapshot.cloud.seen(Api.SERVER_GROUPS))
        wanted = {ids.get(group.name) for group in groups}
        try:
            for each in sorted(filter(None, wanted - {g.id for g in found})):
                regional, snapshot = self._in_its_region(snapshot)
                if named := regional._cloud.get(Api.SERVER_GROUPS, each):
                    found.append(named)
        except errors.ServiceError as error:
            cache.log_once(
                logging.INFO,
                f"Cannot read a server group of {record}: {error}",
            )
        # These are not all that there are.
        if not snapshot.cloud.knows(Api.SERVER_GROUPS):
            some = Unknown(None, tuple(found))
            reads = {**snapshot.cloud.reads, Api.SERVER_GROUPS: some}
            view = snapshot.cloud.but(reads=reads)
        else:
            view = snapshot.cloud.having(Api.SERVER_GROUPS, found)
        snapshot = snapshot.but(cloud=view)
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
            LOG.debug("Cluster %s: %s", snapshot.names.uuid, error)
        view = dataclasses.replace(
            snapshot.cloud, credential_refused=refused, project_gone=is_gone
        )
        return dataclasses.replace(snapshot, cloud=view)

    def try_authorities(self, snapshot: Snapshot, secret: Any) -> Snapshot:
        """Add whether the CAs in a cluster's Secret fit Keystone.

        The OpenStack provider only logs that they do not.
        """
        trusted, is_untrusted = capi.read_trust(secret), False
        try:
            if trusted is not None:
                is_untrusted = self._cloud.is_untrusted(*trusted)
        except errors.ServiceError as error:
            LOG.debug("Cluster %s: %s", snapshot.names.uuid, error)
        view = snapshot.cloud.but(ca_untrusted=is_untrusted)
        return snapshot.but(cloud=view)


def skip_if_down(api: Api, snapshot: Snapshot) -> None:
    """Raise if an earlier read has found this service or Keystone down.

    Each further read would wait out a timeout of its own.
    """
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
        names = {snapshot.names.cloud_config}
    regions = {
        capi.read_region(
            kube.get(kinds.SECRET, name, snapshot.names.namespace)
        )
        for name in names
    }
    return regions.pop() if len(regions) == 1 else ""
