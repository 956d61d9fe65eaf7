"""A repair: what an operator may do in the controllers' place."""

from collections.abc import Iterator
from collections.abc import Sequence
from typing import Any

from magnum_cluster_api_fix.decide import cluster
from magnum_cluster_api_fix.decide import deletion as deletions
from magnum_cluster_api_fix.decide import deletion_state
from magnum_cluster_api_fix.decide import finalizers
from magnum_cluster_api_fix.decide import ownership
from magnum_cluster_api_fix.decide import retry
from magnum_cluster_api_fix.decide import status
from magnum_cluster_api_fix.decide import supplied_credential
from magnum_cluster_api_fix.decide import teardown
from magnum_cluster_api_fix.decide import unblock
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Need
from magnum_cluster_api_fix.model.permissions import Offer
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.permissions import need
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import STARTED
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import State
from magnum_cluster_api_fix.rules.causes import access
from magnum_cluster_api_fix.rules.judge import Judge
from magnum_cluster_api_fix.rules.judge import failed_rules

# After one of these, the controllers do the rest.
_UNBLOCKING = (
    Task.SET_CREDENTIAL,
    Task.UNPAUSE,
    Task.SKIP_DRAIN,
    Task.LIFT_HOOK,
)


def decide(
    judge: Judge,
    snapshot: Snapshot,
    history: History,
    offers: Sequence[Offer] = (),
) -> Plan:
    record = snapshot.record
    if record is None:
        return Plan()
    verdicts = cluster.verdicts(judge, snapshot, history)
    steps = [*status.pick_up(record)]
    for owner in [v.work.uuid for v in verdicts] * bool(offers):
        found = [*supplied_credential.steps(snapshot, record, offers)]
        # It is written once, and an unfit one holds up every operation.
        is_first = owner == verdicts[0].work.uuid
        steps += cluster.owned_by(
            owner, (s for s in found if is_first or s.holds_up)
        )
    for verdict in verdicts:
        own = [*_of_operation(verdict, record, history)]
        if not offers and unblock.would_help(verdict, Flag.CREDENTIAL):
            grants = (
                Grant(Flag.CREDENTIAL, "clouds.yaml"),
                Grant(Flag.TEARDOWN),
            )
            ask = Need(grants, "To supply a credential, add --credential.")
            own.append(
                supplied_credential.step_for(snapshot).but(needs=(ask,))
            )
        steps += cluster.owned_by(verdict.work.uuid, own)
    before = history.began_with or record
    return Plan(
        tuple(_with_cluster_status(steps, snapshot, before, record)), verdicts
    )


def _of_operation(
    verdict: Verdict, record: ClusterRecord, history: History
) -> Iterator[Step]:
    deletion = verdict.work
    if refusals := refuse_if_incomplete(verdict):
        yield from refusals
        # The conductor takes these steps too, whatever the rules say.
        if isinstance(deletion, Deletion):
            yield from deletions.start(deletion, record)
            yield from deletions.finish(
                deletion, record, actions.destroy_cluster(record)
            )
        return
    if not isinstance(deletion, Deletion):
        yield from unblock.steps(verdict)
        yield from retry.on_request(verdict)
        return
    if deletion.state in (State.EXPIRED, State.FAILED):
        yield Step(Stage.REQUEST, Task.START, str(deletion), "").refused(
            "The request failed or is too old, and the nodes may be in use. "
            "Delete it again through Magnum."
        )
    if deletion.state is State.NOT_REQUESTED and deletion.group is None:
        # Other flags show a command for an operation, which has ended. The
        # pause of the idle cluster may then be a later one, for a move.
        only = Need((Grant(Flag.UNPAUSE),), alone=True)
        yield from (s.but(needs=(only,)) for s in unblock.unpause(deletion))
    yield from deletions.start(deletion, record)
    yield from unblocking(verdict, deletion)
    if may_take_over(deletion):
        yield from _take_over(deletion, record, history)
    yield from deletions.finish(
        deletion, record, actions.destroy_cluster(record)
    )


def refuse_if_incomplete(verdict: Verdict) -> list[Step]:
    """Return a refusal if a rule has failed for this operation."""
    step = Step(Stage.RELEASE, Task.VERIFY, "the causes of the wait", "")
    return [
        step.refused(f"{blocker.detail} Fix or remove that rule first.")
        for blocker in failed_rules(verdict)
    ]


def unblocking(verdict: Verdict, deletion: Deletion) -> Iterator[Step]:
    """Yield the steps of a deletion that need no proof from Nova."""
    for failure in _unread(deletion):
        step = Step(Stage.RELEASE, Task.VERIFY, str(failure.call), "")
        yield step.refused(access.in_words(failure))
    if deletion.snapshot.cluster_read and deletion.state in (
        *STARTED,
        State.REQUESTED,
    ):
        yield from unblock.steps(verdict)
        # An object that could not be read may show a move.
        snapshot = deletion.snapshot
        if snapshot.whole_cluster and not (
            snapshot.failures or _is_frozen(deletion)
        ):
            yield from finalizers.of_third_parties(deletion)


