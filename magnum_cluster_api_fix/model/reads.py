"""The two answers that a read can have."""

import dataclasses
from typing import Any
from typing import Generic
from typing import TypeVar

from magnum_cluster_api_fix.model.calls import Failure

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Known(Generic[T]):
    """A whole answer. Only this can show that something is absent."""

    value: T


@dataclasses.dataclass(frozen=True)
class Unknown:
    # None where the read was not made.
    failure: Failure | None
    # What a list showed that may not be whole.
    partial: tuple[Any, ...] = ()


NOT_READ = Unknown(None)
