"""What is left of clusters that Magnum no longer has."""

from collections.abc import Mapping
import dataclasses
import enum

from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.records import ClusterRecord


class Evidence(enum.Enum):
    """What ties a thing to a cluster. The values are public."""

    LABEL = "label"
    RECORD = "record"
    DESCRIPTION = "description"
    # This one proves nothing.
    NAME = "name"


@dataclasses.dataclass(frozen=True)
class Entry:
    """A Cluster's topology entry."""

    name: str


@dataclasses.dataclass(frozen=True)
class Leftover:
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
    # Of every driver, and read last.
    records: tuple[ClusterRecord, ...] = ()
    # The UUIDs of those that are this package's.
    ours: frozenset[str] = frozenset()
    # By Cluster.
    entries: Mapping[str, tuple[str, ...]] = dataclasses.field(
        default_factory=dict
    )
    # Pairs of a UUID and its stack_id. What showed one may have gone since.
    links: frozenset[tuple[str, str]] = frozenset()
