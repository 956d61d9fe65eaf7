"""Steps that let the controllers go on. Each needs its own flag."""

import base64
import functools
import pathlib

import certifi
from oslo_config import cfg

from magnum_cluster_api_fix.clients import edits
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import readers
from magnum_cluster_api_fix.clients.credentials import Credential
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.rows import ClusterRow
from magnum_cluster_api_fix.model.verdict import Deletion
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.repair.steps import Options
from magnum_cluster_api_fix.repair.steps import Plan
from magnum_cluster_api_fix.repair.steps import Refusal
from magnum_cluster_api_fix.repair.steps import Stage
from magnum_cluster_api_fix.repair.steps import State
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import pause


def reread(kube: Kube, obj: KubeObject) -> KubeObject | None:
    """The same object as it is now; None if it has gone."""
    raw = kube.get(obj.kind, obj.name, obj.namespace)
    fresh = readers.read_object(obj.kind, raw) if raw is not None else None
    return fresh if fresh and fresh.uid == obj.uid else None


def _annotate(
    kube: Kube, obj: KubeObject, annotations: dict[str, str | None]
) -> None:
    if fresh := reread(kube, obj):
        edits.merge(kube, fresh, annotations=annotations)


def plan_unpause(
    plan: Plan, kube: Kube, deletion: Deletion, options: Options
) -> bool:
    """Say whether the controllers are, or will be, free to work."""

    def unpause(obj: KubeObject) -> None:
        if fresh := reread(kube, obj):
            if kinds.DELETE_FOR_MOVE in fresh.annotations:
                raise Refusal("A move has begun to delete it here.")
            edits.merge(
                kube,
                fresh,
                annotations={kinds.PAUSED: None},
                spec={"paused": None} if fresh.spec_paused else None,
            )

    moved = any(
        kinds.DELETE_FOR_MOVE in obj.annotations
        for obj in pause.moving_objects(deletion)
    )
    free = not moved
    for obj in pause.paused_objects(deletion):
        step = (Stage.UNPAUSE, "unpause", obj)
        if options.unpause and not moved:
            run = functools.partial(unpause, obj)
            free &= plan.take(*step, "It is paused.", run)
            continue
        free = False
        why = "If no move is under way, add --unpause."
        if moved:
            why = "A move has copied it: two controllers would manage it."
        plan.leave(*step, State.REFUSED, why)
    return free


def names_hook(name: str, hook: str) -> bool:
    return name in (hook, hook.partition("/")[2])


def hooks_of(obj: KubeObject) -> list[str]:
    return obj.hooks(kinds.PRE_DRAIN_HOOK, kinds.PRE_TERMINATE_HOOK)


def plan_machine_steps(
    plan: Plan, kube: Kube, verdict: Verdict, options: Options
) -> set[tuple[str, str]]:
    """Returns the hooks that will be lifted, with their Machines' names."""
    skipped = [kinds.EXCLUDE_DRAIN]
    # That wait needs the same API as the drain.
    if any(b.cause == catalog.WORKLOAD_UNREACHABLE for b in verdict.blockers):
        skipped.append(kinds.EXCLUDE_VOLUME_WAIT)
    lifted = set()
    for machine in verdict.deletion.terminating(kinds.MACHINE):
        for hook in hooks_of(machine):
            if any(
                names_hook(n, hook) for n in options.lift_hooks
            ) and plan.take(
                Stage.MACHINE_STEPS,
                "lift-hook",
                f"{hook} on {machine}",
                "The Machine is terminating.",
                functools.partial(_annotate, kube, machine, {hook: None}),
            ):
                lifted.add((machine.name, hook))
        if options.skip_drain and not set(skipped) <= set(machine.annotations):
            plan.take(
                Stage.MACHINE_STEPS,
                "skip-drain",
                machine,
                "It is terminating. Its pods stop without an eviction.",
                functools.partial(
                    _annotate, kube, machine, dict.fromkeys(skipped, "")
                ),
            )
    return lifted


def plan_credential(
    plan: Plan, kube: Kube, row: ClusterRow, options: Options
) -> bool:
    """Say whether the credential that was offered, if any, is fit."""
    if not options.credentials:
        return True
    name = kinds.cloud_config_name(row.stack or "")
    step = (Stage.CREDENTIAL, "set-credential", f"Secret {name}")

    def choose() -> Credential:
        return _for_project(options.credentials, row.project_id)

    try:
        if row.stack is None:
            raise Refusal("The cluster has no stack_id, and so no Secret.")
        chosen = choose()
    except Refusal as refusal:
        plan.leave(*step, State.REFUSED, str(refusal))
        return False
    evidence = f"Entry {chosen.name} logs in to project {row.project_id}."
    plan.take(*step, evidence, lambda: _write(kube, row, name, choose()))
    return True


def _for_project(
    offered: tuple[Credential, ...], project_id: str
) -> Credential:
    fit, unfit = [], []
    for credential in offered:
        try:
            project = credential.cloud.project_id()
        except errors.ServiceError as error:
            detail = error.failure.detail
            unfit.append(f"Entry {credential.name} cannot log in ({detail}).")
            continue
        if project == project_id:
            fit.append(credential)
        else:
            unfit.append(
                f"Entry {credential.name} is for project {project or 'none'}, "
                f"not {project_id}."
            )
    if len(fit) > 1:
        raise Refusal(
            f"Entries {text.names(c.name for c in fit)} all fit; choose one "
            "with --os-cloud."
        )
    if not fit:
        raise Refusal(" ".join(unfit))
    return fit[0]


def _write(kube: Kube, row: ClusterRow, name: str, chosen: Credential) -> None:
    data = chosen.secret_data()
    if kube.patch(kinds.SECRET, name, {"data": data}) is not None:
        return
    # The same trust that upstream gives a new cluster.
    configured = getattr(
        getattr(cfg.CONF, "capi_client", None), "ca_file", None
    )
    authorities = pathlib.Path(configured or certifi.where()).read_bytes()
    kube.create(
        kinds.SECRET,
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": name, "labels": {kinds.UUID_LABEL: row.uuid}},
            "data": {"cacert": base64.b64encode(authorities).decode(), **data},
        },
    )
