"""An operation as a tree of plain data, which is also its JSON."""

from collections.abc import Sequence
import datetime
from typing import Any

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.cloud import Server
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.tree import Key
from magnum_cluster_api_fix.model.tree import Tree
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import text

Node = dict[str, Any]

# For these conditions it is True that means trouble.
_WAITING_WHEN_TRUE = ("Deleting", "Paused")
_CONDITIONS_SHOWN = 3
_EVENTS_SHOWN = 3
_DEEPEST = 9


def node(kind: str, name: str, **known: Any) -> Node:
    return {
        "kind": kind,
        "name": text.printable(name),
        "id": None,
        "state": None,
        "age_seconds": None,
        "terminating_seconds": None,
        "finalizers": [],
        "notes": [],
        "cause": None,
        "children": [],
    } | known


class Builder:
    def __init__(
        self,
        work: Work,
        root_cause: Blocker | None,
        context: Sequence[KubeObject] = (),
    ) -> None:
        """``context``: objects above the operation's own, shown with them."""
        self._work = work
        self._cause = root_cause
        self._tree = Tree(
            {o.key: o for o in (*context, *work.objects)}.values()
        )
        self._shown: set[Key] = set()

    def build(self) -> list[Node]:
        roots = []
        for obj in self._tree.parents_first():
            if obj.key not in self._shown:
                roots.append(self._under_missing_owner(obj, self._object(obj)))
        if not isinstance(self._work, Deletion):
            return roots
        roots += map(self._server, self._work.strays)
        roots += (
            node(
                "LoadBalancer", b.name, id=b.id, state=text.printable(b.status)
            )
            for b in self._work.balancers
        )
        return roots

    def _under_missing_owner(self, obj: KubeObject, shown: Node) -> Node:
        for owner in filter(self._work.snapshot.is_missing, obj.owners):
            return node(
                owner.kind, owner.name, state="missing", children=[shown]
            )
        return shown

    def _object(self, obj: KubeObject, depth: int = 0) -> Node:
        self._shown.add(obj.key)
        below = self._tree.children(obj)
        # What lies deeper starts a tree of its own.
        children = [
            self._object(child, depth + 1)
            for child in below
            if child.key not in self._shown and depth < _DEEPEST
        ]
        if obj.kind == kinds.CLUSTER:
            children += (
                node(ref.kind, ref.name, state="missing")
                for ref in obj.references
                if self._work.snapshot.is_missing(ref)
            )
        # Each server stands once, under the lowest object that has it.
        deeper = {s.id for o in below for s in self._work.servers_of(o)}
        children += (
            self._server(server)
            for server in self._work.servers_of(obj)
            if server.id not in deeper
        )
        states = ["terminating"] * obj.terminating + ["paused"] * obj.paused
        return node(
            text.printable(obj.kind.name),
            obj.name,
            id=obj.uid,
            state=", ".join(states) or "live",
            age_seconds=self._seconds_since(obj.created_at),
            terminating_seconds=self._seconds_since(obj.deleted_at),
            finalizers=list(map(text.printable, obj.finalizers)),
            notes=list(map(text.redact, self._notes(obj))),
            cause=self._mark(
                self._cause is not None and obj in self._cause.objects
            ),
            children=children,
        )

    def _notes(self, obj: KubeObject) -> list[str]:
        # By message: several conditions often repeat one.
        troubled = {
            c.message: f"{c.type}={c.status} {c.reason}: {c.message}"
            for c in obj.conditions
            if c.status
            == ("True" if c.type in _WAITING_WHEN_TRUE else "False")
            # Without a message, False is often just "not scaling".
            and c.message
        }
        now = self._work.snapshot.now
        events = sorted(
            (e for e in self._work.snapshot.events if e.uid == obj.uid),
            key=lambda event: event.seen_at or now,
        )[-_EVENTS_SHOWN:]
        return [
            *list(troubled.values())[:_CONDITIONS_SHOWN],
            *(f"Reported: {error}" for error in obj.errors),
            *(f"Event {e.reason}: {e.message}" for e in events),
        ]

    def _server(self, server: Server) -> Node:
        states = (server.status, server.task_state, "locked" * server.locked)
        state = ", ".join(filter(None, states))
        return node(
            "Server",
            server.name,
            id=text.printable(server.id),
            state=text.printable(state),
            notes=[text.redact(server.fault)] if server.fault else [],
            cause=self._mark(
                self._cause is not None and server in self._cause.servers
            ),
        )

    def _mark(self, is_cause: bool) -> str | None:
        return self._cause.cause.code if self._cause and is_cause else None

    def _seconds_since(self, moment: datetime.datetime | None) -> int | None:
        if moment is None:
            return None
        return max(int((self._work.snapshot.now - moment).total_seconds()), 0)
