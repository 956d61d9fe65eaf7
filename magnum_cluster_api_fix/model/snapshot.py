"""Everything that was read about one cluster or object at one moment."""

import dataclasses
import datetime
import functools

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.cloud import CloudView
from magnum_cluster_api_fix.model.leftovers import Scope
from magnum_cluster_api_fix.model.objects import Event
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.objects import Reference
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import Configuration


@dataclasses.dataclass(frozen=True)
class Policy:
    """The options that bear on decisions."""

    wait_for_machines: bool = True
    verify_servers: bool = True
    resume_window: datetime.timedelta = datetime.timedelta(days=1)
    stall_after: datetime.timedelta = datetime.timedelta(minutes=30)
    drain_timeout: int = 0
    # A repair may not decide without a read that is forbidden.
    strict: bool = False


@dataclasses.dataclass(frozen=True)
class Snapshot:
    now: datetime.datetime
    policy: Policy = dataclasses.field(default_factory=Policy)
    # None for objects that are looked at without Magnum.
    record: ClusterRecord | None = None
    # The UUIDs of the records, or the UID of the object, that it is about.
    subjects: frozenset[str] = frozenset()
    stack: str | None = None
    namespace: str = kinds.NAMESPACE
    # None where its resources may be in any project.
    project_id: str | None = None

    cluster: KubeObject | None = None
    cluster_read: bool = True
    # Another Magnum cluster's Cluster has this record's stack_id as its name.
    name_taken: bool = False
    topology: Topology = dataclasses.field(default_factory=Topology)
    objects: tuple[KubeObject, ...] = ()
    kinds_read: frozenset[kinds.Kind] = frozenset(kinds.TREE)
    # False where only some groups' objects were listed.
    whole_cluster: bool = True
    failures: tuple[Failure, ...] = ()

    # None: not read. Otherwise whether the cloud-config Secret is there.
    has_secret: bool | None = None
    # The cluster's UUID in that Secret's label.
    secret_owner: str = ""
    secret_region: str = ""
    # Read only for the repair of a failed status.
    configuration: Configuration | None = None
    class_missing: bool = False
    # A kind that could be read only in the version that it is stored in.
    webhook_down: kinds.Kind | None = None
    events: tuple[Event, ...] = ()
    # When its objects last changed, if that is known.
    changed_at: datetime.datetime | None = None

    cloud: CloudView = dataclasses.field(default_factory=CloudView)
    # Whether "not found" from the cloud's credential can be believed.
    cloud_sees_project: bool = True
    # What the user supplied, by objects that an earlier look showed.
    once_supplied: frozenset[str] = frozenset()
    # Only for a look at the whole cloud, in search of leftovers.
    scope: Scope | None = None

    @property
    def cluster_absent(self) -> bool:
        return self.cluster_read and self.cluster is None

    @property
    def cluster_is_live(self) -> bool:
        return self.cluster is not None and not self.cluster.terminating

    @property
    def cluster_is_going(self) -> bool:
        """Whether the Cluster is shown to be absent or terminating."""
        is_known = self.cluster_read and not self.name_taken
        return is_known and not self.cluster_is_live

    @property
    def supplied(self) -> frozenset[str]:
        """The IDs and addresses of what has to outlast the cluster."""
        owners = self.of_kind(kinds.OS_CLUSTER)
        return self.once_supplied.union(
            *(obj.infrastructure.supplied for obj in owners)
        )

    @functools.cached_property
    def _by_key(self) -> dict[tuple[str, str, str], KubeObject]:
        everything = (*self.objects, *filter(None, [self.cluster]))
        return {obj.key: obj for obj in everything}

    def named(self, kind: kinds.Kind, name: str) -> KubeObject | None:
        return self._by_key.get((kind.group, kind.name, name))

    def resolve(self, ref: Reference) -> KubeObject | None:
        found = self._by_key.get((ref.group, ref.kind, ref.name))
        return found if found and ref.points_to(found) else None

    def is_missing(self, ref: Reference) -> bool:
        """Whether its kind was read and it was not there."""
        return self.resolve(ref) is None and any(
            (kind.group, kind.name) == (ref.group, ref.kind)
            for kind in self.kinds_read
        )

    def of_kind(self, *wanted: kinds.Kind) -> list[KubeObject]:
        return [obj for obj in self.objects if obj.kind in wanted]