def _unread(deletion: Deletion) -> tuple[Any, ...]:
    snapshot = deletion.snapshot
    of_nova = map(snapshot.cloud.failures.get, deletion_state.NOVA_READS)
    return deletion_state.unexcused(snapshot, (*snapshot.failures, *of_nova))


def _is_frozen(deletion: Deletion) -> bool:
    return bool(deletion.paused_objects or deletion.moved_objects)


def may_take_over(deletion: Deletion) -> bool:
    """Say whether servers, objects and resources may be touched at all."""
    return (
        deletion.snapshot.cluster_read
        and deletion.state in STARTED
        and not (_unread(deletion) or _is_frozen(deletion))
    )


def _take_over(
    deletion: Deletion, record: ClusterRecord, history: History
) -> Iterator[Step]:
    snapshot = deletion.snapshot
    # An object outside this deletion may record a server too.
    own = {obj.key for obj in deletion.objects}
    needed = {o.server_id for o in snapshot.objects if o.key not in own}
    yield from teardown.servers(
        deletion,
        (
            s
            for s in deletion.servers
            if s.project_id == record.project_id and s.id not in needed
        ),
    )
    found = teardown.resources(deletion)
    objects = finalizers.Objects(deletion, lambda obj: True, found.kept_ids)
    since = deletion.since or (deletion.group or record).changed_at
    yield from unless_handed_back(
        deletion,
        history,
        [
            *objects.deletes(since),
            *teardown.steps(deletion, found),
            *objects.releases(),
        ],
    )


def unless_handed_back(
    deletion: Deletion, history: History, steps: Sequence[Step]
) -> Iterator[Step]:
    """Leave to the controllers what this repair has just let them do."""
    snapshot = deletion.snapshot
    done = history.did(Stage.CREDENTIAL, Stage.UNBLOCK)
    is_unblocked = any(step.task in _UNBLOCKING for step in done)
    # After its failures, the provider may wait minutes before it tries again.
    is_network_free = (
        history.did(Stage.RESOURCES)
        and deletion.terminating(kinds.OS_CLUSTER)
        and not (
            deletion.of_kind(*kinds.MACHINE_KINDS)
            or deletion.foreign_ports
            or snapshot.secret_missing
            or snapshot.cloud.credential_refused
        )
    )
    for step in steps:
        if not snapshot.cluster_absent and (
            is_unblocked or (is_network_free and step.stage is Stage.RELEASE)
        ):
            step = step.but(needs=(need(Flag.TEARDOWN), *step.needs))
        yield step


def _with_cluster_status(
    steps: list[Step],
    snapshot: Snapshot,
    before: ClusterRecord,
    record: ClusterRecord,
) -> list[Step]:
    """Let the step that finishes the last deleting group end the update."""
    going = {group.uuid for group in record.deleting_groups}
    last = [
        s
        for s in steps
        if s.task is Task.FINISH and s.actions and s.owner in going
    ]
    if record.deleting or not last or len(last) < len(going):
        return steps
    if len(last) > 1:
        # It is decided anew once the others have gone.
        new = last[-1].but(stage=Stage.SETTLE)
    else:
        more = status.after_last_group(snapshot, before, record)
        new = last[-1].but(actions=(*last[-1].actions, *more))
    return [new if step is last[-1] else step for step in steps]


def abandon(snapshot: Snapshot, history: History) -> Plan:
    """Drop the records of a cluster that now lives elsewhere."""
    record = snapshot.record
    if record is None:
        return Plan()
    why = "Its Cluster object has left this management cluster."
    step = Step(
        Stage.FINISH,
        Task.ABANDON,
        str(record),
        why,
        needs=(need(Flag.ABANDON),),
    )
    if not snapshot.cluster_read:
        return Plan(
            (
                step.refused(
                    "Kubernetes cannot say whether its Cluster has left."
                ),
            )
        )
    if snapshot.cluster is not None:
        return Plan(
            (
                step.refused(
                    "Its Cluster object is still in this management cluster."
                ),
            )
        )
    view = snapshot.cloud
    apis = (Api.SERVERS, Api.SERVER_GROUPS, Api.CREDENTIALS)
    found = [each for api in apis for each in view.seen(api)]
    found += ownership.own(snapshot, *ownership.INFRASTRUCTURE)
    unread = (*snapshot.failures, *view.failures.values())
    stays = (
        *map(str, deletion_state.of(snapshot, record, None).objects),
        *(each.title for each in found),
        *dict.fromkeys(
            f"whatever could not be read: {f.call}" for f in unread
        ),
        "if still there: Magnum's certificates, and the Secrets, "
        "ClusterResourceSets and Helm release named after "
        f"{record.stack or record.uuid} or the cluster's UUID",
    )
    destroy = actions.DestroyRecords((*record.groups, record))
    return Plan((step.but(actions=(destroy,), stays=stays),))
