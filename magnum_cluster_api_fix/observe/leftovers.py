"""The whole cloud and namespace, in search of leftovers."""

from collections.abc import Callable
import dataclasses
import functools

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import readers
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.decide import leftovers
from magnum_cluster_api_fix.model import cloud as resources
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.leftovers import Scope
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe import observer
from magnum_cluster_api_fix.observe import openstack

_IN_FULL = (kinds.CLUSTER, *kinds.PROVIDER_KINDS)
_KINDS = (
    kinds.CLUSTER,
    *kinds.TREE,
    kinds.RESOURCE_SET,
    kinds.SECRET,
    kinds.CONFIG_MAP,
)


@dataclasses.dataclass
class Search:
    kube: Kube
    cloud: Cloud
    load_records: Callable[[], list[ClusterRecord]]
    ours: Callable[[list[ClusterRecord]], list[ClusterRecord]]
    scope: Scope

    def observe(self) -> Snapshot:
        """Makers come last, so that what is made meanwhile has one."""
        snapshot = Snapshot(observer.now(), kinds_read=frozenset())
        for api in (*openstack.OF_CLUSTERS, Api.SNAPSHOTS):
            snapshot = _with(snapshot, api, functools.partial(self._all, api))
        snapshot = _with(snapshot, Api.SERVER_GROUPS, self.cloud.server_groups)
        snapshot = _with(snapshot, Api.COMPUTE_SERVICES, self._cells)
        snapshot = self._with_credentials(snapshot)
        snapshot, entries = self._with_objects(snapshot)
        records = self.load_records()
        snapshot = _with(
            snapshot,
            Api.SERVERS,
            functools.partial(self._servers, snapshot, records),
        )
        scope = dataclasses.replace(
            self.scope,
            records=tuple(records),
            ours=frozenset(each.uuid for each in self.ours(records)),
            entries=entries,
            has_other_regions=snapshot.cloud.knows(Api.CREDENTIALS)
            and self.cloud.has_other_regions(),
        )
        links = leftovers.links(snapshot, scope)
        self.scope = dataclasses.replace(scope, links=links)
        return dataclasses.replace(snapshot, scope=self.scope)

    def _all(self, api: Api) -> list[Resource]:
        if not self.cloud.sees(None):
            call, why = Call(Verb.LIST, api), "no admin role"
            raise errors.ServiceError(call, Problem.FORBIDDEN, why)
        return self.cloud.find(api)

    def _cells(self) -> list[Resource]:
        self.cloud.check_cells()
        return []

    def _servers(
        self, snapshot: Snapshot, records: list[ClusterRecord]
    ) -> list[Resource]:
        """Also the renamed ones that a leftover points to."""
        found = self.cloud.servers("kube-")
        living = {n for each in records for n in (each.uuid, each.stack_id)}
        ids: set[str] = set()
        for thing in leftovers.things(snapshot):
            if (name := leftovers.cluster_of(thing)) is None or name in living:
                continue
            if isinstance(thing, resources.Port):
                ids.add(thing.device_id)
            elif isinstance(thing, resources.ServerGroup):
                ids.update(thing.member_ids)
            elif not isinstance(thing, Resource):
                ids.add(thing.server_id)
        ids -= {"", *(server.id for server in found)}
        others = (self.cloud.get(Api.SERVERS, each) for each in sorted(ids))
        return [*found, *filter(None, others)]

    def _with_credentials(self, snapshot: Snapshot) -> Snapshot:
        """Magnum's own users first, as listing all may be forbidden."""
        users = {each.user_id for each in self.load_records()} - {""}
        snapshot = _with(
            snapshot, Api.USERS, lambda: self.cloud.find(Api.USERS)
        )
        users |= {user.id for user in snapshot.cloud.of(Api.USERS)}
        view = dataclasses.replace(
            snapshot.cloud, found={**snapshot.cloud.found, Api.USERS: ()}
        )
        return _with(
            dataclasses.replace(snapshot, cloud=view),
            Api.CREDENTIALS,
            lambda: [
                c for u in sorted(users) for c in self.cloud.credentials(u)
            ],
        )

    def _with_objects(
        self, snapshot: Snapshot
    ) -> tuple[Snapshot, dict[str, tuple[str, ...]]]:
        entries: dict[str, tuple[str, ...]] = {}
        for kind in _KINDS:
            try:
                listed = self.kube.list_all(
                    kind, metadata_only=kind not in _IN_FULL
                )
                objects = [readers.read_object(kind, raw) for raw in listed]
                for obj, raw in zip(objects, listed, strict=True):
                    if kind == kinds.CLUSTER:
                        entries[obj.name] = readers.read_topology(raw).entries
            except errors.ServiceError as error:
                failures = (*snapshot.failures, error.failure)
                snapshot = dataclasses.replace(snapshot, failures=failures)
                if error.forbidden:
                    continue
                break
            snapshot = dataclasses.replace(
                snapshot,
                objects=(*snapshot.objects, *objects),
                kinds_read=snapshot.kinds_read | {kind},
            )
        return snapshot, entries


def _with(
    snapshot: Snapshot, api: Api, read: Callable[[], list[Resource]]
) -> Snapshot:
    view = snapshot.cloud
    try:
        openstack.skip_if_down(api, snapshot)
        view = dataclasses.replace(
            view, found={**view.found, api: tuple(read())}
        )
    except errors.ServiceError as error:
        failures = {**view.failures, api: error.failure}
        view = dataclasses.replace(view, failures=failures)
    return dataclasses.replace(snapshot, cloud=view)
