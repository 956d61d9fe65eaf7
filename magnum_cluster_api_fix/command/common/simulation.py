"""The effect of each write, made on a snapshot in place of the cloud."""

from collections.abc import Sequence
import dataclasses
import datetime
from typing import Any
from typing import NoReturn

from magnum_cluster_api_fix.decide.whose import ownership
from magnum_cluster_api_fix.decide.whose import shapes
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import progress
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.snapshot import CloudConfig
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.snapshot import Top
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.rules import wording


def after(snapshot: Snapshot, steps: Sequence[Step]) -> Snapshot:
    """Return the snapshot as these steps leave it, if no controller acts."""
    world = World(snapshot)
    for step in steps:
        for action in step.actions:
            world.do(action)
    return world.snapshot()


def _is_not_simulated(action: NoReturn) -> NoReturn:
    """Fail the type check, and the plan, for a write that is left out."""
    raise TypeError(f"A dry run cannot {action}.")


class World:
    def __init__(self, snapshot: Snapshot) -> None:
        self._before, self._record = snapshot, snapshot.record
        self._top, self._secret = snapshot.top, snapshot.secret
        self._configuration = snapshot.configuration
        self._supports = snapshot.supports
        # By UID and by ID, what has changed. None: it has gone.
        self._objects: dict[str, KubeObject | None] = {}
        self._resources: dict[str, Any] = {}
        self._gone_servers = set(snapshot.cloud.gone_server_ids)

    def do(self, action: Action) -> None:
        """Make a write on the snapshot."""
        now = self._before.now
        match action:
            case actions.RemoveTopologyEntry(_, name):
                self._remove_entry(name)
            case (
                actions.DeleteCluster(obj)
                | actions.ReplaceMachine(obj)
                | actions.DeleteObject(obj)
            ):
                self._change(obj, deleted_at=now)
            case actions.DeleteAddOn(kind, name):
                self._delete_add_on(kind, name)
            case actions.RemoveFinalizers(obj, names):
                held_by = (self._objects.get(obj.uid) or obj).finalizers
                held_by = tuple(f for f in held_by if f not in names)
                self._change(obj, finalizers=held_by)
            case actions.Annotate(obj, annotations):
                self._annotate(obj, annotations)
            case actions.MarkForRemoval(obj):
                self._annotate(obj, {kinds.DELETE_FIRST: "yes"})
            case actions.SaveProgress(obj, value):
                self._annotate(obj, {progress.ANNOTATION: value})
            case actions.Unpause(obj):
                self._annotate(obj, {kinds.PAUSED: None})
                self._change(obj, spec_paused=False)
            case actions.SetDrainTimeout(obj, seconds):
                self._change(obj, drain_timeout=seconds)
            case actions.Scale(obj, replicas):
                self._change(obj, replicas=replicas)
            case actions.WriteSecret():
                self._write_secret(action)
            case actions.DeleteResource(resource):
                self._delete(resource)
            case actions.MarkSubport():
                self._resources[action.port.id] = action.marked
            case actions.SetStatus():
                self._set_status(action)
            case actions.AddNote(_, record, note):
                reason = wording.with_notes(record.own_reason, [note])
                self._rewrite(record.uuid, reason=reason)
            case actions.HandOver(cluster):
                self._rewrite(cluster.uuid)
            case actions.DestroyRecords(records):
                for record in records:
                    self._rewrite(record.uuid)
            case actions.RestoreCertificates():
                if isinstance(read := self._configuration, Known):
                    restored = dataclasses.replace(read.value, ca_matches=True)
                    self._configuration = Known(restored)
            case (
                actions.CreateCredential()
                | actions.DeleteCertificates()
                | actions.MarkNamedNode()
                | actions.Notify()
                | actions.PollUpstream()
                | actions.ReplaceCopy()
                | actions.RestartAddOn()
                | actions.UninstallAutoscaler()
                | actions.UnmarkNamedNode()
            ):
                # A snapshot holds nothing that these change.
                pass
            case _:
                _is_not_simulated(action)

    def let_controllers_finish(self, deletion: Deletion) -> None:
        """Take away all that Cluster API, its provider and Octavia would."""
        snapshot = deletion.snapshot
        made: list[cloud.Resource] = [*deletion.servers]
        for obj in deletion.objects:
            self._objects[obj.uid] = None
            self._gone_servers.add(obj.server_id)
            made += ownership.of_machine(snapshot, obj)
        made += (balancer for balancer in deletion.balancers if balancer.busy)
        for resource in (*made, *deletion.infrastructure):
            self._delete(resource)
        if deletion.group is not None:
            self._remove_entry(deletion.group.name)

    def _remove_entry(self, name: str) -> None:
        if isinstance(self._top, Known):
            top = self._top.value
            left = tuple(each for each in top.topology.entries if each != name)
            topology = dataclasses.replace(top.topology, entries=left)
            self._top = Known(dataclasses.replace(top, topology=topology))

    def _delete_add_on(self, kind: kinds.Kind, name: str) -> None:
        if (kind, name) == (kinds.SECRET, self._before.names.cloud_config):
            self._secret = Known(None)
        self._supports = tuple(
            obj
            for obj in self._supports
            if (obj.kind, obj.name) != (kind, name)
        )

    def _write_secret(self, write: actions.WriteSecret) -> None:
        if write.data:
            users = frozenset(self._before.credential_users)
            written = CloudConfig(
                write.cluster_uuid, self._before.region, users
            )
            self._secret = Known(written)

    def _set_status(self, write: actions.SetStatus) -> None:
        record, columns = write.record, write.columns
        changes = {k: v for k, v in columns.items() if hasattr(record, k)}
        changed_at = columns.get("updated_at", self._before.now)
        self._rewrite(
            record.uuid,
            status=write.status,
            reason=write.reason,
            changed_at=changed_at.replace(tzinfo=datetime.timezone.utc),
            **changes,
        )

    def _change(self, obj: KubeObject, **changes: Any) -> None:
        if current := self._objects.get(obj.uid, obj):
            new = dataclasses.replace(current, **changes)
            is_gone = new.terminating and not new.finalizers
            self._objects[obj.uid] = None if is_gone else new

    def _annotate(self, obj: KubeObject, changes: Any) -> None:
        current = self._objects.get(obj.uid) or obj
        merged = {**current.annotations, **changes}.items()
        self._change(
            obj, annotations={k: v for k, v in merged if v is not None}
        )

    def _rewrite(self, uuid: str, **changes: Any) -> None:
        """Change the record with this UUID or, without changes, drop it."""

        def new(record: Any) -> Any:
            if record.uuid != uuid:
                return record
            return dataclasses.replace(record, **changes) if changes else None

        if self._record is not None:
            groups = tuple(filter(None, map(new, self._record.groups)))
            self._record = new(
                dataclasses.replace(self._record, groups=groups)
            )

    def _delete(self, resource: cloud.Resource) -> None:
        view = self._before.cloud

        def free(api: Api, field: str, value: str, **changes: Any) -> None:
            for each in view.matching(api, field, value):
                if current := self._resources.get(each.id, each):
                    new = dataclasses.replace(current, **changes)
                    self._resources[each.id] = new if changes else None

        self._resources[resource.id] = None
        port_id = resource.id
        if resource.api is Api.SERVERS:
            self._gone_servers.add(resource.id)
            free(
                Api.PORTS,
                "device_id",
                resource.id,
                device_id="",
                device_owner="",
            )
            free(
                Api.VOLUMES,
                "server_ids",
                resource.id,
                server_ids=(),
                status="available",
            )
        elif resource.api is Api.SECURITY_GROUPS:
            free(Api.SECURITY_GROUP_RULES, "group_id", resource.id)
        elif isinstance(resource, cloud.Balancer):
            port_id = resource.vip_port_id
            self._resources[port_id] = None
        free(Api.FLOATING_IPS, "port_id", port_id, port_id="", router_id="")

    def _drop_octavias_ports(self) -> None:
        """Drop Octavia's ports with their network's last load balancer."""
        view = self._before.cloud
        balancers = view.seen(Api.BALANCERS)
        left = [b for b in balancers if self._resources.get(b.id, b)]
        if len(left) < len(balancers):
            networks = {each.vip_network_id for each in left} - {""}
            for port in filter(shapes.is_octavias, view.seen(Api.PORTS)):
                if port.network_id not in networks:
                    self._resources[port.id] = None

    def snapshot(self) -> Snapshot:
        def changed(read: Any, changes: dict[str, Any], key: str) -> Any:
            if not (changes and isinstance(read, Known)):
                return read
            found = (changes.get(getattr(e, key), e) for e in read.value)
            return Known(tuple(filter(None, found)))

        before, top = self._before, self._top
        if isinstance(top, Known) and (old := top.value.cluster):
            cluster = self._objects.get(old.uid, old)
            top = Known(
                Top(cluster, top.value.topology if cluster else Topology())
            )
        view = before.cloud
        self._drop_octavias_ports()
        reads = {
            a: changed(r, self._resources, "id") for a, r in view.reads.items()
        }
        return before.but(
            record=self._record,
            top=top,
            secret=self._secret,
            configuration=self._configuration,
            supports=self._supports,
            listed={
                kind: changed(read, self._objects, "uid")
                for kind, read in before.listed.items()
            },
            cloud=view.but(
                reads=reads, gone_server_ids=frozenset(self._gone_servers)
            ),
            once_supplied=before.supplied,
        )
