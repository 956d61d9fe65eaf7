"""A tenant's rotation of a cluster's credential, one step at a time.

It deletes no credential, and logs in with the new one before it changes any
copy. So after each write the cluster has a working credential if it had one
before, and its Secret names the user of every credential that was made for it.
"""

from collections.abc import Iterator

from magnum_cluster_api_fix.decide.change import credential
from magnum_cluster_api_fix.decide.whose import ownership
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import names
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model import rotation
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.permissions import Offer
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.reads import Unknown
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import access

# The steps, in their order.
_CREATE = Step(
    Stage.CREDENTIAL, Task.SET_CREDENTIAL, "a new credential", "A user asked."
)
_OWNER = _CREATE.but(subject="the owner", detail="Keystone refuses the old.")
_SWITCH = _CREATE.but(subject="the Secrets", detail="The new one logs in.")
_INSIDE = _SWITCH.but(subject="the workload cluster")
_REASON = _SWITCH.but(subject="the status reason")

_OLD_ONES_SHOWN = 3

TRY_AGAIN = "Try again, and contact the operator if it fails again."


def why_not_by(caller: rotation.Login, record: ClusterRecord) -> str:
    """Say why the cluster must not have a credential of this caller."""
    if caller.project_id != record.project_id:
        return (
            "The new credential would be for another project. Log in to "
            f"project {record.project_id}, and try again."
        )
    if roles := caller.roles & credential.POWERFUL_ROLES:
        return (
            f"The new credential would have your role {text.names(roles)}, "
            "and the cluster's users can read it. The operator can give the "
            "cluster a credential without that role."
        )
    return ""


def decide(
    request: rotation.Request, snapshot: Snapshot, history: History
) -> Plan:
    """Return the next step. A refused one holds the caller's error."""
    record = snapshot.record
    taken = {step.key: step for step in history.taken}
    if record is None:
        step = _refusal("The cluster has been deleted.")
    elif _SWITCH.key not in taken:
        step = _until_switched(request, snapshot, record, history)
    elif taken[_SWITCH.key].result is not Result.DONE:
        step = _refusal(
            "Magnum could not write every Secret, so keep the old credential "
            "and try again."
        )
    else:
        return _after_switch(snapshot, record, history)
    return Plan((step,))


def _refusal(why: str) -> Step:
    return _CREATE.but(subject="the rotation").refused(why)


def _new_credential(history: History) -> Offer | None:
    return next((step.made for step in history.taken if step.made), None)


def _until_switched(
    request: rotation.Request,
    snapshot: Snapshot,
    record: ClusterRecord,
    history: History,
) -> Step:
    """Return the next step up to the write of the cluster's Secret."""
    for step in history.taken:
        if step.result is not Result.DONE:
            why = "The cluster keeps changing."
            if step.failure is not None:
                why = access.blocker_for(step.failure).summary
            return _refusal(
                f"{why} The credential was not replaced. {TRY_AGAIN}"
            )
    offer = _new_credential(history)
    if offer is None:
        if why := _why_not(request.caller, snapshot, record):
            return _refusal(why)
        return _create(request, snapshot, record)
    if offer.login is None:
        why = f"The new credential cannot log in ({offer.problem})."
    else:
        why = _why_not(offer.login, snapshot, record)
    if why:
        return _refusal(
            f"{why} The cluster keeps its credential. Delete the unused one "
            f"with `openstack application credential delete {offer.name}`."
        )
    # Change the owner first: once the new credential works, only the owner can
    # try again.
    is_changed = any(step.key == _OWNER.key for step in history.taken)
    if record.user_id != request.caller.user_id and not is_changed:
        columns = {"user_id": request.caller.user_id}
        columns |= records.changed_at(record.changed_at)
        write = actions.SetStatus(
            record, record.status, record.reason, columns
        )
        return _OWNER.but(actions=(write,))
    return _SWITCH.but(
        actions=(
            credential.write_secret(snapshot, offer),
            *credential.writes_to_add_ons(snapshot, offer),
        )
    )


