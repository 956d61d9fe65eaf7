"""Which living records and objects refer to a cloud resource."""

from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
import dataclasses
import re

# Stands for the project of what no tenant can have written.
ANY_PROJECT = "*"
# A label holds a list with commas, semicolons or spaces, or as JSON.
_SEPARATOR = re.compile(r"""[\s,;"'\[\]]+""")


@dataclasses.dataclass(frozen=True)
class Referrer:
    """A record or object, with the words in it that may name a resource."""

    title: str
    # The UUID or stack_id of its cluster. A template has its own UUID.
    cluster: str
    # It counts only here, or a tenant could pin anybody's resources.
    project_id: str
    # IDs, names and addresses.
    words: frozenset[str]


# The referrers, by each of their words.
Referrers = Mapping[str, Sequence[Referrer]]


def words_in(value: object) -> Iterator[str]:
    """Yield each text in a document, and each item of a list in a text."""
    if isinstance(value, str):
        yield value
        yield from _SEPARATOR.split(value)
    elif isinstance(value, dict):
        yield from words_in(list(value.values()))
    elif isinstance(value, list):
        for each in value:
            yield from words_in(each)


def index(referrers: Iterable[Referrer]) -> Referrers:
    found: dict[str, list[Referrer]] = {}
    for referrer in referrers:
        for word in referrer.words - {""}:
            found.setdefault(word, []).append(referrer)
    return found
