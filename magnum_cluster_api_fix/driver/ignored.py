"""The parts of a request that upstream takes, and does not apply."""

from collections.abc import Sequence
from typing import Any

from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.stamp import Note
from magnum_cluster_api_fix.rules import text

# Magnum copies these from the template to a new cluster, under these names.
# An upgrade goes on reading the copies.
_COPIED = {
    "flavor_id": "flavor_id",
    "master_flavor_id": "master_flavor_id",
    "docker_volume_size": "docker_volume_size",
    "keypair_id": "keypair",
    "fixed_network": "fixed_network",
    "fixed_subnet": "fixed_subnet",
    "master_lb_enabled": "master_lb_enabled",
}
# Upstream reads these from the template that the cluster's object has loaded.
_OF_THE_TEMPLATE = (
    "dns_nameserver",
    "external_network_id",
    "network_driver",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "cluster_distro",
)
# Magnum has these from release 23.
_OF_NODES = ("node_labels", "node_taints")
# For every other label, upstream reads the cluster's.
_GROUP_LABELS = {
    "availability_zone",
    "boot_volume_size",
    "boot_volume_type",
    "container_infra_prefix",
    "different_failure_domain",
    "max_node_count",
    "server_group_policies",
}
_LONGEST_LIST = 350


def of_upgrade(
    cluster: Any, template: Any, max_batch_size: object, group: Any
) -> list[str]:
    """Name what an upgrade has ignored. Call this after upstream's own."""
    found = [
        name
        for name, copy in _COPIED.items()
        if _value(template, name) not in (None, "", _value(cluster, copy))
    ]
    found += [
        name
        for name in _OF_THE_TEMPLATE
        if (_value(template, name) or None)
        != (_value(cluster.cluster_template, name) or None)
    ]
    found += _labels(template, cluster, applied={"kube_tag"})
    parts = [f"the new template's {', '.join(found)}"] if found else []
    if isinstance(max_batch_size, int) and max_batch_size > 1:
        parts.append("max_batch_size")
    if group is not None and group.name != records.DEFAULT_WORKERS:
        parts.append("the choice of one node group (all are upgraded)")
    return parts


def of_new_group(cluster: Any, group: Any) -> list[str]:
    found = [name for name in _OF_NODES if _value(group, name)]
    size = "docker_volume_size"
    if _value(group, size) not in (None, _value(cluster, size)):
        found.append(size)
    return found + _labels(group, cluster, applied=_GROUP_LABELS)


def of_group_update(group: Any) -> list[str]:
    """Name what an update will ignore. Call this before the group is saved."""
    changed = group.obj_get_changes()
    return [name for name in _OF_NODES if changed.get(name)]


def remark(parts: Sequence[str], group_name: str = "") -> dict[Note, str]:
    """Return the note that names the ignored parts; none if there are none."""
    if not parts:
        return {}
    where = f" to node group {text.names([group_name])}" if group_name else ""
    listed = text.shorten("; ".join(parts), _LONGEST_LIST)
    said = f"Not applied{where}, as the driver ignores it: {listed}"
    return {Note.NOT_APPLIED: text.one_sentence(said)}


def _labels(asked: Any, cluster: Any, applied: set[str]) -> list[str]:
    in_force = _value(cluster, "labels") or {}
    keys = [
        key
        for key, value in (_value(asked, "labels") or {}).items()
        if key not in applied and in_force.get(key) != value
    ]
    if not keys:
        return []
    return [f"label{'s' if len(keys) > 1 else ''} {text.names(keys)}"]


def _value(record: Any, name: str) -> Any:
    is_set = name in record.fields and record.obj_attr_is_set(name)
    return getattr(record, name) if is_set else None
