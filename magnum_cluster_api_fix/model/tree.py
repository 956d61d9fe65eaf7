"""Which object waits for which, among objects of any kind."""

from collections.abc import Iterable

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import KubeObject

Key = tuple[str, str, str]


def is_machine(obj: KubeObject) -> bool:
    """Say whether an object stands for one server."""
    return (
        obj.kind == kinds.OS_SERVER
        or obj.kind.name.endswith("Machine")
        or bool(obj.server_id)
    )


def runs_in_nova(obj: KubeObject) -> bool:
    """Say whether Nova would know of any infrastructure of an object."""
    if obj.provider_id:
        return bool(obj.server_id)
    named = [
        r for r in obj.references if r.group == kinds.INFRASTRUCTURE_GROUP
    ]
    if named:
        return all(ref.kind.startswith("OpenStack") for ref in named)
    return (
        obj.kind.name.startswith("OpenStack")
        or obj.kind in (kinds.BOOTSTRAP, *kinds.TREE)
        or obj.kind.name in ("Machine", "MachineSet")
    )


def named_below(obj: KubeObject) -> list[Key]:
    """Return the children that an object names, whatever their owners."""
    keys = [(ref.group, ref.kind, ref.name) for ref in obj.references]
    if obj.kind == kinds.OS_MACHINE:
        keys.append((kinds.OS_SERVER.group, kinds.OS_SERVER.name, obj.name))
    return keys


class Tree:
    """Objects, linked by their owners and by the children that they name.

    Anybody can write owner references, so the links may form cycles.
    """

    def __init__(self, objects: Iterable[KubeObject]) -> None:
        self.objects = {obj.key: obj for obj in sorted(objects, key=str)}
        self._below: dict[Key, set[Key]] = {key: set() for key in self.objects}
        self._above: dict[Key, set[Key]] = {key: set() for key in self.objects}
        for obj in self.objects.values():
            for ref in obj.owners:
                owner = self.objects.get((ref.group, ref.kind, ref.name))
                if owner is not None and ref.points_to(owner):
                    self._link(owner.key, obj.key)
            for key in named_below(obj):
                if key in self.objects:
                    self._link(obj.key, key)

    def _link(self, parent: Key, child: Key) -> None:
        if parent != child:
            self._below[parent].add(child)
            self._above[child].add(parent)

    def children(self, obj: KubeObject) -> list[KubeObject]:
        return self._listed(self._below[obj.key])

    def with_descendants(self, obj: KubeObject) -> list[KubeObject]:
        return self._listed(self._reach(obj.key, self._below))

    def with_ancestors(self, obj: KubeObject) -> list[KubeObject]:
        return self._listed(self._reach(obj.key, self._above))

    def leaves(self) -> list[KubeObject]:
        return [o for key, o in self.objects.items() if not self._below[key]]

    def parents_first(self) -> list[KubeObject]:
        """Return every object, each after all objects that are above it."""
        order: list[Key] = []
        seen: set[Key] = set()
        # Roots first; any object may start a cycle. A loop, not recursion,
        # because a chain of owners can be of any length.
        for start in sorted(self.objects, key=lambda k: bool(self._above[k])):
            stack = [(start, False)]
            while stack:
                key, is_done = stack.pop()
                if is_done:
                    order.append(key)
                elif key not in seen:
                    seen.add(key)
                    stack.append((key, True))
                    stack += ((up, False) for up in sorted(self._above[key]))
        return [self.objects[key] for key in order]

    def _listed(self, keys: set[Key]) -> list[KubeObject]:
        return sorted((self.objects[key] for key in keys), key=str)

    @staticmethod
    def _reach(start: Key, edges: dict[Key, set[Key]]) -> set[Key]:
        seen, due = {start}, [start]
        while due:
            new = edges[due.pop()] - seen
            seen |= new
            due += new
        return seen
