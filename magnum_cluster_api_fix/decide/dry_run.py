"""A whole plan: the engine's loop, with each write made on the snapshot."""

from collections.abc import Callable
from collections.abc import Sequence
import dataclasses
import datetime
from typing import Any

from magnum_cluster_api_fix.decide import policy
from magnum_cluster_api_fix.decide import shapes
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.snapshot import Top
from magnum_cluster_api_fix.model.verdict import Verdict

Decider = Callable[[Snapshot, History], Plan]


def plan(
    decide: Decider, snapshot: Snapshot, permissions: Permissions
) -> Plan:
    """Return every step that would be taken, and then those that would not."""
    history, verdicts = History(snapshot.record), None
    while True:
        found = policy.allow(decide(snapshot, history), permissions, history)
        verdicts = found.verdicts if verdicts is None else verdicts
        if not found.due:
            taken = (s.but(result=Result.PLANNED) for s in history.taken)
            return Plan((*taken, *found.steps), verdicts)
        snapshot = after(snapshot, found.due)
        done = [step.but(result=Result.DONE) for step in found.due]
        history = history.after(done, snapshot, found.steps)


def lacking(decide: Decider, verdict: Verdict) -> list[Grant]:
    """Return the permissions that get a repair past an operation's cause."""
    work, remedy = verdict.work, verdict.blockers[0].cause.remedy or ()
    owner = work.record.uuid if work.record else ""
    snapshot = work.snapshot.but(policy=work.snapshot.policy.for_repair())
    permissions = Permissions(attended=True)
    while True:
        grants = permissions.grants | {
            grant
            for step in plan(decide, snapshot, permissions).steps
            for grant in step.lacks
            if step.owner == owner and grant.flag in remedy
        }
        if grants == permissions.grants:
            break
        permissions = dataclasses.replace(permissions, grants=grants)
        if permissions.allows(Flag.OLDER_THAN, "0"):
            zero = datetime.timedelta()
            permissions = dataclasses.replace(permissions, older_than=zero)
    if permissions.allows(Flag.TEARDOWN):
        covered = (Flag.DELETE_SERVER, Flag.OLDER_THAN)
        grants = frozenset(g for g in grants if g.flag not in covered)
    return sorted(grants, key=lambda g: (remedy.index(g.flag), g.value))


def after(snapshot: Snapshot, steps: Sequence[Step]) -> Snapshot:
    """Return the snapshot as these steps leave it, if no controller acts."""
    world = _World(snapshot)
    for step in steps:
        for action in step.actions:
            world.do(action)
    return world.snapshot()


class _World:
    def __init__(self, snapshot: Snapshot) -> None:
        self._before, self._record = snapshot, snapshot.record
        self._topology = snapshot.topology
        # By UID and by ID, what has changed. None: it has gone.
        self._objects: dict[str, KubeObject | None] = {}
        self._resources: dict[str, Any] = {}
        self._gone_servers = set(snapshot.cloud.gone_server_ids)

    def do(self, action: Action) -> None:
        match action:
            case actions.RemoveTopologyEntry(_, name):
                left = tuple(e for e in self._topology.entries if e != name)
                self._topology = dataclasses.replace(
                    self._topology, entries=left
                )
            case actions.DeleteObject(obj):
                self._change(obj, deleted_at=self._before.now)
            case actions.RemoveFinalizers(obj, names):
                held_by = (self._objects.get(obj.uid) or obj).finalizers
                held_by = tuple(f for f in held_by if f not in names)
                self._change(obj, finalizers=held_by)
            case actions.Annotate(obj, annotations):
                self._annotate(obj, annotations)
            case actions.Unpause(obj):
                self._annotate(obj, {kinds.PAUSED: None})
                self._change(obj, spec_paused=False)
            case actions.DeleteResource(resource):
                self._delete(resource)
            case actions.MarkSubport():
                self._resources[action.port.id] = action.marked
            case actions.SetStatus(record, status, reason):
                now = self._before.now
                self._rewrite(
                    record.uuid, status=status, reason=reason, changed_at=now
                )
            case actions.DestroyRecords(records):
                for record in records:
                    self._rewrite(record.uuid)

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
        """They do not say whose they are, so they go with a network's last."""
        view = self._before.cloud
        balancers = view.of(Api.BALANCERS)
        left = [b for b in balancers if self._resources.get(b.id, b)]
        if len(left) < len(balancers):
            networks = {each.vip_network_id for each in left} - {""}
            for port in filter(shapes.is_octavias, view.of(Api.PORTS)):
                if port.network_id not in networks:
                    self._resources[port.id] = None

    def snapshot(self) -> Snapshot:
        def changed(read: Any, changes: dict[str, Any], key: str) -> Any:
            if not (changes and isinstance(read, Known)):
                return read
            found = (changes.get(getattr(e, key), e) for e in read.value)
            return Known(tuple(filter(None, found)))

        before, top = self._before, self._before.top
        if before.cluster is not None:
            cluster = self._objects.get(before.cluster.uid, before.cluster)
            top = Known(
                Top(cluster, self._topology if cluster else Topology())
            )
        view = before.cloud
        self._drop_octavias_ports()
        reads = {
            a: changed(r, self._resources, "id") for a, r in view.reads.items()
        }
        return before.but(
            record=self._record,
            top=top,
            listed={
                kind: changed(read, self._objects, "uid")
                for kind, read in before.listed.items()
            },
            cloud=view.but(
                reads=reads, gone_server_ids=frozenset(self._gone_servers)
            ),
            once_supplied=before.supplied,
        )
