"""The stored progress of a cluster's creates, resizes and upgrades.

It is one annotation of the Cluster, so it goes with the cluster. Every later
release must read each version. docs/reference/formats.md describes them.
"""

from collections.abc import Mapping
import dataclasses
import datetime
import json
from typing import Any

from magnum_cluster_api_fix.model import times

ANNOTATION = "magnum-cluster-api-fix/progress"
VERSION = 2
# Enough to count replacements, and few enough for an annotation.
MACHINES_STORED = 20
# Version 1 lacks only fields that may be left out. Its ``retry_until`` follows
# from ``began`` and the option ``retry_for``.
_READABLE = (1, 2)
_TIMES = (
    "began",
    "moved_at",
    "retry_at",
    "tried_at",
    "owns_since",
    "blocked_at",
)
# Kubernetes counts replicas in 32 bits.
_LARGEST_COUNT = 2**32
# How far the clocks of two conductors may differ.
_CLOCK_SKEW = datetime.timedelta(hours=1)
# No try is planned further ahead than this.
_FURTHEST_TRY = datetime.timedelta(days=2)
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
    # When ``remaining`` last fell.
    moved_at: datetime.datetime
    # The starts of the UIDs of new machines that start and are not ready.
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

    # The latest try, up to the first one after it ran out of time.
    tried_at: datetime.datetime | None = None
    # When the first of the unfinished requests before this one came.
    owns_since: datetime.datetime | None = None
    # How many older nodes it began with; 0 once new ones cannot be told apart.
    had: int = 0
    # The record's node count at the request, which an autoscaler may change.
    asked: int = 0
    # Since when there has been evidence that it is blocked.
    blocked_at: datetime.datetime | None = None
    # Whether none of the machines that start has got as far as booting.
    unbuilt: bool = False

    def but(self, **changes: Any) -> "Progress":
        return dataclasses.replace(self, **changes)


def render(by_record: Mapping[str, Progress]) -> str | None:
    """Return the annotation's value; None if there is nothing to store."""
    if not by_record:
        return None
    operations = {
        uuid: {
            name: value.strftime(times.FORMAT) if name in _TIMES else value
            for name, value in dataclasses.asdict(each).items()
            if value or name in ("wanted", "remaining")
        }
        for uuid, each in by_record.items()
    }
    document = {"version": VERSION, "operations": operations}
    return json.dumps(document, sort_keys=True, separators=(",", ":"))


def parse(value: str | None) -> dict[str, Progress]:
    """Read the annotation. A damaged annotation counts as empty."""
    try:
        document = json.loads(value or "")
        if document["version"] not in _READABLE:
            return {}
        return {u: _one(each) for u, each in document["operations"].items()}
    except _DAMAGED:
        return {}


def possible_at(
    now: datetime.datetime, by_record: Mapping[str, Progress]
) -> dict[str, Progress]:
    """Leave out the operations whose times cannot be true."""
    return {
        uuid: each
        for uuid, each in by_record.items()
        if _is_possible(each, now)
    }


def _is_possible(each: Progress, now: datetime.datetime) -> bool:
    if not each.began - _CLOCK_SKEW <= each.moved_at <= now + _CLOCK_SKEW:
        return False
    past = filter(None, (each.tried_at, each.owns_since, each.blocked_at))
    if any(moment > now + _CLOCK_SKEW for moment in past):
        return False
    return each.retry_at is None or each.retry_at <= now + _FURTHEST_TRY


def _one(stored: Mapping[str, Any]) -> Progress:
    moments = {
        name: times.parse(stored[name]) for name in _TIMES if name in stored
    }
    return Progress(
        moments["began"],
        _count(stored["wanted"]),
        _count(stored["remaining"]),
        moments["moved_at"],
        _texts(stored.get("booted", [])),
        bool(stored.get("joined")),
        _count(stored.get("replaced", 0)),
        bool(stored.get("estimated")),
        _count(stored.get("tries", 0)),
        moments.get("retry_at"),
        moments.get("tried_at"),
        moments.get("owns_since"),
        _count(stored.get("had", 0)),
        _count(stored.get("asked", 0)),
        moments.get("blocked_at"),
        bool(stored.get("unbuilt")),
    )


def _count(value: object) -> int:
    if type(value) is not int or not 0 <= value <= _LARGEST_COUNT:
        raise ValueError("It is not a count.")
    return value


def _texts(value: object) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise TypeError("It is not a list.")
    if not all(isinstance(each, str) for each in value):
        raise TypeError("It is not a list of texts.")
    return tuple(value)
