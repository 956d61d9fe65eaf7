"""What must be shown before something is destroyed or overridden.

Each destructive action holds a proof, and a proof can be made only from
reads that show it. A cloud resource's proof is a ``cloud.Clearance``.
"""

import dataclasses

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.work import STARTED
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import Work


class Unproven(Exception):
    """A decision has asked for a proof that its reads do not give."""


@dataclasses.dataclass(frozen=True)
class Proof:
    def __post_init__(self) -> None:
        if not self.holds():
            raise Unproven(type(self).__name__)

    def holds(self) -> bool:
        raise NotImplementedError


@dataclasses.dataclass(frozen=True)
class RecentRequest(Proof):
    """Its owner asked for the deletion lately, and it has yet to begin."""

    deletion: Deletion = dataclasses.field(repr=False)

    def holds(self) -> bool:
        snapshot, since = self.deletion.snapshot, self.deletion.since
        return bool(
            snapshot.cluster
            and since
            and snapshot.now - since <= snapshot.policy.resume_window
        )


@dataclasses.dataclass(frozen=True)
class NothingLeft(Proof):
    """The deletion has begun, and no object or server is left of it."""

    deletion: Deletion = dataclasses.field(repr=False)

    def holds(self) -> bool:
        left, snapshot = self.deletion, self.deletion.snapshot
        objects = left.objects
        if left.group and not snapshot.policy.wait_for_machines:
            objects = tuple(left.of_kind(kinds.DEPLOYMENT))
        elif left.strays or left.runs_elsewhere:
            return False
        return left.state in STARTED and not (objects or left.failures)


@dataclasses.dataclass(frozen=True)
class ClusterAbsent(Proof):
    """The management cluster has no Cluster object for these records."""

    snapshot: Snapshot = dataclasses.field(repr=False)

    def holds(self) -> bool:
        return self.snapshot.cluster_absent


@dataclasses.dataclass(frozen=True)
class Overtaken(Proof):
    """A record that a create or upgrade worked for is going, or has gone."""

    snapshot: Snapshot = dataclasses.field(repr=False)
    # Empty for the cluster.
    group_name: str = ""

    def holds(self) -> bool:
        record = self.snapshot.record
        if record is None or not self.group_name:
            return record is None or record.deleting
        return all(each.name != self.group_name for each in record.groups)


@dataclasses.dataclass(frozen=True)
class NoMove(Proof):
    """Every object was read, and no other management cluster has a copy."""

    work: Work = dataclasses.field(repr=False)

    def holds(self) -> bool:
        snapshot = self.work.snapshot
        is_read = snapshot.whole_cluster and not snapshot.failures
        return is_read and not self.work.moved_objects


@dataclasses.dataclass(frozen=True)
class Leaving(Proof):
    """The Machine is terminating, or is part of a deletion that has begun."""

    work: Work = dataclasses.field(repr=False)
    obj: KubeObject

    def holds(self) -> bool:
        work = self.work
        is_started = isinstance(work, Deletion) and work.state in STARTED
        return self.obj.terminating or is_started


@dataclasses.dataclass(frozen=True)
class NoServer(Proof):
    """Nova has no server with the object's ID or name."""

    deletion: Deletion = dataclasses.field(repr=False)
    obj: KubeObject
    # Where Nova cannot tell, the operator's word stands in for it.
    is_vouched: bool = False

    def holds(self) -> bool:
        view = self.deletion.snapshot.cloud
        is_known = view.knows(Api.SERVERS) and view.sees_project
        return (is_known or self.is_vouched) and not (
            self.deletion.servers_of(self.obj)
        )


@dataclasses.dataclass(frozen=True)
class Labelled(Proof):
    """Its label names a cluster that has neither a record nor a Cluster."""

    snapshot: Snapshot = dataclasses.field(repr=False)
    obj: KubeObject
    cluster: str

    def holds(self) -> bool:
        snapshot, scope = self.snapshot, self.snapshot.scope
        labels = map(self.obj.labels.get, kinds.OWNER_LABELS)
        return bool(
            scope
            and self.cluster in labels
            and self.cluster not in scope.living
            and kinds.CLUSTER in snapshot.kinds_read
            and snapshot.named(kinds.CLUSTER, self.cluster) is None
        )


@dataclasses.dataclass(frozen=True)
class NeverRan(Proof):
    """The Machine has never had a Node or a server that booted."""

    change: Change = dataclasses.field(repr=False)
    machine: KubeObject

    def holds(self) -> bool:
        return self.is_shown(self.change, self.machine)

    @staticmethod
    def is_shown(change: Change, machine: KubeObject) -> bool:
        snapshot, below = change.snapshot, change.below(machine)
        view = snapshot.cloud
        servers = (s for o in (machine, *below) for s in change.servers_of(o))
        return (
            snapshot.cluster_is_live
            and not snapshot.failures
            and not (change.paused_objects or change.moving_objects)
            and view.knows(Api.SERVERS, Api.COMPUTE_SERVICES)
            and view.sees_project
            # Without an owner, nothing would make a new one.
            and bool(machine.owners and below)
            # The provider sets this ID once it has seen the server run.
            and not (machine.node or machine.provider_id)
            and not machine.terminating
            and all(
                s.status == "ERROR" and not (s.has_booted or s.locked)
                for s in servers
            )
        )
