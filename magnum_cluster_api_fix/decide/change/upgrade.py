"""Upgrades that are refused, and those that correct an open one."""

import re

from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.refusals import Refusal

_VERSION = re.compile(r"v?(\d{1,6})\.(\d{1,6})\.(\d{1,6})", re.ASCII)
# Cluster API names the field of each complaint.
_VERSION_FIELD = "spec.topology.version"

NO_VERSION = Refusal(
    catalog.OPERATION_FAILED,
    "That template has no label kube_tag.",
    "Use a template that has one",
    "The label is a version such as v1.30.2.",
    is_repeatable=False,
)


def _numbers(version: str) -> tuple[int, ...] | None:
    found = _VERSION.match(version)
    return tuple(map(int, found.groups())) if found else None


def why_refused(
    snapshot: Snapshot, version: str, complaint: str
) -> Refusal | None:
    """Say why a dry run's complaint refuses this version, if it does.

    A complaint about another field can hide one about the version, but alone
    it means nothing: upstream sends a rebuilt Cluster.
    """
    running = snapshot.topology.version
    old, new = _numbers(running), _numbers(version)
    if old and new and new < old:
        summary = "No version can be lowered."
        return _refusal(running, version, summary, _same_version(running))
    if old and new and new[:2] > (old[0], old[1] + 1):
        return _refusal(
            running,
            version,
            "No minor version can be skipped.",
            f"First upgrade to a template with minor version {old[1] + 1}",
            f" Use a template with v{old[0]}.{old[1] + 1} first.",
        )
    if _VERSION_FIELD not in complaint:
        return None
    if new is None:
        summary = "The template's kube_tag is not a version."
        return _refusal(running, version, summary, "Use another template")
    return _refusal(
        running,
        version,
        "Cluster API refuses another version while an upgrade has not ended.",
        "Wait until every node has the present version, and upgrade again",
    )


def why_not_a_correction(snapshot: Snapshot, version: str) -> Refusal | None:
    """Say why a cluster whose operation is open cannot take this version."""
    running = snapshot.topology.version
    if version == running:
        return None
    return _refusal(
        running,
        version,
        "The version cannot change until the cluster's last operation is "
        "complete.",
        f"{_same_version(running)}; otherwise first follow the next step in "
        "the cluster's status reason",
    )


def _refusal(
    running: str, version: str, summary: str, remedy: str, more: str = ""
) -> Refusal:
    versions = (
        f"The cluster has kube_tag {running}, and the template has "
        f"{text.names([version]) or 'none'}."
    )
    return Refusal(
        catalog.OPERATION_FAILED,
        summary,
        remedy,
        versions + more,
        is_repeatable=False,
    )


def _same_version(running: str) -> str:
    said = "To change the image, use a template with the present kube_tag"
    if numbers := _numbers(running):
        said += f" (minor version {numbers[1]}, patch {numbers[2]})"
    return said


def has_begun(before: Snapshot, after: Snapshot) -> bool:
    """Say whether the Cluster has got another version or image."""
    old, new = before.topology, after.topology
    is_same = (old.version, old.images) == (new.version, new.images)
    return after.cluster is not None and not is_same
