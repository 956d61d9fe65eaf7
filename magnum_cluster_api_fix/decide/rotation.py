"""A tenant's rotation of a cluster's credential, one step at a time.

After each step the cluster has a working credential if it had one before,
and its Secret names the owner of every credential that was made for it.
"""

from collections.abc import Iterator
from collections.abc import Sequence
import itertools
import shlex

from magnum_cluster_api_fix.decide import cloud_resources
from magnum_cluster_api_fix.decide import credential
from magnum_cluster_api_fix.decide import ownership
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import names
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model import rotation
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import OnFailure
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.reads import Unknown
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import access

_REPLACED = "The cluster has a new credential."
_WHOLE = "the rotation"
_OWNER = "the cluster's owner"
_RESTARTS_SHOWN = 8


def why_not_by(request: rotation.Request, record: ClusterRecord) -> str:
    """Say why the cluster must not have a credential of this caller."""
    if request.project_id != record.project_id:
        return (
            "The new credential would be for another project. Log in to "
            f"project {record.project_id}, and try again."
        )
    if roles := request.roles & credential.POWERFUL_ROLES:
        return (
            f"The new credential would have your role {text.names(roles)}, "
            "and the cluster's users can read it. Try again as a member of "
            "the project who does not have that role."
        )
    return ""


def decide(
    request: rotation.Request, snapshot: Snapshot, history: History
) -> Plan:
    tried = {step.key for step in history.taken}
    steps = _steps(request, snapshot, history)
    untried = (step for step in steps if step.key not in tried)
    return Plan(tuple(itertools.islice(untried, 1)))


def _step(subject: str, detail: str, *todo: actions.Action) -> Step:
    return Step(Stage.CREDENTIAL, Task.SET_CREDENTIAL, subject, detail, todo)


def _steps(
    request: rotation.Request, snapshot: Snapshot, history: History
) -> Iterator[Step]:
    record, reads = snapshot.record, snapshot.rotation
    if record is None or reads is None:
        yield _step(_WHOLE, "").refused(_why_not_now(snapshot))
        return
    if why := why_not_by(request, record) or _key_pair(request, reads):
        yield _step(_WHOLE, "").refused(why)
        return
    offer = next(filter(None, (step.made for step in history.taken)), None)
    if offer is None:
        # Once the Secrets have changed, no pod shows which one it has read.
        yield from _retire("earlier", snapshot, record, reads, set())
        yield _create(request, snapshot, record, reads)
        return
    write = next(credential.steps(snapshot, record, [offer]))
    yield write.but(needs=())
    if reads.current_id != credential.in_offer(offer).id:
        return
    refused = {id_ for id_, works in reads.accepted.items() if not works}
    yield from _retire("replaced", snapshot, record, reads, refused)
    is_copied = any(
        step.key == write.key and step.result is Result.DONE
        for step in history.taken
    )
    note = " ".join(_what_is_left(snapshot, record, reads, is_copied))
    yield _change_owner(request, record, note and f"{_REPLACED} {note}")


def _why_not_now(snapshot: Snapshot) -> str:
    record = snapshot.record
    if record is None or record.deleting:
        return "The cluster is being deleted."
    if snapshot.failures:
        return f"{access.blocker_for(snapshot.failures[0]).summary} Try again."
    if not snapshot.cluster_is_live or snapshot.secret_is_anothers:
        return "Cluster API does not run this cluster. Contact the operator."
    return "Magnum cannot read the cluster's Secret. Try again."


def _key_pair(request: rotation.Request, reads: rotation.Reads) -> str:
    """Nova looks for a new server's key pair among those of the new owner."""
    lacks = reads.lacks_key_pair
    if isinstance(lacks, Unknown) and lacks.failure:
        return f"{access.blocker_for(lacks.failure).summary} Try again."
    if lacks != Known(True):
        return ""
    return (
        "You have no key pair with the name of the cluster's, so Nova would "
        "refuse its new servers. Run `openstack keypair create --public-key "
        f"FILE {shlex.quote(text.printable(request.key_pair))}`, and try "
        "again."
    )


def _create(
    request: rotation.Request,
    snapshot: Snapshot,
    record: ClusterRecord,
    reads: rotation.Reads,
) -> Step:
    users = rotation.render_users(
        {*snapshot.credential_users, request.user_id}
    )
    secret = snapshot.names.cloud_config
    return _step(
        f"credential {request.name}",
        f"User {request.user_id} asked for it.",
        # First, or a kill would leave a credential that no deletion finds.
        actions.WriteSecret(
            secret, record.uuid, {}, {rotation.ANNOTATION: users}
        ),
        actions.CreateCredential(
            request, names.credential_description(record.uuid), reads.settings
        ),
    )


def _others(
    snapshot: Snapshot, record: ClusterRecord, reads: rotation.Reads
) -> list[cloud.Credential]:
    """Return the cluster's credentials, except the one in its Secret."""
    description = names.credential_description(record.uuid)
    return [
        each
        for each in ownership.credentials(snapshot)
        if each.id != reads.current_id
        and (each.project_id, each.description)
        == (record.project_id, description)
    ]


