"""An operation as a tree: plain data for JSON, and its drawing."""

from collections.abc import Iterable
from collections.abc import Iterator
import datetime
from typing import Any

from rich import console as rich_console
from rich import tree as rich_tree
from rich.text import Text

from magnum_cluster_api_fix.command.common import render
from magnum_cluster_api_fix.command.common import summary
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
    """Builds the nodes of an operation's objects and servers."""

    def __init__(self, work: Work, root_cause: Blocker | None) -> None:
        # The objects above the operation's own are shown with them.
        snapshot = work.snapshot
        context = []
        if snapshot.cluster_read and snapshot.cluster:
            context.append(snapshot.cluster)
        if snapshot.record is None:
            target = next(
                o for o in work.objects if o.uid in snapshot.subjects
            )
            context += Tree(snapshot.objects).with_ancestors(target)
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
        now = self._work.snapshot.now
        states = []
        if obj.terminating:
            states.append("terminating")
        if obj.paused:
            states.append("paused")
        return node(
            text.printable(obj.kind.name),
            obj.name,
            id=obj.uid,
            state=", ".join(states) or "live",
            age_seconds=summary.seconds_since(obj.created_at, now),
            terminating_seconds=summary.seconds_since(obj.deleted_at, now),
            finalizers=list(map(text.printable, obj.finalizers)),
            notes=list(map(text.redact, self._notes(obj))),
            cause=self._code_if_blamed(obj),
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
        states = [server.status, server.task_state]
        if server.locked:
            states.append("locked")
        state = ", ".join(filter(None, states))
        return node(
            "Server",
            server.name,
            id=text.printable(server.id),
            state=text.printable(state),
            notes=[text.redact(server.fault)] if server.fault else [],
            cause=self._code_if_blamed(server),
        )

    def _code_if_blamed(self, thing: KubeObject | Server) -> str | None:
        root = self._cause
        if root and thing in (*root.objects, *root.servers):
            return root.cause.code
        return None


def walk(nodes: Iterable[Node]) -> Iterator[Node]:
    for each in nodes:
        yield each
        yield from walk(each["children"])


def path_to_cause(roots: list[Node]) -> list[Node]:
    """Return the nodes from a root down to the first that has the cause.

    Without a cause, the path leads to the deepest node that reports trouble.
    """
    paths = list(_paths(roots, []))
    for path in paths:
        if path[-1]["cause"]:
            return path
    troubled = [path for path in paths if path[-1]["notes"]]
    return max(troubled, key=len, default=roots[:1])


def _paths(nodes: list[Node], above: list[Node]) -> Iterator[list[Node]]:
    for each in nodes:
        yield [*above, each]
        yield from _paths(each["children"], [*above, each])


def label(shown: Node) -> Text:
    """Return a node's kind, name and state as one line."""
    return render.styled(
        (shown["kind"], "bold"), shown["name"], *_state(shown)
    )


def mark(shown: Node) -> tuple[str, str]:
    words = f"<- ROOT CAUSE: {shown['cause']}" if shown["cause"] else ""
    return words, "bold red"


def _state(shown: Node) -> list[tuple[str, str]]:
    words = [shown["state"] or ""]
    seconds = shown["terminating_seconds"]
    seconds = shown["age_seconds"] if seconds is None else seconds
    if seconds is not None:
        words.append(text.duration(datetime.timedelta(0, seconds)))
    in_cloud = shown["kind"] in ("Server", "LoadBalancer")
    return [(" ".join(words), "yellow"), (shown["id"] if in_cloud else "", "")]


def draw(shown: Node) -> rich_tree.Tree:
    """Draw a node with all that is below it."""
    lines = [
        render.styled((shown["kind"], "bold"), shown["name"]),
        render.styled(*_state(shown), mark(shown)),
    ]
    lines += (
        render.styled((f"held by {f}", "dim")) for f in shown["finalizers"]
    )
    lines += (render.styled((note, "dim")) for note in shown["notes"])
    drawn = rich_tree.Tree(rich_console.Group(*filter(None, lines)))
    drawn.children += map(draw, shown["children"])
    return drawn
