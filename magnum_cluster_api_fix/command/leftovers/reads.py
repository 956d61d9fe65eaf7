"""The whole cloud and namespace, in search of leftovers."""

from collections.abc import Callable
from collections.abc import Sequence
import contextlib
import dataclasses
import functools
from typing import Any

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.command.common import referrers
from magnum_cluster_api_fix.command.leftovers import left_over
from magnum_cluster_api_fix.command.leftovers import lost
from magnum_cluster_api_fix.command.leftovers.left_over import server_ids
from magnum_cluster_api_fix.decide.whose import ownership
from magnum_cluster_api_fix.model import cloud as resources
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import rotation
from magnum_cluster_api_fix.model.calls import CAN_BE_LEFT
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.leftovers import Scope
from magnum_cluster_api_fix.model.names import NAMESPACE
from magnum_cluster_api_fix.model.names import STACK_PREFIX
from magnum_cluster_api_fix.model.names import Names
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe import management
from magnum_cluster_api_fix.observe import observer
from magnum_cluster_api_fix.observe import openstack
from magnum_cluster_api_fix.observe import uses

_IN_FULL = (kinds.CLUSTER, *kinds.PROVIDER_KINDS)
_MAKERS = (kinds.CLUSTER, *kinds.TREE)
_KINDS = (*_MAKERS, kinds.RESOURCE_SET, kinds.SECRET, kinds.CONFIG_MAP)


