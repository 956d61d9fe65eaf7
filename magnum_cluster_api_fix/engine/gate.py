"""What must hold before each write that deletes, releases or replaces.

The applier asks the gate before every write. The gate trusts no planner: an
action only names its target, and all evidence comes from the reads of this
stage, or from reads that the gate makes itself. An unread or cached answer
shows nothing. ``docs/reference/destroy.md`` has the same rules in words.
"""

from collections.abc import Iterable
import dataclasses
import datetime
import functools

from magnum_cluster_api_fix.decide.whose import members
from magnum_cluster_api_fix.decide.whose import ownership
from magnum_cluster_api_fix.decide.whose import shapes
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.calls import INFRASTRUCTURE
from magnum_cluster_api_fix.model.calls import OF_MACHINES
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.change import BOOT_TIME
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.change import is_ready
from magnum_cluster_api_fix.model.cloud import Evidence
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.leftovers import Scope
from magnum_cluster_api_fix.model.names import Names
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.reads import Unread
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.observe.fresh import Fresh

# These add to something, or only tell of it.
_HARMLESS = (
    actions.AddNote,
    actions.CreateCredential,
    actions.Notify,
    actions.PollUpstream,
    actions.SaveProgress,
)

# What upstream puts into a workload cluster with its credential.
_IN_THE_WORKLOAD = (
    *((kinds.SECRET, name) for name in kinds.WORKLOAD_SECRETS),
    *kinds.WORKLOAD_ADD_ONS,
)


class Refused(Exception):
    """An error that says why a write must not be made."""


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Refused(otherwise)


def _ends_record(write: actions.SetStatus) -> bool:
    """Say whether it sets the status after which Magnum destroys a record."""
    return records.DELETE_COMPLETE == write.status != write.record.status


def _holds_data(resource: Resource) -> bool:
    return isinstance(resource, cloud.Volume) and bool(resource.claim_cluster)


