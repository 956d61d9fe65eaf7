"""A repair: what an operator may do in the controllers' place."""

from collections.abc import Iterator
from collections.abc import Sequence

from magnum_cluster_api_fix.command.repair import supplied_credential
from magnum_cluster_api_fix.command.takeover import finalizers
from magnum_cluster_api_fix.command.takeover import teardown
from magnum_cluster_api_fix.command.takeover import turns
from magnum_cluster_api_fix.command.takeover import unblock
from magnum_cluster_api_fix.decide import cluster
from magnum_cluster_api_fix.decide import status
from magnum_cluster_api_fix.decide.change import asked
from magnum_cluster_api_fix.decide.change import outcome
from magnum_cluster_api_fix.decide.deletion import phases
from magnum_cluster_api_fix.decide.deletion import remains
from magnum_cluster_api_fix.decide.whose import ownership
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model.calls import INFRASTRUCTURE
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
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import State
from magnum_cluster_api_fix.rules.judge import Judge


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
    owners = [verdict.work.uuid for verdict in verdicts] if offers else []
    for owner in owners:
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
    if refusals := turns.refuse_if_incomplete(verdict):
        yield from refusals
        # The conductor takes these steps too, whatever the rules say.
        if isinstance(deletion, Deletion):
            yield from phases.start(deletion, record)
            yield from phases.finish(
                deletion, record, actions.destroy_cluster(record)
            )
        return
    if not isinstance(deletion, Deletion):
        yield from unblock.steps(verdict)
        yield from _retries(verdict)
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
    yield from phases.start(deletion, record)
    yield from turns.unblocking(verdict, deletion)
    if turns.may_take_over(deletion):
        yield from _take_over(verdict, deletion, record, history)
    yield from phases.finish(deletion, record, actions.destroy_cluster(record))


def _take_over(
    verdict: Verdict,
    deletion: Deletion,
    record: ClusterRecord,
    history: History,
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
    yield from turns.unless_handed_back(
        verdict,
        deletion,
        history,
        [
            *objects.deletes(since),
            *teardown.steps(deletion, found),
            *objects.releases(),
        ],
    )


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
        more = outcome.after_last_group(snapshot, before, record)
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
    found += ownership.own(snapshot, *INFRASTRUCTURE)
    unread = (*snapshot.failures, *view.failures.values())
    stays = (
        *map(str, remains.of(snapshot, record, None).objects),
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


def _retries(verdict: Verdict) -> Iterator[Step]:
    """Yield the steps of ``repair --retry``."""
    ask = "To replace it now, add --retry."
    for step in asked.by_the_operator(verdict):
        yield step.but(needs=(need(Flag.RETRY, ask=ask),))
