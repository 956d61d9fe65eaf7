"""Steps that let the controllers go on. Each needs its own permission."""

import base64
import re
from typing import Any

import yaml

from magnum_cluster_api_fix.decide.draft import Draft
from magnum_cluster_api_fix.decide.draft import Slot
from magnum_cluster_api_fix.decide.draft import same_time_as
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Offer
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules import wording

# After one of these, the controllers do the rest.
TASKS = (Task.SET_CREDENTIAL, Task.UNPAUSE, Task.SKIP_DRAIN, Task.LIFT_HOOK)

_NOTES = {
    Task.SKIP_DRAIN: wording.DRAIN_SKIPPED,
    Task.LIFT_HOOK: wording.HOOK_REMOVED,
}
_POWERFUL_ROLES = {"admin", "service"}
_LIVES_ON = (
    " The cluster lives on: its users can read this credential, and it must "
    "stay valid for as long as the cluster exists."
)
_RESTART = (
    " Afterwards its user must restart the pods of the cloud controller "
    "manager and of Cinder's CSI plugins in kube-system, which read it only "
    "when they start."
)
_NEW_NODES = (
    "Its nodes hold a copy in /etc/kubernetes/cloud.conf, which the cloud "
    "controller manager and the CSI plugins read. To change that, Cluster API "
    "replaces every node, as in an upgrade."
)


def plan(draft: Draft, verdict: Verdict) -> bool:
    """Say whether the controllers are, or will be, free to work."""
    record = verdict.work.snapshot.record
    if record and not draft.permissions.offers:
        _ask_for_credential(draft, verdict, record)
    elif record and not plan_credential(draft, verdict.work.snapshot, record):
        return False
    is_free = _plan_unpause(draft, verdict.work)
    for machine in verdict.work.terminating(kinds.MACHINE):
        _plan_hooks(draft, verdict.work.snapshot, machine)
        _plan_drain(draft, verdict, machine)
    _tell_the_tenant(draft, verdict.work)
    return is_free


def _tell_the_tenant(draft: Draft, work: Work) -> None:
    record = work.record
    steps = [
        step
        for step in draft.planned()
        if step.owner == draft.owner and step.task in _NOTES
    ]
    # Nothing would ever clear the reason of any other.
    if not (steps and record and record.in_progress):
        return
    reason = wording.with_notes(record.reason, [_NOTES[s.task] for s in steps])
    if reason != record.reason:
        write = actions.SetStatus(
            record, record.status, reason, same_time_as(record)
        )
        draft.extend(steps[-1], write)


def _would_help(verdict: Verdict, flag: Flag) -> bool:
    return any(flag in (b.cause.remedy or ()) for b in verdict.blockers)


def _plan_unpause(draft: Draft, work: Work) -> bool:
    snapshot = work.snapshot
    moved = [
        obj
        for obj in work.moving_objects
        if kinds.DELETE_FOR_MOVE in obj.annotations
    ]
    is_free = not moved
    for obj in work.paused_objects or moved[:1]:
        slot = Slot(Stage.UNBLOCK, Task.UNPAUSE, obj, level=1)
        if moved:
            why = "A move has copied it: two controllers would manage it."
            draft.refuse(slot, why)
        elif snapshot.failures or not snapshot.whole_cluster:
            draft.refuse(slot, "What could not be read may show a move.")
        elif not draft.permissions.allows(Flag.UNPAUSE):
            why = "If no move is under way, add --unpause."
            draft.refuse(slot, why, Grant(Flag.UNPAUSE))
        elif draft.take(
            slot,
            "It is paused, and no object shows a move.",
            [actions.Unpause(obj)],
        ):
            continue
        is_free = False
    return is_free


def holding_hooks(
    draft: Draft, snapshot: Snapshot, machine: KubeObject
) -> list[str]:
    """Return the hooks that hold a Machine, after the operator's grants."""
    return [
        hook
        for hook in machine.hooks
        if (
            # With the whole control plane going, etcd needs no tidying.
            not snapshot.cluster_is_going
            if hook == kinds.CONTROL_PLANE_HOOK
            else not hook_grants(draft, hook)
        )
    ]


def hook_grants(draft: Draft, hook: str) -> tuple[Grant, ...]:
    """A hook can be named whole, or by its part after the slash."""
    names = (hook, hook.partition("/")[2])
    grants = (Grant(Flag.LIFT_HOOK, name) for name in names)
    return tuple(each for each in grants if each in draft.permissions.grants)