def _retire(
    which: str,
    snapshot: Snapshot,
    record: ClusterRecord,
    reads: rotation.Reads,
    refused: set[str],
) -> Iterator[Step]:
    """Delete the credentials that nothing needs, or that Keystone refuses."""
    if not reads.accepted.get(reads.current_id):
        return
    unused = [
        each
        for each in _others(snapshot, record, reads)
        if each.id in refused or not _why_needed(snapshot, reads, each)
    ]
    found = cloud_resources.sort_out(
        snapshot,
        cloud.Owner(snapshot.own_names, record.project_id),
        dict.fromkeys(unused, cloud.Evidence.DESCRIPTION),
    )
    if found.cleared:
        yield _step(
            f"{which} credentials of {record}",
            "No Secret, node or pod holds them, or Keystone refuses them.",
            *found.cleared.values(),
        ).but(on_failure=OnFailure.SKIP)


def _why_needed(
    snapshot: Snapshot, reads: rotation.Reads, old: cloud.Credential
) -> str:
    if not isinstance(reads.copies, Known):
        return "Magnum cannot see whether the cluster still uses it"
    if _is_on_nodes(snapshot, reads):
        return "the nodes may use it"
    if old.id in reads.copies.value.held_ids:
        return "a Secret still holds it"
    return "pods may use it" if reads.copies.value.to_restart else ""


def _is_on_nodes(snapshot: Snapshot, reads: rotation.Reads) -> bool:
    return snapshot.topology.has_credential or (
        isinstance(reads.copies, Known) and reads.copies.value.on_nodes
    )


def _what_is_left(
    snapshot: Snapshot,
    record: ClusterRecord,
    reads: rotation.Reads,
    is_copied: bool,
) -> Iterator[str]:
    """Tell the tenant what to do, and why an old credential stays."""
    if not (is_copied and isinstance(reads.copies, Known)):
        yield (
            "Magnum could not replace or check its copies in the cluster. "
            "Check that its Kubernetes API answers, and run `openstack coe "
            f"credential rotate {record.uuid}` again."
        )
    elif stale := reads.copies.value.to_restart:
        yield f"Pods read it only when they start. {_restart(stale)}"
    if _is_on_nodes(snapshot, reads):
        yield (
            "Each node keeps the old one in a file. Replace the nodes with "
            f"`openstack coe cluster upgrade {record.uuid} TEMPLATE`."
        )
    if not snapshot.cloud.knows(Api.CREDENTIALS):
        yield "Any old credential stays, as Magnum cannot list credentials."
    others = _others(snapshot, record, reads)
    for old in others[:3]:
        why = _why_needed(snapshot, reads, old) or "Magnum could not delete it"
        yield (
            f"An old credential stays, as {why}. When it is unused, user "
            f"{old.user_id} can run `openstack application credential delete "
            f"{old.id}`."
        )
    if others:
        yield "Otherwise a later rotation or the cluster's deletion does that."


def _restart(stale: Sequence[str]) -> str:
    pods = [each for each in stale if each.startswith("pod/")]
    owners = [each for each in stale if each not in pods]
    commands = (
        f"`kubectl -n {kinds.WORKLOAD_NAMESPACE} {verb} "
        f"{shlex.join(found[:_RESTARTS_SHOWN])}`"
        for verb, found in (("rollout restart", owners), ("delete", pods))
        if found
    )
    return f"Run {' and '.join(commands)}."


def _change_owner(
    request: rotation.Request, record: ClusterRecord, note: str
) -> Step:
    reason = record.reason
    # An operation's reason is not to be lost, nor the time when it began.
    if _shows_note(record) and (note or (reason or "").startswith(_REPLACED)):
        reason = note or None
    columns: dict[str, object] = {"user_id": request.user_id}
    if not _shows_note(record):
        columns |= records.changed_at(record.changed_at)
    write = actions.SetStatus(record, record.status, reason, columns)
    step = _step(_OWNER, note or _REPLACED, write)
    return step.but(warns=bool(note))


def _shows_note(record: ClusterRecord) -> bool:
    return record.status.endswith("_COMPLETE")


def complaint(
    taken: Sequence[Step], plan: Plan, record: ClusterRecord | None
) -> str:
    """Return what the caller must be told once the rotation has ended."""
    for step in plan.steps:
        if step.subject == _WHOLE:
            return step.detail
    last = taken[-1]
    if last.subject == _OWNER and last.result is Result.DONE:
        is_whole = all(
            step.result is Result.DONE or step.on_failure is OnFailure.SKIP
            for step in taken
        )
        is_shown = record is not None and _shows_note(record)
        return (
            last.detail if last.warns and not (is_whole and is_shown) else ""
        )
    if last.failure is not None:
        return (
            f"{access.blocker_for(last.failure).summary} The credential was "
            "not replaced."
        )
    return "Magnum could not finish. Try again, or contact the operator."
