"""The stored progress of a cluster's creates, resizes and upgrades.

It is one annotation of the Cluster, so it goes with the cluster. Every later
release must read each version. docs/formats.md describes them.
"""

from collections.abc import Mapping
import dataclasses
import datetime
import json
from typing import Any

ANNOTATION = "magnum-cluster-api-fix/progress"
VERSION = 1
_TIME = "%Y-%m-%dT%H:%M:%SZ"
_TIMES = ("began", "moved_at", "retry_at", "retry_until")
_DAMAGED = (
    AttributeError,
    KeyError,
    OverflowError,
    RecursionError,
    TypeError,
    ValueError,
)


@dataclasses.dataclass(frozen=True)
class Progress:
    """What the objects of one operation no longer show."""

    # The time of its request, and how many machines that asked for.
    began: datetime.datetime
    wanted: int
    # The fewest machines that have been left to become ready or to go.
    remaining: int
    # When that last fell.
    moved_at: datetime.datetime
    # The starts of the UIDs of new machines that run and are not ready.
    booted: tuple[str, ...] = ()
    # Whether the last of those had a Node.
    joined: bool = False
    # How many of those have been replaced since it last moved.
    replaced: int = 0
    # Whether that count began as an estimate from a machine's age.
    estimated: bool = False
    # The replacements of machines that never ran, since it last moved.
    tries: int = 0
    retry_at: datetime.datetime | None = None
    retry_until: datetime.datetime | None = None

    def but(self, **changes: Any) -> "Progress":
        return dataclasses.replace(self, **changes)


def render(by_record: Mapping[str, Progress]) -> str | None:
    """Return the annotation's value; None if there is nothing to store."""
    if not by_record:
        return None
    operations = {
        uuid: {
            name: value.strftime(_TIME) if name in _TIMES else value
            for name, value in dataclasses.asdict(each).items()
            if value or name in ("wanted", "remaining")
        }
        for uuid, each in by_record.items()
    }
    document = {"version": VERSION, "operations": operations}
    return json.dumps(document, sort_keys=True, separators=(",", ":"))


def parse(value: str | None) -> dict[str, Progress]:
    """Read the annotation. A damaged one counts as none."""
    try:
        document = json.loads(value or "")
        if document["version"] != VERSION:
            return {}
        return {u: _one(each) for u, each in document["operations"].items()}
    except _DAMAGED:
        return {}


def _one(stored: Mapping[str, Any]) -> Progress:
    times = {
        name: datetime.datetime.strptime(stored[name], _TIME).replace(
            tzinfo=datetime.timezone.utc
        )
        for name in _TIMES
        if name in stored
    }
    return Progress(
        times["began"],
        int(stored["wanted"]),
        int(stored["remaining"]),
        times["moved_at"],
        tuple(map(str, stored.get("booted", ()))),
        bool(stored.get("joined")),
        int(stored.get("replaced", 0)),
        bool(stored.get("estimated")),
        int(stored.get("tries", 0)),
        times.get("retry_at"),
        times.get("retry_until"),
    )
