"""Giving a cluster another cloud credential."""

import base64
from collections.abc import Iterator
from collections.abc import Sequence
from typing import Any

import yaml

from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.actions import Action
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

POWERFUL_ROLES = {"admin", "service"}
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


def step_for(snapshot: Snapshot) -> Step:
    subject = f"Secret {snapshot.names.cloud_config}"
    return Step(Stage.CREDENTIAL, Task.SET_CREDENTIAL, subject, "")


def steps(
    snapshot: Snapshot, record: ClusterRecord, offers: Sequence[Offer]
) -> Iterator[Step]:
    """Write the one offered credential that is fit, or hold the repair up."""
    step = step_for(snapshot).but(needs=(need(Flag.CREDENTIAL),))
    region = snapshot.region
    has_secret = (
        isinstance(snapshot.secret, Known) and not snapshot.secret_missing
    )
    # Upstream copies the Secret into a cluster that lives on.
    lives_on = snapshot.cluster_is_live or not (
        record.deleting or record.delete_failed
    )
    objections = [
        _objection(offer, record, lives_on=lives_on)
        or _wrong_region(offer, region, is_needed=lives_on and not has_secret)
        for offer in offers
    ]
    fit = [o for o, why in zip(offers, objections, strict=True) if not why]
    refusal = _why_not_its_secret(snapshot)
    if len(fit) > 1:
        names = text.names(offer.name for offer in fit)
        refusal = f"Entries {names} all fit; choose one with --os-cloud."
    if refusal or not fit:
        yield step.refused(refusal or " ".join(objections)).but(holds_up=True)
        return
    (offer,) = fit
    # Upstream reads both keys, and fails without them.
    entry: dict[str, Any] = {"verify": True} | _entry(offer)
    entry["region_name"] = region or entry.get("region_name")
    clouds = yaml.safe_dump({"clouds": {"default": entry}}).encode()
    data = {**offer.data, "clouds.yaml": base64.b64encode(clouds).decode()}
    todo: list[Action] = [
        actions.WriteSecret(snapshot.names.cloud_config, record.uuid, data)
    ]
    proof = f"Entry {offer.name} logs in to project {record.project_id}."
    if entry["region_name"] and not region:
        proof += (
            " No Secret shows the cluster's region, so you vouch that it is "
            f"{entry['region_name']}."
        )
    if not lives_on:
        proof += " You can delete it once the cluster has gone."
        yield step.but(detail=proof, actions=tuple(todo))
        return
    new = in_offer(offer)
    on_nodes = snapshot.topology.has_credential
    proof += _LIVES_ON + _RESTART * (not on_nodes)
    yield step.but(detail=proof, actions=(*todo, *_copies(snapshot, new)))
    if on_nodes:
        ask = f"{_NEW_NODES} To accept that, add --replace-nodes."
        yield step.but(
            subject=f"nodes of {record}",
            detail=_NEW_NODES,
            actions=(
                actions.ReplaceCopy(kinds.CLUSTER, snapshot.names.stack, new),
            ),
            needs=(*step.needs, need(Flag.REPLACE_NODES, ask=ask)),
        )


def in_offer(offer: Offer) -> actions.Credential:
    auth = _entry(offer)["auth"]
    return actions.Credential(
        str(auth["application_credential_id"]),
        str(auth["application_credential_secret"]),
    )


def _entry(offer: Offer) -> dict[str, Any]:
    document = yaml.safe_load(base64.b64decode(offer.data["clouds.yaml"]))
    return dict(document["clouds"]["default"])


def _copies(snapshot: Snapshot, new: actions.Credential) -> Iterator[Action]:
    """Yield a write for each place where any release keeps a copy."""
    # What the ClusterResourceSets apply goes first, or it would be reapplied.
    for kind, name in snapshot.names.add_ons:
        if kind != kinds.RESOURCE_SET:
            yield actions.ReplaceCopy(kind, name, new)
    # A set with the strategy ApplyOnce never delivers a change. Before the
    # control plane is up, it has delivered nothing.
    cluster = snapshot.cluster
    if not (cluster and cluster.facts.control_plane_initialized is False):
        for name in kinds.WORKLOAD_SECRETS:
            yield actions.ReplaceCopy(
                kinds.SECRET, name, new, snapshot.names.stack
            )


def _wrong_region(offer: Offer, own: str, *, is_needed: bool) -> str:
    region = _entry(offer).get("region_name")
    if region and own and region != own:
        return f"Entry {offer.name} is for region {region}, not {own}."
    if is_needed and not region:
        return (
            f"Entry {offer.name} needs the cluster's region_name, as the "
            "Secret that held it has gone."
        )
    return ""


def _why_not_its_secret(snapshot: Snapshot) -> str:
    if snapshot.stack is None:
        return "The cluster has no stack_id, and so no Secret."
    if not (snapshot.cluster_read and isinstance(snapshot.secret, Known)):
        return "Kubernetes cannot say whose Secret that is."
    if snapshot.name_taken or snapshot.secret_is_anothers:
        return f"Its stack_id {snapshot.stack} belongs to another cluster."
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
    if roles := offer.roles & POWERFUL_ROLES:
        return f"{entry} has the role {text.names(roles)}. {readable}"
    if offer.unrestricted:
        return f"{entry} is unrestricted. {readable}"
    return ""
