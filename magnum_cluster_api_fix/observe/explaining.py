"""Which further reads can show why an operation does not get on."""

from collections.abc import Sequence
import itertools

from magnum_cluster_api_fix.decide.change import refused
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.calls import INFRASTRUCTURE
from magnum_cluster_api_fix.model.calls import OF_MACHINES
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.change import BOOT_TIME
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import answers
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import complaints

# A poll reads the Events of this many objects, each with a request.
_REPORTERS = 8


def is_slow(work: Work) -> bool:
    """Say whether an operation is slow enough to look for a cause."""
    return work.quiet or (
        isinstance(work, Change) and work.idle_for >= BOOT_TIME
    )


def reporters(works: Sequence[Work], *, is_poll: bool) -> list[KubeObject]:
    """Return the objects whose controller may report only in Events."""
    by_kind: dict[object, list[KubeObject]] = {}
    for work in works:
        objects: list[KubeObject] = []
        if is_slow(work) or not is_poll:
            objects += with_the_provider(work)
            if isinstance(work, Change):
                objects += work.of_kind(kinds.CONTROL_PLANE, kinds.MACHINE_SET)
            going = [obj for obj in work.objects if obj.terminating]
            objects += tree.Tree(going if work.stalled else ()).leaves()
        elif isinstance(work, Change) and not work.awaited:
            # The deepest one will do while all may be well.
            waiting = [o for o in work.unprovided if not o.server_id]
            objects += sorted(waiting, key=_deepest_first)[:1]
        for obj in objects:
            by_kind.setdefault((work.uuid, obj.kind), []).append(obj)
    # Machines of one group are much alike, so each kind gets its turn.
    turns = itertools.zip_longest(*by_kind.values())
    found = [obj for turn in turns for obj in turn if obj]
    return found[:_REPORTERS] if is_poll else found


def awaits_an_event(works: Sequence[Work]) -> bool:
    """Say whether the only work is for sets to make their next machine.

    Why a set makes none may show only in an Event, which can come at any time
    and changes no object.
    """
    return all(
        isinstance(work, Change)
        and not (work.stalled or work.pending or work.leaving)
        and not work.unprovided
        for work in works
    )


def _deepest_first(obj: KubeObject) -> tuple[int, str]:
    order = (kinds.OS_CLUSTER, kinds.OS_SERVER, kinds.OS_MACHINE)
    return order.index(obj.kind), obj.name


def doubts_add_ons(work: Work) -> bool:
    """Say whether to read the add-ons of a change whose Nodes are late.

    Without its add-ons, a cluster's Nodes do not become ready.
    """
    return isinstance(work, Change) and bool(work.booted) and is_slow(work)


def awaits_a_try(work: Work) -> bool:
    """Say whether to ask for the right to replace a change's machines."""
    return isinstance(work, Change) and bool(refused.among(work, work.pending))


def with_the_provider(work: Work) -> list[KubeObject]:
    """Return the objects for which the OpenStack provider has work."""
    going = work.terminating(*kinds.PROVIDER_KINDS)
    return going + work.unprovided if isinstance(work, Change) else going


def is_due(work: Work, *, at_once: bool) -> bool:
    """Say whether to ask the cloud. A healthy create never needs that."""
    if not isinstance(work, Change):
        return at_once or work.quiet
    if work.leaving and with_the_provider(work.leaving):
        return at_once or work.leaving.quiet or work.idle_for >= BOOT_TIME
    unprovided = [] if work.awaited else work.unprovided
    if any(
        obj.is_given_up
        or obj.lacks_flavor
        or obj.facts.login_failed
        or complaints.about_creating(work, obj)
        for obj in unprovided
    ):
        return True
    # A server in BUILD, and a cluster's load balancer, take minutes.
    is_booting = any(o.kind == kinds.OS_CLUSTER for o in unprovided) or all(
        obj.server_id
        for obj in unprovided
        if obj.kind == kinds.OS_SERVER
        or work.snapshot.named(kinds.OS_SERVER, obj.name) is None
    )
    if is_booting:
        return work.is_overdue and bool(unprovided or _lacks_member(work))
    return at_once or work.quiet


def is_explained(work: Work, obj: KubeObject) -> bool:
    """Say whether more than the credential is seen to hold an object."""
    if any(
        server.locked or server.status == "ERROR" or server.task_state
        for server in work.servers_of(obj)
    ):
        return True
    return any(
        said.answer and said.cause is not catalog.CREDENTIAL_REFUSED
        for said in complaints.about(work, obj)
    )


def _lacks_member(change: Change) -> bool:
    """Say whether a master may be waiting for the API's load balancer."""
    return change.has_control_plane and bool(change.pending)


def reads(work: Work) -> list[Api]:
    """Return the collections to read after Nova's servers."""
    going = work.terminating(*kinds.PROVIDER_KINDS)
    apis: list[Api] = []
    if any(kinds.CONTROL_PLANE_LABEL in obj.labels for obj in going):
        apis.append(Api.BALANCERS)
    if any(tree.is_machine(obj) and not work.servers_of(obj) for obj in going):
        apis += OF_MACHINES
    if work.terminating(kinds.OS_CLUSTER):
        apis = [*INFRASTRUCTURE, *OF_MACHINES]
    return apis + _for_creating(work) if isinstance(work, Change) else apis


def _for_creating(change: Change) -> list[Api]:
    apis = [Api.BALANCERS] if change.has_control_plane else []
    for obj in change.unprovided:
        complaint = complaints.about_creating(change, obj)
        if complaint and answers.NEUTRON_QUOTA.search(complaint.answer):
            apis.append(Api.QUOTAS)
        if tree.is_machine(obj) and not change.servers_of(obj):
            apis += (Api.FLAVORS, Api.VOLUMES)
    # A reason promises a try only if the reads for it can be made.
    if machines := refused.among(change, change.pending):
        apis += refused.proof_reads(change, machines)
    return apis