def _why_not(
    new: rotation.Login, snapshot: Snapshot, record: ClusterRecord
) -> str:
    """Say why the cluster cannot get a credential with this login now."""
    if record.deleting:
        return "The cluster is being deleted, so contact the operator."
    for read in (snapshot.top, snapshot.secret):
        if isinstance(read, Unknown):
            return f"{credential.unread(read)} {TRY_AGAIN}"
    if not snapshot.cluster_is_live or snapshot.secret_is_anothers:
        return "Cluster API does not run this cluster. Contact the operator."
    if credential.is_paused(snapshot) or credential.is_marked_by_move(
        snapshot
    ):
        return (
            "The operator has paused the cluster, or is moving it. Ask the "
            "operator when to try again."
        )
    return (
        why_not_by(new, record)
        or _why_not_the_owner(new, snapshot, record)
        or credential.what_is_lost(snapshot, record, new)
    )


def _why_not_the_owner(
    new: rotation.Login, snapshot: Snapshot, record: ClusterRecord
) -> str:
    """Say why the caller may not become the cluster's owner, if so.

    A new owner would get the administrator's kubeconfig.
    """
    reads = snapshot.rotation
    if new.user_id == record.user_id or (reads and reads.current_is_refused):
        return ""
    if reads and isinstance(reads.current, Unknown):
        return f"{credential.unread(reads.current)} {TRY_AGAIN}"
    return (
        f"Only the cluster's owner, user {record.user_id}, can rotate a "
        "credential that Keystone has not refused. If that user has left, "
        "contact the operator."
    )


def _create(
    request: rotation.Request, snapshot: Snapshot, record: ClusterRecord
) -> Step:
    assert snapshot.rotation is not None
    users = {*snapshot.credential_users, request.caller.user_id}
    noted = {rotation.ANNOTATION: rotation.render_users(users)}
    secret = snapshot.names.cloud_config
    description = names.credential_description(record.uuid)
    return _CREATE.but(
        actions=(
            # Note the user first, so that a crash cannot leave a credential
            # that no deletion finds.
            actions.WriteSecret(secret, record.uuid, {}, noted),
            actions.CreateCredential(
                request, description, snapshot.rotation.settings
            ),
        )
    )


def _after_switch(
    snapshot: Snapshot, record: ClusterRecord, history: History
) -> Plan:
    """Update the workload cluster, and then tell the tenant what is left."""
    offer = _new_credential(history)
    assert offer is not None
    taken = {step.key: step for step in history.taken}
    inside = taken.get(_INSIDE.key)
    if (
        inside is None
        and snapshot.cluster_read
        and (writes := credential.writes_inside(snapshot, offer))
    ):
        return Plan((_INSIDE.but(actions=tuple(writes)),))
    left = _why_pods_keep_the_old(snapshot, record, inside)
    # Any other status has the reason of an operation, which must stay.
    if record.status.endswith("_COMPLETE"):
        reason = " ".join(
            (
                left or "The cluster has a new credential.",
                *_how_to_delete_the_old(snapshot, record, offer),
            )
        )
        write = actions.SetStatus(record, record.status, reason)
        if _REASON.key not in taken:
            return Plan((_REASON.but(actions=(write,)),))
        if taken[_REASON.key].result is Result.DONE:
            return Plan()
    return Plan((_refusal(left),)) if left else Plan()


def _why_pods_keep_the_old(
    snapshot: Snapshot, record: ClusterRecord, inside: Step | None
) -> str:
    lead = "New servers use the new credential, but pods keep the old one"
    if inside is not None and inside.result is not Result.DONE:
        return (
            f"{lead}, as Magnum could not update them through the cluster's "
            "Kubernetes API. If that API was down, rotate again when it "
            "answers. If it has no public address, contact the operator."
        )
    if not snapshot.cluster_read:
        return f"{lead}, unless Magnum has updated them. Rotate again."
    if snapshot.topology.has_credential:
        return (
            f"{lead} until you replace the nodes, with `openstack coe cluster "
            f"upgrade {record.uuid} TEMPLATE`."
        )
    return ""


def _how_to_delete_the_old(
    snapshot: Snapshot, record: ClusterRecord, new: Offer
) -> Iterator[str]:
    if not snapshot.cloud.knows(Api.CREDENTIALS):
        yield "Any old credential stays until the cluster is deleted."
        return
    description = names.credential_description(record.uuid)
    old_ones = [
        each
        for each in ownership.credentials(snapshot)
        if each.name != new.name
        and each.description == description
        and each.project_id == record.project_id
    ]
    for old in old_ones[:_OLD_ONES_SHOWN]:
        yield (
            f"When no pod uses the old one, user {old.user_id} can run "
            f"`openstack application credential delete {old.id}`."
        )
    if old_ones:
        yield "The cluster's deletion deletes every old one."
