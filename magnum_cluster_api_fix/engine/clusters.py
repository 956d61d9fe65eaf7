"""Loading the records of our clusters, and leaving out other drivers'."""

from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Sequence
import functools

from magnum_cluster_api_fix.clients import database
from magnum_cluster_api_fix.decide.whose import drivers
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import Driver


class Clusters:
    def __init__(self, installed: Callable[[], Sequence[Driver]]) -> None:
        self.installed = functools.cache(installed)

    def other_owner(self, record: ClusterRecord) -> str | None:
        return drivers.other_owner(record, self.installed())

    def ours(
        self, found: Iterable[ClusterRecord | None]
    ) -> list[ClusterRecord]:
        return [r for r in found if r and self.other_owner(r) is None]

    def is_another_drivers(self, uuid: str) -> bool:
        record = database.load(uuid)
        return record is not None and self.other_owner(record) is not None

    def load(self, uuid: str) -> ClusterRecord | None:
        return next(iter(self.ours([database.load(uuid)])), None)

    def all(self) -> list[ClusterRecord]:
        return self.ours(database.load_all())

    def unfinished(self, *, or_failed: bool = False) -> list[ClusterRecord]:
        return self.ours(database.load_unfinished(or_failed=or_failed))
