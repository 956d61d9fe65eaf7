"""Which objects a repair may delete or release, and why not the others."""

from collections.abc import Callable
import dataclasses
import datetime

from magnum_cluster_api_fix.decide import inventory
from magnum_cluster_api_fix.decide import removal
from magnum_cluster_api_fix.decide import unblock
from magnum_cluster_api_fix.decide.draft import Draft
from magnum_cluster_api_fix.decide.draft import Slot
from magnum_cluster_api_fix.decide.shapes import Hold
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.cloud import Trunk
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import access

_OWNS_PORTS = (kinds.OS_MACHINE, kinds.OS_SERVER)


@dataclasses.dataclass(frozen=True)
class _Objection:
    why: str
    lacks: tuple[Grant, ...] = ()
    # Time, or an earlier step, will remove it.
    is_passing: bool = False


def _named_finalizers(draft: Draft, obj: KubeObject) -> tuple[Grant, ...]:
    grants = (
        Grant(Flag.REMOVE_FINALIZER, f) for f in obj.third_party_finalizers
    )
    return tuple(each for each in grants if each in draft.permissions.grants)


def plan_finalizers(draft: Draft, deletion: Deletion) -> None:
    """Third parties', while another finalizer still holds the object."""
    for obj in deletion.objects:
        if not obj.terminating:
            continue
        uses = _named_finalizers(draft, obj)
        names = tuple(grant.value for grant in uses)
        if names and len(names) < len(obj.finalizers):
            subject = f"finalizer {', '.join(names)} on {obj}"
            draft.take(
                Slot(Stage.UNBLOCK, Task.RELEASE, subject, 3, uses),
                "It was named, and the object is terminating.",
                [actions.RemoveFinalizers(obj, names)],
            )
        for name in set(obj.third_party_finalizers) - set(names):
            draft.refuse(
                Slot(
                    Stage.UNBLOCK,
                    Task.RELEASE,
                    f"finalizer {name} on {obj}",
                    3,
                ),
                "It is a third party's. To override its owner, add "
                f"--remove-finalizer {name}.",
                Grant(Flag.REMOVE_FINALIZER, name),
            )


