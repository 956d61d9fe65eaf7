"""The two answers that a read can have."""

import dataclasses
from typing import Any
from typing import Generic
from typing import TypeVar

from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.kinds import Kind

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Known(Generic[T]):
    """A complete answer. Only this can show that something is absent."""

    value: T


@dataclasses.dataclass(frozen=True)
class Unknown:
    # None where the read was not made.
    failure: Failure | None
    # What a list showed that may not be whole.
    partial: tuple[Any, ...] = ()


NOT_READ = Unknown(None)


class Unread(Exception):
    """The error of asking for the value of a read that gave none."""

    def __init__(self, target: Api | Kind, failure: Failure | None) -> None:
        self.target, self.failure = target, failure
        noun = target.name if isinstance(target, Kind) else target.noun
        self.what = f"{noun}s"
        super().__init__(f"The {self.what} were not read.")


def value_of(target: Api | Kind, read: Known[T] | Unknown) -> T:
    """Return what a read gave, or raise ``Unread``."""
    if isinstance(read, Unknown):
        raise Unread(target, read.failure)
    return read.value
