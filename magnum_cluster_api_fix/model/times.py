"""The range of times that a sound record or object can hold.

Near the ends of Python's own range, adding to a time raises an error.
"""

import datetime

EARLIEST = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)
LATEST = datetime.datetime(2200, 1, 1, tzinfo=datetime.timezone.utc)
FORMAT = "%Y-%m-%dT%H:%M:%SZ"


def parse(text: str) -> datetime.datetime:
    """Read a time of our stored formats. Raise ValueError if it is damaged."""
    naive = datetime.datetime.strptime(text, FORMAT)
    moment = naive.replace(tzinfo=datetime.timezone.utc)
    if moment != within_range(moment):
        raise ValueError(f"{text} is out of range.")
    return moment


def within_range(moment: datetime.datetime) -> datetime.datetime:
    """Return the nearest time that is in the range."""
    return min(max(moment, EARLIEST), LATEST)
