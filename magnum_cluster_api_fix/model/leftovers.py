"""What is left of clusters that Magnum no longer has."""

from collections.abc import Mapping
import dataclasses
import functools

from magnum_cluster_api_fix.model.cloud import Evidence
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.records import ClusterRecord


@dataclasses.dataclass(frozen=True)
class Entry:
    """A Cluster's topology entry."""

    name: str


@dataclasses.dataclass(frozen=True)
class Claim:
    """A thing, the cluster that it belongs to, and what shows that."""

    # The cluster's stack_id or UUID, whichever the thing itself tells.
    cluster: str
    thing: Resource | KubeObject | Entry
    evidence: Evidence

    @property
    def project_id(self) -> str:
        return (
            self.thing.project_id if isinstance(self.thing, Resource) else ""
        )


@dataclasses.dataclass(frozen=True)
class Scope:
    """What a snapshot of the whole cloud is about, and what it adds."""

    # A UUID or stack_id. Empty for all clusters.
    cluster: str = ""
    project_id: str = ""
    # The clusters of every driver. They are read last.
    records: tuple[ClusterRecord, ...] = ()
    # The UUIDs of those that are this package's.
    ours: frozenset[str] = frozenset()
    # By Cluster.
    entries: Mapping[str, tuple[str, ...]] = dataclasses.field(
        default_factory=dict
    )
    # The IDs of the servers that Nova showed only after the objects and
    # records were read. Their makers may be newer than those reads.
    new_server_ids: frozenset[str] = frozenset()
    # Pairs of a UUID and its stack_id. What showed one may have gone since.
    links: frozenset[tuple[str, str]] = frozenset()
    # Each stack_id that was shown to be Magnum's, and for which projects.
    # What showed that may have gone too.
    stacks: Mapping[str, frozenset[str]] = dataclasses.field(
        default_factory=dict
    )

    @functools.cached_property
    def living(self) -> dict[str | None, ClusterRecord]:
        """The records, by UUID and by ``stack_id``."""
        return {n: r for r in self.records for n in (r.uuid, r.stack_id)}

    def names_of(self, cluster: str) -> frozenset[str]:
        """Return a cluster's UUID and ``stack_id``, as far as ``links`` go."""
        return frozenset([cluster, *self._linked.get(cluster, ())])

    @functools.cached_property
    def _linked(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for pair in self.links:
            for name in pair:
                found.setdefault(name, set()).update(pair)
        return found