def _plan_hooks(draft: Draft, snapshot: Snapshot, machine: KubeObject) -> None:
    holding = holding_hooks(draft, snapshot, machine)
    for hook in machine.hooks:
        uses = hook_grants(draft, hook)
        slot = Slot(
            Stage.UNBLOCK, Task.LIFT_HOOK, f"{hook} on {machine}", 2, uses
        )
        if uses and hook in holding:
            draft.refuse(
                slot,
                "The control plane removes this hook once the node has left "
                "etcd. Without it, etcd can lose its quorum, so it is lifted "
                "only when the whole Cluster is shown to be going.",
            )
        elif uses:
            removal = actions.Annotate(machine, {hook: None})
            draft.take(slot, "The Machine is terminating.", [removal])
        elif hook != kinds.CONTROL_PLANE_HOOK:
            why = "To override its owner, add --lift-hook."
            draft.refuse(slot, why, Grant(Flag.LIFT_HOOK, hook))


def _api_is_unreachable(snapshot: Snapshot, machine: KubeObject) -> bool:
    """Whether Cluster API cannot connect to the API of this Machine's node."""
    cluster = snapshot.cluster
    if not (cluster and snapshot.cluster_is_live and machine.node):
        return False
    if cluster.condition("RemoteConnectionProbe", "False"):
        return True
    # The probe is new in 1.9, and lags. A failed connection's error is all
    # the controller's own; a tenant's words come only with an answer.
    drain = machine.condition("DrainingSucceeded", "False")
    node = re.escape(machine.node)
    no_connection = (
        rf"(unable to get node {node}: Get"
        rf"|failed to cordon Node {node}: failed to cordon Node: Patch)"
        r' "[^"\s]+": dial tcp '
    )
    return bool(
        drain
        and drain.reason == "DrainingFailed"
        and re.match(no_connection, drain.message)
    )


def _plan_drain(draft: Draft, verdict: Verdict, machine: KubeObject) -> None:
    skipped = [kinds.EXCLUDE_DRAIN]
    effect = "Its pods stop without an eviction."
    # That wait needs the same API as the drain.
    if _api_is_unreachable(verdict.work.snapshot, machine):
        skipped.append(kinds.EXCLUDE_VOLUME_WAIT)
        effect += (
            " The wait for its volumes to detach is skipped too, so data "
            "that is not yet written to them can be lost."
        )
    if set(skipped) <= set(machine.annotations):
        return
    slot = Slot(Stage.UNBLOCK, Task.SKIP_DRAIN, machine, level=2)
    if draft.permissions.allows(Flag.SKIP_DRAIN):
        skip = actions.Annotate(machine, dict.fromkeys(skipped, ""))
        draft.take(slot, f"It is terminating. {effect}", [skip])
    elif _would_help(verdict, Flag.SKIP_DRAIN):
        why = f"{effect} To accept that, add --skip-drain."
        draft.refuse(slot, why, Grant(Flag.SKIP_DRAIN))


def _credential_slot(record: ClusterRecord) -> Slot:
    name = kinds.cloud_config_name(record.stack or "")
    return Slot(Stage.UNBLOCK, Task.SET_CREDENTIAL, f"Secret {name}")


def _ask_for_credential(
    draft: Draft, verdict: Verdict, record: ClusterRecord
) -> None:
    tears_down = draft.permissions.allows(Flag.TEARDOWN)
    if _would_help(verdict, Flag.CREDENTIAL) and not tears_down:
        draft.refuse(
            _credential_slot(record),
            "To supply a credential, add --credential.",
            Grant(Flag.CREDENTIAL, "clouds.yaml"),
        )


def plan_credential(
    draft: Draft, snapshot: Snapshot, record: ClusterRecord
) -> bool:
    """Plan to write the offered credential, and say whether it is fit."""
    slot, offers = _credential_slot(record), draft.permissions.offers
    # Upstream copies the Secret into a cluster that lives on.
    lives_on = snapshot.cluster_is_live or not (
        record.deleting or record.delete_failed
    )
    objections = [
        _objection(offer, record, lives_on=lives_on)
        or _wrong_region(offer, snapshot, lives_on=lives_on)
        for offer in offers
    ]
    fit = [o for o, why in zip(offers, objections, strict=True) if not why]
    refusal = _why_not_its_secret(snapshot, record)
    if len(fit) > 1:
        names = text.names(offer.name for offer in fit)
        refusal = f"Entries {names} all fit; choose one with --os-cloud."
    if refusal or not fit:
        draft.refuse(slot, refusal or " ".join(objections))
        return False
    offer = fit[0]
    # Upstream reads both keys, and fails without them.
    entry: dict[str, Any] = {"verify": True} | _entry(offer)
    entry["region_name"] = snapshot.secret_region or entry.get("region_name")
    clouds = yaml.safe_dump({"clouds": {"default": entry}}).encode()
    data = {**offer.data, "clouds.yaml": base64.b64encode(clouds).decode()}
    name = kinds.cloud_config_name(record.stack or "")
    todo: list[Action] = [actions.WriteSecret(name, record.uuid, data)]
    proof = f"Entry {offer.name} logs in to project {record.project_id}."
    if entry["region_name"] and not snapshot.secret_region:
        proof += (
            " No Secret shows the cluster's region, so you vouch that it is "
            f"{entry['region_name']}."
        )
    if lives_on:
        new = actions.Credential(
            str(entry["auth"]["application_credential_id"]),
            str(entry["auth"]["application_credential_secret"]),
        )
        todo += _copies(snapshot, record, new)
        proof += _LIVES_ON
        if snapshot.topology.has_credential:
            _plan_new_nodes(draft, record, new)
        else:
            proof += _RESTART
    else:
        proof += " You can delete it once the cluster has gone."
    draft.take(slot, proof, todo)
    return True


