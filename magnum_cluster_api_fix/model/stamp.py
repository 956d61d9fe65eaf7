"""The request stamp that starts a deleting record's ``status_reason``.

This is the package's only stored format: every later release must read
what any earlier one wrote.
"""

import datetime
import re

PREFIX = "Deletion requested "

_TIME = "%Y-%m-%dT%H:%M:%SZ"
_STAMP = re.compile(PREFIX + r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)\.", re.ASCII)


def render(moment: datetime.datetime) -> str:
    utc = moment.astimezone(datetime.timezone.utc)
    return f"{PREFIX}{utc.strftime(_TIME)}."


def parse(reason: str | None) -> datetime.datetime | None:
    match = _STAMP.match(reason or "")
    if match is None:
        return None
    try:
        moment = datetime.datetime.strptime(match[1], _TIME)
    except ValueError:
        return None
    return moment.replace(tzinfo=datetime.timezone.utc)
