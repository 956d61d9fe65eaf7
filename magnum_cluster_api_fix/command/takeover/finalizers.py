"""Deleting and releasing objects in their controllers' place."""

from collections.abc import Callable
from collections.abc import Iterator
import dataclasses
import datetime
import functools

from magnum_cluster_api_fix.command.takeover import unblock
from magnum_cluster_api_fix.decide.deletion import remains
from magnum_cluster_api_fix.decide.whose import cloud_resources
from magnum_cluster_api_fix.decide.whose import ownership
from magnum_cluster_api_fix.decide.whose.shapes import Hold
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.calls import INFRASTRUCTURE
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Need
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.permissions import need
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import access

_OWNS_PORTS = (kinds.OS_MACHINE, kinds.OS_SERVER)
_TEARDOWN = (Grant(Flag.TEARDOWN),)


def _named(finalizer: str) -> Need:
    return Need(
        (Grant(Flag.REMOVE_FINALIZER, finalizer),),
        f"Finalizer {finalizer} is a third party's. To override its owner, "
        f"add --remove-finalizer {finalizer}.",
    )


def _is_left_to_others(obj: KubeObject) -> bool:
    """Say whether only third parties' finalizers still hold an object."""
    return 0 < len(obj.third_party_finalizers) == len(obj.finalizers)


def of_third_parties(deletion: Deletion) -> Iterator[Step]:
    """Remove third parties' finalizers while an object has its own too."""
    for obj in deletion.objects:
        if obj.terminating and not _is_left_to_others(obj):
            for name in obj.third_party_finalizers:
                yield Step(
                    Stage.UNBLOCK,
                    Task.RELEASE,
                    f"finalizer {name} on {obj}",
                    "It was named, and the object is terminating.",
                    (actions.RemoveFinalizers(obj, (name,)),),
                    needs=(_named(name),),
                )


