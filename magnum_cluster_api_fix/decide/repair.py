"""A repair: what an operator may do in the controllers' place."""

from magnum_cluster_api_fix.decide import inventory
from magnum_cluster_api_fix.decide import release
from magnum_cluster_api_fix.decide import remains
from magnum_cluster_api_fix.decide import removal
from magnum_cluster_api_fix.decide import servers
from magnum_cluster_api_fix.decide import teardown
from magnum_cluster_api_fix.decide import unblock
from magnum_cluster_api_fix.decide.draft import Draft
from magnum_cluster_api_fix.decide.draft import Slot
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import STARTED
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import State
from magnum_cluster_api_fix.rules.causes import access

_UNKNOWN_NAMES = {
    Flag.LIFT_HOOK: (
        Task.LIFT_HOOK,
        "No terminating Machine here has that hook.",
    ),
    Flag.REMOVE_FINALIZER: (
        Task.RELEASE,
        "No terminating object here has it as a third party's finalizer.",
    ),
    Flag.DELETE_SERVER: (
        Task.DELETE_SERVER,
        "It is not a server that this deletion is free to delete.",
    ),
}


def plan(draft: Draft, verdict: Verdict, deletion: Deletion) -> bool:
    """Say whether steps of this plan leave no object and no server."""
    unread = _unread(deletion)
    for failure in unread:
        why = access.in_words(failure)
        draft.refuse(Slot(Stage.RELEASE, Task.VERIFY, failure.call), why)
    if deletion.state not in (*STARTED, State.REQUESTED):
        return False
    if not unblock.plan(draft, verdict):
        return False
    # An object that could not be read may show a move.
    if all(failure not in deletion.snapshot.failures for failure in unread):
        release.plan_finalizers(draft, deletion)
    if unread or deletion.state is State.REQUESTED:
        return False
    earlier = len(draft.planned())
    going = servers.plan(draft, deletion)
    if _is_handed_back(draft, deletion):
        return False
    objects = release.Planner(draft, deletion, going)
    objects.plan_deletes()
    if not draft.permissions.allows(Flag.TEARDOWN):
        _plan_dead_ports(draft, deletion, going)
    # Once the objects have gone, nothing records what the user supplied.
    if not teardown.plan(draft, deletion, going):
        return False
    if _is_network_freed(draft, deletion):
        return False
    return (
        objects.plan_releases()
        and len(draft.planned()) > earlier
        and all(server.id in going for server in deletion.strays)
        and not (deletion.group and deletion.runs_elsewhere)
    )


def _unread(deletion: Deletion) -> list[Failure]:
    """The reads without which no object is deleted or released."""
    snapshot = deletion.snapshot
    failed = snapshot.cloud.failures
    found = [
        *snapshot.failures,
        *filter(None, map(failed.get, remains.NOVA_READS)),
    ]
    return [
        f for f in dict.fromkeys(found) if not remains.is_excused(snapshot, f)
    ]


def _is_handed_back(draft: Draft, deletion: Deletion) -> bool:
    """Whether the controllers have just been enabled to do the rest."""
    done = [s for s in draft.history.taken if s.result is Result.DONE]
    return (
        not deletion.snapshot.cluster_absent
        and not draft.permissions.allows(Flag.TEARDOWN)
        and any(s.task in unblock.TASKS for s in (*done, *draft.planned()))
    )


def _is_network_freed(draft: Draft, deletion: Deletion) -> bool:
    """Whether only dead machines' ports held a provider that can work.

    After its failures it may wait for minutes before it tries again.
    """
    snapshot = deletion.snapshot
    done = [s for s in draft.history.taken if s.result is Result.DONE]
    return (
        any(s.stage is Stage.RESOURCES for s in (*done, *draft.planned()))
        and not draft.permissions.allows(Flag.TEARDOWN)
        and bool(deletion.terminating(kinds.OS_CLUSTER))
        and not (
            deletion.of_kind(*kinds.MACHINE_KINDS)
            or deletion.foreign_ports
            or snapshot.cluster_absent
            or snapshot.has_secret is False
            or snapshot.cloud.credential_refused
        )
    )


def _plan_dead_ports(
    draft: Draft, deletion: Deletion, going: set[str]
) -> None:
    """The provider does not sweep these, and they hold its network."""
    snapshot = deletion.snapshot
    if deletion.strays or not snapshot.cloud.knows(Api.TRUNKS):
        return
    if snapshot.record is None and not deletion.terminating(kinds.OS_CLUSTER):
        return
    proofs: dict[Resource, str] = dict.fromkeys(
        (port for port in deletion.dead_ports if port.id not in going),
        "The provider made it for this cluster, and it has no device, object "
        "or server.",
    )
    proofs = removal.with_attachments(snapshot, proofs, subports=False)
    owner = inventory.owner_of(deletion)
    removal.plan(draft, snapshot, owner, proofs, going)


def refuse_unknown_names(draft: Draft) -> None:
    if draft.permissions.may_lack_names:
        return
    steps = (*draft.steps, *draft.history.taken)
    used = {grant for step in steps for grant in step.uses}
    for grant in sorted(draft.permissions.grants - used, key=str):
        if known := _UNKNOWN_NAMES.get(grant.flag):
            draft.refuse(Slot(Stage.UNBLOCK, known[0], grant.value), known[1])


def plan_abandon(
    draft: Draft, deletion: Deletion, record: ClusterRecord
) -> None:
    """Drop the records of a cluster that now lives elsewhere."""
    snapshot = deletion.snapshot
    slot = Slot(Stage.FINISH, Task.ABANDON, record)
    if not snapshot.cluster_read:
        draft.refuse(
            slot, "Kubernetes cannot say whether its Cluster has left."
        )
        return
    if snapshot.cluster is not None:
        why = "Its Cluster object is still in this management cluster."
        draft.refuse(slot, why)
        return
    view = snapshot.cloud
    apis = (Api.SERVERS, Api.SERVER_GROUPS, Api.CREDENTIALS)
    found = [each for api in apis for each in view.of(api)]
    found += inventory.workload_balancers(snapshot, record.uuid)
    found += deletion.infrastructure
    unread = (*snapshot.failures, *view.failures.values())
    stays = (
        *map(str, deletion.objects),
        *(each.title for each in found),
        *dict.fromkeys(
            f"whatever could not be read: {f.call}" for f in unread
        ),
        "if still there: Magnum's certificates, and the Secrets, "
        "ClusterResourceSets and Helm release named after "
        f"{record.stack or record.uuid} or the cluster's UUID",
    )
    draft.take(
        slot,
        "Its Cluster object has left this management cluster.",
        [actions.DestroyRecords((*record.groups, record))],
        stays=stays,
    )
