"""The stored format of ``status_reason``: the request stamp, and codes.

Every later release must read what any earlier one wrote.
docs/reference/formats.md describes each version.
"""

from collections.abc import Mapping
import dataclasses
import datetime
import enum
import re

from magnum_cluster_api_fix.model import times

PREFIX = "Deletion requested "
# Part of the format: it stands just before the first code.
STALLED = "This is taking longer than expected."


class Note(enum.Enum):
    """What nothing else shows. The values are stored, and never change."""

    DRAIN_SKIPPED = "drain-skipped"
    HOOK_REMOVED = "hook-removed"
    # The conductor has failed the operation, and still follows it.
    FOLLOWED = "followed"
    # The group's request waits for the cluster's lock.
    REQUESTED = "requested"
    # Upstream has ignored a part of the request.
    NOT_APPLIED = "not-applied"
    # The autoscaler, and not the requested count, has decided the size.
    AUTOSCALER = "autoscaler"
    # A later request was refused while this operation was open.
    REFUSED = "refused"


# What a request has to say. These stay when its operation is complete.
REMARKS = (Note.NOT_APPLIED, Note.AUTOSCALER, Note.REFUSED)

# No release writes more. A longer reason is somebody else's text.
_LONGEST = 2000
_STAMP = re.compile(PREFIX + r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)\.", re.ASCII)
_CODE = re.compile(r"\[([a-z-]+)\] ")
_END_OF_SUMMARY = re.compile(
    r" (?:Also|Left|Next step|\d+ of|(?:Creat|Resiz|Upgrad|Delet)ing node)[: ]"
)
# Version 1 wrote these sentences, without a code.
_OLD_NOTES = {
    "The operator has skipped a node's drain.": Note.DRAIN_SKIPPED,
    "The operator has removed a machine's deletion hook.": Note.HOOK_REMOVED,
}
_NOTES = {note.value: note for note in Note}
_NOTE_START = "[note:"
_NOTE = re.compile(r"\[note:([a-z-]+)\] ([^.\[]*\.)")


@dataclasses.dataclass(frozen=True)
class Reason:
    """What a ``status_reason`` holds, other than the stamp."""

    # All of it but the notes.
    text: str = ""
    # The root cause's code, if it names one.
    code: str = ""
    # What it says of the root cause. For display only.
    summary: str = ""
    notes: frozenset[Note] = frozenset()
    # What each note says.
    sentences: Mapping[Note, str] = dataclasses.field(
        default_factory=dict, compare=False
    )

    @property
    def remarks(self) -> dict[Note, str]:
        return {n: said for n, said in self.sentences.items() if n in REMARKS}


def render(moment: datetime.datetime) -> str:
    """Return the stamp of a request that was made at this time."""
    utc = moment.astimezone(datetime.timezone.utc)
    return f"{PREFIX}{utc.strftime(times.FORMAT)}."


def parse(reason: str | None) -> datetime.datetime | None:
    """Return the time in the stamp that starts a reason, if it has one."""
    match = _STAMP.match(reason or "")
    if match is None:
        return None
    try:
        return times.parse(match[1])
    except ValueError:
        return None


def render_note(note: Note, sentence: str) -> str:
    """Return a note as it is stored. Its code is unlike a cause's."""
    return f"[note:{note.value}] {sentence}"


def read(reason: str | None) -> Reason:
    """Read the root cause and the notes that any release put in a reason."""
    text = reason or ""
    if len(text) > _LONGEST:
        return Reason(text[:_LONGEST])
    text, sentences = _split_off_notes(text)
    notes = frozenset(sentences)
    code = _CODE.search(text)
    if code is None:
        return Reason(text, notes=notes, sentences=sentences)
    summary = _END_OF_SUMMARY.split(text[code.end() :], maxsplit=1)[0]
    return Reason(text, code[1], summary, notes, sentences)


def with_notes(reason: str | None, notes: Mapping[Note, str]) -> str | None:
    """Return a reason with these notes in place of those of their kinds.

    Each is one sentence without a dot or bracket in it. An empty one removes
    its note.
    """
    if not notes:
        return reason
    old = read(reason)
    sentences = {**old.sentences, **notes}
    tail = " ".join(
        render_note(note, sentences[note])
        for note in Note
        if sentences.get(note)
    )
    room = max(_LONGEST - len(tail) - 1, 0)
    return f"{old.text[:room]} {tail}".strip() or None


def _split_off_notes(text: str) -> tuple[str, dict[Note, str]]:
    """Return the text before the notes at its end, and those notes.

    Only the end counts: a name that a tenant chose can stand anywhere else.
    """
    notes = {}
    while True:
        start = text.rfind(_NOTE_START)
        old = next(filter(text.endswith, _OLD_NOTES), None)
        if start >= 0 and (found := _NOTE.fullmatch(text, start)):
            # A later release may have more notes.
            if found[1] in _NOTES:
                notes[_NOTES[found[1]]] = found[2]
            text = text[:start]
        elif old is not None:
            notes[_OLD_NOTES[old]] = old
            text = text.removesuffix(old)
        else:
            return text, notes
        text = text.removesuffix(" ")


def without_marks(text: str) -> str:
    """Return another's text so that nothing in it reads as a code or note."""
    return text.replace("[", "(").replace("]", ")")