@dataclasses.dataclass(frozen=True)
class Objects:
    """The objects of one deletion."""

    deletion: Deletion
    # Whether an object has no infrastructure once Nova has no server of it.
    runs_in_nova: Callable[[KubeObject], bool]
    # The IDs of what a teardown leaves for good. None: there can be none.
    kept_ids: set[str] | None

    @property
    def _tree(self) -> tree.Tree:
        return self.deletion.tree

    @functools.cached_property
    def _parents_first(self) -> list[KubeObject]:
        return self._tree.parents_first()

    @functools.cached_property
    def _owner(self) -> cloud.Owner:
        return remains.owner_of(self.deletion)

    def deletes(self, since: datetime.datetime) -> Iterator[Step]:
        """Give objects the deletion that no controller has passed down."""
        for obj in self._parents_first:
            if obj.terminating or obj.kind == kinds.CLUSTER:
                continue
            why = "It belongs to this deletion, and no server is behind it."
            step = Step(Stage.OBJECTS, Task.DELETE, str(obj), why)
            is_orphan = self.deletion.snapshot.cluster_absent or not obj.owners
            if is_orphan and self.deletion.servers_of(obj):
                yield self._has_server(step, obj)
            elif self._nova_knows(obj) and self._is_next_to_delete(obj):
                yield step.but(
                    actions=(actions.DeleteObject(obj),),
                    needs=(self._old_enough(since, "The request"),),
                )

    def _is_next_to_delete(self, obj: KubeObject) -> bool:
        # Parents first, or they would replace their children.
        if any(
            not (each.terminating or each.kind == kinds.CLUSTER or each is obj)
            for each in self._tree.with_ancestors(obj)
        ):
            return False
        # Its controller would destroy these, with no drain.
        below = (*self._tree.with_descendants(obj), *self._waits_for(obj))
        return not any(map(self.deletion.servers_of, below))

    def releases(self) -> Iterator[Step]:
        """Remove the finalizers of each object that has nothing left to do."""
        for obj in reversed(self._parents_first):
            if not obj.terminating:
                continue
            step = self._release(obj)
            if obj.kind == kinds.CLUSTER and not _is_left_to_others(obj):
                why = "A Cluster is left to its controller."
                yield step.waiting(why).but(needs=())
                step = step.but(needs=(Need(_TEARDOWN), *step.needs))
            yield step

    def _release(self, obj: KubeObject) -> Step:
        step = Step(Stage.RELEASE, Task.RELEASE, str(obj), "")
        named = tuple(map(_named, obj.third_party_finalizers))
        if self.deletion.servers_of(obj):
            step = self._has_server(step, obj)
            return step.but(needs=(*step.needs, *named))
        step = step.but(needs=(*self._vouched_for(obj), *named))
        if first := self._waits_for(obj):
            # In a cycle of owners, one has to go first.
            above = {o.key for o in self._tree.with_ancestors(obj)}
            if first := [each for each in first if each.key not in above]:
                return step.waiting(f"{text.names(first)} must go first.")
        step = step.but(
            detail=f"Finalizer {', '.join(obj.finalizers)}: it is "
            f"terminating, has no children left, and {self._in_words(obj)}.",
            actions=(actions.RemoveFinalizers(obj, obj.finalizers),),
        )
        if _is_left_to_others(obj):
            return step
        if why := self._what_holds(obj):
            return step.refused(why)
        if obj.kind == kinds.OS_CLUSTER:
            step = self._with_infrastructure(step)
        elif obj.kind in _OWNS_PORTS:
            step = self._with_ports(step, obj)
        age = self._old_enough(obj.deleted_at, "Its deletion")
        return step.but(needs=(*step.needs, age)) if step.actions else step

    def _waits_for(self, obj: KubeObject) -> list[KubeObject]:
        below = self._tree.children(obj)
        if obj.kind == kinds.OS_CLUSTER:
            below += self.deletion.snapshot.seen(*kinds.MACHINE_KINDS)
        if obj.kind == kinds.CLUSTER:
            below = [each for each in self.deletion.objects if each is not obj]
        return below

    def _what_holds(self, obj: KubeObject) -> str:
        for hook in self.deletion.holding_hooks(obj):
            if hook == kinds.CONTROL_PLANE_HOOK:
                return "Its control plane has yet to tidy etcd."
            return f"Hook {hook} holds it. Add --lift-hook."
        for name in obj.third_party_finalizers:
            return f"A third party's finalizer, {name}, holds it."
        if "orphan" in obj.finalizers:
            return "Its dependents are meant to outlive it."
        return "" if obj.finalizers else "No finalizer holds it."

    def _has_server(self, step: Step, obj: KubeObject) -> Step:
        servers = self.deletion.servers_of(obj)
        step = step.refused(f"Nova has server {text.names(servers)}.")
        # Only the first permission that is lacking is advised.
        drain = unblock.drain_needs(self.deletion, servers)
        if servers[0].id != obj.server_id:
            # Only the name matches, so no ID is suggested.
            if drain:
                return step.but(needs=drain)
            return step.refused(
                f"{step.detail} To delete it, add --delete-server ID."
            )
        grants: tuple[Grant, ...]
        grants = (Grant(Flag.DELETE_SERVER, obj.server_id), *_TEARDOWN)
        if obj.terminating:
            grants = (Grant(Flag.DELETE_SERVERS), *grants)
        words = f"{grants[0].flag.value} {grants[0].value}".strip()
        delete = Need(grants, f"To delete it, add {words}.")
        return step.but(needs=(*drain, delete))

    def _nova_knows(self, obj: KubeObject) -> bool:
        view = self.deletion.snapshot.cloud
        return (
            view.knows(Api.SERVERS)
            and view.sees_project
            and self.runs_in_nova(obj)
        )

    def _vouched_for(self, obj: KubeObject) -> Iterator[Need]:
        view = self.deletion.snapshot.cloud
        if self._nova_knows(obj):
            return
        why = "No cloud confirms that its infrastructure is gone."
        if not view.reads:
            why += " Give --os-cloud."
        elif view.knows(Api.SERVERS) and not view.sees_project:
            why = (
                "Nothing shows that this credential can see the machines' "
                "project, so Nova may be hiding a server. Use an "
                "administrator's."
            )
        ask = f"{why} Or check that yourself, then add --infrastructure-gone."
        yield need(Flag.INFRASTRUCTURE_GONE, ask=ask)

    def _in_words(self, obj: KubeObject) -> str:
        if not self._nova_knows(obj):
            return "you vouch that its infrastructure is gone"
        if tree.is_machine(obj):
            return "Nova has no server of its ID or name"
        if obj.kind == kinds.OS_CLUSTER:
            return "the cloud has nothing that is shown to be its own"
        return "has no server of its own"

    def _with_infrastructure(self, step: Step) -> Step:
        """Refuse while the provider has anything left to delete."""
        left = self.deletion.infrastructure
        if not left:
            return self._having_read(step, *INFRASTRUCTURE)
        titles = tuple(each.title for each in left)
        why = f"It would leave behind {', '.join(titles)}."
        ask = "To delete those, add --teardown."
        if self.kept_ids is None:
            return step.refused(why)
        if all(each.id in self.kept_ids for each in left):
            step = self._having_read(step, *INFRASTRUCTURE)
            needs = (*step.needs, Need(_TEARDOWN, f"{why} {ask}"))
            ids = frozenset(each.id for each in left)
            return step.but(stays=titles, resource_ids=ids, needs=needs)
        return step.refused(why).but(needs=(Need(_TEARDOWN, ask),))

    def _with_ports(self, step: Step, obj: KubeObject) -> Step:
        """Add the deletion of a machine's ports to its release.

        Once its finalizer has gone, nothing remembers them.
        """
        snapshot = self.deletion.snapshot
        made = ownership.of_machine(snapshot, obj)
        ports = {r: e for r, e in made.items() if r.api is not Api.VOLUMES}
        found = cloud_resources.sort_out(snapshot, self._owner, ports)
        for port, objection in found.held.items():
            if objection.hold is not Hold.KEEP:
                return step.refused(f"Its {port.title}: {objection.why}")
        stays = [*found.stays, *(r.title for r in made if r not in ports)]
        for trunk in found.cleared:
            subports = getattr(trunk, "subport_ids", ())
            stays += (f"subport {each}" for each in subports)
        for api in (Api.PORTS, Api.VOLUMES):
            if not snapshot.cloud.knows(api):
                stays.append(f"the {api.noun}s, if any, of {obj.name}")
        step = self._having_read(step, Api.PORTS, Api.TRUNKS)
        # Somebody has to read that these stay.
        seen = Need(
            ask=f"It would leave behind {', '.join(stays)}.", or_attended=True
        )
        return step.but(
            actions=(*found.cleared.values(), *step.actions),
            stays=tuple(stays),
            resource_ids=frozenset(each.id for each in made),
            needs=(*step.needs, *([seen] if stays else [])),
        )

    def _having_read(self, step: Step, *apis: Api) -> Step:
        view = self.deletion.snapshot.cloud
        for api in apis:
            if not view.knows(api):
                failure = view.failures.get(api)
                why = access.blocker_for(failure).summary if failure else ""
                ask = f"Its {api.noun}s cannot be read. {why}"
                vouched = need(Flag.INFRASTRUCTURE_GONE, ask=ask)
                return step.but(needs=(*step.needs, vouched))
        return step

    def _old_enough(self, since: datetime.datetime | None, what: str) -> Need:
        now = self.deletion.snapshot.now
        age = max(now - (since or now), datetime.timedelta())
        return Need(_TEARDOWN, f"{what} is {text.duration(age)} old", age=age)
