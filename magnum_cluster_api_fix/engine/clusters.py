"""Loading the records of our clusters, and leaving out all others."""

from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Sequence
import dataclasses
import functools

from magnum_cluster_api_fix.clients import database
from magnum_cluster_api_fix.decide.whose import drivers
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import Driver


class Clusters:
    """The one gate that decides whose a cluster is, before any verdict."""

    def __init__(
        self,
        installed: Callable[[], Sequence[Driver]],
        managed: Callable[[], frozenset[str] | None] = lambda: None,
        *,
        sees_all: bool = False,
    ) -> None:
        """``managed`` returns the projects to manage; None for all.

        With ``sees_all``, upstream's clusters in other projects are loaded
        too, and are marked as not managed.
        """
        self.installed = functools.cache(installed)
        self._managed, self._sees_all = managed, sees_all

    def other_owner(self, record: ClusterRecord) -> str | None:
        return drivers.other_owner(record, self.installed())

    def ours(
        self, found: Iterable[ClusterRecord | None]
    ) -> list[ClusterRecord]:
        projects, ours = self._managed(), []
        for record in found:
            if record is None or self.other_owner(record):
                continue
            if drivers.is_listed(record.project_id, projects):
                ours.append(record)
            elif self._sees_all:
                ours.append(dataclasses.replace(record, is_managed=False))
        return ours

    def manages_project(self, project_id: str | None) -> bool:
        """Say whether the plugin is on for a project. This reads nothing."""
        return drivers.is_listed(project_id or "", self._managed())

    def is_left_to_upstream(self, uuid: str, project_id: str) -> bool:
        """Say whether upstream's own method must serve a call of Magnum's."""
        # First, so that other projects depend on none of our reads.
        if not self.manages_project(project_id):
            return True
        record = database.load(uuid)
        return record is not None and not self.ours([record])

    def load(self, uuid: str) -> ClusterRecord | None:
        return next(iter(self.ours([database.load(uuid)])), None)

    def all(self) -> list[ClusterRecord]:
        return self.ours(database.load_all())

    def unfinished(self, *, or_failed: bool = False) -> list[ClusterRecord]:
        return self.ours(database.load_unfinished(or_failed=or_failed))
