"""Upgrades that are refused, and those that correct a failed one."""

from collections.abc import Iterator
from collections.abc import Mapping
import re
from typing import Any

from magnum_cluster_api_fix.decide import status
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.rules import text

_VERSION = re.compile(r"v?(\d{1,6})\.(\d{1,6})\.(\d{1,6})", re.ASCII)


def _numbers(version: str) -> tuple[int, ...] | None:
    found = _VERSION.match(version)
    return tuple(map(int, found.groups())) if found else None


def why_refused(snapshot: Snapshot, version: str) -> str:
    """Say why the webhooks refuse this version, and what does work."""
    running = snapshot.topology.version
    old, new = _numbers(running), _numbers(version)
    lead = (
        f"Cluster API refuses to go from {running} to {text.names([version])}"
    )
    if old is None or new is None:
        return f"{lead}. The label kube_tag must be a version such as v1.30.2."
    if new < old:
        return (
            f"{lead}, as no version can be lowered. {_same_version(running)}"
        )
    if new[:2] > (old[0], old[1] + 1):
        return (
            f"{lead}, as no minor version can be skipped. Upgrade to a "
            f"template with v{old[0]}.{old[1] + 1} first."
        )
    return (
        f"{lead}. An earlier upgrade may not have ended yet. Try again later, "
        "or contact the operator."
    )


def _same_version(running: str) -> str:
    return (
        f"To change the image, upgrade to a template with kube_tag {running}."
    )


def why_not_a_correction(snapshot: Snapshot, version: str) -> str:
    """Say why a cluster that has failed cannot take this version."""
    running = snapshot.topology.version
    if version == running:
        return ""
    return (
        f"The cluster's last operation has failed, so it stays at {running}, "
        f"and no version can be lowered. {_same_version(running)}"
    )


def has_begun(before: Snapshot, after: Snapshot) -> bool:
    """Say whether the Cluster has got another version or image."""
    old, new = before.topology, after.topology
    is_same = (old.version, old.images) == (new.version, new.images)
    return after.cluster is not None and not is_same


def restore(
    before: ClusterRecord,
    columns: Mapping[str, Mapping[str, Any]],
    now: ClusterRecord,
) -> Iterator[Step]:
    """Give the groups back what upstream changed before its upgrade failed."""
    for old in before.groups:
        group = now.group(old.uuid)
        if group and group.changing and old.uuid in columns:
            values = {
                **columns[old.uuid],
                **records.changed_at(old.changed_at),
            }
            why = "Its upgrade has not begun."
            yield from status.write(
                group, old.status, old.reason, why, Stage.PICK_UP, values
            )
