"""Reading JSON that may hold anything where a field is expected."""

import datetime
import functools
from typing import Any

from oslo_utils import timeutils

from magnum_cluster_api_fix.model import times


def at(value: Any, *path: str) -> Any:
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def text(value: Any, *path: str) -> str:
    # As in ``at``. A call less counts, since most of a poll is spent here.
    for key in path:
        if not isinstance(value, dict):
            return ""
        value = value.get(key)
    return value if isinstance(value, str) else ""


def items(value: Any, *path: str) -> list[Any]:
    found = at(value, *path)
    return found if isinstance(found, list) else []


def texts(value: Any, *path: str) -> tuple[str, ...]:
    return tuple(x for x in items(value, *path) if isinstance(x, str))


def text_map(value: Any, *path: str) -> dict[str, str]:
    found = at(value, *path)
    if not isinstance(found, dict):
        return {}
    # The key stays: Cluster API's annotations count by their presence.
    return {key: text(entry) for key, entry in found.items()}


def moment(value: Any, *path: str) -> datetime.datetime | None:
    found = text(value, *path)
    return _parse_time(found) if found else None


# The conditions of one object, and the objects of one group, share times.
@functools.lru_cache(maxsize=1000)
def _parse_time(found: str) -> datetime.datetime | None:
    try:
        given = timeutils.parse_isotime(found)
    except (ValueError, OverflowError):
        return None
    return times.within_range(given).astimezone(datetime.timezone.utc)
