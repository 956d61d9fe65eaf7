"""Everything that was read about one cluster or object at one moment."""

from collections.abc import Callable
from collections.abc import Mapping
import dataclasses
import datetime
import functools
from typing import Any
from typing import TypeVar

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import progress
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.cloud import CloudView
from magnum_cluster_api_fix.model.leftovers import Scope
from magnum_cluster_api_fix.model.names import NAMESPACE
from magnum_cluster_api_fix.model.names import Names
from magnum_cluster_api_fix.model.objects import Event
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.objects import Reference
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.progress import Progress
from magnum_cluster_api_fix.model.reads import NOT_READ
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.reads import Unknown
from magnum_cluster_api_fix.model.reads import value_of
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import Configuration
from magnum_cluster_api_fix.model.referrers import Referrers
from magnum_cluster_api_fix.model.rotation import Reads

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Policy:
    """The options that bear on decisions."""

    wait_for_machines: bool = True
    verify_servers: bool = True
    resume_window: datetime.timedelta = datetime.timedelta(days=1)
    stall_after: datetime.timedelta = datetime.timedelta(minutes=30)
    drain_timeout: int = 0
    # Zero for never.
    fail_after: datetime.timedelta = datetime.timedelta(minutes=20)
    # For how long after a request machines are replaced unasked.
    retry_for: datetime.timedelta = datetime.timedelta(days=1)
    # Whether servers that Magnum is forbidden to list count as gone.
    trusts_objects_alone: bool = True
    # Whether Magnum lets a tenant rotate a cluster's credential.
    can_rotate: bool = False
    # Whether Magnum lets a tenant resize the masters.
    can_resize_masters: bool = False

    def without_a_conductor(self) -> "Policy":
        """Return the policy of a cluster that is left to upstream."""
        return dataclasses.replace(
            self, retry_for=datetime.timedelta(), can_rotate=False
        )

    def strict(self) -> "Policy":
        """Return the policy without the options that skip a server check."""
        return dataclasses.replace(
            self,
            wait_for_machines=True,
            verify_servers=True,
            trusts_objects_alone=False,
        )


@dataclasses.dataclass(frozen=True)
class Top:
    """The result of reading the cluster's Cluster object by its name."""

    # None if there is none, or if it is another Magnum cluster's.
    cluster: KubeObject | None
    topology: Topology
    is_anothers: bool = False
    # False for an object outside Cluster API, which needs no Cluster.
    is_expected: bool = True


@dataclasses.dataclass(frozen=True)
class CloudConfig:
    """The Secret that holds the cluster's cloud credential."""

    # The cluster's UUID in its label.
    owner: str
    region: str
    # Those who may own a credential of the cluster, as rotations have noted.
    users: frozenset[str] = frozenset()
    # Whether a rotation has made it only to note that, and was cut short.
    is_empty: bool = False