def _plan_new_nodes(
    draft: Draft, record: ClusterRecord, new: actions.Credential
) -> None:
    slot = Slot(Stage.UNBLOCK, Task.SET_CREDENTIAL, f"nodes of {record}", 1)
    if draft.permissions.allows(Flag.REPLACE_NODES):
        copy = actions.ReplaceCopy(kinds.CLUSTER, record.stack or "", new)
        draft.take(slot, _NEW_NODES, [copy])
    else:
        why = f"{_NEW_NODES} To accept that, add --replace-nodes."
        draft.refuse(slot, why, Grant(Flag.REPLACE_NODES))


def _entry(offer: Offer) -> dict[str, Any]:
    document = yaml.safe_load(base64.b64decode(offer.data["clouds.yaml"]))
    return dict(document["clouds"]["default"])


def _copies(
    snapshot: Snapshot, record: ClusterRecord, new: actions.Credential
) -> list[Action]:
    """Return a write for each place where any release keeps a copy."""
    stack = record.stack or ""
    # What the ClusterResourceSets apply goes first, or it would be reapplied.
    todo: list[Action] = [
        actions.ReplaceCopy(kinds.SECRET, record.uuid, new),
        actions.ReplaceCopy(kinds.SECRET, f"{stack}-cloud-provider", new),
        actions.ReplaceCopy(kinds.CONFIG_MAP, record.uuid, new),
    ]
    # A set with the strategy ApplyOnce never delivers a change. Before the
    # control plane is up, it has delivered nothing.
    cluster = snapshot.cluster
    if not (cluster and cluster.condition("ControlPlaneInitialized", "False")):
        todo += (
            actions.ReplaceCopy(kinds.SECRET, name, new, inside=stack)
            for name in kinds.WORKLOAD_SECRETS
        )
    return todo


def _wrong_region(offer: Offer, snapshot: Snapshot, *, lives_on: bool) -> str:
    region, own = _entry(offer).get("region_name"), snapshot.secret_region
    if region and own and region != own:
        return f"Entry {offer.name} is for region {region}, not {own}."
    if lives_on and not (region or snapshot.has_secret):
        return (
            f"Entry {offer.name} needs the cluster's region_name, as the "
            "Secret that held it has gone."
        )
    return ""


def _why_not_its_secret(snapshot: Snapshot, record: ClusterRecord) -> str:
    if record.stack is None:
        return "The cluster has no stack_id, and so no Secret."
    if not snapshot.cluster_read or snapshot.has_secret is None:
        return "Kubernetes cannot say whose Secret that is."
    if snapshot.name_taken or snapshot.secret_owner not in ("", record.uuid):
        return f"Its stack_id {record.stack} belongs to another cluster."
    return ""


def _objection(offer: Offer, record: ClusterRecord, *, lives_on: bool) -> str:
    entry = f"Entry {offer.name}"
    if offer.problem:
        return f"{entry} cannot log in ({offer.problem})."
    if offer.project_id != record.project_id:
        return (
            f"{entry} is for project {offer.project_id or 'none'}, not "
            f"{record.project_id}."
        )
    if not lives_on:
        return ""
    readable = "The cluster lives on, and its users could read it."
    if not offer.is_application_credential:
        return (
            f"{entry} is not just an application credential, given by its ID. "
            f"{readable}"
        )
    if roles := offer.roles & _POWERFUL_ROLES:
        return f"{entry} has the role {text.names(roles)}. {readable}"
    if offer.unrestricted:
        return f"{entry} is unrestricted. {readable}"
    return ""