@dataclasses.dataclass
class Gate:
    snapshot: Snapshot
    permissions: Permissions
    now: Fresh
    # What the write is for: a record's UUID, or the cluster of a leftover.
    subject: str

    def admit(self, action: Action) -> Action | None:
        """Return the write to make, on the version that was judged.

        None means that its target has gone. Raises ``Refused``.
        """
        if isinstance(action, _HARMLESS):
            return action
        if isinstance(action, actions.SetStatus) and not (
            _ends_record(action) or "user_id" in action.columns
        ):
            return action
        _require(not self.snapshot.is_cached, "Its reads are from a cache.")
        try:
            match action:
                case actions.DeleteCluster():
                    return self._delete_cluster(action)
                case actions.DeleteAddOn():
                    return self._delete_add_on(action)
                case actions.DeleteResource():
                    return self._delete_resource(action)
            self._check(action)
        except Unread as unread:
            raise Refused(str(unread)) from unread
        return action

    def _check(self, action: Action) -> None:
        match action:
            case actions.RemoveTopologyEntry(cluster, name):
                self._remove_entry(cluster, name)
            case actions.UninstallAutoscaler(release):
                self._require_cluster_ends()
                self._require_own_stack(release)
            case actions.HandOver(record) | actions.DeleteCertificates(record):
                self._end_records([record, *record.groups])
            case actions.SetStatus(record) if _ends_record(action):
                self._end_records([record])
            case actions.SetStatus():
                self._change_owner()
            case actions.DestroyRecords(doomed):
                self._destroy_records(doomed)
            case actions.ReplaceMachine(machine):
                self._replace_machine(machine)
            case actions.MarkForRemoval(master):
                self._mark_for_removal(master)
            case actions.MarkNamedNode(machine, server_id):
                self._require_own(machine)
                _require(machine.server_id == server_id, "It was not named.")
            case actions.UnmarkNamedNode(machine):
                self._require_own(machine)
            case actions.Scale(obj, replicas):
                self._scale(obj, replicas)
            case actions.SetDrainTimeout(machine, seconds):
                self._set_drain_timeout(machine, seconds)
            case (
                actions.WriteSecret()
                | actions.ReplaceCopy()
                | actions.RestartAddOn()
            ):
                self._replace_credential(action)
            case actions.RestoreCertificates(record):
                self._restore_certificates(record)
            case actions.Unpause(obj):
                self._unpause(obj)
            case actions.Annotate():
                self._annotate(action)
            case actions.DeleteObject(obj) if self.snapshot.scope:
                self._delete_leftover_object(obj)
            case actions.DeleteObject(obj):
                self._delete_object(obj)
            case actions.RemoveFinalizers(obj, names):
                self._remove_finalizers(obj, names)
            case actions.MarkSubport(port, parent):
                self._mark_subport(port, parent)
            case _:
                raise Refused("The gate does not know this kind of write.")

    # What a user's request to delete allows.

    def _remove_entry(self, cluster: KubeObject, name: str) -> None:
        self._require_own_cluster(cluster)
        before = self.snapshot.record_before
        if before is None:
            group = self._work.group
            _require(group and group.name == name, "It is another's entry.")
            self._require_recent_request()
            return
        gone = {group.name for group in before.groups}
        gone -= {group.name for group in self._record.groups}
        _require(name in gone, "Its node group has not been deleted.")

    def _delete_cluster(self, action: actions.DeleteCluster) -> Action | None:
        planned, before = action.obj, self.snapshot.record_before
        obj = self.now.object(kinds.CLUSTER, planned.name, planned.namespace)
        if obj is None:
            return None
        self._require_own_cluster(obj)
        if before is None:
            self._require_whole_cluster()
            self._require_recent_request()
        else:
            _require(self.snapshot.record is None, "Magnum still has it.")
            _require(kinds.UUID_LABEL in obj.labels, "It names no cluster.")
        return actions.DeleteCluster(obj)

    def _delete_add_on(self, action: actions.DeleteAddOn) -> Action | None:
        names, kind, name = self.snapshot.names, action.kind, action.name
        if (kind, name) in names.add_ons:
            self._require_cluster_ends()
        else:
            is_secret = kind == kinds.SECRET and name in names.secrets
            _require(is_secret, "Upstream gives the cluster no such object.")
            self._require_whole_cluster()
            self._require_nothing_left()
        if name != names.uuid:
            self._require_own_stack(names.stack)
        obj = self.now.object(kind, name, names.namespace)
        if obj is None:
            return None
        self._require_no_other_label(obj)
        return dataclasses.replace(action, obj=obj)

    def _require_cluster_ends(self) -> None:
        """Require that the cluster no longer needs its add-ons."""
        snapshot = self.snapshot
        if snapshot.record_before is not None:
            is_going = snapshot.record is None or snapshot.record.deleting
            _require(is_going, "The cluster is not being deleted.")
        elif snapshot.cluster_is_live:
            self._require_whole_cluster()
            self._require_recent_request()
            self._require_no_move(or_pause=True)
        else:
            self._require_whole_cluster()
            self._require_nothing_left()

    def _destroy_records(self, doomed: Iterable[records.Record]) -> None:
        if not self.permissions.allows(Flag.ABANDON):
            self._end_records(doomed)
            return
        own = {each.uuid for each in (self._record, *self._record.groups)}
        _require({each.uuid for each in doomed} == own, "They are another's.")
        _require(self.snapshot.cluster is None, "Its Cluster is still here.")

    def _end_records(self, ending: Iterable[records.Record]) -> None:
        group, record = self._work.group, self._record
        own = {
            r.uuid for r in ([group] if group else [record, *record.groups])
        }
        _require({each.uuid for each in ending} == own, "They are another's.")
        self._require_nothing_left()

    def _set_drain_timeout(self, machine: KubeObject, seconds: int) -> None:
        self._require_own(machine)
        self._require_begun()
        _require(machine.terminating, "It is not being deleted.")
        is_set = 0 < seconds == self.snapshot.policy.drain_timeout
        _require(is_set, "The option drain_timeout does not say so.")

    # What a create, resize or rotation allows.

    def _replace_machine(self, machine: KubeObject) -> None:
        objects = self._require_replaceable(machine)
        _require(not machine.node, "It has had a Node.")
        self._require_nova()
        servers = [s for obj in objects for s in self._work.servers_of(obj)]
        _require(not any(s.locked for s in servers), "Its server is locked.")
        # The provider sets this ID once it has seen the server run.
        if machine.provider_id:
            self._require_asked(machine)
            self._require_past_its_boot(machine)
            if kinds.CONTROL_PLANE_LABEL in machine.labels:
                self._require_no_etcd(machine)
            else:
                self._require_no_node(machine)
            return
        retry_for, now = self.snapshot.policy.retry_for, self.snapshot.now
        if not retry_for or now - (machine.created_at or now) > retry_for:
            self._require_asked(machine)
        for server in servers:
            _require(server.status == "ERROR", "Its server may run.")
            _require(not server.has_booted, "Its server has run.")
        view = self.snapshot.cloud
        for obj in objects:
            if obj.has_volumes:
                self._require_list(Api.VOLUMES)
            for each in view.matching(Api.VOLUMES, "machine", obj.name):
                _require(not each.is_being_made, "Its volume is being made.")

    def _mark_for_removal(self, master: KubeObject) -> None:
        self._require_replaceable(master)
        self._require_asked(master)
        machines = self.snapshot.of_kind(kinds.MACHINE)
        masters = [
            each
            for each in machines
            if kinds.CONTROL_PLANE_LABEL in each.labels
            and not each.terminating
        ]
        _require(master in masters, "It is no master.")
        wanted = self.snapshot.topology.replicas.get(kinds.CONTROL_PLANE_ENTRY)
        # Otherwise the mark would stay, and act at some later time.
        _require(wanted and len(masters) > wanted, "No master has to go.")
        if master.provider_id:
            self._require_past_its_boot(master)
        if master.node:
            is_outdated = Change(self.snapshot).is_outdated(master)
            _require(is_outdated and not is_ready(master), "It may be needed.")
        elif master.provider_id:
            self._require_no_node(master)

    def _require_replaceable(self, machine: KubeObject) -> list[KubeObject]:
        """Require that a new machine would follow. Return its objects."""
        snapshot = self.snapshot
        _require(machine in snapshot.of_kind(kinds.MACHINE), "It is unknown.")
        _require(snapshot.cluster_is_live, "Its Cluster is going.")
        _require(machine.owners, "Nothing would make a new machine.")
        _require(not machine.terminating, "It is being deleted.")
        self._require_read(kinds.OS_MACHINE)
        self._require_not_marked(or_pause=True)
        names = {machine.name, *(ref.name for ref in machine.references)}
        seen = snapshot.seen(*kinds.MACHINE_KINDS)
        objects = [obj for obj in seen if obj.name in names]
        for obj in objects:
            _require(not obj.paused, f"{obj} is paused.")
        return objects

    def _require_asked(self, machine: KubeObject) -> None:
        """Require a request to replace it, or an upgrade that outdates it."""
        is_upgraded = (
            kinds.CONTROL_PLANE_LABEL in machine.labels
            and any(g.is_master and g.is_open for g in self._record.groups)
            and Change(self.snapshot).is_outdated(machine)
        )
        if not is_upgraded:
            self._require_flag(Flag.RETRY)

    def _require_past_its_boot(self, machine: KubeObject) -> None:
        booted_at = Change(self.snapshot).booted_at(machine)
        is_past = booted_at and self.snapshot.now - booted_at >= BOOT_TIME
        _require(is_past, "It may still be booting.")

    def _require_no_node(self, machine: KubeObject) -> None:
        """Require that Cluster API can look for its Node, and finds none."""
        cluster = self.snapshot.cluster
        if cluster and cluster.new_style:
            can_look = not cluster.facts.api_unreachable
        else:
            planes = self.snapshot.of_kind(kinds.CONTROL_PLANE)
            can_look = any(plane.ready_replicas for plane in planes)
        _require(can_look and machine.facts.node_absent, "It may have a Node.")

    def _require_no_etcd(self, master: KubeObject) -> None:
        """Require that the cluster has never had a working API."""
        snapshot, cluster = self.snapshot, self.snapshot.cluster
        _require(snapshot.whole_cluster, "Only some objects were read.")
        booted = [m for m in snapshot.of_kind(kinds.MACHINE) if m.provider_id]
        _require(
            cluster
            and cluster.facts.control_plane_initialized is False
            and not self._record.has_address
            and booted == [master],
            "It may be a member of etcd.",
        )

    def _scale(self, obj: KubeObject, replicas: int) -> None:
        self._require_own(obj)
        group = self._work.group
        limits = (
            self.snapshot.topology.ranges.get(group.name) if group else None
        )
        is_within = limits and limits[0] <= replicas <= limits[1]
        _require(is_within, "The autoscaler's range does not allow it.")

    def _change_owner(self) -> None:
        """Require a refused credential: the owner gets the kubeconfig."""
        reads = self.snapshot.rotation
        _require(reads and reads.current_is_refused, "Its credential works.")

    def _replace_credential(
        self,
        action: actions.WriteSecret
        | actions.ReplaceCopy
        | actions.RestartAddOn,
    ) -> None:
        snapshot, allows = self.snapshot, self.permissions.allows
        is_asked = snapshot.rotation or allows(Flag.CREDENTIAL)
        _require(is_asked, "Nobody has asked for a new credential.")
        self._require_own_stack(snapshot.names.stack)
        self._require_not_marked(or_pause=True)
        if isinstance(action, actions.WriteSecret):
            is_own = action.name == snapshot.names.cloud_config
        elif action.kind == kinds.CLUSTER:
            self._require_flag(Flag.REPLACE_NODES)
            is_own = action.name == snapshot.names.stack
        elif action.inside:
            is_upstreams = (action.kind, action.name) in _IN_THE_WORKLOAD
            is_own = is_upstreams and action.inside == snapshot.names.stack
        else:
            is_own = (action.kind, action.name) in snapshot.names.add_ons
        _require(is_own, "It is not this cluster's.")

    # What an operator's repair allows.

    def _restore_certificates(self, record: records.ClusterRecord) -> None:
        self._require_flag(Flag.RESET_STATUS)
        _require(record.uuid == self._record.uuid, "It is another cluster.")
        _require(self.snapshot.cluster_is_live, "Its Cluster is going.")

    def _unpause(self, obj: KubeObject) -> None:
        self._require_flag(Flag.UNPAUSE)
        snapshot, group = self.snapshot, self._work.group
        awaited = [snapshot.cluster]
        if group and group.is_master:
            awaited += members.infrastructure(snapshot)
        if obj not in awaited:
            self._require_own(obj)
        self._require_no_move()

    def _annotate(self, action: actions.Annotate) -> None:
        machine = action.obj
        self._require_own(machine)
        if not machine.terminating:
            self._require_begun()
        for key in action.annotations:
            if key in (kinds.EXCLUDE_DRAIN, kinds.EXCLUDE_VOLUME_WAIT):
                self._require_flag(Flag.SKIP_DRAIN)
                continue
            _require(key in machine.hooks, f"{key} is no hook of it.")
            if not self.permissions.allows(Flag.LIFT_HOOK, key):
                self._require_flag(Flag.LIFT_HOOK, key.partition("/")[2])
            if key == kinds.CONTROL_PLANE_HOOK:
                _require(self.snapshot.cluster_is_going, "etcd needs it.")

    def _delete_object(self, obj: KubeObject) -> None:
        self._require_own(obj)
        self._require_take_over()
        _require(obj.kind != kinds.CLUSTER, "Only a request deletes it.")
        for each in self._work.tree.with_descendants(obj):
            self._require_no_server_of(each)

    def _remove_finalizers(
        self, obj: KubeObject, names: tuple[str, ...]
    ) -> None:
        work, snapshot = self._work, self.snapshot
        self._require_own(obj)
        self._require_no_move(or_pause=True)
        _require(obj.terminating, "It is not being deleted.")
        others = set(obj.third_party_finalizers)
        for name in others.intersection(names):
            self._require_flag(Flag.REMOVE_FINALIZER, name)
        if others.issuperset(names):
            return
        self._require_take_over()
        self._require_no_server_of(obj)
        _require(not work.holding_hooks(obj), "A hook holds it.")
        # In a cycle of owners, one has to go first.
        above = work.tree.with_ancestors(obj)
        for child in work.tree.children(obj):
            _require(child in above, f"{child} must go first.")
        if self.permissions.allows(Flag.TEARDOWN):
            return
        self._require_age(obj.deleted_at)
        _require(obj.kind != kinds.CLUSTER, "It needs --teardown.")
        if obj.kind == kinds.OS_CLUSTER:
            if not self.permissions.allows(Flag.INFRASTRUCTURE_GONE):
                for api in INFRASTRUCTURE:
                    self._require_list(api)
            left = ownership.infrastructure(snapshot)
            _require(not left, "The provider has resources left to delete.")

    def _mark_subport(self, port: Resource, parent: Resource) -> None:
        self._require_flag(Flag.TEARDOWN)
        self._require_of_deletion(parent)
        trunks = self.now.around(port).where(Api.TRUNKS, "port_id", parent.id)
        is_on_it = any(port.id in trunk.subport_ids for trunk in trunks)
        _require(is_on_it, "It is no subport of the machine's port.")

    # Cloud resources.

    def _delete_resource(
        self, action: actions.DeleteResource
    ) -> Action | None:
        is_known = action.resource.api in shapes.SHAPES
        _require(is_known, "The gate does not know this kind of resource.")
        resource = self.now.resource(action.resource)
        if resource is None or resource.is_going:
            return None
        self._require_unused(resource, set())
        return dataclasses.replace(action, resource=resource)

    def _require_unused(self, resource: Resource, judged: set[str]) -> None:
        """Require that a resource, and everything that uses it, may go."""
        judged.add(resource.id)
        if self.snapshot.scope is None:
            owner = self._require_of_deletion(resource)
        else:
            owner = self._require_left_over(resource)
        if isinstance(resource, cloud.FloatingIP) and not resource.port_id:
            self._require_flag(Flag.DELETE_ADDRESSES)
        if resource.api in INFRASTRUCTURE and isinstance(
            owner.referrers, Known
        ):
            # A cluster that was created a moment ago may name it.
            earlier = owner.referrers.value
            latest = self.now.referrers(resource.project_id)
            both = {
                word: [*earlier.get(word, ()), *latest.get(word, ())]
                for word in (resource.id, resource.name)
            }
            owner = dataclasses.replace(owner, referrers=Known(both))
        known = self.snapshot.derived(_resources_by_id)
        around = self.now.around(resource)
        for objection in shapes.objections(resource, around, owner):
            _require(objection.unless_gone in known, objection.why)
            if objection.unless_gone in judged:
                continue
            user = self.now.resource(known[objection.unless_gone])
            if user is None or user.is_going:
                continue
            try:
                self._require_unused(user, judged)
            except Refused as refusal:
                raise Refused(
                    f"{objection.why} About {user.title}: {refusal}"
                ) from refusal

    def _require_of_deletion(self, resource: Resource) -> cloud.Owner:
        """Require that a deletion has come to this resource, and owns it."""
        snapshot, api = self.snapshot, resource.api
        if api is Api.SERVER_GROUPS:
            self._server_group(resource)
            return self._owner
        if api is Api.CREDENTIALS:
            self._require_whole_cluster()
            self._require_nothing_left()
            is_own = resource in ownership.credentials(snapshot)
            _require(is_own, "It is not this cluster's.")
            return self._owner
        is_here = snapshot.project_id in (None, resource.project_id)
        _require(is_here, "It is in another project.")
        if isinstance(resource, cloud.Server):
            self._server(resource)
            return self._owner
        own_names = snapshot.own_names
        self._require_evidence(resource, {own_names.stack, own_names.uuid})
        if resource.workload_cluster:
            self._of_workload(resource)
        elif api in OF_MACHINES and (not shapes.is_interface(resource)):
            self._of_machine(resource)
        else:
            _require(api is not Api.SNAPSHOTS, "It holds users' data.")
            self._require_flag(Flag.TEARDOWN)
            self._require_whole_cluster()
            self._require_take_over()
            self._require_no_servers()
        return self._owner

    def _server_group(self, found: Resource) -> None:
        """Require that a server group is this deletion's, and is due.

        Nova keeps nothing but a name on a server group, so its members decide
        whether it is in use.
        """
        snapshot, group = self.snapshot, self._work.group
        _require(
            snapshot.own_names.stack, "Another cluster has that stack_id."
        )
        own = members.server_groups(snapshot, self._record, group)
        is_own = any((g.id, g.name) == (found.id, found.name) for g in own)
        _require(is_own, "It has another name, or another project.")
        if self._is_live():
            self._require_recent_request()
        else:
            self._require_nothing_left()

    def _server(self, server: cloud.Server) -> None:
        work, allows = self._work, self.permissions.allows
        self._require_take_over()
        self._require_list(Api.SERVERS)
        recorders = self.snapshot.derived(_recorders).get(server.id, [])
        for obj in recorders:
            is_own = obj.key in work.tree.objects or obj in self._objects_above
            _require(is_own, f"{obj} needs it.")
        if allows(Flag.DELETE_SERVER, server.id):
            _require(server.id in self._server_ids, "It is another's server.")
        elif allows(Flag.TEARDOWN):
            _require(recorders, "No object records its ID.")
        else:
            self._require_flag(Flag.DELETE_SERVERS)
            going = [o for o in recorders if o.terminating]
            _require(any(map(tree.is_machine, going)), "Its machine stays.")
        for machine in work.machines_of(server):
            _require(not work.holding_hooks(machine), "A hook holds it.")
            if work.awaits_drain(machine):
                self._require_flag(Flag.SKIP_DRAIN)

    def _of_workload(self, resource: Resource) -> None:
        """Require that a resource of a Service or Ingress is due to go."""
        self._require_whole_cluster()
        self._require_no_move(or_pause=True)
        if resource.api is Api.SECURITY_GROUPS:
            self._require_nothing_left()
        elif self._is_live():
            self._require_recent_request()
        else:
            self._require_begun()
            has_machines = self._work.of_kind(*kinds.MACHINE_KINDS)
            if has_machines or self.snapshot.cluster is None:
                self._require_no_servers()

    def _of_machine(self, resource: Resource) -> None:
        """Require that a machine's port, trunk or boot volume may go."""
        work, snapshot = self._work, self.snapshot
        tears_down = self.permissions.allows(Flag.TEARDOWN)
        self._require_take_over()
        self._require_nova()
        if isinstance(resource, cloud.Volume):
            _require(not resource.claim_cluster, "It holds users' data.")
            self._require_flag(Flag.TEARDOWN)
        name = ownership.machine_of(resource)
        for server in snapshot.cloud.where(Api.SERVERS, "name", name):
            is_anothers = server.project_id not in ("", resource.project_id)
            _require(is_anothers, "Its machine's server exists.")
        machines = snapshot.derived(_machines_by_resource).get(resource.id)
        if machines is None:
            _require(work.group is None, "It is not this node group's.")
            return
        going = [
            obj
            for obj in machines
            if obj.key in work.tree.objects and (obj.terminating or tears_down)
        ]
        _require(going, "Its machine is not being deleted.")
        for obj in going:
            self._require_no_server_of(obj)

    # Leftovers.

    def _require_left_over(self, resource: Resource) -> cloud.Owner:
        snapshot, names = self.snapshot, self._leftover_names
        self._require_evidence(resource, names)
        self._require_nova()
        self._require_read(kinds.CLUSTER, *kinds.MACHINE_KINDS)
        is_here = self._scope.project_id in ("", resource.project_id)
        _require(is_here, "It is in another project.")
        if resource.api is Api.SERVERS:
            self._require_named(Flag.DELETE_SERVER, resource.id)
            is_claimed = resource.id in snapshot.derived(_recorders) or (
                resource.name in snapshot.derived(_machine_names)
            )
            _require(not is_claimed, "An object claims it.")
        elif names.isdisjoint(self._scope.living):
            self._require_dead()
        else:
            self._of_lost_server(resource)
        if resource.api is Api.CREDENTIALS:
            self._require_named(Flag.DELETE_CREDENTIALS)
        else:
            self._require_age(resource.created_at)
        if _holds_data(resource):
            self._require_named(Flag.DELETE_VOLUMES)
        return self._leftover_owner

    def _of_lost_server(self, resource: Resource) -> None:
        """Require that a resource was a lost server's, which has gone.

        Nothing else of a living cluster may be deleted as a leftover.
        """
        snapshot, name = self.snapshot, ownership.machine_of(resource)
        flags = {grant.flag for grant in self.permissions.grants}
        is_machines = resource.api in OF_MACHINES
        _require(
            Flag.DELETE_SERVER in flags
            and is_machines
            and not _holds_data(resource)
            and name not in snapshot.derived(_machine_names)
            and not snapshot.cloud.where(Api.SERVERS, "name", name),
            "Magnum still has its cluster.",
        )

    def _delete_leftover_object(self, obj: KubeObject) -> None:
        _require(obj in self.snapshot.of_kind(obj.kind), "It is unknown.")
        has_controller = obj.kind in (kinds.CLUSTER, *kinds.TREE)
        _require(not has_controller, "It has a controller.")
        labels = set(map(obj.labels.get, kinds.OWNER_LABELS))
        _require(labels & self._leftover_names, "No label names the cluster.")
        self._require_dead()
        self._require_age(obj.created_at)

    def _require_dead(self) -> None:
        """Require that no record, Cluster or server has the cluster's name."""
        names = self._leftover_names
        self._require_nova()
        _require(names.isdisjoint(self._scope.living), "Magnum still has it.")
        running = self.snapshot.derived(_running_clusters)
        _require(names.isdisjoint(running), "Its cluster may still run.")

    def _require_named(self, flag: Flag, value: str = "") -> None:
        self._require_flag(flag, value)
        _require(self._scope.cluster, "The operator has named no cluster.")

    @property
    def _scope(self) -> Scope:
        assert self.snapshot.scope is not None
        return self.snapshot.scope

    @functools.cached_property
    def _leftover_names(self) -> frozenset[str]:
        names = self._scope.names_of(self.subject)
        is_meant = self._scope.cluster in ("", *names)
        _require(is_meant, "The operator has named another cluster.")
        return names

    @functools.cached_property
    def _leftover_owner(self) -> cloud.Owner:
        snapshot, names = self.snapshot, self._leftover_names
        uuids = set(filter(kinds.UUID.fullmatch, names))
        balancers = snapshot.derived(_balancers_by_cluster)
        own = [each for name in names for each in balancers.get(name, ())]
        stack, uuid = min(names - uuids, default=""), min(uuids, default="")
        return dataclasses.replace(
            ownership.describe(snapshot, (), own),
            names=Names(snapshot.names.namespace, stack, uuid),
        )

    # The deletion that the write is for.

    @property
    def _record(self) -> records.ClusterRecord:
        record = self.snapshot.record
        if record is None:
            raise Refused("Magnum has no record of it.")
        return record

    @functools.cached_property
    def _work(self) -> Work:
        """The subject's objects: a cluster's, a group's, or one's below it."""
        snapshot = self.snapshot
        if snapshot.record is not None:
            group = snapshot.record.group(self.subject)
            found = members.objects(snapshot, snapshot.record, group)
            return Work(snapshot, group, found)
        whole = tree.Tree(snapshot.objects)
        named = (o for o in snapshot.objects if o.uid in snapshot.subjects)
        below = (each for o in named for each in whole.with_descendants(o))
        return Work(snapshot, None, tuple(below))

    @functools.cached_property
    def _objects_above(self) -> list[KubeObject]:
        """The owners of the object that ``--object`` names."""
        snapshot = self.snapshot
        whole = tree.Tree(snapshot.objects)
        named = (o for o in snapshot.objects if o.uid in snapshot.subjects)
        return [each for o in named for each in whole.with_ancestors(o)]

    @functools.cached_property
    def _server_ids(self) -> frozenset[str]:
        """The IDs of the servers that the subject records or names."""
        work, record = self._work, self.snapshot.record
        found = [s for obj in work.objects for s in work.servers_of(obj)]
        if record is not None:
            found += members.servers(self.snapshot, record, work.group)
        return frozenset(server.id for server in found)

    @functools.cached_property
    def _owner(self) -> cloud.Owner:
        recorded = (obj.server_id for obj in self._work.objects)
        balancers = ownership.own(self.snapshot, Api.BALANCERS)
        ids = self._server_ids.union(recorded)
        return ownership.describe(self.snapshot, ids, balancers)

    def _is_live(self) -> bool:
        """Say whether Cluster API has yet to be told of the deletion."""
        if group := self._work.group:
            return group.name in self.snapshot.topology.entries
        return self.snapshot.cluster_is_live

    def _require_whole_cluster(self) -> None:
        _require(self._work.group is None, "Only a node group is deleted.")

    def _require_recent_request(self) -> None:
        group, snapshot = self._work.group, self.snapshot
        since = group.stamped_at if group else self._record.requested_at
        _require(
            since
            and (group or self._record).deleting
            and snapshot.now - since <= snapshot.policy.resume_window,
            "Nobody has lately asked for its deletion.",
        )

    def _require_begun(self) -> None:
        if self.snapshot.record is None:
            is_going = any(obj.terminating for obj in self._work.objects)
            _require(is_going, "Nobody has asked for its deletion.")
            return
        record = self._work.group or self._record
        is_asked = record.deleting or record.delete_failed
        _require(is_asked, "Nobody has asked for its deletion.")
        _require(not self._is_live(), "Its deletion has not begun.")

    def _require_take_over(self) -> None:
        """Require that a repair may act in the controllers' place."""
        self._require_begun()
        self._require_no_move(or_pause=True)
        _require(not self._has_paused_object, "One of its objects is paused.")

    @functools.cached_property
    def _has_paused_object(self) -> bool:
        return any(obj.paused for obj in self._work.objects)

    def _require_nothing_left(self) -> None:
        work, snapshot = self._work, self.snapshot
        _require(snapshot.record, "Magnum has no record of it.")
        self._require_begun()
        waits = snapshot.policy.wait_for_machines
        if work.group and snapshot.cluster and not waits:
            self._require_read(kinds.DEPLOYMENT)
            left = work.of_kind(kinds.DEPLOYMENT)
            _require(not left, "Its MachineDeployment is left.")
            return
        self._require_whole_tree()
        _require(not work.objects, "It has objects left.")
        self._require_no_servers()

    def _require_no_servers(self) -> None:
        snapshot, record = self.snapshot, self._record
        if not (snapshot.policy.verify_servers and snapshot.stack):
            return
        for api in (Api.SERVERS, Api.SERVER_GROUPS, Api.COMPUTE_SERVICES):
            self._require_list_or_excuse(api)
        # Without its Cluster, any server may show that it runs elsewhere.
        group = self._work.group if snapshot.cluster else None
        named = members.servers(snapshot, record, group)
        left = [*members.unclaimed(snapshot, named)]
        for obj in self._work.objects:
            left += self._work.servers_of(obj)
        _require(not left, "Nova has servers of it.")

    def _require_no_server_of(self, obj: KubeObject) -> None:
        _require(not self._work.servers_of(obj), f"{obj} has a server.")
        if not self.permissions.allows(Flag.INFRASTRUCTURE_GONE):
            self._require_nova()
            is_in_nova = self.snapshot.record or tree.runs_in_nova(obj)
            _require(is_in_nova, f"Nova does not know what runs {obj}.")

    # Whose a thing is.

    def _require_own(self, obj: KubeObject) -> None:
        is_own = self._work.tree.objects.get(obj.key) == obj
        _require(is_own, "It is not an object of this operation.")

    def _require_own_cluster(self, obj: KubeObject) -> None:
        cluster = self.snapshot.cluster
        _require(cluster and cluster.uid == obj.uid, "It is another Cluster.")
        self._require_no_other_label(obj)

    def _require_no_other_label(self, obj: KubeObject) -> None:
        label = obj.labels.get(kinds.UUID_LABEL, "")
        is_own = label in ("", self.snapshot.names.uuid)
        _require(is_own, "Its label names another cluster.")

    def _require_own_stack(self, stack: str) -> None:
        """Require that the objects named after a ``stack_id`` are its own."""
        snapshot = self.snapshot
        has_cluster = snapshot.cluster is not None
        is_own = stack and stack == snapshot.own_names.stack
        _require(is_own, "Another cluster has that stack_id.")
        if snapshot.record_before is None:
            # Without the Cluster, only this Secret's label shows the owner.
            _require(has_cluster or snapshot.secret_read, "It is unverified.")
            _require(not snapshot.secret_is_anothers, "It is another's.")

    def _require_evidence(self, found: Resource, names: Iterable[str]) -> None:
        # A router's interface has none. It goes only with its network.
        if shapes.is_interface(found):
            return
        claim = ownership.owner_of(self.snapshot, found)
        _require(
            claim
            and claim.cluster in names
            and claim.evidence is not Evidence.NAME,
            "Nothing but a name, if that, ties it to this cluster.",
        )

    # Permissions, and what must have been read.

    def _require_flag(self, flag: Flag, value: str = "") -> None:
        words = f"{flag.value} {value}".strip()
        _require(self.permissions.allows(flag, value), f"It needs {words}.")

    def _require_age(self, since: datetime.datetime | None) -> None:
        now = self.snapshot.now
        age = now - min(since or now, now)
        _require(age >= self.permissions.older_than, "It is too young.")

    def _require_no_move(self, *, or_pause: bool = False) -> None:
        self._require_whole_tree()
        self._require_not_marked(or_pause=or_pause)

    def _require_not_marked(self, *, or_pause: bool) -> None:
        _require(not self._work.moved_objects, "A move has copied it.")
        cluster = self.snapshot.cluster
        # A move begins with nothing but a pause.
        is_paused = cluster is not None and cluster.spec_paused
        _require(not (or_pause and is_paused), "Its Cluster is paused.")

    def _require_whole_tree(self) -> None:
        snapshot = self.snapshot
        _require(snapshot.whole_cluster, "Only some objects were read.")
        for failure in snapshot.failures:
            _require(snapshot.excuses(failure), f"It cannot {failure.call}.")
        if snapshot.record is not None:
            self._require_read(*kinds.TREE)

    def _require_read(self, *wanted: kinds.Kind) -> None:
        for kind in wanted:
            try:
                self.snapshot.of_kind(kind)
            except Unread as unread:
                if not self._is_excused(unread):
                    raise

    def _require_nova(self) -> None:
        """Require a list of servers that shows which do not exist."""
        self._require_list(Api.SERVERS)
        self._require_list_or_excuse(Api.COMPUTE_SERVICES)
        sees = self.snapshot.scope or self.snapshot.cloud.sees_project
        _require(sees, "Nova may be hiding a server.")

    def _require_list(self, api: Api) -> None:
        view = self.snapshot.cloud
        _require(api not in view.remembered, f"Its {api.noun}s are cached.")
        view.of(api)

    def _require_list_or_excuse(self, api: Api) -> None:
        try:
            self._require_list(api)
        except Unread as unread:
            if not self._is_excused(unread):
                raise

    def _is_excused(self, unread: Unread) -> bool:
        failure = unread.failure
        return failure is not None and self.snapshot.excuses(failure)


