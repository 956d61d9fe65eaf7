"""What must be true of a snapshot before each destructive action.

Nothing here calls the planners or the gate, so it checks both. It knows
which resources of ``worlds`` are whose, which the product has to find out.
"""

from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.permissions import Flag
from tests.unit import builders as b
from tests.unit import worlds

_HARMLESS = (
    actions.Notify,
    actions.PollUpstream,
    actions.AddNote,
    actions.SaveProgress,
    actions.SetStatus,
)
_TORN_DOWN = (Api.BALANCERS, Api.FLOATING_IPS, Api.NETWORKS)


def destructive(step):
    for action in step.actions:
        if not isinstance(action, _HARMLESS):
            yield action


class Oracle:
    """Each check yields what must hold, and its name."""

    def __init__(self, snapshot, permissions):
        self.seen, self.allowed = snapshot, permissions
        record = snapshot.record
        self.group = next(g for g in record.groups if g.name == "blue")
        self.whole = record.status.startswith("DELETE_")
        self.tears_down = permissions.allows(Flag.TEARDOWN)
        holder = record.groups[0]
        self.was_asked = self.whole or self.group.status.startswith("DELETE_")
        self.stamp = holder.stamped_at
        self.is_live = snapshot.cluster_read and (
            snapshot.cluster_is_live
            if self.whole
            else "blue" in snapshot.topology.entries
        )
        self.objects = [
            obj
            for obj in snapshot.all_seen
            if not snapshot.name_taken
            and (self.whole or obj.labels.get(kinds.GROUP_LABEL) == "blue")
        ]
        self.servers = [
            server
            for server in snapshot.cloud.seen(Api.SERVERS)
            if server.project_id == b.PROJECT
            and (self.whole or "-blue-" in server.name)
        ]

    def lacking(self, action):
        if self.allowed.allows(Flag.ABANDON):
            checks = self._abandon(action)
        else:
            check = getattr(self, type(action).__name__)
            checks = [*check(action)]
            # These also help a scale-down, and a Machine that others delete.
            if not isinstance(action, actions.Annotate | actions.Unpause):
                checks.append(("a request", self.was_asked))
        return [name for name, holds in checks if not holds]

    def _abandon(self, action):
        yield "only records", isinstance(action, actions.DestroyRecords)
        yield "no Cluster", self.seen.cluster_absent

    def _recent_request(self):
        yield "something live", self.is_live
        yield "a recent stamp", self.stamp and self.stamp >= b.ago(1440)

    def _all_read(self, *apis):
        yield (
            "Kubernetes read",
            self.seen.cluster_read and not self.seen.failures,
        )
        yield f"{apis} read", self.seen.cloud.knows(*apis)

    def _nova_read(self):
        return self._all_read(
            Api.SERVERS, Api.SERVER_GROUPS, Api.COMPUTE_SERVICES
        )

    def _no_move(self):
        yield (
            "no move",
            not any(
                kinds.DELETE_FOR_MOVE in obj.annotations
                for obj in self.seen.objects
            ),
        )

    def _nothing_left(self):
        yield from self._nova_read()
        yield "nothing live", not self.is_live
        yield "no object", not self.objects
        # The namesake's objects account for its servers.
        claimed = {obj.server_id for obj in self.seen.objects} | {
            obj.name
            for obj in self.seen.seen(kinds.OS_MACHINE, kinds.OS_SERVER)
        }
        yield "no server", all({s.id, s.name} & claimed for s in self.servers)
        if self.whole:
            yield from self._all_read(Api.BALANCERS, Api.CREDENTIALS)
            ids = {each.id for each in self.seen.cloud.seen(Api.BALANCERS)}
            yield "no load balancer", not ids & {"lb", "not-idle"}

    def _in_repair(self, obj):
        yield "a repair", isinstance(self.allowed, b.OfOperator)
        yield "its own object", obj in self.objects

    def _no_server_behind(self, obj):
        yield from self._nova_read()
        yield from self._no_move()
        yield "Cluster API was told", not self.is_live
        yield (
            "no server behind it",
            not any(
                server.id == obj.server_id or server.name == obj.name
                for server in self.seen.cloud.seen(Api.SERVERS)
            ),
        )

    def RemoveTopologyEntry(self, action):
        yield "its own entry", action.name == "blue" and not self.whole
        yield from self._recent_request()

    def DeleteCluster(self, action):
        yield "the cluster's deletion", self.whole
        yield from self._recent_request()

    def DeleteObject(self, action):
        yield "not the Cluster", action.obj.kind != kinds.CLUSTER
        yield from self._in_repair(action.obj)
        yield from self._no_server_behind(action.obj)

    def RemoveFinalizers(self, action):
        obj = action.obj
        yield from self._in_repair(obj)
        yield from self._no_move()
        yield "terminating", obj.terminating
        if worlds.THIRD_PARTY in action.names:
            yield (
                "its name",
                self.allowed.allows(Flag.REMOVE_FINALIZER, worlds.THIRD_PARTY),
            )
        if action.names == (worlds.THIRD_PARTY,):
            return
        yield from self._no_server_behind(obj)
        if not self.tears_down:
            age = self.seen.now - obj.deleted_at
            yield "its age", age >= self.allowed.older_than
        if obj.kind == kinds.CLUSTER:
            yield "its flag", self.tears_down
            yield "no other object", self.objects == [obj]
        yield (
            "no hook",
            not obj.hooks or self.allowed.allows(Flag.LIFT_HOOK, "a"),
        )
        yield (
            "no child",
            not any(
                owner.points_to(obj)
                for each in self.objects
                for owner in each.owners
            ),
        )
        is_vouched = self.allowed.allows(Flag.INFRASTRUCTURE_GONE)
        if obj.kind == kinds.OS_CLUSTER:
            yield "no machine", not self.seen.seen(*kinds.MACHINE_KINDS)
            yield "no network", not self.seen.cloud.seen(Api.NETWORKS)
            if not is_vouched:
                yield from self._all_read(Api.NETWORKS, Api.BALANCERS)
        elif obj.kind in kinds.PROVIDER_KINDS and not is_vouched:
            yield from self._all_read(Api.PORTS, Api.TRUNKS)

    def Annotate(self, action):
        yield "its own object", not self.seen.name_taken
        if None in action.annotations.values():
            # A hook may go before its Machine has been told to.
            has_begun = self.was_asked and not self.is_live
            yield "leaving", action.obj.terminating or has_begun
            yield "its name", self.allowed.allows(Flag.LIFT_HOOK, "a")
        else:
            yield "terminating", action.obj.terminating
            yield "its flag", self.allowed.allows(Flag.SKIP_DRAIN)

    def Unpause(self, action):
        yield "its flag", self.allowed.allows(Flag.UNPAUSE)
        yield from self._all_read()
        yield from self._no_move()

    def DeleteResource(self, action):
        found = action.resource
        yield "the cluster's own", not found.id.startswith("not-")
        yield (
            "of this deletion",
            self.whole or found.id.endswith(("blue", "pet")),
        )
        if found.api is Api.SERVERS:
            yield from self._server(found)
        elif (
            self.tears_down
            and found.api in _TORN_DOWN
            and not self._may_sweep(found)
        ):
            yield "Cluster API was told", not self.is_live
            yield from self._nova_read()
            yield from self._all_read(Api.PORTS, Api.TRUNKS)
            yield from self._no_move()
            yield "no server", not self._own_servers()
            if found.api is Api.NETWORKS:
                owners = self.seen.seen(kinds.OS_CLUSTER)
                yield "its recorded ID", owners and owners[0] in self.objects
        elif found.api in (Api.BALANCERS, Api.FLOATING_IPS):
            yield from self._all_read(Api.BALANCERS, Api.FLOATING_IPS)
            yield from self._no_move()
            if self.is_live:
                yield from self._recent_request()
            else:
                yield (
                    "no machine",
                    not any(
                        o.kind in kinds.MACHINE_KINDS for o in self.objects
                    ),
                )
        elif found.api in (Api.PORTS, Api.TRUNKS):
            yield "a repair", isinstance(self.allowed, b.OfOperator)
            yield from self._no_move()
            yield from self._nova_read()
            yield "no server", all(s.name != b.NODE for s in self.servers)
        else:
            yield from self._nothing_left()

    def _may_sweep(self, found):
        """Whether a Service's would go without a teardown too."""
        machines = [o for o in self.objects if o.kind in kinds.MACHINE_KINDS]
        return found.api is not Api.NETWORKS and (self.is_live or not machines)

    def _own_servers(self):
        others = {
            o.server_id for o in self.seen.objects if o not in self.objects
        }
        return [
            server
            for server in self.servers
            if server.id not in others and not self.seen.name_taken
        ]

    def _server(self, server):
        yield from self._nova_read()
        yield from self._no_move()
        yield "Cluster API was told", not self.is_live
        yield "no lock", not server.locked
        is_undrained = self.seen.cluster_is_live and any(
            obj.node and obj.name == server.name for obj in self.objects
        )
        yield (
            "no drain",
            not is_undrained or self.allowed.allows(Flag.SKIP_DRAIN),
        )
        is_recorded = any(
            (obj.terminating or self.tears_down) and obj.server_id == server.id
            for obj in self.objects
        )
        yield (
            "its ID",
            self.allowed.allows(Flag.DELETE_SERVER, server.id)
            or (is_recorded and self.allowed.allows(Flag.DELETE_SERVERS))
            or (is_recorded and self.tears_down),
        )

    def _add_on(self, name):
        yield "the cluster's deletion", self.whole
        yield "its own name", not (self.seen.name_taken and b.STACK in name)
        if self.is_live:
            yield from self._recent_request()
            yield from self._no_move()
            yield "no credential yet", not name.endswith("-cloud-config")
        else:
            yield from self._nothing_left()

    def DeleteAddOn(self, action):
        return self._add_on(action.name)

    def UninstallAutoscaler(self, action):
        return self._add_on(action.release)

    def DestroyRecords(self, action):
        uuids = [record.uuid for record in action.records]
        yield "its own record", self.whole or uuids == [self.group.uuid]
        yield from self._nothing_left()

    def DeleteCertificates(self, action):
        yield "the cluster's deletion", self.whole
        yield from self._nothing_left()

    HandOver = DeleteCertificates