class Planner:
    def __init__(
        self, draft: Draft, deletion: Deletion, going: set[str]
    ) -> None:
        """``going``: the IDs of what earlier steps of the plan delete."""
        self._draft, self._deletion = draft, deletion
        self._snapshot, self._permissions = (
            deletion.snapshot,
            draft.permissions,
        )
        self._tears_down = draft.permissions.allows(Flag.TEARDOWN)
        self._tree = tree.Tree(deletion.objects)
        self._going = going
        self._owner = inventory.owner_of(deletion)
        self._marked: set[tree.Key] = set()
        self._released: set[tree.Key] = set()

    def plan_deletes(self) -> None:
        if self._snapshot.record is not None:
            # Parents first, or they would replace their children.
            for obj in self._tree.parents_first():
                self._plan_delete(obj)

    def plan_releases(self) -> bool:
        """Say whether the plan leaves at most a Cluster to its controller."""
        ordered = self._tree.parents_first()[::-1]
        # The OpenStackCluster last: every machine needs it.
        ordered.sort(
            key=lambda o: (o.kind == kinds.CLUSTER, o.kind == kinds.OS_CLUSTER)
        )
        levels: dict[tree.Key, int] = {}
        for obj in ordered:
            below = (levels.get(o.key, 0) for o in self._needed_by(obj))
            levels[obj.key] = 1 + max(below, default=0)
            if self._plan_release(obj, levels[obj.key]):
                self._released.add(obj.key)
        left = [obj for obj in ordered if obj.key not in self._released]
        return all(
            obj.kind == kinds.CLUSTER and not obj.third_party_finalizers
            for obj in left
        )

    def _needed_by(self, obj: KubeObject) -> list[KubeObject]:
        below = self._tree.children(obj)
        if obj.kind == kinds.OS_CLUSTER:
            below += self._snapshot.of_kind(*kinds.MACHINE_KINDS)
        if obj.kind == kinds.CLUSTER and self._snapshot.record:
            below = list(self._snapshot.objects)
        return below

    def _plan_delete(self, obj: KubeObject) -> None:
        """Give an object the deletion that no controller has passed down."""
        if obj.terminating or obj.kind == kinds.CLUSTER:
            return
        above = [o for o in self._tree.with_ancestors(obj) if o is not obj]
        slot = Slot(Stage.OBJECTS, Task.DELETE, obj, len(above))
        is_orphan = self._snapshot.cluster_absent or not obj.owners
        if is_orphan and (objection := self._server(obj)):
            self._object(slot, objection)
        if any(
            not (
                o.terminating
                or o.kind == kinds.CLUSTER
                or o.key in self._marked
            )
            for o in above
        ):
            return
        # Its controller would destroy these, with no drain.
        below = [*self._tree.with_descendants(obj), *self._needed_by(obj)]
        if any(map(self._server, below)):
            return
        record = self._deletion.record
        since = self._deletion.since or (record.changed_at if record else None)
        if objection := self._too_young(since, "The request"):
            self._object(slot, objection)
        elif self._draft.take(
            slot,
            "It belongs to this deletion, and no server is behind it.",
            [actions.DeleteObject(obj)],
        ):
            self._marked.add(obj.key)

    def _plan_release(self, obj: KubeObject, level: int) -> bool:
        uses = _named_finalizers(self._draft, obj)
        slot = Slot(Stage.RELEASE, Task.RELEASE, obj, level, uses)
        if not obj.terminating:
            if obj.key not in self._marked:
                return False
            if not obj.finalizers:
                return True
        only_named = bool(uses) and len(uses) == len(obj.finalizers)
        if obj.kind == kinds.CLUSTER and not (only_named or self._tears_down):
            self._draft.wait(slot, "A Cluster is left to its controller.")
            return False
        checks: list[Callable[[KubeObject], _Objection | None]]
        checks = [self._server, self._children]
        # Once its own controller has finished, nothing is taken from it.
        if not only_named:
            checks += [self._holds, self._resources, self._age]
        for check in checks:
            if objection := check(obj):
                self._object(slot, objection)
                return False
        todo, stays = self._cloud_of(obj)
        proof = (
            f"Finalizer {', '.join(obj.finalizers)}: it is terminating, has "
            f"no children left, and {self._proof(obj)}."
        )
        todo.append(actions.RemoveFinalizers(obj, obj.finalizers))
        return self._draft.take(slot, proof, todo, stays=stays)

    def _object(self, slot: Slot, objection: _Objection) -> None:
        leave = (
            self._draft.wait if objection.is_passing else self._draft.refuse
        )
        leave(slot, objection.why, *objection.lacks)

    def _cloud_of(
        self, obj: KubeObject
    ) -> tuple[list[Action], tuple[str, ...]]:
        """Without its finalizer, nothing would remember what it made."""
        snapshot = self._snapshot
        if obj.kind == kinds.OS_CLUSTER:
            left = self._deletion.infrastructure
            return [], tuple(r.title for r in left if r.id not in self._going)
        if obj.kind not in _OWNS_PORTS:
            return [], ()
        result = self._ports_of(obj)
        trunks = [r for r in result.cleared if isinstance(r, Trunk)]
        kept = [
            *inventory.subports(snapshot, trunks),
            *inventory.machine_volumes(snapshot, obj.name),
        ]
        stays = [*result.stays]
        stays += (r.title for r in kept if r.id not in self._going)
        for api in (Api.PORTS, Api.VOLUMES):
            if not snapshot.cloud.knows(api):
                stays.append(f"the {api.noun}s, if any, of {obj.name}")
        self._going.update(each.id for each in result.cleared)
        return list(result.cleared.values()), tuple(stays)

    def _ports_of(self, obj: KubeObject) -> removal.Sorted:
        """Sort out the ports and trunks that no earlier step deletes."""
        snapshot = self._snapshot
        ports = inventory.machine_ports(snapshot, obj)
        found = (*inventory.trunks_on(snapshot, ports), *ports)
        left = [each for each in found if each.id not in self._going]
        return removal.sort_out(snapshot, self._owner, left, self._going)

    def _nova_knows(self, obj: KubeObject) -> bool:
        """Whether no server in Nova means no infrastructure behind it."""
        snapshot = self._snapshot
        if not (
            snapshot.cloud.knows(Api.SERVERS) and snapshot.cloud_sees_project
        ):
            return False
        if snapshot.record is not None:
            return True
        if obj.provider_id:
            return bool(obj.server_id)
        named = [r for r in obj.references if r.group == kinds.INFRASTRUCTURE]
        if named:
            return all(ref.kind.startswith("OpenStack") for ref in named)
        return (
            obj.kind.name.startswith("OpenStack")
            or obj.kind in (kinds.BOOTSTRAP, *kinds.TREE)
            or obj.kind.name in ("Machine", "MachineSet")
        )

    def _proof(self, obj: KubeObject) -> str:
        if not self._nova_knows(obj):
            return "you vouch that its infrastructure is gone"
        if tree.is_machine(obj):
            return "Nova has no server of its ID or name"
        if obj.kind == kinds.OS_CLUSTER:
            return "the cloud has nothing that is shown to be its own"
        return "has no server of its own"

    def _server(self, obj: KubeObject) -> _Objection | None:
        servers = self._deletion.servers_of(obj)
        if alive := [s for s in servers if s.id not in self._going]:
            why = f"Nova has server {text.names(alive)}."
            lacks = Grant(Flag.DELETE_SERVER, alive[0].id)
            if alive[0].id != obj.server_id:
                # Only the name matches, so nothing is suggested.
                return _Objection(
                    f"{why} To delete it, add --delete-server ID."
                )
            if obj.terminating:
                lacks = Grant(Flag.DELETE_SERVERS)
            if self._tears_down or lacks in self._permissions.grants:
                return _Objection(why)
            words = f"{lacks.flag.value} {lacks.value}".strip()
            return _Objection(f"{why} To delete it, add {words}.", (lacks,))
        if self._nova_knows(obj) or self._is_vouched_for:
            return None
        why = "No cloud confirms that its infrastructure is gone."
        if not self._snapshot.cloud.found:
            why += " Give --os-cloud."
        if not self._snapshot.cloud_sees_project:
            why = (
                "Nothing shows that this credential can see the machines' "
                "project, so Nova may be hiding a server. Use an "
                "administrator's."
            )
        return _Objection(
            f"{why} Or check that yourself, then add --infrastructure-gone.",
            (Grant(Flag.INFRASTRUCTURE_GONE),),
        )

    @property
    def _is_vouched_for(self) -> bool:
        return self._permissions.allows(Flag.INFRASTRUCTURE_GONE)

    def _children(self, obj: KubeObject) -> _Objection | None:
        left = [o for o in self._needed_by(obj) if o.key not in self._released]
        # In a cycle of owners, one has to go first.
        above = {o.key for o in self._tree.with_ancestors(obj)} if left else ()
        if left := [o for o in left if o.key not in above]:
            why = f"{text.names(left)} must go first."
            return _Objection(why, is_passing=True)
        return None

    def _holds(self, obj: KubeObject) -> _Objection | None:
        for hook in unblock.holding_hooks(self._draft, self._snapshot, obj):
            if hook == kinds.CONTROL_PLANE_HOOK:
                return _Objection("Its control plane has yet to tidy etcd.")
            return _Objection(f"Hook {hook} holds it. Add --lift-hook.")
        for name in obj.third_party_finalizers:
            lacks = Grant(Flag.REMOVE_FINALIZER, name)
            if lacks not in self._permissions.grants:
                why = f"A third party's finalizer, {name}, holds it."
                return _Objection(why, (lacks,))
        if "orphan" in obj.finalizers:
            return _Objection("Its dependents are meant to outlive it.")
        if not obj.finalizers:
            return _Objection("No finalizer holds it.", is_passing=True)
        return None

    def _resources(self, obj: KubeObject) -> _Objection | None:
        """What a release would leak, or cannot be shown not to."""
        snapshot = self._snapshot
        needed: tuple[Api, ...] = ()
        left: list[Resource] = []
        if obj.kind == kinds.OS_CLUSTER:
            needed = inventory.INFRASTRUCTURE
            left += self._deletion.infrastructure
        elif obj.kind in _OWNS_PORTS:
            needed = (Api.PORTS, Api.TRUNKS)
            for port, objection in self._ports_of(obj).held.items():
                # Nobody would read that it stays.
                if objection.hold is not Hold.KEEP or (
                    not self._permissions.attended
                ):
                    return _Objection(f"Its {port.title}: {objection.why}")
            if self._tears_down:
                left += inventory.machine_ports(snapshot, obj)
                volumes = inventory.machine_volumes(snapshot, obj.name)
                left += (volume for volume in volumes if volume.machine)
            # Nobody would read that a volume stays.
            elif not self._permissions.attended:
                needed += (Api.VOLUMES,)
                left += inventory.machine_volumes(snapshot, obj.name)
        settled = self._going, self._draft.kept
        if left := [r for r in left if not any(r.id in s for s in settled)]:
            why = f"It would leave behind {', '.join(r.title for r in left)}."
            if self._tears_down or snapshot.record is None:
                return _Objection(why)
            why += " To delete those, add --teardown."
            return _Objection(why, (Grant(Flag.TEARDOWN),))
        for api in needed:
            if not (snapshot.cloud.knows(api) or self._is_vouched_for):
                failure = snapshot.cloud.failures.get(api)
                why = access.blocker_for(failure).summary if failure else ""
                return _Objection(f"Its {api.noun}s cannot be read. {why}")
        return None

    def _age(self, obj: KubeObject) -> _Objection | None:
        since = obj.deleted_at or self._snapshot.now
        return self._too_young(since, "Its deletion")

    def _too_young(
        self, since: datetime.datetime | None, what: str
    ) -> _Objection | None:
        least, now = self._permissions.older_than, self._snapshot.now
        age = now - (since or now)
        if self._tears_down or not least or age >= least:
            return None
        return _Objection(
            f"{what} is {text.duration(age)} old, less than --older-than "
            f"{text.duration(least)}.",
            (Grant(Flag.OLDER_THAN, "0"),),
            is_passing=True,
        )
