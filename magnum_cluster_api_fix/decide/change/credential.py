"""The checks and writes that a rotation and ``repair --credential`` share."""

import base64
import shlex
from typing import Any

import yaml

from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import rotation
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.permissions import Offer
from magnum_cluster_api_fix.model.reads import NOT_READ
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.reads import Unknown
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.rotation import Login
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import access

POWERFUL_ROLES = frozenset({"admin", "service"})
# Keystone adds the role manager to admin. No cluster needs any of these.
_SPARE_ROLES = POWERFUL_ROLES | {"manager"}


def is_marked_by_move(snapshot: Snapshot) -> bool:
    """Say whether a move has already copied the cluster's Secret."""
    return any(
        kinds.DELETE_FOR_MOVE in obj.annotations for obj in snapshot.all_seen
    )


def is_paused(snapshot: Snapshot) -> bool:
    """Say whether the Cluster has the pause with which a move begins."""
    return snapshot.cluster is not None and snapshot.cluster.spec_paused


def unread(read: Unknown) -> str:
    """Say in one sentence that a read failed, or was not made."""
    if read.failure is None:
        return "Magnum could not check the cluster's credential."
    return access.blocker_for(read.failure).summary


def what_is_lost(snapshot: Snapshot, record: ClusterRecord, new: Login) -> str:
    """Name what a living cluster would lose with this login, if anything."""
    reads = snapshot.rotation
    if reads is None:
        return unread(NOT_READ)
    if isinstance(reads.current, Unknown):
        return unread(reads.current)
    current = reads.current.value
    # Only the cloud's policies know which of its roles the cluster needs.
    if current and (lost := current.roles - new.roles - _SPARE_ROLES):
        return (
            f"The cluster would lose the role {text.names(lost)}, which its "
            f"credential has now: user {new.user_id} needs it in the new one."
        )
    if not record.key_pair:
        return ""
    has_key_pair = reads.has_key_pair.get(new.user_id, NOT_READ)
    if isinstance(has_key_pair, Known):
        return "" if has_key_pair.value else _no_key_pair(record, new)
    # Where policy forbids the check, go on only if nothing can be lost.
    failure = has_key_pair.failure
    is_forbidden = failure is not None and failure.problem is Problem.FORBIDDEN
    if is_forbidden and (current is None or current.user_id == new.user_id):
        return ""
    return unread(has_key_pair)


def _no_key_pair(record: ClusterRecord, new: Login) -> str:
    """Say that the new credential's user lacks the cluster's key pair.

    Nova looks for a server's key pair among those of its creator.
    """
    name = shlex.quote(text.printable(record.key_pair))
    return (
        f"User {new.user_id} lacks the cluster's key pair {name}, so Nova "
        "would refuse its new servers. That user can add it with `openstack "
        f"keypair create --public-key FILE {name}`."
    )


def entry_of(offer: Offer) -> dict[str, Any]:
    """Return the offer's entry of ``clouds.yaml``."""
    document = yaml.safe_load(base64.b64decode(offer.data["clouds.yaml"]))
    return dict(document["clouds"]["default"])


def in_offer(offer: Offer) -> actions.NewCredential:
    auth = entry_of(offer)["auth"]
    return actions.NewCredential(
        str(auth["application_credential_id"]),
        str(auth["application_credential_secret"]),
    )


def write_secret(snapshot: Snapshot, offer: Offer) -> Action:
    """Return the write of the Secret that Cluster API builds servers with."""
    # Upstream reads both keys, and fails without them.
    entry: dict[str, Any] = {"verify": True} | entry_of(offer)
    entry["region_name"] = snapshot.region or entry.get("region_name")
    return actions.WriteSecret(
        snapshot.names.cloud_config,
        snapshot.names.uuid,
        {**offer.data, **rotation.secret_data(entry)},
    )


def writes_to_add_ons(snapshot: Snapshot, offer: Offer) -> list[Action]:
    """Return the writes to what the cluster's ClusterResourceSets apply."""
    return [
        actions.ReplaceCopy(kind, name, in_offer(offer))
        for kind, name in snapshot.names.add_ons
        if kind != kinds.RESOURCE_SET
    ]


def writes_inside(snapshot: Snapshot, offer: Offer) -> list[Action]:
    """Return the writes in the workload cluster: its Secrets, then restarts.

    Upstream's ClusterResourceSets apply once, and never deliver a change.
    """
    cluster, stack = snapshot.cluster, snapshot.names.stack
    # Before the control plane is up, they have delivered nothing.
    if cluster and cluster.facts.control_plane_initialized is False:
        return []
    writes: list[Action] = [
        actions.ReplaceCopy(kinds.SECRET, name, in_offer(offer), stack)
        for name in kinds.WORKLOAD_SECRETS
    ]
    # Pods that read a file on their node would start with the old one again.
    if not snapshot.topology.has_credential:
        writes += [
            actions.RestartAddOn(kind, name, stack)
            for kind, name in kinds.WORKLOAD_ADD_ONS
        ]
    return writes
