"""Steps that let the controllers go on. Each needs its own permission."""

from collections.abc import Iterable
from collections.abc import Iterator

from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.cloud import Server
from magnum_cluster_api_fix.model.objects import DeletionStep
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Need
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.permissions import need
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import STARTED
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import wording


def steps(verdict: Verdict) -> Iterator[Step]:
    work = verdict.work
    yield from unpause(work)
    is_started = isinstance(work, Deletion) and work.state in STARTED
    for machine in work.of_kind(kinds.MACHINE):
        if machine.terminating or is_started:
            yield from _lift_hooks(work, machine)
        if machine.terminating:
            yield from _skip_drain(verdict, machine)


def would_help(verdict: Verdict, flag: Flag) -> bool:
    return any(flag in (b.cause.remedy or ()) for b in verdict.blockers)


def unpause(work: Work) -> Iterator[Step]:
    if not work.snapshot.cluster_read:
        return
    snapshot, moved = work.snapshot, work.moved_objects
    for obj in work.paused_objects or moved[:1]:
        why = "It is paused, and no object shows a move."
        step = Step(Stage.UNBLOCK, Task.UNPAUSE, str(obj), why)
        if moved:
            yield step.refused(
                "A move has copied it: two controllers would manage it."
            )
        elif snapshot.failures or not snapshot.whole_cluster:
            yield step.refused("What could not be read may show a move.")
        else:
            ask = "If no move is under way, add --unpause."
            yield step.but(
                actions=(actions.Unpause(obj),),
                needs=(need(Flag.UNPAUSE, ask=ask),),
            )


def hook_need(hook: str, ask: str) -> Need:
    """Return the permission that is needed to lift a hook.

    A hook can be named whole, or by its part after the slash.
    """
    names = (hook, hook.partition("/")[2])
    return Need(tuple(Grant(Flag.LIFT_HOOK, name) for name in names), ask)


def _lift_hooks(work: Work, machine: KubeObject) -> Iterator[Step]:
    for hook in machine.hooks:
        is_etcds = hook == kinds.CONTROL_PLANE_HOOK
        ask = ""
        if machine.terminating and not is_etcds:
            ask = "To override its owner, add --lift-hook."
        step = Step(
            Stage.UNBLOCK,
            Task.LIFT_HOOK,
            f"{hook} on {machine}",
            "The Machine is being deleted.",
            (
                actions.Annotate(machine, {hook: None}),
                *_note(work, wording.HOOK_REMOVED),
            ),
            needs=(hook_need(hook, ask),),
        )
        if is_etcds and not work.snapshot.cluster_is_going:
            step = step.refused(
                "The control plane removes this hook once the node has left "
                "etcd. Without it, etcd can lose its quorum, so it is lifted "
                "only when the whole Cluster is shown to be going."
            )
        yield step


def _api_is_unreachable(snapshot: Snapshot, machine: KubeObject) -> bool:
    """Say whether Cluster API cannot connect to the API of a node."""
    cluster = snapshot.cluster
    if not (cluster and snapshot.cluster_is_live and machine.node):
        return False
    # The probe is new in 1.9, and lags.
    return cluster.facts.api_unreachable or machine.facts.drain_cannot_connect


def _skip_drain(verdict: Verdict, machine: KubeObject) -> Iterator[Step]:
    work = verdict.work
    skipped = [kinds.EXCLUDE_DRAIN]
    effect = "Its pods stop without an eviction."
    # That wait needs the same API as the drain.
    if _api_is_unreachable(work.snapshot, machine) or (
        work.step_of(machine) is DeletionStep.VOLUME_DETACH
    ):
        skipped.append(kinds.EXCLUDE_VOLUME_WAIT)
        effect += (
            " The wait for its volumes to detach is skipped too, so data "
            "that is not yet written to them can be lost."
        )
    if set(skipped) <= set(machine.annotations):
        return
    ask = ""
    if would_help(verdict, Flag.SKIP_DRAIN):
        ask = f"{effect} To accept that, add --skip-drain."
    yield Step(
        Stage.UNBLOCK,
        Task.SKIP_DRAIN,
        str(machine),
        f"It is terminating. {effect}",
        (
            actions.Annotate(machine, dict.fromkeys(skipped, "")),
            *_note(work, wording.DRAIN_SKIPPED),
        ),
        needs=(need(Flag.SKIP_DRAIN, ask=ask),),
    )


def drain_needs(work: Work, servers: Iterable[Server]) -> tuple[Need, ...]:
    """Return the need for ``--skip-drain``, if a server is not drained."""
    for server in servers:
        if any(map(work.awaits_drain, work.machines_of(server))):
            ask = (
                "Its node still waits for its drain or its volumes. To stop "
                "its pods without that, and risk their data, add --skip-drain."
            )
            return (need(Flag.SKIP_DRAIN, ask=ask),)
    return ()


def _note(work: Work, note: str) -> Iterator[Action]:
    cluster, record = work.snapshot.record, work.record
    # Nothing would ever clear the note from a record that is not in progress.
    if cluster and record and record.in_progress:
        yield actions.AddNote(cluster, record, note)
