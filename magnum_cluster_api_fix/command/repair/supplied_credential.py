"""``repair --credential``: giving a cluster the operator's credential."""

from collections.abc import Iterator
from collections.abc import Sequence

from magnum_cluster_api_fix.decide.change import credential
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Offer
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.permissions import need
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.rules import text

_LIVES_ON = (
    " The cluster lives on: its users can read this credential, and it must "
    "stay valid for as long as the cluster exists."
)
_PAUSED = (
    "The Cluster is paused, as it is during a move. If no move is under way, "
    "first remove the pause with `repair CLUSTER --unpause`."
)
_NEW_NODES = (
    "Its nodes hold a copy in /etc/kubernetes/cloud.conf, which the cloud "
    "controller manager and the CSI plugins read. To change that, Cluster API "
    "replaces every node, as in an upgrade."
)


def step_for(snapshot: Snapshot) -> Step:
    subject = f"Secret {snapshot.names.cloud_config}"
    return Step(Stage.CREDENTIAL, Task.SET_CREDENTIAL, subject, "")


def steps(
    snapshot: Snapshot, record: ClusterRecord, offers: Sequence[Offer]
) -> Iterator[Step]:
    """Write the one offered credential that is fit, or hold the repair up."""
    step = step_for(snapshot).but(needs=(need(Flag.CREDENTIAL),))
    if refusal := _why_not_its_secret(snapshot):
        yield step.refused(refusal).but(holds_up=True)
        return
    # Upstream copies the Secret into a cluster that lives on.
    lives_on = snapshot.cluster_is_live or not (
        record.deleting or record.delete_failed
    )
    objections = [
        _objection(offer, snapshot, record, lives_on=lives_on)
        for offer in offers
    ]
    fit = [o for o, why in zip(offers, objections, strict=True) if not why]
    if len(fit) > 1:
        names = text.names(offer.name for offer in fit)
        refusal = f"Entries {names} all fit; choose one with --os-cloud."
    if refusal or not fit:
        yield step.refused(refusal or " ".join(objections)).but(holds_up=True)
    elif credential.is_paused(snapshot):
        # This holds nothing up, so that --unpause can go first.
        yield step.refused(_PAUSED)
    else:
        yield from _writes(step, snapshot, record, fit[0], lives_on=lives_on)


def _writes(
    step: Step,
    snapshot: Snapshot,
    record: ClusterRecord,
    offer: Offer,
    *,
    lives_on: bool,
) -> Iterator[Step]:
    write = credential.write_secret(snapshot, offer)
    detail = f"Entry {offer.name} logs in to project {record.project_id}."
    region = credential.entry_of(offer).get("region_name")
    if region and not snapshot.region:
        detail += (
            " No Secret shows the cluster's region, so you vouch that it is "
            f"{region}."
        )
    if not lives_on:
        detail += " You can delete it once the cluster has gone."
        yield step.but(detail=detail, actions=(write,))
        return
    yield step.but(
        detail=detail + _LIVES_ON,
        actions=(
            write,
            *credential.writes_to_add_ons(snapshot, offer),
            *credential.writes_inside(snapshot, offer),
        ),
    )
    if snapshot.topology.has_credential:
        new = credential.in_offer(offer)
        ask = f"{_NEW_NODES} To accept that, add --replace-nodes."
        yield step.but(
            subject=f"nodes of {record}",
            detail=_NEW_NODES,
            actions=(
                actions.ReplaceCopy(kinds.CLUSTER, snapshot.names.stack, new),
            ),
            needs=(*step.needs, need(Flag.REPLACE_NODES, ask=ask)),
        )


def _why_not_its_secret(snapshot: Snapshot) -> str:
    if snapshot.stack is None:
        return "The cluster has no stack_id, and so no Secret."
    if not (snapshot.cluster_read and isinstance(snapshot.secret, Known)):
        return "Kubernetes cannot say whose Secret that is."
    if snapshot.name_taken or snapshot.secret_is_anothers:
        return f"Its stack_id {snapshot.stack} belongs to another cluster."
    if credential.is_marked_by_move(snapshot):
        return "A move has copied it to another management cluster."
    return ""


def _objection(
    offer: Offer, snapshot: Snapshot, record: ClusterRecord, *, lives_on: bool
) -> str:
    entry, login = f"Entry {offer.name}", offer.login
    if login is None:
        return f"{entry} cannot log in ({offer.problem})."
    if login.project_id != record.project_id:
        return (
            f"{entry} is for project {login.project_id or 'none'}, not "
            f"{record.project_id}."
        )
    if others := offer.clusters - {record.uuid}:
        return (
            f"{entry} is the credential of cluster {text.names(others)}, and "
            "would be deleted with one of the two clusters. Make a new one."
        )
    region = credential.entry_of(offer).get("region_name")
    if region and snapshot.region and region != snapshot.region:
        return f"{entry} is for region {region}, not {snapshot.region}."
    if not lives_on:
        return ""
    if snapshot.secret_missing and not region:
        return (
            f"{entry} needs the cluster's region_name, as the Secret that "
            "held it has gone."
        )
    readable = "The cluster lives on, and its users could read it."
    if not offer.is_application_credential:
        return (
            f"{entry} is not just an application credential, given by its ID. "
            f"{readable}"
        )
    if roles := login.roles & credential.POWERFUL_ROLES:
        return f"{entry} has the role {text.names(roles)}. {readable}"
    if offer.unrestricted:
        return f"{entry} is unrestricted. {readable}"
    if lost := credential.what_is_lost(snapshot, record, login):
        return f"{entry} is not used. {lost}"
    return ""