# Indexes, which the gates of one stage share.


def _resources_by_id(snapshot: Snapshot) -> dict[str, Resource]:
    found = snapshot.cloud.all(Resource)
    return {each.id: each for each in found if each.api in shapes.SHAPES}


def _recorders(snapshot: Snapshot) -> dict[str, list[KubeObject]]:
    """Return the objects that record each ID."""
    found: dict[str, list[KubeObject]] = {}
    for obj in snapshot.objects:
        for id_ in (obj.server_id, *obj.infrastructure.made_ids):
            found.setdefault(id_, []).append(obj)
    return found


def _machine_names(snapshot: Snapshot) -> set[str]:
    return {obj.name for obj in snapshot.objects if tree.is_machine(obj)}


def _machines_by_resource(snapshot: Snapshot) -> dict[str, list[KubeObject]]:
    found: dict[str, list[KubeObject]] = {}
    for obj in filter(tree.is_machine, snapshot.objects):
        for resource in ownership.of_machine(snapshot, obj):
            found.setdefault(resource.id, []).append(obj)
    return found


def _running_clusters(snapshot: Snapshot) -> set[str]:
    """Return the names of the clusters that have a Cluster or a server."""
    servers = snapshot.cloud.of(Api.SERVERS)
    names = {ownership.stack_in(server.name) for server in servers}
    for obj in snapshot.of_kind(kinds.CLUSTER):
        names.add(obj.name)
        if kinds.UUID_LABEL in obj.labels:
            names.add(obj.labels[kinds.UUID_LABEL])
    return names


def _balancers_by_cluster(snapshot: Snapshot) -> dict[str, list[Resource]]:
    found: dict[str, list[Resource]] = {}
    for balancer in snapshot.cloud.of(Api.BALANCERS):
        if claim := ownership.owner_of(snapshot, balancer):
            found.setdefault(claim.cluster, []).append(balancer)
    return found
