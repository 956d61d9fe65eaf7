"""Drawing an operation's tree for a terminal."""

import datetime

from rich import console as rich_console
from rich import tree as rich_tree

from magnum_cluster_api_fix.cli import console
from magnum_cluster_api_fix.cli.tree_view import Node
from magnum_cluster_api_fix.rules import text

_FOLD_FROM = 3


def draw(shown: Node, *, is_full: bool) -> rich_tree.Tree:
    seconds = shown["terminating_seconds"]
    seconds = shown["age_seconds"] if seconds is None else seconds
    age = (
        ""
        if seconds is None
        else text.duration(datetime.timedelta(0, seconds))
    )
    in_cloud = shown["kind"] in ("Server", "LoadBalancer")
    lines = [
        console.styled((shown["kind"], "bold"), shown["name"]),
        console.styled(
            (f"{shown['state'] or ''} {age}", "yellow"),
            shown["id"] if in_cloud else "",
            (
                f"<- ROOT CAUSE: {shown['cause']}" if shown["cause"] else "",
                "bold red",
            ),
        ),
    ]
    lines += (
        console.styled((f"held by {f}", "dim")) for f in shown["finalizers"]
    )
    lines += (
        console.styled((text.shorten(n, 400), "dim")) for n in shown["notes"]
    )
    drawn = rich_tree.Tree(rich_console.Group(*filter(None, lines)))
    alike: dict[object, list[Node]] = {}
    for index, child in enumerate(shown["children"]):
        alike.setdefault(index if is_full else _shape(child), []).append(child)
    for nodes in alike.values():
        whole = nodes if len(nodes) < _FOLD_FROM else nodes[:1]
        drawn.children += (draw(each, is_full=is_full) for each in whole)
        if rest := nodes[len(whole) :]:
            names = text.names(each["name"] for each in rest)
            line = f"{len(rest)} more like this: {names}. --full shows all."
            drawn.add(console.styled((line, "dim")))
    return drawn


def _shape(shown: Node) -> object:
    """All but names, times and the wording of messages."""
    return (
        *(shown["kind"], shown["state"], shown["cause"], *shown["finalizers"]),
        tuple(note.partition(":")[0] for note in shown["notes"]),
        tuple(map(_shape, shown["children"])),
    )