@dataclasses.dataclass
class Search:
    kube: Kube
    cloud: Cloud
    load_records: Callable[[], list[ClusterRecord]]
    ours: Callable[[list[ClusterRecord]], list[ClusterRecord]]
    scope: Scope
    # Is told what is being read.
    tell: Callable[[str], None] = lambda line: None

    def observe(self) -> Snapshot:
        """Read the whole cloud, then the objects, and then Magnum's records.

        With that order, a resource that is made meanwhile is seen together
        with the object or record that it was made for.
        """
        snapshot = self._with_first_servers()
        for api in CAN_BE_LEFT:
            snapshot = _with(snapshot, api, functools.partial(self._all, api))
        snapshot = _with(
            snapshot, Api.SERVER_GROUPS, lambda: self._region.server_groups()
        )
        snapshot = _with(snapshot, Api.COMPUTE_SERVICES, self._cells)
        snapshot = self._with_credentials(snapshot)
        of_provider: dict[kinds.Kind, list[Any]] = {}
        snapshot = self._with_makers(snapshot, _KINDS, of_provider)
        if len(of_provider) == len(kinds.PROVIDER_KINDS):
            reader = referrers.ReferrerReader(self.kube)
            found = reader.of_all(of_provider, self.scope.records)
            snapshot = snapshot.but(referrers=Known(found))
        living = self.scope.living
        dead = [
            claim.thing
            for claim in left_over.claims(snapshot)
            if claim.cluster not in living
        ]
        snapshot = self._with_servers(self._with_uses(snapshot, dead), dead)
        self.scope = dataclasses.replace(
            self.scope,
            links=left_over.links(snapshot, self.scope),
            stacks=ownership.stacks_of_magnum(snapshot.but(scope=self.scope)),
        )
        return self._with_members(snapshot.but(scope=self.scope))

    def observe_servers(self) -> Snapshot:
        """Read just enough to find what living clusters have lost."""
        snapshot = self._with_makers(self._with_first_servers(), _MAKERS, {})
        suspects = [
            server
            for server in snapshot.cloud.seen(Api.SERVERS)
            if ownership.stack_in(server.name) in self.scope.living
            and lost.object_of(snapshot, server) is None
        ]
        if suspects:
            snapshot = _with(
                snapshot,
                Api.PORTS,
                lambda: [
                    port
                    for server in suspects
                    for port in self._region.find(
                        Api.PORTS, device_id=server.id
                    )
                ],
            )
            snapshot = self._with_servers(snapshot, ())
        return snapshot.but(scope=self.scope)

    def _with_first_servers(self) -> Snapshot:
        """Return a new snapshot with the first of two lists of servers.

        A server counts as lost only if it is there both before and after the
        objects and records are read.
        """
        snapshot = Snapshot.unread(
            observer.now(), Policy().strict(), Names(NAMESPACE, "", "")
        )
        self.tell("Reading servers")
        return _with(
            snapshot, Api.SERVERS, lambda: self._region.servers(STACK_PREFIX)
        )

    @property
    def _region(self) -> Cloud:
        """The client for the region in which this Magnum builds clusters."""
        return self.cloud.of_cluster()

    def _all(self, api: Api) -> list[Resource]:
        self.tell(f"Reading {api.noun}s")
        uses.require_sight(self._region, api, None)
        return self._region.find(api)

    def _cells(self) -> list[Resource]:
        self._region.check_cells()
        return []

    def _with_uses(
        self, snapshot: Snapshot, dead: Sequence[object]
    ) -> Snapshot:
        """Add what uses dead clusters' load balancers and security groups."""
        self.tell("Reading what uses the leftovers")
        own = [each for each in dead if isinstance(each, Resource)]
        groups = [each for each in own if each.api is Api.SECURITY_GROUPS]
        snapshot = _with(
            snapshot,
            Api.SECURITY_GROUP_RULES,
            lambda: uses.rules_that_name(self._region, groups),
        )
        read = {each.id: each for each in snapshot.cloud.seen(Api.BALANCERS)}

        def parts() -> list[Resource]:
            balancers = (b for b in own if isinstance(b, resources.Balancer))
            read.update(
                (b.id, b) for b in uses.with_parts(self._region, balancers)
            )
            return []

        snapshot = _with(snapshot, Api.BALANCER_PARTS, parts)
        if not snapshot.cloud.knows(Api.BALANCERS):
            return snapshot
        return _with(snapshot, Api.BALANCERS, lambda: list(read.values()))

    def _with_members(self, snapshot: Snapshot) -> Snapshot:
        """Add load balancers' members, where a server or port is left."""
        projects = {
            claim.project_id
            for claim in left_over.find(snapshot)
            if isinstance(claim.thing, resources.Server | resources.Port)
        }
        return _with(
            snapshot,
            Api.MEMBERS,
            lambda: [
                member
                for project_id in sorted(projects)
                for member in uses.members_in(self._region, project_id)
            ],
        )

    def _with_servers(
        self, snapshot: Snapshot, dead: Sequence[object]
    ) -> Snapshot:
        """List the servers again, and those that leftovers point to."""
        if not snapshot.cloud.knows(Api.SERVERS):
            return snapshot
        earlier = {server.id for server in snapshot.cloud.seen(Api.SERVERS)}
        ids = server_ids(dead)
        asked = resources.CloudView({})

        def servers() -> list[Resource]:
            nonlocal asked
            found = self._region.servers(STACK_PREFIX)
            others = ids - {server.id for server in found}
            asked, more = uses.servers_by_id(self._region, asked, others)
            return found + more

        snapshot = _with(snapshot, Api.SERVERS, servers)
        now = frozenset(each.id for each in snapshot.cloud.seen(Api.SERVERS))
        self.scope = dataclasses.replace(
            self.scope, new_server_ids=now - earlier
        )
        view = dataclasses.replace(
            snapshot.cloud,
            soft_deleted_ids=asked.soft_deleted_ids,
            gone_server_ids=asked.gone_server_ids,
        )
        return dataclasses.replace(snapshot, cloud=view)

    def _with_credentials(self, snapshot: Snapshot) -> Snapshot:
        """Add the application credentials of every user who can be found.

        Magnum's own users come first, as listing all users may be forbidden.
        """
        self.tell("Reading application credentials")
        users = {each.user_id for each in self.load_records()} - {""}
        # A failure shows when the Secrets are listed again, as objects.
        with contextlib.suppress(errors.ServiceError):
            for raw in self.kube.list_all(
                kinds.SECRET,
                NAMESPACE,
                fields="type=Opaque",
                metadata_only=True,
            ):
                noted = fields.text(
                    raw, "metadata", "annotations", rotation.ANNOTATION
                )
                users |= rotation.parse_users(noted)
        snapshot = _with(
            snapshot, Api.USERS, lambda: self.cloud.find(Api.USERS)
        )
        users |= {user.id for user in snapshot.cloud.seen(Api.USERS)}
        return _with(
            snapshot,
            Api.CREDENTIALS,
            lambda: [
                c for u in sorted(users) for c in self.cloud.credentials(u)
            ],
        )

    def _with_makers(
        self,
        snapshot: Snapshot,
        wanted: Sequence[kinds.Kind],
        of_provider: dict[kinds.Kind, list[Any]],
    ) -> Snapshot:
        """Add the objects, and then put Magnum's records into the scope.

        ``of_provider`` gets the provider's objects, with their whole specs.
        """
        entries: dict[str, tuple[str, ...]] = {}

        def listed(kind: kinds.Kind) -> list[Any]:
            self.tell(f"Reading {kind.name} objects")
            found = self.kube.list_all(
                kind, NAMESPACE, metadata_only=kind not in _IN_FULL
            )
            if kind == kinds.CLUSTER:
                for raw in found:
                    name = fields.text(raw, "metadata", "name")
                    entries[name] = capi.read_topology(raw).entries
            if kind in kinds.PROVIDER_KINDS:
                of_provider[kind] = found
            return found

        snapshot = management.with_lists(snapshot, wanted, listed)
        records = self.load_records()
        self.scope = dataclasses.replace(
            self.scope,
            records=tuple(records),
            ours=frozenset(each.uuid for each in self.ours(records)),
            entries=entries,
        )
        return snapshot


def _with(
    snapshot: Snapshot, api: Api, read: Callable[[], list[Resource]]
) -> Snapshot:
    view = snapshot.cloud
    try:
        openstack.skip_if_down(api, snapshot)
        view = view.having(api, read())
    except errors.ServiceError as error:
        view = view.failing(api, error.failure)
    return dataclasses.replace(snapshot, cloud=view)
