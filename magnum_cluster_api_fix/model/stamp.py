"""The stored format of ``status_reason``: the request stamp, and codes.

Every later release must read what any earlier one wrote. docs/formats.md
describes each version.
"""

import dataclasses
import datetime
import enum
import re

PREFIX = "Deletion requested "
# Part of the format: it stands just before the first code.
STALLED = "This is taking longer than expected."


class Note(enum.Enum):
    """What nothing else shows. The values are stored, and never change."""

    DRAIN_SKIPPED = "drain-skipped"
    HOOK_REMOVED = "hook-removed"
    # The conductor has failed the operation, and still follows it.
    FOLLOWED = "followed"


_TIME = "%Y-%m-%dT%H:%M:%SZ"
_STAMP = re.compile(PREFIX + r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)\.", re.ASCII)
_CAUSE = re.compile(
    r"\[([a-z-]+)\] (.*?)(?: (?:Also|Left|Next step|\d+ of)[: ]|$)"
)
# Version 1 wrote these sentences, without a code.
_OLD_NOTES = {
    "The operator has skipped a node's drain.": Note.DRAIN_SKIPPED,
    "The operator has removed a machine's deletion hook.": Note.HOOK_REMOVED,
}
_NOTES = {note.value: note for note in Note} | _OLD_NOTES
# Only the end counts: a name that a tenant chose can stand anywhere else.
_LAST_NOTE = re.compile(
    r" ?(?:\[note:([a-z-]+)\] [^.\[]*\.|("
    + "|".join(map(re.escape, _OLD_NOTES))
    + "))$"
)


@dataclasses.dataclass(frozen=True)
class Reason:
    """What a ``status_reason`` holds, other than the stamp."""

    # All of it but the notes.
    text: str = ""
    # The root cause's code, if it names one.
    code: str = ""
    # What it says of the root cause. For display only.
    summary: str = ""
    stalled: bool = False
    notes: frozenset[Note] = frozenset()


def render(moment: datetime.datetime) -> str:
    """Return the stamp of a request that was made at this time."""
    utc = moment.astimezone(datetime.timezone.utc)
    return f"{PREFIX}{utc.strftime(_TIME)}."


def parse(reason: str | None) -> datetime.datetime | None:
    """Return the time in the stamp that starts a reason, if it has one."""
    match = _STAMP.match(reason or "")
    if match is None:
        return None
    try:
        moment = datetime.datetime.strptime(match[1], _TIME)
    except ValueError:
        return None
    return moment.replace(tzinfo=datetime.timezone.utc)


def render_note(note: Note, sentence: str) -> str:
    """Return a note as it is stored. Its code is unlike a cause's."""
    return f"[note:{note.value}] {sentence}"


def read(reason: str | None) -> Reason:
    """Read the root cause and the notes that any release put in a reason."""
    text, notes = reason or "", set()
    while last := _LAST_NOTE.search(text):
        text = text[: last.start()]
        if note := _NOTES.get(last[1] or last[2]):
            notes.add(note)
    cause = _CAUSE.search(text)
    if cause is None:
        return Reason(text, notes=frozenset(notes))
    stalled = text[: cause.start()].endswith(f"{STALLED} ")
    return Reason(text, cause[1], cause[2], stalled, frozenset(notes))
