"""Which further reads can show why an operation does not get on."""

from magnum_cluster_api_fix.decide import ownership
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import complaints

_OF_MACHINES = (Api.PORTS, Api.TRUNKS, Api.VOLUMES)


def with_the_provider(work: Work) -> list[KubeObject]:
    """The objects for which the OpenStack provider has work to do."""
    going = work.terminating(*kinds.PROVIDER_KINDS)
    return going + work.unprovided if isinstance(work, Change) else going


def is_due(work: Work, *, at_once: bool) -> bool:
    """Whether to ask the cloud. A healthy create never needs that."""
    if not isinstance(work, Change):
        return at_once or work.quiet
    if work.leaving and with_the_provider(work.leaving):
        return at_once or work.leaving.quiet
    unprovided = [] if work.awaited else work.unprovided
    if any(
        obj.server_status == "ERROR"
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
        if obj.kind == kinds.OS_SERVER or not work.of_kind(kinds.OS_SERVER)
    )
    if is_booting:
        return work.is_overdue and bool(unprovided or _lacks_member(work))
    return at_once or work.quiet


def is_explained(work: Work, obj: KubeObject) -> bool:
    """Whether something other than the credential is seen to hold it."""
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
    """A control plane's machine has to join the API's load balancer."""
    return change.has_control_plane and bool(change.pending)


def reads(work: Work) -> list[Api]:
    """The collections to read after Nova's servers."""
    going = work.terminating(*kinds.PROVIDER_KINDS)
    apis: list[Api] = []
    if any(kinds.CONTROL_PLANE_LABEL in obj.labels for obj in going):
        apis.append(Api.BALANCERS)
    if any(tree.is_machine(obj) and not work.servers_of(obj) for obj in going):
        apis += _OF_MACHINES
    if work.terminating(kinds.OS_CLUSTER):
        apis = [*ownership.INFRASTRUCTURE, *_OF_MACHINES]
    return apis + _for_creating(work) if isinstance(work, Change) else apis


def _for_creating(change: Change) -> list[Api]:
    apis = [Api.BALANCERS] if change.has_control_plane else []
    for obj in change.unprovided:
        complaint = complaints.about_creating(change, obj)
        if complaint and complaints.NEUTRON_QUOTA.search(complaint.answer):
            apis.append(Api.QUOTAS)
        if tree.is_machine(obj) and not change.servers_of(obj):
            apis += (Api.FLAVORS, Api.VOLUMES)
    return apis
