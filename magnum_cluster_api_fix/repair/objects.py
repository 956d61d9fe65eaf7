"""Which objects a repair may delete or release, and why not the others."""

import dataclasses
import datetime
import functools

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.repair import release
from magnum_cluster_api_fix.repair import unblock
from magnum_cluster_api_fix.repair.steps import Options
from magnum_cluster_api_fix.repair.steps import Plan
from magnum_cluster_api_fix.repair.steps import Stage
from magnum_cluster_api_fix.repair.steps import State
from magnum_cluster_api_fix.repair.subjects import Subject
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text

Objection = tuple[State, str]


@dataclasses.dataclass
class ObjectPlanner:
    subject: Subject
    options: Options
    verdict: Verdict
    # What earlier stages of the plan will have done.
    servers_going: set[str]
    hooks_lifted: set[tuple[str, str]]

    def __post_init__(self) -> None:
        self._deletion = self.verdict.deletion
        self._tree = tree.Tree(self._deletion.objects)
        self._levels: dict[tree.Key, int] = {}
        self._going: set[tree.Key] = set()

    def plan(self, plan: Plan) -> bool:
        """Say whether the plan leaves nothing but the Cluster."""
        # The OpenStackCluster last: every machine needs it.
        ordered = self._tree.parents_first()[::-1]
        ordered.sort(
            key=lambda obj: (
                obj.kind == kinds.CLUSTER,
                obj.kind == kinds.OS_CLUSTER,
            ),
        )
        for obj in ordered:
            below = self._needed_by(obj)
            level = 1 + max(
                (self._levels.get(o.key, 0) for o in below), default=0
            )
            self._levels[obj.key] = level
            if self._plan_one(plan, obj, level):
                self._going.add(obj.key)
        return all(
            obj.key in self._going or obj.kind == kinds.CLUSTER
            for obj in ordered
        )

    def _needed_by(self, obj: KubeObject) -> list[KubeObject]:
        below = self._tree.children(obj)
        if obj.kind == kinds.OS_CLUSTER:
            below += self._deletion.snapshot.of_kind(*kinds.MACHINE_KINDS)
        return below

    def _plan_one(self, plan: Plan, obj: KubeObject, level: int) -> bool:
        step = (Stage.RELEASE, "release", obj)
        if obj.kind == kinds.CLUSTER:
            if obj.terminating:
                why = "A Cluster is left to its controller."
                plan.leave(*step, State.WAITING, why, level)
            return False
        if not obj.terminating:
            if not self._plan_delete(plan, obj, level):
                return False
            if not obj.finalizers:
                return True
        for check in (self._server, self._children, self._holds, self._age):
            if objection := check(obj):
                plan.leave(*step, *objection, level)
                return False
        evidence = (
            f"Finalizer {', '.join(obj.finalizers)}: it is terminating, has "
            f"no children left, and {self._proof(obj)}."
        )
        if (
            obj.kind in (kinds.OS_MACHINE, kinds.OS_SERVER)
            and self.subject.cloud
        ):
            evidence += " Its ports are deleted first."
        run = functools.partial(release.release, self.subject, obj)
        return plan.take(*step, evidence, run, level)

    def _plan_delete(self, plan: Plan, obj: KubeObject, level: int) -> bool:
        """Give an object the deletion that no controller has passed down."""
        since = self.subject.condemned_since(self._deletion)
        if since is None:
            return False
        # A live parent would only replace it, so both go or neither.
        live = [
            above
            for above in self._tree.with_ancestors(obj)
            if not above.terminating and above.kind != kinds.CLUSTER
        ]
        below = list(
            {
                each.key: each
                for above in live
                for each in self._tree.with_descendants(above)
            }.values()
        )
        if obj.kind == kinds.OS_CLUSTER:
            below += self._needed_by(obj)
        # Deleting a parent would have its controller destroy these.
        if any(map(self._server, below)):
            return False
        step = (Stage.OBJECTS, "delete", obj)
        if objection := self._too_young(since, "The request"):
            plan.leave(*step, *objection)
            return False
        evidence = "It belongs to this deletion, and no server is behind it."
        run = functools.partial(
            release.delete,
            self.subject,
            obj,
            self._tree.with_descendants(obj),
            [o for o in live if o is not obj],
        )
        # Parents first, or they would replace their children.
        return plan.take(*step, evidence, run, -level)

    def _proof(self, obj: KubeObject) -> str:
        if not self.subject.nova_knows(obj):
            return "you vouch that its infrastructure is gone"
        if tree.is_machine(obj):
            return "Nova has no server of its ID or name"
        return "has no server of its own"

    def _server(self, obj: KubeObject) -> Objection | None:
        alive = [
            server
            for server in self._deletion.servers_of(obj)
            if server.id not in self.servers_going
        ]
        if alive:
            recorded = obj.terminating and alive[0].id == obj.server_id
            flag = "--delete-servers" if recorded else "--delete-server ID"
            tried = self.options.delete_servers and recorded
            hint = "" if tried else f" To delete it, add {flag}."
            return State.REFUSED, f"Nova has server {text.names(alive)}.{hint}"
        if not (
            self.subject.nova_knows(obj) or self.options.infrastructure_gone
        ):
            return (
                State.REFUSED,
                "No cloud confirms that its infrastructure is gone. Check "
                "that yourself, then add --infrastructure-gone.",
            )
        return None

    def _children(self, obj: KubeObject) -> Objection | None:
        left = [o for o in self._needed_by(obj) if o.key not in self._going]
        if left:
            return State.WAITING, f"{text.names(left)} must go first."
        return None

    def _holds(self, obj: KubeObject) -> Objection | None:
        cluster = self._deletion.snapshot.cluster
        # With the whole control plane going, no etcd member needs removing.
        ignored = (
            (kinds.CONTROL_PLANE_HOOK,)
            if cluster is None or cluster.terminating
            else ()
        )
        hooks = [
            hook
            for hook in unblock.hooks_of(obj)
            if hook not in ignored
            and (obj.name, hook) not in self.hooks_lifted
        ]
        if hooks:
            return State.REFUSED, f"Hook {hooks[0]} holds it. Add --lift-hook."
        if "orphan" in obj.finalizers:
            return State.REFUSED, "Its dependents are meant to outlive it."
        for blocker in self.verdict.blockers:
            if blocker.cause == catalog.PORT_IN_USE and obj in blocker.objects:
                return State.REFUSED, f"{blocker.summary} Both would leak."
        if obj.terminating and not obj.finalizers:
            return State.WAITING, "No finalizer holds it."
        return None

    def _age(self, obj: KubeObject) -> Objection | None:
        now = self._deletion.snapshot.now
        return self._too_young(obj.deleted_at or now, "Its deletion")

    def _too_young(
        self, since: datetime.datetime, what: str
    ) -> Objection | None:
        least = self.options.older_than
        age = self._deletion.snapshot.now - since
        if least and age < least:
            return (
                State.WAITING,
                f"{what} is {text.duration(age)} old, less than --older-than "
                f"{text.duration(least)}.",
            )
        return None
