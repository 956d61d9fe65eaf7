"""Follow deletions from outside: rows, topology entries and servers."""

from collections.abc import Sequence
import dataclasses
import time

from testtools import assertions
from testtools import matchers

from lab import cluster as lab_cluster

_INTERVAL = 0.5


@dataclasses.dataclass
class Deletion:
    """Of a group or, without one, of the cluster."""

    cluster: lab_cluster.Cluster
    group: str | None = None
    finished: bool = False
    #: What must never happen, if it was seen.
    harm: str | None = None
    _entry_went: bool = False

    def __str__(self) -> str:
        return "/".join(filter(None, [self.cluster.name, self.group]))

    def ask(self) -> None:
        if self.group:
            self.cluster.delete_group(self.group)
        else:
            self.cluster.delete()

    def look(self) -> None:
        # The row first: a server seen afterwards has outlived it.
        self.finished = self._row() is None
        if self.finished and self.cluster.servers(self.group):
            self.harm = f"{self}: the row went before its servers"
        if self.group:
            has_entry = self.group in self.cluster.entries()
            if has_entry and (self._entry_went or self.finished):
                self.harm = f"{self}: the deletion was undone"
            self._entry_went |= not has_entry

    def describe(self) -> str:
        row = self._row()
        state = f"{row.status} ({row.status_reason})" if row else "gone"
        return f"{self}: {state}"

    def _row(self) -> lab_cluster.Row | lab_cluster.Group | None:
        if self.group:
            return self.cluster.group(self.group)
        return self.cluster.row()


def follow(deletions: Sequence[Deletion], timeout: float) -> None:
    """Look until all have finished, or the time is up."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        for deletion in deletions:
            if not deletion.finished:
                deletion.look()
        if all(deletion.finished for deletion in deletions):
            return
        time.sleep(_INTERVAL * max(1, len(deletions) / 10))


def expect_finished(
    deletions: Sequence[Deletion], timeout: float = 180
) -> None:
    follow(deletions, timeout)
    for deletion in deletions:
        deletion.look()
    expect([one.harm for one in deletions if one.harm], [])
    expect([one.describe() for one in deletions if not one.finished], [])


def expect(observed: object, expected: object, what: str = "") -> None:
    assertions.assert_that(observed, matchers.Equals(expected), what)