@dataclasses.dataclass(frozen=True, eq=False)
class Snapshot:
    """Everything that was read about one cluster or object at one moment.

    No read has a default. Start from ``unread``, and add each answer.
    """

    now: datetime.datetime
    policy: Policy
    names: Names
    top: Known[Top] | Unknown
    # A kind that is not in here was not read.
    listed: Mapping[kinds.Kind, Known[tuple[KubeObject, ...]] | Unknown]
    # Whether those lists are of all node groups.
    whole_cluster: bool
    secret: Known[CloudConfig | None] | Unknown
    has_class: Known[bool] | Unknown
    configuration: Known[Configuration] | Unknown
    cloud: CloudView
    # What other records and objects refer to. Only the command reads that.
    referrers: Known[Referrers] | Unknown
    # The rest says what it is about, or only explains.
    record: ClusterRecord | None = None
    # The UUIDs of the records, or the UID of the object, that it is about.
    subjects: frozenset[str] = frozenset()
    # None where its resources may be in any project.
    project_id: str | None = None
    # Only for a look at the whole cloud, in search of leftovers.
    scope: Scope | None = None
    # A kind that could be read only in the version that it is stored in.
    webhook_down: kinds.Kind | None = None
    events: tuple[Event, ...] = ()
    # Its ClusterClass and ClusterResourceSets, if they were read.
    supports: tuple[KubeObject, ...] = ()
    # The Secrets and add-ons with its label, if they were read.
    labelled: tuple[KubeObject, ...] = ()
    # When its objects last changed, if that is known.
    changed_at: datetime.datetime | None = None
    # Only for the replacement of its credential.
    rotation: Reads | None = None
    # What the user supplied, by objects that an earlier look showed.
    once_supplied: frozenset[str] = frozenset()
    # The records as a create or upgrade found them, if it met a deletion.
    record_before: ClusterRecord | None = None
    # Asked only where machines wait for a new try.
    may_delete_machines: Known[bool] | Unknown = NOT_READ
    # Whether it comes from the lists that a round shares, which lag behind.
    is_cached: bool = False

    @classmethod
    def unread(
        cls, now: datetime.datetime, policy: Policy, names: Names
    ) -> "Snapshot":
        return cls(
            now,
            policy,
            names,
            top=NOT_READ,
            listed={},
            whole_cluster=False,
            secret=NOT_READ,
            has_class=NOT_READ,
            configuration=NOT_READ,
            cloud=CloudView({}),
            referrers=NOT_READ,
        )

    @classmethod
    def of_record(
        cls,
        now: datetime.datetime,
        policy: Policy,
        record: ClusterRecord | None,
    ) -> "Snapshot":
        """Return a snapshot that holds only a cluster's records, if any."""
        if record is None:
            return cls.unread(now, policy, Names(NAMESPACE, "", ""))
        if not record.is_managed:
            policy = policy.without_a_conductor()
        names = Names(NAMESPACE, record.stack or "", record.uuid)
        return cls.unread(now, policy, names).but(
            record=record, project_id=record.project_id
        )

    def but(self, **changes: Any) -> "Snapshot":
        return dataclasses.replace(self, **changes)

    def with_list(
        self, kind: kinds.Kind, read: Known[tuple[KubeObject, ...]] | Unknown
    ) -> "Snapshot":
        return self.but(listed={**self.listed, kind: read})

    def derived(self, work_out: Callable[["Snapshot"], T]) -> T:
        """Return a pure function's result, worked out only once."""
        results = vars(self).setdefault("_results", {})
        if work_out not in results:
            results[work_out] = work_out(self)
        result: T = results[work_out]
        return result

    @property
    def stack(self) -> str | None:
        return self.names.stack or None

    @property
    def cluster_read(self) -> bool:
        return isinstance(self.top, Known)

    @property
    def cluster(self) -> KubeObject | None:
        """Its Cluster; None if it has none. Raises ``Unread``."""
        return value_of(kinds.CLUSTER, self.top).cluster

    @property
    def topology(self) -> Topology:
        """What its Cluster asks for. Raises ``Unread``."""
        return value_of(kinds.CLUSTER, self.top).topology

    @property
    def name_taken(self) -> bool:
        """Whether another Magnum cluster has this record's ``stack_id``."""
        if isinstance(self.top, Known) and self.top.value.is_anothers:
            return True
        return self.cluster_absent and self.secret_is_anothers

    @property
    def secret_is_anothers(self) -> bool:
        secret = self.secret.value if isinstance(self.secret, Known) else None
        own = ("", self.names.uuid)
        return bool(self.record and secret and secret.owner not in own)

    @property
    def own_names(self) -> Names:
        """The cluster's names, less a ``stack_id`` that another one has."""
        stack = "" if self.name_taken else self.names.stack
        return dataclasses.replace(self.names, stack=stack)

    @property
    def cluster_absent(self) -> bool:
        """Whether the Cluster that it should have is shown to be absent."""
        if not isinstance(self.top, Known):
            return False
        return self.top.value.is_expected and self.top.value.cluster is None

    @property
    def cluster_is_live(self) -> bool:
        """Whether it has a Cluster that is not going. Raises ``Unread``."""
        return self.cluster is not None and not self.cluster.terminating

    @property
    def cluster_is_going(self) -> bool:
        """Whether the Cluster is shown to be absent or terminating."""
        if not self.cluster_read or self.name_taken:
            return False
        return (
            self.cluster.terminating if self.cluster else self.cluster_absent
        )

    @property
    def secret_read(self) -> bool:
        return isinstance(self.secret, Known)

    @property
    def secret_missing(self) -> bool:
        read = self.secret
        return isinstance(read, Known) and (
            not read.value or read.value.is_empty
        )

    @property
    def region(self) -> str:
        """The region that the cluster's Secret names, if that is known."""
        read = self.secret
        return (
            read.value.region if isinstance(read, Known) and read.value else ""
        )

    @property
    def credential_users(self) -> list[str]:
        """The IDs of the users who may own a credential of the cluster."""
        users = {self.record.user_id} if self.record else set()
        if isinstance(self.secret, Known) and self.secret.value:
            users |= self.secret.value.users
        return sorted(users - {""})

    @property
    def class_missing(self) -> bool:
        return self.has_class == Known(False)

    @functools.cached_property
    def progress(self) -> Mapping[str, Progress]:
        """What the Cluster's annotation holds, by the UUID of the record."""
        annotations = self.cluster.annotations if self.cluster else {}
        stored = progress.parse(annotations.get(progress.ANNOTATION))
        return progress.possible_at(self.now, stored)

    @functools.cached_property
    def objects(self) -> tuple[KubeObject, ...]:
        """The objects that are shown to exist, without the Cluster."""
        return tuple(
            obj
            for read in self.listed.values()
            for obj in (
                read.value if isinstance(read, Known) else read.partial
            )
        )

    @functools.cached_property
    def all_seen(self) -> tuple[KubeObject, ...]:
        """The Cluster, if it is shown to exist, and the other objects."""
        if self.cluster_read and self.cluster:
            return (self.cluster, *self.objects)
        return self.objects

    @functools.cached_property
    def kinds_read(self) -> frozenset[kinds.Kind]:
        listed = self.listed.items()
        return frozenset(k for k, read in listed if isinstance(read, Known))

    @functools.cached_property
    def failures(self) -> tuple[Failure, ...]:
        """The failed reads of Kubernetes on which a decision depends."""
        reads = (self.top, *self.listed.values(), self.secret)
        found = (read.failure for read in reads if isinstance(read, Unknown))
        return tuple(dict.fromkeys(filter(None, found)))

    @functools.cached_property
    def supplied(self) -> frozenset[str]:
        """The IDs and addresses of what has to outlast the cluster."""
        owners = self.seen(kinds.OS_CLUSTER)
        return self.once_supplied.union(
            *(obj.infrastructure.supplied for obj in owners)
        )

    @functools.cached_property
    def _by_key(self) -> dict[tuple[str, str, str], KubeObject]:
        return {obj.key: obj for obj in reversed(self.all_seen)}

    def named(self, kind: kinds.Kind, name: str) -> KubeObject | None:
        return self._by_key.get((kind.group, kind.name, name))

    def resolve(self, ref: Reference) -> KubeObject | None:
        found = self._by_key.get((ref.group, ref.kind, ref.name))
        return found if found and ref.points_to(found) else None

    def is_missing(self, ref: Reference) -> bool:
        """Say whether the object that a reference names is shown absent."""
        return self.resolve(ref) is None and any(
            (kind.group, kind.name) == (ref.group, ref.kind)
            for kind in self.kinds_read
        )

    def of_kind(self, *wanted: kinds.Kind) -> list[KubeObject]:
        """Return all objects of these kinds, or raise ``Unread``."""
        return [
            obj
            for kind in wanted
            for obj in value_of(kind, self.listed.get(kind, NOT_READ))
        ]

    def seen(self, *wanted: kinds.Kind) -> list[KubeObject]:
        """Return the seen objects of these kinds. This proves no absence."""
        if wanted not in self._seen:
            self._seen[wanted] = [o for o in self.objects if o.kind in wanted]
        return list(self._seen[wanted])

    @functools.cached_property
    def _seen(self) -> dict[tuple[kinds.Kind, ...], list[KubeObject]]:
        """The answers of ``seen``, which each node group asks for."""
        return {}

    @functools.cached_property
    def moving_objects(self) -> list[KubeObject]:
        """The objects that ``clusterctl move`` has marked."""
        paused = self.cluster is not None and self.cluster.spec_paused
        return [
            obj
            for obj in self.all_seen
            if kinds.DELETE_FOR_MOVE in obj.annotations
            or (paused and kinds.BLOCK_MOVE in obj.annotations)
        ]

    def excuses(self, failure: Failure) -> bool:
        """Say whether to decide without a read that policy forbids.

        Upstream never needed these rights, so a cloud may not grant them.
        """
        if failure.problem is not Problem.FORBIDDEN:
            return False
        target, policy = failure.call.target, self.policy
        if target in (Api.SERVERS, kinds.OS_SERVER):
            # Without its Cluster, it may have moved with servers running.
            may_have_moved = self.cluster_absent and policy.verify_servers
            return policy.trusts_objects_alone and not may_have_moved
        if target is Api.SERVER_GROUPS:
            return policy.trusts_objects_alone
        return isinstance(target, Api) and target is not Api.DISCOVERY
